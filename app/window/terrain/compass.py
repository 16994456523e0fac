"""A dial with the field of view as a wedge, and a dot for each runner-up."""

from __future__ import annotations

import math

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from upright360.app.window.terrain.finder import Finder
from upright360.app.window.views.controls import describe


def _towards(bearing_deg: float, radius: float) -> QPointF:
    turn = math.radians(bearing_deg)
    return QPointF(math.sin(turn), -math.cos(turn)) * radius


class Compass(QWidget):
    def __init__(self, finder: Finder) -> None:
        super().__init__()
        self._finder = finder
        side = 7 * self.fontMetrics().height()
        self.setFixedSize(side, side)
        describe(self, "Compass", "Where the picture faces. Dots are the answers that were found")
        finder.changed.connect(self.update)

    def paintEvent(self, event: QPaintEvent) -> None:
        palette, entry, letter = self.palette(), self._finder.entry, self.fontMetrics().height()
        radius, accent = self.width() / 2 - letter, QColor(palette.highlight().color())
        dial = QRectF(-radius, -radius, 2 * radius, 2 * radius)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.translate(QRectF(self.rect()).center())
            painter.setPen(palette.placeholderText().color())
            painter.setBrush(palette.base())
            painter.drawEllipse(dial)
            painter.setPen(palette.windowText().color())
            for quarter, name in enumerate("NESW"):
                box = QRectF(0, 0, letter, letter)
                box.moveCenter(_towards(90 * quarter, radius + letter / 2))
                painter.drawText(box, Qt.AlignmentFlag.AlignCenter, name)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(palette.placeholderText())
            for candidate in (
                entry.direction.answer.candidates if entry and entry.direction.answer else ()
            ):
                painter.drawEllipse(_towards(candidate.orientation.heading_deg, radius - 6), 2, 2)
            if entry and (shown := entry.direction.orientation):
                painter.setPen(QPen(accent, 2))
                painter.drawLine(QPointF(), _towards(shown.heading_deg, radius))
                accent.setAlpha(90)
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(accent)
                wide_deg = shown.width_deg or 0
                first_deg = 90 - shown.heading_deg - wide_deg / 2
                painter.drawPie(dial, round(16 * first_deg), round(16 * wide_deg))
