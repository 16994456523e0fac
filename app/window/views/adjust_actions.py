"""Every command that changes a panorama's correction, for the menus, keys and side panel."""

from __future__ import annotations

import math
from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QWidget

from upright360.app.window.model.document import Document
from upright360.app.window.views.controls import action
from upright360.app.window.views.evidence import marks_of
from upright360.app.window.views.tools import Tool, Tools
from upright360.engine.sphere.tilt import LEVEL, Tilt

_TOOLS = (
    (Tool.PAN, "&Pan", "Pan", "Esc", "Drag to move around the picture", "hand"),
    (
        Tool.DRAG_HORIZON,
        "&Drag Horizon",
        "Drag",
        "D",
        "Drag the horizon onto the line",
        "move-vertical",
    ),
    (
        Tool.VERTICAL,
        "Mark &Verticals",
        "Verticals",
        "V",
        "Draw along two or more upright edges",
        "separator-vertical",
    ),
    (Tool.HORIZON_POINT, "Mark &Horizon", "Horizon", "H", "Click points on the horizon", "sunset"),
    (
        Tool.CENTRE,
        "Choose &Centre",
        "Centre",
        "C",
        "Click what should be in the middle",
        "crosshair",
    ),
)
_NUDGES = (
    ("Pitch Up", "Ctrl+Up", (0.01, 0, 0)),
    ("Pitch Down", "Ctrl+Down", (-0.01, 0, 0)),
    ("Roll Right", "Ctrl+Right", (0, 0.01, 0)),
    ("Roll Left", "Ctrl+Left", (0, -0.01, 0)),
    ("Pitch Up More", "Ctrl+Shift+Up", (0.25, 0, 0)),
    ("Pitch Down More", "Ctrl+Shift+Down", (-0.25, 0, 0)),
    ("Roll Right More", "Ctrl+Shift+Right", (0, 0.25, 0)),
    ("Roll Left More", "Ctrl+Shift+Left", (0, -0.25, 0)),
    ("Centre Right", "]", (0, 0, 5)),
    ("Centre Left", "[", (0, 0, -5)),
)


class AdjustActions(QObject):
    def __init__(self, owner: QWidget, document: Document, tools: Tools) -> None:
        super().__init__(owner)
        self._document = document
        self._copied: Tilt | None = None
        make, keys = partial(action, owner), QKeySequence.StandardKey
        self.tools: dict[Tool, QAction] = {}
        group = QActionGroup(self)
        for tool, text, short, key, tip, icon in _TOOLS:
            run = partial(tools.choose, tool)
            self.tools[tool] = group.addAction(
                make(text, key, tip, run, short=short, icon=icon, checkable=True)
            )
        self.tools[Tool.PAN].setChecked(True)
        self.solve = make(
            "&Solve from Guides",
            "Shift+S",
            "Level by the guides again",
            tools.solve_again,
            short="Solve",
        )
        clear = partial(document.adjust, "Clear Guides", guides=())
        self.clear = make("C&lear Guides", "Shift+V", "Remove all guides", clear, short="Clear")
        reset = partial(document.set_tilt, "Reset to Estimate", None, strip_top=None, dropped=())
        self.to_estimate = make(
            "Reset to &Estimate", "E", "Go back to the automatic tilt", reset, short="Estimate"
        )
        restore = partial(document.set_tilt, "Reset to Original", LEVEL, yaw_deg=0.0)
        self.to_original = make(
            "Reset to &Original", "O", "Leave the picture as it was shot", restore, short="Original"
        )
        self.to_rival = make(
            "Take the Other Answe&r",
            "R",
            "Try the other answer, or go back",
            self._take_rival,
            short="Try",
        )
        self.drop = make(
            "Drop the &Worst Evidence", "Shift+X", "Solve again without it", self._drop
        )
        self.to_sensor = make(
            "Use Camera's Se&nsor",
            "T",
            "Apply the tilt that the camera recorded",
            self._use_sensor,
            short="Use",
        )
        self.copy = make(
            "&Copy Tilt", keys.Copy, "Copy this picture's tilt", self._copy, icon="copy"
        )
        self.paste = make(
            "&Paste Tilt",
            keys.Paste,
            "Give the selection that tilt",
            self._paste,
            icon="clipboard-paste",
        )
        self.nudges = [
            make(text, key, text, partial(self._nudge, text, *by)) for text, key, by in _NUDGES
        ]
        document.current_changed.connect(self._enable)
        self._enable()

    def _enable(self) -> None:
        entry = self._document.current
        guided = bool(entry and entry.adjustment.guides)
        self.solve.setEnabled(guided)
        self.clear.setEnabled(guided)
        self.to_rival.setEnabled(bool(entry and entry.estimate and entry.estimate.rival))
        self.drop.setEnabled(marks_of(entry) is not None)
        self.to_sensor.setEnabled(bool(entry and entry.facts and entry.facts.tags.sensor_tilt))
        self.copy.setEnabled(bool(entry and (entry.estimate or entry.adjustment.tilt)))
        self.paste.setEnabled(self._copied is not None)

    def _take_rival(self) -> None:
        """A try does not settle the picture: Y does."""
        if (entry := self._document.current) and (estimate := entry.estimate):
            back = estimate.tilt if entry.adjustment.dropped else None
            tilt = back if entry.correction.tilt == estimate.rival else estimate.rival
            self._document.set_tilt("Other Answer", tilt, provisional_tilt=tilt)

    def _drop(self) -> None:
        marks = marks_of(entry := self._document.current)
        if entry and marks and (worst := marks.worst(entry.correction.tilt)):
            self._document.toggle_evidence(worst)

    def _use_sensor(self) -> None:
        if (entry := self._document.current) and entry.facts:
            self._document.set_tilt("Use Camera's Sensor", entry.facts.tags.sensor_tilt)

    def _copy(self) -> None:
        if entry := self._document.current:
            self._copied = entry.correction.tilt
            self._enable()

    def _paste(self) -> None:
        self._document.paste_tilt(self._copied)

    def _nudge(self, text: str, pitch_deg: float, roll_deg: float, yaw_deg: float) -> None:
        if (entry := self._document.current) is None:
            return
        tilt = entry.correction.tilt
        if yaw_deg:
            turned = math.remainder(entry.correction.yaw_deg + yaw_deg, 360)
            self._document.adjust(text, text, yaw_deg=turned)
        else:
            pitch_deg = min(max(tilt.pitch_deg + pitch_deg, -90), 90)
            self._document.set_tilt(
                text, Tilt.from_angles(pitch_deg, tilt.roll_deg + roll_deg), text
            )
