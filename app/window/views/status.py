"""The status bar, and the words that end an export."""

from __future__ import annotations

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QProgressBar, QStatusBar

from upright360.app.window.model.document import Document
from upright360.app.window.model.estimator import Estimator
from upright360.app.window.model.exporter import Exporter, Report
from upright360.app.window.model.state import State
from upright360.app.window.views.controls import button, describe, label
from upright360.app.wording import count


def report_text(report: Report) -> tuple[str, list[str]]:
    """A headline, and lines that name what failed and what still needs a look."""
    doubts = [entry.path.name for entry in report.exported if entry.needs_check]
    total = count(len(report.order.entries), "picture")
    headline = f"Exported {len(report.exported)} of {total} to {report.order.folder}."
    if report.failures:
        headline += f" {len(report.failures)} failed."
    if report.badly_stitched:
        headline += f" {len(report.badly_stitched)} may have a stitching fault: 5 shows it."
    lines = [report.stopped] if report.stopped else []
    if doubts:
        lines.append(f"Exported, but still to check: {', '.join(sorted(doubts))}")
    if held := sorted(entry.path.name for entry in report.held_back):
        lines.append(f"Held back, as still to check: {', '.join(held)}")
    notices = [
        f"{notice} ({', '.join(sorted(entry.path.name for entry in entries))})"
        for notice, entries in report.notices.items()
    ]
    return headline, lines + report.failures + notices


class StatusBar(QStatusBar):
    def __init__(
        self, document: Document, estimator: Estimator, exporter: Exporter, cancel: QAction
    ) -> None:
        super().__init__()
        self._document, self._exporter, self._cancel = document, exporter, cancel
        self.summary, self.activity, self.device = label(), label(), label()
        self.progress, self.cancel = QProgressBar(), button(cancel)
        self.progress.setFixedSize(180, self.fontMetrics().height())
        self.progress.setTextVisible(False)
        self.cancel.setFixedHeight(self.fontMetrics().height() + 4)
        self.setMinimumHeight(self.fontMetrics().height() + 10)
        describe(self.progress, "Export progress", "")
        describe(self.device, "", "Where the network runs. Choose in Preferences.")
        self.addWidget(self.summary, 1)
        for text in (self.summary, self.activity, self.device):
            text.setWordWrap(False)
            text.setContentsMargins(6, 0, 6, 0)
        for widget in (self.activity, self.progress, self.cancel, self.device):
            self.addPermanentWidget(widget)
        self.setSizeGripEnabled(False)
        estimator.device_changed.connect(lambda name: self.device.setText(f"Running on {name}"))
        exporter.progressed.connect(self._show_export)
        document.entries_changed.connect(self._show_summary)
        document.list_changed.connect(self._show_summary)
        self._show_export()

    def _show_summary(self) -> None:
        entries = self._document.entries
        states = self._document.tally.states
        parts = [count(len(entries), "picture")] if entries else []
        for state in (State.WAITING, State.CHECK, State.EXPORTED, State.FAILED, State.MISSING):
            if states[state]:
                parts.append(
                    f"{states[state]} {'to check' if state is State.CHECK else state.value.lower()}"
                )
        self.summary.setText("  ·  ".join(parts))

    def _show_export(self) -> None:
        report, share = self._exporter.report, self._exporter.share
        self._cancel.setEnabled(report is not None)
        for widget in (self.activity, self.progress, self.cancel):
            widget.setVisible(report is not None)
        self.progress.setValue(round(100 * (share or 0)))
        if report and share is None:
            self.activity.setText("The export is waiting for estimates…")
        elif report:
            self.activity.setText(
                f"Exported {len(report.exported)} of {len(report.order.entries)}…"
            )
