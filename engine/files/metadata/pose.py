"""Sets a pose in every record that holds one, so that no two viewers disagree."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from upright360.engine.files.metadata.blocks import GOPRO, Metadata, Notices, costs_only, edit_exif
from upright360.engine.files.metadata.comments import edit_comments, in_json
from upright360.engine.files.metadata.exif import Exif
from upright360.engine.files.metadata.xmp import Xmp
from upright360.engine.sphere.tilt import Tilt

_CAMERA_NAMESPACE = "pix4d.com/camera/1.0"  # written with and without a final slash
_HEADING, _DIRECTION = "GPano:PoseHeadingDegrees", "exif:GPSImgDirection"
_VIEW_HEADING = "InitialViewHeadingDegrees"
_GOPRO_POSES = (b"GRAV", b"CORI", b"IORI")


def _camera_names(xmp: Xmp, name: str) -> list[str]:
    return [f"{key}:{name}" for key, uri in xmp.namespaces.items() if _CAMERA_NAMESPACE in uri]


def with_tilt(metadata: Metadata, tilt: Tilt, notices: Notices, *, flat: bool = False) -> Metadata:
    """`flat` is for an ordinary photo, whose `Camera:Pitch` counts from straight down."""
    xmp = metadata.xmp
    roll_deg = tilt.roll_deg if tilt.roll_deg > -179.999 else 180.0  # GPano excludes -180
    for name, value in (("Pitch", tilt.pitch_deg), ("Roll", roll_deg)):
        from_down = 90 if flat and name == "Pitch" else 0
        xmp = xmp.updated({f"GPano:Pose{name}Degrees": value})
        xmp = xmp.replaced({f"GSpherical:Pose{name}Degrees": value})
        xmp = xmp.replaced(dict.fromkeys(_camera_names(xmp, name), value + from_down))
    return edit_exif(replace(metadata, xmp=xmp), lambda exif: exif.set_tilt(tilt), notices)


def as_bearing(degrees: float) -> float:
    """Up to EXIF's 359.99, and never exactly 0: cameras without a compass write that."""
    return min(max(round(degrees, 4) % 360, 0.001), 359.99)


def turned(metadata: Metadata, yaw_deg: float, notices: Notices) -> Metadata:
    """Add a yaw to each real bearing. A missing one stays missing, and a placeholder stays 0."""
    if yaw_deg % 360 == 0:
        return metadata
    return _with_bearings(
        metadata, lambda old: as_bearing(old + yaw_deg) if old else 0.0, yaw_deg, notices
    )


def with_heading(metadata: Metadata, heading_deg: float, notices: Notices) -> Metadata:
    """The centre faces this way, clockwise from true north. The opening view keeps its subject."""
    bearing = as_bearing(heading_deg)
    present = {name: metadata.xmp.number(name) or 0 for name in (_HEADING, _DIRECTION)}
    xmp = metadata.xmp.updated({**present, f"{_DIRECTION}Ref": "T"})
    metadata = _with_bearings(replace(metadata, xmp=xmp), lambda _: bearing, 0, notices)
    with costs_only("EXIF block", notices):
        exif = Exif(metadata.exif) if metadata.exif else Exif.blank()
        metadata = replace(metadata, exif=exif.with_true_bearing(bearing).file.to_bytes())
    return metadata


def with_opening_view(
    metadata: Metadata, heading_deg: float, pitch_deg: float, hfov_deg: float
) -> Metadata:
    """The heading counts from the picture's centre. GPano's counts from north, in whole degrees."""
    view = {
        _VIEW_HEADING: round((metadata.xmp.number(_HEADING) or 0) + heading_deg) % 360,
        "InitialViewPitchDegrees": round(pitch_deg),
        "InitialViewRollDegrees": 0,
        "InitialHorizontalFOVDegrees": float(hfov_deg),
    }
    xmp = metadata.xmp.without("GPano:InitialVerticalFOV", "GSpherical:InitialView")
    return replace(metadata, xmp=xmp.updated({f"GPano:{name}": view[name] for name in view}))


def stale_poses(metadata: Metadata) -> Notices:
    """Names the records that a rotation leaves as they were."""
    records = b"".join(extra.value.payload for extra in metadata.extras if extra.name == GOPRO)
    if names := ", ".join(key.decode() for key in _GOPRO_POSES if key in records):
        return [f"{GOPRO} still give the camera's pose ({names}), not the rotated picture's."]
    return []


def _with_bearings(
    metadata: Metadata, change: Callable[[float], float], yaw_deg: float, notices: Notices
) -> Metadata:
    """`yaw_deg` is how far the centre has moved through the scene."""
    xmp = old = metadata.xmp
    for name in (_HEADING, "GSpherical:PoseHeadingDegrees", *_camera_names(xmp, "Yaw")):
        if (bearing := xmp.number(name)) is not None:
            xmp = xmp.updated({name: change(bearing)})
    if (bearing := xmp.number(_DIRECTION)) is not None:
        for name in (_DIRECTION, "exif:GPSDestBearing"):
            if old.number(name) == bearing:
                xmp = xmp.updated({name: f"{round(change(bearing) * 1000)}/1000"})
    for prefix in ("GPano", "GSpherical"):
        # A viewer counts the opening view from north, or from the centre if it has no heading.
        before, after = (one.number(f"{prefix}:PoseHeadingDegrees") or 0 for one in (old, xmp))
        view, shift = xmp.number(f"{prefix}:{_VIEW_HEADING}"), after - before - yaw_deg
        if view is not None and round(shift) % 360:
            xmp = xmp.updated({f"{prefix}:{_VIEW_HEADING}": round(view + shift) % 360})

    def mapillary(values: dict[str, Any]) -> dict[str, Any]:
        for key in values.keys() & {"TrueHeading", "MagneticHeading"}:
            if isinstance(values[key], int | float) and abs(values[key]) <= 360:
                values[key] = change(values[key])
        return values

    metadata = edit_comments(replace(metadata, xmp=xmp), in_json(mapillary), notices)
    return edit_exif(metadata, lambda exif: exif.change_bearings(change), notices)
