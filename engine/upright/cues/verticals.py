"""Door frames, corners, posts and trunks: edges that stand upright in the world."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from upright360.engine.sphere.tilt import Tilt
from upright360.engine.upright.cloud import unit
from upright360.engine.upright.cues.cue import (
    WIDEST_DEG,
    Cue,
    Measure,
    Trace,
    kindred,
    scatter_around,
)
from upright360.engine.upright.edges import Edges

Trust = Callable[[np.ndarray], np.ndarray]
"""From edges' features to (count, 2): the chance that each is upright, and its spread if so."""

_SLACKS_DEG = (2.0, 1.2, 0.7, 0.4, 0.2, 0.1, 0.0, 0.0, 0.0)
"""Extra spread in each round, so that the fit first finds the crowd and then its centre."""
_STRAY_DEG = 3.0
_MOST, _MOST_DRAWN = 700, 80


def densities(miss: Any, lean: Any, chance: Any, spread: Any) -> tuple[Any, Any]:
    """How likely each edge is as a vertical, and as a stray. Takes arrays or tensors.

    `miss` is its angle from true up. `lean` is that from the frame that it was found in, which
    strays crowd around, since the search finds no others.
    """
    upright = chance * 0.375 / spread * (1 + (miss / spread) ** 2 / 4) ** -2.5
    return upright, (1 - chance) * 0.375 / _STRAY_DEG * (1 + (lean / _STRAY_DEG) ** 2 / 4) ** -2.5


def leans_deg(ends: np.ndarray, up: np.ndarray) -> np.ndarray:
    return _gradients(ends, up) @ up * (180 / math.pi)


def _gradients(ends: np.ndarray, up: np.ndarray) -> np.ndarray:
    """Each edge's normal, scaled so that its product with `up` is the angle by which it leans."""
    normals, middles = unit(np.cross(ends[:, 0], ends[:, 1])), unit(ends.sum(1))
    return normals / np.sqrt(1.001 - np.square(middles @ up))[:, None]


@dataclass(frozen=True, eq=False)
class Verticals(Cue):
    name = "verticals"
    words = "the upright edges"

    start: np.ndarray
    """The up vector around which they were sought."""
    ends: np.ndarray
    """(count, 2, 3)."""
    chances: np.ndarray
    spreads_deg: np.ndarray

    @classmethod
    def of(cls, edges: Edges, trust: Trust) -> Verticals:
        chances, spreads = trust(edges.features).T.astype(np.float64)
        best = np.argsort(-chances / spreads**2, kind="stable")[:_MOST]
        return cls(edges.start.vector, edges.ends[best], chances[best], spreads[best])

    def _weights(self, misses: np.ndarray, slack_deg: float = 0.0) -> np.ndarray:
        spreads = np.hypot(self.spreads_deg, slack_deg)
        upright, stray = densities(misses, self._leans, self.chances, spreads)
        return upright / (upright + stray + 1e-12) * 5 / (4 * spreads**2 + misses**2)

    @cached_property
    def _leans(self) -> np.ndarray:
        return leans_deg(self.ends, self.start)

    @cached_property
    def measure(self) -> Measure:
        start = Tilt.from_vector(self.start)
        slopes = _gradients(self.ends, self.start) @ start.matrix[:2].T
        offset = np.zeros(2)
        for slack in _SLACKS_DEG:
            weights = self._weights(self._leans + slopes @ offset, slack)
            weighted = slopes.T * weights
            information = weighted @ slopes + np.eye(2) / WIDEST_DEG**2
            offset = -np.linalg.solve(information, weighted @ self._leans)
        formal = np.linalg.inv(information)
        moves = (weighted * (self._leans + slopes @ offset)).T @ formal
        scatter = scatter_around(self.ends.sum(1) @ start.matrix.T, moves)
        return Measure.near(start, offset, formal + kindred(self.spreads_deg, weights), scatter)

    def traces(self, answer: Tilt) -> list[Trace]:
        misses = leans_deg(self.ends, answer.vector)
        say = self._weights(leans_deg(self.ends, self.measure.centre.vector), 0.3)
        say = say * np.linalg.norm(self.ends[:, 0] - self.ends[:, 1], axis=1)
        return [
            Trace(self.name, int(i), self.ends[i], abs(float(misses[i])), float(say[i] / say.max()))
            for i in np.argsort(-say, kind="stable")[:_MOST_DRAWN]
            if say[i] > 0.03 * say.max()
        ]

    def without(self, trace: Trace) -> Verticals:
        """A leaning post has two sides, and may be in pieces; they all go."""
        middles, (a, b) = unit(self.ends.sum(1)), trace.points
        normal = unit(np.cross(a, b))
        beside = np.abs(self.ends @ normal).max(1) < math.radians(2)
        near = middles @ unit(a + b) > math.cos(np.linalg.norm(a - b) + math.radians(2))
        return replace(self, chances=np.where(beside & near, 0, self.chances))
