"""Comments and descriptions, in which street-level apps keep a pose and a position as JSON."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from upright360.engine.files.metadata.blocks import Extra, Metadata, Notices, edit_exif
from upright360.engine.files.metadata.text import as_text

Edit = Callable[[str], str]

TECHNICAL_XMP = ("GPano:", "upright360:", "hdrgm:", "crs:", "crd:", "aux:", "darktable:")
"""Geometry and development settings, whose lists of numbers are no prose."""


def edit_comments(metadata: Metadata, edit: Edit, notices: Notices) -> Metadata:
    """Every free text, wherever the format keeps it. What `edit` leaves alone keeps its bytes."""

    def edited(extra: Extra) -> Extra:
        old = as_text(extra.text).rstrip("\0")
        return (
            extra.with_text(new.encode())
            if extra.with_text and (new := edit(old)) != old
            else extra
        )

    free = metadata.xmp.without(*TECHNICAL_XMP).rewritten(lambda _, text: edit(text))
    xmp = metadata.xmp.updated(free.properties)
    metadata = replace(metadata, xmp=xmp, extras=tuple(map(edited, metadata.extras)))
    return edit_exif(metadata, lambda exif: exif.edit_texts(edit), notices)


def in_json(edit: Callable[[dict[str, Any]], dict[str, Any]]) -> Edit:
    """Applies `edit` to each object of a text that is JSON."""

    def edit_text(text: str) -> str:
        if not text.lstrip().startswith(("{", "[")):
            return text
        try:
            old, new = json.loads(text), json.loads(text, object_hook=edit)
        except (ValueError, RecursionError):
            return text
        return text if repr(new) == repr(old) else json.dumps(new, separators=(",", ":"))

    return edit_text
