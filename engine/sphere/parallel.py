"""Spreads the pieces of one large image job over the processor's cores."""

import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

import cv2

from upright360.engine.errors import CancelCheck, Progress, stop_if

Piece = TypeVar("Piece")

_LEAST_PIXELS = 600_000  # below this, starting threads costs more than they save
_MOST_THREADS = 8  # beyond this they queue for the interpreter's lock


def for_each(
    work: Callable[[Piece], None],
    pieces: Sequence[Piece],
    pixel_count: int,
    progress: Progress | None = None,
    cancelled: CancelCheck | None = None,
) -> None:
    """Call `work` on every piece. The callbacks run on the calling thread only.

    The number of threads follows `cv2.setNumThreads`.
    """
    waiting = iter(enumerate(pieces))
    failures: list[BaseException] = []

    def drain(report: bool) -> None:
        try:
            for done, piece in waiting:
                if failures:
                    return
                if report:
                    stop_if(cancelled)
                    if progress:
                        progress(done / len(pieces))
                work(piece)
        except BaseException as error:
            failures.append(error)

    count = min(cv2.getNumThreads(), _MOST_THREADS) if pixel_count >= _LEAST_PIXELS else 1
    helpers = [threading.Thread(target=drain, args=(False,)) for _ in range(count - 1)]
    for helper in helpers:
        helper.start()
    drain(report=True)
    for helper in helpers:
        helper.join()
    if failures:
        raise failures.pop(0)
    if progress:
        progress(1.0)
