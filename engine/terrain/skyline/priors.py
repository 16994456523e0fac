"""What is likely before the skyline is looked at. Every prior has a tail that a clear one wins."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from upright360.engine.errors import UprightError
from upright360.engine.terrain.orientation import MAX_FOV_DEG, MIN_FOV_DEG, SPANS_DEG, Eye
from upright360.engine.terrain.rays import SIGHT_M
from upright360.engine.terrain.skyline.evidence import Surface
from upright360.engine.terrain.skyline.fit import Fit, zoom_of

_LENS_ERROR = {Surface.PLANE: 0.04, Surface.CYLINDER: 0.1}
_CROPPED, _LENS_WRONG = 0.08, 0.01
_COMPASS = ((0.6, 9.0), (0.3, 35.0))
"""Shares of compasses, and their errors in degrees. The rest point anywhere."""
_POSITION_WRONG = 0.4
"""More than is true of phones: it was calibrated with many wrong positions."""
_USUAL_MISS_M = 500.0
_PLACE_M2 = 100.0**2
_USUAL_ROLL_DEG = 5.0
_HAZY = 0.15


@dataclass(frozen=True)
class Hints:
    """Only `fov_deg` binds. The rest come from tags, which cropping or a magnet can make wrong."""

    fov_deg: float | None = None
    """Or the span of a sweep."""
    likely_fov_deg: float | None = None
    compass_deg: float | None = None
    altitude_m: float | None = None

    def zooms(self, surface: Surface = Surface.PLANE) -> tuple[float, float]:
        """The range that is possible."""
        if surface is Surface.SPHERE:
            return 1.0, 1.0
        least, most = SPANS_DEG if surface is Surface.CYLINDER else (MIN_FOV_DEG, MAX_FOV_DEG)
        if self.fov_deg is None:
            return zoom_of(most, surface), zoom_of(least, surface)
        if surface is Surface.PLANE and not least <= self.fov_deg <= most:
            raise UprightError(
                f"A field of view lies between {least:g}° and {most:g}°, not at {self.fov_deg:g}°."
            )
        return zoom_of(self.fov_deg, surface), zoom_of(self.fov_deg, surface)

    def likely_zooms(self, surface: Surface) -> tuple[float, float] | None:
        """The narrower range that the tags suggest, if they do."""
        low, high = self.zooms(surface)
        if self.likely_fov_deg is None or low == high:
            return None
        zoom, reach = zoom_of(self.likely_fov_deg, surface), math.exp(2 * _LENS_ERROR[surface])
        return (max(zoom / reach, low), min(zoom * reach, high)) if low < zoom < high else None


NO_HINTS = Hints()


@dataclass(frozen=True)
class Priors:
    """Logarithms of odds against the likeliest case."""

    hints: Hints
    surface: Surface

    def __call__(self, fit: Fit) -> float:
        forward = fit.matrix[:, 1]
        heading_deg = math.degrees(math.atan2(forward[0], forward[1]))
        odds = float(self.compass(heading_deg, fit.zoom)) + self.lens(fit.zoom) + place(fit.eye)
        odds += math.log(_HAZY) * (fit.sight_m < SIGHT_M)
        if self.surface is Surface.SPHERE:
            return odds
        roll_deg = math.degrees(math.asin(fit.matrix[2, 0]))
        return odds - math.log(1 + (roll_deg / _USUAL_ROLL_DEG) ** 2)

    def lens(self, zoom: float) -> float:
        if self.surface is Surface.SPHERE or self.hints.fov_deg:
            return 0.0
        # A long lens has so many places to look that one of them often matches by chance.
        chance = -1.5 * math.log(max(zoom / 4, 1))
        if self.hints.likely_fov_deg is None:
            return chance
        longer = math.log(zoom / zoom_of(self.hints.likely_fov_deg, self.surface))
        error = _LENS_ERROR[self.surface]
        other = _LENS_WRONG / 4 + _CROPPED * math.exp(-2 * longer) * 2 * (longer > 0)
        return math.log(_bell(longer, error) + other * math.exp(chance) * error * math.tau**0.5)

    def compass(self, heading_deg: ArrayLike, zoom: float) -> np.ndarray:
        if self.hints.compass_deg is None:
            return np.zeros(np.shape(heading_deg))
        # A sweep's compass may be that of its first frame, at either end.
        to_end_deg = math.degrees(1 / zoom) - 20 if self.surface is Surface.CYLINDER else 0
        off = np.subtract(heading_deg, self.hints.compass_deg)
        nearest = np.min([abs((off + way * to_end_deg + 180) % 360 - 180) for way in (-1, 0, 1)], 0)
        return np.log(_compass_density(nearest) / _compass_density(0.0))


def place(eye: Eye) -> float:
    """Of standing at one searched position, against standing at the stated one."""
    if not eye.shift_m:
        return 0.0
    density = (1 + (eye.shift_m / _USUAL_MISS_M) ** 2) ** -1.5 / (math.tau * _USUAL_MISS_M**2)
    return math.log(_POSITION_WRONG / (1 - _POSITION_WRONG) * density * _PLACE_M2)


def _bell(value: ArrayLike, error: float) -> np.ndarray:
    return np.exp(-0.5 * np.square(np.divide(value, error)))


def _compass_density(off_deg: ArrayLike) -> np.ndarray:
    anywhere = (1 - sum(share for share, _ in _COMPASS)) / 360 * math.tau**0.5
    return (
        np.sum([share / error * _bell(off_deg, error) for share, error in _COMPASS], 0) + anywhere
    )
