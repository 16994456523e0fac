"""Thin colour edges, and what each one looks like on either side."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

_SIDES = ((0.8, 2.5), (2.0, 6.0), (5.0, 14.0), (12.0, 36.0))
"""A blur, and how far from the edge the blurred picture is read, in pixels."""
_MARGIN_PX = 3


@dataclass(frozen=True)
class Edges:
    x: np.ndarray
    y: np.ndarray
    angle_rad: np.ndarray
    """Of the tangent, from -90° to 90°, with y down."""
    strength: np.ndarray
    features: np.ndarray
    """(edges, features), each roughly of unit size."""
    roughness_above: np.ndarray


def find_edges(image: np.ndarray, valid: np.ndarray | None = None) -> Edges:
    """`image` is 8-bit RGB, and only its `valid` pixels belong to the picture."""
    lab = _exposed(image)
    soft = _blur(lab, 0.9)
    dx, dy = (cv2.Sobel(soft, cv2.CV_32F, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    total = np.ones((1, 3), np.float32)
    xx, yy, xy = (cv2.transform(product, total) for product in (dx * dx, dy * dy, dx * dy))
    tensor = cv2.merge([xx - yy, 2 * xy, xx + yy])
    magnitude = np.sqrt(xx + yy)
    across = 0.5 * np.arctan2(2 * xy, xx - yy)
    gradient = [(magnitude * 40 * part(across)).astype(np.int16) for part in (np.cos, np.sin)]
    thin = cv2.Canny(gradient[0], gradient[1], 25, 50, L2gradient=True) > 0
    inside = np.ones(thin.shape, np.uint8) if valid is None else valid.astype(np.uint8)
    inside = cv2.erode(inside, np.ones((2 * _MARGIN_PX + 1,) * 2), borderValue=0)
    row, column = np.nonzero(thin & (inside > 0))

    broad = [_blur(tensor, sigma)[row, column].T for sigma in (1.5, 5.0)]
    normal = 0.5 * np.arctan2(broad[0][1], broad[0][0]) % np.pi
    up_x, up_y = -np.cos(normal), -np.sin(normal)

    @cache
    def index(reach: float) -> np.ndarray:
        y = np.clip(row + np.rint(reach * up_y).astype(np.intp), 0, thin.shape[0] - 1)
        x = np.clip(column + np.rint(reach * up_x).astype(np.intp), 0, thin.shape[1] - 1)
        return y * thin.shape[1] + x

    def beside(picture: np.ndarray, reach: float) -> np.ndarray:
        return picture.reshape(thin.size, -1).take(index(reach), axis=0)

    strength = magnitude[row, column]
    features = [np.log(strength), up_y]
    for cos, sin, energy in broad:
        features += [np.hypot(cos, sin) / energy * 3 - 2, np.log(energy) / 2]
    look = cv2.merge(
        [
            (lab - np.array([140, 128, 122], np.float32)) / np.array([60, 10, 16], np.float32),
            magnitude,
        ]
    )
    for sigma, reach in _SIDES:
        blurred = _blur(look, sigma)
        blurred[..., 3] = np.log(blurred[..., 3] + 0.1)
        above, below = beside(blurred, reach), beside(blurred, -reach)
        features += [above, below, np.tanh((above - below)[:, :3] * 3)]
    # Clouds have contrast too, but neither grain nor dark specks.
    light = cv2.extractChannel(lab, 0)
    grain = np.abs(cv2.Laplacian(light, cv2.CV_32F))
    for side, reach in ((3, 4), (7, 6), (17, 14)):
        square = np.ones((side, side), np.uint8)
        darkest, lightest = cv2.erode(light, square), cv2.dilate(light, square)
        rough = cv2.blur(grain, (side, side))
        for way in (reach, -reach):
            features += [beside(darkest, way) / 60 - 2, beside(lightest, way) / 60 - 2.5]
            features.append(np.log(beside(rough, way) + 0.5) - 1.5)
    # Sky usually runs up to the top of the picture without a strong edge, and ground does not.
    for path in (
        np.maximum.accumulate(magnitude),
        np.cumsum(np.maximum(magnitude - 1.5, 0), axis=0) / 20,
        np.cumsum(_blur(thin.astype(np.float32), 3), axis=0),
    ):
        features += [np.log(beside(path, reach) + 0.2) - 1 for reach in (6, -20)]
    features += [beside(np.minimum.accumulate(soft[..., 0]), way) / 60 - 2 for way in (6, -14)]
    top = np.median(look[: len(look) // 16 + 1, :, :3], axis=(0, 1))
    features += [np.abs(beside(look, reach)[:, :3] - top) for reach in (4, -4)]

    higher, lower = beside(magnitude, 1)[:, 0], beside(magnitude, -1)[:, 0]
    peak = np.clip(
        (higher - lower) / np.maximum(4 * strength - 2 * (higher + lower), 1e-3), -0.5, 0.5
    )
    return Edges(
        column + peak * up_x,
        row + peak * up_y,
        normal - np.pi / 2,
        strength,
        np.column_stack(features).astype(np.float32),
        beside(rough, 14)[:, 0],
    )


def _exposed(image: np.ndarray) -> np.ndarray:
    """CIELAB on the 8-bit scale, with a dark picture lifted first."""
    gain = float(np.clip(190 / (np.quantile(image[::8, ::8], 0.97) + 1), 1, 6))
    return cv2.cvtColor(cv2.convertScaleAbs(image, alpha=gain), cv2.COLOR_RGB2Lab).astype(
        np.float32
    )


def _blur(picture: np.ndarray, sigma: float) -> np.ndarray:
    if sigma < 4:
        return cv2.GaussianBlur(picture, (0, 0), sigma)
    side = round(sigma * 2.45) | 1
    return cv2.blur(cv2.blur(picture, (side, side)), (side, side))
