"""The base of every 2D view: quick frames while something moves, and a sharp one at rest."""

from __future__ import annotations

import math
from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import (
    QColor,
    QHideEvent,
    QImage,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QShowEvent,
)
from PySide6.QtWidgets import QWidget

from upright360.app.window.model.drawing import Shot
from upright360.app.window.model.entry import Entry
from upright360.app.window.model.preview import Preview
from upright360.app.window.views import colours
from upright360.app.window.views.pane import Pane
from upright360.engine.sphere.projection import Perspective

_REST_MS = 120


@dataclass(frozen=True)
class Frame:
    shot: Shot
    image: QImage
    sharp: bool


def draw_caption(painter: QPainter, area: QRectF, text: str, *, right: bool = False) -> None:
    """White words on a dark pill, in a top corner of `area`."""
    metrics = painter.fontMetrics()
    size = metrics.horizontalAdvance(text) + 16, metrics.height() + 6
    pill = QRectF(area.right() - size[0] - 8 if right else area.left() + 8, area.top() + 8, *size)
    painter.save()
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(0, 0, 0, 150))
    painter.drawRoundedRect(pill, 4, 4)
    painter.setPen(QColor("white"))
    painter.drawText(pill, Qt.AlignmentFlag.AlignCenter, text)
    painter.restore()


def draw_tip(painter: QPainter, area: QRectF, at: QPointF, text: str) -> None:
    """A caption under the pointer, kept inside `area`."""
    width = painter.fontMetrics().horizontalAdvance(text) + 32
    left = max(area.left(), min(at.x(), area.right() - width))
    top = at.y() + 12 if at.y() < area.bottom() - 50 else at.y() - 44
    draw_caption(painter, QRectF(left, top, width, 0), text)


class Canvas(QWidget):
    """A subclass says which panes there are, and what is drawn over each."""

    frame_arrived = Signal()
    laid_out = Signal()

    def __init__(self, preview: Preview) -> None:
        super().__init__()
        self.preview, self.document = preview, preview.document
        self.panes: list[Pane] = []
        self.frames: dict[int, Frame] = {}
        self.amplify = False
        self._shots: list[Shot] = []
        self._rest = QTimer(self, singleShot=True)
        self._rest.timeout.connect(self._sharpen)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumSize(160, 80)
        preview.changed.connect(self.refresh)
        self.document.pointer_moved.connect(self.update)

    def lay_out(self, entry: Entry) -> list[Pane]:
        raise NotImplementedError

    def paint_over(self, painter: QPainter, pane: Pane, entry: Entry) -> None:
        """Lines and marks on one pane."""

    @property
    def is_sharp(self) -> bool:
        """Whether what shows is final."""
        drawn = [self.frames.get(index) for index in range(len(self._shots))]
        shots = [frame.shot for frame in drawn if frame and frame.sharp]
        return bool(shots) and shots == self._shots and not self.preview.is_loading

    @property
    def magnification(self) -> float | None:
        """The screen's pixels for each of the original's, in the middle of the first pane."""
        if not self._shots or not (entry := self._shots[0].source.entry).sphere_width:
            return None
        shown = self.panes[0].projection
        if isinstance(shown, Perspective):
            return math.tau * shown.focal_px / entry.sphere_width
        return shown.width / shown.crop.width / entry.sphere_width

    def device_size(self, rect: QRectF) -> tuple[int, int]:
        ratio = self.devicePixelRatioF()
        return max(1, round(rect.width() * ratio)), max(1, round(rect.height() * ratio))

    def refresh(self) -> None:
        source, before = self.preview.source, self._shots
        self.panes, self._shots = [], []
        if source and source.entry.is_panorama and self.isVisible():
            self.panes = self.lay_out(source.entry)
            crop = source.entry.crop
            self._shots = [
                Shot(
                    source,
                    crop,
                    tuple(pane.matrix.flat),
                    pane.grid or pane.projection,
                    self.amplify,
                    self.preview.touches if pane.is_result else None,
                )
                for pane in self.panes
            ]
        self.frames = {i: frame for i, frame in self.frames.items() if self._may_show(i, frame)}
        for index, shot in enumerate(self._shots):
            if before[index : index + 1] != [shot]:
                self._draw(index, shot, sharp=False)
                moves = self.frames and before and before[0].source.width >= shot.source.width
                self._rest.start(_REST_MS if moves else 0)
        self.update()
        self.laid_out.emit()

    def _may_show(self, index: int, frame: Frame) -> bool:
        return index < len(self.panes) and frame.shot.source.shows(self.document.current)

    def _sharpen(self) -> None:
        for index, shot in enumerate(self._shots):
            self.preview.require(shot.wanted_width)
            frame = self.frames.get(index)
            if not (frame and frame.sharp and frame.shot == shot):
                self._draw(index, shot, sharp=True)

    def _draw(self, index: int, shot: Shot, sharp: bool) -> None:
        def done(frame: Frame) -> None:
            if self._may_show(index, frame):
                self.frames[index] = frame
                self.update()
                self.frame_arrived.emit()
                if not (frame.sharp or self._rest.isActive() or self.preview.lane.is_busy(key)):
                    self._rest.start(0)  # it came late, and took the place of a sharp one

        key = id(self), index
        self.preview.lane.submit(key, lambda job: Frame(shot, shot.draw(sharp), sharp), done)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), colours.backdrop(self.palette()))
            for index, pane in enumerate(self.panes):
                if (frame := self.frames.get(index)) and not pane.visible.isEmpty():
                    self._paint_pane(painter, pane, frame)
            if not self.frames and self.document.current and self.preview.source is None:
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, "Opening…")

    def _paint_pane(self, painter: QPainter, pane: Pane, frame: Frame) -> None:
        painter.save()
        painter.setClipRect(pane.visible)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, pane.grid is None)
        painter.drawImage(pane.place(frame.shot.target), frame.image)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self.paint_over(painter, pane, frame.shot.source.entry)
        if self.document.pointer is not None:
            pane.draw_ring(painter, self.document.pointer, QColor("white"), 8)
        if pane.caption:
            right = pane.visible.left() > pane.rect.left()
            draw_caption(painter, pane.visible, pane.caption, right=right)
        painter.restore()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.refresh()

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        self.refresh()
