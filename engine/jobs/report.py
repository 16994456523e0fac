"""A batch's results as CSV, one row a file."""

from __future__ import annotations

import csv
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from upright360.engine.files import output
from upright360.engine.jobs.task import Failed, Levelled

VERSION = 2
_FIRST_COLUMNS = (
    *("file", "output", "status", "pitch", "roll", "yaw"),
    *("uncertainty", "needs_review", "message", "report_version"),
)
"""Those of version 1. Later versions append theirs."""
COLUMNS = (*_FIRST_COLUMNS, "outcome", "reason")


@contextmanager
def csv_report(path: Path, overwrite: bool) -> Iterator[Callable[[Levelled | Failed], None]]:
    """Gives a function that adds a row. A batch that is stopped still leaves its report."""

    @contextmanager
    def checked() -> Iterator[None]:
        if output.exists(path) and not (overwrite or _is_report(path)):
            raise output.AlreadyExists(path)
        yield

    with checked():
        output.prepare_folder(path.parent)
    stopped: BaseException | None = None
    with output.atomic_output(path, overwrite=True, publishing=checked()) as file:
        text = io.TextIOWrapper(file, "utf-8", "backslashreplace", newline="")
        writer = csv.DictWriter(text, COLUMNS)
        writer.writeheader()
        try:
            yield lambda result: writer.writerow(_row(result))
        except BaseException as error:
            stopped = error
        text.detach()
    if stopped:
        raise stopped


def _is_report(path: Path) -> bool:
    """Running a job again replaces its report."""
    headings = [",".join(columns).encode() + b"\r\n" for columns in (_FIRST_COLUMNS, COLUMNS)]
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return file.readline(1000) in headings
    except OSError:
        return False


def _row(result: Levelled | Failed) -> dict[str, object]:
    row: dict[str, object] = {"file": _text(result.source), "report_version": VERSION}
    if isinstance(result, Failed):
        status = "skipped" if result.skipped else "failed"
        return row | {"status": status, "message": _text(result.message)}
    correction, uncertainty = result.correction, result.uncertainty_deg
    return row | {
        "output": _text(result.destination),
        "status": "already done" if result.already_done else "exported",
        "pitch": f"{correction.tilt.pitch_deg:z.3f}",
        "roll": f"{correction.tilt.roll_deg:z.3f}",
        "yaw": f"{correction.yaw_deg:z.3f}",
        "uncertainty": "" if uncertainty is None else f"{uncertainty:.3f}",
        "needs_review": "true" if result.needs_review else "false",
        "message": _text(" ".join(result.notices)),
        "outcome": result.outcome or "",
        "reason": _text(result.reason),
    }


def _text(value: object) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    text = str(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
