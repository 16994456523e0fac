"""The store's table of logos and retouched pixels. Each is kept once, however many use it."""

from __future__ import annotations

import json
import re
import sqlite3
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from upright360.engine.errors import UprightError
from upright360.engine.finish.stored import Pixels

_SCHEMA = """CREATE TABLE IF NOT EXISTS pixels (
    digest TEXT PRIMARY KEY, unused_since REAL, data BLOB NOT NULL
)"""
_KEPT_UNUSED_S = 30 * 24 * 3600  # an open window may still undo its way back to one


def to_json(value: Any, database: sqlite3.Connection) -> str:
    """Saves any `Pixels` in the value, and names them by their digest."""

    def saved(pixels: Pixels) -> dict[str, str]:
        database.execute(_SCHEMA)
        row = "SELECT unused_since FROM pixels WHERE digest = ?"
        if (found := database.execute(row, [pixels.digest]).fetchone()) is None:
            _sweep(database)
            database.execute(
                "INSERT INTO pixels VALUES (?, NULL, ?)", [pixels.digest, pixels.read()]
            )
        elif found[0] is not None:
            database.execute(
                "UPDATE pixels SET unused_since = NULL WHERE digest = ?", [pixels.digest]
            )
        return {"npz": pixels.digest}

    return json.dumps(value, default=saved)


def from_json(text: str, store: Path) -> Any:
    def revived(value: dict[str, Any]) -> Any:
        digest = value.get("npz")
        return Pixels(digest, partial(_read, store, digest)) if digest else value

    return json.loads(text, object_hook=revived)


def _read(store: Path, digest: str) -> bytes:
    """On a connection of its own, as any thread may ask."""
    try:
        with closing(sqlite3.connect(f"{store.absolute().as_uri()}?mode=rw", uri=True)) as database:
            ((data,),) = database.execute("SELECT data FROM pixels WHERE digest = ?", [digest])
    except (sqlite3.Error, ValueError) as error:
        raise UprightError(f"{store}: a stored logo or retouch cannot be read.") from error
    return data


def _sweep(database: sqlite3.Connection) -> None:
    rows = database.execute("SELECT value FROM adjustments WHERE value LIKE '%\"npz\"%'")
    used = {digest for (text,) in rows for digest in re.findall(r'"npz": "(\w+)"', text)}
    now = time.time()
    for digest, since in database.execute("SELECT digest, unused_since FROM pixels").fetchall():
        if (digest in used) != (since is None):
            mark = None if digest in used else now
            database.execute("UPDATE pixels SET unused_since = ? WHERE digest = ?", [mark, digest])
        elif since is not None and now - since > _KEPT_UNUSED_S:
            database.execute("DELETE FROM pixels WHERE digest = ?", [digest])
