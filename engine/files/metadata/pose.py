"""Sets a pose in every record that holds one, so that no two viewers disagree."""

from collections.abc import Callable
from dataclasses import replace

from upright360.engine.files.metadata.blocks import Metadata, Notices, costs_only
from upright360.engine.files.metadata.exif import Exif
from upright360.engine.files.metadata.xmp import Xmp
from upright360.engine.sphere.tilt import Tilt

_CAMERA_NAMESPACE = "pix4d.com/camera/1.0"  # written with and without a final slash


def edit_exif(metadata: Metadata, edit: Callable[[Exif], None], notices: Notices) -> Metadata:
    block = b""
    if metadata.exif:
        with costs_only("EXIF block", notices):
            exif = Exif(metadata.exif)
            edit(exif)
            # Read it again: damaged offsets can make one field lie over another.
            block = Exif(exif.file.to_bytes()).file.to_bytes()
    return replace(metadata, exif=block)


def _camera_names(xmp: Xmp, name: str) -> list[str]:
    return [f"{key}:{name}" for key, uri in xmp.namespaces.items() if _CAMERA_NAMESPACE in uri]


def with_tilt(metadata: Metadata, tilt: Tilt, notices: Notices) -> Metadata:
    xmp = metadata.xmp
    roll_deg = tilt.roll_deg if tilt.roll_deg > -179.999 else 180.0  # GPano excludes -180
    for name, value in (("Pitch", tilt.pitch_deg), ("Roll", roll_deg)):
        others = [*_camera_names(xmp, name), f"GSpherical:Pose{name}Degrees"]
        xmp = xmp.updated({f"GPano:Pose{name}Degrees": value})
        xmp = xmp.replaced(dict.fromkeys(others, value))
    return edit_exif(replace(metadata, xmp=xmp), lambda exif: exif.set_tilt(tilt), notices)


def as_bearing(degrees: float) -> float:
    """Up to EXIF's 359.99, and never exactly 0: cameras without a compass write that."""
    return min(max(round(degrees, 4) % 360, 0.001), 359.99)


def turned(metadata: Metadata, yaw_deg: float, notices: Notices) -> Metadata:
    """Add a yaw to each real bearing. A missing one stays missing, and a placeholder stays 0."""
    if yaw_deg % 360 == 0:
        return metadata
    return with_bearings(metadata, lambda old: as_bearing(old + yaw_deg) if old else 0.0, notices)


def with_bearings(
    metadata: Metadata, change: Callable[[float], float], notices: Notices
) -> Metadata:
    xmp = metadata.xmp
    for name in ("GPano:PoseHeadingDegrees", *_camera_names(xmp, "Yaw")):
        if (bearing := xmp.number(name)) is not None:
            xmp = xmp.updated({name: change(bearing)})
    if (bearing := xmp.number("exif:GPSImgDirection")) is not None:
        xmp = xmp.updated({"exif:GPSImgDirection": f"{round(change(bearing) * 1000)}/1000"})
    return edit_exif(replace(metadata, xmp=xmp), lambda exif: exif.change_bearings(change), notices)
