"""What the program sets for its whole process. The engine leaves all of this alone."""

from __future__ import annotations

import atexit
import gc
import itertools
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from upright360.engine.errors import Cancelled
from upright360.engine.jobs.loader import LevellerFactory

if TYPE_CHECKING:
    from upright360.engine.upright.leveller import Leveller

_polls: list[list[BaseException]] = []
"""For each `polled_stop` that is open, the reasons to stop that it has been given."""


def take_over() -> None:
    # By default torch's idle threads spin, on the cores that other files are using.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    atexit.register(gc.freeze)  # spares the last search for garbage


def stop_on_signals() -> None:
    """A kill, a closed terminal and any number of Ctrl-Cs are all as one Ctrl-C."""
    count = itertools.count()

    def handle(*_: object) -> None:
        if next(count) == 0:  # later ones would break into the tidying up
            stop(KeyboardInterrupt())

    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) is not signal.SIG_IGN:  # as nohup leaves it
            signal.signal(number, handle)
            atexit.register(signal.signal, number, signal.SIG_IGN)


def stop(reason: BaseException) -> None:
    """Raises `reason`: now, or at the end of `polled_stop`."""
    if not _polls:
        raise reason
    _polls[-1].append(reason)


@contextmanager
def polled_stop() -> Iterator[Callable[[], bool]]:
    """Gives a cancel check, for work that must account for what it has done before it stops."""
    reasons: list[BaseException] = []
    _polls.append(reasons)
    try:
        with suppress(Cancelled):
            yield lambda: bool(reasons)
    finally:
        _polls.pop()
    if reasons:
        raise reasons[0]


@contextmanager
def collector_paused() -> Iterator[None]:
    """For large imports: they make many lasting objects, and searching those is slow."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class QuickFactory(LevellerFactory):
    def __call__(self) -> Leveller:
        with collector_paused():
            return super().__call__()
