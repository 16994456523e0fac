"""Conversions between stored pixel values and the floats that filters work on."""

import numpy as np


def full_scale(dtype: np.dtype) -> float:
    """The value of white, and of opaque."""
    return float(np.iinfo(dtype).max) if dtype.kind == "u" else 1.0


def to_working(pixels: np.ndarray, straight_alpha: bool = False) -> np.ndarray:
    """Floats to filter. Colour is weighted by alpha, so that hidden colour cannot bleed."""
    values = pixels.astype(np.result_type(pixels.dtype, np.float32), copy=straight_alpha)
    if straight_alpha:
        values[..., :-1] *= values[..., -1:] * (1 / full_scale(pixels.dtype))
    return values


def from_working(values: np.ndarray, dtype: np.dtype, straight_alpha: bool = False) -> np.ndarray:
    """The reverse of `to_working`, rounded and kept within the type. Overwrites `values`."""
    if straight_alpha:
        alpha = values[..., -1:] * (1 / full_scale(dtype))
        values[..., :-1] /= np.where(alpha > 1e-6, alpha, np.inf)
    if dtype.kind == "f":
        largest = np.finfo(dtype).max
        return np.clip(values, -largest, largest, out=values).astype(dtype, copy=False)
    limits = np.iinfo(dtype)
    return np.clip(np.rint(values, out=values), limits.min, limits.max, out=values).astype(dtype)


def row_bands(pixels: np.ndarray, band_pixels: int = 500_000) -> list[slice]:
    """Slices of rows, small enough that a temporary copy of one costs little."""
    height, width = pixels.shape[:2]
    step = max(1, band_pixels // width)
    return [slice(top, min(top + step, height)) for top in range(0, height, step)]


def rescaled(pixels: np.ndarray, bits: int, new_bits: int) -> np.ndarray:
    """Whole numbers of one depth as another, with white still white."""
    levels = np.minimum(np.arange(2 ** (8 * pixels.itemsize)) / (2**bits - 1), 1)
    table = np.rint(levels * (2**new_bits - 1)).astype(np.uint8 if new_bits <= 8 else np.uint16)
    out = np.empty(pixels.shape, table.dtype)
    for rows in row_bands(pixels):
        out[rows] = table[pixels[rows]]
    return out
