"""The search over pose, and around the stated position."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TypeVar

import cv2
import numpy as np

from upright360.engine.errors import CancelCheck, stop_if
from upright360.engine.sphere.tilt import heading_matrix
from upright360.engine.terrain.ground import HEADINGS, Ground, Horizon
from upright360.engine.terrain.orientation import Eye, bearing_and_elevation
from upright360.engine.terrain.skyline.coarse import Sweep
from upright360.engine.terrain.skyline.evidence import EdgePoints
from upright360.engine.terrain.skyline.fit import FINAL, ROUGH, Fit, refine

RIVAL_DEG = 5.0
_SURVIVORS = 24
_GRID_M = 60.0
_REACH_M = 330.0
_WORTH_FOLLOWING = 0.8  # of the best score so far
_MOST_THREADS = 4

Item = TypeVar("Item")
Result = TypeVar("Result")


def distinct(
    fits: Iterable[Fit],
    apart_deg: float,
    count: int,
    merit: Callable[[Fit], float] = lambda fit: fit.score,
) -> list[Fit]:
    """The best fits, leaving out each that faces near the way a better one does."""
    kept: list[Fit] = []
    for fit in sorted(fits, key=merit, reverse=True):
        if len(kept) < count and not any(_alike(fit, other, apart_deg) for other in kept):
            kept.append(fit)
    return kept


def _alike(one: Fit, other: Fit, apart_deg: float) -> bool:
    return float(np.vdot(one.matrix, other.matrix)) > 1 + 2 * math.cos(math.radians(apart_deg))


@dataclass(frozen=True)
class Search:
    evidence: EdgePoints
    ground: Ground
    zooms: tuple[float, float]
    cancelled: CancelCheck | None = None

    def everywhere(self, eye: Eye, horizon: Horizon, sweeps: list[Sweep]) -> list[Fit]:
        """The best fits from one eye, in any direction."""

        def rough(sweep: Sweep) -> list[Fit]:
            starts = (Fit(*pose, eye) for pose in zip(*sweep.best(horizon), strict=True))
            return [refine(fit, self.evidence, horizon, self.zooms, ROUGH) for fit in starts]

        fits = [fit for found in self.each(rough, sweeps) for fit in found]
        return [
            refine(fit, self.evidence, horizon, self.zooms) for fit in distinct(fits, 1, _SURVIVORS)
        ]

    def nearby(self, start: Fit) -> list[Fit]:
        """Follow one fit to each point of a grid around the stated position.

        It spreads outwards, each point starting from its best neighbour, so that no step meets
        much parallax, and stops where the fit has become poor.
        """
        steps = range(-int(_REACH_M / _GRID_M), int(_REACH_M / _GRID_M) + 1)
        eyes = [
            Eye(x * _GRID_M, y * _GRID_M, start.eye.above_ground_m) for x in steps for y in steps
        ]
        rings: dict[int, list[Eye]] = {}
        for eye in eyes:
            if eye.shift_m <= _REACH_M:
                rings.setdefault(round(_apart_m(eye, start.eye) / _GRID_M), []).append(eye)
        fits = [start]
        for ring in sorted(rings):
            least, moves = _WORTH_FOLLOWING * max(fit.score for fit in fits), []
            for eye in rings[ring]:
                near = [f for f in fits if f.score > least and _apart_m(f.eye, eye) < 2.3 * _GRID_M]
                if near:
                    moves.append((max(near, key=lambda fit: fit.score), eye))
            fits += self.each(lambda move: self._moved(*move), moves)
        return fits

    def polished(self, fit: Fit) -> Fit:
        """The most exact angles. The score stays, so that it still compares with others."""
        best, eye = fit, fit.eye
        if eye.shift_m:
            steps = (-_GRID_M / 3, 0, _GRID_M / 3)
            eyes = [
                Eye(eye.east_m + x, eye.north_m + y, eye.above_ground_m)
                for x in steps
                for y in steps
            ]
            best = max(self.each(lambda to: self._moved(fit, to), eyes), key=lambda f: f.score)
        final = refine(best, self.evidence, self.ground.horizon(best.eye), self.zooms, FINAL)
        return replace(final, score=fit.score)

    def _moved(self, fit: Fit, eye: Eye) -> Fit:
        """Aim at the same terrain from another eye, and fit again."""
        shift = self._place(eye) - self._place(fit.eye)
        if not np.isfinite(shift).all():
            return replace(fit, eye=eye, score=-1.0)
        start = replace(fit, eye=eye)
        if not self.evidence.is_photo:
            horizon = self.ground.horizon(eye, HEADINGS // 8)
            start = refine(start, self.evidence, horizon, self.zooms, ROUGH)
            return refine(start, self.evidence, horizon, self.zooms)
        forward = fit.matrix[:, 1]
        target = forward * fit.distance_m - shift
        (old, low), (new, high) = bearing_and_elevation(forward), bearing_and_elevation(target)
        cos, sin = math.cos(high - low), math.sin(high - low)
        lift = np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]])
        turn = heading_matrix(math.degrees(new)) @ lift @ heading_matrix(-math.degrees(old))
        zoom = fit.zoom * float(np.linalg.norm(target)) / fit.distance_m
        start = Fit(turn @ fit.matrix, zoom, eye)
        return refine(start, self.evidence, self._sector(start), self.zooms)

    def each(self, work: Callable[[Item], Result], items: list[Item]) -> list[Result]:
        def checked(item: Item) -> Result:
            stop_if(self.cancelled)
            return work(item)

        with ThreadPoolExecutor(min(cv2.getNumThreads(), _MOST_THREADS)) as pool:
            return list(pool.map(checked, items))

    def _place(self, eye: Eye) -> np.ndarray:
        height_m = self.ground.height_m(eye.east_m, eye.north_m) + eye.above_ground_m
        return np.array([eye.east_m, eye.north_m, height_m])

    def _sector(self, fit: Fit) -> Horizon:
        """The part of the horizon that the photo's edges span, with room to move."""
        rays = self.evidence.dense[:, :3] * [1, fit.zoom, 1]
        middle, _ = bearing_and_elevation(fit.matrix[:, 1])
        turned = heading_matrix(-math.degrees(middle)) @ fit.matrix
        bearings, _ = bearing_and_elevation(rays @ turned.T)
        span = float(np.ptp(bearings)) + 0.2 / fit.zoom
        first = float(middle + bearings.min()) - 0.1 / fit.zoom
        count = min(200, math.ceil(span / math.tau * HEADINGS))
        return self.ground.horizon(fit.eye, count, first, span)


def _apart_m(one: Eye, other: Eye) -> float:
    return math.hypot(one.east_m - other.east_m, one.north_m - other.north_m)
