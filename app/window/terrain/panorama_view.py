"""The terrain rendered all the way round, with the picture's outline on it."""

from __future__ import annotations

import math

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QImage, QMouseEvent, QPainter, QPaintEvent, QResizeEvent

from upright360.app.window.terrain.aim import Aim, target_of, turned
from upright360.app.window.terrain.view import TerrainView, draw_lines, draw_pin, draw_scale
from upright360.app.window.views import colours
from upright360.app.window.views.canvas import draw_caption
from upright360.app.window.views.controls import degrees, describe
from upright360.app.window.views.dragging import Drag, stay
from upright360.app.window.views.pane import Pane, centred
from upright360.engine.sphere.projection import Crop, Equirect
from upright360.engine.terrain.orientation import Orientation

_NARROWEST_DEG = 20.0
_SCALE_PX = 18  # what the compass scale hides at the top
_MARGIN_PX = 6
_DEGREES = Equirect(360, 180)


class PanoramaView(TerrainView):
    def __init__(self, aim: Aim) -> None:
        super().__init__(aim)
        self._bearing_deg, self._elevation_deg, self._span_deg = 0.0, 5.0, 360.0
        self._widest_deg = 360.0
        """More than a turn where a tall outline needs it; the land then leaves room each side."""
        self._framed: object = None
        self.setMinimumSize(200, 90)
        describe(self, "The terrain all round", "")
        self.finder.changed.connect(self._keep_outline_in_sight)

    @property
    def pane(self) -> Pane | None:
        if self.finder.land.value is None:
            return None
        across = min(self._span_deg / 360, 1)
        down = self._span_deg / 180 * self.height() / self.width()
        left = (self._bearing_deg / 360 + 0.5) % 1 - across / 2
        crop = Crop(left, 0.5 - self._elevation_deg / 180 - down / 2, across, down)
        width = round(self.width() * 360 * across / self._span_deg)
        rect = centred(QRectF(self.rect()), width, self.height())
        return Pane(rect, Equirect(width, self.height(), crop), np.eye(3))

    def pin_places(self, pane: Pane) -> list[QPointF]:
        return [pane.point(target_of(pin)) for pin in self.aim.pins]

    def pan(self, by: QPointF) -> None:
        per_px = self._span_deg / self.width()
        self._bearing_deg -= by.x() * per_px
        self._elevation_deg = min(max(self._elevation_deg + by.y() * per_px, -25), 60)
        self.update()

    def zoom(self, factor: float, about: QPointF | None = None) -> None:
        offset = QPointF() if about is None else about - QRectF(self.rect()).center()
        self.pan(-offset)
        self._span_deg = min(max(self._span_deg / factor, _NARROWEST_DEG), self._widest_deg)
        self.pan(offset)

    def frame_outline(self) -> None:
        shown = self.finder.orientation or Orientation()
        self._bearing_deg = shown.heading_deg
        self._span_deg = min(max(8 * (shown.hfov_deg or 360), 60), 360)
        entry, land, camera = self.finder.entry, self.finder.land.value, self.aim.camera
        if land and camera and entry and entry.direction.orientation and shown.hfov_deg:
            rows = np.concatenate(land.outline(shown, camera, _DEGREES))[:, 1]
            low_deg, high_deg = 89.5 - float(rows.max()), 89.5 - float(rows.min())
            room_px = self.height() - _SCALE_PX - 2 * _MARGIN_PX
            self._span_deg = max(self._span_deg, (high_deg - low_deg) / room_px * self.width())
            middle_deg, above_px = (low_deg + high_deg) / 2, _SCALE_PX / 2
        else:  # with no outline to go by, the highest peak lies just under the scale
            middle_deg = land.highest_deg(self._bearing_deg, self._span_deg) if land else 0.0
            above_px = _SCALE_PX + _MARGIN_PX - self.height() / 2
        self._elevation_deg = middle_deg + above_px * self._span_deg / self.width()
        self._widest_deg = max(self._span_deg, 360)
        self.update()

    def _keep_outline_in_sight(self) -> None:
        entry, shown = self.finder.entry, self.finder.orientation
        subject = entry, entry and entry.direction.sighting, self.finder.land.value
        off_deg = abs(math.remainder(shown.heading_deg - self._bearing_deg, 360)) if shown else 0
        is_lost = off_deg > 0.45 * min(self._span_deg, 360) and not (self.drag or self.aim.pinning)
        if subject != self._framed or is_lost:
            self._framed = subject
            self.frame_outline()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.frame_outline()

    def press(self, pane: Pane, event: QMouseEvent) -> Drag | None:
        start, camera, pressed = self.finder.orientation, self.aim.camera, event.position()
        if start is None or camera is None or not pane.rect.contains(pressed):
            return None
        if self.aim.pinning:
            self.aim.pin(target=self.target_at(pane, pressed))
            return stay
        x, y = camera.pixels(pane.to_source(pressed) @ start.matrix)
        if start.hfov_deg is None or not (0 <= x < camera.width and 0 <= y < camera.height):
            return None
        gesture = object()

        def drag(position: QPointF, released: bool) -> None:
            by = (position - pressed) * (self._span_deg / self.width())
            if not released:
                self.aim.turn_to("Drag Outline", turned(start, by.x(), -by.y(), 0), gesture)

        return drag

    def paintEvent(self, event: QPaintEvent) -> None:
        pane, land, attention = self.pane, self.finder.land.value, self.finder.attention.value
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), colours.backdrop(self.palette()))
            if pane is None or land is None:
                text = "" if self.finder.land.problem else "Reading the terrain…"
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, text)
                return
            painter.setClipRect(pane.rect)
            sky = QRectF(0, 0, self.width(), max(0.0, pane.place(land.grid).top() + 1))
            painter.fillRect(sky, land.image.pixelColor(0, 0))
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            self._paint_round(painter, pane, land.image, land.grid)
            if attention:
                self._paint_round(painter, pane, attention.image, attention.grid)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._paint_outline(painter, pane)
            ticks = land.compass_ticks(Orientation(), pane.projection)
            draw_scale(painter, pane.rect, pane.rect.left(), ticks)
            self.paint_marks(painter, pane)
            if self.aim.loose_target is not None:
                draw_pin(painter, pane.point(self.aim.loose_target), len(self.aim.pins) + 1)
            if attention:
                caption = f"Attention. The network alone says {degrees(attention.heading_deg, 0)}"
                draw_caption(painter, pane.rect.adjusted(0, 16, 0, 0), caption)

    def _paint_round(self, painter: QPainter, pane: Pane, image: QImage, grid: Equirect) -> None:
        place = pane.place(grid)
        for turns in (-1, 0, 1):
            painter.drawImage(place.translated(turns * place.width(), 0), image)

    def _paint_outline(self, painter: QPainter, pane: Pane) -> None:
        land, shown, camera = self.finder.land.value, self.finder.orientation, self.aim.camera
        if land and shown and shown.hfov_deg and camera and isinstance(pane.projection, Equirect):
            lines = land.outline(shown, camera, pane.projection)
            draw_lines(painter, lines, pane.rect.topLeft(), land.skyline_colour, True)
