"""One posterior over all the fits that were found, and over none of them being right."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from upright360.engine.terrain.skyline.evidence import EdgePoints
from upright360.engine.terrain.skyline.fit import Fit
from upright360.engine.terrain.skyline.priors import Priors

RIVAL_DEG = 5.0
REVIEW_DEG = 2.0
_HELD = 0.9
_SHARPNESS, _FLOOR = 36.0, 0.15
"""Neighbouring edges err together, so evidence grows with a score's logarithm, not its pixels."""
_LUCK, _LEAST_CHANCE_SCORE = 1.04, 0.15
"""That no fit is right counts as much as a fit a little better than the usual wrong one."""
_STRETCH_PX, _FEWEST_STRETCHES = 30.0, 12
"""The pixels of one stretch of skyline err as one."""
_RADII_DEG = np.geomspace(0.01, 180, 300)


def log_likelihood(score: float) -> float:
    return _SHARPNESS * math.log(max(score, 0) + _FLOOR)


def log_odds(fit: Fit, priors: Priors) -> float:
    return log_likelihood(fit.score) + priors(fit)


def turn_covariance(fit: Fit, evidence: EdgePoints) -> np.ndarray:
    """Of a turn about east, north and up, in square radians, with the position taken as right."""
    stretch_px = np.clip(fit.score * evidence.skyline_px / _FEWEST_STRETCHES, 1, _STRETCH_PX)
    return np.linalg.inv(fit.firmness)[:3, :3] * stretch_px


@dataclass(frozen=True)
class Belief:
    fits: list[Fit]
    """At most one for each eye and direction."""
    priors: Priors
    evidence: EdgePoints
    usual_score: float
    """Of the runners-up: what this picture earns by chance."""

    @cached_property
    def chances(self) -> np.ndarray:
        """Of each fit. What they leave of 1 is the chance that all are wrong."""
        none = log_likelihood(max(_LUCK * self.usual_score, _LEAST_CHANCE_SCORE))
        odds = np.array([*(log_odds(fit, self.priors) for fit in self.fits), none])
        odds = np.exp(odds - odds.max())
        return odds[:-1] / odds.sum()

    @property
    def best(self) -> Fit:
        return self.fits[int(self.chances.argmax())]

    @cached_property
    def angles_deg(self) -> np.ndarray:
        """From the best fit to each."""
        traces = np.tensordot([fit.matrix for fit in self.fits], self.best.matrix)
        return np.degrees(np.arccos(np.clip((traces - 1) / 2, -1, 1)))

    @property
    def confidence(self) -> float:
        """The chance that the best fit faces the right part of the skyline."""
        return float(self.chances[self.angles_deg < RIVAL_DEG].sum()) if self.fits else 0.0

    @cached_property
    def uncertainty_deg(self) -> float:
        """The angle that holds the truth nine times in ten."""
        own_deg2 = math.degrees(1) ** 2 * np.trace(turn_covariance(self.best, self.evidence))
        room = np.maximum(_RADII_DEG[:, None] ** 2 - self.angles_deg**2, 0)
        held = (1 - np.exp(-room / own_deg2)) @ self.chances
        return float(_RADII_DEG[min(int(np.searchsorted(held, _HELD)), len(held) - 1)])

    @property
    def tilt_covariance(self) -> np.ndarray:
        """In square degrees, of the up vector's lean to the east and to the north."""
        to_lean = np.array([[0, 1], [-1, 0]])
        own = to_lean @ turn_covariance(self.best, self.evidence)[:2, :2] @ to_lean.T
        leans = np.array([fit.matrix[2] for fit in self.fits]) @ self.best.matrix[:2].T
        weights = self.chances * (self.angles_deg < RIVAL_DEG)
        return (own + (leans.T * weights) @ leans / weights.sum()) * math.degrees(1) ** 2

    @property
    def doubts(self) -> tuple[str, ...]:
        """The largest cause of an uncertainty that needs review."""
        if self.uncertainty_deg <= REVIEW_DEG:
            return ()
        moved = np.array([fit.eye != self.best.eye for fit in self.fits])
        is_rival = self.angles_deg >= RIVAL_DEG * (1 + moved)
        causes = {
            "Little of the skyline matches: it may be hidden, or the position may be wrong.": (
                1 - self.chances.sum()
            ),
            "Another direction fits almost as well; check the position, and the overlay.": (
                self.chances[is_rival].sum()
            ),
            "The skyline also fits from some hundreds of metres away; check the position.": (
                self.chances[moved & ~is_rival & (self.angles_deg > REVIEW_DEG / 2)].sum()
            ),
            "The skyline is too short or too smooth to fix every angle.": (1 - _HELD) / 3,
        }
        return (max(causes, key=causes.__getitem__),)
