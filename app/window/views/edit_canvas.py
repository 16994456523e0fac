"""A view that can be panned and zoomed, and in which the tools work."""

from __future__ import annotations

from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QWheelEvent

from upright360.app.window.model.entry import Entry
from upright360.app.window.model.preview import Preview
from upright360.app.window.views import colours
from upright360.app.window.views.canvas import Canvas, draw_tip
from upright360.app.window.views.dragging import Drag, panning, zoom_factor
from upright360.app.window.views.evidence import Marks, marks_of
from upright360.app.window.views.loupe import Loupe
from upright360.app.window.views.pane import Pane, horizon
from upright360.app.window.views.tools import Tool, Tools

_CLICK_PX = 3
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
        self._hovered: tuple[Marks, int, QPointF] | None = None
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

    def grab_cursor(self, position: QPointF) -> Qt.CursorShape:
        return Qt.CursorShape.SplitHCursor

    def pane_at(self, position: QPointF) -> Pane | None:
        return next((pane for pane in self.panes if pane.visible.contains(position)), None)

    def paint_over(self, painter: QPainter, pane: Pane, entry: Entry) -> None:
        known = entry.estimate or entry.adjustment.tilt
        if self.tools.tool is Tool.DRAG_HORIZON or (known and not pane.is_result):
            pane.draw_curve(painter, horizon(entry.correction.matrix), colours.HORIZON)
        self.paint_marks(painter, pane, entry)

    def paint_marks(self, painter: QPainter, pane: Pane, entry: Entry) -> None:
        """The evidence and the guides."""
        if self.tools.show_evidence and (marks := marks_of(entry)):
            tilt, hovered = entry.correction.tilt, self._hovered
            if hovered and hovered[0] is marks and pane.visible.contains(hovered[2]):
                marks.paint(painter, pane, tilt, hovered[1])
                draw_tip(painter, pane.visible, hovered[2], marks.advice(hovered[1], tilt))
            else:
                marks.paint(painter, pane, tilt, None)
        self.tools.paint_guides(painter, pane, entry)

    def _mark_at(self, position: QPointF) -> tuple[Marks, int, QPointF] | None:
        pane, marks = self.pane_at(position), marks_of(self.document.current)
        if not (self.tools.show_evidence and self.tools.tool is Tool.PAN and pane and marks):
            return None
        index = marks.at(pane, position)
        return None if index is None else (marks, index, position)

    def _hover(self, found: tuple[Marks, int, QPointF] | None) -> None:
        if found or self._hovered:
            self._hovered = found
            self.update()

    def _or_click(self, drag: Drag, marks: Marks, index: int, pressed: QPointF) -> Drag:
        """A press on a piece of evidence drops it, unless it turns into a drag."""
        has_moved = False

        def either(position: QPointF, released: bool) -> None:
            nonlocal has_moved
            has_moved |= (position - pressed).manhattanLength() > _CLICK_PX
            if has_moved:
                drag(position, released)
            elif released:
                self.document.toggle_evidence(marks.stretches[index])

        return either

    def mousePressEvent(self, event: QMouseEvent) -> None:
        position, source = event.position(), self.preview.source
        pane, self._drag = self.pane_at(position), None
        if pane is None or source is None:
            return
        if event.button() == Qt.MouseButton.RightButton:
            if grip := self.tools.grip_at(pane, position, source.entry):
                self.tools.remove_guide(grip[0], source.entry)
            return
        self._drag = panning(self.pan, position)
        if event.button() == Qt.MouseButton.LeftButton:
            handle = self.grab_at(position)
            by_tool = None if handle else self.tools.press(pane, position, source)
            self._drag = by_tool or handle or self._drag
            if not by_tool and (found := self._mark_at(position)):
                self._drag = self._or_click(self._drag, *found)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._hover(None if self._drag else self._mark_at(event.position()))
        if self._drag:
            self._drag(event.position(), False)
        elif self.grab_at(event.position()):
            self.setCursor(self.grab_cursor(event.position()))
        elif self._hovered:
            self.setCursor(Qt.CursorShape.PointingHandCursor)
        else:
            self.setCursor(_CURSORS.get(self.tools.tool, Qt.CursorShape.CrossCursor))
        self.loupe.follow(self.pane_at(event.position()), event.position())

    def leaveEvent(self, event: QEvent) -> None:
        self.loupe.hide()
        self._hover(None)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        drag, self._drag = self._drag, None
        if drag:
            drag(event.position(), True)
            self.loupe.follow(self.pane_at(event.position()), event.position())

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """On evidence, its first click has done all that was meant."""
        if not self._mark_at(event.position()):
            self.double_click(event)

    def double_click(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom(zoom_factor(event), event.position())

    def _abandon_drag(self) -> None:
        self._drag = None
        self.tools.drop_sketch()
