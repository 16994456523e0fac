"""The step across a seam and the step beside it, from one end to the other."""

from __future__ import annotations

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from upright360.app.window.seam.measure import Profile
from upright360.app.window.views import colours
from upright360.app.window.views.controls import describe


class SeamPlot(QWidget):
    picked = Signal(float)
    """A place along the seam, from 0 to 1."""

    def __init__(self) -> None:
        super().__init__()
        self.profile: Profile | None = None
        self.place = 0.5
        self.setMinimumHeight(70)
        describe(self, "Plot of the step across the seam", "Click to look at a place")

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.picked.emit(event.position().x() / self.width())

    mouseMoveEvent = mousePressEvent

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            palette, width = self.palette(), self.width()
            painter.fillRect(self.rect(), palette.base())
            if self.profile is None:
                return
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            top = max(10.0, float(self.profile.across.max()), float(self.profile.beside.max()))
            line = self.fontMetrics().height() + 6
            words = QRectF(6, 3, width - 12, line)
            for values, colour, text in (
                (self.profile.across, colours.SEAM.darker(115), "— across the seam"),
                (self.profile.beside, palette.placeholderText().color(), "— beside it"),
            ):
                xs = (np.arange(len(values)) + 0.5) / len(values) * width
                ys = self.height() - 2 - values / top * (self.height() - line - 4)
                painter.setPen(QPen(colour, 1.5))
                painter.drawPolyline([QPointF(x, y) for x, y in zip(xs, ys, strict=True)])
                painter.drawText(words, Qt.AlignmentFlag.AlignLeft, text)
                words.setLeft(words.left() + self.fontMetrics().horizontalAdvance(text) + 14)
            painter.drawText(words, Qt.AlignmentFlag.AlignRight, f"0 to {top:.0f} of 255")
            painter.setPen(QPen(palette.highlight().color(), 2))
            painter.drawLine(QLineF(self.place * width, line, self.place * width, self.height()))
