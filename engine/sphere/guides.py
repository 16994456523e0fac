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

# Guides nearer than this to each other, or to opposite, would turn a slip of one pixel into
# degrees of tilt, so together they count as one.
_MIN_SPREAD_DEG = 10.0


@dataclass(frozen=True)
class Guide:
    """Two points on one vertical edge, or a single point on the horizon."""

    points: tuple[Direction, ...]

    @property
    def level_direction(self) -> np.ndarray:
        """The unit vector that this guide says is horizontal; zero if its two points coincide."""
        vector = np.cross(*self.points) if len(self.points) == 2 else np.array(self.points[0])
        return vector / max(float(np.linalg.norm(vector)), 1e-12)


@dataclass(frozen=True)
class Solution:
    tilt: Tilt
    fixed_axes: int
    """How many of the tilt's two axes the guides decide. The others stay as they were."""
    misfit_deg: float
    """How far the worst guide still is from vertical, or from the horizon."""


def solve(guides: Sequence[Guide], start: Tilt) -> Solution:
    """The tilt that fits the guides best, and of those the nearest to `start`."""
    level = np.array([guide.level_direction for guide in guides]).reshape(-1, 3)
    strengths, axes = np.linalg.eigh(level.T @ level)
    fixed = int(np.sum(strengths[1:] > 1 - math.cos(math.radians(_MIN_SPREAD_DEG))))
    free = axes[:, : 3 - fixed]
    up = free @ (free.T @ start.vector)
    tilt = Tilt.from_vector(up if np.linalg.norm(up) > 1e-9 else free[:, 0])
    misfit = min(float(np.abs(level @ tilt.vector).max(initial=0)), 1.0)
    return Solution(tilt, fixed, math.degrees(math.asin(misfit)))


def with_elevation(start: Tilt, direction: np.ndarray, elevation_deg: float) -> Tilt:
    """The tilt nearest to `start` that puts a source direction this far above the horizon."""
    across = start.vector - (start.vector @ direction) * direction
    length = np.linalg.norm(across)
    if length < 1e-9:  # the zenith or nadir itself has no nearest way to move
        return start
    elevation = math.radians(elevation_deg)
    return Tilt.from_vector(math.sin(elevation) * direction + math.cos(elevation) * across / length)
