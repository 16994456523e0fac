"""Looks down at the patch, which can be dragged, as can the floor that it copies."""

from __future__ import annotations

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QShowEvent

from upright360.app.window.finish.edits import finish, has_nadir
from upright360.app.window.finish.preview import FinishPreview
from upright360.app.window.model.entry import Entry
from upright360.app.window.model.preview import Preview
from upright360.app.window.views import colours
from upright360.app.window.views.controls import describe
from upright360.app.window.views.dragging import Drag
from upright360.app.window.views.look_around import LookAroundView
from upright360.app.window.views.pane import Pane
from upright360.app.window.views.tools import Tool, Tools
from upright360.engine.finish.finisher import patch_rim
from upright360.engine.finish.finishing import Finishing
from upright360.engine.finish.view import View, angles_of

_PATCH, _SOURCE = QColor("white"), QColor(90, 200, 255)
_DOWN_DEG = 130.0


def view_on_show(view: LookAroundView) -> View:
    aspect = min(max(view.width() / max(view.height(), 1), 0.1), 10)
    return View(view.heading_deg, view.elevation_deg, view.hfov_deg, aspect)


class FinishView(LookAroundView):
    def __init__(self, preview: Preview, tools: Tools, finished: FinishPreview) -> None:
        super().__init__(preview, tools)
        self._finished = finished
        self.shows_outlines = True
        self.elevation_deg, self.hfov_deg = -90.0, _DOWN_DEG
        describe(self, "Finish", "")
        finished.changed.connect(self.update)

    def look_along(self, view: View) -> None:
        self.heading_deg, self.elevation_deg = view.heading_deg, view.pitch_deg
        self.hfov_deg = view.fov_deg
        self.refresh()

    def zoom_to_fit(self) -> None:
        self.look_along(View(0, -90, _DOWN_DEG))

    def show_outlines(self, shown: bool) -> None:
        self.shows_outlines = shown
        self.update()

    def paint_over(self, painter: QPainter, pane: Pane, entry: Entry) -> None:
        self.tools.paint_guides(painter, pane, entry)
        if not (self.shows_outlines and pane.is_result):
            return
        finishing, made = entry.adjustment.finishing, self._finished.made
        if (centre := self._centre(finishing)) is not None:
            rim = patch_rim(centre, finishing.size_deg)
            pane.draw_curve(painter, rim, _PATCH, 1)
            if finishing.nadir == "floor" and made and made.clone:
                copied = patch_rim(made.centre, made.wish.steps.size_deg) @ made.clone.homography.T
                pane.draw_curve(painter, copied, _SOURCE, 1)
                source = made.clone.source_of(made.centre)
                if finishing.nadir_from and not self._finished.is_settled:
                    source = View(*finishing.nadir_from).matrix[:, 1]
                pane.draw_ring(painter, source, _SOURCE, 5)
        if finishing.view:
            view = finishing.view.in_export(entry.correction)
            corners = view.grid(1e4, 1e4)
            across, down = corners.width - 1, corners.height - 1
            x, y = (
                np.interp(np.linspace(0, 4, 81), range(5), path)
                for path in ((0, across, across, 0, 0), (0, 0, down, down, 0))
            )
            frame = corners.directions(x, y) @ (entry.correction.matrix @ view.matrix).T
            pane.draw_curve(painter, frame, colours.HORIZON, 1)

    def grab_at(self, position: QPointF) -> Drag | None:
        entry, pane, made = self.document.current, self.pane_at(position), self._finished.made
        if not (entry and pane and self.shows_outlines):
            return None
        finishing, here = entry.adjustment.finishing, pane.to_source(position)
        if (centre := self._centre(finishing)) is None:
            return None
        reach = np.cos(np.radians(finishing.size_deg / 2))
        if here @ centre >= reach:
            return self._moving(pane, position, centre, "Move Patch", "nadir_at")
        if finishing.nadir == "floor" and made and made.clone:
            back = np.linalg.solve(made.clone.homography, here)
            if back @ made.centre >= reach * np.linalg.norm(back):
                source = made.clone.source_of(made.centre)
                return self._moving(pane, position, source, "Move Patch's Source", "nadir_from")
        return None

    def _mark_at(self, position: QPointF) -> None:
        """The evidence does not show here, so a click must not drop any."""

    def showEvent(self, event: QShowEvent) -> None:
        self.tools.choose(Tool.PAN)
        super().showEvent(event)

    def grab_cursor(self, position: QPointF) -> Qt.CursorShape:
        return Qt.CursorShape.SizeAllCursor

    def _centre(self, finishing: Finishing) -> np.ndarray | None:
        if not finishing.has_patch:
            return None
        if finishing.nadir_at:
            return View(*finishing.nadir_at).matrix[:, 1]
        made = self._finished.made
        return made.centre if made else None

    def _moving(
        self, pane: Pane, pressed: QPointF, middle: np.ndarray, text: str, field: str
    ) -> Drag:
        gesture, offset = object(), pane.point(middle) - pressed

        def drag(position: QPointF, released: bool) -> None:
            if (entry := self.document.current) and position != pressed:
                place = {field: angles_of(pane.to_source(position + offset))}
                if has_nadir(entry, Finishing(**place).over(entry.adjustment.finishing)):  # type: ignore[arg-type]
                    finish(self.document, text, gesture, **place)

        return drag
