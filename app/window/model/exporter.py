"""Exports, one order after another, through the batch that the command line uses."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from upright360.app.window.model.document import Document
from upright360.app.window.model.entry import Entry
from upright360.app.window.model.estimator import Estimator
from upright360.app.window.model.order import Order
from upright360.app.workers import Job, Lane, explain
from upright360.engine.errors import Cancelled
from upright360.engine.jobs.adjustment import Export
from upright360.engine.jobs.batch import level_many
from upright360.engine.jobs.current import ExportRecipe
from upright360.engine.jobs.loader import LevellerFactory
from upright360.engine.jobs.task import Failed, Levelled


@dataclass
class Report:
    order: Order
    exported: list[Entry] = field(default_factory=list)
    held_back: list[Entry] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    badly_stitched: list[Entry] = field(default_factory=list)
    notices: dict[str, list[Entry]] = field(default_factory=dict)
    """Each notice, and the pictures that it is about."""
    stopped: str | None = None
    """Why the export ended early."""


@dataclass(frozen=True)
class _Sent:
    """An entry as it stood when its export began."""

    entry: Entry
    key: str
    recipe: ExportRecipe


class Exporter(QObject):
    progressed = Signal()
    finished = Signal(Report)

    def __init__(
        self, document: Document, estimator: Estimator, lane: Lane, weights: Path | None
    ) -> None:
        """`weights` are only named in an export's mark: each task carries its estimate."""
        super().__init__(document)
        self._weights = weights
        self._document, self._estimator, self._lane = document, estimator, lane
        self._queue: list[Report] = []
        self._awaited: Entry | None = None
        """The last picture that the first order waits for."""
        self.share: float | None = None
        """Of the first order; None while it waits for estimates."""
        document.entries_changed.connect(self._advance)
        document.list_changed.connect(self._advance)
        estimator.grouped.connect(self._advance)

    @property
    def report(self) -> Report | None:
        """The order in hand, as far as it has got."""
        return self._queue[0] if self._queue else None

    def submit(self, order: Order) -> None:
        self._queue.append(Report(order))
        self._advance()
        self.progressed.emit()

    def cancel(self) -> None:
        del self._queue[1:]
        if self.share is not None:
            self._lane.cancel(self)
        elif self._queue:
            self._finish(Cancelled())

    def _advance(self) -> None:
        if self.share is not None or not self._queue:
            return
        report, still_open = self._queue[0], self._document.tally.rows
        awaited = self._awaited
        if awaited and awaited in still_open and not self._is_settled(awaited):
            return
        entries = [entry for entry in report.order.entries if entry in still_open]
        self._estimator.hurry(entries)
        unsettled = (e for e in reversed(entries) if not self._is_settled(e))
        self._awaited = next(unsettled, None)
        if self._awaited:
            return
        if report.order.holds_back:
            report.held_back = [entry for entry in entries if entry.needs_check]
            entries = [entry for entry in entries if not entry.needs_check]
        report.failures += [entry.delivery.refusal for entry in entries if entry.delivery.refusal]
        self._start(report.order, [entry for entry in entries if not entry.delivery.refusal])

    def _is_settled(self, entry: Entry) -> bool:
        awaits_terrain = entry.is_panorama and entry.lead in self._document.tally.unsighted
        return self._estimator.are_settled([entry]) and not awaits_terrain

    def _start(self, order: Order, entries: list[Entry]) -> None:
        protected = [entry.path for entry in self._document.entries]
        planned = order.tasks(entries, self._document.entries)
        tasks = [task for _, task in planned]
        owners = {
            task.destination: _Sent(entry, entry.key or "", entry.delivery.recipe)
            for entry, task in planned
        }

        def work(job: Job) -> None:
            for result in level_many(
                tasks,
                options=replace(order.options, check_stitching=True),
                leveller=LevellerFactory(weights=self._weights),
                protected=protected,
                progress=lambda share: job.post(partial(self._set_share, share)),
                cancelled=job.cancelled,
            ):
                job.post(partial(self._take, owners[result.destination], result))

        self._set_share(0.0)
        self._lane.submit(self, work, self._finish, self._finish)

    def _set_share(self, share: float) -> None:
        self.share = share
        self.progressed.emit()

    def _take(self, sent: _Sent, result: Levelled | Failed) -> None:
        report, entry = self._queue[0], sent.entry
        if isinstance(result, Failed):
            if result.message not in report.failures:  # faces and presets fail alike
                report.failures.append(result.message)
            if entry.delivery.recipe == sent.recipe:
                self._document.take_export_problem(entry, result.message)
            return
        for listed in (
            report.exported,
            report.badly_stitched if result.stitch_faults else [],
            *(report.notices.setdefault(n, []) for n in result.notices),
        ):
            if entry not in listed:
                listed.append(entry)
        export = Export(result.source, result.destination, result.stamp, sent.recipe)
        self._document.take_export(entry, sent.key, export)
        self.progressed.emit()

    def _finish(self, error: Exception | None) -> None:
        report = self._queue.pop(0)
        if error is not None:
            report.stopped = "Cancelled." if isinstance(error, Cancelled) else explain(error)
        self.share = self._awaited = None
        self._estimator.hurry(())
        self.finished.emit(report)
        self._advance()
        self.progressed.emit()
