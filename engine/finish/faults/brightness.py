"""A step in brightness along the circle where the halves of a two-lens camera's picture meet.

A wall's corner is a step too, but only a lens makes the same one all the way round. So every
nearly upright great circle is scored by how much likelier one step is than none, place by place.
"""

from __future__ import annotations

from functools import cache, partial

import cv2
import numpy as np

from upright360.engine.finish.faults.fault import Fault, FaultKind
from upright360.engine.sphere.projection import Equirect
from upright360.engine.sphere.tilt import Tilt

GRID = Equirect(360, 180)
_BLEND_DEG = 2.0  # either side of the circle, and not looked at
_STOPS = np.geomspace(0.08, 1.2, 16, dtype=np.float32)[:, None, None]
_LEAST_SCORE = 27.0
_USUAL_BONUS = 16.0  # for the circle at ±90°, where cameras put it unless the picture was turned


def brightness_faults(grey: np.ndarray) -> list[Fault]:
    """`grey` is 8-bit, on `GRID`, and black where there is no picture."""
    normals, directions, sides, x, y = _circles()
    along = partial(
        cv2.remap, map1=x, map2=y, interpolation=cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP
    )
    steps, doubts = map(along, _steps(grey, _BLEND_DEG))
    steps *= sides
    bonus = _USUAL_BONUS * (np.abs(normals[:, 0]) < 0.06)
    votes = (steps / (np.abs(steps) + doubts)).sum(1)
    tried = np.argsort(-np.abs(votes) - bonus / 3)[:40]
    steps, doubts = steps[tried] * np.sign(votes[tried, None]), doubts[tried]
    # Cauchy likelihoods. A camera's tone curve makes one gain look a little different in places.
    wider = np.hypot(doubts, 0.15 * _STOPS)
    odds = np.log1p(np.square(steps / doubts)) - np.log1p(np.square((steps - _STOPS) / wider))
    odds = (odds - np.log(wider / doubts) / 2).clip(-2.5, 2.5)
    scores = odds.sum(2) + bonus[tried]
    size, best = np.unravel_index(scores.argmax(), scores.shape)
    if scores[size, best] < _LEAST_SCORE:
        return []
    plainest = np.convolve(odds[size, best], np.ones(5), "same").argmax()
    place, normal = directions[tried[best], plainest], normals[tried[best]]
    # From further out, or a wide blend would hide part of the step.
    whole = along(_steps(grey, 2 * _BLEND_DEG)[0])[tried[best]] * sides
    stops = abs(float(np.median(whole[odds[size, best] > 0])))
    return [
        Fault(FaultKind.BRIGHTNESS, Tilt.from_vector(place).up, stops, Tilt.from_vector(normal).up)
    ]


def _steps(grey: np.ndarray, blend_deg: float) -> tuple[np.ndarray, np.ndarray]:
    """In stops: the step eastwards at each place that no slope explains, and how unsure it is."""
    light = cv2.blur(2.2 * np.log2(grey + np.float32(4)), (1, 3))
    y, x = np.mgrid[: GRID.height, : GRID.width].astype(np.float32)
    reach = blend_deg / np.maximum(GRID.row_terms(y[:, :1])[0], 0.2)
    far_west, mid_west, west, east, mid_east, far_east = (
        cv2.remap(light, x + share * reach, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
        for share in (-2, -1.5, -1, 1, 1.5, 2)
    )
    before, after = west - far_west, far_east - east
    bends = np.abs(far_west + west - 2 * mid_west) + np.abs(east + far_east - 2 * mid_east)
    doubts = cv2.blur(np.abs(before - after) + 0.3 * np.abs(before + after) + bends, (1, 3))
    doubts[(grey > 250) | (grey < 12)] = 10
    return east - west - before - after, doubts + 0.03


@cache
def _circles() -> tuple[np.ndarray, ...]:
    """Their normals; and for places along each: direction, which half it is on, x and y."""
    normals = GRID.directions(np.arange(180) - 0.5, np.arange(-10, 11)[:, None] + 89.5)
    normals = normals.reshape(-1, 3).astype(np.float32)
    level = np.cross(normals, np.array([0, 0, 1], np.float32))
    level /= np.linalg.norm(level, axis=1, keepdims=True)
    heights = np.tile(np.radians(np.arange(-65, 66, 3, dtype=np.float32)), 2)
    sides = np.repeat(np.array([1, -1], np.float32), len(heights) // 2)
    turn = np.stack([sides * np.cos(heights), np.sin(heights)], 1)
    directions = turn @ np.stack([level, np.cross(level, normals)], 1)
    return normals, directions, sides, *GRID.pixels(directions)
