"""The network's votes: the one cue of the picture that knows up from down, and floor from wall."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from upright360.engine.sphere.projection import Equirect
from upright360.engine.sphere.tilt import Tilt
from upright360.engine.upright.cloud import SPHERE_DEG2, offsets_deg, unit
from upright360.engine.upright.cues.cue import WIDEST_DEG, Cue, Measure

CELLS = Equirect(32, 16)

_LOG_ODDS, _STEEPNESS = 24.0, 4
"""Between a mode on which all cells agree, and one on which they are torn in half. Right modes are
nearly always unanimous, and wrong ones reach a consensus of 0.8."""
_NONE_RIGHT = 7.0
"""The log odds of no mode being right, on the same scale."""


@dataclass(frozen=True, eq=False)
class Ballot:
    """What each cell voted. The cells are those of the picture that `tilt` levels."""

    tilt: Tilt
    ups: np.ndarray
    """(3, 16, 32): unit up vectors in the source's frame."""
    weights: np.ndarray
    """(16, 32). They sum to one."""

    @property
    def cmmatrix(self) -> np.ndarray:
        """(3, 16, 32): the direction to sample for each cell, if its own vote were right."""
        up, forward = np.moveaxis(self.ups, 0, -1), self.tilt.matrix[1]
        right = unit(np.cross(forward, up) + 1e-9)
        axes = np.stack([right, np.cross(up, right), up])
        return np.einsum("hwa,ahwi->ihw", CELLS.all_directions(), axes).astype(np.float32)


@dataclass(frozen=True, eq=False)
class NetworkVotes(Cue):
    name = "network"
    words = "the look of the scene"
    local = False

    modes: np.ndarray
    """(count, 3). The views below are of the first."""
    consensus: np.ndarray
    """For each mode, from 0 if its cells are torn on which way is up, to 1."""
    ups: np.ndarray
    """(views, 3)."""
    informations: np.ndarray
    """(views, 3, 3)."""
    scatters: np.ndarray

    @cached_property
    def measure(self) -> Measure:
        centre = Tilt.from_vector(self.modes[0])
        ups = np.where((self.ups @ centre.vector < 0)[:, None], -self.ups, self.ups)
        plane, offsets = centre.matrix[:2], offsets_deg(ups, centre)
        informations = plane @ self.informations @ plane.T
        say = np.trace(informations, axis1=1, axis2=2)
        informations += np.eye(2) / WIDEST_DEG**2 * (say / say.sum())[:, None, None]
        formal = np.linalg.inv(informations.sum(0))
        mean = formal @ np.einsum("vij,vj->i", informations, offsets)
        misses = offsets - mean
        scatters = plane @ self.scatters @ plane.T + misses[:, :, None] * misses[:, None]
        scatter = np.average(scatters, 0, say)
        return Measure.near(centre, mean, formal, scatter)

    @property
    def peaks(self) -> list[Tilt]:
        """Each mode, and then each mode upside down."""
        ups = [self.measure.centre.vector, *self.modes[1:]]
        return [Tilt.from_vector(side * up) for side in (1, -1) for up in ups]

    def log_likelihood(self, ups: np.ndarray) -> np.ndarray:
        log_odds = np.outer([1, -1], _LOG_ODDS * self.consensus**_STEEPNESS).ravel()
        terms = [np.full(len(ups), _NONE_RIGHT - math.log(SPHERE_DEG2))]
        for index, (odds, peak) in enumerate(zip(log_odds, self.peaks, strict=True)):
            side = 1 if index < len(self.modes) else -1
            centre = peak if side > 0 else Tilt.from_vector(-peak.vector)
            terms.append(odds + self.doubt.log_density(offsets_deg(side * ups, centre), self.shape))
        return np.logaddexp.reduce(terms)
