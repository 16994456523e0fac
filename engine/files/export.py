"""Writes a picture out: levelled, or with new tags around untouched pixels."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from upright360.engine.errors import Cancelled, UprightError, stop_if
from upright360.engine.files import embedded
from upright360.engine.files.codecs import RETAGGED, Feedback, codec_for
from upright360.engine.files.convert import converted, output_storage
from upright360.engine.files.formats import Format
from upright360.engine.files.metadata import blocks, canvas, gpano, pose
from upright360.engine.files.metadata.blocks import Metadata, Notices
from upright360.engine.files.metadata.exif import Exif
from upright360.engine.files.options import ExportOptions
from upright360.engine.files.picture import Header, Picture
from upright360.engine.files.rotate import Rotation
from upright360.engine.files.storage import Layer, Storage
from upright360.engine.sphere.projection import Panoramic
from upright360.engine.sphere.tilt import LEVEL

_ROTATING_SHARE = 0.7  # of the progress; the rest is encoding
_REMOTE_SIGNATURE = "dcterms:provenance"  # the address of Content Credentials
# XMP that describes places in the old picture, with its name for the user.
_STALE_XMP = {
    "GDepth:": "depth map",
    "GFocus:": "depth map",
    "Iptc4xmpExt:ImageRegion": "marked regions",
    "acdsee-rs:Regions": "marked regions",
    "mwg-rs:Regions": "marked regions",
    "MP:RegionInfo": "marked regions",
    "GPano:LargestValidInteriorRect": "",
}


def output_format(header: Header, destination: Path, options: ExportOptions) -> Format:
    """The one asked for, else the one that a changed suffix implies, else the source's."""
    named, own = Format.of_name(destination), header.format
    unchanged = named is Format.of_name(header.path)
    if named is None and destination.suffix.lower() != header.path.suffix.lower():
        raise UprightError(
            f"{destination}: the name does not end in the suffix of an image format."
        )
    format = options.format or (own if unchanged or named is None else named)
    if options.format and named not in (None, options.format):
        raise UprightError(f"{destination}: the name does not fit the format {format.label}.")
    if options.metadata_only and format is not own:
        raise UprightError(f"{destination}: writing only metadata cannot change the format.")
    if format is Format.HEIC and not options.metadata_only:
        raise UprightError(f"{destination}: HEIC cannot be written; choose JPEG or AVIF.")
    return format


def require_fit(path: Path, width: int, height: int, format: Format) -> None:
    if limit := format.limit_passed(width, height):
        raise UprightError(
            f"{path}: at {width}×{height} it is too large for {format.label}, "
            f"which stops at {limit}; choose another, or a smaller width."
        )


def write_levelled(
    rotation: Rotation,
    metadata: Metadata,
    file: BinaryIO,
    format: Format,
    quality: int | None,
    feedback: Feedback,
) -> None:
    """`metadata` has been through `levelled_tags`."""
    picture, moves = rotation.picture, rotation.moves_stored_pixels
    header, notices, progress = picture.header, feedback.notices, feedback.progress
    require_fit(picture.path, *rotation.file_size, format)
    layers = rotation.layers(notices, progress and (lambda done: progress(done * _ROTATING_SHARE)))
    metadata = embedded.rotated_with(metadata, rotation if moves else None, format, notices)
    metadata = _without(metadata, (blocks.PREVIEW, blocks.SIGNATURE), notices)
    metadata = _with_thumbnail(metadata, layers[0], header.storage, notices)
    storage = output_storage(header.storage, format, quality)
    if storage == header.storage and not (moves or quality):
        _write_untouched(picture, metadata, file, feedback)
        return
    layers, metadata = converted(layers, metadata, header.storage, storage, notices, picture.pixels)
    stop_if(feedback.cancelled)
    if progress:
        rest = 1 - _ROTATING_SHARE
        feedback = replace(feedback, progress=lambda done: progress(_ROTATING_SHARE + done * rest))
    _encode(picture, layers, storage, metadata, file, feedback)


def levelled_tags(metadata: Metadata, rotation: Rotation, notices: Notices) -> Metadata:
    """The tags of the level picture: no tilt, the new bearings, and the new size and place."""
    picture, target, correction = rotation.picture, rotation.target, rotation.correction
    metadata = pose.turned(pose.with_tilt(metadata, LEVEL, notices), correction.yaw_deg, notices)
    metadata = placed(metadata, picture, target)
    xmp = metadata.xmp.without("xmp:Thumbnails")
    if rotation.moves_stored_pixels:
        stale = {name: None for start, name in _STALE_XMP.items() if name and xmp.has(start)}
        notices += [f"The {name} would no longer fit the picture; removed." for name in stale]
        xmp = xmp.without(*_STALE_XMP)
    if not correction.is_identity:
        notices += pose.stale_poses(metadata)
    width, height = rotation.file_size
    sizes = dict.fromkeys(("tiff:ImageWidth", "exif:PixelXDimension"), width)
    sizes |= dict.fromkeys(("tiff:ImageLength", "exif:PixelYDimension"), height)
    metadata = replace(metadata, xmp=xmp.replaced({"tiff:Orientation": 1, **sizes}))
    return blocks.edit_exif(metadata, lambda exif: exif.set_upright_size(width, height), notices)


def placed(metadata: Metadata, picture: Picture, grid: Panoramic | None = None) -> Metadata:
    """With the tags that say where the pixels lie on the sphere; by default, where they are now."""
    grid = grid or picture.grid
    if grid.crop.passes_a_pole:
        raise UprightError(
            f"{picture.path}: at this height it reaches beyond a pole, which tags alone cannot say."
        )
    xmp = gpano.with_eyes(gpano.with_grid(metadata.xmp, grid), *picture.kind.eyes)
    return blocks.edit_exif(replace(metadata, xmp=xmp), lambda exif: canvas.place(exif, grid), [])


def write_retagged(
    picture: Picture, metadata: Metadata, file: BinaryIO, feedback: Feedback
) -> None:
    """Everything that the file had stays, since it still fits the pixels."""
    _write_untouched(
        picture, _without(metadata, (blocks.SIGNATURE,), feedback.notices), file, feedback
    )


def _write_untouched(
    picture: Picture, metadata: Metadata, file: BinaryIO, feedback: Feedback
) -> None:
    storage = picture.header.storage
    # A TIFF is retagged by adding to a copy of it, in which unlisted bytes would stay.
    if storage.format not in RETAGGED or (metadata.is_complete and storage.format is Format.TIFF):
        _encode(picture, list(picture.layers), storage, metadata, file, feedback)
        return
    with _failing_as(f"{picture.path}: this {storage.format.label} file is damaged."):
        codec_for(storage.format).retag(io.BytesIO(picture.encoded), file, metadata, feedback)


def _encode(
    picture: Picture,
    layers: list[Layer],
    storage: Storage,
    metadata: Metadata,
    file: BinaryIO,
    feedback: Feedback,
) -> None:
    if beside := picture.header.storage.beside_pixels:
        feedback.notices.append(
            f"Only the main picture was carried, without its {' and '.join(beside)}."
        )
    with _failing_as(f"{picture.path}: the {storage.format.label} encoder cannot write it."):
        codec_for(storage.format).encode(file, layers, storage, metadata, feedback)


@contextmanager
def _failing_as(message: str) -> Iterator[None]:
    try:
        yield
    except (OSError, MemoryError, Cancelled):
        raise
    except Exception as error:  # each codec library has its own
        raise UprightError(message) from error


def _without(metadata: Metadata, names: tuple[str, ...], notices: Notices) -> Metadata:
    present = {extra.name for extra in metadata.extras}
    present |= {blocks.SIGNATURE} if metadata.xmp.has(_REMOTE_SIGNATURE) else set()
    notices += [
        f"The {name} no longer holds, so it was removed." for name in names if name in present
    ]
    extras = tuple(extra for extra in metadata.extras if extra.name not in names)
    return replace(metadata, extras=extras, xmp=metadata.xmp.without(_REMOTE_SIGNATURE))


def _with_thumbnail(
    metadata: Metadata, layer: Layer, storage: Storage, notices: Notices
) -> Metadata:
    def rebuild(exif: Exif) -> None:
        exif.rebuild_thumbnail(
            lambda room: embedded.thumbnail(layer.pixels, metadata, storage.premultiplied, room)
        )

    return blocks.edit_exif(metadata, rebuild, notices)
