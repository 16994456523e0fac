"""A rectangle of a view, and how it maps to the picture's directions."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

from upright360.app.window.views import colours
from upright360.engine.sphere.projection import Crop, Equirect, Projection


@dataclass(frozen=True, eq=False)
class Pane:
    rect: QRectF
    projection: Projection
    """Of `rect`, in device pixels."""
    matrix: np.ndarray
    """Takes the projection's directions to the source's."""
    caption: str = ""
    is_result: bool = True
    clip: QRectF | None = None
    """The part of `rect` that shows, where two panes share one."""
    grid: Projection | None = field(default=None, kw_only=True)
    """If set, these pixels are drawn and then enlarged, so that each shows as a square."""

    @property
    def visible(self) -> QRectF:
        return self.rect if self.clip is None else self.clip

    def to_source(self, position: QPointF) -> np.ndarray:
        x = (position.x() - self.rect.x()) / self.rect.width() * self.projection.width - 0.5
        y = (position.y() - self.rect.y()) / self.rect.height() * self.projection.height - 0.5
        return self.matrix @ self.projection.directions(x, y)

    def to_screen(self, directions: np.ndarray) -> np.ndarray:
        """Widget positions (..., 2) of source directions (..., 3); NaN behind the viewer."""
        x, y = self.projection.pixels(directions @ self.matrix)
        x = self.rect.x() + (x + 0.5) / self.projection.width * self.rect.width()
        y = self.rect.y() + (y + 0.5) / self.projection.height * self.rect.height()
        return np.stack([x, y], -1)

    def point(self, direction: np.ndarray) -> QPointF:
        return QPointF(*np.nan_to_num(self.to_screen(direction), nan=-1e4))

    def place(self, drawn: Projection) -> QRectF:
        """Where a frame belongs, even one drawn before the latest pan or zoom."""
        if not (isinstance(drawn, Equirect) and isinstance(self.projection, Equirect)):
            return self.rect
        crop, shown = drawn.crop, self.projection.crop
        across, down = self.rect.width() / shown.width, self.rect.height() / shown.height
        left, top = (crop.left - shown.left) * across, (crop.top - shown.top) * down
        size = crop.width * across, crop.height * down
        return QRectF(self.rect.x() + left, self.rect.y() + top, *size)

    def on_pixels(self, width: int) -> Pane:
        """Show the very pixels of a sphere this wide, as an export would have them."""
        assert isinstance(self.projection, Equirect)
        crop, height = self.projection.crop, round(width / 2)
        left, right = _enclosing(crop.left * width, crop.width * width)
        top, bottom = _enclosing(crop.top * height, crop.height * height)
        columns, rows = right - left, bottom - top
        whole = Crop(left / width, top / height, columns / width, rows / height)
        return replace(self, grid=Equirect(columns, rows, whole))

    def draw_curve(
        self, painter: QPainter, directions: np.ndarray, colour: QColor, width: float = 1.5
    ) -> None:
        """A line through source directions, broken where it leaves one side for the other."""
        points = self.to_screen(directions)
        jump = 10 * self.rect.width()
        if isinstance(self.projection, Equirect):
            jump = self.rect.width() / self.projection.crop.width / 2
        joined = np.abs(np.diff(points, axis=0)).max(1) < jump
        cuts = [0, *(np.flatnonzero(~joined) + 1), len(points)]
        for start, stop in pairwise(cuts):
            if stop - start > 1:
                line = QPolygonF([QPointF(x, y) for x, y in points[start:stop].tolist()])
                # Qt strokes a long wide path slowly, and thin ones fast.
                for pen, shift in ((colours.SHADOW, width), (colour, width - 1), (colour, 0)):
                    painter.setPen(QPen(pen, 0))
                    painter.drawPolyline(line.translated(shift, shift))

    def draw_ring(
        self, painter: QPainter, direction: np.ndarray, colour: QColor, radius: float
    ) -> None:
        for pen in (QPen(colours.SHADOW, 4), QPen(colour, 2)):
            painter.setPen(pen)
            painter.drawEllipse(self.point(direction), radius, radius)


def _enclosing(start: float, length: float) -> tuple[int, int]:
    return math.floor(start + 1e-6), math.ceil(start + length - 1e-6)


def fitted(area: QRectF, aspect: float = 2.0) -> QRectF:
    """The largest rectangle of this shape in the middle of an area, on whole pixels."""
    height = max(1, int(min(area.height(), area.width() / aspect)))
    return centred(area, round(height * aspect), height)


def centred(area: QRectF, width: float, height: float) -> QRectF:
    middle = area.center()
    return QRectF(round(middle.x() - width / 2), round(middle.y() - height / 2), width, height)


def horizon(level_to_source: np.ndarray) -> np.ndarray:
    """Source directions all round the horizon."""
    return Equirect(240, 1).directions(np.linspace(-0.499, 239.499, 241), 0) @ level_to_source.T


def meridian(longitude_deg: float, points: int = 91) -> np.ndarray:
    """Directions from the zenith to the nadir."""
    down = np.linspace(1e-4, math.pi - 1e-4, points)
    east, north = math.sin(math.radians(longitude_deg)), math.cos(math.radians(longitude_deg))
    return np.stack([np.sin(down) * east, np.sin(down) * north, np.cos(down)], -1)
