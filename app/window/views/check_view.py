"""Four views around the horizon, each aimed at the best evidence on its side."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPen

from upright360.app.window.model.entry import Entry
from upright360.app.window.model.preview import Preview
from upright360.app.window.views import colours
from upright360.app.window.views.controls import degrees, describe
from upright360.app.window.views.dragging import Drag
from upright360.app.window.views.edit_canvas import EditCanvas
from upright360.app.window.views.evidence import telling_traces
from upright360.app.window.views.pane import Pane
from upright360.app.window.views.tools import Tool, Tools
from upright360.engine.sphere.projection import Crop, Perspective
from upright360.engine.sphere.tilt import LEVEL, heading_matrix
from upright360.engine.upright.cues.horizon import Horizon
from upright360.engine.upright.cues.verticals import Verticals
from upright360.engine.upright.estimate import Estimate

_FOV_DEG = 72.0
"""Along a pane's longer side."""
_GAP_PX = 4
_GRIP_PX = 5
_BESIDE_PX = 7
"""An even gap between a line and an edge is easier to judge than an edge under a line."""


def bearings_deg(estimate: Estimate | None, crop: Crop) -> list[float]:
    """Where to look, in the frame that the estimate levels to, from left to right."""
    side = 90 * crop.width
    first = -side if crop.width == 1 else 360 * (crop.left - 0.5) + side / 2
    middles = [first + side * number for number in range(4)]
    if estimate is None:
        return middles
    traces = [
        each for each in telling_traces(estimate) if each.cue in (Verticals.name, Horizon.name)
    ]
    ends = np.reshape([trace.points[[0, -1]] for trace in traces], (-1, 2, 3))
    east, north, up = np.moveaxis(ends @ estimate.tilt.matrix.T, -1, 0)
    at = np.degrees(np.arctan2(east.sum(1), north.sum(1)))
    reach = math.sin(math.radians(_FOV_DEG / 2))
    is_horizon = np.array([trace.cue == Horizon.name for trace in traces], bool)
    shown = np.where(is_horizon, reach / 2, np.ptp(up.clip(-reach, reach), axis=1))
    says = [math.sqrt(t.weight) * (1 if t.cue in estimate.evidence else 0.3) for t in traces]
    away = (at - np.array(middles)[:, None] + 180) % 360 - 180
    worth = shown * says * (1 - (away / (0.48 * side)) ** 4)
    found = list(middles)
    while (worth > 0).any():
        view, best = np.unravel_index(worth.argmax(), worth.shape)
        found[view] += float(away[view, best])
        worth[view] = 0
        worth[:, np.abs((at - at[best] + 180) % 360 - 180) < side / 2] = 0  # or two show the same
    return found


@dataclass
class _Side:
    aim: np.ndarray
    """A source direction, so that a view stays on its subject while the correction changes."""
    lines: QPointF
    """Where the plumb line and the level line cross, from the pane's middle."""


class CheckView(EditCanvas):
    """The views look along the horizon, so all that is upright shows as parallel."""

    def __init__(self, preview: Preview, tools: Tools) -> None:
        super().__init__(preview, tools)
        self.fov_deg = _FOV_DEG
        self.sides: list[_Side] = []
        self._subject: tuple[object, ...] = ()
        self._pressed = 0
        describe(self, "Check view", "")

    def lay_out(self, entry: Entry) -> list[Pane]:
        estimate = entry.lead.own_estimate  # so that dropping evidence turns no view away
        if (subject := (entry, estimate and estimate.posterior)) != self._subject:
            self._subject, self.fov_deg = subject, _FOV_DEG
            to_source = (estimate.tilt if estimate else LEVEL).matrix.T
            self.sides = [
                _Side(to_source @ heading_matrix(bearing)[:, 1], QPointF(_BESIDE_PX, 0))
                for bearing in bearings_deg(estimate, entry.crop)
            ]
        held, panes = self.tools.show_original, []
        turn = np.eye(3) if held else entry.correction.matrix
        for side, rect in zip(self.sides, self._areas(), strict=True):
            east, north, _ = side.aim @ turn
            bearing, (width, height) = math.degrees(math.atan2(east, north)), self.device_size(rect)
            half = math.tan(math.radians(self.fov_deg / 2)) * width / max(width, height)
            projection = Perspective(width, height, 2 * math.degrees(math.atan(half)))
            caption = "Before" if held else degrees(bearing, 0)
            panes.append(Pane(rect, projection, turn @ heading_matrix(bearing), caption, not held))
        return panes

    def _areas(self) -> list[QRectF]:
        """Side by side if there is room: the taller an edge, the smaller the lean that shows."""
        across, down = (4, 1) if self.width() > 1.3 * self.height() else (2, 2)
        xs, ys = (
            [(size + _GAP_PX) * part // parts for part in range(parts + 1)]
            for size, parts in ((self.width(), across), (self.height(), down))
        )
        return [
            QRectF(xs[x], ys[y], xs[x + 1] - xs[x] - _GAP_PX, ys[y + 1] - ys[y] - _GAP_PX)
            for y in range(down)
            for x in range(across)
        ]

    def crossing(self, index: int) -> QPointF:
        rect = self.panes[index].rect
        x, y = (rect.center() + self.sides[index].lines).toTuple()
        x = min(max(x, rect.left() + _GRIP_PX), rect.right() - _GRIP_PX)
        return QPointF(x, min(max(y, rect.top() + _GRIP_PX), rect.bottom() - _GRIP_PX))

    def _lines_at(self, position: QPointF) -> tuple[int, bool, bool] | None:
        """The pane, and whether its plumb line and its level line are under the pointer."""
        if self.tools.tool is not Tool.PAN or (pane := self.pane_at(position)) is None:
            return None
        index = self.panes.index(pane)
        x, y = (abs(part) <= _GRIP_PX for part in (position - self.crossing(index)).toTuple())
        return (index, x, y) if x or y else None

    def grab_at(self, position: QPointF) -> Drag | None:
        if (found := self._lines_at(position)) is None:
            return None
        index, plumb, level = found
        side, start = self.sides[index], self.crossing(index) - self.panes[index].rect.center()

        def drag(to: QPointF, released: bool) -> None:
            moved = to - position
            side.lines = start + QPointF(moved.x() * plumb, moved.y() * level)
            self.update()

        return drag

    def grab_cursor(self, position: QPointF) -> Qt.CursorShape:
        _, plumb, level = self._lines_at(position) or (0, True, True)
        shapes = Qt.CursorShape
        if plumb and level:
            return shapes.SizeAllCursor
        return shapes.SplitHCursor if plumb else shapes.SplitVCursor

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if pane := self.pane_at(event.position()):
            self._pressed = self.panes.index(pane)
        super().mousePressEvent(event)

    def pan(self, by: QPointF) -> None:
        if self.panes:
            pane = self.panes[self._pressed]
            self.sides[self._pressed].aim = pane.to_source(pane.rect.center() - QPointF(by.x(), 0))
            self.refresh()

    def move_lines(self, by: QPointF) -> None:
        for index, pane in enumerate(self.panes):
            self.sides[index].lines = self.crossing(index) - pane.rect.center() + by
        self.update()

    def zoom(self, factor: float, about: QPointF | None = None) -> None:
        half = math.tan(math.radians(self.fov_deg / 2)) / factor
        self.fov_deg = min(max(2 * math.degrees(math.atan(half)), 4), 110)
        self.refresh()

    def zoom_to_fit(self) -> None:
        self._subject = ()
        self.refresh()

    def zoom_to_pixels(self, about: QPointF | None = None) -> None:
        self.zoom(1 / (self.magnification or 1))

    def paint_over(self, painter: QPainter, pane: Pane, entry: Entry) -> None:
        (x, y), rect = self.crossing(self.panes.index(pane)).toTuple(), pane.rect
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        for line, colour in (
            (QLineF(x, rect.top(), x, rect.bottom()), QColor("white")),
            (QLineF(rect.left(), y, rect.right(), y), colours.HORIZON),
        ):
            # Dashed, so that the edge under it shows; with dark dashes for bright pictures.
            for ink, offset in ((colour, 0), (QColor("black"), 6)):
                pen = QPen(ink, 1)
                pen.setDashPattern([6, 12])
                pen.setDashOffset(offset)
                pen.setCapStyle(Qt.PenCapStyle.FlatCap)
                painter.setPen(pen)
                painter.drawLine(line)
        painter.restore()
        self.paint_marks(painter, pane, entry)
