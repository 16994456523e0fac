"""Exports, one order after another, through the batch that the command line uses."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from upright360.app.window.model.document import Document
from upright360.app.window.model.entry import Entry, Export
from upright360.app.window.model.estimator import Estimator
from upright360.app.window.model.survey import Stamp, change_since
from upright360.app.workers import Job, Lane, explain
from upright360.engine.batch import Failed, level_many
from upright360.engine.errors import Cancelled, UprightError, stop_if
from upright360.engine.files.direction import write_direction
from upright360.engine.files.options import ExportOptions
from upright360.engine.files.picture import Kind
from upright360.engine.job import Levelled
from upright360.engine.plan import Task, plan_tasks
from upright360.engine.sphere.position import Position
from upright360.engine.sphere.projection import Crop
from upright360.engine.sphere.tilt import Correction
from upright360.engine.terrain.orientation import Orientation


@dataclass(frozen=True)
class Order:
    entries: tuple[Entry, ...]
    folder: Path
    suffix: str = ""
    options: ExportOptions = field(default_factory=ExportOptions)


@dataclass
class Report:
    order: Order
    exported: list[Entry] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    notices: dict[str, list[Entry]] = field(default_factory=dict)
    """Each notice, and the pictures that it is about."""
    stopped: str | None = None
    """Why the export ended early."""


@dataclass(frozen=True)
class _Item:
    """What the lane needs of an entry, as it stood when the export began."""

    stamp: Stamp | None
    correction: Correction
    crop: Crop | None
    kind: Kind | None
    orientation: Orientation | None
    """Only for an ordinary photo."""
    position: Position | None
    exported_to: Path | None
    """Where it has already been exported as it stands."""


def _tag(
    task: Task, item: _Item, found: Orientation, order: Order, protected: Sequence[Path]
) -> Levelled | Failed:
    """An ordinary photo keeps its pixels, so it keeps its format and size too."""
    source, options, notices = task.source, order.options, []
    path = task.destination.with_suffix(source.suffix)
    if options.format or options.width:
        notices.append("An ordinary photo keeps its format and size.")
    is_done = path == item.exported_to and path.exists() and not options.overwrite
    try:
        if not is_done:
            notices += write_direction(
                source,
                path,
                found.heading_deg,
                found.tilt,
                position=item.position,
                kind=item.kind,
                overwrite=options.overwrite,
                protected=protected,
            )
    except UprightError as error:
        return Failed(source, str(error), False)
    return Levelled(source, path, item.correction, None, False, tuple(notices), is_done)


def _run(
    order: Order, items: dict[Path, _Item], open_paths: Sequence[Path], job: Job, to: Exporter
) -> None:
    # Names are shared out among all the open files, so that a file's name does not depend on
    # which others are exported with it.
    planned = plan_tasks(open_paths, order.folder, format=order.options.format, suffix=order.suffix)
    tasks = []
    for task in planned:
        if (item := items.get(task.source)) is None:
            continue
        if changed := change_since(task.source, item.stamp):
            job.post(partial(to._take, Failed(task.source, changed, False)))
        elif item.orientation:
            stop_if(job.cancelled)
            job.post(partial(to._take, _tag(task, item, item.orientation, order, open_paths)))
        else:
            tasks.append(replace(task, correction=item.correction, crop=item.crop, kind=item.kind))
    for result in level_many(
        tasks,
        options=order.options,
        find_sets=False,
        protected=open_paths,
        progress=lambda share: job.post(partial(to._set_share, share)),
        cancelled=job.cancelled,
    ):
        job.post(partial(to._take, result))


class Exporter(QObject):
    progressed = Signal()
    finished = Signal(Report)

    def __init__(self, document: Document, estimator: Estimator, lane: Lane) -> None:
        super().__init__(document)
        self._document, self._estimator, self._lane = document, estimator, lane
        self._queue: list[Report] = []
        self._running: dict[Path, tuple[Entry, int, Crop, Orientation | None]] = {}
        self.share: float | None = None
        """Of the first order; None while it waits for estimates."""
        document.entries_changed.connect(self._advance)
        document.list_changed.connect(self._advance)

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
        report, still_open = self._queue[0], set(self._document.entries)
        entries = [entry for entry in report.order.entries if entry in still_open]
        self._estimator.urgent = entries
        if not self._estimator.are_settled(entries):
            return
        report.failures += [entry.refusal for entry in entries if entry.refusal]
        items = {}
        for entry in entries:
            if entry.survey and entry.facts and not entry.refusal:
                crop = entry.crop if entry.facts.crop_is_guess else None
                facing = entry.orientation if entry.is_photo else None
                done = entry.export.path if entry.export and entry.export_is_current else None
                items[entry.path] = _Item(
                    entry.survey.stamp,
                    entry.correction,
                    crop,
                    entry.adjustment.kind,
                    facing,
                    entry.position,
                    done,
                )
                self._running[entry.path] = entry, entry.revision, entry.crop, facing
        paths = [entry.path for entry in self._document.entries]
        self._set_share(0.0)
        self._lane.submit(
            self,
            lambda job: _run(report.order, items, paths, job, self),
            self._finish,
            self._finish,
        )

    def _set_share(self, share: float) -> None:
        self.share = share
        self.progressed.emit()

    def _take(self, result: Levelled | Failed) -> None:
        report, (entry, revision, crop, facing) = self._queue[0], self._running[result.source]
        if isinstance(result, Failed):
            export, problem = entry.export, result.message
            report.failures.append(problem)
        else:
            export, problem = Export(result.destination, result.correction, crop, facing), None
            report.exported.append(entry)
            for notice in result.notices:
                report.notices.setdefault(notice, []).append(entry)
        if entry.revision == revision:
            entry.export, entry.export_problem = export, problem
        self._document.announce([entry])
        self.progressed.emit()

    def _finish(self, error: Exception | None) -> None:
        report = self._queue.pop(0)
        if error is not None:
            report.stopped = "Cancelled." if isinstance(error, Cancelled) else explain(error)
        self.share, self._running, self._estimator.urgent = None, {}, ()
        self.finished.emit(report)
        self._advance()
        self.progressed.emit()
