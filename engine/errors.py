"""What the engine raises on purpose, and the callbacks that its long calls take."""

from collections.abc import Callable

Progress = Callable[[float], None]
"""Called with the share of the job that is done, from 0 to 1."""

CancelCheck = Callable[[], bool]
"""Polled during a job; returning True makes the job raise `Cancelled`."""


class UprightError(Exception):
    """Bad input or a failed write. The message is one sentence that names the file and cause."""


class Cancelled(Exception):
    """The caller's cancel check asked the job to stop."""


def stop_if(cancelled: CancelCheck | None) -> None:
    if cancelled is not None and cancelled():
        raise Cancelled
