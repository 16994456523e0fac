"""A place on the earth, and reading one from what people type or paste."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from urllib.parse import unquote_plus

from upright360.engine.errors import UprightError

EARTH_RADIUS_M = 6_371_000.0


@dataclass(frozen=True)
class Position:
    """WGS 84 degrees. The altitude, above sea level, is only ever a hint."""

    latitude: float
    longitude: float
    altitude_m: float | None = None

    def __post_init__(self) -> None:
        if not -90 <= self.latitude <= 90:
            raise UprightError(f"A latitude lies between -90° and 90°, not at {self.latitude:g}°.")
        if not -180 <= self.longitude <= 180:
            raise UprightError(
                f"A longitude lies between -180° and 180°, not at {self.longitude:g}°."
            )

    def __str__(self) -> str:
        return (
            f"{abs(self.latitude):.5f}° {'NS'[self.latitude < 0]}, "
            f"{abs(self.longitude):.5f}° {'EW'[self.longitude < 0]}"
        )

    @property
    def tile_name(self) -> str:
        """The SRTM name of the one-degree tile that holds the position, such as N27E086."""
        south, west = math.floor(self.latitude), math.floor(self.longitude)
        return f"{'NS'[south < 0]}{abs(south):02d}{'EW'[west < 0]}{abs(west):03d}"

    def moved(self, east_m: float, north_m: float) -> Position:
        """The position that far away along a great circle."""
        bearing, arc = math.atan2(east_m, north_m), math.hypot(east_m, north_m) / EARTH_RADIUS_M
        sin, cos = math.sin(math.radians(self.latitude)), math.cos(math.radians(self.latitude))
        sin_new = sin * math.cos(arc) + cos * math.sin(arc) * math.cos(bearing)
        turn = math.atan2(math.sin(bearing) * math.sin(arc) * cos, math.cos(arc) - sin * sin_new)
        longitude = math.remainder(self.longitude + math.degrees(turn), 360)
        return Position(math.degrees(math.asin(sin_new)), longitude, self.altitude_m)


_DEGREES = r"(-?\d+(?:\.\d+)?)"
_PAIR = r"(-?\d+\.\d+)\s*[,/~_]\s*\+?(-?\d+\.\d+)"
_LINKS = tuple(
    re.compile(pattern, re.DOTALL)
    for pattern in (
        # A pin is what the user chose. Google lists the places seen before it first.
        rf".*!3D{_DEGREES}!4D{_DEGREES}",
        rf"(?=.*[?&]MLAT={_DEGREES})(?=.*[?&]MLON={_DEGREES})",
        rf".*?(?:[?&](?:Q|QUERY|COORDINATE|DESTINATION|DADDR|MARKER)=(?:LOC:)?|SP=POINT\.)\s*{_PAIR}",
        rf".*?/(?:SEARCH|PLACE)/\s*{_PAIR}",
        # Without one, the middle of the view.
        rf".*?(?:GEO:|@|[?&](?:LL|CENTER|CP)=|#MAP=[\d.]+/){_PAIR}",
    )
)
_LONGEST_LINK = 4000
_LABELS = re.compile(r"\b(?:LATITUDE|LONGITUDE|LAT|LONG|LON|LNG)\b\s*[:=]?|[()\[\]]")
_NUMBER = r"(\d+(?:\.\d+)?)"
_ANGLE = re.compile(
    rf"([NSEW])?\s*([-+])?{_NUMBER}\s*°?"
    rf"(?:(?<=[°\s:])\s*{_NUMBER}\s*'?(?:(?<=['\s:])\s*{_NUMBER}\s*\"?)?)?\s*([NSEW])?"
)
_SIGNS = str.maketrans("−–º˚′’‘´″”“", "--°°''''\"\"\"")
_LONGEST_TEXT = 120


def parse_position(text: str) -> Position:
    """Read `27.98, 86.92`, `27,98 86,92`, `27°59'17"N 86°55'31"E`, `N 27 59.3 E 86 55.5`, or a
    map link. Latitude comes first unless letters or labels say otherwise."""
    upper = text.upper()
    for pattern in _LINKS:
        if link := pattern.match(unquote_plus(upper[:_LONGEST_LINK])):
            return Position(float(link[1]), float(link[2]))
    readings = set()
    if len(text) <= _LONGEST_TEXT:
        longitude_first = bool(re.match(r"\W*(?:LON|LNG)", upper))
        for first, second in _halves(_plain(upper)):
            if longitude_first:
                first, second = second, first
            if pair := _pair(first, second):
                readings.add(pair)
    if len(readings) != 1:
        problem = "can be read in more than one way" if readings else "is not a position"
        raise UprightError(
            f"“{text.strip()[:60]}” {problem}; write it as 27.988, 86.925 or "
            "27° 59.3' N, 86° 55.5' E."
        )
    return Position(*readings.pop())


def parse_degrees(text: str, letters: str) -> float:
    """Read one coordinate, whose hemisphere may be given by one of `letters` ("NS" or "EW")."""
    angle = _angle(_plain(text[:_LONGEST_TEXT].upper()))
    if angle is None or angle[1] not in letters:
        raise UprightError(f"“{text}” is not a {'latitude' if 'N' in letters else 'longitude'}.")
    return angle[0]


def _plain(text: str) -> str:
    text = _LABELS.sub(" ", text.translate(_SIGNS)).replace("DEG", "°").replace("''", '"')
    return " ".join(text.replace(":", " ").split())


def _halves(text: str) -> list[tuple[str, str]]:
    """Every way to cut the text in two, at the strongest kind of separator that it has."""
    for separator in (r"[;/]", r", ", r"[ ,]|(?<=[NSEW])|(?=[NSEW])"):
        if cuts := list(re.finditer(separator, text)):
            return [(text[: cut.start()], text[cut.end() :]) for cut in cuts]
    return []


def _pair(first: str, second: str) -> tuple[float, float] | None:
    one, other = _angle(first), _angle(second)
    if one is None or other is None:
        return None
    if one[1] + other[1] in ("EN", "ES", "WN", "WS"):
        return other[0], one[0]
    # Without letters, "27,98" or "27 59 86" is more likely half a position than a whole one.
    unlettered = one[1] + other[1] == "" and one[2] == other[2]
    if unlettered and (first + second).replace("-", "").isdigit():
        return None
    if unlettered or one[1] + other[1] in ("NE", "NW", "SE", "SW"):
        return one[0], other[0]
    return None


def _angle(text: str) -> tuple[float, str, int] | None:
    """Signed degrees, the hemisphere letter or "", and how many numbers were written."""
    match = _ANGLE.fullmatch(text.strip().replace(",", "."))
    if match is None:
        return None
    before, sign, *numbers, after = match.groups()
    parts = [number for number in numbers if number]
    letter = before or after or ""
    if (before and after) or (sign == "-" and letter in ("N", "E")):
        return None
    if any("." in part for part in parts[:-1]) or any(float(part) >= 60 for part in parts[1:]):
        return None
    degrees = sum(float(part) / 60**place for place, part in enumerate(parts))
    return -degrees if sign == "-" or letter in ("S", "W") else degrees, letter, len(parts)
