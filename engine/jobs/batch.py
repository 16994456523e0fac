"""Levels many files, overlapping one's reading and writing with another's estimate."""

from __future__ import annotations

import logging
import threading
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from queue import SimpleQueue

import cv2

from upright360.engine.errors import CancelCheck, Cancelled, Progress, UprightError, stop_if
from upright360.engine.files import output
from upright360.engine.files.inputs import name_key
from upright360.engine.files.memory import free_memory, require_memory
from upright360.engine.files.options import ExportOptions
from upright360.engine.files.output import DestinationError
from upright360.engine.files.read import AnyPath, NotAPanorama
from upright360.engine.files.source import Stamp, stamp_of
from upright360.engine.jobs.adjusted import StoredWork
from upright360.engine.jobs.brackets import ExposureSet, find_brackets
from upright360.engine.jobs.exporting import ExportJob, Setup, inputs_of
from upright360.engine.jobs.finishing import needs_its_bracket, with_faces
from upright360.engine.jobs.loader import LazyLeveller, LevellerSource, NetworkUnavailable
from upright360.engine.jobs.reading import Reading
from upright360.engine.jobs.task import Failed, Levelled, Task

__all__ = ["DestinationError", "Failed", "level_many"]

_MOST_IN_FLIGHT = 8
_MOST_SHARED_BYTES = 6e9  # files as large as that keep every core busy one at a time
_POLL_S = 0.05


def level_many(
    tasks: Sequence[Task],
    *,
    options: ExportOptions = ExportOptions(),  # noqa: B008 (it is frozen)
    leveller: LevellerSource = None,
    tolerance_deg: float | None = None,
    same_rotation: bool = False,
    find_sets: bool = True,
    adjusted: bool = False,
    mention_adjusted: bool = False,
    protected: Iterable[AnyPath] = (),
    memory_bytes: int | None = None,
    progress: Progress | None = None,
    cancelled: CancelCheck | None = None,
) -> Generator[Levelled | Failed, None, None]:
    """Yields a result for each task as it finishes. The callbacks run on the calling thread.

    Tasks without a correction are estimated: each bracket as one, or all as one with
    `same_rotation`. With `adjusted`, what the window stored for a picture stands in for what its
    task does not give; `mention_adjusted` only adds a notice. `memory_bytes` defaults to what is
    free. What would fail every file raises `UprightError`, and `DestinationError` if it is the
    output folder.
    """
    if tolerance_deg is not None:
        tasks = [replace(task, tolerance_deg=task.tolerance_deg or tolerance_deg) for task in tasks]
    tasks = with_faces(tasks)
    _refuse_collisions(tasks)
    stored = StoredWork.load(use=adjusted, mention=mention_adjusted)
    setup = Setup(options, inputs_of(tasks, protected), LazyLeveller(leveller), stored)
    with _folders(tasks) as unwritable:
        batch = _Batch(setup, _Budget(memory_bytes), unwritable)
        paths = list(dict.fromkeys(task.source for task in tasks if _may_share(task)))
        if len(paths) > 1 and (same_rotation or find_sets):
            stamps = {path: stamp_of(path) for path in paths}
            for frames in [paths] if same_rotation else find_brackets(paths, cancelled):
                shared = ExposureSet(frames)
                batch.sets |= {path: (shared, stamps[path]) for path in frames}
        yield from batch.run(tasks, progress, cancelled)


def _may_share(task: Task) -> bool:
    if task.facing or task.like:
        return False
    return not (task.correction or task.estimate) or needs_its_bracket(task.finishing) or task.north


def _refuse_collisions(tasks: Sequence[Task]) -> None:
    names = set()
    for task in tasks:
        if name_key(task.destination) in names:
            raise UprightError(f"{task.destination}: two files would be given this name.")
        names.add(name_key(task.destination))


@contextmanager
def _folders(tasks: Sequence[Task]) -> Iterator[dict[Path, DestinationError]]:
    """All are made and tried before the work starts, so one that is missing later has vanished.

    Gives those that cannot be written, which cost only their own files, unless that is all.
    """
    made: list[Path] = []
    unwritable: dict[Path, DestinationError] = {}
    folders = dict.fromkeys(task.destination.parent for task in tasks)
    try:
        for folder in folders:
            try:
                made += reversed(output.prepare_folder(folder))
                output.sweep(folder)
            except DestinationError as error:
                unwritable[folder] = error
        if unwritable and len(unwritable) == len(folders):
            raise next(iter(unwritable.values()))
        yield unwritable
    finally:
        output.remove_if_empty(reversed(made))


class _Budget:
    """Lets files start, in the order they ask, while their memory fits."""

    def __init__(self, given: int | None) -> None:
        self._given = given
        self._used = 0
        self._turn = threading.Lock()
        self._changed = threading.Condition()

    @contextmanager
    def holding(self, path: Path, needed: int) -> Iterator[None]:
        with self._turn, self._changed:
            self._changed.wait_for(lambda: not self._used or self._used + needed <= self._share)
            if not self._used:
                require_memory(path, needed, self._given)
            self._used += needed
        try:
            yield
        finally:
            with self._changed:
                self._used -= needed
                self._changed.notify_all()

    @cached_property
    def _share(self) -> float:
        """One file may take it all, but several leave room for the network and other programs."""
        return min(0.7 * (self._given or free_memory()), _MOST_SHARED_BYTES)


class _Batch:
    def __init__(
        self, setup: Setup, budget: _Budget, unwritable: dict[Path, DestinationError]
    ) -> None:
        self._stop = threading.Event()
        self._setup = replace(setup, cancelled=self._stop.is_set)
        self._budget, self._unwritable = budget, unwritable
        self.sets: dict[Path, tuple[ExposureSet, Stamp | None]] = {}
        """Each frame's set, and its stamp from before the set was looked at."""
        self._shares_done: dict[Path, float] = {}
        self._results: SimpleQueue[tuple[Task, Levelled | Failed]] = SimpleQueue()

    def run(
        self, tasks: Sequence[Task], progress: Progress | None, cancelled: CancelCheck | None
    ) -> Iterator[Levelled | Failed]:
        by_source: defaultdict[Path, list[Task]] = defaultdict(list)
        for task in tasks:
            by_source[task.source].append(task)
        workers = min(cv2.getNumThreads() + 1, _MOST_IN_FLIGHT)
        waiting, finished = iter(by_source.values()), 0
        running: set[Future[None]] = set()
        fatal: BaseException | None = None
        with ThreadPoolExecutor(workers) as pool:
            try:
                while finished < len(tasks) and (running or not fatal):
                    if not fatal and cancelled and cancelled():
                        fatal = Cancelled()
                        self._stop.set()
                    while not fatal and len(running) < 2 * workers and (own := next(waiting, None)):
                        running.add(pool.submit(self._export, own))
                    done, running = wait(running, _POLL_S, FIRST_COMPLETED)
                    if fatal := fatal or next(filter(None, map(Future.exception, done)), None):
                        self._stop.set()
                    # After a stop, files that were written meanwhile are still reported.
                    while not self._results.empty():
                        task, result = self._results.get()
                        self._shares_done.pop(task.destination, None)
                        finished += 1
                        yield result
                    if progress:
                        progress((finished + sum(list(self._shares_done.values()))) / len(tasks))
            finally:
                self._stop.set()
        if fatal and finished < len(tasks):
            raise fatal

    def _export(self, tasks: list[Task]) -> None:
        """All of one source."""
        stop_if(self._stop.is_set)
        source = tasks[0].source
        shared, stamp = self.sets.pop(source, (None, None))
        jobs: list[tuple[Task, ExportJob]] = []
        with self._costing(tasks):
            reading = Reading(source, tasks[0].stamp or stamp, len(tasks))
            for task in tasks:
                with self._costing([task]):
                    if error := self._unwritable.get(task.destination.parent):
                        raise UprightError(f"{source}: {error}")
                    own = replace(task, exposure_set=task.exposure_set or shared)
                    jobs.append((task, ExportJob(own, reading, self._setup)))
        needed = max((job.memory_needed for _, job in jobs), default=0)
        with self._costing([task for task, _ in jobs]), self._budget.holding(source, needed):
            for task, job in jobs:
                stop_if(self._stop.is_set)
                with self._costing([task]):
                    progress = partial(self._shares_done.__setitem__, task.destination)
                    self._results.put((task, job.run(progress)))

    @contextmanager
    def _costing(self, tasks: list[Task]) -> Iterator[None]:
        """A fault inside the `with` costs these tasks, and not the batch."""
        try:
            yield
        except (DestinationError, NetworkUnavailable, Cancelled):
            raise
        except Exception as error:
            message = str(error)
            if not isinstance(error, UprightError):
                logging.getLogger(__name__).exception("A bug in upright360")
                message = f"{tasks[0].source}: a bug in upright360 stopped this one ({error!r})."
            for task in tasks:
                skipped = isinstance(error, NotAPanorama) and not task.named
                self._results.put((task, Failed(task.source, task.destination, message, skipped)))
