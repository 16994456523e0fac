"""The seam inspector's two pictures: the whole result with its traces, and one place up close."""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import Enum

import numpy as np
from PySide6.QtCore import QLineF, QRectF
from PySide6.QtGui import QColor, QPainter, QPen

from upright360.app.window.model.entry import Entry
from upright360.app.window.model.preview import Preview
from upright360.app.window.views import colours
from upright360.app.window.views.canvas import Canvas
from upright360.app.window.views.controls import describe
from upright360.app.window.views.pane import Pane, centred, fitted, meridian
from upright360.engine.finish.faults.fault import Fault
from upright360.engine.sphere.projection import Crop, Equirect, Perspective
from upright360.engine.sphere.tilt import Tilt


class Site(Enum):
    SOURCE_EDGE = "Source's edge and poles"
    JOIN = "Result's edges, joined"
    ZENITH = "Result's zenith"
    NADIR = "Result's nadir"

    @property
    def pole(self) -> int:
        """1 at the result's zenith, -1 at its nadir, and 0 on a seam."""
        return {Site.ZENITH: 1, Site.NADIR: -1}.get(self, 0)


@dataclass
class Focus:
    """Where the inspector is looking."""

    site: Site = Site.SOURCE_EDGE
    along: float = 0.5
    """From 0 at the seam's top pole to 1 at its bottom one."""
    scale: int = 2
    fault: Fault | None = None
    """Looked at in place of the site."""

    @property
    def pole(self) -> int:
        return 0 if self.fault else self.site.pole

    def seam(self, entry: Entry) -> np.ndarray:
        """Takes the frame whose ±180° edge is being inspected to the source's."""
        return np.eye(3) if self.site is Site.SOURCE_EDGE else entry.correction.matrix

    def direction(self, entry: Entry) -> np.ndarray:
        if self.fault:
            return np.array(self.fault.direction)
        down = math.pi * ((1 - self.pole) / 2 if self.pole else self.along)
        return self.seam(entry) @ [0, -math.sin(down), math.cos(down)]


class Overview(Canvas):
    def __init__(self, preview: Preview, focus: Focus) -> None:
        super().__init__(preview)
        self._focus = focus
        self.faults: tuple[Fault, ...] = ()
        hint = "Pink: where the source's edge and poles now lie. Yellow: the faults listed"
        describe(self, "Seams in the result", hint)

    def lay_out(self, entry: Entry) -> list[Pane]:
        rect = fitted(QRectF(self.rect()))
        return [Pane(rect, Equirect(*self.device_size(rect)), entry.correction.matrix)]

    def paint_over(self, painter: QPainter, pane: Pane, entry: Entry) -> None:
        edge = meridian(180, 361)
        pane.draw_curve(painter, edge, colours.SEAM, 2)
        for pole in edge[[0, -1]]:
            pane.draw_ring(painter, pole, colours.SEAM, 4)
        for fault in self.faults:
            pane.draw_ring(painter, np.array(fault.direction), colours.HORIZON, 6)
        pane.draw_ring(painter, self._focus.direction(entry), QColor("white"), 9)


class Detail(Canvas):
    """The export's own pixels, enlarged. Nothing is drawn over the place being judged."""

    def __init__(self, preview: Preview, focus: Focus) -> None:
        super().__init__(preview)
        self._focus = focus
        describe(self, "Close-up of the seam", "")

    def lay_out(self, entry: Entry) -> list[Pane]:
        focus, full, matrix = self._focus, entry.sphere_width, entry.correction.matrix
        width, height = self.device_size(QRectF(self.rect()))
        columns, rows = -(-width // focus.scale), -(-height // focus.scale)
        columns, rows = min(columns, full), min(rows, full // 2)
        enlarge = focus.scale / self.devicePixelRatioF()
        rect = centred(QRectF(self.rect()), columns * enlarge, rows * enlarge)
        grid: Equirect | Perspective
        if focus.pole:
            grid = Perspective(columns, rows, math.degrees(2 * math.atan(math.pi * columns / full)))
            matrix = matrix @ Tilt.from_angles(90 * focus.pole, 0).matrix
        else:
            x, y = Equirect(full, full // 2).pixels(focus.direction(entry) @ matrix)
            left = round(float(x) - columns / 2) % full
            top = min(max(round(float(y) - rows / 2), 0), full // 2 - rows)
            crop = Crop(left / full, top / (full // 2), columns / full, rows / (full // 2))
            grid = Equirect(columns, rows, crop)
        clip = rect.intersected(QRectF(self.rect()))
        return [Pane(rect, grid, matrix, f"{focus.scale:.0%}", clip=clip, grid=grid)]

    def paint_over(self, painter: QPainter, pane: Pane, entry: Entry) -> None:
        """The trace, with a wide gap in the middle."""
        focus, rect = self._focus, pane.visible
        middle = pane.point(focus.direction(entry))
        if focus.pole or focus.fault:
            painter.setPen(QPen(colours.HORIZON if focus.fault else colours.SEAM, 2))
            for x, y in ((1, 0), (-1, 0), (0, 1), (0, -1)):
                painter.drawLine(QLineF(60 * x, 60 * y, 75 * x, 75 * y).translated(middle))
            return
        trace = meridian(180, 4000) @ focus.seam(entry).T
        distance = np.linalg.norm(pane.to_screen(trace) - middle.toTuple(), axis=1)
        shown = (distance > 0.4 * rect.height()) & (distance < rect.width())
        first_half = np.linspace(0, 1, len(trace)) < focus.along
        for half in (shown & first_half, shown & ~first_half):
            if half.any():
                pane.draw_curve(painter, trace[half], colours.SEAM, 1)
