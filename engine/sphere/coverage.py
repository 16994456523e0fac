"""How much of the sphere a partial panorama covers once it is rotated."""

import math

import numpy as np

from upright360.engine.sphere.projection import WHOLE, Crop, Cylinder, Equirect, Panoramic

STEEPEST_DEG = 75
"""A cylinder grows no further from the horizon: it would be endless at a pole."""


def whole_grid(grid: Panoramic) -> Equirect:
    """The whole sphere, at the resolution of `grid`."""
    return Equirect(round(grid.width / grid.crop.width), round(grid.height / grid.crop.height))


def covering(source: Panoramic, matrix: np.ndarray) -> Panoramic:
    """The smallest grid of the same resolution that holds every pixel of `source`.

    `matrix` takes a direction in the result to the direction to sample.
    """
    if source.crop == WHOLE:
        return source
    whole = whole_grid(source)
    x, y = whole.pixels(_outline(source) @ matrix)
    left, right = _span(x, whole.width)
    top, bottom = _span(y, whole.height)
    # A wide picture can surround the ±180° edge, or a pole, without its outline touching it.
    holds_zenith, holds_nadir = (_holds(source, sign * matrix[:, 2]) for sign in (1, -1))
    crosses_edge = np.abs(np.diff(x)).max() > whole.width / 2
    if holds_zenith or holds_nadir or crosses_edge or math.isclose(source.crop.width, 1):
        left, right = 0, whole.width
    top, bottom = 0 if holds_zenith else top, whole.height if holds_nadir else bottom
    if isinstance(source, Cylinder):
        reach = (0.5 - (np.array([y.min(), y.max()]) + 0.5) / whole.height) * 180
        reach = np.where([holds_zenith, holds_nadir], [90, -90], reach)
        return _cylinder(source, whole.width, left, right, reach)
    crop = Crop(
        left / whole.width,
        top / whole.height,
        (right - left) / whole.width,
        (bottom - top) / whole.height,
    )
    return Equirect(right - left, bottom - top, crop)


def _cylinder(
    source: Cylinder, turn_px: int, left: int, right: int, reach_deg: np.ndarray
) -> Cylinder:
    """The horizon falls between two rows, so that tags in whole pixels can state it."""
    own_deg = max(0.5 - source.crop.top, source.crop.top + source.crop.height - 0.5) * 180
    limit_deg = max(STEEPEST_DEG, own_deg)
    high, low = np.tan(np.radians(reach_deg.clip(-limit_deg, limit_deg))) * turn_px / math.tau
    above = math.ceil(high - 0.001)
    height = max(1, above - math.floor(low + 0.001))
    span_deg = (right - left) / turn_px * 360
    return Cylinder.of(right - left, height, span_deg, above / height, left / turn_px)


def _outline(grid: Panoramic) -> np.ndarray:
    """Directions along the outer edge of the pixels, once round."""
    across, down = np.arange(grid.width + 1) - 0.5, np.arange(grid.height + 1) - 0.5
    return np.concatenate(
        [
            grid.directions(across, down[0]),
            grid.directions(across[-1], down),
            grid.directions(across[::-1], down[-1]),
            grid.directions(across[0], down[::-1]),
        ]
    )


def _span(positions: np.ndarray, size: int) -> tuple[int, int]:
    """The first pixel that the positions touch, and the one after the last."""
    first = min(max(math.floor(positions.min() + 0.501), 0), size - 1)
    return first, min(max(math.ceil(positions.max() + 0.499), first + 1), size)


def _holds(grid: Panoramic, direction: np.ndarray) -> bool:
    x, y = grid.pixels(direction[None])
    return bool(-0.5 <= x[0] <= grid.width - 0.5 and -0.5 <= y[0] <= grid.height - 0.5)
