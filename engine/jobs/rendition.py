"""What an export holds: a level picture, or the same pixels with a tilt or a direction tagged."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import BinaryIO

from upright360.engine.files import export
from upright360.engine.files.codecs import Feedback
from upright360.engine.files.direction import Facing, facing_tags
from upright360.engine.files.formats import Format
from upright360.engine.files.metadata import pose
from upright360.engine.files.metadata.blocks import Metadata
from upright360.engine.files.options import ExportOptions
from upright360.engine.files.picture import Picture
from upright360.engine.files.rotate import Rotation
from upright360.engine.sphere.tilt import Tilt


@dataclass(frozen=True)
class Rendition:
    metadata: Metadata
    """The source's."""
    retag: Callable[[Metadata], Metadata]
    """What becomes of the picture's tags, and of each sidecar's."""
    write: Callable[[Metadata, BinaryIO], None]
    """Takes the new tags."""


def levelled(
    rotation: Rotation, options: ExportOptions, format: Format, feedback: Feedback
) -> Rendition:
    picture = rotation.picture
    if rotation.moves_stored_pixels:  # then the file's bytes only take up memory
        rotation = replace(rotation, picture=replace(picture, encoded=b""))
    if options.quality and format.usual_quality is None:
        feedback.notices.append(f"{format.label} is lossless, so the quality was not used.")
    if options.interpolation and not rotation.changes_pixels:
        feedback.notices.append("No pixel had to move, so the interpolation was not used.")

    def write(metadata: Metadata, file: BinaryIO) -> None:
        export.write_levelled(rotation, metadata, file, format, options.quality, feedback)

    return Rendition(
        picture.metadata, lambda tags: export.levelled_tags(tags, rotation, feedback.notices), write
    )


def with_tilt_tagged(picture: Picture, tilt: Tilt, feedback: Feedback) -> Rendition:
    def retag(metadata: Metadata) -> Metadata:
        return export.placed(pose.with_tilt(metadata, tilt, feedback.notices), picture)

    return _retagged(picture, retag, feedback)


def with_direction_tagged(picture: Picture, facing: Facing, feedback: Feedback) -> Rendition:
    return _retagged(
        picture, lambda tags: facing_tags(tags, picture, facing, feedback.notices), feedback
    )


def _retagged(
    picture: Picture, retag: Callable[[Metadata], Metadata], feedback: Feedback
) -> Rendition:
    return Rendition(
        picture.metadata,
        retag,
        lambda metadata, file: export.write_retagged(picture, metadata, file, feedback),
    )
