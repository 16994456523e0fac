"""Smooth fills, which carry the light around a hole into it."""

import math

import cv2
import numpy as np


def resized(values: np.ndarray, width: int, height: int) -> np.ndarray:
    """(h, w, C) floats at another size, averaged if that is smaller."""
    how = cv2.INTER_AREA if width < values.shape[1] else cv2.INTER_LINEAR
    return np.atleast_3d(cv2.resize(values, (width, height), interpolation=how))


def blurred(values: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(values, (0, 0), sigma).reshape(values.shape)


def spread(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Float `values` (h, w, C) where `weights` (h, w) is 1, and a membrane over the rest.

    Each place takes the mean of what is known, weighted by about the inverse cube of its
    distance, as mean-value cloning does. A pyramid makes that linear in the number of pixels.
    """
    weights = weights[..., None].astype(np.float32)
    levels: list[np.ndarray] = [np.dstack([values * weights, weights]).astype(np.float32)]
    while max(levels[-1].shape[:2]) > 2:
        levels.append(cv2.pyrDown(levels[-1]))
    total = levels.pop()
    for level in reversed(levels):
        total = cv2.pyrUp(total, dstsize=level.shape[1::-1]) * np.float32(0.3) + level
    membrane = total[..., :-1] / np.maximum(total[..., -1:], np.float32(1e-20))
    return membrane + (values - membrane) * weights


def smoothstep(values: np.ndarray) -> np.ndarray:
    """From 0 at 0 to 1 at 1, with no corner at either."""
    values = values.clip(0, 1)
    return values * values * (3 - 2 * values)


def radii_px(side: int) -> np.ndarray:
    """Each pixel's distance from the middle of a square."""
    steps = np.arange(side, dtype=np.float32) - (side - 1) / 2
    return np.sqrt(steps * steps + (steps * steps)[:, None])


def widened(fov_deg: float, times: float) -> float:
    """The field of a flat view that is so many times as wide."""
    return 2 * math.degrees(math.atan(times * math.tan(math.radians(fov_deg / 2))))
