"""What the commands print: results on standard output, and all else on standard error."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TextIO

from upright360.app import process
from upright360.engine.errors import UprightError


@contextmanager
def results_only() -> Iterator[TextIO]:
    """Gives standard output, and meanwhile sends every thread's `print` to standard error.

    OpenEXR's binding prints about a corrupt block, which would break a reader of the results.
    """
    results = sys.stdout
    with redirect_stdout(sys.stderr):
        yield results


def say(line: str, stream: TextIO | None = None) -> None:
    """One line, on standard error by default, whatever a file name or tag in it holds.

    Results that cannot be written stop the command; remarks are only dropped.
    """
    stream = stream or sys.stderr
    # A terminal would obey control characters.
    line = "".join(c if c.isprintable() or c > "\x9f" else repr(c)[1:-1] for c in line)
    encoding = getattr(stream, "encoding", None) or "utf-8"
    try:
        print(line.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
    except OSError as error:
        discard(stream)
        if stream is not sys.stderr:
            lost = UprightError(f"Stopped, as the results cannot be written ({error.strerror}).")
            process.stop(error if isinstance(error, BrokenPipeError) else lost)


def discard(stream: TextIO) -> None:
    """From now on. Python would otherwise fail again when it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
