"""A close-up that goes with the pointer while a guide is being placed."""

from __future__ import annotations

import math

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen
from PySide6.QtWidgets import QWidget

from upright360.app.window.model.entry import Entry
from upright360.app.window.model.preview import Preview
from upright360.app.window.views import colours
from upright360.app.window.views.canvas import Canvas
from upright360.app.window.views.pane import Pane
from upright360.app.window.views.tools import Tools
from upright360.engine.sphere.projection import Perspective

_SIDE = 168
_GAP = 28  # from the pointer
_POWER = 4


class Loupe(Canvas):
    def __init__(self, preview: Preview, tools: Tools, parent: QWidget) -> None:
        super().__init__(preview)
        self._tools = tools
        self._look, self._hfov_deg = np.eye(3), 10.0
        self.setParent(parent)
        self.setFixedSize(_SIDE, _SIDE)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.hide()
        tools.changed.connect(self._obey_tools)

    @property
    def _is_wanted(self) -> bool:
        return self._tools.tool.draws_guides or self._tools.is_sketching

    def follow(self, pane: Pane | None, position: QPointF) -> None:
        """Show what lies at `position` of the parent, the same way up as `pane` does."""
        parent, entry = self.parentWidget(), self.document.current
        if not (pane and parent and entry and self._is_wanted):
            return self.hide()
        ahead, above = (pane.to_source(position - QPointF(0, up)) for up in (0, 1))
        right = np.cross(ahead, above)
        screen_px = float(np.linalg.norm(right))
        self._look = np.column_stack([right / screen_px, ahead, np.cross(right / screen_px, ahead)])
        # The original's own pixels at least, so that snapping has them too.
        across = _SIDE * min(screen_px / _POWER, math.tau / entry.sphere_width)
        self._hfov_deg = math.degrees(across)
        x, y = round(position.x()), round(position.y())
        self.move(
            x + _GAP if x + _GAP + _SIDE <= parent.width() else x - _GAP - _SIDE,
            y - _GAP - _SIDE if y >= _GAP + _SIDE else y + _GAP,
        )
        self.show()
        self.refresh()
        self.preview.require(entry.sphere_width)

    def lay_out(self, entry: Entry) -> list[Pane]:
        rect, tools = QRectF(self.rect()), self._tools
        caption = "On the edge" if tools.is_sketching and tools.is_snapped else ""
        view = Perspective(*self.device_size(rect), self._hfov_deg)
        return [Pane(rect, view, self._look, caption)]

    def paint_over(self, painter: QPainter, pane: Pane, entry: Entry) -> None:
        for guide in self._tools.guides(entry):
            points = np.array(guide.points)
            pane.draw_curve(painter, np.linspace(points[0], points[-1], 48), colours.GUIDE, 1)
            for point in points:
                pane.draw_ring(painter, point, colours.GUIDE, 7)
        for pen in (QPen(colours.SHADOW, 3), QPen(QColor("white"), 1)):
            painter.setPen(pen)
            for x, y in ((1, 0), (-1, 0), (0, 1), (0, -1)):
                painter.drawLine(
                    QLineF(4 * x, 4 * y, 14 * x, 14 * y).translated(pane.rect.center())
                )
            painter.drawRect(pane.rect.adjusted(0.5, 0.5, -0.5, -0.5))

    def _obey_tools(self) -> None:
        if not self._is_wanted:
            self.hide()
