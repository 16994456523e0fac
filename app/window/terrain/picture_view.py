"""The picture, with the skyline and ridges over it."""

from __future__ import annotations

import math

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QImage, QMouseEvent, QPainter, QPaintEvent, QPen, QResizeEvent

from upright360.app.window.model.drawing import to_qimage
from upright360.app.window.model.preview import Preview, Source
from upright360.app.window.model.survey import Facts
from upright360.app.window.terrain.aim import Aim, Point, aimed, turned, zoomed
from upright360.app.window.terrain.view import (
    TerrainView,
    draw_lines,
    draw_pin,
    draw_scale,
)
from upright360.app.window.views import colours
from upright360.app.window.views.controls import describe
from upright360.app.window.views.dragging import Drag, is_near
from upright360.app.window.views.pane import Pane, fitted
from upright360.app.workers import Latest
from upright360.engine.files.picture import Kind
from upright360.engine.sphere.projection import Cylinder
from upright360.engine.sphere.resample import resample
from upright360.engine.terrain.orientation import Orientation

_MAX_ZOOM = 16.0


def _as_shot(pixels: np.ndarray, facts: Facts | None) -> QImage:
    """A sweep goes back onto its cylinder, whose span the search may change."""
    if facts and facts.kind is Kind.CYLINDER:
        width = pixels.shape[1]
        grid = Cylinder(width, max(1, round(width * facts.height / facts.width)), facts.crop)
        pixels = resample(pixels, np.eye(3), grid, crop=facts.crop)
    return to_qimage(pixels)


class PictureView(TerrainView):
    def __init__(self, preview: Preview, aim: Aim) -> None:
        super().__init__(aim)
        self._preview = preview
        self._next: Latest[tuple[Source, QImage]] = Latest(preview.lane, self._take_image)
        self._shown: tuple[Source, QImage] | None = None
        self._zoom, self._centre = 1.0, QPointF(0.5, 0.5)
        self._sketch: QLineF | None = None
        self.shows_lines = True
        self.setMinimumSize(200, 140)
        describe(self, "The picture and the terrain's lines", "")
        preview.changed.connect(self._fetch_image)

    @property
    def frame(self) -> QRectF:
        """Where the whole picture lies in the widget."""
        entry, area = self.finder.entry, QRectF(self.rect())
        aspect = entry.facts.width / entry.facts.height if entry and entry.facts else 1
        size = fitted(area, aspect).size() * self._zoom

        def start(room: float, length: float, middle: float) -> float:
            if length <= room:
                return round((room - length) / 2)
            return min(max(room / 2 - middle * length, room - length), 0)

        left = start(area.width(), size.width(), self._centre.x())
        return QRectF(QPointF(left, start(area.height(), size.height(), self._centre.y())), size)

    @property
    def pane(self) -> Pane | None:
        entry, land, shown = self.finder.entry, self.finder.land.value, self.finder.orientation
        if not (entry and land and shown):
            return None
        frame = self.frame
        size = max(1, round(frame.width())), max(1, round(frame.height()))
        return Pane(frame, land.camera_for(shown, *size, entry.crop), shown.matrix)

    def place_of(self, point: Point) -> QPointF:
        frame = self.frame
        return frame.topLeft() + QPointF(point[0] * frame.width(), point[1] * frame.height())

    def point_at(self, position: QPointF) -> Point:
        frame = self.frame
        offset = position - frame.topLeft()
        return offset.x() / frame.width(), offset.y() / frame.height()

    def pin_places(self, pane: Pane) -> list[QPointF]:
        return [self.place_of((pin.x, pin.y)) for pin in self.aim.pins]

    def show_lines(self, shown: bool) -> None:
        self.shows_lines = shown
        self.update()

    def pan(self, by: QPointF) -> None:
        self._centre = QPointF(*self.point_at(QRectF(self.rect()).center() - by))
        self.update()

    def zoom(self, factor: float, about: QPointF | None = None) -> None:
        middle = QRectF(self.rect()).center()
        about = middle if about is None else about
        x, y = self.point_at(about)
        self._zoom = min(max(self._zoom * factor, 1.0), _MAX_ZOOM)
        frame, offset = self.frame, about - middle
        self._centre = QPointF(x - offset.x() / frame.width(), y - offset.y() / frame.height())
        self._fetch_image()

    def press(self, pane: Pane, event: QMouseEvent) -> Drag | None:
        shown = self.finder.orientation
        if shown is None or not pane.rect.contains(event.position()):
            return None
        if self.aim.pinning:
            return self._drag_pin(pane, event.position())
        return self._drag_overlay(pane, event.position(), event.modifiers(), shown)

    def _drag_pin(self, pane: Pane, pressed: QPointF) -> Drag:
        """A click is the picture's half of a pin. A drag starts on the terrain's half."""

        def drag(position: QPointF, released: bool) -> None:
            is_click = is_near(position, pressed) and self._sketch is None
            self._sketch = None if released or is_click else QLineF(pressed, position)
            if released and pane.rect.contains(position):
                target = None if is_click else self.target_at(pane, pressed)
                self.aim.pin(self.point_at(position), target)
            self.update()

        self._sketch = None
        return drag

    def _drag_overlay(
        self, pane: Pane, pressed: QPointF, keys: Qt.KeyboardModifier, start: Orientation
    ) -> Drag:
        gesture, grip = object(), QLineF(pane.rect.center(), pressed)

        def drag(position: QPointF, released: bool) -> None:
            if released:
                return
            reach = QLineF(grip.p1(), position)
            if keys & Qt.KeyboardModifier.ShiftModifier:
                moved = turned(start, 0, 0, math.remainder(grip.angleTo(reach), 360))
            elif keys & Qt.KeyboardModifier.ControlModifier:
                moved = zoomed(start, max(reach.length(), 1) / max(grip.length(), 1))
            else:
                ray = pane.to_source(position) @ start.matrix
                moved = aimed(start, ray, pane.to_source(pressed))
            self.aim.turn_to("Drag Overlay", moved, gesture)

        return drag

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fetch_image()

    def _fetch_image(self) -> None:
        source = self._preview.source
        if self._shown and not self._shown[0].shows(self.finder.entry):
            self._shown, self._zoom = None, 1.0
        if source and source.shows(self.finder.entry):
            width = self.frame.width() * self.devicePixelRatioF()
            self._preview.require(width)
            level = source.level(width)
            facts = source.entry.facts
            self._next.want((source, level.shape), lambda: (source, _as_shot(level, facts)))
        else:
            self._next.drop()
        self.update()

    def _take_image(self) -> None:
        self._shown = self._next.value
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), colours.backdrop(self.palette()))
            if self._shown:
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
                painter.setClipRect(self.frame)
                painter.drawImage(self.frame, self._shown[1])
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                self._paint_overlay(painter)

    def _paint_overlay(self, painter: QPainter) -> None:
        pane, land, shown = self.pane, self.finder.land.value, self.finder.orientation
        if not (pane and land and shown):
            return
        if self.shows_lines:
            lines, corner = land.scene.lines(shown, pane.projection), pane.rect.topLeft()
            draw_lines(painter, lines.ridges, corner, land.ridge_colour, False)
            draw_lines(painter, lines.skyline, corner, land.skyline_colour, True)
            visible = pane.rect.intersected(QRectF(self.rect()))
            draw_scale(painter, visible, corner.x(), land.compass_ticks(shown, pane.projection))
        self.paint_marks(painter, pane)
        if self.aim.loose_point:
            draw_pin(painter, self.place_of(self.aim.loose_point), len(self.aim.pins) + 1)
        if self._sketch is not None and self.drag:
            painter.setPen(QPen(colours.GUIDE, 2))
            painter.drawLine(self._sketch)
