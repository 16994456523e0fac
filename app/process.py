"""What the program sets for its whole process. The engine leaves all of this alone."""

from __future__ import annotations

import atexit
import gc
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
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
    # NumPy's matrices are small here, and its threads spin while they wait for a busy core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Or torch hands some CUDA operators to Triton, which fails where there is no C compiler.
    os.environ.setdefault("TORCH_DISABLE_NATIVE_JIT", "1")
    atexit.register(gc.freeze)  # spares the last search for garbage


def with_quick_exit(work: Callable[[], int]) -> int:
    """The status of `work`, with which the process ends once threads and exit handlers are done.

    That spares taking torch apart object by object, which is a tenth of an automatic `level`.
    """
    statuses: list[int] = []

    @atexit.register  # first, so it runs last
    def leave() -> None:
        # Qt saves settings as it is taken apart.
        if statuses and "PySide6" not in sys.modules:
            for stream in filter(None, (sys.stdout, sys.stderr)):
                stream.flush()
            os._exit(statuses[0])

    statuses.append(work())
    return statuses[0]


@contextmanager
def stopped_by_signals() -> Iterator[None]:
    """A kill, a closed terminal and any number of Ctrl-Cs are all as one Ctrl-C.

    Later ones are ignored until the process ends, as they would break into the tidying up.
    """

    def ignore() -> None:
        for number in before:
            signal.signal(number, lambda *_: None)

    def handle(*_: object) -> None:
        ignore()
        stop(KeyboardInterrupt())

    names = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    # One that nohup has set aside stays so.
    before = {n: signal.getsignal(n) for n in numbers if signal.getsignal(n) is not signal.SIG_IGN}
    for number, handler in before.items():
        signal.signal(number, handle)
        atexit.register(signal.signal, number, signal.SIG_IGN)  # Python would put the default back
        if sys.platform != "win32":  # a pool ends its workers with these signals
            os.register_at_fork(after_in_child=partial(signal.signal, number, handler))
    try:
        yield
    finally:
        ignore()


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
        gc.freeze()
        gc.unfreeze()  # they are now of the oldest generation, which is seldom searched
        if was_on:
            gc.enable()


class QuickFactory(LevellerFactory):
    def __call__(self) -> Leveller:
        with collector_paused():
            return super().__call__()
