"""The export dialog's list of presets, to tick, add to and remove from."""

from __future__ import annotations

from collections.abc import Callable, Collection
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import (
    QGridLayout,
    QInputDialog,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QWidget,
)

from upright360.app.window.views.controls import describe, plain_tip
from upright360.engine.errors import UprightError
from upright360.engine.jobs.presets import BUILT_IN, Preset, presets, remove_preset

_ROWS = 4


class PresetList(QWidget):
    changed = Signal()

    def __init__(self, store: Path, ticked: Collection[str], make: Callable[[str], Preset]) -> None:
        """`make` gives the present choices as a preset of some name."""
        super().__init__()
        self._store, self._make = store, make
        self._presets: list[Preset] = []
        self.problem = ""
        self.list, self.save, self.remove = QListWidget(), QPushButton(), QPushButton("Remo&ve")
        self.save.setText("Save &As…")
        describe(self.list, "Presets", "Tick several, and each goes to a folder of its name")
        tip = "Keep the choices below, with this picture's nadir and seam, as a preset"
        describe(self.save, "Save as a preset", tip)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setSpacing(2)
        self.list.viewport().setBackgroundRole(QPalette.ColorRole.Window)  # or the boxes vanish
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.list, 0, 0, 3, 1)
        for place, button in enumerate((self.save, self.remove)):
            button.setAutoDefault(False)
            layout.addWidget(button, place, 1)
        self.setFocusProxy(self.list)
        self.save.clicked.connect(self._ask_name)
        self.remove.clicked.connect(self._remove)
        self.list.itemChanged.connect(self.changed)
        self.list.currentRowChanged.connect(self._enable)
        self._fill(ticked)
        self.list.setFixedHeight(_ROWS * (self.list.sizeHintForRow(0) + 4) + 4)

    @property
    def ticked(self) -> tuple[Preset, ...]:
        states = (self.list.item(row).checkState() for row in range(self.list.count()))
        pairs = zip(self._presets, states, strict=False)
        return tuple(preset for preset, state in pairs if state == Qt.CheckState.Checked)

    def _fill(self, ticked: Collection[str], change: Callable[[], None] = lambda: None) -> None:
        self.problem = ""
        try:
            change()
            known = presets(self._store)
        except UprightError as error:
            self.problem, known = str(error), self._presets or list(BUILT_IN)
        self.list.clear()
        self._presets = known
        for preset in self._presets:
            item = QListWidgetItem(f"{preset.name}: {preset.summary}")
            item.setToolTip(plain_tip(preset.summary))
            on = preset.name in ticked
            item.setCheckState(Qt.CheckState.Checked if on else Qt.CheckState.Unchecked)
            self.list.addItem(item)
        self._enable()
        self.changed.emit()

    def _enable(self) -> None:
        row = self.list.currentRow()
        self.remove.setEnabled(row >= 0 and self._presets[row] not in BUILT_IN)

    def _ask_name(self) -> None:
        dialog = QInputDialog(self)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setWindowTitle("Save as a Preset")
        dialog.setLabelText("Its name, which may also name a folder")
        dialog.textValueSelected.connect(self._save)
        dialog.open()

    def _save(self, name: str) -> None:
        self._fill([name.strip()], lambda: self._make(name.strip()).save(self._store))

    def _remove(self) -> None:
        name = self._presets[self.list.currentRow()].name
        self._fill([one.name for one in self.ticked], lambda: remove_preset(name, self._store))
