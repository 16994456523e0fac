"""The search over pose, and around the stated position."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import cv2
import numpy as np

from upright360.engine.errors import CancelCheck, stop_if
from upright360.engine.sphere.tilt import heading_matrix
from upright360.engine.terrain.ground import HEADINGS, Ground, Horizon
from upright360.engine.terrain.orientation import Eye, bearing_and_elevation
from upright360.engine.terrain.skyline.belief import log_odds
from upright360.engine.terrain.skyline.coarse import Slide
from upright360.engine.terrain.skyline.evidence import EdgePoints, Surface
from upright360.engine.terrain.skyline.fit import FINAL, ROUGH, Fit, refine
from upright360.engine.terrain.skyline.priors import Priors

_SURVIVORS = 24
_GRID_M = 150.0
_REACH_M = 830.0
_WORTH_FOLLOWING = 0.8  # of the best score so far
_MOST_THREADS = 4

Item = TypeVar("Item")
Result = TypeVar("Result")


def _alike(one: Fit, other: Fit, apart_deg: float) -> bool:
    return float(np.vdot(one.matrix, other.matrix)) > 1 + 2 * math.cos(math.radians(apart_deg))


@dataclass(frozen=True)
class Search:
    evidence: EdgePoints
    ground: Ground
    priors: Priors
    cancelled: CancelCheck | None = None

    @cached_property
    def zooms(self) -> tuple[float, float]:
        return self.priors.hints.zooms(self.evidence.surface)

    def distinct(self, fits: Iterable[Fit], apart_deg: float, count: int) -> list[Fit]:
        """The likeliest fits, leaving out each that faces near the way a likelier one does."""
        kept: list[Fit] = []
        for fit in sorted(fits, key=lambda fit: log_odds(fit, self.priors), reverse=True):
            if len(kept) < count and not any(_alike(fit, other, apart_deg) for other in kept):
                kept.append(fit)
        return kept

    def everywhere(self, eye: Eye, horizon: Horizon, slides: list[Slide]) -> list[Fit]:
        """The best fits from one eye, in any direction."""

        def rough(slide: Slide) -> list[Fit]:
            poses = zip(*slide.best(horizon, self.priors.compass), strict=True)
            starts = (Fit(matrix, zoom, lift, eye) for matrix, zoom, lift in poses)
            return [refine(fit, self.evidence, horizon, self.zooms, ROUGH) for fit in starts]

        fits = [fit for found in self.each(rough, slides) for fit in found]
        return self.each(
            lambda fit: refine(fit, self.evidence, horizon, self.zooms),
            self.distinct(fits, 1, _SURVIVORS),
        )

    def nearby(self, start: Fit) -> list[Fit]:
        """Follow one fit to each point of a grid around the stated position.

        It spreads outwards, each point starting from its best neighbour, so that no step meets
        much parallax, and stops where the fit has become poor. Then it closes in on the best.
        """
        rings: dict[int, list[Eye]] = {}
        for eye in _grid(Eye(0, 0, start.eye.above_ground_m), _GRID_M, _REACH_M):
            if eye != start.eye:
                rings.setdefault(round(_apart_m(eye, start.eye) / _GRID_M), []).append(eye)
        fits = [start]
        for ring in sorted(rings):
            least, moves = _WORTH_FOLLOWING * max(fit.score for fit in fits), []
            for eye in rings[ring]:
                near = [f for f in fits if f.score > least and _apart_m(f.eye, eye) < 1.6 * _GRID_M]
                if near or not eye.shift_m:
                    moves.append((max(near or fits, key=lambda fit: fit.score), eye))
            fits += self.each(lambda move: self._moved(*move), moves)
        return fits + self._around(max(fits, key=lambda fit: fit.score), _GRID_M * 0.4)

    def polished(self, fit: Fit) -> Fit:
        """The most exact angles. The score stays, so that it still compares with others."""
        best = fit
        if fit.eye.shift_m:
            best = max([fit, *self._around(fit, _GRID_M / 6)], key=lambda each: each.score)
        final = refine(best, self.evidence, self._horizon(best, HEADINGS), self.zooms, FINAL)
        return replace(final, score=fit.score)

    def _around(self, fit: Fit, step_m: float) -> list[Fit]:
        eyes = [eye for eye in _grid(fit.eye, step_m, 1.5 * step_m) if eye != fit.eye]
        return self.each(lambda eye: self._moved(fit, eye), eyes)

    def _moved(self, fit: Fit, eye: Eye) -> Fit:
        """Aim at the same terrain from another eye, and fit again."""
        shift = self._place(eye) - self._place(fit.eye)
        if not np.isfinite(shift).all():
            return replace(fit, eye=eye, score=-1.0)
        start = replace(fit, eye=eye)
        if self.evidence.surface is not Surface.PLANE:
            horizon = self._horizon(start, HEADINGS // 8)
            start = refine(start, self.evidence, horizon, self.zooms, ROUGH)
            return refine(start, self.evidence, horizon, self.zooms)
        forward = fit.matrix[:, 1]
        target = forward * fit.distance_m - shift
        (old, low), (new, high) = bearing_and_elevation(forward), bearing_and_elevation(target)
        cos, sin = math.cos(high - low), math.sin(high - low)
        lift = np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]])
        turn = heading_matrix(math.degrees(new)) @ lift @ heading_matrix(-math.degrees(old))
        zoom = fit.zoom * float(np.linalg.norm(target)) / fit.distance_m
        start = replace(start, matrix=turn @ fit.matrix, zoom=zoom)
        return refine(start, self.evidence, self._horizon(start, 200), self.zooms)

    def each(self, work: Callable[[Item], Result], items: list[Item]) -> list[Result]:
        def checked(item: Item) -> Result:
            stop_if(self.cancelled)
            return work(item)

        with ThreadPoolExecutor(min(cv2.getNumThreads(), _MOST_THREADS)) as pool:
            return list(pool.map(checked, items))

    def _place(self, eye: Eye) -> np.ndarray:
        height_m = self.ground.height_m(eye.east_m, eye.north_m) + eye.above_ground_m
        return np.array([eye.east_m, eye.north_m, height_m])

    def _horizon(self, fit: Fit, most_bearings: int) -> Horizon:
        """The part of it that the picture's edges span, with room to move."""
        if self.evidence.surface is Surface.SPHERE:
            return self.ground.horizon(fit.eye, most_bearings, sight_m=fit.sight_m)
        rays = self.evidence.bent(self.evidence.dense[:, :3], fit.zoom, fit.lift)
        middle, _ = bearing_and_elevation(fit.matrix[:, 1])
        turned = heading_matrix(-math.degrees(middle)) @ fit.matrix
        bearings, _ = bearing_and_elevation(rays @ turned.T)
        span = min(float(np.ptp(bearings)) + 0.2 / fit.zoom, math.tau)
        first = float(middle + bearings.min()) - 0.1 / fit.zoom
        count = min(most_bearings, math.ceil(span / math.tau * HEADINGS))
        return self.ground.horizon(fit.eye, count, first, span, fit.sight_m)


def _grid(middle: Eye, step_m: float, reach_m: float) -> list[Eye]:
    steps = [step_m * n for n in range(-int(reach_m / step_m), int(reach_m / step_m) + 1)]
    return [
        replace(middle, east_m=middle.east_m + east, north_m=middle.north_m + north)
        for east in steps
        for north in steps
        if math.hypot(east, north) <= reach_m
    ]


def _apart_m(one: Eye, other: Eye) -> float:
    return math.hypot(one.east_m - other.east_m, one.north_m - other.north_m)
