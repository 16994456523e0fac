"""What a click or drag in the picture does, and the guides that result."""

from __future__ import annotations

import math
from enum import Enum, auto

import numpy as np
from PySide6.QtCore import QObject, QPointF, Qt, Signal
from PySide6.QtGui import QGuiApplication, QPainter

from upright360.app.window.model.document import Document
from upright360.app.window.model.entry import Entry
from upright360.app.window.model.preview import Source
from upright360.app.window.views import guide_marks
from upright360.app.window.views.dragging import Drag, is_near, stay
from upright360.app.window.views.pane import Pane
from upright360.engine.sphere.guides import Direction, Guide, hold_of, with_elevation
from upright360.engine.sphere.snap import snapped
from upright360.engine.upright.cues.guided import guided_tilt

_SNAP_PX = 8  # on the screen


class Tool(Enum):
    PAN = auto()
    DRAG_HORIZON = auto()
    VERTICAL = auto()
    HORIZON_POINT = auto()
    CENTRE = auto()

    @property
    def draws_guides(self) -> bool:
        return self in (Tool.VERTICAL, Tool.HORIZON_POINT)


def _direction(pane: Pane, position: QPointF) -> Direction:
    x, y, z = pane.to_source(position).tolist()
    return x, y, z


def _elevation_deg(direction: np.ndarray, up: np.ndarray) -> float:
    return math.degrees(math.asin(np.clip(direction @ up, -1, 1)))


def _on_edge(guide: Guide, pane: Pane, position: QPointF, source: Source) -> Guide | None:
    if QGuiApplication.keyboardModifiers() & Qt.KeyboardModifier.ShiftModifier:
        return None
    here, aside = (pane.to_source(position + QPointF(0, down)) for down in (0, _SNAP_PX))
    reach_deg, entry = math.degrees(np.linalg.norm(here - aside)), source.entry
    return snapped(guide, source.levels, entry.crop, reach_deg, entry.correction.tilt)


class Tools(QObject):
    """Shared by the views, along with the switches that they all obey."""

    changed = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._document = document
        self.tool = Tool.PAN
        self.show_grid = False
        self.show_original = False
        self.show_evidence = False
        self._sketch: tuple[Guide, ...] | None = None
        """The guides as they look while one is being drawn or moved."""
        self.is_snapped = False
        """Whether the one in hand lies on an edge."""

    def choose(self, tool: Tool) -> None:
        self.tool, self._sketch = tool, None
        self.changed.emit()

    def set_grid(self, shown: bool) -> None:
        self.show_grid = shown
        self.changed.emit()

    def set_evidence(self, shown: bool) -> None:
        self.show_evidence = shown
        self.changed.emit()

    def hold_original(self, held: bool) -> None:
        self.show_original = held
        self.changed.emit()

    def press(self, pane: Pane, position: QPointF, source: Source) -> Drag | None:
        """Start whatever a press here means. None leaves the drag to the view, which pans."""
        entry = source.entry
        guides, here = entry.adjustment.guides, _direction(pane, position)
        if self.tool is Tool.DRAG_HORIZON:
            return self._drag_horizon(pane, position, entry)
        if self.tool is Tool.CENTRE:
            east, north, _ = entry.correction.tilt.matrix @ here
            self._document.adjust("Centre", yaw_deg=round(math.degrees(math.atan2(east, north)), 2))
            return stay
        if grip := self.grip_at(pane, position, entry):
            return self._move_point(pane, source, guides, *grip)
        if self.tool is Tool.VERTICAL:
            return self._move_point(pane, source, (*guides, Guide((here, here))), len(guides), 1)
        if self.tool is Tool.HORIZON_POINT:
            return self._move_point(pane, source, (*guides, Guide((here,))), len(guides), 0)
        return None

    @property
    def is_sketching(self) -> bool:
        return self._sketch is not None

    def drop_sketch(self) -> None:
        self._sketch = None

    def grip_at(self, pane: Pane, position: QPointF, entry: Entry) -> tuple[int, int] | None:
        """Which guide, and which of its points, is under the pointer."""
        for index, guide in enumerate(entry.adjustment.guides):
            for end, point in enumerate(guide.points):
                if is_near(pane.point(np.array(point)), position):
                    return index, end
        return None

    def remove_guide(self, index: int, entry: Entry) -> None:
        guides = entry.adjustment.guides
        self._set_guides("Remove Guide", guides[:index] + guides[index + 1 :])

    def solve_again(self) -> None:
        if entry := self._document.current:
            self._set_guides("Solve from Guides", entry.adjustment.guides)

    def guides(self, entry: Entry) -> tuple[Guide, ...]:
        return self._sketch or entry.adjustment.guides

    def paint_guides(self, painter: QPainter, pane: Pane, entry: Entry) -> None:
        for guide in self.guides(entry):
            guide_marks.paint(painter, pane, guide, entry.correction.tilt)

    def _set_guides(self, text: str, guides: tuple[Guide, ...]) -> None:
        """An axis that the guides leave open is the estimate's, unless the user has set it."""
        if (entry := self._document.current) is None:
            return
        hold, is_own = hold_of(guides), entry.adjustment.settles_tilt
        if not guides:
            tilt = entry.adjustment.tilt if is_own else None
        elif estimate := guide_marks.holder(entry):
            tilt = guided_tilt(estimate, hold)
        else:
            tilt = hold.nearest(entry.correction.tilt)
        half = tilt if hold.fixed_axes < 2 and not is_own else None
        self._document.set_tilt(text, tilt, guides=guides, provisional_tilt=half)

    def _move_point(
        self, pane: Pane, source: Source, guides: tuple[Guide, ...], index: int, end: int
    ) -> Drag:
        def drag(position: QPointF, released: bool) -> None:
            points = list(guides[index].points)
            points[end] = _direction(pane, position)
            ends = [pane.point(np.array(point)) for point in points]
            is_slip = len(ends) == 2 and is_near(*ends)
            drawn = Guide(tuple(points))
            found = None if is_slip else _on_edge(drawn, pane, position, source)
            moved = (*guides[:index], found or drawn, *guides[index + 1 :])
            self._sketch, self.is_snapped = None if released else moved, found is not None
            if released and not is_slip:
                self._set_guides("Guide", moved)
            self.changed.emit()

        return drag

    def _drag_horizon(self, pane: Pane, pressed: QPointF, entry: Entry) -> Drag:
        """In the result the picture follows the pointer; in the original, the curve does."""
        start, grabbed, gesture = entry.correction.tilt, pane.to_source(pressed), object()

        def drag(position: QPointF, released: bool) -> None:
            if released:
                return
            under = pane.to_source(position)
            moved, to = (grabbed, under) if pane.is_result else (under, grabbed)
            tilt = with_elevation(start, moved, _elevation_deg(to, start.vector))
            self._document.set_tilt("Drag Horizon", tilt, gesture)

        return drag
