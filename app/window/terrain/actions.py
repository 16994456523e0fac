"""The terrain view's commands, for the menus, keys, toolbar and side panel."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtGui import QActionGroup
from PySide6.QtWidgets import QMenu, QWidget

from upright360.app.window.terrain.aim import Aim
from upright360.app.window.terrain.files import Files
from upright360.app.window.views.controls import action

_WAYS = {"Left": (-1, 0), "Right": (1, 0), "Up": (0, 1), "Down": (0, -1)}


class TerrainActions(QObject):
    def __init__(self, owner: QWidget, aim: Aim, files: Files) -> None:
        super().__init__(owner)
        self._aim, self._finder = aim, aim.finder
        make, tools, adjust = partial(action, owner), QActionGroup(self), aim.finder.document.adjust
        move, pin = partial(aim.set_pinning, False), partial(aim.set_pinning, True)
        self.move = make("&Move Overlay", "Esc", "Drag the lines into place", move, checkable=True)
        self.pin = make("&Pin Points", "P", "Match points with the terrain", pin, checkable=True)
        tools.addAction(self.move).setChecked(True)
        tools.addAction(self.pin)
        self.solve = make(
            "&Solve from Pins", "Shift+S", "Fit to the pins again", self._solve, short="Solve"
        )
        clear = partial(adjust, "Clear Pins", pins=())
        self.clear = make("C&lear Pins", "Shift+P", "Remove all pins", clear, short="Clear")
        self.next_answer = make("&Next Answer", "R", "Try the next runner-up", self._choose_next)
        reset = partial(adjust, "Reset to Estimate", orientation=None, pins=())
        self.reset = make(
            "Reset to &Estimate", "E", "Go back to the best answer", reset, short="Reset"
        )
        self.level = make(
            "Level by Te&rrain",
            "U",
            "Give the sliders this tilt, with north in the middle",
            aim.level_by_terrain,
        )
        self.attention = make("&Attention", "A", "Where the network looks", checkable=True)
        self.attention.toggled.connect(self._finder.want_attention)
        self.model_folder = make(
            "Elevation Fol&der…",
            "Ctrl+D",
            "Choose a folder of tiles",
            files.choose_model_folder,
            short="Folder…",
        )
        self.model_file = make(
            "Elevation F&ile…",
            "Ctrl+Shift+D",
            "Choose a .hgt, zip or GeoTIFF",
            files.choose_model_file,
            short="File…",
        )
        self.save_copy = make(
            "Save &Tagged Copy…",
            "Ctrl+S",
            "The same pixels, with the direction in the tags, once that has been checked",
            files.save_copy,
            short="Tagged copy…",
        )
        self.save_overlay = make(
            "Save O&verlay…",
            "Ctrl+Shift+S",
            "The picture with the lines drawn on it",
            files.save_overlay,
            short="Overlay…",
        )
        self.nudges = QMenu("N&udge Overlay", owner)
        for more, keys, steps in (("", "Ctrl", 1), (" More", "Ctrl+Shift", 10)):
            for way, (right, up) in _WAYS.items():
                text = f"Overlay {way}{more}"
                run = partial(aim.nudge, text, steps * right, steps * up)
                self.nudges.addAction(make(text, f"{keys}+{way}", text, run))
        aim.changed.connect(self._enable)

    def _enable(self) -> None:
        if (entry := self._finder.entry) is None:
            return
        drawn, found = self._aim.camera is not None, entry.direction.orientation is not None
        for made, usable in (
            (self.solve, drawn and len(self._aim.pins) > 1),
            (self.clear, self._aim.pins),
            (
                self.next_answer,
                entry.direction.answer and len(entry.direction.answer.candidates) > 1,
            ),
            (self.reset, entry.direction.own_orientation),
            (self.level, found and entry.is_panorama),
            (self.attention, entry.is_photo),
            (self.save_copy, found and not entry.direction.is_doubtful),
            (self.save_overlay, found and drawn),
        ):
            made.setEnabled(bool(usable))

    def _solve(self) -> None:
        self._aim.solve("Solve from Pins", self._aim.pins)

    def _choose_next(self) -> None:
        if (entry := self._finder.entry) and entry.direction.answer:
            rank = -1 if entry.direction.answer_rank is None else entry.direction.answer_rank
            self._aim.choose((rank + 1) % len(entry.direction.answer.candidates))
