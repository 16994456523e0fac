"""How a grid of pixels lies on the sphere. Pixel centres are at whole coordinates."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Crop:
    """A part of the equirectangular frame, in fractions of it.

    It may cross the ±180° edge. Rows that it puts beyond a pole are padding, and never shown.
    """

    left: float = 0.0
    top: float = 0.0
    width: float = 1.0
    height: float = 1.0

    def __post_init__(self) -> None:
        # A NumPy scalar here would promote the resampler's float32 maps to float64.
        for name, value in vars(self).items():
            object.__setattr__(self, name, float(value))

    @property
    def passes_a_pole(self) -> bool:
        return self.top < -1e-6 or self.top + self.height > 1 + 1e-6


WHOLE = Crop()


class _Grid:
    """A projection whose directions are `(scale[y] · a[x], scale[y] · b[x], z[y])`.

    The resampler relies on that form: it needs no trigonometry for each output pixel.
    """

    width: int
    height: int

    def column_terms(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        raise NotImplementedError

    def row_terms(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        raise NotImplementedError

    def directions(self, x: ArrayLike, y: ArrayLike) -> np.ndarray:
        """Unit vectors (..., 3) through pixel positions."""
        a, b = self.column_terms(np.asarray(x, np.float64))
        scale, z = self.row_terms(np.asarray(y, np.float64))
        vectors = np.stack(np.broadcast_arrays(scale * a, scale * b, z), axis=-1)
        return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)

    def all_directions(self) -> np.ndarray:
        """The unit vector of every pixel, (height, width, 3)."""
        return self.directions(np.arange(self.width), np.arange(self.height)[:, None])


@dataclass(frozen=True)
class _Band(_Grid):
    """Longitude across. The rows run from the top of `crop` to its bottom."""

    width: int
    height: int
    crop: Crop = WHOLE

    def column_terms(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        lon = (self.crop.left + (x + 0.5) / self.width * self.crop.width - 0.5) * math.tau
        return np.sin(lon), np.cos(lon)

    def pixels(self, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Positions (x, y) of directions (..., 3) of any length, in their own precision."""
        east, north, up = directions[..., 0], directions[..., 1], directions[..., 2]
        crop = self.crop
        turns = np.arctan2(east, north) * (1 / math.tau)
        if middle := crop.left + crop.width / 2 - 0.5:
            turns -= middle
            turns -= np.rint(turns)
        x = turns * (self.width / crop.width) + (self.width - 1) / 2
        return x, self._rows(np.sqrt(east * east + north * north), up)

    def _rows(self, out: np.ndarray, up: np.ndarray) -> np.ndarray:
        raise NotImplementedError


@dataclass(frozen=True)
class Equirect(_Band):
    """Longitude across, latitude down."""

    def row_terms(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        lat = (0.5 - self.crop.top - (y + 0.5) / self.height * self.crop.height) * math.pi
        return np.cos(lat), np.sin(lat)

    def _rows(self, out: np.ndarray, up: np.ndarray) -> np.ndarray:
        rows = self.height / self.crop.height
        # atan2 rather than acos, which loses half its digits at the poles.
        return np.arctan2(out, up) * (rows / math.pi) - (self.crop.top * rows + 0.5)


@dataclass(frozen=True)
class Cylinder(_Band):
    """Longitude across, and the tangent of latitude down, as a swept camera draws it."""

    @classmethod
    def of(
        cls,
        width: int,
        height: int,
        span_deg: float,
        horizon: float = 0.5,
        left: float | None = None,
    ) -> Cylinder:
        """With square pixels. `horizon` is the share of the height that lies above it.

        `left` is that of the crop; by default the middle of the picture looks forward.
        """
        share, tall = span_deg / 360, math.radians(span_deg) * height / width
        top, bottom = (0.5 - math.atan(part * tall) / math.pi for part in (horizon, horizon - 1))
        left = (1 - share) / 2 if left is None else left
        return cls(width, height, Crop(left, top, share, bottom - top))

    @property
    def focal_px(self) -> float:
        return self.width / self.crop.width / math.tau

    @property
    def horizon(self) -> float:
        """The share of the height that lies above it."""
        top, bottom = self._edges
        return top / (top - bottom)

    @property
    def _edges(self) -> tuple[float, float]:
        """The heights of the top and the bottom, on a cylinder of radius 1."""
        top = (0.5 - self.crop.top) * math.pi
        return math.tan(top), math.tan(top - self.crop.height * math.pi)

    def row_terms(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        top, bottom = self._edges
        lat = np.arctan(top + (y + 0.5) / self.height * (bottom - top))
        return np.cos(lat), np.sin(lat)

    def _rows(self, out: np.ndarray, up: np.ndarray) -> np.ndarray:
        top, bottom = self._edges
        down = (top - up / np.maximum(out, 1e-9)) / (top - bottom)
        return down.clip(-2, 3) * self.height - 0.5  # the poles are infinitely far


@dataclass(frozen=True)
class Perspective(_Grid):
    """A pinhole view along +y, with square pixels."""

    width: int
    height: int
    hfov_deg: float

    @property
    def focal_px(self) -> float:
        return self.width / 2 / math.tan(math.radians(self.hfov_deg) / 2)

    def column_terms(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return (x - (self.width - 1) / 2) / self.focal_px, np.ones_like(x)

    def row_terms(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.ones_like(y), ((self.height - 1) / 2 - y) / self.focal_px

    def pixels(self, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Positions (x, y) of directions (..., 3); NaN for those behind the camera."""
        depth = np.where(directions[..., 1] > 1e-9, directions[..., 1], np.nan) / self.focal_px
        return (
            (self.width - 1) / 2 + directions[..., 0] / depth,
            (self.height - 1) / 2 - directions[..., 2] / depth,
        )


Panoramic = Equirect | Cylinder
Projection = Equirect | Cylinder | Perspective
