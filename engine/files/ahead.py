"""Decodes a file on another core while the program is still importing what will export it."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from upright360.engine.errors import UprightError
from upright360.engine.files.picture import Picture
from upright360.engine.files.read import read_header, read_picture
from upright360.engine.files.source import SourceFile, stamp_of


class ReadAhead:
    def __init__(self, path: Path) -> None:
        self.stamp = stamp_of(path)
        pool = ThreadPoolExecutor(1)
        self._pending = [pool.submit(self._read, path)]
        pool.shutdown(wait=False)

    def take(self) -> tuple[SourceFile, Picture] | None:
        """Only once, so that this holds no memory. None leaves the job to find what is wrong."""
        with suppress(UprightError, MemoryError):
            return self._pending.pop().result() if self._pending else None
        return None

    def _read(self, path: Path) -> tuple[SourceFile, Picture]:
        read_header(path)  # what is no picture is not read whole
        source = SourceFile.read(path, self.stamp)
        return source, read_picture(source)
