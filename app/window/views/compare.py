"""The unrolled panorama, before and after, with one zoom and pan for both."""

from __future__ import annotations

from enum import Enum, auto

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPen

from upright360.app.window.model.entry import Entry
from upright360.app.window.model.preview import Preview
from upright360.app.window.views import colours
from upright360.app.window.views.controls import describe
from upright360.app.window.views.dragging import Drag
from upright360.app.window.views.edit_canvas import EditCanvas
from upright360.app.window.views.pane import Pane, centred, fitted
from upright360.app.window.views.tools import Tool, Tools
from upright360.engine.sphere.projection import Crop, Equirect

MAX_SCALE = 8.0
_GAP_PX = 4
_GRID_STEPS_DEG = (0.1, 0.25, 0.5, 1, 2, 5, 10, 15, 30)


class Layout(Enum):
    RESULT = auto()
    SIDE_BY_SIDE = auto()
    WIPE = auto()


class CompareView(EditCanvas):
    def __init__(self, preview: Preview, tools: Tools) -> None:
        super().__init__(preview, tools)
        self.arrangement = Layout.RESULT
        self.scale: float | None = None
        """Device pixels for each of the original's; None fits the view."""
        self.centre = (0.5, 0.5)
        self.wipe = 0.5
        describe(self, "Before and after", "")

    def arrange(self, layout: Layout) -> None:
        self.arrangement = layout
        self.refresh()

    def lay_out(self, entry: Entry) -> list[Pane]:
        held, areas = self.tools.show_original, self._areas()
        after = np.eye(3) if held else entry.correction.matrix
        alone = self.arrangement is Layout.RESULT
        caption = "Before" if held else "" if alone else "After"
        rect, projection = self._window(areas[-1], entry)
        if alone:
            panes = [Pane(rect, projection, after, caption, not held)]
        else:
            other = self._window(areas[0], entry)[0]
            clips = [other, rect]
            if self.arrangement is Layout.WIPE:
                left = round(rect.width() * self.wipe)
                clips = [rect.adjusted(0, 0, left - rect.width(), 0), rect.adjusted(left, 0, 0, 0)]
            panes = [
                Pane(rect, projection, after, caption, not held, clips[1]),
                Pane(other, projection, np.eye(3), "Before", False, clips[0]),
            ]
        if self.scale and self.scale >= 1:
            return [pane.on_pixels(entry.sphere_width) for pane in panes]
        return panes

    def _areas(self) -> list[QRectF]:
        width, height = self.width(), self.height()
        if self.arrangement is not Layout.SIDE_BY_SIDE:
            return [QRectF(self.rect())]
        if width > 1.7 * height:
            half = (width - _GAP_PX) // 2
            return [QRectF(0, 0, half, height), QRectF(width - half, 0, half, height)]
        half = (height - _GAP_PX) // 2
        return [QRectF(0, 0, width, half), QRectF(0, height - half, width, half)]

    def _window(self, area: QRectF, entry: Entry) -> tuple[QRectF, Equirect]:
        if self.scale is None:
            rect = fitted(area)
            return rect, Equirect(*self.device_size(rect))
        across = entry.sphere_width * self.scale
        down, ratio = across / 2, self.devicePixelRatioF()
        size = min(area.width(), max(1, across / ratio)), min(area.height(), max(1, down / ratio))
        rect = centred(area, *size)
        width, height = self.device_size(rect)
        left = max(0, min(round(self.centre[0] * across - width / 2), across - width))
        top = max(0, min(round(self.centre[1] * down - height / 2), down - height))
        crop = Crop(left / across, top / down, min(1, width / across), min(1, height / down))
        return rect, Equirect(width, height, crop)

    def _fraction_at(self, position: QPointF, pane: Pane) -> tuple[float, float]:
        """Where a position is in the whole frame, from 0 to 1 each way."""
        whole = pane.place(Equirect(2, 1))
        offset = position - whole.topLeft()
        return offset.x() / whole.width(), offset.y() / whole.height()

    def pan(self, by: QPointF) -> None:
        if self.panes and self.scale:
            self.centre = self._fraction_at(self.panes[0].rect.center() - by, self.panes[0])
            self.refresh()

    def zoom(self, factor: float, about: QPointF | None = None) -> None:
        if self.panes and (entry := self.document.current):
            fit = self.device_size(fitted(self._areas()[0]))[0] / entry.sphere_width
            now = self.scale or fit
            scale = min(now * factor, MAX_SCALE)
            if fit < 1 and (now < 1 < scale or scale < 1 < now):
                scale = 1.0  # stop at the original's own pixels on the way
            self._set_scale(scale if scale > fit * 1.001 else None, about)

    def zoom_to_fit(self) -> None:
        self._set_scale(None, None)

    def zoom_to_pixels(self, about: QPointF | None = None) -> None:
        self._set_scale(1.0, about)

    def _set_scale(self, scale: float | None, about: QPointF | None) -> None:
        """What lies at `about` stays there."""
        if self.panes and scale and (entry := self.document.current):
            pane = (self.pane_at(about) if about else None) or self.panes[0]
            about = about or pane.rect.center()
            x, y = self._fraction_at(about, pane)
            offset = (about - pane.rect.center()) * self.devicePixelRatioF()
            across = entry.sphere_width * scale
            self.centre = x - offset.x() / across, y - 2 * offset.y() / across
        self.scale = scale
        self.refresh()

    def double_click(self, event: QMouseEvent) -> None:
        if self.tools.tool is Tool.PAN:
            self._set_scale(None if self.scale else 1.0, event.position())

    def grab_at(self, position: QPointF) -> Drag | None:
        if self.arrangement is not Layout.WIPE or not self.panes:
            return None
        rect = self.panes[0].rect

        def drag(position: QPointF, released: bool) -> None:
            self.move_wipe((position.x() - rect.x()) / rect.width() - self.wipe)

        return drag if abs(position.x() - self.panes[0].visible.left()) <= 10 else None

    def move_wipe(self, by: float) -> None:
        self.wipe = min(max(self.wipe + by, 0.0), 1.0)
        self.refresh()

    def paint_over(self, painter: QPainter, pane: Pane, entry: Entry) -> None:
        if self.tools.show_grid:
            self._paint_grid(painter, pane)
        super().paint_over(painter, pane, entry)
        if self.arrangement is Layout.WIPE:
            x, rect = self.panes[0].visible.left(), pane.rect
            painter.setPen(QPen(QColor("white"), 2))
            painter.drawLine(QLineF(x, rect.top(), x, rect.bottom()))
            painter.setBrush(QColor(0, 0, 0, 150))
            painter.drawEllipse(QPointF(x, rect.center().y()), 11, 11)
            for side in (-1, 1):
                arrow = ((2, -4), (6, 0), (2, 4))
                painter.drawPolyline(
                    [QPointF(x + side * a, rect.center().y() + b) for a, b in arrow]
                )
            painter.setBrush(QColor(0, 0, 0, 0))

    def _paint_grid(self, painter: QPainter, pane: Pane) -> None:
        whole, rect = pane.place(Equirect(2, 1)), pane.rect
        per_deg = whole.width() / 360
        step = per_deg * next((s for s in _GRID_STEPS_DEG if s * per_deg >= 40), 45)

        def marks(middle: float, low: float, high: float) -> list[int]:
            first, last = np.ceil((low - middle) / step), np.floor((high - middle) / step)
            return [int(middle + step * k) for k in np.arange(first, last + 1)]

        for colour, shift in ((colours.SHADOW.lighter(), 1), (colours.PLUMB, 0)):
            for x in marks(whole.center().x(), rect.left(), rect.right()):
                painter.fillRect(QRectF(x + shift, rect.top(), 1, rect.height()), colour)
            for y in marks(whole.center().y(), rect.top(), rect.bottom()):
                painter.fillRect(QRectF(rect.left(), y + shift, rect.width(), 1), colour)
        if pane.is_result:
            painter.fillRect(
                QRectF(rect.left(), int(whole.center().y()), rect.width(), 1), colours.HORIZON
            )
