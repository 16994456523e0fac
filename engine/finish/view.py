"""A flat view of the sphere: an opening view, an ordinary photo, or a face of a cube."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from upright360.engine.errors import UprightError
from upright360.engine.sphere.projection import Perspective
from upright360.engine.sphere.tilt import Correction, Tilt, heading_matrix

WIDEST_DEG = 160


@dataclass(frozen=True)
class View:
    """Looks `heading_deg` right of the export's centre, and `pitch_deg` above its horizon."""

    heading_deg: float = 0.0
    pitch_deg: float = 0.0
    fov_deg: float = 90.0
    """Always the horizontal one."""
    aspect: float = 1.5
    """Width over height."""
    of_original: bool = False
    """The angles are the original's, so the view stays on its subject under any correction."""

    def __post_init__(self) -> None:
        if not (math.isfinite(self.heading_deg) and abs(self.pitch_deg) <= 90):
            raise UprightError("A view needs a heading, and a pitch from -90 to 90 degrees.")
        if not 1 <= self.fov_deg <= WIDEST_DEG:
            raise UprightError(f"A field of view must be from 1 to {WIDEST_DEG} degrees.")
        if not 0.1 <= self.aspect <= 10:
            raise UprightError("A view's width must be from 0.1 to 10 times its height.")

    @property
    def matrix(self) -> np.ndarray:
        """Takes a direction in the view to the frame that its angles are of."""
        return heading_matrix(self.heading_deg) @ Tilt.from_angles(self.pitch_deg, 0).matrix

    def in_export(self, correction: Correction) -> View:
        if not self.of_original:
            return self
        return self._towards(self.matrix[:, 1] @ correction.matrix, of_original=False)

    def in_original(self, correction: Correction) -> View:
        if self.of_original:
            return self
        return self._towards(correction.matrix @ self.matrix[:, 1], of_original=True)

    def grid(self, pixels_per_radian: float, most_px: float) -> Perspective:
        """As fine in its middle as the panorama, unless a side would be longer than `most_px`."""
        width = 2 * math.tan(math.radians(self.fov_deg) / 2) * pixels_per_radian
        width = max(2, round(min(width, most_px, most_px * self.aspect)))
        return Perspective(width, max(1, round(width / self.aspect)), self.fov_deg)

    def _towards(self, direction: np.ndarray, of_original: bool) -> View:
        heading_deg, pitch_deg = angles_of(direction)
        return replace(self, heading_deg=heading_deg, pitch_deg=pitch_deg, of_original=of_original)


CUBE = {
    "front": View(0, 0, 90, 1),
    "back": View(180, 0, 90, 1),
    "left": View(-90, 0, 90, 1),
    "right": View(90, 0, 90, 1),
    "up": View(0, 90, 90, 1),
    "down": View(0, -90, 90, 1),
}


def angles_of(direction: np.ndarray) -> tuple[float, float]:
    """Its heading and pitch, in degrees."""
    x, y, z = map(float, direction)
    return math.degrees(math.atan2(x, y)), math.degrees(math.atan2(z, math.hypot(x, y)))


def frame_towards(centre: np.ndarray, top: np.ndarray) -> np.ndarray:
    """The matrix of a flat view along a unit vector, with its top edge as near `top` as can be."""
    right = np.cross(centre, top)
    if np.linalg.norm(right) < 0.1:
        right = np.cross(centre, np.roll(top, 1))
    right /= np.linalg.norm(right)
    return np.column_stack([right, centre, np.cross(right, centre)])
