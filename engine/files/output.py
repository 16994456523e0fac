"""Puts files in place whole or not at all."""

from __future__ import annotations

import errno
import os
import platform
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from upright360.engine.errors import UprightError

_HOST = zlib.crc32(os.fsencode(platform.node()))
_TEMPORARY = re.compile(rf"\.upright360-{_HOST:08x}-(\d+)-[0-9a-f]+\.tmp")
_FOLDER_ERRORS: set[int | None] = {errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.ENOENT}
_FOLDER_ERRORS |= {errno.ENODEV, errno.EIO, errno.ENOTDIR, errno.ESTALE}
_FOLDER_ERRORS.add(None)  # NumPy gives a short write no number


class DestinationError(UprightError):
    """The output folder cannot be written, is full, or is gone: no other file would fare better."""


def exists(path: Path) -> bool:
    """A broken link counts, and a name that the system rejects does not."""
    return os.path.lexists(path)


def already_exists(path: Path, why: str = "") -> UprightError:
    return UprightError(
        f"{path}: this file already exists{why}; choose another name, or overwrite it."
    )


def prepare_folder(folder: Path) -> list[Path]:
    """Make it, and prove that it can be written.

    Returns the folders that were made, innermost first.
    """
    made = [one for one in (folder, *folder.parents) if not exists(one)]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        probe = _temporary(folder)
        probe.touch(exist_ok=False)
        probe.unlink()
    except OSError as error:
        cause = "a file has that name" if error.errno == errno.EEXIST else error.strerror
        raise DestinationError(f"{folder}: this folder cannot be written ({cause}).") from error
    return made


def sweep(folder: Path) -> None:
    """Delete the temporaries of this computer's runs that were killed."""
    with suppress(OSError), os.scandir(folder) as listing:
        for entry in listing:
            if name := _TEMPORARY.fullmatch(entry.name):
                import psutil

                if not psutil.pid_exists(int(name[1])):
                    Path(entry).unlink(missing_ok=True)


def remove_if_empty(folders: Iterable[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()


def _temporary(folder: Path) -> Path:
    return folder / f".upright360-{_HOST:08x}-{os.getpid()}-{os.urandom(6).hex()}.tmp"


@contextmanager
def atomic_output(path: Path, *, overwrite: bool) -> Iterator[BinaryIO]:
    """A temporary file that takes the name `path` once the `with` has ended well."""
    if exists(path) and not (os.path.isfile(path) or os.path.islink(path)):  # noqa: PTH113, PTH114
        raise UprightError(f"{path}: this is a folder or a device, not a file.")
    temporary = _temporary(path.parent)
    try:
        with temporary.open("x+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        _publish(temporary, path, overwrite)
    except FileExistsError:
        raise already_exists(path) from None
    except OSError as error:
        if error.errno in _FOLDER_ERRORS:
            cause = {errno.ENOENT: "it is gone", None: "it is full"}.get(
                error.errno, error.strerror
            )
            message = f"{path.parent}: this folder cannot be written ({cause})."
            raise DestinationError(message) from error
        raise UprightError(f"{path}: it cannot be written ({error.strerror}).") from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def _publish(temporary: Path, path: Path, overwrite: bool) -> None:
    if not overwrite:
        try:
            return os.link(temporary, path)  # fails if the name was taken meanwhile
        except OSError:  # memory cards have no links
            if exists(path):
                raise FileExistsError from None
    temporary.replace(path)
