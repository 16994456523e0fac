"""The one resampler behind every export, view and network input."""

from __future__ import annotations

from typing import Literal

import cv2
import numpy as np

from upright360.engine.sphere.projection import WHOLE, Crop, Equirect, Projection

Interpolation = Literal["nearest", "linear", "cubic", "lanczos"]

_FLAGS = {
    "nearest": cv2.INTER_NEAREST,
    "linear": cv2.INTER_LINEAR,
    "cubic": cv2.INTER_CUBIC,
    "lanczos": cv2.INTER_LANCZOS4,
}
_REACH = 4  # the widest kernel's radius, in pixels
_STRIP_PIXELS = 60_000  # a strip's float32 maps stay in the processor's cache


def resample(
    pixels: np.ndarray,
    matrix: np.ndarray,
    target: Projection | None = None,
    *,
    crop: Crop = WHOLE,
    interpolation: Interpolation = "cubic",
) -> np.ndarray:
    """Draw `target` from equirectangular `pixels` (H, W[, C]) that cover `crop`.

    `matrix` takes a direction in the target to the direction to sample. The target defaults
    to the source's own grid. What the source does not cover is zero.
    """
    source = Equirect(pixels.shape[1], pixels.shape[0], crop)
    target = target or source
    out = np.empty((target.height, target.width, *pixels.shape[2:]), pixels.dtype)
    a, b = target.column_terms(np.arange(target.width, dtype=np.float64))
    columns = (matrix[:, :2] @ np.stack([a, b])).astype(np.float32)[:, None, :]
    scale, z = target.row_terms(np.arange(target.height, dtype=np.float64))
    scale = scale.astype(np.float32)[:, None]
    lift = np.outer(matrix[:, 2], z).astype(np.float32)[:, :, None]
    step = max(1, _STRIP_PIXELS // target.width)
    for top in range(0, target.height, step):
        rows = slice(top, top + step)
        directions = columns * scale[rows] + lift[:, rows]
        x, y = source.pixels(np.moveaxis(directions, 0, -1))
        out[rows] = _sample(pixels, crop, x, y, _FLAGS[interpolation])
    return out


def _sample(pixels: np.ndarray, crop: Crop, x: np.ndarray, y: np.ndarray, flag: int) -> np.ndarray:
    height, width = pixels.shape[:2]
    shape = (*x.shape, *pixels.shape[2:])
    border = cv2.BORDER_WRAP if crop.width == 1 else cv2.BORDER_REPLICATE
    out = cv2.remap(pixels, x, y, flag, borderMode=border).reshape(shape)
    if crop.width == 1:
        # Wrapping is right for the ±180° edge, but it also joins the top row to the bottom one.
        # Beyond a pole lies the same strip, flipped and shifted by half the width.
        for near, rim, depth, is_pole in (
            (y < _REACH, pixels[: 2 * _REACH + 1], y, crop.top == 0),
            (
                y > height - 1 - _REACH,
                pixels[: -2 * _REACH - 2 : -1],
                height - 1 - y,
                crop.top + crop.height == 1,
            ),
        ):
            if near.any():
                beyond = np.roll(rim[::-1], width // 2 if is_pole else 0, axis=1)
                cap = np.concatenate([beyond, rim])
                at = np.flatnonzero(near)
                for part in np.array_split(at, len(at) // 30_000 + 1):
                    across, down = x.flat[part][None], depth.flat[part][None] + len(rim)
                    values = cv2.remap(cap, across, down, flag, borderMode=border)
                    out.reshape(-1, *shape[2:])[part] = values.reshape(-1, *shape[2:])
    if crop != WHOLE:
        outside = (y < -0.501) | (y > height - 0.499)
        if crop.width != 1:
            outside |= (x < -0.501) | (x > width - 0.499)
        out[outside] = 0
    return out
