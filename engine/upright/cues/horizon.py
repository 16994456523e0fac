"""The horizon: sea, a far shore, a drone's far ground, and sky that cannot lie below it.

A small network scores each place in a strip. A tilt's log-likelihood is the sum of the scores
along its horizon, and the network was trained through that sum, so it has learnt what to trust.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from upright360.engine.sphere.projection import Crop, Equirect
from upright360.engine.sphere.resample import resample
from upright360.engine.sphere.tilt import LEVEL, Tilt
from upright360.engine.upright.cloud import cloud, offsets_deg, unit
from upright360.engine.upright.cues.cue import WIDEST_DEG, Cue, Measure, Trace
from upright360.engine.upright.view import normalise_exposure

_HEIGHT = 96 / 1024
STRIP = Equirect(1024, 96, Crop(0, (1 - _HEIGHT) / 2, 1, _HEIGHT))
"""8.4° on each side, with rows as fine as those of a sphere 2,048 px wide."""
_SECTORS = Equirect(STRIP.width // 8, STRIP.height, STRIP.crop)
REACH_DEG = 7.0
DIPS_DEG, DIP_SHARES = np.array([0.04, 0.2, 0.5]), np.array([0.6, 0.28, 0.12])
"""How far the horizon lies below level: from a beach, a cliff or a drone."""
ROWS_A_DEGREE = STRIP.height / _HEIGHT / 180
DIP_ROWS = (DIPS_DEG * ROWS_A_DEGREE).astype(np.float32)
_START_SPREAD_DEG = 1.5
_ARC = 8  # sectors


def strip_of(image: np.ndarray, crop: Crop, matrix: np.ndarray) -> np.ndarray:
    """The network's input. `matrix` takes the strip's directions to those of `image`."""
    wide = resample(image, matrix, replace(STRIP, width=2 * STRIP.width), crop=crop)
    return cv2.resize(wide, (STRIP.width, STRIP.height), interpolation=cv2.INTER_AREA)


def level_rows(ups: np.ndarray) -> np.ndarray:
    """The row at which each sector is level, (ups, sectors). `ups` are in the strip's frame."""
    east, north = _SECTORS.column_terms(np.arange(_SECTORS.width))
    below = np.arctan((ups[:, :1] * east + ups[:, 1:2] * north) / ups[:, 2:])
    return ((STRIP.height - 1) / 2 + np.degrees(below) * ROWS_A_DEGREE).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Horizon(Cue):
    name = "horizon"
    words = "the horizon"

    start: np.ndarray
    """The up vector that levelled the strip."""
    scores: np.ndarray
    """(rows, sectors)."""

    @classmethod
    def of(
        cls, image: np.ndarray, crop: Crop, start: Tilt, judge: Callable[[np.ndarray], np.ndarray]
    ) -> Horizon:
        strip = normalise_exposure(strip_of(image, crop, start.matrix.T))
        return cls(start.vector, judge(strip).astype(np.float16))

    def _sums(self, ups: np.ndarray) -> np.ndarray:
        """(ups, dips)."""
        rows = (level_rows(ups)[:, None] + DIP_ROWS[:, None]).reshape(-1, _SECTORS.width)
        columns = np.broadcast_to(np.arange(_SECTORS.width, dtype=np.float32), rows.shape)
        scores = self.scores.astype(np.float32)
        along = cv2.remap(scores, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return along.sum(1).reshape(len(ups), -1) + np.log(DIP_SHARES)

    @cached_property
    def measure(self) -> Measure:
        """The bell that has the same effect on a rough answer as the scores do."""
        centres = [LEVEL]
        for _ in range(2):
            ups, areas = cloud(centres, 700, REACH_DEG)
            offsets = offsets_deg(ups, LEVEL)
            log_density = np.logaddexp.reduce(self._sums(ups), 1)
            log_density -= np.square(offsets).sum(1) / (2 * _START_SPREAD_DEG**2)
            centres = [LEVEL, Tilt.from_vector(ups[log_density.argmax()])]
        weights = np.exp(log_density - log_density.max()) * areas
        mean = np.average(offsets, 0, weights)
        precision = np.linalg.inv(np.cov(offsets.T, aweights=weights, ddof=0) + 1e-4 * np.eye(2))
        held, axes = np.linalg.eigh(precision - np.eye(2) / _START_SPREAD_DEG**2)
        # Along an axis that it barely holds, the bell's centre would run far away.
        pull = axes.T @ precision @ mean / held.clip(0.25 / _START_SPREAD_DEG**2)
        formal = (axes / held.clip(1 / WIDEST_DEG**2)) @ axes.T
        return Measure.near(Tilt.from_vector(self.start), axes @ pull, formal)

    def traces(self, answer: Tilt) -> list[Trace]:
        """Each stretch in which the scores have a ridge near the cue's own horizon."""
        frame, scores = Tilt.from_vector(self.start).matrix, self.scores.astype(np.float32)
        own = (frame @ self.measure.centre.vector)[None]
        dip = self._sums(own)[0].argmax()
        shifts, own_rows = np.arange(-6, 7), level_rows(own)[0] + DIP_ROWS[dip]
        rows = np.rint(own_rows).astype(int) + shifts[:, None]
        near = np.take_along_axis(scores, rows.clip(0, STRIP.height - 1), 0)
        arcs = near.reshape(len(shifts), -1, _ARC).sum(2)
        ridges = arcs[4:-4].max(0) - np.maximum(arcs[:3].mean(0), arcs[-3:].mean(0))
        traces = []
        for arc in np.flatnonzero(ridges > max(0.6, 0.25 * ridges.max())):
            columns = np.arange(arc * _ARC, (arc + 1) * _ARC)
            fitted = own_rows[columns] + shifts[4 + arcs[4:-4, arc].argmax()]
            points = _SECTORS.directions(columns, fitted) @ frame
            miss = np.degrees(points @ answer.vector).mean() + DIPS_DEG[dip]
            say = ridges[arc] / ridges.max()
            traces.append(Trace(self.name, int(arc), points, abs(float(miss)), float(say)))
        return traces

    def without(self, trace: Trace) -> Horizon:
        middles = _SECTORS.directions(np.arange(_SECTORS.width), STRIP.height / 2)
        middles = middles @ Tilt.from_vector(self.start).matrix
        inside = middles @ unit(trace.points.sum(0)) > math.cos(math.pi * _ARC / _SECTORS.width)
        return replace(self, scores=np.where(inside, 0, self.scores))
