"""Treat As: says what kind of picture the selection is, where the files were misread."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QInputDialog, QMenu, QWidget

from upright360.app.window.model.document import Document
from upright360.app.window.views.controls import action
from upright360.engine.files.picture import Kind

_KINDS = {
    None: "&Automatic",
    Kind.SPHERE: "Whole &Sphere",
    Kind.STRIP: "360° St&rip",
    Kind.CYLINDER: "&Cylinder or Phone Sweep",
    Kind.STEREO: "Stereo, &Top and Bottom",
    Kind.STEREO_SBS: "Stereo, Side &by Side",
    Kind.VR180: "&VR180",
    Kind.FLAT: "&Flat Photo",
}


class KindMenu(QMenu):
    def __init__(self, window: QWidget, document: Document) -> None:
        super().__init__("&Treat As", window)
        self._document = document
        self.kinds: dict[Kind | None, QAction] = {}
        group, tip = QActionGroup(self), "What kind of picture this is"
        for kind, text in _KINDS.items():
            made = action(self, text, "", tip, partial(self._treat_as, kind), checkable=True)
            self.kinds[kind] = group.addAction(made)
        self.addActions(group.actions())
        self.addSeparator()
        tip = "How far round a sweep or a strip reaches"
        self.addAction(action(self, "&Width in Degrees…", "", tip, self._ask_span))
        document.current_changed.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        current = self._document.current
        self.setEnabled(bool(current and current.key))
        self.kinds[current.adjustment.kind if current else None].setChecked(True)

    def _treat_as(self, kind: Kind | None) -> None:
        self._document.edit(
            "Treat As",
            {entry: {"kind": kind, "span_deg": None} for entry in self._document.selection},
        )

    def _ask_span(self) -> None:
        def set_span(span_deg: float) -> None:
            wishes = {}
            for entry in self._document.selection:
                is_strip = entry.facts and entry.facts.kind in (Kind.STRIP, Kind.PARTIAL)
                kind = Kind.STRIP if is_strip else Kind.CYLINDER
                wishes[entry] = {"kind": kind, "span_deg": span_deg, "strip_top": None}
            self._document.edit("Width in Degrees", wishes)

        dialog, current = QInputDialog(self.parentWidget()), self._document.current
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setWindowTitle("Width in Degrees")
        dialog.setLabelText("How many degrees does it cover, from its left edge to its right?")
        dialog.setDoubleRange(1, 360)
        dialog.setDoubleDecimals(1)
        dialog.setDoubleValue(360 * current.crop.width if current else 360)
        dialog.doubleValueSelected.connect(set_span)
        dialog.open()
