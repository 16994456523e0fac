"""Nearly upright edges in a panorama, each traced to a fraction of a pixel.

In a level panorama a vertical runs down one column. So the picture is levelled roughly, averaged
down its columns in short runs, and each run's steps in brightness are linked to the next run's.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from upright360.engine.sphere.projection import Crop, Equirect
from upright360.engine.sphere.resample import resample
from upright360.engine.sphere.tilt import Tilt
from upright360.engine.upright.view import Scene

FEATURES = 13

_BAND = Crop(0, 0.15, 1, 0.7)
_FAINTEST = 1.2  # grey levels a pixel
_STEEPEST, _JITTER_PX, _KINK_PX = 0.1, 0.4, 0.6
_FEWEST_RUNS = 4


@dataclass(frozen=True, eq=False)
class Edges:
    start: Tilt
    """The rough answer that they were sought around."""
    ends: np.ndarray
    """(count, 2, 3): unit directions in the source's frame."""
    features: np.ndarray
    """(count, FEATURES): what tells a door frame from a branch, and how exact it is."""


def find_edges(scene: Scene, start: Tilt) -> Edges:
    width = scene.sharp_width
    run_px = max(3, round(math.sqrt(width) / 8))
    runs = Equirect(width, max(1, round(width / 2 * _BAND.height / run_px)), _BAND)
    samples = Equirect(width, runs.height * max(3, run_px // 2), _BAND)
    grey = resample(scene.grey, start.matrix.T, samples, crop=scene.crop, interpolation="linear")
    stacked = grey.reshape(runs.height, -1, width)
    image = stacked.sum(1, dtype=np.float32) / stacked.shape[1]
    slope = cv2.sepFilter2D(image, -1, np.array([-1, -2, 0, 2, 1], "f") / 8, np.ones(1, "f"))
    strength = np.abs(slope)
    # The rim of black padding is straight, and says nothing about the scene.
    padding = cv2.dilate((stacked.min(1) == 0).view(np.uint8), np.ones((1, 9), np.uint8))
    middle = strength[:, 1:-1]
    is_peak = (middle > _FAINTEST) & (middle >= strength[:, :-2]) & (middle > strength[:, 2:])
    row, column = np.nonzero(is_peak & (padding[:, 1:-1] == 0))
    column += 1
    left, top, right = (np.log(strength[row, column + step] + 0.05) for step in (-1, 0, 1))
    bend = 2 * top - left - right + 1e-6
    x = column + (right - left) / (2 * bend)
    chain = _link(row, x, slope[row, column], _STEEPEST * run_px + _JITTER_PX, width)
    keep = np.bincount(chain)[chain] >= _FEWEST_RUNS
    row, column, x, top, bend = row[keep], column[keep], x[keep], top[keep], bend[keep]
    chain = np.unique(chain[keep], return_inverse=True)[1]
    count = np.bincount(chain)

    def mean(values: np.ndarray, weights: np.ndarray | float = 1.0) -> np.ndarray:
        weights = np.broadcast_to(weights, values.shape)
        return np.bincount(chain, values * weights) / np.bincount(chain, weights)

    # Near a meridian, a straight line's longitude is linear in the tangent of its latitude.
    cosine, sine = runs.row_terms(np.arange(runs.height))
    rise = (sine / cosine)[row]
    weights = firmness = np.exp(2 * top) / (np.exp(2 * top) + 16)
    for _ in range(3):
        rise_at, x_at = mean(rise, weights), mean(x, weights)
        lever = rise - rise_at[chain]
        drift = mean(lever * (x - x_at[chain]), weights) / mean(lever**2, weights)
        misses = x - x_at[chain] - drift[chain] * lever
        wobble = np.sqrt(mean(misses**2, weights) * count / (count - 2) + 1e-4)
        weights = firmness / (1 + (misses / (1.5 * wobble[chain])) ** 2)
    rows = mean(row)[:, None] + (count[:, None] - 1) * (-0.5, 0.5)
    cosine, sine = runs.row_terms(rows)
    ends = runs.directions(
        x_at[:, None] + drift[:, None] * (sine / cosine - rise_at[:, None]), rows
    )
    ends = ends @ start.matrix
    clutter = cv2.blur(strength, (17, 1))[row, column]
    red, green, blue = scene.colours_at(ends.sum(1)).T + 8.0
    error_deg = wobble * 360 / width / np.sqrt(mean(lever**2, weights) * count)
    features = [
        np.log(count * run_px * 360 / width / 6),
        np.log(count / 8),
        np.log(error_deg / 0.3),
        np.log(wobble / 0.15),
        np.log(np.sqrt(mean(misses**2) + 1e-4) / 0.15),
        mean(top) - 1.5,
        4 * np.sqrt(mean((top - mean(top)[chain]) ** 2)) - 1,
        mean(np.log(bend + 0.02)) + 1,
        2 * mean(np.log(clutter + 0.05) - top) + 1.5,
        2 * sine.mean(1),
        np.full(len(count), math.log(width / 1500)),
        5 * np.log(2 * green / (red + blue)),
        3 * np.log(red / blue),
    ]
    return Edges(start, ends, np.stack(features, 1).astype(np.float32))


def _link(
    row: np.ndarray, x: np.ndarray, slope: np.ndarray, reach: float, width: int
) -> np.ndarray:
    """For each step in brightness, the index of the last one of its chain."""
    own = np.arange(len(x))
    if len(x) < 2:
        return own
    place = row * 2.0 * width + x  # in rising order
    wanted = place + 2 * width
    after = np.searchsorted(place, wanted).clip(1, len(x) - 1)
    below = after - (wanted - place[after - 1] < place[after] - wanted)
    step, ratio = place[below] - wanted, slope[below] / slope
    linked = (np.abs(step) < reach) & (ratio > 0.4) & (ratio < 2.5)
    linked &= ~(linked[below] & (np.abs(step[below] - step) > _KINK_PX))
    linked &= np.bincount(below[linked], minlength=len(x))[below] == 1
    last = np.where(linked, below, own)
    for _ in range(int(row.max()).bit_length()):
        last = last[last]
    return last
