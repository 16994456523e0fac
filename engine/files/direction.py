"""Writes a copy of a picture with the direction that it faces in its tags."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from upright360.engine.files import export, output
from upright360.engine.files.codecs import Job
from upright360.engine.files.inputs import Inputs
from upright360.engine.files.metadata import pose
from upright360.engine.files.metadata.blocks import Metadata, Notices, costs_only
from upright360.engine.files.metadata.exif import Exif
from upright360.engine.files.options import ExportOptions
from upright360.engine.files.picture import Kind
from upright360.engine.files.read import AnyPath, read_header, read_picture
from upright360.engine.files.scan import as_paths
from upright360.engine.files.sidecar import Sidecars, sidecars
from upright360.engine.files.source import Source
from upright360.engine.sphere.position import Position
from upright360.engine.sphere.tilt import Tilt


def write_direction(
    source: AnyPath,
    destination: AnyPath,
    heading_deg: float,
    tilt: Tilt,
    *,
    position: Position | None = None,
    kind: Kind | None = None,
    overwrite: bool = False,
    protected: Iterable[AnyPath] = (),
) -> tuple[str, ...]:
    """The heading is clockwise from true north. The pixels stay as they are. Returns notices.

    `position` is written only if the file has none.
    """
    source, destination = Path(source), Path(destination)
    inputs = Inputs([source, *sidecars(source), *as_paths(protected)])
    inputs.refuse(destination)
    if output.exists(destination) and not overwrite:
        raise output.already_exists(destination)
    read_header(source)
    beside = Sidecars(source, destination, inputs, overwrite)
    picture = read_picture(Source.read(source), kind=kind)
    export.output_format(picture.header, destination, ExportOptions(metadata_only=True))
    output.prepare_folder(destination.parent)
    job, bearing = Job(list(picture.notices)), pose.as_bearing(heading_deg)

    def edit(metadata: Metadata) -> Metadata:
        if picture.kind is not Kind.FLAT and not picture.crop_is_guess:
            metadata = export.placed(metadata, picture)
        return _facing(metadata, bearing, tilt, job.notices)

    metadata = edit(picture.metadata)
    with costs_only("EXIF block", job.notices):
        exif = Exif(metadata.exif) if metadata.exif else Exif.blank()
        if position and picture.tags.latitude is None:
            exif = exif.with_position(position.latitude, position.longitude)
        metadata = replace(metadata, exif=exif.with_true_bearing(bearing).file.to_bytes())
    with output.atomic_output(destination, overwrite=overwrite) as file:
        export.write_retagged(picture, metadata, file, job)
        beside.carry(edit, job.notices)
    return tuple(job.notices)


def _facing(metadata: Metadata, bearing_deg: float, tilt: Tilt, notices: Notices) -> Metadata:
    xmp = metadata.xmp.updated(
        {"GPano:PoseHeadingDegrees": 0, "exif:GPSImgDirection": 0, "exif:GPSImgDirectionRef": "T"}
    )
    metadata = pose.with_tilt(replace(metadata, xmp=xmp), tilt, notices)
    return pose.with_bearings(metadata, lambda _: bearing_deg, notices)
