"""The stitching faults of the picture on show, worst first, under what was searched for."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QListWidget, QVBoxLayout, QWidget

from upright360.app.window.model.preview import Preview
from upright360.app.window.views.controls import degrees, describe, label
from upright360.app.wording import count
from upright360.app.workers import Latest
from upright360.engine.finish.faults.fault import Fault, FaultKind, Findings
from upright360.engine.finish.faults.find import faults_in


def summary(findings: Findings) -> str:
    if not findings.checked:
        return "This picture is too small to search for stitching faults."
    searched = f"steps of {degrees(findings.least_step_deg)} or more in the horizon and long lines"
    if FaultKind.BRIGHTNESS in findings.checked:
        searched += ", and for a step in brightness between two lenses"
    found = count(len(findings.faults), "likely fault") if findings.faults else "None found"
    return (
        f"Searched for {searched}. {found}. It misses some, and does not look for ghosts or blur."
    )


class FaultList(QWidget):
    changed = Signal()
    """The faults, or which of them is chosen."""

    def __init__(self, preview: Preview) -> None:
        super().__init__()
        self._preview = preview
        self._search: Latest[Findings] = Latest(preview.lane, self._show)
        self._listed: Findings | None = None
        self.summary, self.list = label(), QListWidget()
        describe(self.list, "Stitching faults", "Worst first. Choose one to see it up close")
        self.list.setFixedHeight(4 * self.fontMetrics().lineSpacing() + 14)
        self.list.currentRowChanged.connect(self.changed)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.summary)
        layout.addWidget(self.list)
        preview.changed.connect(self._follow)

    @property
    def findings(self) -> Findings | None:
        return self._search.value

    @property
    def faults(self) -> tuple[Fault, ...]:
        return self.findings.faults if self.findings else ()

    @property
    def chosen(self) -> Fault | None:
        row = self.list.currentRow()
        return self.faults[row] if 0 <= row < len(self.faults) else None

    def showEvent(self, event: QShowEvent) -> None:
        self._follow()

    def _follow(self) -> None:
        """At full size, since that is what an export searches."""
        source = self._preview.source if self.isVisible() else None
        facts = source.entry.facts if source and source.entry.is_panorama else None
        if source and facts and source.width >= facts.width:
            crop = source.entry.crop
            self._search.want((source, crop), partial(faults_in, source.levels[0], crop))
        else:
            self._search.drop()
            if facts:
                self._preview.require(facts.width)
        self._show()

    def _show(self) -> None:
        findings, entry = self.findings, self._preview.document.current
        waiting = self._search.problem or "Searching for stitching faults…"
        self.summary.setText(summary(findings) if findings else waiting)
        if findings is not self._listed:
            self._listed = findings
            self.list.clear()
            self.list.addItems([""] * len(self.faults))
            self.list.setCurrentRow(0)
            self.changed.emit()
        self.list.setVisible(bool(self.faults))
        if entry:
            for row, fault in enumerate(self.faults):
                self.list.item(row).setText(fault.describe(entry.correction))
