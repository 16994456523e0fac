"""The one place where cues are joined: their likelihoods and a prior make a posterior."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from upright360.engine.sphere.tilt import LEVEL, Tilt
from upright360.engine.upright.cloud import SPHERE_DEG2, apart_deg, cloud, offsets_deg, unit
from upright360.engine.upright.cues.cue import Cue, student

COVERED = 0.9
FAR_DEG = 25.0
"""Answers further apart than this are different readings of the scene."""

_HABITS = (0.42, 0.4), (0.33, 1.5), (0.22, 6.0)
"""The share and spread in degrees of shots that come level, from a tripod, and from the hand."""
_ANYWHERE, _UPSIDE_DOWN = 0.025, 0.005
_OVER = Tilt((0.0, 0.0, -1.0))


@dataclass(frozen=True, eq=False)
class Posterior:
    tilt: Tilt
    """The likeliest reading's median: the tilt with the least expected error."""
    covariance: np.ndarray
    """2×2 in square degrees, along the x and y of the frame that `tilt` levels to."""
    bound_deg: float
    """The truth is this near to `tilt`, nine times in ten."""
    level_bound_deg: float
    """The same, around no tilt at all."""
    chance: float
    """That the likeliest reading is the right one."""
    rival: Tilt | None
    rival_chance: float
    shares: dict[str, float]
    """How much of what is known came from each cue, from 0 to 1."""


def log_prior(ups: np.ndarray, partial: bool = False) -> np.ndarray:
    """A square degree. A `partial` panorama was stitched about upright."""

    def habits(centre: Tilt) -> np.ndarray:
        offsets = offsets_deg(ups, centre)
        return sum(share * np.exp(student(offsets, np.eye(2) * s**2, 5)) for share, s in _HABITS)

    wild = _ANYWHERE / SPHERE_DEG2 + _UPSIDE_DOWN * habits(_OVER)
    return np.log(habits(LEVEL) + wild * (0.01 if partial else 1))


def solve(cues: Sequence[Cue], partial: bool = False) -> Posterior:
    readings = _distinct([*(p for cue in cues if not cue.local for p in cue.peaks), LEVEL], FAR_DEG)
    peaks = _distinct([LEVEL, *(peak for cue in cues for peak in cue.peaks)], 0.02)
    ups, areas = cloud(peaks)
    reading = (ups @ np.array([tilt.up for tilt in readings]).T).argmax(1)
    weights = _exp(log_prior(ups, partial) + _sum(cues, ups, local=False)) * areas
    chances = np.bincount(reading, weights, len(readings)) / weights.sum()
    weights = weights * _exp(_sum(cues, ups, local=True)) + 1e-300
    weights *= (chances / np.bincount(reading, weights, len(readings)))[reading]
    best = reading == chances.argmax()
    tilt = _median(ups[best], weights[best])
    core_deg = _bound(ups[best], weights[best], tilt, 0.5)
    core = best & (apart_deg(ups, tilt.vector) < 4 * core_deg)
    covariance = np.cov(offsets_deg(ups[core], tilt).T, aweights=weights[core], ddof=0)
    rivals = {
        peak: float(weights[ups @ peak.vector > ups @ tilt.vector].sum())
        for peak in peaks
        if peak.angle_to(tilt) > max(3 * core_deg, 0.5)
        if weights[apart_deg(ups, peak.vector) < peak.angle_to(tilt) / 4].sum() > 0.02
    }
    rival = max(rivals, key=lambda peak: rivals[peak], default=None)
    shares: dict[str, float] = {}
    for cue in cues:
        shares[cue.name] = shares.get(cue.name, 0) + _share(cue, tilt, covariance)
    return Posterior(
        tilt,
        covariance,
        _bound(ups, weights, tilt, COVERED),
        _bound(ups, weights, LEVEL, COVERED),
        float(chances.max()),
        rival,
        rivals[rival] if rival else 0.0,
        shares,
    )


def _sum(cues: Sequence[Cue], ups: np.ndarray, local: bool) -> np.ndarray:
    terms = (cue.share * cue.log_likelihood(ups) for cue in cues if cue.local == local)
    return sum(terms, np.zeros(len(ups)))


def _exp(logarithms: np.ndarray) -> np.ndarray:
    return np.exp(logarithms - logarithms.max())


def _distinct(tilts: list[Tilt], least_deg: float) -> list[Tilt]:
    kept: list[Tilt] = []
    for tilt in tilts:
        if all(tilt.angle_to(other) > least_deg for other in kept):
            kept.append(tilt)
    return kept


def _median(ups: np.ndarray, weights: np.ndarray) -> Tilt:
    """Weiszfeld's iteration."""
    matters = weights > 1e-7 * weights.max()
    ups, weights = ups[matters], weights[matters]
    centre = unit(weights @ ups)
    for _ in range(25):
        centre = unit(weights / np.sqrt(np.abs(1 - ups @ centre) + 3e-8) @ ups)
    return Tilt.from_vector(centre)


def _bound(ups: np.ndarray, weights: np.ndarray, centre: Tilt, share: float) -> float:
    distances = apart_deg(ups, centre.vector)
    return float(np.quantile(distances, share, weights=weights, method="inverted_cdf"))


def _share(cue: Cue, tilt: Tilt, covariance: np.ndarray) -> float:
    """The cue's information over the posterior's, along the axis that it holds best."""
    centre = cue.measure.centre
    up = tilt.vector if tilt.vector @ centre.vector > 0 else -tilt.vector
    miss, precision = offsets_deg(up, centre), np.linalg.inv(cue.shape)
    belief = cue.share * cue.doubt.tail / (cue.doubt.tail + miss @ precision @ miss)
    turn = centre.matrix[:2] @ tilt.matrix[:2].T
    return min(float(belief * np.trace(precision @ turn @ covariance @ turn.T)), 1.0)
