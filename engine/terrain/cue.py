"""The land's skyline, as one more cue to a panorama's tilt."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from upright360.engine.sphere.tilt import Tilt
from upright360.engine.upright.cloud import SPHERE_DEG2
from upright360.engine.upright.cues.cue import Cue, Doubt, Measure

_MISTAKEN = 0.002


@dataclass(frozen=True, eq=False)
class Skyline(Cue):
    """Only a match that needs no review becomes one."""

    name = "terrain"
    words = "the terrain's skyline"
    local = False

    up: np.ndarray
    formal: np.ndarray
    heading_deg: float
    """Of the picture's centre."""
    doubt: Doubt = field(default=Doubt(floor_deg=0.03), kw_only=True)

    @cached_property
    def measure(self) -> Measure:
        return Measure(Tilt.from_vector(self.up), self.formal)

    def log_likelihood(self, ups: np.ndarray) -> np.ndarray:
        return np.logaddexp(super().log_likelihood(ups), math.log(_MISTAKEN / SPHERE_DEG2))
