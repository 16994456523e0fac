"""Google's Photo Sphere tags: where the pixels lie on the sphere."""

from __future__ import annotations

import math
from typing import NamedTuple

from upright360.engine.files.metadata.xmp import Xmp
from upright360.engine.sphere.coverage import whole_grid
from upright360.engine.sphere.projection import Crop, Cylinder, Panoramic

EQUIRECTANGULAR, CYLINDRICAL = "equirectangular", "cylindrical"
_SIZES = (
    "GPano:FullPanoWidthPixels",
    "GPano:FullPanoHeightPixels",
    "GPano:CroppedAreaImageWidthPixels",
    "GPano:CroppedAreaImageHeightPixels",
    "GPano:CroppedAreaLeftPixels",
    "GPano:CroppedAreaTopPixels",
)
_STEREO_MODE = "GSpherical:StereoMode"
_STEREO_MODES = {"top-bottom": (1, 2), "left-right": (2, 1)}


class Area(NamedTuple):
    """A picture's place on a larger canvas, in pixels of the size that it had when tagged."""

    full_width: float
    full_height: float
    width: float
    height: float
    left: float
    top: float

    @property
    def is_all_of_it(self) -> bool:
        return _fills(self.width, self.full_width) and _fills(self.height, self.full_height)

    def crop(self) -> Crop | None:
        """On a canvas that is 360° wide, with square pixels and the horizon in its middle."""
        area = self._round_the_turn()
        top, full_height = area.top, area.full_height
        if not nearly(2 * full_height, area.full_width):
            top, full_height = top + (area.full_width / 2 - full_height) / 2, area.full_width / 2
        if _fills(area.height, full_height):
            full_height = area.height
        if not area._fits_a_turn or area.height > full_height:
            return None
        top = min(max(top, 0), full_height - area.height)
        left, width = area.left / area.full_width % 1, area.width / area.full_width
        return Crop(left, top / full_height, width, area.height / full_height)

    def cylinder(self, width: int, height: int) -> Cylinder | None:
        """Google counts a cylinder's top from the horizon, so it is negative; Facebook does not."""
        area = self._round_the_turn()
        if not area._fits_a_turn:
            return None
        above = -area.top if area.top < 0 else area.full_height / 2 - area.top
        span_deg, left = 360 * area.width / area.full_width, area.left / area.full_width % 1
        return Cylinder.of(width, height, span_deg, min(max(above / area.height, -1), 2), left)

    @property
    def _fits_a_turn(self) -> bool:
        return self.width <= self.full_width <= 360 * self.width

    def _round_the_turn(self) -> Area:
        if not _fills(self.width, self.full_width):
            return self
        left = self.left if 4 < abs(self.left) < self.full_width - 4 else 0
        return self._replace(full_width=self.width, left=left)


def nearly(size: float, other: float) -> bool:
    """Stitchers and editors leave sizes a few pixels off."""
    return abs(size - other) <= max(4, 0.005 * other)


def _fills(size: float, full: float) -> bool:
    return nearly(size, full) and size > 0.99 * full


def projection(xmp: Xmp) -> str:
    """In lower case. The tag is an open choice, and writers have several words for each."""
    name = (xmp.text("GPano:ProjectionType") or "").lower()
    if name.startswith(("equirect", "spher")):
        return EQUIRECTANGULAR
    return CYLINDRICAL if name.startswith("cylind") else name


def tagged_eyes(xmp: Xmp) -> tuple[int, int] | None:
    """How many lie across, and how many down."""
    return _STEREO_MODES.get((xmp.text(_STEREO_MODE) or "").lower())


def with_eyes(xmp: Xmp, across: int, down: int) -> Xmp:
    mode = next((name for name, eyes in _STEREO_MODES.items() if eyes == (across, down)), None)
    return xmp.updated({_STEREO_MODE: mode}) if mode else xmp.replaced({_STEREO_MODE: "mono"})


def tagged_area(xmp: Xmp, width: int, height: int) -> Area | None:
    """What the tags say of a picture this size; None if they say nothing that fits its shape.

    Only the ratios count, so it holds after a resize that left the tags as they were.
    """
    full_width, full_height, across, down, left, top = map(xmp.number, _SIZES)
    if not full_width:
        return None
    full_height = full_height or full_width / 2
    if not (across or down or left or top):  # nothing says that it was cropped
        across, down = full_width, full_height
    across = across or (down * width / height if down else width)
    down = down or across * height / width
    if min(full_width, full_height, across, down) < 1 or not nearly(width * down / across, height):
        return None
    top = (full_height - down) / 2 if top is None else top
    left = (full_width - across) / 2 if left is None else left
    return Area(full_width, full_height, across, down, left, top)


def area_of(grid: Panoramic) -> Area:
    whole = whole_grid(grid)
    left = round(grid.crop.left * whole.width)
    if isinstance(grid, Cylinder):
        above = round(grid.horizon * grid.height)
        half = max(math.ceil(whole.width / 4), above, grid.height - above)
        return Area(whole.width, 2 * half, grid.width, grid.height, left, half - above)
    top = min(round(grid.crop.top * whole.height), whole.height - grid.height)
    return Area(whole.width, whole.height, grid.width, grid.height, left, top)


def with_grid(xmp: Xmp, grid: Panoramic) -> Xmp:
    """All the tags that services need before they show a panorama."""
    area, name = area_of(grid), EQUIRECTANGULAR
    if isinstance(grid, Cylinder):
        from_horizon = area.top - area.full_height // 2
        was_from_canvas = projection(xmp) == CYLINDRICAL and (xmp.number(_SIZES[-1]) or 0) > 0
        if from_horizon < 0 and not (was_from_canvas and area.top > 0):
            area = area._replace(top=from_horizon)
        name = CYLINDRICAL
    viewer = xmp.text("GPano:UsePanoramaViewer") or "True"
    sizes = dict(zip(_SIZES, area, strict=True))
    return xmp.updated({"GPano:ProjectionType": name, "GPano:UsePanoramaViewer": viewer, **sizes})
