"""The one place where cues are joined: their likelihoods and a prior make a posterior."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from upright360.engine.sphere.tilt import LEVEL, Tilt
from upright360.engine.upright.cloud import SPHERE_DEG2, apart_deg, cloud, offsets_deg, unit
from upright360.engine.upright.cues.cue import Cue, student

COVERED = 0.9
FAR_DEG = 25.0
"""Answers further apart than this are different readings of the scene."""

_HABITS = (0.35, 0.45), (0.28, 1.5), (0.3, 6.0)
"""The share and spread in degrees of shots that come level, from a tripod, and from the hand."""
_POLE, _POLE_DEG = 0.05, 25.0
_ANYWHERE, _UPSIDE_DOWN = 0.015, 0.005
_VALLEY = 2.0
"""How far the log density must dip between two peaks for them to be modes of their own."""
COST_POWER = 0.85
"""An error costs its angle to this power. Under 1, it is better to be right under the likelier
mode than between the two."""
_OVER = Tilt((0.0, 0.0, -1.0))


@dataclass(frozen=True, eq=False)
class Posterior:
    tilt: Tilt
    """The tilt with the least expected cost, near the likeliest mode."""
    covariance: np.ndarray
    """2×2 in square degrees, along the x and y of the frame that `tilt` levels to."""
    bound_deg: float
    """The truth is this near to `tilt`, nine times in ten."""
    level_bound_deg: float
    """The same, around no tilt at all."""
    chance: float
    """That its reading of the scene is the right one."""
    rival: Tilt | None
    """The next mode, if it has more than one chance in ten."""
    shares: dict[str, float]
    """How much of what is known came from each cue, from 0 to 1."""


def log_prior(ups: np.ndarray, partial: bool = False) -> np.ndarray:
    """A square degree. A `partial` panorama was stitched about upright."""

    def habits(centre: Tilt) -> np.ndarray:
        offsets = offsets_deg(ups, centre)
        terms = [share * np.exp(student(offsets, np.eye(2) * s**2, 5)) for share, s in _HABITS]
        return np.sum(terms, 0)

    pole = np.exp(student(offsets_deg(ups, LEVEL), np.eye(2) * _POLE_DEG**2, 5))
    wild = _POLE * pole + _ANYWHERE / SPHERE_DEG2 + _UPSIDE_DOWN * habits(_OVER)
    return np.log(habits(LEVEL) + wild * (0.01 if partial else 1))


def solve(cues: Sequence[Cue], partial: bool = False) -> Posterior:
    def log_densities(ups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return log_prior(ups, partial) + _sum(cues, ups, local=False), _sum(cues, ups, local=True)

    readings = _distinct([*(p for cue in cues if not cue.local for p in cue.peaks), LEVEL], FAR_DEG)
    peaks = _distinct([LEVEL, *(peak for cue in cues for peak in cue.peaks)], 0.02)
    ups, areas = cloud(peaks)
    broad, local = log_densities(ups)
    reading = _nearest(ups, np.array([tilt.up for tilt in readings]))
    weights = _exp(broad) * areas
    chances = np.bincount(reading, weights) / weights.sum()
    weights = weights * _exp(local) + 1e-300
    weights *= (chances / np.bincount(reading, weights))[reading]
    # Within the likeliest reading, cues that clash make modes of their own.
    best = reading == chances.argmax()
    cell = _nearest(ups, np.array([peak.up for peak in peaks]))
    tops = [np.argmax(weights / areas * (best & (cell == c))) for c in np.unique(cell[best])]
    summits = _summits(ups[tops], lambda path: np.add(*log_densities(path)))
    mode = np.where(best, len(readings) + _nearest(ups, summits), reading)
    masses = np.bincount(mode, weights)
    first, second = (mode == index for index in np.argsort(-masses, kind="stable")[:2])
    whole = reading == reading[first][0]
    tilt = _centre(ups[whole], weights[whole], weights[first] @ ups[first])
    core_deg = 4 * _bound(ups[first], weights[first], tilt, 0.5)
    core = first & (apart_deg(ups, tilt.vector) <= core_deg)
    covariance = np.cov(offsets_deg(ups[core], tilt).T, aweights=weights[core], ddof=0)
    rival = None
    if weights[second].sum() > 1 - COVERED:
        rival = _centre(ups[second], weights[second], weights[second] @ ups[second])
    shares: dict[str, float] = {}
    for cue in cues:
        shares[cue.name] = shares.get(cue.name, 0) + _share(cue, tilt, covariance)
    return Posterior(
        tilt,
        covariance,
        _bound(ups, weights, tilt, COVERED),
        _bound(ups, weights, LEVEL, COVERED),
        float(chances[reading[first][0]]),
        rival,
        shares,
    )


def _sum(cues: Sequence[Cue], ups: np.ndarray, local: bool) -> np.ndarray:
    terms = (cue.share * cue.log_likelihood(ups) for cue in cues if cue.local == local)
    return sum(terms, np.zeros(len(ups)))


def _exp(logarithms: np.ndarray) -> np.ndarray:
    return np.exp(logarithms - logarithms.max())


def _nearest(ups: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return (ups @ centres.T).argmax(1)


def _summits(ups: np.ndarray, log_density: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Those of `ups` that a valley parts from every higher one."""
    along = np.linspace(0, 1, 9)[:, None]
    paths = unit(ups[:, None, None] * (1 - along) + ups[None, :, None] * along + 1e-12)
    heights = log_density(paths.reshape(-1, 3)).reshape(paths.shape[:3])
    own = heights[:, 0, 0]
    parted = heights.min(2) < own[:, None] - _VALLEY
    return ups[(parted | (own <= own[:, None])).all(1)]


def _distinct(tilts: list[Tilt], least_deg: float) -> list[Tilt]:
    kept: list[Tilt] = []
    for tilt in tilts:
        if all(tilt.angle_to(other) > least_deg for other in kept):
            kept.append(tilt)
    return kept


def _centre(ups: np.ndarray, weights: np.ndarray, start: np.ndarray) -> Tilt:
    """Weiszfeld's iteration. The cost is rounded off near zero, or it would stick to one point."""
    matters, centre = weights > 1e-7 * weights.max(), unit(start)
    ups, weights = ups[matters], weights[matters]
    blunt = math.radians(0.15 * _bound(ups, weights, Tilt.from_vector(centre), 0.3) + 0.005) ** 2
    for _ in range(30):
        squares = 2 * np.abs(1 - ups @ centre) + blunt
        centre = unit(weights * squares ** (COST_POWER / 2 - 1) @ ups)
    return Tilt.from_vector(centre)


def _bound(ups: np.ndarray, weights: np.ndarray, centre: Tilt, share: float) -> float:
    distances = apart_deg(ups, centre.vector)
    return float(np.quantile(distances, share, weights=weights, method="inverted_cdf"))


def _share(cue: Cue, tilt: Tilt, covariance: np.ndarray) -> float:
    """The cue's information over the posterior's, along the axis that it holds best."""
    centre = cue.measure.centre
    either_way = cue.local or any(peak.angle_to(tilt) < 90 for peak in cue.peaks)
    up = -tilt.vector if either_way and centre.angle_to(tilt) > 90 else tilt.vector
    miss, precision = offsets_deg(up, centre), np.linalg.inv(cue.shape)
    belief = cue.share * cue.doubt.tail / (cue.doubt.tail + miss @ precision @ miss)
    turn = centre.matrix[:2] @ tilt.matrix[:2].T
    return min(float(belief * np.trace(precision @ turn @ covariance @ turn.T)), 1.0)
