"""The terrain view's side panel: the verdict, what it needs, the angles and the runners-up."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt, QTimer
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import (
    QComboBox,
    QFormLayout,
    QLabel,
    QLineEdit,
    QProgressBar,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from upright360.app.window.model.entry import Entry
from upright360.app.window.terrain.actions import TerrainActions
from upright360.app.window.terrain.aim import Aim, turned
from upright360.app.window.terrain.compass import Compass
from upright360.app.window.terrain.finder import Finder
from upright360.app.window.views.angle_control import AngleBox
from upright360.app.window.views.controls import (
    StateLabel,
    button,
    cause_of,
    degrees,
    describe,
    label,
    plain_tip,
    row,
)
from upright360.engine.errors import UprightError
from upright360.engine.sphere.position import parse_position
from upright360.engine.terrain.answer import Answer
from upright360.engine.terrain.orientation import MAX_FOV_DEG, MIN_FOV_DEG

_NEEDS_POSITION = "Where it was taken. Its tags do not say, so type or paste that below."
_NEEDS_MODEL = (
    "An elevation model of the area: .hgt tiles or GeoTIFFs, free from viewfinderpanoramas.org "
    "or opentopography.org. Choose their folder below."
)
_TREAT_AS = "If it is a panorama after all, say so under Adjust ▸ Treat As."
_ACCEPT = "Press Y if the red line fits."
_BY_HAND = "You can still pin two points, or drag the lines into place."


def _note(entry: Entry, finder: Finder) -> list[str]:
    needs = [_NEEDS_POSITION] * (entry.direction.position is None) + [_NEEDS_MODEL] * (
        not finder.model_path
    )
    if needs:
        what = "This is not a 360° panorama, so it is not levelled. " * entry.is_photo
        aim = "Mountains in it can tell which way it faces. That needs:"
        return [what + aim, *needs, _TREAT_AS * entry.is_photo]
    if finder.land.problem:
        return [finder.land.problem]
    sighting, by_hand = (
        entry.direction.sighting,
        entry.direction.own_orientation and entry.direction.answer_rank != 0,
    )
    if sighting is None:
        return ["Matching the skyline…"]
    if by_hand:
        return ["The direction is as you set it."]
    if sighting.answer is None:
        return [sighting.problem, _BY_HAND]
    answer = sighting.answer
    if entry.direction.is_doubtful:
        return [*answer.doubts, _ACCEPT]
    within = f"Good to about {degrees(answer.uncertainty_deg, 1)}. " * (not answer.needs_review)
    return [f"{within}The red line should lie on the skyline."]


def _choices(answer: Answer | None) -> list[str]:
    choices = []
    for rank, candidate in enumerate(answer.candidates if answer else ()):
        found = candidate.orientation
        lens = f", {degrees(found.width_deg, 0)} wide" if found.width_deg else ""
        name = f"Runner-up {rank}" if rank else "Best"
        choices.append(f"{name}: {degrees(found.heading_deg, 0)}{lens}")
    return choices


class _PositionBox(QLineEdit):
    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Enter gives the keys back to the view."""
        super().keyPressEvent(event)
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and not self.isModified():
            self.clearFocus()


class TerrainPanel(QWidget):
    def __init__(self, aim: Aim, actions: TerrainActions) -> None:
        super().__init__()
        self._aim, self._finder = aim, aim.finder
        self._entry: Entry | None = None
        self._placed: object = None
        self._gesture = object()
        self._answer: Answer | None = None
        self.state, self.note, self.complaint = StateLabel(), label(), label(bold=True)
        self.remarks = label()
        for text in (self.note, self.remarks):
            text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        # Controls must not move under the pointer when a doubt gives way to a shorter note.
        self.note.setMinimumHeight(3 * self.fontMetrics().lineSpacing() + 4)
        self.note.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.progress = QProgressBar(textVisible=False)
        self.progress.setFixedHeight(6)
        self.position, self.model, self.answers = _PositionBox(), label(), QComboBox()
        self.position.setPlaceholderText("Such as 46.558, 7.835")
        self.model.setWordWrap(False)
        self.model.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        describe(self.position, "Position", "Degrees, degrees and minutes, or a map link")
        describe(self.answers, "Answers", "The best answer and the runners-up (R)")
        self.answers.setPlaceholderText("Choose an answer")
        self.position.editingFinished.connect(self._take_typed_position)
        self.answers.activated.connect(aim.choose)
        self._lay_out(actions, self._make_boxes())
        aim.changed.connect(self._show)

    def take_position(self, text: str) -> None:
        if self._entry:
            self._place(self._entry, text)

    def _place(self, entry: Entry, text: str) -> None:
        """An empty text goes back to the tags. The overlay and pins belong to the old place."""
        try:
            position = parse_position(text) if text.strip() else None
        except UprightError as error:
            self.complaint.setText(str(error))
            self.complaint.setVisible(entry is self._entry)
            return
        self._placed = None
        if (position or entry.direction.tagged_position) != entry.direction.position:
            fields = {"position": position, "orientation": None, "pins": ()}
            self._finder.document.edit("Position", {entry: fields})
        self._show()

    def _take_typed_position(self) -> None:
        if self.position.isModified():
            self.take_position(self.position.text())

    def _make_boxes(self) -> QWidget:
        holder = QWidget()
        self._form = form = QFormLayout(holder)
        form.setContentsMargins(0, 0, 0, 0)
        form.setVerticalSpacing(3)
        self.boxes: dict[str, AngleBox] = {}
        for name, low, high, tip in (
            ("Heading", 0, 360, "Of the picture's centre, clockwise from true north"),
            ("Pitch", -90, 90, "How far the camera looked up"),
            ("Roll", -180, 180, "How far the camera leaned right"),
            ("FOV", MIN_FOV_DEG, MAX_FOV_DEG, "The field of view from left to right"),
        ):
            box = self.boxes[name] = AngleBox(high)
            box.setMinimum(low)
            box.setWrapping(high - low == 360)
            box.setSingleStep(0.1)
            describe(box, f"{name} in degrees", tip)
            box.valueChanged.connect(partial(self._set_angle, name))
            box.editingFinished.connect(self._end_gesture)
            form.addRow(name, box)
        return holder

    def _lay_out(self, actions: TerrainActions, boxes: QWidget) -> None:
        self.level, self._pin_row = (
            button(actions.level),
            row(QLabel("Pins"), actions.solve, actions.clear),
        )
        self._angle_row = row(Compass(self._finder), boxes)
        self._answer_row = row(self.answers, actions.reset)
        self._save_row = row(QLabel("Save"), actions.save_copy, actions.save_overlay)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(12, 10, 12, 6)
        for group in (
            (self.state, self.note, self.progress),
            (label("Position", bold=True), self.position, self.complaint),
            (
                row(label("Elevation", bold=True), actions.model_folder, actions.model_file),
                self.model,
            ),
            (self._angle_row, self._answer_row, self._pin_row),
            (self.level, self._save_row),
            (self.remarks,),
        ):
            for widget in group:
                layout.addWidget(widget)
            layout.addSpacing(4)
        layout.addStretch()

    def _set_angle(self, name: str, angle_deg: float) -> None:
        if (shown := self._finder.orientation) is None:
            return
        changed = {
            "Heading": replace(shown, heading_deg=angle_deg % 360),
            "Pitch": turned(shown, 0, angle_deg - shown.tilt.pitch_deg, 0),
            "Roll": turned(shown, 0, 0, angle_deg - shown.tilt.roll_deg),
            "FOV": replace(shown, hfov_deg=angle_deg),
        }
        self._aim.turn_to(name, changed[name], self._gesture)

    def _end_gesture(self) -> None:
        self._gesture = object()

    def _show(self) -> None:
        finder, before = self._finder, self._entry
        entry = self._entry = finder.entry
        if before and before is not entry and self.position.isModified():
            # Not at once: this may be the middle of an undo, where no step can be added.
            QTimer.singleShot(0, self, partial(self._place, before, self.position.text()))
            self.position.setModified(False)
        if entry is None:
            return
        self.state.show_state(entry.state if entry.is_photo else entry.direction.state)
        self.note.setText("\n\n".join(filter(None, _note(entry, finder))))
        notes = entry.direction.answer.notes if entry.direction.answer else ()
        remarks = cause_of(entry) * entry.is_photo, finder.attention.problem, *notes
        self.remarks.setText("\n\n".join(filter(None, remarks)))
        self.progress.setVisible(
            bool(entry.direction.position and entry.direction.sighting is None)
        )
        self.progress.setValue(round(100 * finder.share))
        self._show_inputs(entry)
        self._show_angles(entry)
        self.level.setVisible(entry.is_panorama and entry.direction.orientation is not None)
        self._save_row.setVisible(entry.direction.orientation is not None)
        self._pin_row.setVisible(bool(self._aim.pins))

    def _show_inputs(self, entry: Entry) -> None:
        if (entry, entry.direction.position) != self._placed:  # else leave what is being typed
            self._placed = entry, entry.direction.position
            self.position.setText(str(entry.direction.position or ""))
            self.complaint.hide()
        path = self._finder.model_path
        self.model.setText(path.name or str(path) if path else "None chosen")
        self.model.setToolTip(plain_tip(str(path)) if path else "")

    def _show_angles(self, entry: Entry) -> None:
        shown = self._finder.orientation
        self._angle_row.setVisible(bool(entry.direction.orientation or self._aim.camera))
        self._form.setRowVisible(self.boxes["FOV"], entry.is_photo)
        if shown:
            angles = shown.heading_deg, shown.tilt.pitch_deg, shown.tilt.roll_deg, shown.hfov_deg
            for box, angle_deg in zip(self.boxes.values(), angles, strict=True):
                if angle_deg is not None and abs(angle_deg - box.value()) > 0.005:
                    with QSignalBlocker(box):
                        box.setValue(angle_deg)
        if entry.direction.answer is not self._answer:
            self._answer = entry.direction.answer
            self.answers.clear()
            self.answers.addItems(_choices(entry.direction.answer))
        self.answers.setCurrentIndex(
            -1 if entry.direction.answer_rank is None else entry.direction.answer_rank
        )
        self.answers.setEnabled(entry.direction.answer is not None)
        self._answer_row.setVisible(entry.direction.orientation is not None)
