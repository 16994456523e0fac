"""Where a camera stood and which way it faced."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from upright360.engine.sphere.tilt import LEVEL, Tilt, heading_matrix

MIN_FOV_DEG, MAX_FOV_DEG = 3.0, 120.0
SPANS_DEG = (50.0, 360.0)
"""Of the sweeps that are searched for."""


@dataclass(frozen=True)
class Eye:
    """A viewpoint, in metres from the stated position and above the elevation model."""

    east_m: float = 0.0
    north_m: float = 0.0
    above_ground_m: float = 5.0

    @property
    def shift_m(self) -> float:
        return math.hypot(self.east_m, self.north_m)


AS_STATED = Eye()


@dataclass(frozen=True)
class Sweep:
    """The cylinder on which a phone's sweep panorama lies."""

    span_deg: float
    horizon: float = 0.5
    """The share of the picture's height that lies above the cylinder's middle."""


@dataclass(frozen=True)
class Orientation:
    """The heading is that of the picture's centre, clockwise from true north."""

    heading_deg: float = 0.0
    tilt: Tilt = LEVEL
    hfov_deg: float | None = None
    """None for a panorama."""
    eye: Eye = AS_STATED
    sweep: Sweep | None = None

    @classmethod
    def from_matrix(
        cls,
        matrix: np.ndarray,
        hfov_deg: float | None,
        eye: Eye = AS_STATED,
        sweep: Sweep | None = None,
    ) -> Orientation:
        tilt = Tilt.from_vector(matrix[2])
        turn = matrix @ tilt.matrix.T
        return cls(
            math.degrees(math.atan2(turn[0, 1], turn[0, 0])) % 360, tilt, hfov_deg, eye, sweep
        )

    @property
    def width_deg(self) -> float | None:
        """Of a photo or a sweep."""
        return self.sweep.span_deg if self.sweep else self.hfov_deg

    @property
    def matrix(self) -> np.ndarray:
        """Takes directions in the picture to east, north and up."""
        return heading_matrix(self.heading_deg) @ self.tilt.matrix

    def angle_to(self, other: Orientation) -> float:
        """Degrees of the rotation between the two: the measure of every error here."""
        chord = float(np.linalg.norm(self.matrix - other.matrix)) / math.sqrt(8)
        return math.degrees(2 * math.asin(min(chord, 1.0)))


def towards(bearing_rad: np.ndarray | float, elevation_rad: np.ndarray | float) -> np.ndarray:
    """Unit vectors (..., 3) in east, north and up."""
    flat = np.cos(elevation_rad)
    parts = flat * np.sin(bearing_rad), flat * np.cos(bearing_rad), np.sin(elevation_rad)
    return np.stack(np.broadcast_arrays(*parts), axis=-1)


def bearing_and_elevation(directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The inverse of `towards`, in radians."""
    east, north, up = directions[..., 0], directions[..., 1], directions[..., 2]
    return np.arctan2(east, north), np.arctan2(up, np.hypot(east, north))
