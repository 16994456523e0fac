"""Real estimates from made-up evidence, solved by the engine."""

from dataclasses import replace

import numpy as np

from tests.estimates import votes_for
from upright360.engine.sphere.tilt import Tilt, heading_matrix
from upright360.engine.upright.cloud import ups_at
from upright360.engine.upright.cues.verticals import Verticals
from upright360.engine.upright.cues.votes import Ballot
from upright360.engine.upright.estimate import Case, Estimate


def post(tilt, bearing_deg, lean_deg=0.0, half_deg=20):
    """The ends of an edge across the horizon, in a picture that was shot at `tilt`."""
    across, up = np.cos(np.radians(half_deg)), np.sin(np.radians(half_deg))
    turn = heading_matrix(bearing_deg) @ Tilt.from_angles(0, lean_deg).matrix
    return np.array([(0, across, -up), (0, across, up)]) @ turn.T @ tilt.matrix


def solved(tilt, posts=(), spread_deg=0.5, torn=False):
    """The right half of the cells votes 6° off, with a tenth of the weight.

    A `torn` network takes the picture for upside down, but only just.
    """
    cues = [votes_for(Tilt.from_vector(-tilt.vector) if torn else tilt, spread_deg)]
    if torn:
        modes = np.array([-tilt.vector, tilt.vector])
        cues = [replace(cues[0], modes=modes, consensus=np.array([0.95, 0.885]))]
    if len(posts):
        sure = np.ones(len(posts))
        cues.append(Verticals(tilt.vector, np.array(posts), 0.99 * sure, 0.15 * sure))
    offsets, weights = np.zeros((16, 32, 2)), np.ones((16, 32))
    offsets[:, 16:, 0], weights[:, 16:] = 6, 0.1
    votes = Ballot(tilt, np.moveaxis(ups_at(offsets, tilt), -1, 0), weights / weights.sum())
    return Estimate.of(cues, votes, Case())


class Knowing:
    """A leveller that has an estimate ready for each name."""

    device_name = "a script"

    def __init__(self, **estimates):
        self.estimates, self.asked = estimates, []

    def estimate(self, picture, cancelled=None):
        self.asked.append(picture.path.stem)
        return self.estimates[picture.path.stem]
