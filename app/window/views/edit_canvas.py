"""A view that can be panned and zoomed, and in which the tools work."""

from __future__ import annotations

from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QWheelEvent

from upright360.app.window.model.entry import Entry
from upright360.app.window.model.preview import Preview
from upright360.app.window.views import colours
from upright360.app.window.views.canvas import Canvas
from upright360.app.window.views.dragging import Drag, panning, zoom_factor
from upright360.app.window.views.loupe import Loupe
from upright360.app.window.views.pane import Pane, horizon
from upright360.app.window.views.tools import Tool, Tools

_CURSORS = {
    Tool.PAN: Qt.CursorShape.OpenHandCursor,
    Tool.DRAG_HORIZON: Qt.CursorShape.SizeVerCursor,
}


class EditCanvas(Canvas):
    def __init__(self, preview: Preview, tools: Tools) -> None:
        super().__init__(preview)
        self.tools = tools
        self.loupe = Loupe(preview, tools, self)
        self._drag: Drag | None = None
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        tools.changed.connect(self.refresh)
        self.document.selection_changed.connect(self._abandon_drag)

    def pan(self, by: QPointF) -> None:
        raise NotImplementedError

    def zoom(self, factor: float, about: QPointF | None = None) -> None:
        raise NotImplementedError

    def zoom_to_fit(self) -> None:
        raise NotImplementedError

    def zoom_to_pixels(self, about: QPointF | None = None) -> None:
        raise NotImplementedError

    def grab_at(self, position: QPointF) -> Drag | None:
        """A drag of one of the view's own handles, if there is one here."""
        return None

    def pane_at(self, position: QPointF) -> Pane | None:
        return next((pane for pane in self.panes if pane.visible.contains(position)), None)

    def paint_over(self, painter: QPainter, pane: Pane, entry: Entry) -> None:
        known = entry.estimate or entry.adjustment.tilt
        if self.tools.tool is Tool.DRAG_HORIZON or (known and not pane.is_result):
            pane.draw_curve(painter, horizon(entry.correction.matrix), colours.HORIZON)
        self.tools.paint_guides(painter, pane, entry)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        position, source = event.position(), self.preview.source
        pane, self._drag = self.pane_at(position), None
        if pane is None or source is None:
            return
        if event.button() == Qt.MouseButton.RightButton:
            if grip := self.tools.grip_at(pane, position, source.entry):
                self.tools.remove_guide(grip[0], source.entry)
            return
        if event.button() == Qt.MouseButton.LeftButton:
            self._drag = self.grab_at(position) or self.tools.press(pane, position, source)
        self._drag = self._drag or panning(self.pan, position)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drag:
            self._drag(event.position(), False)
        elif self.grab_at(event.position()):
            self.setCursor(Qt.CursorShape.SplitHCursor)
        else:
            self.setCursor(_CURSORS.get(self.tools.tool, Qt.CursorShape.CrossCursor))
        self.loupe.follow(self.pane_at(event.position()), event.position())

    def leaveEvent(self, event: QEvent) -> None:
        self.loupe.hide()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        drag, self._drag = self._drag, None
        if drag:
            drag(event.position(), True)
            self.loupe.follow(self.pane_at(event.position()), event.position())

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom(zoom_factor(event), event.position())

    def _abandon_drag(self) -> None:
        self._drag = None
        self.tools.drop_sketch()
