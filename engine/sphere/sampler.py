"""Reads an equirectangular image between its pixels. The seam and the poles are handled here."""

from __future__ import annotations

import math
from typing import Literal

import cv2
import numpy as np

from upright360.engine.sphere.projection import Crop
from upright360.engine.sphere.samples import from_working, to_working

Interpolation = Literal["nearest", "linear", "cubic", "lanczos"]

_FLAGS = {
    "nearest": cv2.INTER_NEAREST,
    "linear": cv2.INTER_LINEAR,
    "cubic": cv2.INTER_CUBIC,
    "lanczos": cv2.INTER_LANCZOS4,
}
_REACH = 4  # the widest kernel's radius, in pixels
_LONGEST_SIDE = 32_766  # what cv2.remap takes, for the image and for the maps
_MOST_BYTES = 2**31 - 1  # its offsets into the image are 32-bit, and beyond this it crashes
_WINDOW_PIXELS = 2_000_000
_RINGING = 0.25  # how far a float may stray from its bilinear value, as a share of it


class Sampler:
    """Samples `pixels` (H, W, C), which cover `crop`."""

    def __init__(
        self, pixels: np.ndarray, crop: Crop, interpolation: Interpolation, straight_alpha: bool
    ) -> None:
        self._dtype = pixels.dtype
        if interpolation == "nearest":  # values are only moved: infinity and hidden colour stay
            pixels = pixels.view(np.uint16) if pixels.dtype == np.float16 else pixels
            straight_alpha = False
        self._pixels = pixels
        self._height, self._width = pixels.shape[:2]
        self._flag = _FLAGS[interpolation]
        self._straight_alpha = straight_alpha
        self._wraps = math.isclose(crop.width, 1)
        self._zenith = self._wraps and math.isclose(crop.top, 0, abs_tol=1e-9)
        self._nadir = self._wraps and math.isclose(crop.top + crop.height, 1)
        self._converts = straight_alpha or pixels.dtype not in ("u1", "u2", "f4", "f8")
        fits = max(pixels.shape) <= _LONGEST_SIDE and pixels.nbytes <= _MOST_BYTES
        self._direct = fits and not self._converts
        if self._direct:
            self._pixels = np.ascontiguousarray(pixels)  # or OpenCV copies it on every call

    def at(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Values (h, w, C) at float32 positions (h, w). What the image does not cover is zero."""
        out = self._from_image(x, y) if self._direct else self._from_windows(x, y)
        if not (self._zenith and self._nadir):
            outside = (y < -0.501) | (y > self._height - 0.499)
            if not self._wraps:
                outside |= (x < -0.501) | (x > self._width - 0.499)
            out[outside] = 0
        return out.view(self._dtype)

    def _from_image(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        if not self._wraps:
            return self._remap(self._pixels, x, y, cv2.BORDER_REPLICATE)
        out = self._remap(self._pixels, x, y, cv2.BORDER_WRAP)
        # Wrapping is right for the ±180° edge, but it also joins the top row to the bottom one.
        last = self._height - 1
        if y.min() < _REACH:
            self._mend(out, x, y, (y < _REACH) & (y > -1))
        if y.max() > last - _REACH:
            self._mend(out, x, y, (y > last - _REACH) & (y < last + 1))
        return out

    def _mend(self, out: np.ndarray, x: np.ndarray, y: np.ndarray, where: np.ndarray) -> None:
        if where.any():
            out[where] = self._from_windows(x[where][None], y[where][None])[0]

    def _from_windows(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Sample a copy of just the part of the image that these positions need."""
        if not self._wraps:
            x = np.clip(x, -1, self._width)
        elif np.ptp(x) > self._width / 2:
            across_seam = np.where(x < self._width / 2, x, x - self._width)
            x = min(x, across_seam, key=np.ptp)
        y = np.clip(y, -1, self._height)
        columns = range(math.floor(x.min()) - _REACH, math.ceil(x.max()) + _REACH + 1)
        rows = range(math.floor(y.min()) - _REACH, math.ceil(y.max()) + _REACH + 1)
        if (
            len(columns) * len(rows) > _WINDOW_PIXELS
            or max(len(columns), len(rows), *x.shape) > _LONGEST_SIDE
        ):
            axis = int(np.argmax(x.shape))
            halves = zip(np.array_split(x, 2, axis), np.array_split(y, 2, axis), strict=True)
            return np.concatenate([self._from_windows(*half) for half in halves], axis)
        window = self._window(rows, columns)
        if self._converts:
            window = to_working(window, self._straight_alpha)
        out = self._remap(window, x - columns.start, y - rows.start, cv2.BORDER_REPLICATE)
        if self._converts:
            return from_working(out, self._pixels.dtype, self._straight_alpha)
        return out

    def _window(self, rows: range, columns: range) -> np.ndarray:
        """A rectangle that may reach past the edges.

        Beyond a pole lie the same rows, flipped and shifted by half the width.
        """
        inside = self._pixels[max(rows.start, 0) : rows.stop]
        parts = [self._columns(inside, columns, 0)]
        half_turn = self._width // 2
        if rows.start < 0:
            above = self._pixels.take(range(-rows.start - 1, -1, -1), 0, mode="clip")
            parts.insert(0, self._columns(above, columns, half_turn * self._zenith))
        if rows.stop > self._height:
            mirrored = range(self._height - 1, 2 * self._height - rows.stop - 1, -1)
            below = self._pixels.take(mirrored, 0, mode="clip")
            parts.append(self._columns(below, columns, half_turn * self._nadir))
        return np.concatenate(parts) if len(parts) > 1 else parts[0]

    def _columns(self, rows: np.ndarray, columns: range, shift: int) -> np.ndarray:
        start, stop = columns.start + shift, columns.stop + shift
        if start >= 0 and stop <= self._width:
            return rows[:, start:stop]
        if not self._wraps:
            return rows[:, np.clip(np.arange(start, stop), 0, self._width - 1)]
        laps = range(start // self._width * self._width, stop, self._width)
        return np.concatenate([rows[:, max(start - lap, 0) : stop - lap] for lap in laps], 1)

    def _remap(self, image: np.ndarray, x: np.ndarray, y: np.ndarray, border: int) -> np.ndarray:
        out = cv2.remap(image, x, y, self._flag, borderMode=border)
        if self._pixels.dtype.kind == "f" and self._flag in (cv2.INTER_CUBIC, cv2.INTER_LANCZOS4):
            # Float pixels have no ceiling, and a sharp kernel rings far below zero beside a sun.
            plain = cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=border)
            slack = np.abs(plain) * _RINGING
            out = np.clip(out, plain - slack, plain + slack)
        return out.reshape(*x.shape, -1)
