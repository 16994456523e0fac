"""Reading files for the window. Everything here runs on a lane, never on the GUI thread."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from upright360.app.workers import explain
from upright360.engine.errors import UprightError
from upright360.engine.files.colour import is_hdr
from upright360.engine.files.metadata.exif import MAKE, MODEL, Exif
from upright360.engine.files.picture import Kind, Picture
from upright360.engine.files.read import pixel_key, read_picture
from upright360.engine.files.source import Stamp, stamp_of
from upright360.engine.files.tags import Tags
from upright360.engine.jobs import brackets
from upright360.engine.jobs.adjustment import Adjustment
from upright360.engine.sphere.projection import Crop

THUMBNAIL_WIDTH = 256


@dataclass(frozen=True, eq=False)
class Facts:
    """The little that is kept of a picture while it is not on show."""

    kind: Kind
    width: int
    height: int
    crop: Crop
    crop_is_guess: bool
    tags: Tags
    thumbnail: np.ndarray
    depth: str
    """Such as "16-bit float"."""
    is_hdr: bool
    camera: str
    doubts: tuple[str, ...]
    """About its kind."""


@dataclass(frozen=True, eq=False)
class Survey:
    stamp: Stamp | None
    key: str | None
    """Names the pixels. Known even when they are refused, so that a choice of kind can be saved."""
    facts: Facts | None
    problem: str | None = None


def failed_survey(error: Exception) -> Survey:
    """For a read that broke off. Its stamp is empty until the watcher has seen the file."""
    return Survey((), None, None, explain(error))


def _depth(picture: Picture) -> str:
    storage = picture.header.storage
    return f"{storage.bits or 8 * storage.dtype.itemsize}-bit" + " float" * (
        storage.dtype.kind == "f"
    )


def _camera(picture: Picture) -> str:
    exif = Exif(picture.metadata.exif) if picture.metadata.exif else Exif.blank()
    make, model = (exif.file.text(exif.main, tag).strip() for tag in (MAKE, MODEL))
    repeats_make = model.lower().split()[:1] == make.lower().split()[:1]
    return (model if repeats_make else f"{make} {model}").strip()[:60]


def survey(path: Path, adjustment: Adjustment, min_width: int) -> tuple[Survey, Picture | None]:
    stamp, key = stamp_of(path), None  # first, so that a write during the read shows as a change
    try:
        key = pixel_key(path)
        picture = read_picture(
            path, kind=adjustment.kind, span_deg=adjustment.span_deg, min_width=min_width
        )
    except UprightError as error:
        return Survey(stamp, key, None, str(error)), None
    facts = Facts(
        picture.kind,
        picture.width,
        picture.height,
        picture.crop,
        picture.crop_is_guess,
        picture.tags,
        picture.display(THUMBNAIL_WIDTH),
        _depth(picture),
        is_hdr(picture.pixels, picture.metadata),
        _camera(picture),
        picture.doubts,
    )
    return Survey(stamp, key, facts), picture


def exposure_sets(facts: Mapping[Path, Facts]) -> list[tuple[Path, ...]]:
    """The brackets among surveyed files."""
    shots = [brackets.Shot(path, f.tags, (f.width, f.height)) for path, f in facts.items()]
    return brackets.brackets_among(shots, lambda path: facts[path].thumbnail)
