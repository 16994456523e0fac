"""Google's Photo Sphere tags: where the pixels lie on the sphere."""

from upright360.engine.files.metadata.xmp import Xmp
from upright360.engine.sphere.coverage import whole_grid
from upright360.engine.sphere.projection import Crop, Equirect

_SIZES = (
    "FullPanoWidthPixels",
    "FullPanoHeightPixels",
    "CroppedAreaImageWidthPixels",
    "CroppedAreaImageHeightPixels",
    "CroppedAreaLeftPixels",
    "CroppedAreaTopPixels",
)


def nearly(size: float, other: float) -> bool:
    """Stitchers and editors leave sizes a few pixels off."""
    return abs(size - other) <= max(4, 0.005 * other)


def projection(xmp: Xmp) -> str:
    return (xmp.text("GPano:ProjectionType") or "").lower()


def tagged_crop(xmp: Xmp, width: int, height: int) -> Crop | None:
    """What the tags say of a picture this size; None if they say nothing that fits its shape.

    The result is in fractions, so it holds after a resize that left the tags as they were.
    """
    full_width, full_height, across, down, left, top = (xmp.number(f"GPano:{n}") for n in _SIZES)
    across, down = across or width, down or height
    if not full_width or min(full_width, across, down) < 1:
        return None
    if not nearly(width * down / across, height):
        return None
    full_height = full_height or full_width / 2
    top = (full_height - down) / 2 if top is None else top
    left = (full_width - across) / 2 if left is None else left
    if not nearly(2 * full_height, full_width):
        # Some apps give a strip's own height as the whole. Pixels are square all the same.
        top, full_height = top + (full_width / 2 - full_height) / 2, full_width / 2
    if nearly(across, full_width) and across > 0.99 * full_width:
        full_width, left = across, left if 4 < abs(left) < full_width - 4 else 0
    if nearly(down, full_height) and down > 0.99 * full_height:
        full_height = down
    if not (across <= full_width <= 360 * across and down <= full_height):
        return None
    top = min(max(top, 0), full_height - down)
    return Crop(left / full_width % 1, top / full_height, across / full_width, down / full_height)


def with_grid(xmp: Xmp, grid: Equirect) -> Xmp:
    """All the tags that services need before they show a sphere."""
    whole = whole_grid(grid)
    left, top = round(grid.crop.left * whole.width), round(grid.crop.top * whole.height)
    top = min(top, whole.height - grid.height)
    values = (whole.width, whole.height, grid.width, grid.height, left, top)
    sizes = {f"GPano:{name}": value for name, value in zip(_SIZES, values, strict=True)}
    viewer = xmp.text("GPano:UsePanoramaViewer") or "True"
    return xmp.updated(
        {"GPano:ProjectionType": "equirectangular", "GPano:UsePanoramaViewer": viewer, **sizes}
    )
