"""The camera's own tilt sensor, as its tags give it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from upright360.engine.sphere.tilt import Tilt
from upright360.engine.upright.cloud import offsets_deg
from upright360.engine.upright.cues.cue import Cue, Measure, student

_USES = (0.6, 0.45), (0.385, 3.5), (0.015, 50.0)
"""The share and spread in degrees of tags from a tripod, from the hand, and that are stale."""


@dataclass(frozen=True, eq=False)
class Sensor(Cue):
    name = "sensor"
    words = "the camera's sensor"
    local = False

    up: np.ndarray

    @cached_property
    def measure(self) -> Measure:
        return Measure(Tilt.from_vector(self.up), np.eye(2) * _USES[0][1] ** 2)

    def log_likelihood(self, ups: np.ndarray) -> np.ndarray:
        offsets = offsets_deg(ups, self.measure.centre)
        return np.logaddexp.reduce(
            [np.log(share) + student(offsets, np.eye(2) * spread**2, 10) for share, spread in _USES]
        )
