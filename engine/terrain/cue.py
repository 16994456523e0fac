"""The land's skyline, as one more cue to a panorama's tilt."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from upright360.engine.sphere.tilt import Tilt
from upright360.engine.upright.cues.cue import Cue, Doubt, Measure

_DOUBT = Doubt(floor_deg=0.08, tail=24)
"""A light tail: the picture's own cues can all be misled by one slope or one stand of trees."""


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
    doubt: Doubt = field(default=_DOUBT, kw_only=True)

    @cached_property
    def measure(self) -> Measure:
        return Measure(Tilt.from_vector(self.up), self.formal)
