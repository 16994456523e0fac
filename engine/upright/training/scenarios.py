"""Seeded test shots: a panorama as a tilted camera, in poor conditions, would take it."""

import math
from dataclasses import dataclass
from typing import Literal
from zlib import crc32

import numpy as np

from upright360.engine.sphere.projection import WHOLE, Crop
from upright360.engine.sphere.resample import resample
from upright360.engine.sphere.tilt import LEVEL, Tilt
from upright360.engine.upright.cloud import ups_at
from upright360.engine.upright.training.reshoot import compressed, turned

Condition = Literal["plain", "upside-down", "logo", "dark", "partial", "snow", "studio", "small"]

_LOGO_RINGS = ((25, (240, 240, 240)), (18, (20, 60, 160)), (7, (250, 200, 30)))
_KEPT_ROWS = (0.2, 0.8)
_QUALITY, _SMALL_QUALITY, _SMALL_WIDTH = 92, 80, 512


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
    between_deg: tuple[float, float] | None = None
    """In place of that: the tilt is log-uniform between these, in any direction."""

    def shoot(self, name: str, image: np.ndarray, own: Tilt = LEVEL) -> list[Shot]:
        """The angles depend on the name alone, so conditions and subsets compare like with like."""
        rng = np.random.default_rng([self.seed, crc32(name.encode())])
        if self.condition in ("snow", "studio"):
            image, own = _whitened(resample(image, own.matrix.T), self.condition == "studio"), LEVEL
        return [self._shot(image, own, *rng.uniform(-1, 1, 3)) for _ in range(self.shots)]

    def _tilt(self, first: float, second: float) -> Tilt:
        if self.between_deg:
            low, high = self.between_deg
            bearing = np.array([math.cos(math.pi * second), math.sin(math.pi * second)])
            tilt = Tilt.from_vector(
                ups_at(low * (high / low) ** (first / 2 + 0.5) * bearing, LEVEL)
            )
        else:
            tilt = Tilt.from_angles(first * self.largest_tilt_deg, second * self.largest_tilt_deg)
        flip = 180 if self.condition == "upside-down" else 0
        return Tilt.from_angles(tilt.pitch_deg, tilt.roll_deg + flip)

    def _shot(self, image: np.ndarray, own: Tilt, first: float, second: float, turn: float) -> Shot:
        tilt, is_small = self._tilt(first, second), self.condition == "small"
        image = turned(image, own, tilt, 180 * turn, _SMALL_WIDTH if is_small else image.shape[1])
        height, crop = len(image), WHOLE
        if self.condition == "logo":
            for radius_deg, colour in _LOGO_RINGS:
                image[height - round(height * radius_deg / 180) :] = colour
        elif self.condition == "dark":  # three stops, through a gamma of 2.2
            image = np.rint(image * 8 ** (-1 / 2.2)).astype(np.uint8)
        elif self.condition == "partial":
            top, bottom = (round(height * share) for share in _KEPT_ROWS)
            image, crop = image[top:bottom], Crop(0, top / height, 1, (bottom - top) / height)
        image = compressed(image, _SMALL_QUALITY if is_small else _QUALITY)
        return Shot(image, crop, tilt, 180 * turn)


def _whitened(level: np.ndarray, dark_top: bool) -> np.ndarray:
    """The ground turns white, keeping a trace of its shading. A studio has a dark top as well."""
    height = np.linspace(90, -90, len(level), dtype=np.float32)[:, None, None]
    white = 215 + 0.15 * level.mean(2, np.float32, keepdims=True)
    amount = ((-1 - height) / 4).clip(0, 1)
    light = 1 - 0.85 * dark_top * (height / 25).clip(0, 1)
    return (level * light * (1 - amount) + white * amount).astype(np.uint8)
