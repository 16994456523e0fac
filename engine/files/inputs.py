"""Recognises a job's inputs, under whatever name or link an output would reach them."""

from __future__ import annotations

import hashlib
import os
import stat
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from os import PathLike
from pathlib import Path

from upright360.engine.errors import UprightError


def name_key(path: str | PathLike[str]) -> str:
    """Cards, macOS and Windows take names that differ only in case or accents' coding as one."""
    return unicodedata.normalize("NFC", os.fspath(path)).casefold()


class Inputs:
    """The files that a job must not replace.

    A file's number is not enough: exFAT through FUSE gives each spelling of a name its own, and a
    share that is mounted twice has two. So an input is known by its name and its content as well.
    """

    def __init__(self, paths: Iterable[str | PathLike[str]]) -> None:
        self._marks: set[str | int] = set()
        self._by_size: defaultdict[int, list[str]] = defaultdict(list)
        self._digests: dict[int, set[bytes | None]] = {}
        for path in map(os.path.realpath, paths):
            if status := _status(path):
                self._marks |= _marks(path, status)
                self._by_size[status.st_size].append(path)

    def __contains__(self, path: Path) -> bool:
        # Resolved first: "new/../a.jpg" leads nowhere now, but will once the folder is made.
        real = os.path.realpath(path)
        if (status := _status(real)) is None:
            return False
        if self._marks & _marks(real, status):
            return True
        size = status.st_size
        if not size or size not in self._by_size:
            return False
        if size not in self._digests:
            self._digests[size] = set(map(_digest, self._by_size[size])) - {None}
        return _digest(real) in self._digests[size]

    def refuse(self, destination: Path) -> None:
        if destination in self:
            raise UprightError(
                f"{destination}: this is an input, or cannot be told from one, "
                "and inputs are never replaced."
            )


def same_folder(first: str | PathLike[str], second: str | PathLike[str]) -> bool:
    """Names that fold alike are one folder if they list the same files, with the same times."""
    one, other = os.path.realpath(first), os.path.realpath(second)
    with suppress(OSError):
        if (number := _number(os.stat(one))) and number == _number(os.stat(other)):  # noqa: PTH116
            return True
        return name_key(one) == name_key(other) and _listing(one) == _listing(other)
    return False


def _status(path: str) -> os.stat_result | None:
    with suppress(OSError):
        if stat.S_ISREG((status := Path(path).stat()).st_mode):
            return status
    return None


def _number(status: os.stat_result) -> int:
    """Some network drives give every file the number 0."""
    return status.st_ino and status.st_dev << 128 | status.st_ino


def _marks(real_path: str, status: os.stat_result) -> set[str | int]:
    return {name_key(real_path), _number(status) or real_path}


def _digest(path: str) -> bytes | None:
    with suppress(OSError), Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
    return None


def _listing(folder: str) -> set[tuple[str, int]]:
    with os.scandir(folder) as entries:
        return {(entry.name, entry.stat(follow_symlinks=False).st_mtime_ns) for entry in entries}
