"""The side panel of a panorama: the verdict, the sliders and the tools."""

from __future__ import annotations

from PySide6.QtWidgets import QLabel, QVBoxLayout, QWidget

from upright360.app.window.model.entry import Entry
from upright360.app.window.model.preview import Preview
from upright360.app.window.views import guide_marks
from upright360.app.window.views.adjust_actions import AdjustActions
from upright360.app.window.views.angle_control import AngleControl
from upright360.app.window.views.controls import (
    label,
    row,
    tilt_text,
)
from upright360.app.window.views.evidence import marks_of
from upright360.app.window.views.file_panel import FilePanel
from upright360.app.window.views.tools import Tool, Tools
from upright360.app.window.views.verdict import Verdict
from upright360.engine.sphere.tilt import Tilt

_HINTS = {
    Tool.DRAG_HORIZON: "Drag the picture's horizon onto the yellow line.",
    Tool.VERTICAL: "Draw along an edge that should be upright. With Shift it does not snap.",
    Tool.HORIZON_POINT: "Click a point on the true horizon. With Shift it does not snap.",
    Tool.CENTRE: "Click what should be in the middle.",
}


def _hint(entry: Entry, tools: Tools) -> str:
    guides, tool = entry.adjustment.guides, tools.tool
    if tool is Tool.PAN and not guides:
        if entry.needs_check:
            return "Press Y if it looks level. If not, mark two verticals or the horizon."
        if tools.show_evidence and marks_of(entry):
            return "The coloured lines are the evidence. Click a wrong one to drop it."
    if not guides or tool in (Tool.DRAG_HORIZON, Tool.CENTRE):
        return _HINTS.get(tool, "")
    return guide_marks.advice(entry)


class AdjustPanel(QWidget):
    def __init__(self, preview: Preview, tools: Tools, actions: AdjustActions) -> None:
        super().__init__()
        document, self.file = preview.document, FilePanel(preview)
        self._document, self._tools = document, tools
        self._shown: tuple[Entry | None, object] = (None, None)
        self.verdict = Verdict(actions.to_rival)
        self.state = self.verdict.state
        self.sensor, self.hint = label(), label()
        self.pitch = AngleControl("&Pitch", "How far the camera looked up", 90, 5)
        self.roll = AngleControl("&Roll", "How far the camera leaned right", 180, 5)
        self.heading = AngleControl("Headin&g", "Moves the centre to the right", 180, 180)
        self.strip = AngleControl(
            "&Strip height", "How far above the horizon the middle of this strip lies", 90, 90
        )
        self.pitch.edited.connect(self._set_pitch)
        self.roll.edited.connect(self._set_roll)
        self.heading.edited.connect(self._set_heading)
        self.strip.edited.connect(self._place_strip)
        self._sensor_row = row(self.sensor, actions.to_sensor)
        self._guide_row = row(actions.solve, actions.clear)
        tool = actions.tools
        layout = QVBoxLayout(self)
        layout.setContentsMargins(12, 8, 12, 6)
        layout.setSpacing(4)
        for group in (
            (self.verdict,),
            (self.pitch, self.roll, self.heading, self.strip),
            (row(QLabel("Reset to"), actions.to_estimate, actions.to_original), self._sensor_row),
            (
                label("Fix it in the picture", bold=True),
                row(tool[Tool.PAN], tool[Tool.DRAG_HORIZON], tool[Tool.CENTRE]),
                row(tool[Tool.VERTICAL], tool[Tool.HORIZON_POINT]),
                self.hint,
                self._guide_row,
            ),
        ):
            for widget in group:
                layout.addWidget(widget)
            layout.addSpacing(4)
        layout.addStretch()
        layout.addWidget(self.file)
        document.current_changed.connect(self._show)
        tools.changed.connect(self._show)

    def _show(self) -> None:
        if (entry := self._document.current) is None:
            return
        afresh = (entry, entry.estimate) != self._shown
        self._shown = entry, entry.estimate
        self.verdict.show_entry(entry)
        self.hint.setText(_hint(entry, self._tools))
        self._guide_row.setVisible(bool(entry.adjustment.guides))
        sensor = entry.facts.tags.sensor_tilt if entry.facts else None
        self._sensor_row.setVisible(sensor is not None)
        self.sensor.setText(f"Camera's sensor:\n{tilt_text(sensor)}" if sensor else "")
        self.strip.setVisible(bool(entry.facts and entry.facts.crop_is_guess))
        self.pitch.mark_estimate(entry.estimate.pitch_deg if entry.estimate else None)
        self.roll.mark_estimate(entry.estimate.roll_deg if entry.estimate else None)
        correction, crop = entry.correction, entry.crop
        for control, angle_deg in (
            (self.pitch, correction.tilt.pitch_deg),
            (self.roll, correction.tilt.roll_deg),
            (self.heading, correction.yaw_deg),
            (self.strip, 90 - 180 * (crop.top + crop.height / 2)),
        ):
            control.show_angle(angle_deg, afresh=afresh)
            control.setEnabled(entry.survey is not None)

    def _set_pitch(self, angle_deg: float, gesture: object) -> None:
        if entry := self._document.current:
            tilt = Tilt.from_angles(angle_deg, entry.correction.tilt.roll_deg)
            self._document.set_tilt("Pitch", tilt, gesture)

    def _set_roll(self, angle_deg: float, gesture: object) -> None:
        if entry := self._document.current:
            tilt = Tilt.from_angles(entry.correction.tilt.pitch_deg, angle_deg)
            self._document.set_tilt("Roll", tilt, gesture)

    def _set_heading(self, angle_deg: float, gesture: object) -> None:
        self._document.adjust("Heading", gesture, yaw_deg=angle_deg)

    def _place_strip(self, middle_deg: float, gesture: object) -> None:
        if entry := self._document.current:
            height = entry.crop.height
            top = max(0.5 - middle_deg / 180 - height / 2, -1.0)  # padding may pass a pole
            self._document.adjust("Strip Height", gesture, strip_top=top)
            self._show()
