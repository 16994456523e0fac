"""A file's bytes, read at one moment, and the stamp that shows whether it has changed since."""

from __future__ import annotations

import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from upright360.engine.errors import UprightError

Stamp = tuple[int, ...]
"""Differs whenever a file has been written or replaced."""


def stamp_of(path: Path) -> Stamp | None:
    """None if the file is not there."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ino


def lasting(stamp: Stamp | None) -> Stamp:
    """Without the file's number, which cards and network drives give anew at each mount."""
    return (stamp or ())[:2]


def require_unchanged(path: Path, stamp: Stamp | None) -> None:
    if lasting(stamp_of(path)) != lasting(stamp):
        raise UprightError(f"{path}: it has changed or gone since it was first read.")


@dataclass(frozen=True, eq=False)
class SourceFile:
    """All of an export comes from these bytes, so it cannot mix two versions of a file."""

    path: Path
    data: bytes = field(repr=False)
    status: os.stat_result

    @classmethod
    def read(cls, path: Path, stamp: Stamp | None = None) -> SourceFile:
        """With a `stamp`, only the file that had it will do."""
        stamp = stamp or stamp_of(path)
        with open_file(path) as file:
            source = cls(path, file.read(), os.fstat(file.fileno()))
        require_unchanged(path, stamp)
        return source

    def digest(self) -> str:
        return hashlib.sha256(self.data).hexdigest()


@contextmanager
def open_file(path: Path) -> Iterator[BinaryIO]:
    """What the system refuses inside the `with` becomes `UprightError`."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            what = "a folder" if path.is_dir() else "not a regular file"
            raise UprightError(f"{path}: this is {what}.")
        with path.open("rb") as file:
            yield file
    except FileNotFoundError:
        raise UprightError(f"{path}: there is no such file.") from None
    except OSError as error:
        raise UprightError(f"{path}: it cannot be read ({error.strerror}).") from error
