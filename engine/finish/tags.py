"""The finishing steps that change only tags, in a picture or in its sidecar."""

from __future__ import annotations

import math
from dataclasses import replace

from upright360.engine.files.metadata import canvas, pose
from upright360.engine.files.metadata.blocks import Metadata, Notices, edit_exif
from upright360.engine.files.metadata.exif import Exif
from upright360.engine.finish.finishing import Finishing
from upright360.engine.finish.view import View
from upright360.engine.sphere.tilt import Correction, Tilt

_FOCAL_35MM = 0xA405
_SPHERE_XMP = ("GPano:", "GSpherical:", "GImage:", "GAudio:")


def finished_tags(
    metadata: Metadata, finishing: Finishing, correction: Correction, notices: Notices
) -> Metadata:
    """`metadata` is that of the level panorama."""
    heading_deg = finishing.heading_deg
    if heading_deg is None and finishing.camera_heading_deg is not None:
        heading_deg = finishing.camera_heading_deg + correction.yaw_deg
    if heading_deg is not None:
        metadata = pose.with_heading(metadata, heading_deg, notices)
    if finishing.perspective:
        metadata = _flat(metadata, finishing.perspective.in_export(correction), notices)
        if finishing.view:
            notices.append("A flat picture has no opening view, so none was written.")
    elif finishing.view:
        view = finishing.view.in_export(correction)
        metadata = pose.with_opening_view(metadata, view.heading_deg, view.pitch_deg, view.fov_deg)
    return metadata


def _flat(metadata: Metadata, view: View, notices: Notices) -> Metadata:
    """Its bearing and lens are the view's, and nothing is left that would make a viewer wrap it."""
    metadata = pose.turned(metadata, view.heading_deg, notices)
    metadata = pose.with_tilt(metadata, Tilt.from_angles(view.pitch_deg, 0), notices, flat=True)
    extras = tuple(extra for extra in metadata.extras if not _is_envmap(extra.value))
    metadata = replace(metadata, xmp=metadata.xmp.without(*_SPHERE_XMP), extras=extras)

    def edit(exif: Exif) -> None:
        canvas.unplace(exif)
        diagonal = 2 * math.tan(math.radians(view.fov_deg / 2)) * math.hypot(1, 1 / view.aspect)
        exif.file.patch(exif.photo, _FOCAL_35MM, [round(math.hypot(36, 24) / diagonal)])

    return edit_exif(metadata, edit, notices)


def _is_envmap(value: object) -> bool:
    """OpenEXR's attribute for a panorama."""
    return isinstance(value, tuple) and isinstance(value[0], str) and value[0] == "envmap"
