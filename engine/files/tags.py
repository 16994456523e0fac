"""The few facts that the program reads from a picture's metadata."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from datetime import datetime, timedelta

from upright360.engine.files.metadata.blocks import Metadata
from upright360.engine.files.metadata.exif import GPS_DIRECTION, LATITUDE, LONGITUDE, MAKE, Exif
from upright360.engine.files.metadata.record import is_levelled
from upright360.engine.files.metadata.xmp import Xmp
from upright360.engine.sphere.position import Position
from upright360.engine.sphere.tilt import Tilt

_ALTITUDE_REFERENCE, _ALTITUDE = 5, 6
_BELOW = (1, 3)  # Exif 3.0 tells the ellipsoid (0 and 1) from sea level (2 and 3)
_EXPOSURE_TIME, _F_NUMBER, _ISO, _BIAS = 0x829A, 0x829D, 0x8827, 0x9204
_TAKEN, _TAKEN_FRACTION = 0x9003, 0x9291
_FOCAL_MM, _FOCAL_35MM, _PIXEL_WIDTH, _PIXEL_HEIGHT = 0x920A, 0xA405, 0xA002, 0xA003
_SENSOR_DENSITY, _SENSOR_UNIT = 0xA20E, 0xA210
_UNIT_MM: dict[float | None, float] = {None: 25.4, 2: 25.4, 3: 10.0, 4: 1.0}
_DIAGONAL_35MM = math.hypot(36, 24)
_RENDERING, _APPLE_PANORAMA = 0xA401, 6
_PHONE_35MM, _LONGEST_PHONE_LENS_MM = 26, 10
_WIDEST_PHOTO = 2.5  # phones crop to their screens, of up to 21:9
# A phone is held upright, and its stitcher trims the long side of each 4:3 frame a little.
_SWEEP_HEIGHT_35MM = 0.95 * 0.8 * _DIAGONAL_35MM


@dataclass(frozen=True)
class Tags:
    sensor_tilt: Tilt | None = None
    """None for an exact 0, 0 too, which is often a placeholder."""
    levelled_here: bool = False
    latitude: float | None = None
    longitude: float | None = None
    altitude_m: float | None = None
    hfov_deg: float | None = None
    compass_deg: float | None = None
    taken: datetime | None = None
    """By the camera's clock."""
    exposure_ev: float | None = None
    """In stops; higher is darker."""
    exposure_s: float | None = None

    @property
    def position(self) -> Position | None:
        if self.latitude is None or self.longitude is None:
            return None
        return Position(self.latitude, self.longitude, self.altitude_m)


def read_tags(metadata: Metadata, width: int, height: int) -> Tags:
    """`width` and `height` are those of the upright picture."""
    xmp = metadata.xmp
    exif = Exif(metadata.exif) if metadata.exif else Exif.blank()
    pitch, roll = (xmp.number(f"GPano:Pose{name}Degrees") or 0 for name in ("Pitch", "Roll"))
    # A zero in the panorama tags outranks the maker note: a program levelled the pixels.
    in_maker_note = exif.pose.tilt if exif.pose and not xmp.has("GPano:PosePitch") else None
    latitude = _coordinate(exif, LATITUDE, xmp, "Latitude", 90)
    longitude = _coordinate(exif, LONGITUDE, xmp, "Longitude", 180)
    if latitude is None or longitude is None or latitude == longitude == 0:  # 0, 0 is no fix
        latitude = longitude = None
    altitude_m = exif.file.number(exif.gps, _ALTITUDE)
    if altitude_m and exif.file.number(exif.gps, _ALTITUDE_REFERENCE) in _BELOW:
        altitude_m = -altitude_m
    return Tags(
        sensor_tilt=Tilt.from_angles(pitch, roll) if pitch or roll else in_maker_note,
        levelled_here=is_levelled(xmp),
        latitude=latitude,
        longitude=longitude,
        altitude_m=altitude_m,
        hfov_deg=_hfov_deg(exif, width, height),
        compass_deg=exif.file.number(exif.gps, GPS_DIRECTION) or None,
        taken=_taken(exif),
        exposure_ev=_exposure_ev(exif),
        exposure_s=_positive(exif, _EXPOSURE_TIME),
    )


def is_sweep(metadata: Metadata, width: int, height: int) -> bool:
    """Whether a phone made it by turning: it says so, or it is wider than any of its photos."""
    exif = Exif(metadata.exif) if metadata.exif else Exif.blank()
    if exif.file.number(exif.photo, _RENDERING) == _APPLE_PANORAMA:
        return width > height
    is_phone = 3 < (_positive(exif, _FOCAL_MM) or math.inf) < _LONGEST_PHONE_LENS_MM
    is_drone = metadata.xmp.has("drone-dji:") or exif.file.text(exif.main, MAKE) == "DJI"
    return is_phone and not is_drone and width > _WIDEST_PHOTO * height


def sweep_focal_px(metadata: Metadata, height: int) -> float:
    """Good to about a tenth. Without a lens in the tags, that of most phones."""
    exif = Exif(metadata.exif) if metadata.exif else Exif.blank()
    return (_positive(exif, _FOCAL_35MM) or _PHONE_35MM) / _SWEEP_HEIGHT_35MM * height


def _positive(exif: Exif, tag: int) -> float | None:
    value = exif.file.number(exif.photo, tag)
    return value if value and value > 1e-9 else None


def _coordinate(exif: Exif, tag: int, xmp: Xmp, name: str, limit: float) -> float | None:
    parts, side = exif.file.numbers(exif.gps, tag), exif.file.text(exif.gps, tag - 1)
    written = re.fullmatch(
        r"(\d+(?:,\d+)?,\d+(?:\.\d+)?)([NSEW])", xmp.text(f"exif:GPS{name}") or ""
    )
    if not parts and written:
        parts, side = [float(part) for part in written[1].split(",")], written[2]
    degrees = sum(part / 60**place for place, part in enumerate(parts))
    if not parts or abs(degrees) > limit:
        return None
    return -abs(degrees) if side.upper().startswith(("S", "W")) else degrees


def _hfov_deg(exif: Exif, width: int, height: int) -> float | None:
    focal_mm, density = _positive(exif, _FOCAL_MM), _positive(exif, _SENSOR_DENSITY)
    unit_mm = _UNIT_MM.get(exif.file.number(exif.photo, _SENSOR_UNIT))
    if equivalent_mm := _positive(exif, _FOCAL_35MM):
        long, short = max(width, height), min(width, height)
        if long > 1.55 * short:  # such as 16:9, which is cut from a sensor of 4:3
            short = round(long * 0.75)
        focal_px = equivalent_mm / _DIAGONAL_35MM * math.hypot(long, short)
    elif focal_mm and density and unit_mm:
        tagged = max(_positive(exif, _PIXEL_WIDTH) or 0, _positive(exif, _PIXEL_HEIGHT) or 0)
        focal_px = focal_mm * density / unit_mm * (max(width, height) / tagged if tagged else 1)
    else:
        return None
    return math.degrees(2 * math.atan2(width / 2, focal_px))


def _taken(exif: Exif) -> datetime | None:
    text = exif.file.text(exif.photo, _TAKEN)[:19].replace(":", "-", 2)
    fraction = re.match(r"[0-9]{0,6}", exif.file.text(exif.photo, _TAKEN_FRACTION))
    try:
        taken = datetime.fromisoformat(text).replace(tzinfo=None, microsecond=0)
    except ValueError:
        return None
    return taken + timedelta(seconds=float(f"0.{fraction[0]}" if fraction else 0))


def _exposure_ev(exif: Exif) -> float | None:
    if seconds := _positive(exif, _EXPOSURE_TIME):
        f_number, iso = _positive(exif, _F_NUMBER) or 1, _positive(exif, _ISO) or 100
        return math.log2(f_number**2 / seconds * 100 / iso)
    bias = exif.file.number(exif.photo, _BIAS)
    return None if bias is None else -bias
