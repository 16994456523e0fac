"""What every cue gives: a heavy-tailed likelihood over the up vector, and evidence to draw."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from upright360.engine.sphere.tilt import Tilt
from upright360.engine.upright.cloud import offsets_deg, ups_at

WIDEST_DEG = 60.0
"""The spread along an axis that a cue does not hold."""
_ASTRAY_DEG, _KINDRED = 5.0, 0.25
_SECTORS = 10
_NONE = np.zeros((2, 2))


@dataclass(frozen=True, eq=False)
class Trace:
    """A piece of evidence on the picture."""

    cue: str
    index: int
    points: np.ndarray
    """Unit directions along it in the source's frame, (count, 3)."""
    miss_deg: float
    """How far it is from agreeing with the answer."""
    weight: float
    """Its say, from 0 to 1 for the strongest of its cue."""


class Measure(NamedTuple):
    """A cue's own answer. Its 2×2 matrices are in square degrees, around `centre`."""

    centre: Tilt
    formal: np.ndarray
    """The covariance, if each piece of evidence erred alone."""
    scatter: np.ndarray = _NONE
    """The covariance that the disagreement between parts of the scene implies."""

    @classmethod
    def near(
        cls, start: Tilt, offset_deg: np.ndarray, formal: np.ndarray, scatter: np.ndarray = _NONE
    ) -> Measure:
        """From a fit that was made in the frame that `start` levels to."""
        centre = Tilt.from_vector(ups_at(offset_deg, start))
        left, _, right = np.linalg.svd(centre.matrix[:2] @ start.matrix[:2].T)
        turn = left @ right
        return cls(centre, turn @ formal @ turn.T, turn @ scatter @ turn.T)


class Doubt(NamedTuple):
    """How far a cue's measure is from the truth. Training fits these numbers for each cue."""

    formal: float = 1.0
    power: float = 1.0
    """Of the formal variance, up to one square degree: an unsure cue errs more than it says."""
    scatter: float = 1.0
    floor_deg: float = 0.0
    """The error that all of its evidence shares."""
    tail: float = 4.0
    """Student's degrees of freedom."""
    astray: float = 0.0
    """The chance that it read the wrong thing altogether, such as the flanks of fir trees."""
    wild: float = 0.0
    """How fast its spread grows with the scene's wildness: trunks lean, and ground slopes."""

    def log_density(self, offsets: np.ndarray, shape: np.ndarray) -> np.ndarray:
        right = student(offsets, shape, self.tail)
        if not self.astray:
            return right
        wrong = student(offsets, shape + _ASTRAY_DEG**2 * np.eye(2), self.tail)
        return np.logaddexp(right + math.log1p(-self.astray), wrong + math.log(self.astray))

    def shape(self, formal: np.ndarray, scatter: np.ndarray, wildness: ArrayLike = 0) -> np.ndarray:
        """The likelihood's scale matrix, for one measure or a stack of them."""
        variances, axes = np.linalg.eigh(formal)
        gain = self.formal * (1 + np.square(np.multiply(self.wild, wildness)))[..., None]
        own = gain * variances * variances.clip(1e-9, 1) ** (self.power - 1) + self.floor_deg**2
        return (axes * own.clip(max=WIDEST_DEG**2)[..., None, :]) @ axes.mT + self.scatter * scatter


def student(offsets: np.ndarray, shape: np.ndarray, tail: float) -> np.ndarray:
    """The log density, a square degree, of Student's t at `offsets` (..., points, 2)."""
    distance = ((offsets @ np.linalg.inv(shape)) * offsets).sum(-1)
    peak = -math.log(math.tau) - np.linalg.slogdet(shape)[1][..., None] / 2
    return peak - (tail / 2 + 1) * np.log1p(distance / tail)


@dataclass(frozen=True, eq=False)
class Cue:
    """A subclass gives `name`, `words` and `measure`, and holds only arrays and numbers."""

    name: ClassVar[str]
    words: ClassVar[str]
    """For a sentence, as in "Levelled by ..."."""
    local: ClassVar[bool] = True
    """It was read around one answer, and would fit that upside down as well. So it sharpens an
    answer, and has no say between answers that are far apart."""
    known: ClassVar[dict[str, type[Cue]]] = {}

    doubt: Doubt = field(default=Doubt(), kw_only=True)
    share: float = field(default=1.0, kw_only=True)
    """Under 1 where several cues, such as those of a bracket's frames, err together."""
    wildness: float = field(default=0.0, kw_only=True)
    """The network's variance, in square degrees: 0.2 in a room, and at most 2, as in a forest."""

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            Cue.known[cls.name] = cls

    @cached_property
    def measure(self) -> Measure:
        raise NotImplementedError

    @cached_property
    def shape(self) -> np.ndarray:
        return self.doubt.shape(self.measure.formal, self.measure.scatter, self.wildness)

    def weighed(self, **weights: Any) -> Cue:
        """The same evidence with another doubt, share or wildness. It is not measured again."""
        other = replace(self, **weights)
        vars(other)["measure"] = self.measure
        return other

    @property
    def peaks(self) -> list[Tilt]:
        """Where the likelihood is high."""
        return [self.measure.centre]

    def log_likelihood(self, ups: np.ndarray) -> np.ndarray:
        centre = self.measure.centre
        if self.local:
            ups = np.where((ups @ centre.vector < 0)[:, None], -ups, ups)
        return self.doubt.log_density(offsets_deg(ups, centre), self.shape)

    def traces(self, answer: Tilt) -> list[Trace]:
        return []

    def without(self, trace: Trace) -> Cue:
        """The same cue, less the evidence of one trace."""
        return self


def kindred(spreads_deg: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The covariance that lines of one kind share, however many: trunks all lean with the wind."""
    return _KINDRED**2 * (weights @ spreads_deg**2) / (weights.sum() + 1e-9) * np.eye(2)


def scatter_around(places: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """A fit's covariance, from how far each piece of evidence moves it, (count, 2).

    Evidence on one side of a scene errs together, so it is summed by the bearing of its `places`.
    """
    sectors = (np.arctan2(places[:, 0], places[:, 1]) / math.tau * _SECTORS // 1) % _SECTORS
    sums = (sectors == np.arange(_SECTORS)[:, None]) @ moves
    return sums.T @ sums
