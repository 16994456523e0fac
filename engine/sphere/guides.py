"""Marks that a user puts on a picture, and the tilt that they imply.

A guide is stored as directions in the source, so it stays on its door frame whatever
correction is applied afterwards.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from upright360.engine.sphere.tilt import Tilt

Direction = tuple[float, float, float]

# Two guides this near to each other, or to opposite, make 1.8° of tilt out of each degree by which
# they disagree. Any nearer, and the axis between them is better left alone.
_FIRM_SPREAD_DEG = 32.0
_WEAK_SPREAD_DEG = 5.0  # below this they are as good as one guide


@dataclass(frozen=True)
class Guide:
    """Two points on one vertical edge, or a single point on the horizon."""

    points: tuple[Direction, ...]

    @property
    def level_direction(self) -> np.ndarray:
        """The unit vector that this guide says is horizontal; zero if its two points coincide."""
        vector = np.cross(*self.points) if len(self.points) == 2 else np.array(self.points[0])
        return vector / max(float(np.linalg.norm(vector)), 1e-12)

    def miss_deg(self, tilt: Tilt) -> float:
        """How far this is from upright, or from the horizon, once `tilt` is removed."""
        return math.degrees(math.asin(min(abs(float(self.level_direction @ tilt.vector)), 1.0)))


@dataclass(frozen=True, eq=False)
class Hold:
    """What a set of guides decides about the tilt."""

    level: np.ndarray
    """Perpendicular unit vectors (0 to 2, 3) that are horizontal, one for each axis it fixes."""
    weak_gain: float | None
    """If the guides touch a second axis but too weakly to fix it: the degrees of tilt that one
    degree between them would make."""

    @property
    def fixed_axes(self) -> int:
        return len(self.level)

    def nearest(self, start: Tilt) -> Tilt:
        """Of the tilts that fit the guides best, the nearest to `start`."""
        free = np.eye(3) - self.level.T @ self.level
        up = free @ start.vector
        return Tilt.from_vector(up if np.linalg.norm(up) > 1e-9 else free[free.diagonal().argmax()])


def hold_of(guides: Sequence[Guide]) -> Hold:
    level = np.array([guide.level_direction for guide in guides]).reshape(-1, 3)
    strengths, axes = np.linalg.eigh(level.T @ level)
    # Two guides some angle apart hold their second axis with a strength of 1 - cos(angle).
    weak, firm = 1 - np.cos(np.radians([_WEAK_SPREAD_DEG, _FIRM_SPREAD_DEG]))
    gain = 1 / math.sqrt(2 * strengths[1]) if weak < strengths[1] <= firm else None
    return Hold(axes.T[1:][strengths[1:] > firm], gain)


def with_elevation(start: Tilt, direction: np.ndarray, elevation_deg: float) -> Tilt:
    """The tilt nearest to `start` that puts a source direction this far above the horizon."""
    across = start.vector - (start.vector @ direction) * direction
    length = np.linalg.norm(across)
    if length < 1e-9:  # the zenith or nadir itself has no nearest way to move
        return start
    elevation = math.radians(elevation_deg)
    return Tilt.from_vector(math.sin(elevation) * direction + math.cos(elevation) * across / length)
