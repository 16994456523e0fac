"""The axis that a user's guides fix."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from upright360.engine.sphere.guides import Hold
from upright360.engine.sphere.tilt import Tilt
from upright360.engine.upright.cues.cue import WIDEST_DEG, Cue, Measure
from upright360.engine.upright.estimate import Estimate

_SPREAD_DEG = 0.2


@dataclass(frozen=True, eq=False)
class Guided(Cue):
    name = "guides"
    words = "your guides"
    local = False

    level: np.ndarray
    """A direction that the guides say is horizontal."""
    near: np.ndarray
    """Up, by the other cues. They leave a whole circle open, and this is where to look on it."""

    @property
    def _spread_deg(self) -> float:
        """Far from the other cues the answer is broad, and a thin ridge would be sampled badly."""
        return max(_SPREAD_DEG, 0.15 * float(np.degrees(abs(self.near @ self.level))))

    @cached_property
    def measure(self) -> Measure:
        centre = Hold(self.level[None], None).nearest(Tilt.from_vector(self.near))
        across = centre.matrix[:2] @ self.level
        held = np.outer(across, across)
        return Measure(centre, held * self._spread_deg**2 + (np.eye(2) - held) * WIDEST_DEG**2)

    def log_likelihood(self, ups: np.ndarray) -> np.ndarray:
        """Its tails are light: a user draws a guide because the other cues were wrong."""
        return -np.square(np.degrees(ups @ self.level) / self._spread_deg) / 2


def guided_tilt(estimate: Estimate, hold: Hold) -> Tilt:
    """Exactly what the guides say on the axes that they fix, and the estimate on the rest."""
    if hold.fixed_axes == 1:
        estimate = estimate.with_cue(Guided(hold.level[0], estimate.posterior.tilt.vector))
    return hold.nearest(estimate.tilt)
