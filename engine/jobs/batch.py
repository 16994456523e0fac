"""Levels many files, overlapping one's reading and writing with another's estimate."""

from __future__ import annotations

import hashlib
import os
import threading
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import cv2

from upright360.engine.errors import CancelCheck, Cancelled, Progress, UprightError, stop_if
from upright360.engine.files import output
from upright360.engine.files.inputs import Inputs, name_key
from upright360.engine.files.memory import free_memory, require_memory
from upright360.engine.files.options import ExportOptions
from upright360.engine.files.output import DestinationError
from upright360.engine.files.picture import Kind
from upright360.engine.files.read import AnyPath, NotAPanorama
from upright360.engine.files.scan import as_paths
from upright360.engine.files.sidecar import sidecars
from upright360.engine.jobs import brackets
from upright360.engine.jobs.job import FileJob, Levelled, SharedEstimate
from upright360.engine.jobs.loader import LazyLeveller, LevellerSource, NetworkUnavailable
from upright360.engine.jobs.plan import Task

if TYPE_CHECKING:
    from upright360.engine.upright.estimate import Estimate

__all__ = ["DestinationError", "Failed", "level_many"]

_MOST_IN_FLIGHT = 8
_MOST_SHARED_BYTES = 6e9  # files as large as that keep every core busy one at a time
_POLL_S = 0.05


@dataclass(frozen=True)
class Failed:
    source: Path
    message: str
    skipped: bool = False
    """A flat photo that was only met in a folder, which is no fault."""


def level_many(
    tasks: Sequence[Task],
    *,
    options: ExportOptions = ExportOptions(),  # noqa: B008 (it is frozen)
    leveller: LevellerSource = None,
    same_rotation: bool = False,
    find_sets: bool = True,
    protected: Iterable[AnyPath] = (),
    memory_bytes: int | None = None,
    progress: Progress | None = None,
    cancelled: CancelCheck | None = None,
) -> Generator[Levelled | Failed, None, None]:
    """Yields an outcome for each task as it finishes. The callbacks run on the calling thread.

    Tasks without a correction are estimated: each bracket as one, or all as one with
    `same_rotation`. `memory_bytes` defaults to what is free. What would fail every file raises
    `UprightError`, and `DestinationError` if it is the output folder.
    """
    _refuse_collisions(tasks)
    sources = [task.source for task in tasks]
    beside = (sidecar for path in sources for sidecar in sidecars(path))
    inputs = Inputs([*sources, *beside, *as_paths(protected)])
    batch = _Batch(options, inputs, LazyLeveller(leveller), _Budget(memory_bytes))
    with _folders(tasks):
        automatic = [task for task in tasks if task.correction is None]
        paths = [task.source for task in automatic]
        if len(paths) > 1 and (same_rotation or find_sets):
            sets = [tuple(paths)] if same_rotation else brackets.find_brackets(paths, cancelled)
            for frames in sets:
                batch.share_estimate(frames, automatic[0].kind)
        yield from batch.run(tasks, progress, cancelled)


def _refuse_collisions(tasks: Sequence[Task]) -> None:
    names = set()
    for task in tasks:
        if name_key(task.destination) in names:
            raise UprightError(f"{task.destination}: two files would be given this name.")
        names.add(name_key(task.destination))


@contextmanager
def _folders(tasks: Sequence[Task]) -> Iterator[None]:
    """All are made and tried before the work starts, so one that is missing later has vanished."""
    made: list[Path] = []
    try:
        for folder in dict.fromkeys(task.destination.parent for task in tasks):
            made[:0] = output.prepare_folder(folder)
            output.sweep(folder)
        yield
    finally:
        output.remove_if_empty(made)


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
        self, options: ExportOptions, inputs: Inputs, leveller: LazyLeveller, budget: _Budget
    ) -> None:
        self._options, self._inputs = options, inputs
        self._leveller, self._budget = leveller, budget
        self._shared: dict[Path, SharedEstimate] = {}
        self._stop = threading.Event()
        self._shares_done: dict[int, float] = {}

    def share_estimate(self, frames: tuple[Path, ...], kind: Kind | None) -> None:
        lock = threading.Lock()
        result: list[Estimate] = []

        def get() -> Estimate:
            with lock:
                if not result:
                    stopped = self._stop.is_set
                    leveller = self._leveller.get(stopped)
                    result.append(
                        brackets.estimate_set(frames, leveller, kind=kind, cancelled=stopped)
                    )
            return result[0]

        names = b"/".join(sorted(os.fsencode(frame.name) for frame in frames))
        shared = SharedEstimate(hashlib.sha256(names).hexdigest()[:12], get)
        self._shared.update(dict.fromkeys(frames, shared))

    def run(
        self, tasks: Sequence[Task], progress: Progress | None, cancelled: CancelCheck | None
    ) -> Iterator[Levelled | Failed]:
        workers = min(cv2.getNumThreads() + 1, _MOST_IN_FLIGHT)
        waiting, finished = enumerate(tasks), 0
        running: dict[Future[Levelled | Failed], int] = {}
        fatal: BaseException | None = None
        with ThreadPoolExecutor(workers) as pool:
            try:
                while finished < len(tasks) and (running or not fatal):
                    if not fatal and cancelled and cancelled():
                        fatal = Cancelled()
                        self._stop.set()
                    while not fatal and len(running) < 2 * workers and (job := next(waiting, None)):
                        running[pool.submit(self._level, *job)] = job[0]
                    # After a stop, files that were written meanwhile are still reported.
                    for future in wait(running, _POLL_S, FIRST_COMPLETED).done:
                        self._shares_done.pop(running.pop(future), None)
                        if error := future.exception():
                            fatal = fatal or error
                            self._stop.set()
                        else:
                            finished += 1
                            yield future.result()
                    if progress:
                        progress((finished + sum(list(self._shares_done.values()))) / len(tasks))
            finally:
                self._stop.set()
        if fatal and finished < len(tasks):
            raise fatal

    def _level(self, number: int, task: Task) -> Levelled | Failed:
        stop_if(self._stop.is_set)
        shared = self._shared.pop(task.source, None)
        try:
            job = FileJob(
                task, self._options, self._inputs, self._leveller, shared, self._stop.is_set
            )
            if done := job.earlier_result():
                return done
            with self._budget.holding(task.source, job.memory_needed):
                return job.run(lambda share: self._shares_done.__setitem__(number, share))
        except (DestinationError, NetworkUnavailable):
            raise
        except UprightError as error:
            skipped = isinstance(error, NotAPanorama) and not task.named
            return Failed(task.source, str(error), skipped)
