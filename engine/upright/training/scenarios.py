"""Seeded test shots: a level panorama as a tilted camera, in poor conditions, would take it."""

from dataclasses import dataclass
from typing import Literal
from zlib import crc32

import numpy as np

from upright360.engine.sphere.projection import WHOLE, Crop
from upright360.engine.sphere.resample import resample
from upright360.engine.sphere.tilt import Tilt, heading_matrix

Condition = Literal["plain", "upside-down", "logo", "dark", "partial"]

_LOGO_RINGS = ((25, (240, 240, 240)), (18, (20, 60, 160)), (7, (250, 200, 30)))
_KEPT_ROWS = (0.2, 0.8)


@dataclass(frozen=True)
class Shot:
    image: np.ndarray
    crop: Crop
    tilt: Tilt
    heading_deg: float


@dataclass(frozen=True)
class Scenario:
    largest_tilt_deg: float = 90.0
    """Pitch and roll are each uniform within this."""
    condition: Condition = "plain"
    shots: int = 3
    seed: int = 1

    def shoot(self, name: str, level: np.ndarray) -> list[Shot]:
        """The angles depend on the name alone, so conditions and subsets compare like with like."""
        rng = np.random.default_rng([self.seed, crc32(name.encode())])
        return [self._shot(level, *rng.uniform(-1, 1, 3)) for _ in range(self.shots)]

    def _shot(self, level: np.ndarray, pitch: float, roll: float, heading: float) -> Shot:
        flip = 180 if self.condition == "upside-down" else 0
        tilt = Tilt.from_angles(pitch * self.largest_tilt_deg, roll * self.largest_tilt_deg + flip)
        image = resample(level, heading_matrix(180 * heading) @ tilt.matrix)
        height, crop = len(image), WHOLE
        if self.condition == "logo":
            for radius_deg, colour in _LOGO_RINGS:
                image[height - round(height * radius_deg / 180) :] = colour
        elif self.condition == "dark":  # three stops, through a gamma of 2.2
            image = np.rint(image * 8 ** (-1 / 2.2)).astype(np.uint8)
        elif self.condition == "partial":
            top, bottom = (round(height * share) for share in _KEPT_ROWS)
            image, crop = image[top:bottom], Crop(0, top / height, 1, (bottom - top) / height)
        return Shot(image, crop, tilt, 180 * heading)
