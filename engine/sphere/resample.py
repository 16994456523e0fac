"""The one resampler behind every export, view and network input."""

from __future__ import annotations

import numpy as np

from upright360.engine.errors import CancelCheck, Progress
from upright360.engine.sphere.parallel import for_each
from upright360.engine.sphere.projection import WHOLE, Crop, Equirect, Panoramic, Projection
from upright360.engine.sphere.sampler import Interpolation, Sampler

__all__ = ["Interpolation", "resample", "sample_directions"]

# A tile's float32 maps stay in the processor's cache, and OpenCV starts no threads for it.
_TILE_HEIGHT, _TILE_WIDTH = 64, 1024

# Once it has freed a block this large, glibc keeps a tile's temporaries for the next tile. Until
# then it hands them back to the system each time, and the page faults add a third to the work.
bytes(2**24)

_Tile = tuple[slice, slice]


def resample(
    pixels: np.ndarray,
    matrix: np.ndarray,
    target: Projection | None = None,
    *,
    crop: Crop = WHOLE,
    projection: type[Panoramic] = Equirect,
    interpolation: Interpolation = "cubic",
    straight_alpha: bool = False,
    out: np.ndarray | None = None,
    progress: Progress | None = None,
    cancelled: CancelCheck | None = None,
) -> np.ndarray:
    """Draw `target` from `pixels` (H, W[, C]) that cover `crop` in this `projection`.

    `matrix` takes a direction in the target to the direction to sample. The target defaults
    to the source's own grid. What the source does not cover is zero. `straight_alpha` says
    that the last channel is an alpha by which the colours have not been multiplied.
    """
    source = projection(pixels.shape[1], pixels.shape[0], crop)
    target = target or source
    if out is None:
        out = np.empty((target.height, target.width, *pixels.shape[2:]), pixels.dtype)
    canvas = np.atleast_3d(out)
    sampler = Sampler(np.atleast_3d(pixels), crop, interpolation, straight_alpha)
    a, b = target.column_terms(np.arange(target.width, dtype=np.float64))
    across = (matrix[:, :2] @ np.stack([a, b])).astype(np.float32)[:, None, :]
    scale, z = target.row_terms(np.arange(target.height, dtype=np.float64))
    scale = scale.astype(np.float32)[:, None]
    lift = np.outer(matrix[:, 2], z).astype(np.float32)[:, :, None]
    # A rotation takes antipodes to antipodes, so the map of one half gives that of the other.
    paired = crop == WHOLE and _holds_antipodes(target)
    half_width = target.width // 2

    def draw(tile: _Tile) -> None:
        rows, columns = tile
        directions = across[:, :, columns] * scale[rows]
        directions += lift[:, rows]
        x, y = source.pixels(np.moveaxis(directions, 0, -1))
        canvas[tile] = sampler.at(x, y)
        if paired:
            x -= np.copysign(source.width / 2, x - (source.width - 1) / 2)
            opposite = slice(columns.start + half_width, columns.stop + half_width)
            canvas[::-1][rows, opposite] = sampler.at(x, source.height - 1 - y)

    tiles = _tiles(target.height, half_width if paired else target.width)
    for_each(draw, tiles, target.width * target.height, progress, cancelled)
    return out


def sample_directions(
    pixels: np.ndarray,
    directions: np.ndarray,
    *,
    crop: Crop = WHOLE,
    interpolation: Interpolation = "cubic",
) -> np.ndarray:
    """The values of `pixels` (H, W[, C]) along `directions` (h, w, 3) of any length."""
    source = Equirect(pixels.shape[1], pixels.shape[0], crop)
    height, width = directions.shape[:2]
    out = np.empty((height, width, *pixels.shape[2:]), pixels.dtype)
    sampler = Sampler(np.atleast_3d(pixels), crop, interpolation, straight_alpha=False)

    def draw(tile: _Tile) -> None:
        x, y = source.pixels(np.ascontiguousarray(directions[tile], np.float32))
        np.atleast_3d(out)[tile] = sampler.at(x, y)

    for_each(draw, _tiles(height, width), height * width)
    return out


def _holds_antipodes(grid: Projection) -> bool:
    return isinstance(grid, Equirect) and grid.crop == WHOLE and grid.width % 2 == 0


def _tiles(height: int, width: int) -> list[_Tile]:
    tile_width = -(-width // -(-width // _TILE_WIDTH))  # equal columns, with no sliver left
    tile_height = _TILE_HEIGHT * _TILE_WIDTH // max(tile_width, _TILE_HEIGHT)
    return [
        (slice(top, top + tile_height), slice(left, min(left + tile_width, width)))
        for top in range(0, height, tile_height)
        for left in range(0, width, tile_width)
    ]
