"""What the user has chosen for every picture, and the dialog that changes it."""

from __future__ import annotations

from pathlib import Path
from typing import cast

from PySide6.QtCore import QObject, QSettings, Qt, Signal
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QPushButton,
    QWidget,
)

from upright360.app.window.terrain.finder import Finder
from upright360.app.window.views import theme
from upright360.app.window.views.angle_control import AngleBox
from upright360.app.window.views.controls import describe, label, row
from upright360.app.window.views.theme import Theme
from upright360.engine.upright.estimate import TOLERANCE_DEG

_DEVICES = {
    "auto": "The fastest there is",
    "cpu": "Processor",
    "cuda": "NVIDIA GPU",
    "mps": "Apple GPU",
}
_THEMES = {Theme.DARK: "Dark", Theme.LIGHT: "Light", Theme.SYSTEM: "As the system"}
_TOLERANCES_DEG = 0.05, 10.0


class Preferences(QObject):
    """Each choice is stored and applied at once. A stored value that is no choice is ignored."""

    tolerance_changed = Signal(float)
    device_changed = Signal(str)

    def __init__(self, settings: QSettings, device: str, parent: QObject) -> None:
        """A `device` other than "auto", from the command line, outranks the stored one."""
        super().__init__(parent)
        self._settings = settings
        name, stored = str(settings.value("theme")), str(settings.value("device"))
        self.theme = Theme(name) if name in _THEMES else Theme.DARK
        self.device = stored if device == "auto" and stored in _DEVICES else device
        tolerance_deg = cast(float, settings.value("tolerance", TOLERANCE_DEG, float))
        is_choice = _TOLERANCES_DEG[0] <= tolerance_deg <= _TOLERANCES_DEG[1]
        self.tolerance_deg = tolerance_deg if is_choice else TOLERANCE_DEG
        theme.apply(self.theme)

    def set_theme(self, name: str) -> None:
        self.theme = Theme(name)
        self._settings.setValue("theme", self.theme.value)
        theme.apply(self.theme)

    def set_device(self, device: str) -> None:
        self.device = device
        self._settings.setValue("device", device)
        self.device_changed.emit(device)

    def set_tolerance(self, tolerance_deg: float) -> None:
        self.tolerance_deg = tolerance_deg
        self._settings.setValue("tolerance", tolerance_deg)
        self.tolerance_changed.emit(tolerance_deg)


def _choice(names: dict, chosen: str) -> QComboBox:
    box = QComboBox()
    for value, name in ({chosen: chosen} | names if chosen not in names else names).items():
        box.addItem(name, str(value))
    box.setCurrentIndex(box.findData(str(chosen)))
    return box


class PreferencesDialog(QDialog):
    def __init__(self, parent: QWidget, preferences: Preferences, finder: Finder) -> None:
        super().__init__(parent)
        self._finder = finder
        self.setWindowTitle("Preferences")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.tolerance = AngleBox(_TOLERANCES_DEG[1])
        self.tolerance.setMinimum(_TOLERANCES_DEG[0])
        self.tolerance.setSingleStep(0.05)
        self.tolerance.setKeyboardTracking(False)
        self.tolerance.setValue(preferences.tolerance_deg)
        self.device = _choice(_DEVICES, preferences.device)
        self.theme = _choice(_THEMES, preferences.theme)
        self.elevation = label()
        self.tolerance.valueChanged.connect(preferences.set_tolerance)
        self.device.currentIndexChanged.connect(
            lambda: preferences.set_device(self.device.currentData())
        )
        self.theme.currentIndexChanged.connect(
            lambda: preferences.set_theme(self.theme.currentData())
        )
        describe(self.tolerance, "Tolerance", "The largest uncertainty that passes unchecked")
        describe(self.device, "Device", "Where the networks run")
        describe(self.theme, "Theme", "Photographs keep their dark surround in each")
        self.folder = self._chooser("&Folder of Tiles…", QFileDialog.FileMode.Directory)
        self.file = self._chooser("&One File…", QFileDialog.FileMode.ExistingFile)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        buttons.rejected.connect(self.accept)
        form = QFormLayout(self)
        form.setVerticalSpacing(10)
        form.addRow("&Tolerance", self.tolerance)
        form.addRow(
            "",
            label(
                "A picture that may be further off is marked for you to check. No angle changes.",
                faint=True,
            ),
        )
        form.addRow("&Device", self.device)
        form.addRow("T&heme", self.theme)
        form.addRow("Elevation model", self.elevation)
        form.addRow("", row(self.folder, self.file))
        form.addRow(buttons)
        self.setMinimumWidth(480)
        self._show_elevation()

    def _chooser(self, text: str, mode: QFileDialog.FileMode) -> QPushButton:
        def choose() -> None:
            dialog = QFileDialog(self, "Elevation Model", str(self._finder.model_path or ""))
            dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            dialog.setFileMode(mode)
            dialog.fileSelected.connect(self._take_elevation)
            dialog.open()

        made = QPushButton(text, autoDefault=False)
        made.clicked.connect(choose)
        return made

    def _take_elevation(self, name: str) -> None:
        self._finder.choose_model(Path(name))
        self._show_elevation()

    def _show_elevation(self) -> None:
        self.elevation.setText(str(self._finder.model_path or "None chosen"))
