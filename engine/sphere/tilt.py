"""Orientation types. Every sign in the project is decided here, by the GPano convention.

world: X east, Y north, Z up      image: x right, y towards the centre, z up
world = Rz(-heading) · Rx(pitch) · Ry(roll) · image
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


def heading_matrix(heading_deg: float) -> np.ndarray:
    """Rz(-heading): turns the forward direction clockwise, seen from above."""
    cos, sin = math.cos(math.radians(heading_deg)), math.sin(math.radians(heading_deg))
    return np.array([[cos, sin, 0.0], [-sin, cos, 0.0], [0.0, 0.0, 1.0]])


@dataclass(frozen=True)
class Tilt:
    """A camera's tilt, stored as the unit vector of true up as the image sees it."""

    up: tuple[float, float, float] = (0.0, 0.0, 1.0)

    @classmethod
    def from_angles(cls, pitch_deg: float, roll_deg: float) -> Tilt:
        """Positive pitch looks above the horizon; positive roll leans right."""
        pitch, roll = math.radians(pitch_deg), math.radians(roll_deg)
        # cos(±90°) is 6e-17 rather than 0, so the roll can still be read back at the poles.
        cos = math.cos(pitch)
        return cls((-cos * math.sin(roll), math.sin(pitch), cos * math.cos(roll)))

    @classmethod
    def from_vector(cls, up: ArrayLike) -> Tilt:
        """The tilt whose true up lies along a vector of any length."""
        vector = np.asarray(up, np.float64)
        x, y, z = (vector / np.linalg.norm(vector)).tolist()
        return cls((x, y, z))

    @property
    def vector(self) -> np.ndarray:
        return np.array(self.up)

    @property
    def pitch_deg(self) -> float:
        """From -90 to 90."""
        x, y, z = self.up
        return math.degrees(math.atan2(y, math.hypot(x, z))) + 0.0  # + 0.0 drops a negative zero

    @property
    def roll_deg(self) -> float:
        """From -180 to 180."""
        x, _, z = self.up
        return math.degrees(math.atan2(-x, z)) + 0.0

    @property
    def matrix(self) -> np.ndarray:
        """Rx(pitch) · Ry(roll): takes image directions to the level frame."""
        roll = math.radians(self.roll_deg)
        cos, sin, (x, y, z) = math.cos(roll), math.sin(roll), self.up
        return np.array([(cos, 0.0, sin), (y * sin, z * cos - x * sin, -y * cos), self.up])

    def angle_to(self, other: Tilt) -> float:
        """Degrees between two up vectors: the measure of every error and uncertainty."""
        opposite = [-part for part in other.up]
        chords = math.dist(self.up, other.up), math.dist(self.up, opposite)
        return 2 * math.degrees(math.atan2(*chords))


LEVEL = Tilt()


@dataclass(frozen=True)
class Correction:
    """What an export applies: remove a tilt, then move the centre right by `yaw_deg`."""

    tilt: Tilt = LEVEL
    yaw_deg: float = 0.0

    @property
    def matrix(self) -> np.ndarray:
        """Takes a direction in the result to the direction to sample in the source."""
        return self.tilt.matrix.T @ heading_matrix(self.yaw_deg)

    @property
    def inverse(self) -> Correction:
        """The correction that turns this one's result back."""
        matrix = self.matrix.T
        tilt = Tilt.from_vector(matrix[:, 2])
        east, north, _ = tilt.matrix @ matrix[:, 1]
        return Correction(tilt, math.degrees(math.atan2(east, north)))

    @property
    def is_identity(self) -> bool:
        return bool(np.abs(self.matrix - np.eye(3)).max() <= 1e-9)
