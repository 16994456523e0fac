"""The top of the sphere, much enlarged: where each cell and each cue puts true up."""

from __future__ import annotations

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QWidget

from upright360.app.window.model.document import Document
from upright360.app.window.sphere import geometry
from upright360.app.window.views import colours
from upright360.app.window.views.controls import degrees, describe
from upright360.engine.sphere.tilt import LEVEL
from upright360.engine.upright.cloud import offsets_deg
from upright360.engine.upright.estimate import Estimate

_REACHES_DEG = (0.5, 1, 2, 4, 8, 16, 30, 60, 180)
_CROSS = [QLineF(4 * x, 4 * y, 8 * x, 8 * y) for x, y in ((1, 0), (-1, 0), (0, 1), (0, -1))]
"""Open in the middle, where a small doubt must still show."""


def reach_deg(estimate: Estimate) -> float:
    """Wide enough for the doubt, and for most of the votes by weight."""
    most = np.quantile(
        geometry.vote_misses_deg(estimate),
        0.8,
        weights=estimate.votes.weights,
        method="inverted_cdf",
    )
    wanted = 1.3 * max(float(most), estimate.uncertainty_deg)
    return next((reach for reach in _REACHES_DEG if reach >= wanted), 180)


class Target(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.setFixedSize(200, 200)
        describe(self, "True up, enlarged", "Each dot is one cell's vote for true up")
        document.current_changed.connect(self.update)
        document.pointer_moved.connect(self.update)

    def places(self, estimate: Estimate, ups: np.ndarray, held: bool = True) -> np.ndarray:
        """Widget positions, as seen from above. If `held`, what lies beyond the rim is on it."""
        offsets = offsets_deg(ups, estimate.posterior.tilt) / reach_deg(estimate) * (1, -1)
        if held:
            offsets /= np.linalg.norm(offsets, axis=-1, keepdims=True).clip(1)
        return self.width() / 2 + offsets * self._radius

    @property
    def _radius(self) -> float:
        return self.width() / 2 - 8

    def paintEvent(self, event: QPaintEvent) -> None:
        entry = self._document.current
        if entry is None or (estimate := entry.estimate) is None:
            return
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._paint_rings(painter, reach_deg(estimate))
            self._paint_votes(painter, estimate)
            inside = QPainterPath()
            inside.addEllipse(QRectF(self.rect()).center(), self._radius, self._radius)
            painter.setClipPath(inside)
            for cue in geometry.telling_cues(estimate):
                outline = geometry.ellipse(cue.measure.centre, cue.shape)
                self._outline(
                    painter, self.places(estimate, outline, held=False), colours.of_cue(cue.name)
                )
            doubt = self.places(estimate, geometry.doubt_outline(estimate), held=False)
            self._outline(painter, doubt, colours.HORIZON, filled=True)
            painter.setClipping(False)
            marked = [(LEVEL, colours.CAMERA), (entry.correction.tilt, colours.GUIDE)]
            marked += [(estimate.rival, colours.SEAM)] if estimate.rival else []
            for tilt, colour in marked:
                x, y = self.places(estimate, tilt.vector)
                for pen in (QPen(QColor("black"), 3), QPen(colour, 1.5)):
                    painter.setPen(pen)
                    painter.drawLines([arm.translated(x, y) for arm in _CROSS])

    def _paint_rings(self, painter: QPainter, reach: float) -> None:
        middle = QRectF(self.rect()).center()
        painter.setPen(QPen(QColor("#555555"), 1))
        for share in (0.5, 1):
            painter.drawEllipse(middle, share * self._radius, share * self._radius)
        painter.setPen(self.palette().placeholderText().color())
        corner = Qt.AlignmentFlag.AlignTop | Qt.AlignmentFlag.AlignLeft
        painter.drawText(self.rect().adjusted(4, 4, 0, 0), corner, degrees(reach, int(reach < 1)))

    def _paint_votes(self, painter: QPainter, estimate: Estimate) -> None:
        places = self.places(estimate, estimate.votes.ups.reshape(3, -1).T)
        sizes, grades = (
            geometry.vote_sizes(estimate).ravel(),
            geometry.vote_grades(estimate).ravel(),
        )
        painter.setOpacity(0.55)
        for index in np.flatnonzero(sizes > 0.15):
            pen = QPen(colours.GRADES[grades[index]], 5 * sizes[index])
            pen.setCapStyle(Qt.PenCapStyle.RoundCap)
            painter.setPen(pen)
            painter.drawPoint(QPointF(*places[index]))
        painter.setOpacity(1)
        if (pointer := self._document.pointer) is not None:
            nearest = (geometry.vote_places(estimate) @ pointer).argmax()
            painter.setPen(QPen(QColor("white"), 2))
            painter.drawEllipse(QPointF(*places[nearest]), 6, 6)

    @staticmethod
    def _outline(painter: QPainter, places: np.ndarray, ink: QColor, filled: bool = False) -> None:
        painter.setPen(QPen(ink, 1.5))
        painter.setBrush(QColor(ink.red(), ink.green(), ink.blue(), 90 * filled))
        painter.drawPolygon(QPolygonF([QPointF(x, y) for x, y in places.tolist()]))
