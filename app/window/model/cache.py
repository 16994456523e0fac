"""Estimates kept between runs. Nothing here is precious: what cannot be used is made again."""

from __future__ import annotations

import hashlib
import zlib
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from platformdirs import user_cache_path

from upright360.engine import __version__
from upright360.engine.errors import UprightError
from upright360.engine.upright import packing
from upright360.engine.upright.estimate import Estimate
from upright360.resources import LEVELLING_WEIGHTS

FORMAT_VERSION = 1
LIMIT_BYTES = 500_000_000


def default_folder() -> Path:
    return user_cache_path("upright360", appauthor=False) / "estimates"


class EstimateCache:
    """One file for each estimate. It reads the disk, so it is for a lane."""

    def __init__(
        self, folder: Path, weights: Path | None = None, limit_bytes: int = LIMIT_BYTES
    ) -> None:
        self._folder, self._weights, self._limit_bytes = folder, weights, limit_bytes
        self._room_bytes = 0

    def load(self, subject: object) -> Estimate | None:
        """The `repr` of `subject` must hold all that the estimate was made from."""
        with suppress(OSError, zlib.error, UprightError):
            path = self._path(subject)
            estimate = packing.from_bytes(zlib.decompress(path.read_bytes()))
            path.touch()
            return estimate
        return None

    def save(self, subject: object, estimate: Estimate) -> None:
        data = zlib.compress(packing.to_bytes(estimate), 1)  # its checksum shows a broken write
        with suppress(OSError):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._path(subject).write_bytes(data)
            self._room_bytes -= len(data)
            if self._room_bytes < 0:
                self._make_room()

    @cached_property
    def _maker(self) -> tuple[int, str, str]:
        with (self._weights or LEVELLING_WEIGHTS).open("rb") as weights:
            return FORMAT_VERSION, __version__, hashlib.file_digest(weights, "sha256").hexdigest()

    def _path(self, subject: object) -> Path:
        name = hashlib.sha256(ascii((self._maker, subject)).encode()).hexdigest()[:32]
        return self._folder / f"{name}.estimate"

    def _make_room(self) -> None:
        """Delete the longest unused, until a tenth is free."""
        files = {path: path.stat() for path in self._folder.glob("*.estimate")}
        self._room_bytes = self._limit_bytes - sum(status.st_size for status in files.values())
        for path in sorted(files, key=lambda path: files[path].st_mtime_ns):
            if self._room_bytes >= self._limit_bytes / 10:
                break
            path.unlink(missing_ok=True)
            self._room_bytes += files[path].st_size
