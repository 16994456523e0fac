"""Keeps the total light of a high-dynamic-range panorama through a resampling.

Interpolation reads the source at points. A sun of a few pixels can hold most of the light and
fall between those points, so it is lifted out beforehand and set down again whole.
"""

import math
from collections.abc import Callable

import numpy as np

from upright360.engine.sphere.coverage import whole_grid
from upright360.engine.sphere.projection import Panoramic
from upright360.engine.sphere.samples import from_working, row_bands, to_working

_TOLERANCE = 0.001
_HIGHLIGHT_SHARE = 2e-4  # of all the light, in one pixel
_SPOT_SIGMA_PX = 0.55  # the narrowest Gaussian whose copies on a lattice sum to a flat field
_LARGEST_GAIN = 1.05


def total_light(pixels: np.ndarray, grid: Panoramic) -> np.ndarray:
    """For each channel of (H, W, C), the sum of value times solid angle."""
    ones = np.ones(grid.width, np.float32) / grid.width  # a mean cannot overflow
    means = np.concatenate([ones @ to_working(pixels[rows]) for rows in row_bands(pixels)])
    return _solid_angles(grid) @ means * grid.width


def draw_keeping_light(
    draw: Callable[[np.ndarray], None],
    pixels: np.ndarray,
    source: Panoramic,
    matrix: np.ndarray,
    out: np.ndarray,
    target: Panoramic,
    colours: int,
) -> None:
    """Call `draw(pixels)`, which fills `out`, and see that the first `colours` keep their light."""
    draw(pixels)
    wanted = total_light(pixels, source)[:colours]
    lit = wanted > 0

    def gain() -> np.ndarray:
        found = total_light(out, target)[:colours]
        return np.divide(
            wanted, found, out=np.where(lit, _LARGEST_GAIN, 1), where=lit & (found > 0)
        )

    if np.abs(gain() - 1).max() <= _TOLERANCE:
        return
    pixel_sr = (math.tau / whole_grid(target).width) ** 2
    mean = wanted.max() / (_solid_angles(source).sum() * source.width)
    ceiling = max(_HIGHLIGHT_SHARE * wanted.max() / pixel_sr, 16 * mean)
    ceiling = min(ceiling, float(np.finfo(pixels.dtype).max))
    rows, columns = np.nonzero((pixels[..., :colours] > ceiling).any(axis=2))
    if len(rows):
        dimmed = pixels.copy()
        bright = pixels[rows, columns, :colours].astype(np.float64)
        dimmed[rows, columns, :colours] = bright * (ceiling / bright.max(axis=1, keepdims=True))
        draw(dimmed)
        lifted = (bright - dimmed[rows, columns, :colours]) * _solid_angles(source)[rows, None]
        _set_down(out[..., :colours], target, source.directions(columns, rows) @ matrix, lifted)
    rest = gain().clip(1 / _LARGEST_GAIN, _LARGEST_GAIN)
    if np.abs(rest - 1).max() > _TOLERANCE:
        for band in row_bands(out):
            out[band, :, :colours] = from_working(out[band, :, :colours] * rest, out.dtype)


def _solid_angles(grid: Panoramic) -> np.ndarray:
    """Of one pixel in each row."""
    _, edges = grid.row_terms(np.arange(grid.height + 1) - 0.5)
    return -np.diff(edges) * (math.tau * grid.crop.width / grid.width)


def _set_down(out: np.ndarray, grid: Panoramic, directions: np.ndarray, light: np.ndarray) -> None:
    """Add each amount of light as a small round spot."""
    pixel_rad = math.tau / whole_grid(grid).width
    # Rows near a pole hold thousands of pixels that are all but the same direction.
    _, first, group = np.unique(
        np.rint(directions * (8 / pixel_rad)), axis=0, return_index=True, return_inverse=True
    )
    merged = np.zeros((len(first), light.shape[1]))
    np.add.at(merged, group.ravel(), light)
    solid_angles = _solid_angles(grid)
    widths, _ = grid.row_terms(np.arange(grid.height))
    for direction, amount in zip(directions[first], merged, strict=True):
        x, y = (round(float(value[0])) for value in grid.pixels(direction[None]))
        rows = np.unique(np.arange(y - 2, y + 3).clip(0, grid.height - 1))[:, None]
        reach = min(math.ceil(2 / widths[rows].min()), grid.width // 2)
        columns = np.unique(np.arange(x - reach, x + reach + 1) % grid.width)
        distances_px = (
            np.linalg.norm(grid.directions(columns, rows) - direction, axis=-1) / pixel_rad
        )
        spot = np.exp((distances_px.min() ** 2 - distances_px**2) / (2 * _SPOT_SIGMA_PX**2))
        spot /= (spot * solid_angles[rows]).sum()
        out[rows, columns] = from_working(out[rows, columns] + spot[..., None] * amount, out.dtype)
