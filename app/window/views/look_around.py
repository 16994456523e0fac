"""The result as a 360° viewer shows it, with plumb lines to judge it by."""

from __future__ import annotations

import math

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QKeyEvent, QPainter

from upright360.app.window.model.entry import Entry
from upright360.app.window.model.preview import Preview
from upright360.app.window.views import colours
from upright360.app.window.views.controls import degrees, describe
from upright360.app.window.views.edit_canvas import EditCanvas
from upright360.app.window.views.pane import Pane, horizon, meridian
from upright360.app.window.views.tools import Tools
from upright360.engine.sphere.projection import Perspective
from upright360.engine.sphere.tilt import Tilt, heading_matrix

_WIDE_DEG = 100.0
_ARROWS = {
    Qt.Key.Key_Left: QPointF(1, 0),
    Qt.Key.Key_Right: QPointF(-1, 0),
    Qt.Key.Key_Up: QPointF(0, 1),
    Qt.Key.Key_Down: QPointF(0, -1),
}


class LookAroundView(EditCanvas):
    def __init__(self, preview: Preview, tools: Tools) -> None:
        super().__init__(preview, tools)
        self.heading_deg, self.elevation_deg, self.hfov_deg = 0.0, 0.0, _WIDE_DEG
        describe(self, "Look around", "")

    def lay_out(self, entry: Entry) -> list[Pane]:
        held, rect = self.tools.show_original, QRectF(self.rect())
        look = heading_matrix(self.heading_deg) @ Tilt.from_angles(self.elevation_deg, 0).matrix
        turn = heading_matrix(entry.correction.yaw_deg) if held else entry.correction.matrix
        caption = (
            f"{'Before' if held else 'After'} · {degrees(self.heading_deg, 0)} from the centre"
        )
        projection = Perspective(*self.device_size(rect), self.hfov_deg)
        return [Pane(rect, projection, turn @ look, caption, not held)]

    def pan(self, by: QPointF) -> None:
        per_px = math.degrees(1 / Perspective(self.width(), 1, self.hfov_deg).focal_px)
        self.heading_deg = math.remainder(self.heading_deg - by.x() * per_px, 360)
        self.elevation_deg = min(max(self.elevation_deg + by.y() * per_px, -90), 90)
        self.refresh()

    def zoom(self, factor: float, about: QPointF | None = None) -> None:
        self.hfov_deg = min(max(self.hfov_deg / factor, 5), 130)
        self.refresh()

    def zoom_to_fit(self) -> None:
        self.hfov_deg, self.elevation_deg = _WIDE_DEG, 0.0
        self.refresh()

    def zoom_to_pixels(self, about: QPointF | None = None) -> None:
        if self.panes and (entry := self.document.current):
            half = self.panes[0].projection.width / 2 / (entry.sphere_width / math.tau)
            self.zoom(self.hfov_deg / math.degrees(2 * math.atan(half)))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _ARROWS:
            self.pan(_ARROWS[Qt.Key(event.key())] * (self.width() / 20))
        else:
            super().keyPressEvent(event)

    def plumb_lines(self) -> list[np.ndarray]:
        """True verticals, in the result's frame."""
        step = 10 if self.hfov_deg > 50 else 5 if self.hfov_deg > 20 else 2
        reach = 180 if abs(self.elevation_deg) > 30 else self.hfov_deg / 2 + 20
        near = (
            a
            for a in range(-180, 180, step)
            if abs(math.remainder(a - self.heading_deg, 360)) <= reach
        )
        return [meridian(longitude, 13) for longitude in near]

    def paint_over(self, painter: QPainter, pane: Pane, entry: Entry) -> None:
        to_source = entry.correction.matrix
        for line in self.plumb_lines():
            pane.draw_curve(painter, line @ to_source.T, colours.PLUMB, 1)
        pane.draw_curve(painter, horizon(to_source)[::5], colours.HORIZON, 1)
        self.paint_marks(painter, pane, entry)
