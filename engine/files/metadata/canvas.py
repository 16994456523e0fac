"""TIFF's tags for a part of a larger canvas, as Hugin and Enblend write a cropped panorama."""

from upright360.engine.files.metadata.exif import X_RESOLUTION, Y_RESOLUTION, Exif
from upright360.engine.files.metadata.gpano import Area, area_of
from upright360.engine.sphere.projection import Panoramic

_POSITIONS = {0x011E: X_RESOLUTION, 0x011F: Y_RESOLUTION}  # a position is in inches or cm
_FULL_WIDTH, _FULL_HEIGHT = 33300, 33301


def tagged_area(exif: Exif, width: int, height: int) -> Area | None:
    def number(tag: int) -> float:
        return exif.file.number(exif.main, tag) or 0

    left, top = (round(number(tag) * number(density)) for tag, density in _POSITIONS.items())
    full_width, full_height = number(_FULL_WIDTH), number(_FULL_HEIGHT)
    if 0 <= left <= full_width - width and 0 <= top <= full_height - height:
        return Area(full_width, full_height, width, height, left, top)
    return None


def place(exif: Exif, grid: Panoramic) -> None:
    """Rewrite those of the tags that are there."""
    file, area = exif.file, area_of(grid)
    file.patch(exif.main, _FULL_WIDTH, [area.full_width])
    file.patch(exif.main, _FULL_HEIGHT, [area.full_height])
    for (tag, density), pixels in zip(_POSITIONS.items(), (area.left, area.top), strict=True):
        if _FULL_WIDTH in exif.main.fields:
            file.patch(exif.main, tag, [pixels / (file.number(exif.main, density) or 1)])


def unplace(exif: Exif) -> None:
    """For a picture that is no part of a canvas."""
    if _FULL_WIDTH in exif.main.fields:
        for tag in (_FULL_WIDTH, _FULL_HEIGHT, *_POSITIONS):
            exif.file.patch(exif.main, tag, [0])
