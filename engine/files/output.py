"""Puts files in place whole or not at all."""

from __future__ import annotations

import errno
import os
import platform
import re
import sys
import threading
import zlib
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from upright360.engine.errors import UprightError

_HOST = zlib.crc32(os.fsencode(platform.node()))
_TEMPORARY = re.compile(rf"\.upright360-{_HOST:08x}-(\d+)-[0-9a-f]+\.tmp")
_FOLDER_ERRORS: set[int | None] = {errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.ENOENT}
_FOLDER_ERRORS |= {errno.ENODEV, errno.EIO, errno.ENOTDIR, errno.ESTALE}
_FOLDER_ERRORS.add(None)  # NumPy gives a short write no number
_NAME_ERRORS = (errno.ENOENT, errno.EINVAL, errno.EILSEQ)  # exFAT through FUSE answers ENOENT
_BAD_NAME = "the disk does not allow this name"
_THREADS_TURN = threading.Lock()


class DestinationError(UprightError):
    """The output folder cannot be written, is full, or is gone: no other file would fare better."""


class AlreadyExists(UprightError):
    def __init__(self, path: Path, why: str = "") -> None:
        super().__init__(path, why)

    def __str__(self) -> str:
        path, why = self.args
        return f"{path}: this file already exists{why}; choose another name, or overwrite it."


def exists(path: Path) -> bool:
    """A broken link counts, and a name that the system rejects does not."""
    return os.path.lexists(path)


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
        causes: dict[int | None, str] = {errno.EEXIST: "a file has that name"}
        cause = (causes | dict.fromkeys(_NAME_ERRORS, _BAD_NAME)).get(error.errno, error.strerror)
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
def folder_lock(folder: Path) -> Iterator[None]:
    """Runs on this computer take turns inside the `with`. A kill frees the lock."""
    with _THREADS_TURN, ExitStack() as stack:
        if sys.platform == "win32":  # where a folder cannot be locked itself
            import tempfile

            from filelock import FileLock

            stack.enter_context(FileLock(Path(tempfile.gettempdir(), "upright360.lock")))
        else:
            import fcntl

            with suppress(OSError):  # some network drives have no locks
                descriptor = os.open(folder, os.O_RDONLY)
                stack.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


@contextmanager
def atomic_output(
    path: Path,
    *,
    overwrite: bool,
    like: os.stat_result | None = None,
    publishing: AbstractContextManager[None] | None = None,
) -> Iterator[BinaryIO]:
    """A temporary file that takes the name `path` once the `with` has ended well.

    Nobody may read it who may not read the file that `like` describes. `publishing` is entered
    around the moment when it takes its name.
    """
    if exists(path) and not (os.path.isfile(path) or os.path.islink(path)):  # noqa: PTH113, PTH114
        raise UprightError(f"{path}: this is a folder or a device, not a file.")
    temporary = _temporary(path.parent)
    try:
        with _explained(path):
            with open(temporary, "x+b", opener=partial(_create, like=like)) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            with publishing or nullcontext():
                _publish(temporary, path, overwrite)
    finally:
        with suppress(OSError):
            temporary.unlink()


def _create(path: str, flags: int, like: os.stat_result | None) -> int:
    mode = like.st_mode & 0o666 | 0o600 if like else 0o666
    descriptor = os.open(path, flags, mode)
    with suppress(OSError):  # cards have no owners
        if like and mode & 0o040 and not mode & 0o004:  # only a certain group may read the source
            status = os.fstat(descriptor)
            if status.st_gid != like.st_gid:
                os.fchmod(descriptor, status.st_mode & 0o600)
    return descriptor


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except FileExistsError:
        raise AlreadyExists(path) from None
    except OSError as error:
        cause = error.strerror
        if error.errno in _NAME_ERRORS and os.path.isdir(path.parent):  # noqa: PTH112
            cause = _BAD_NAME
        elif error.errno in _FOLDER_ERRORS:
            cause = {errno.ENOENT: "it is gone", None: "it is full"}.get(error.errno, cause)
            message = f"{path.parent}: this folder cannot be written ({cause})."
            raise DestinationError(message) from error
        raise UprightError(f"{path}: it cannot be written ({cause}).") from error


def _publish(temporary: Path, path: Path, overwrite: bool) -> None:
    if not overwrite:
        try:
            return os.link(temporary, path)  # fails if the name was taken meanwhile
        except OSError:  # memory cards have no links
            if exists(path):
                raise FileExistsError from None
    temporary.replace(path)
