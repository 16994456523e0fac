"""Reduced 8-bit sRGB copies of pixels of any kind."""

import cv2
import numpy as np

from upright360.engine.files import colour
from upright360.engine.files.metadata.blocks import Metadata
from upright360.engine.files.storage import colour_count, has_alpha
from upright360.engine.sphere.parallel import for_each
from upright360.engine.sphere.projection import Cylinder, Equirect, Panoramic
from upright360.engine.sphere.resample import resample
from upright360.engine.sphere.samples import from_working, full_scale

_BAND_PIXELS = 250_000


def display_copy(
    pixels: np.ndarray,
    metadata: Metadata,
    premultiplied: bool,
    max_width: int | None,
    stops: float = 0.0,
) -> np.ndarray:
    """What is transparent comes out black."""
    height, width = pixels.shape[:2]
    new_width = min(width, max_width or width)
    new_height = max(1, round(height * new_width / width))
    convert = colour.srgb_converter(pixels, metadata, np.dtype("u1"), stops)
    if pixels.dtype.kind == "u" and not has_alpha(pixels):
        pixels = _resized(pixels, new_width, new_height)
        if pixels.dtype == np.uint8 and not (metadata.icc or metadata.cicp):
            return convert(pixels)
        height = new_height
    # Rows are merged in whole groups, so that bands need not overlap; the rest is done at the end.
    group = next(size for size in range(height // new_height, 0, -1) if height % size == 0)
    step = max(1, _BAND_PIXELS // (pixels.shape[1] * group))
    out = np.empty((height // group, new_width, 3), np.uint8)

    def draw(top: int) -> None:
        band = over_black(pixels[top * group : (top + step) * group], premultiplied)
        out[top : top + step] = convert(_resized(band, new_width, len(band) // group))

    for_each(draw, range(0, len(out), step), pixels.shape[1] * height)
    return _resized(out, new_width, new_height)


def on_equirect(pixels: np.ndarray, grid: Panoramic) -> np.ndarray:
    """A copy of `grid` at any size, redrawn as square equirectangular pixels."""
    height, width = pixels.shape[:2]
    square = max(1, round(width * grid.crop.height / grid.crop.width / 2))
    if isinstance(grid, Cylinder):
        target = Equirect(width, square, grid.crop)
        return resample(pixels, np.eye(3), target, crop=grid.crop, projection=Cylinder)
    return _resized(pixels, width, square) if abs(square - height) > 1 + height / 100 else pixels


def over_black(pixels: np.ndarray, premultiplied: bool) -> np.ndarray:
    """The colours alone. Floats come back finite, and in single precision."""
    if pixels.dtype.kind == "f":
        pixels = colour.finite_float32(pixels)
    colours = pixels[..., : colour_count(pixels)]
    if premultiplied or not has_alpha(pixels):
        return colours
    opacity = (pixels[..., -1:] * np.float32(1 / full_scale(pixels.dtype))).clip(0, 1)
    return from_working(colours * opacity, pixels.dtype)


def glance(pixels: np.ndarray, metadata: Metadata, premultiplied: bool, width: int) -> np.ndarray:
    """A quick, rough `display_copy`, which reads only some of the pixels."""
    step = max(1, min(pixels.shape[1] // (3 * width), len(pixels)))
    sparse = pixels[step // 2 :: step, step // 2 :: step]
    if not colour.is_hdr(pixels, metadata):
        metadata = Metadata()
    return display_copy(np.ascontiguousarray(sparse), metadata, premultiplied, width)


def _resized(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    if pixels.shape[:2] == (height, width):
        return pixels
    half_height, half_width = (side / 2 for side in pixels.shape[:2])
    if half_width > 1.5 * width and half_height > height and half_width % 1 == half_height % 1 == 0:
        # OpenCV halves ten times as fast as it reduces by any other ratio. A last step of
        # nearly 1 would only blur.
        return _resized(_resized(pixels, int(half_width), int(half_height)), width, height)
    method = cv2.INTER_CUBIC if height > len(pixels) else cv2.INTER_AREA
    return np.atleast_3d(cv2.resize(pixels, (width, height), interpolation=method))
