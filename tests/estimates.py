"""Estimates made to order, for tests that are about what is done with one."""

from dataclasses import replace

import numpy as np

from upright360.engine.sphere.projection import WHOLE
from upright360.engine.sphere.tilt import LEVEL
from upright360.engine.upright.cues.votes import Ballot, NetworkVotes
from upright360.engine.upright.estimate import Case, Estimate
from upright360.engine.upright.solve import solve


def votes_for(tilt, spread_deg, consensus=1.0):
    plane = tilt.matrix[:2]
    information = plane.T @ plane / spread_deg**2
    ups = tilt.vector[None]
    return NetworkVotes(ups, np.array([consensus]), ups, information[None], np.zeros((1, 3, 3)))


def ballot_for(tilt):
    weights = np.arange(1.0, 513).reshape(16, 32)
    ups = np.broadcast_to(tilt.vector[:, None, None], (3, 16, 32))
    return Ballot(tilt, ups, weights / weights.sum())


def estimate_of(tilt, uncertainty_deg, crop=WHOLE):
    """Its posterior lies exactly at `tilt`, and exactly that wide. The outcome follows from it."""
    cues = [votes_for(tilt, uncertainty_deg / 3)]
    posterior = replace(
        solve(cues),
        tilt=tilt,
        bound_deg=uncertainty_deg,
        level_bound_deg=uncertainty_deg + tilt.angle_to(LEVEL),
        chance=1.0,
        rival=None,
        shares={"network": 1.0},
    )
    return Estimate.of(cues, ballot_for(tilt), Case(crop), posterior)
