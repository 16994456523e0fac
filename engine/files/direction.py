"""The tags that say which way a picture faces."""

from __future__ import annotations

from dataclasses import dataclass, replace

from upright360.engine.files import export
from upright360.engine.files.metadata import pose
from upright360.engine.files.metadata.blocks import Metadata, Notices, costs_only
from upright360.engine.files.metadata.exif import Exif
from upright360.engine.files.picture import Kind, Picture
from upright360.engine.sphere.position import Position
from upright360.engine.sphere.tilt import Tilt


@dataclass(frozen=True)
class Facing:
    heading_deg: float
    """Clockwise from true north."""
    tilt: Tilt
    position: Position | None = None
    """Written only if the file has none."""


def facing_tags(metadata: Metadata, picture: Picture, facing: Facing, notices: Notices) -> Metadata:
    if picture.kind is not Kind.FLAT and not (picture.crop_is_guess or picture.span_is_guess):
        metadata = export.placed(metadata, picture)
    metadata = pose.with_tilt(metadata, facing.tilt, notices, flat=picture.kind is Kind.FLAT)
    metadata = pose.with_heading(metadata, facing.heading_deg, notices)
    if facing.position and picture.tags.latitude is None:
        with costs_only("EXIF block", notices):
            exif = Exif(metadata.exif).with_position(
                facing.position.latitude, facing.position.longitude
            )
            metadata = replace(metadata, exif=exif.file.to_bytes())
    return metadata
