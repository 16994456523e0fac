"""Makes a panorama smaller, without aliasing and without a step at the ±180° edge."""

import numpy as np

from upright360.engine.errors import CancelCheck
from upright360.engine.sphere.parallel import for_each
from upright360.engine.sphere.samples import from_working, to_working

_BLOCK = 32  # output pixels made by one matrix product

_Block = tuple[slice, np.ndarray, np.ndarray]


def shrink(
    pixels: np.ndarray,
    out: np.ndarray,
    *,
    wraps: bool,
    straight_alpha: bool = False,
    cancelled: CancelCheck | None = None,
) -> None:
    """Fill `out` (h, w, C) from the larger `pixels` (H, W, C).

    Integers get a Lanczos filter. Floats get a tent, which cannot ring.
    """
    sharp = pixels.dtype.kind != "f"
    column_blocks = _blocks(pixels.shape[1], out.shape[1], sharp, wraps)

    def draw(block: _Block) -> None:
        rows, taps, weights = block
        band = np.tensordot(weights, to_working(pixels[taps], straight_alpha), 1)
        band = np.ascontiguousarray(band.swapaxes(0, 1))
        parts = [np.tensordot(across, band[columns], 1) for _, columns, across in column_blocks]
        out[rows] = from_working(np.concatenate(parts), out.dtype, straight_alpha).swapaxes(0, 1)

    # One thread: the matrix products start their own.
    for_each(draw, _blocks(len(pixels), len(out), sharp, wraps=False), 0, cancelled=cancelled)


def _blocks(size: int, new_size: int, sharp: bool, wraps: bool) -> list[_Block]:
    """For each run of output pixels: its place, the source pixels it reads, and their weights."""
    ratio = size / new_size
    lobes = 3 if sharp else 1
    reach = lobes * max(ratio, 1)
    step = max(1, round(_BLOCK / max(ratio / 4, 1)))
    blocks = []
    for first in range(0, new_size, step):
        place = slice(first, min(first + step, new_size))
        centres = (np.arange(place.start, place.stop) + 0.5) * ratio - 0.5
        taps = np.arange(int(np.ceil(centres[0] - reach)), int(centres[-1] + reach) + 1)
        distance = np.minimum(np.abs(taps - centres[:, None]) / max(ratio, 1), lobes)
        weights = np.sinc(distance) * np.sinc(distance / lobes) if sharp else 1 - distance
        weights /= weights.sum(axis=1, keepdims=True)
        taps = taps % size if wraps else np.clip(taps, 0, size - 1)
        blocks.append((place, taps, weights.astype(np.float32)))
    return blocks
