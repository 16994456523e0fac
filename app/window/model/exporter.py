"""Exports, one order after another, through the batch that the command line uses."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial

from PySide6.QtCore import QObject, Signal

from upright360.app.window.model.document import Document
from upright360.app.window.model.entry import Entry
from upright360.app.window.model.estimator import Estimator
from upright360.app.window.model.order import Item, Order, write
from upright360.app.workers import Job, Lane, explain
from upright360.engine.errors import Cancelled
from upright360.engine.jobs.adjustment import Export
from upright360.engine.jobs.batch import Failed


@dataclass
class Report:
    order: Order
    exported: list[Entry] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    notices: dict[str, list[Entry]] = field(default_factory=dict)
    """Each notice, and the pictures that it is about."""
    stopped: str | None = None
    """Why the export ended early."""


class Exporter(QObject):
    progressed = Signal()
    finished = Signal(Report)

    def __init__(self, document: Document, estimator: Estimator, lane: Lane) -> None:
        super().__init__(document)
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
        if awaited and awaited in still_open and not self._estimator.are_settled([awaited]):
            return
        entries = [entry for entry in report.order.entries if entry in still_open]
        self._estimator.hurry(entries)
        unsettled = (e for e in reversed(entries) if not self._estimator.are_settled([e]))
        self._awaited = next(unsettled, None)
        if self._awaited:
            return
        report.failures += [entry.delivery.refusal for entry in entries if entry.delivery.refusal]
        self._start(report.order, [entry for entry in entries if not entry.delivery.refusal])

    def _start(self, order: Order, entries: list[Entry]) -> None:
        names = order.destinations(self._document.entries)
        protected = [entry.path for entry in self._document.entries]
        items = {entry.path: Item.of(entry, names[entry]) for entry in entries}
        owners = {entry.path: entry for entry in entries}

        def work(job: Job) -> None:
            def progress(share: float) -> None:
                job.post(partial(self._set_share, share))

            for result in write(
                [*items.values()], order.options, protected, progress, job.cancelled
            ):
                entry, item = owners[result.source], items[result.source]
                if isinstance(result, Failed):
                    job.post(partial(self._take_failure, entry, item, result.message))
                else:
                    export = item.export_of(result)
                    job.post(partial(self._take_export, entry, item, export, result.notices))

        self._set_share(0.0)
        self._lane.submit(self, work, self._finish, self._finish)

    def _set_share(self, share: float) -> None:
        self.share = share
        self.progressed.emit()

    def _take_failure(self, entry: Entry, item: Item, problem: str) -> None:
        self._queue[0].failures.append(problem)
        if entry.delivery.recipe == item.recipe:
            self._document.take_export_problem(entry, problem)

    def _take_export(
        self, entry: Entry, item: Item, export: Export, notices: tuple[str, ...]
    ) -> None:
        report = self._queue[0]
        report.exported.append(entry)
        for notice in notices:
            report.notices.setdefault(notice, []).append(entry)
        self._document.take_export(entry, item.key, export)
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
