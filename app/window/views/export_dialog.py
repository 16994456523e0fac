"""What to export, where, and in what form. It remembers its answers, except for replacing."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import replace
from enum import IntEnum
from pathlib import Path
from typing import cast

from platformdirs import user_pictures_path
from PySide6.QtCore import QRegularExpression, QSettings, Qt, Signal
from PySide6.QtGui import QRegularExpressionValidator
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QPushButton,
    QSpinBox,
    QWidget,
)

from upright360.app.window.finish.edits import shareable
from upright360.app.window.finish.presets import PresetList
from upright360.app.window.model.document import Document
from upright360.app.window.model.order import Order
from upright360.app.window.views.controls import describe, label
from upright360.app.wording import count
from upright360.engine.files.formats import WRITABLE, Format
from upright360.engine.files.options import ExportOptions
from upright360.engine.finish.finishing import Finishing
from upright360.engine.jobs.presets import Preset
from upright360.resources import SAMPLE

_CUBE = "Six cube faces"
_TAGS_ONLY = "Tags only, pixels untouched"
_REPLACING = (
    "A picture's own earlier export is updated without this, unless it has been edited since. "
    "A picture that is open here is never replaced."
)
_WIDTHS = (2048, 4096, 6144, 8192, 12288, 16384)


class Scope(IntEnum):
    CURRENT = 0
    SELECTION = 1
    ALL = 2


def _doubts(order: Order) -> int:
    return sum(entry.needs_check and entry.is_panorama for entry in order.entries)


def _cautions(order: Order) -> Iterator[str]:
    if not order.holds_back and (doubts := _doubts(order)):
        yield f"{count(doubts, 'picture')} still marked “Check this” will go too."
    photos = [entry for entry in order.entries if entry.is_photo]
    if unsure := sum(entry.direction.is_doubtful for entry in photos):
        yield f"{count(unsure, 'ordinary photo')} still marked “Check this” will be left out."
    if rest := len(photos) - unsure:
        yield f"{count(rest, 'ordinary photo')} will only be tagged with a direction."
    if order.options.metadata_only:
        yield "The tilt goes into the pose tags, which not every viewer obeys."
        if painted := sum(entry.adjustment.finishing.paints for entry in order.entries):
            yield f"{count(painted, 'picture')} with a patch, retouch or mended seam cannot go so."


class ExportDialog(QDialog):
    ordered = Signal(Order)

    def __init__(
        self, parent: QWidget, document: Document, settings: QSettings, store: Path, scope: Scope
    ) -> None:
        super().__init__(parent)
        assert document.current
        self._settings, self._example, self._open = settings, document.current, (*document.entries,)
        self._groups = [(document.current,), tuple(document.selection), self._open]
        self.setWindowTitle("Export")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._make_controls()
        ticked = str(settings.value("export/presets", "")).split("/")
        self.presets = PresetList(store, ticked, self._as_preset)
        self._lay_out()
        self.scope.setCurrentIndex(scope)
        self.folder.setText(str(settings.value("export/folder", "levelled")))
        self.suffix.setText(str(settings.value("export/suffix", "")))
        self.file_format.setCurrentText(str(settings.value("export/format")))
        self.quality.setValue(cast(int, settings.value("export/quality", 0, int)))
        self.picture_width.setCurrentText(str(settings.value("export/size")))
        self.shape.setCurrentText(str(settings.value("export/shape")))
        self.private.setChecked(bool(settings.value("export/private", False, bool)))
        self.hold_back.setChecked(bool(settings.value("export/hold_back", False, bool)))
        for signal in (
            self.presets.changed,
            self.shape.currentIndexChanged,
            self.hold_back.toggled,
            self.scope.currentIndexChanged,
            self.folder.textChanged,
            self.suffix.textChanged,
            self.file_format.currentIndexChanged,
        ):
            signal.connect(self._explain)
        self._explain()

    def _make_controls(self) -> None:
        self.scope, self.file_format, self.picture_width = QComboBox(), QComboBox(), QComboBox()
        _, selected, everything = map(len, self._groups)
        self.scope.addItems(["This picture", f"The selection ({selected})", f"All ({everything})"])
        self.file_format.addItem("As the original", None)
        for known in WRITABLE:
            self.file_format.addItem(known.label, known.value)
        self.file_format.addItem(_TAGS_ONLY, None)
        self.picture_width.addItem("Full size", None)
        for width in _WIDTHS:
            self.picture_width.addItem(f"At most {width} pixels wide", width)
        self.folder, self.suffix, self.quality = QLineEdit(), QLineEdit(), QSpinBox()
        self.suffix.setPlaceholderText("nothing")
        self.suffix.setValidator(
            QRegularExpressionValidator(QRegularExpression(r'[^/\\:*?"<>|]*'), self)
        )
        self.quality.setRange(0, 100)
        self.quality.setSpecialValueText("Automatic")
        self.overwrite = QCheckBox("&Replace other files of the same name")
        self.shape, self.hold_back = QComboBox(), QCheckBox()
        self.shape.addItems(["Panorama", _CUBE])
        self.private = QCheckBox("Remove the &location")
        self.summary = label()
        describe(self.shape, "Shape", "A cube is six square pictures, with no 360° tags")
        describe(self.private, "Remove the location", "From every tag and sidecar")
        describe(self.hold_back, "Hold back", "Leave out what is still marked “Check this”")
        describe(self.scope, "Pictures to export", "Which pictures to export")
        describe(self.folder, "Folder", "A plain name means a folder beside this picture")
        describe(self.suffix, "Add to names", "Added to each name, such as -level")
        describe(self.file_format, "Format", "The kind of file to write")
        describe(self.quality, "Quality", "From 1 to 100, for JPEG, WebP and AVIF")
        describe(self.picture_width, "Size", "The width of each export")
        describe(self.overwrite, "Replace files", _REPLACING)

    def _lay_out(self) -> None:
        browse, where, title = QPushButton("&Choose…"), QHBoxLayout(), QLabel("&Folder")
        browse.setAutoDefault(False)
        browse.clicked.connect(self._browse)
        title.setBuddy(self.folder)
        where.addWidget(self.folder)
        where.addWidget(browse)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.start = buttons.addButton("Export", QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.accepted.connect(self._submit)
        buttons.rejected.connect(self.reject)
        self.summary.setMinimumHeight(4 * self.fontMetrics().lineSpacing() + 4)
        form = QFormLayout(self)
        form.addRow("&Pictures", self.scope)
        form.addRow(title, where)
        form.addRow("Add to &names", self.suffix)
        form.addRow("Prese&ts", self.presets)
        form.addRow("For&mat", self.file_format)
        form.addRow("&Quality", self.quality)
        form.addRow("&Size", self.picture_width)
        form.addRow("Shap&e", self.shape)
        for option in (self.private, self.hold_back, self.overwrite):
            form.addRow("", option)
        form.addRow(self.summary)
        form.addRow(buttons)
        self.start.setDefault(True)
        self.setMinimumWidth(600)

    @property
    def _base(self) -> Path:
        """The sample lies inside the installation, which is no place for exports."""
        path = self._example.path
        return user_pictures_path() if path == SAMPLE else path.parent

    @property
    def _order(self) -> Order:
        folder = self._base / os.path.expanduser(self.folder.text().strip())  # noqa: PTH111
        presets = self.presets.ticked
        options, finishing = self._choices
        if presets:  # they decide the form
            options, finishing = ExportOptions(), replace(finishing, cube=None)
        options = replace(options, overwrite=self.overwrite.isChecked())
        entries, holds_back = self._groups[self.scope.currentIndex()], self.hold_back.isChecked()
        return Order(entries, folder, self.suffix.text(), options, finishing, presets, holds_back)

    @property
    def _choices(self) -> tuple[ExportOptions, Finishing]:
        private = Finishing(no_location=self.private.isChecked() or None)
        if self._tags_only:
            return ExportOptions(metadata_only=True), private
        quality = (self._is_lossy and self.quality.value()) or None
        options = ExportOptions(self._format, quality, self.picture_width.currentData())
        return options, replace(private, cube=self.shape.currentText() == _CUBE or None)

    def _as_preset(self, name: str) -> Preset:
        options, finishing = self._choices
        if not options.metadata_only:
            finishing = finishing.over(Finishing(**shareable(self._example.adjustment.finishing)))
        return Preset(name, options, finishing)

    @property
    def _is_lossy(self) -> bool:
        return self._format in (None, Format.JPEG, Format.WEBP, Format.AVIF)

    @property
    def _format(self) -> Format | None:
        return Format(name) if (name := self.file_format.currentData()) else None

    @property
    def _tags_only(self) -> bool:
        return self.file_format.currentText() == _TAGS_ONLY

    def _explain(self) -> None:
        order, source = self._order, self._example.path
        has_form = not (order.presets or self._tags_only)
        self.file_format.setEnabled(not order.presets)
        self.presets.save.setEnabled(not order.presets)
        self.quality.setEnabled(self._is_lossy and has_form)
        self.picture_width.setEnabled(has_form)
        self.shape.setEnabled(has_form)
        doubts = _doubts(order)
        self.hold_back.setText(f"&Hold back pictures that are still to check ({doubts or 'none'})")
        target, *more = (task.destination for _, task in order.tasks([self._example], self._open))
        refusal = "Choose another folder or add to the names: originals are never replaced."
        others = f" and {count(len(more), 'more file')}" if more else ""
        lines = [f"{source.name} becomes {target}{others}", *_cautions(order)]
        lines[:0] = [self.presets.problem] if self.presets.problem else []
        self.summary.setText(refusal if target == source else "\n".join(lines))
        self.start.setEnabled(target != source)

    def _browse(self) -> None:
        dialog = QFileDialog(self, "Export to", str(self._base))
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setFileMode(QFileDialog.FileMode.Directory)
        dialog.fileSelected.connect(self.folder.setText)
        dialog.open()

    def _submit(self) -> None:
        for name, value in (
            ("folder", self.folder.text()),
            ("suffix", self.suffix.text()),
            ("format", self.file_format.currentText()),
            ("quality", self.quality.value()),
            ("size", self.picture_width.currentText()),
            ("shape", self.shape.currentText()),
            ("presets", "/".join(preset.name for preset in self.presets.ticked)),
            ("private", self.private.isChecked()),
            ("hold_back", self.hold_back.isChecked()),
        ):
            self._settings.setValue(f"export/{name}", value)
        self.ordered.emit(self._order)
        self.accept()
