"""Adjustments on disk. docs/stored-data.md describes the format."""

from __future__ import annotations

import itertools
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from platformdirs import user_data_path

from upright360.engine.errors import UprightError
from upright360.engine.jobs import pixel_table
from upright360.engine.jobs.adjustment import CODECS, Adjustment

Value = TypeVar("Value")

FORMAT_VERSION = 1
_PRESETS = "presets"  # in place of a picture's key; each of its fields is one preset
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS adjustments (
    picture TEXT, field TEXT, value TEXT NOT NULL, PRIMARY KEY (picture, field)
) WITHOUT ROWID;
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


def default_path() -> Path:
    return user_data_path("upright360", appauthor=False) / "adjustments.sqlite"


def _adjustment(rows: Iterable[tuple[str, str]], path: Path) -> Adjustment:
    known = {name: pixel_table.from_json(value, path) for name, value in rows if name in CODECS}
    return Adjustment(**{name: CODECS[name][1](value) for name, value in known.items()})


class Store:
    """One row for each field of each picture, so that two windows overwrite as little as can be."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._database: sqlite3.Connection | None = None
        self._seen_version: int | None = None

    def load(self, key: str) -> Adjustment:
        with self._open("read") as database:
            rows = database.execute("SELECT field, value FROM adjustments WHERE picture = ?", [key])
            return _adjustment(rows, self.path)

    def load_all(self) -> dict[str, Adjustment]:
        """By key, without the record of exports. A picture that has nothing else is left out."""
        with self._open("read") as database:
            rows = database.execute(
                "SELECT * FROM adjustments WHERE field != 'exports' AND picture != ? "
                "ORDER BY picture",
                [_PRESETS],
            )
            by_key = itertools.groupby(rows, lambda row: row[0])
            return {key: _adjustment((row[1:] for row in own), self.path) for key, own in by_key}

    def save(self, changes: Mapping[str, Mapping[str, Any]]) -> None:
        """Write the named fields of each picture, all or none."""
        with self._open("saved") as database:
            for key, fields in changes.items():
                for name, value in fields.items():
                    if value == getattr(Adjustment, name):
                        database.execute(
                            "DELETE FROM adjustments WHERE picture = ? AND field = ?", [key, name]
                        )
                    else:
                        text = pixel_table.to_json(CODECS[name][0](value), database)
                        database.execute(
                            "REPLACE INTO adjustments VALUES (?, ?, ?)", [key, name, text]
                        )

    def load_presets(self, decode: Callable[[Any], Value]) -> dict[str, Value]:
        with self._open("read") as database:
            rows = database.execute("SELECT * FROM adjustments WHERE picture = ?", [_PRESETS])
            return {name: decode(pixel_table.from_json(text, self.path)) for _, name, text in rows}

    def save_preset(self, name: str, value: Any) -> None:
        """None removes it."""
        with self._open("saved") as database:
            row = [_PRESETS, name]
            database.execute("DELETE FROM adjustments WHERE picture = ? AND field = ?", row)
            if value is not None:
                text = pixel_table.to_json(value, database)
                database.execute("INSERT INTO adjustments VALUES (?, ?, ?)", [*row, text])

    def changed_elsewhere(self) -> bool:
        """Whether another window may have written since the last call."""
        with self._open("read") as database:
            before = self._seen_version
            (self._seen_version,) = database.execute("PRAGMA data_version").fetchone()
            return before != self._seen_version

    def close(self) -> None:
        if self._database is not None:
            self._database.close()
            self._database = None

    @contextmanager
    def _open(self, verb: str) -> Iterator[sqlite3.Connection]:
        try:
            if self._database is None:
                self._database = self._connect()
            with self._database:
                yield self._database
        except (sqlite3.Error, OSError, ValueError, TypeError, KeyError) as error:
            raise UprightError(
                f"Adjustments cannot be {verb}: {self.path} is left as it is ({error})."
            ) from error

    def _connect(self) -> sqlite3.Connection:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        database = sqlite3.connect(self.path, timeout=1)
        try:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise ValueError("a newer upright360 wrote it")
            # With a write-ahead log, a commit survives a kill without waiting for the disk.
            database.execute("PRAGMA synchronous = NORMAL")
            if version == 0:
                database.execute("PRAGMA journal_mode = WAL")
                database.executescript(_SCHEMA)
        except BaseException:
            database.close()
            raise
        return database
