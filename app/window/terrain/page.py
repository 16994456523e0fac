"""The page for an ordinary photo, and for a panorama while Terrain is switched on."""

from __future__ import annotations

import math
from functools import partial
from typing import cast

import numpy as np
from PySide6.QtCore import QByteArray, QLocale, QSettings, Qt
from PySide6.QtGui import QGuiApplication, QKeySequence
from PySide6.QtWidgets import QHBoxLayout, QSizePolicy, QSplitter, QVBoxLayout

from upright360.app.window.model.entry import Entry
from upright360.app.window.model.preview import Preview
from upright360.app.window.terrain.actions import TerrainActions
from upright360.app.window.terrain.aim import Aim
from upright360.app.window.terrain.files import Files
from upright360.app.window.terrain.finder import Finder
from upright360.app.window.terrain.panel import TerrainPanel
from upright360.app.window.terrain.panorama_view import PanoramaView
from upright360.app.window.terrain.picture_view import PictureView
from upright360.app.window.views.controls import (
    action,
    degrees,
    label,
    side_panel,
    zoom_actions,
)
from upright360.app.window.views.page import Page
from upright360.app.wording import count
from upright360.app.workers import Lane
from upright360.engine.terrain.orientation import bearing_and_elevation


def _hint(aim: Aim) -> str:
    if aim.camera is None:
        return ""
    if aim.complaint:
        return aim.complaint
    if not aim.pinning:
        return "Drag the lines onto the skyline. Shift-drag turns them; Ctrl-drag sizes them."
    if aim.loose_point:
        return "Now click the same point in the terrain below."
    if aim.loose_target is not None:
        return "Now click the same point in the picture."
    if len(aim.pins) < 2:
        which = "another" if aim.pins else "a"
        return f"Click {which} peak in both views, or drag from the line to where it belongs."
    fit = f", within {degrees(max(aim.misses_deg), 2)}" if len(aim.pins) > 2 else ""
    return f"{count(len(aim.pins), 'pin')}{fit}. Right-click one to remove it."


class TerrainPage(Page):
    def __init__(self, preview: Preview, finder: Finder, export_lane: Lane) -> None:
        super().__init__()
        self.finder, self.aim = finder, Aim(finder)
        self.files = Files(self, finder, export_lane)
        self.commands = TerrainActions(self, self.aim, self.files)
        self.picture, self.panorama = PictureView(preview, self.aim), PanoramaView(self.aim)
        self.panel = TerrainPanel(self.aim, self.commands)
        self.hint, self.readout = label(), label(bold=True)
        self._lay_out()
        self._make_items()
        for view, other in ((self.picture, self.panorama), (self.panorama, self.picture)):
            view.pointed.connect(other.mark)
            view.pointed.connect(self._read_out)
        self.aim.changed.connect(self._show)
        finder.document.selection_changed.connect(partial(self.picture.pointed.emit, None))
        finder.document.selection_changed.connect(partial(self.picture.mark, None))

    def takes(self, entry: Entry | None) -> bool:
        return entry is not None and entry is self.finder.entry

    def save_layout(self, settings: QSettings) -> None:
        settings.setValue("terrain/splitter", self._splitter.saveState())

    def restore_layout(self, settings: QSettings) -> None:
        saved = settings.value("terrain/splitter", QByteArray())
        self._splitter.restoreState(cast(QByteArray, saved))

    def _lay_out(self) -> None:
        self._splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        self._splitter.addWidget(self.picture)
        self._splitter.addWidget(self.panorama)
        self._splitter.setSizes([2800, 1000])
        words, left, layout = QHBoxLayout(), QVBoxLayout(), QHBoxLayout(self)
        for text in (self.hint, self.readout):
            text.setWordWrap(False)
        self.hint.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        words.setContentsMargins(8, 2, 8, 2)
        words.addWidget(self.hint, 1)
        words.addWidget(self.readout)
        left.addWidget(self._splitter, 1)
        left.addLayout(words)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addLayout(left, 1)
        layout.addWidget(side_panel(self.panel))

    def _make_items(self) -> None:
        make, do = partial(action, self), self.commands
        lines = make("&Lines", "L", "The skyline and ridges over the picture", checkable=True)
        lines.setChecked(True)
        lines.toggled.connect(self.picture.show_lines)
        self.toolbar_items = [do.move, do.pin, lines, do.attention]
        self.file_items = [do.model_folder, do.model_file, do.save_copy, do.save_overlay]
        self.edit_items = [
            make("Paste P&osition", QKeySequence.StandardKey.Paste, "From a map", self._paste)
        ]
        zooms = zoom_actions(self, self.picture.zoom, self._fit)
        self.view_items = [lines, do.attention, None, *zooms]
        pins = [do.pin, do.solve, do.clear]
        self.adjust_items = [do.move, *pins, None, do.next_answer, do.reset, do.nudges, do.level]

    def _fit(self) -> None:
        self.picture.zoom(0)
        self.panorama.frame_outline()

    def _paste(self) -> None:
        if text := QGuiApplication.clipboard().text().strip():
            self.panel.take_position(text)

    def _show(self) -> None:
        entry, finder = self.finder.entry, self.finder
        has_land = (
            entry and entry.direction.position and finder.model_path and not finder.land.problem
        )
        self.panorama.setVisible(bool(has_land))
        self.hint.setText(_hint(self.aim))

    def _read_out(self, direction: np.ndarray | None) -> None:
        if direction is None or (land := self.finder.land.value) is None:
            return self.readout.clear()
        parts = [f"Bearing {degrees(math.degrees(bearing_and_elevation(direction)[0]) % 360)}"]
        if spot := land.scene.spot(direction):
            kilometres = QLocale().toString(spot.distance_m / 1000, "f", 1)
            parts += [f"{kilometres} km away", f"{spot.height_m:.0f} m high"]
        self.readout.setText("  ·  ".join(parts if spot else [*parts, "sky"]))
