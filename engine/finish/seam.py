"""Blends away a step in brightness or colour at the ±180° edge.

A stitcher's step is exactly one pixel sharp, and runs up to the zenith. An edge in the scene is
softened by the lens, and ends before that. Only what passes both tests is touched.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from upright360.engine.finish.blend import smoothstep
from upright360.engine.sphere.parallel import for_each
from upright360.engine.sphere.samples import from_working, full_scale, to_working

_BANDS = 32
_POLAR_BANDS = 11  # a step must hold over this many from a pole, which is about 60°
_REACH = 1 / 12  # of the width, on each side
_LEAST, _MOST = 0.008, 0.8  # in log brightness; less cannot be seen, and more is no exposure
_ROWS = 32
_CONTROLS = 8  # other columns, which show how large a step chance gives


@dataclass(frozen=True, eq=False)
class Step:
    sizes: np.ndarray
    """For each band of rows and each channel, the log of the left edge over the right one."""
    toe: np.float32
    """Added to each value first, so that the shadows' noise has no ratio."""

    def remove_from(self, pixels: np.ndarray) -> None:
        height, width = pixels.shape[:2]
        colours, reach = self.sizes.shape[1], round(width * _REACH)
        middles = (np.arange(_BANDS) + 0.5) * height / _BANDS
        by_row = np.stack([np.interp(np.arange(height), middles, one) for one in self.sizes.T], 1)
        fade = smoothstep(1 - np.arange(reach, dtype=np.float32) / reach).repeat(colours) / 2

        def draw(top: int) -> None:
            rows = slice(top, top + _ROWS)
            # Flat along each row, since NumPy is slow over an axis of three.
            sizes = np.tile(by_row[rows].astype(np.float32), reach)
            for columns, share in ((slice(0, reach), -fade), (slice(-reach, None), fade[::-1])):
                part = pixels[rows, columns, :colours]
                gain = np.exp(sizes * share).reshape(part.shape)
                part[:] = from_working((to_working(part) + self.toe) * gain - self.toe, part.dtype)

        for_each(draw, range(0, height, _ROWS), 2 * reach * height)


def find_step(pixels: np.ndarray, colours: int, has_zenith: bool = True) -> Step | None:
    """In the first `colours` of `pixels` (H, W, C), which span 360°."""
    if len(pixels) < _BANDS or pixels.shape[1] < 16 * _CONTROLS:
        return None
    step = _measured(pixels[..., :colours], has_zenith)
    return step if step.sizes.any() else None


def _measured(pixels: np.ndarray, has_zenith: bool) -> Step:
    width = pixels.shape[1]
    places = np.arange(_CONTROLS + 1) * 16  # a JPEG's blocks meet at each of these too
    values = to_working(pixels[:, (places[:, None] + np.arange(-2, 2)) % width]).astype("f4")
    is_float = pixels.dtype.kind == "f"
    white = np.inf if is_float else 0.99 * full_scale(pixels.dtype)
    toe = np.float32(0 if is_float else 0.02 * white)
    # Black padding and burnt-out sky can show no step, so they say nothing either way.
    telling = ((values[:, 0] > toe) & (values[:, 0] < white)).sum(axis=1) > 0
    logs = np.log(np.nan_to_num(values + toe).clip(1e-12, 1e30))
    before, step, after = np.moveaxis(np.diff(logs, axis=2), 2, 0)
    sharp = step - (before + after) / 2
    bands = np.array_split(np.arange(len(pixels)), _BANDS)
    found = np.array([_trimmed_mean(sharp[rows]) for rows in bands])
    is_telling = np.array([telling[rows].any(axis=1).mean() > 0.5 for rows in bands])
    own = found[:, 0]
    light = np.array([np.exp(logs[rows, 0].mean(axis=(0, 1))) for rows in bands])
    usual = np.zeros_like(own)
    order = np.flatnonzero(is_telling)
    for zone in (order[:_POLAR_BANDS], order[::-1][:_POLAR_BANDS]):
        if len(zone) < _POLAR_BANDS:
            break
        # What nearly all of the zone agrees on: zero, unless both ends have one sign.
        low, middle, high = np.percentile(found[zone], [15, 50, 85], axis=0)
        agreed = np.abs(np.median([low, 0 * low, high], axis=0))
        is_step = (agreed[0] > np.maximum(_LEAST, 2 * agreed[1:].max())) & (agreed[0] < _MOST)
        # The top decides, since a line on the floor can reach the nadir. But under a burnt-out
        # sky the top may be a house's corner, and then the ground must show the step too.
        if not is_step.any():
            usual *= has_zenith and order[0] < 2
            break
        # An added level is a larger ratio in the shadows than where it was measured.
        likely = middle[0] * (np.median(light[zone], axis=0) / light).clip(1, 4)
        usual = np.where(np.abs(likely) > np.abs(usual), likely, usual)
    # Where an edge of the scene adds to the step, only the step goes. None is made larger.
    steps = np.median([0 * own, own, 1.5 * usual], axis=0)
    steps = np.where(own * np.sign(usual) > 2 * np.abs(usual) + 0.02, usual, steps)
    padded = np.pad(steps, ((1, 1), (0, 0)), mode="edge")
    return Step(np.median([padded[:-2], steps, padded[2:]], axis=0), toe)


def _trimmed_mean(values: np.ndarray) -> np.ndarray:
    """Of the middle half. A median of whole numbers could not tell a fraction of a level."""
    quarter = len(values) // 4
    return np.sort(values, axis=0)[quarter : len(values) - quarter].mean(axis=0)
