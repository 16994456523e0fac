"""Eaves, kerbs and floorboards: level lines, which run to vanishing points on the horizon."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from upright360.engine.sphere.parallel import for_each
from upright360.engine.sphere.projection import Crop, Perspective
from upright360.engine.sphere.resample import resample
from upright360.engine.sphere.tilt import Tilt, heading_matrix
from upright360.engine.upright.cloud import unit
from upright360.engine.upright.cues.cue import (
    WIDEST_DEG,
    Cue,
    Measure,
    Trace,
    kindred,
    scatter_around,
)
from upright360.engine.upright.view import Scene

_VIEW = Perspective(400, 448, 97.0)
_ROLL_DEG = 9
_SHORTEST_PX, _MOST, _MOST_DRAWN = 18, 250, 30
_POINTS = 3
_SLACKS_DEG = (2.0, 1.2, 0.6, 0.0, 0.0)
_WALL_DEG = 120
"""The least length of line that makes walls."""


def _segments(sphere: np.ndarray, start: Tilt) -> np.ndarray:
    """The ends (count, 2, 3) of straight edges that are not upright, in the source's frame."""
    grey, found = cv2.cvtColor(sphere, cv2.COLOR_RGB2GRAY), [np.empty((0, 2, 3))] * 4

    def find(side: int) -> None:
        # An edge along the pixel grid looks the cleanest, and in a rolled view no level one is.
        roll = Tilt.from_angles(0, _ROLL_DEG).matrix
        matrix = start.matrix.T @ heading_matrix(90 * side) @ roll
        lines = cv2.createLineSegmentDetector().detect(resample(grey, matrix, _VIEW))[0]
        if lines is not None:
            pixels = lines.reshape(-1, 2, 2)
            ends = _VIEW.directions(pixels[..., 0], pixels[..., 1])
            right, ahead, _ = roll @ ends.sum(1).T
            long = np.linalg.norm(pixels[:, 0] - pixels[:, 1], axis=1) > _SHORTEST_PX
            found[side] = ends[long & (np.abs(right) < ahead)] @ matrix.T

    for_each(find, range(4), 4 * _VIEW.width * _VIEW.height)
    ends = np.concatenate(found)
    # Verticals run to no point on the horizon, and what lies along the horizon runs to all.
    flatness = np.abs(unit(np.cross(ends[:, 0], ends[:, 1])) @ start.vector)
    ends = ends[(flatness > 0.15) & (flatness < 0.998)]
    return ends[np.argsort(-_lengths_deg(ends), kind="stable")[:_MOST]]


def _lengths_deg(ends: np.ndarray) -> np.ndarray:
    return np.degrees(np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1))


def _normals(ends: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(segments, points, 3), scaled so that the product with a point is the angle of the miss."""
    lever = np.sqrt(1.01 - np.square(unit(ends.sum(1)) @ points.T))
    return unit(np.cross(ends[:, 0], ends[:, 1]))[:, None] / lever[..., None]


def _agreement(
    level_ends: np.ndarray, step_deg: float, spread_deg: float
) -> tuple[np.ndarray, np.ndarray]:
    """Points along half the horizon, and how well each segment runs to each."""
    bearings = np.radians(np.arange(0, 180, step_deg))
    points = np.stack([np.sin(bearings), np.cos(bearings), np.zeros_like(bearings)], 1)
    misses = np.degrees((_normals(level_ends, points) * points).sum(2))
    return points, np.exp(-np.square(misses / spread_deg))


def wall_heading_deg(image: np.ndarray, crop: Crop, tilt: Tilt) -> float | None:
    """The yaw, within ±45°, that turns the centre square to a wall; None if no walls show.

    `image` is 8-bit RGB that covers `crop`, and `tilt` levels it.
    """
    ends, step_deg = _segments(Scene(image, crop).sphere, tilt) @ tilt.matrix.T, 0.1
    support = (_lengths_deg(ends) @ _agreement(ends, step_deg, 0.8)[1]).reshape(2, -1).sum(0)
    if support.max() < max(_WALL_DEG, 4 * np.median(support)):
        return None
    return float(support.argmax() * step_deg + 45) % 90 - 45


@dataclass(frozen=True, eq=False)
class Vanishing(Cue):
    name = "vanishing"
    words = "the level lines"

    start: np.ndarray
    ends: np.ndarray
    points: np.ndarray
    """For each segment, which vanishing point it runs to."""
    directions: np.ndarray
    """Of the vanishing points, roughly, in the frame that `start` levels to."""

    @classmethod
    def of(cls, scene: Scene, start: Tilt) -> Vanishing:
        ends = _segments(scene.sphere, start)
        candidates, agreement = _agreement(ends @ start.matrix.T, 1.0, 2.0)
        points, best = np.full(len(ends), -1), []
        for point in range(_POINTS):
            best.append((_lengths_deg(ends) * (points < 0) @ agreement).argmax())
            points[(points < 0) & (agreement[:, best[-1]] > 0.01)] = point
        return cls(start.vector, ends[points >= 0], points[points >= 0], candidates[best])

    @cached_property
    def _fit(self) -> tuple[Measure, np.ndarray, np.ndarray]:
        """With each segment's miss and weight. The unknowns are up, and each point's bearing."""
        start = Tilt.from_vector(self.start)
        ends, each = self.ends @ start.matrix.T, np.arange(len(self.ends))
        normals, towards = (
            _normals(ends, self.directions)[each, self.points],
            self.directions[self.points],
        )
        swing = (normals * np.cross((0, 0, 1), towards)).sum(1, keepdims=True)
        slopes = np.c_[-normals[:, 2:] * towards[:, :2], swing * np.eye(_POINTS)[self.points]]
        offsets = np.degrees((normals * towards).sum(1))
        spreads = 0.2 + 4 / _lengths_deg(ends)
        unknowns = np.zeros(2 + _POINTS)
        for slack in _SLACKS_DEG:
            variances = spreads**2 + slack**2
            weights = 1 / variances / (1 + (offsets + slopes @ unknowns) ** 2 / variances / 2) ** 2
            information = slopes.T * weights @ slopes + np.eye(len(unknowns)) / WIDEST_DEG**2
            unknowns = -np.linalg.solve(information, slopes.T * weights @ offsets)
        misses, covariance = offsets + slopes @ unknowns, np.linalg.inv(information)
        moves = slopes * (weights * misses)[:, None] @ covariance[:, :2]
        scatter = scatter_around(ends.sum(1), moves)
        formal = covariance[:2, :2] + kindred(spreads, weights)
        return Measure.near(start, unknowns[:2], formal, scatter), misses, weights

    @cached_property
    def measure(self) -> Measure:
        return self._fit[0]

    def traces(self, answer: Tilt) -> list[Trace]:
        measure, misses, weights = self._fit
        gap = Tilt.from_vector(self.start).matrix @ (answer.vector - measure.centre.vector)
        misses = np.hypot(misses, np.degrees(self.directions[self.points] @ gap))
        return [
            Trace(
                self.name, int(i), self.ends[i], float(misses[i]), float(weights[i] / weights.max())
            )
            for i in np.argsort(-weights, kind="stable")[:_MOST_DRAWN]
        ]

    def without(self, trace: Trace) -> Vanishing:
        keep = unit(self.ends.sum(1)) @ unit(trace.points.sum(0)) < math.cos(math.radians(0.5))
        return replace(self, ends=self.ends[keep], points=self.points[keep])
