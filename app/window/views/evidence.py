"""Draws the edges and horizon that an estimate rests on, and finds the one under the pointer."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from PySide6.QtCore import QLineF, QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from upright360.app.window.model.entry import Entry
from upright360.app.window.views import colours
from upright360.app.window.views.controls import degrees
from upright360.app.window.views.pane import Pane
from upright360.engine.jobs.adjustment import Stretch
from upright360.engine.sphere.tilt import Tilt
from upright360.engine.upright.cloud import unit
from upright360.engine.upright.cues.horizon import Horizon
from upright360.engine.upright.cues.verticals import Verticals, leans_deg
from upright360.engine.upright.estimate import Estimate, Trace

GRADES_DEG = 0.3, 1.0
_LEAST_SAY, _MOST = 0.04, 40
_PIECES = 5
_GRIP_PX = 6


def telling_traces(estimate: Estimate) -> list[Trace]:
    """Those that counted most, of the cues that counted. More would hide the picture."""
    shares = estimate.posterior.shares
    says = {trace: trace.weight * shares[trace.cue] for trace in estimate.traces}
    telling = sorted((trace for trace in says if says[trace] > _LEAST_SAY), key=lambda t: -says[t])
    return telling[:_MOST]


@dataclass(frozen=True, eq=False)
class Marks:
    """An estimate's traces, and after them those that the user has dropped."""

    estimate: Estimate
    traces: list[Trace]
    stretches: tuple[Stretch, ...]
    points: np.ndarray
    """(count, _PIECES + 1, 3)."""

    def is_dropped(self, index: int) -> bool:
        return index >= len(self.traces)

    def misses_deg(self, tilt: Tilt) -> np.ndarray:
        """How far each trace is from agreeing with `tilt`, so that the colours follow a slider."""
        traces = self.traces
        ends, cues = self.points[: len(traces), [0, -1]], np.array([each.cue for each in traces])
        misses = np.array([trace.miss_deg for trace in traces])
        rise_deg = np.degrees(unit(ends.sum(1)) @ (tilt.vector - self.estimate.tilt.vector))
        misses = np.where(cues == Horizon.name, np.hypot(misses, rise_deg), misses)
        return np.where(cues == Verticals.name, np.abs(leans_deg(ends, tilt.vector)), misses)

    def segments(self, pane: Pane) -> tuple[np.ndarray, np.ndarray]:
        """Those that show, as (count, 2, 2) widget positions, and the mark that each is part of."""
        points, area = pane.to_screen(self.points), pane.visible
        pairs = np.stack([points[:, :-1], points[:, 1:]], 2)
        inside = (pairs.max(2) >= (area.left(), area.top())) & (
            pairs.min(2) <= (area.right(), area.bottom())
        )
        shows = inside.all(-1) & (np.ptp(pairs[..., 0], axis=2) < pane.rect.width() / 2)
        return pairs[shows], np.nonzero(shows)[0]

    def at(self, pane: Pane, position: QPointF) -> int | None:
        pairs, owners = self.segments(pane)
        along, offset = pairs[:, 1] - pairs[:, 0], position.toTuple() - pairs[:, 0]
        share = ((offset * along).sum(1) / (np.square(along).sum(1) + 1e-9)).clip(0, 1)
        distances = np.linalg.norm(offset - share[:, None] * along, axis=1)
        return int(owners[distances.argmin()]) if (distances <= _GRIP_PX).any() else None

    def worst(self, tilt: Tilt) -> Stretch | None:
        """What pulls hardest against the rest."""
        pulls = self.misses_deg(tilt) * [trace.weight for trace in self.traces]
        return self.stretches[pulls.argmax()] if self.traces else None

    def advice(self, index: int, tilt: Tilt) -> str:
        if self.is_dropped(index):
            return "Dropped. Click to use it again"
        return f"{degrees(self.misses_deg(tilt)[index], 2)} off. Click to drop it"

    def paint(self, painter: QPainter, pane: Pane, tilt: Tilt, hovered: int | None) -> None:
        pairs, owners = self.segments(pane)
        grades = np.full(len(self.points), len(colours.GRADES))
        grades[: len(self.traces)] = _grades(self, tilt)
        pens = [QPen(colour, 1.6) for colour in colours.GRADES]
        pens.append(QPen(QColor("white"), 1.2, Qt.PenStyle.DotLine))
        strokes = [(pen, grades[owners] == grade) for grade, pen in enumerate(pens)]
        if hovered is not None:
            strokes.append((QPen(pens[grades[hovered]].color(), 5), owners == hovered))
        for pen, chosen in [(QPen(colours.SHADOW, 3.2), owners >= 0), *strokes]:
            pen.setCapStyle(Qt.PenCapStyle.FlatCap)
            painter.setPen(pen)
            painter.drawLines([QLineF(*line) for line in pairs[chosen].reshape(-1, 4).tolist()])


@lru_cache(maxsize=1)
def _grades(marks: Marks, tilt: Tilt) -> np.ndarray:
    """The same for every pane."""
    return np.searchsorted(GRADES_DEG, marks.misses_deg(tilt))


@lru_cache(maxsize=2)
def _marks(estimate: Estimate, dropped: tuple[Stretch, ...]) -> Marks | None:
    traces = telling_traces(estimate)
    stretches = *map(Stretch.of, traces), *dropped
    if not stretches:
        return None
    ends = np.array([(each.start, each.end) for each in stretches])
    return Marks(
        estimate, traces, stretches, unit(np.linspace(ends[:, 0], ends[:, 1], _PIECES + 1, axis=1))
    )


def marks_of(entry: Entry | None) -> Marks | None:
    return _marks(entry.estimate, entry.adjustment.dropped) if entry and entry.estimate else None
