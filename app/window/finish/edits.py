"""The changes that a user makes to a picture's finishing, each one step to undo."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from upright360.app.window.model.document import Document
from upright360.app.window.model.entry import Entry
from upright360.engine.finish.finisher import covers_patch
from upright360.engine.finish.finishing import Finishing

_SHARED = ("nadir", "nadir_size_deg", "nadir_turn_deg", "nadir_at", "mend_seam", "no_location")


def finish(document: Document, text: str, gesture: object | None = None, **fields: Any) -> None:
    if entry := document.current:
        document.adjust(text, gesture, finishing=replace(entry.adjustment.finishing, **fields))


def shareable(finishing: Finishing) -> dict[str, Any]:
    """What suits every picture from one tripod. The rest belongs to one scene."""
    return {name: getattr(finishing, name) for name in _SHARED}


def has_nadir(entry: Entry, finishing: Finishing) -> bool:
    return covers_patch(entry.crop, finishing)


def copy_to(document: Document, entries: Sequence[Entry]) -> int:
    """Gives them the current picture's. Returns how many have no nadir for its patch."""
    assert document.current
    fields = shareable(document.current.adjustment.finishing)
    wishes, without = {}, 0
    for entry in (entry for entry in entries if entry.is_panorama):
        finishing = replace(entry.adjustment.finishing, **fields)
        if finishing.has_patch and not has_nadir(entry, finishing):
            finishing, without = replace(finishing, nadir=None), without + 1
        wishes[entry] = {"finishing": finishing}
    document.edit("Copy Finishing", wishes)
    return without
