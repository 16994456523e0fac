"""The side panel of the Finish view."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QCheckBox, QComboBox, QVBoxLayout, QWidget

from upright360.app.window.finish.actions import FinishActions
from upright360.app.window.finish.edits import finish, has_nadir
from upright360.app.window.finish.preview import FinishPreview
from upright360.app.window.model.document import Document
from upright360.app.window.model.entry import Entry
from upright360.app.window.views.angle_control import STEPS_PER_DEG, AngleBox, AngleControl
from upright360.app.window.views.controls import degrees, describe, label, row
from upright360.app.wording import count
from upright360.engine.finish.finishing import LARGEST_DEG, SMALLEST_DEG
from upright360.engine.finish.logo import Logo

_FILLS = {None: "Leave as it is", "floor": "Copy the floor", "blur": "Blur", "logo": "Logo…"}
_HINTS = {
    "floor": "Drag the white ring onto the tripod, and the blue one onto clean floor.",
    "quilt": "This ground is filled in from all round. Drag the blue ring to copy one place.",
    "blur": "Drag the ring onto the tripod.",
}


class _SizeControl(AngleControl):
    def __init__(self) -> None:
        super().__init__("Si&ze", "The patch's diameter", LARGEST_DEG, LARGEST_DEG)
        self.box.setRange(SMALLEST_DEG, LARGEST_DEG)
        self.box.setSingleStep(1)
        self.slider.setSingleStep(STEPS_PER_DEG)
        self.slider.setPageStep(5 * STEPS_PER_DEG)
        self.slider.setToolTip(self.box.toolTip())

    def _centre_on(self, steps: int) -> None:
        self.slider.setRange(0, LARGEST_DEG * STEPS_PER_DEG)

    def _edit(self, angle_deg: float) -> None:
        super()._edit(max(angle_deg, SMALLEST_DEG))


class FinishPanel(QWidget):
    def __init__(self, document: Document, finished: FinishPreview, actions: FinishActions) -> None:
        super().__init__()
        self._document, self._finished, self._actions = document, finished, actions
        self.fill, self.size_deg = QComboBox(), _SizeControl()
        for fill, text in _FILLS.items():
            self.fill.addItem(text, fill)
        self.turn = AngleControl("&Turn", "Turns the logo clockwise", 180, 180)
        self.hint, self.retouches, self.opening = (label(faint=True) for _ in range(3))
        self.seam, self.private = QCheckBox(), QCheckBox("Remove the &location")
        self.has_bearing, self.bearing = QCheckBox("Bearing"), AngleBox(360)
        self.bearing.setRange(0, 359.99)
        self.bearing.setWrapping(True)
        self.bearing.setSingleStep(1)
        describe(self.fill, "Nadir", "How to hide the tripod")
        describe(self.seam, "Mend the seam", "Blend away a step in light at the ±180° edge")
        describe(
            self.private, "Remove the location", "From every tag of the export and its sidecar"
        )
        describe(self.has_bearing, "Write a bearing", "Write which way the centre faces")
        describe(self.bearing, "Bearing in degrees", "Clockwise from north")
        self._lay_out(actions)
        change = partial(finish, document)
        self.fill.activated.connect(self._choose_fill)
        self.size_deg.edited.connect(lambda to, by: change("Patch Size", by, nadir_size_deg=to))
        self.turn.edited.connect(lambda to, by: change("Turn Logo", by, nadir_turn_deg=to or None))
        self.seam.clicked.connect(lambda on: change("Mend Seam", mend_seam=on or None))
        self.private.clicked.connect(lambda on: change("Remove Location", no_location=on or None))
        self.has_bearing.clicked.connect(self._set_bearing)
        self.bearing.valueChanged.connect(self._set_bearing)
        document.current_changed.connect(self._show)
        finished.changed.connect(self._show)

    def _lay_out(self, actions: FinishActions) -> None:
        layout = QVBoxLayout(self)
        layout.setContentsMargins(12, 8, 12, 6)
        layout.setSpacing(4)
        self._patch_row = row(actions.look_down, actions.outlines, actions.reset_patch)
        self._retouch_row = row(self.retouches, actions.drop_retouch)
        groups = {
            "Nadir": (self.fill, self.size_deg, self.turn, self._patch_row, self.hint),
            "Retouch in another program": (
                row(actions.lend_nadir, actions.lend_view, actions.take_back),
                self._retouch_row,
            ),
            "Opening view": (
                row(actions.open_here, actions.show_opening, actions.clear_opening),
                self.opening,
            ),
            "Direction": (row(self.has_bearing, self.bearing), row(actions.square)),
            "Seam and privacy": (self.seam, self.private),
        }
        for title, parts in groups.items():
            for part in (label(title, bold=True), *parts):
                layout.addWidget(part)
            layout.addSpacing(6)
        layout.addWidget(row(actions.copy))
        layout.addWidget(row(actions.save_photo))
        layout.addStretch()

    def _choose_fill(self) -> None:
        fill, entry = self.fill.currentData(), self._document.current
        if fill != "logo":
            finish(self._document, "Nadir", nadir=fill)
        elif entry:
            self._actions.files.choose_logo(entry)
        self._show()

    def _set_bearing(self) -> None:
        if entry := self._document.current:
            # Kept as that of the original's centre, so that north stays put under a new heading.
            own_deg = (self.bearing.value() - entry.adjustment.yaw_deg) % 360
            value = own_deg if self.has_bearing.isChecked() else None
            gesture = self.bearing if self.sender() is self.bearing else None
            finish(self._document, "Bearing", gesture, camera_heading_deg=value)

    def _show(self) -> None:
        entry = self._document.current
        self.setEnabled(bool(entry and entry.is_panorama))
        if entry is None:
            return
        finishing, made = entry.adjustment.finishing, self._finished.made
        logo = finishing.nadir if isinstance(finishing.nadir, Logo) else None
        self.fill.setItemText(len(_FILLS) - 1, f"Logo: {logo.name}" if logo else _FILLS["logo"])
        self.fill.setCurrentIndex(max(self.fill.findData("logo" if logo else finishing.nadir), 0))
        self.fill.setEnabled(finishing.has_patch or has_nadir(entry, finishing))
        self.size_deg.setVisible(finishing.has_patch)
        self.size_deg.show_angle(finishing.size_deg)
        self.turn.setVisible(logo is not None)
        self.turn.show_angle(finishing.nadir_turn_deg or 0)
        self.hint.setText(self._hint(entry))
        self.hint.setVisible(bool(self.hint.text()))
        self.retouches.setText(count(len(finishing.retouches or ()), "edit"))
        self._retouch_row.setVisible(bool(finishing.retouches))
        self.opening.setVisible(finishing.view is not None)
        if finishing.view:
            view = finishing.view.in_export(entry.correction)
            angles = (degrees(one, 0) for one in (view.heading_deg, view.pitch_deg, view.fov_deg))
            self.opening.setText("{} from the centre, {} up, {} wide".format(*angles))
        is_clean = made and made.wish.steps.mend_seam and not made.has_step
        self.seam.setText("&Mend the seam" + " (no step found)" * bool(is_clean))
        self.seam.setChecked(bool(finishing.mend_seam))
        self.private.setChecked(bool(finishing.no_location))
        self._show_bearing(entry)

    def _show_bearing(self, entry: Entry) -> None:
        own_deg = entry.adjustment.finishing.camera_heading_deg
        self.has_bearing.setChecked(own_deg is not None)
        self.bearing.setEnabled(own_deg is not None)
        if own_deg is None:
            own_deg = (entry.facts and entry.facts.tags.compass_deg) or 0
        bearing_deg = round(own_deg + entry.adjustment.yaw_deg, 2) % 360
        if abs(bearing_deg - self.bearing.value()) > 0.004:  # else leave what is being typed
            with QSignalBlocker(self.bearing):
                self.bearing.setValue(bearing_deg)

    def _hint(self, entry: Entry) -> str:
        finishing = entry.adjustment.finishing
        if problem := self._finished.problem:
            cause = problem.removeprefix(f"{entry.path}: ")
            return cause[:1].upper() + cause[1:]
        if not finishing.has_patch:
            return "" if has_nadir(entry, finishing) else "This partial panorama has no nadir."
        if (made := self._finished.made) and made.clone and made.clone.is_quilt:
            return _HINTS["quilt"]
        return _HINTS["floor" if finishing.nadir == "floor" else "blur"]
