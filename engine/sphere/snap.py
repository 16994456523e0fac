"""Moves a guide that was drawn by hand onto the edge under it."""

from __future__ import annotations

import math
from collections.abc import Sequence

import cv2
import numpy as np

from upright360.engine.sphere.guides import Guide
from upright360.engine.sphere.projection import Crop
from upright360.engine.sphere.resample import sample_directions
from upright360.engine.sphere.tilt import Tilt

_PLACES = 96  # along the guide
_FIRST_REACH_PX = 12  # in the copy on which the search begins
_LATER_REACH_PX = 3
_LEAST_SLOPE = 1.0  # levels a pixel, of an edge that can be seen
_LEAST_SUPPORT = 0.5  # of its length, along which the edge must lie within a pixel


def snapped(
    guide: Guide, copies: Sequence[np.ndarray], crop: Crop, reach_deg: float, tilt: Tilt
) -> Guide | None:
    """The guide on a straight edge within `reach_deg` of it, or None if there is none.

    `copies` are 8-bit RGB, each half as wide as the one before. A horizon point looks for an edge
    that is roughly level under `tilt`.
    """
    ends = np.array(guide.points)
    if len(ends) == 1:
        sideways = np.cross(tilt.vector, ends[0]) * math.radians(3 * reach_deg)
        ends = ends + np.outer([-1, 1], sideways)
    if np.linalg.norm(np.cross(*ends)) < 1e-6:
        return None
    pixel_angles = [math.tau * crop.width / copy.shape[1] for copy in copies]
    reach, found = math.radians(reach_deg), None
    count = 1 + sum(reach > _FIRST_REACH_PX * angle for angle in pixel_angles[:-1])
    for copy, angle in reversed(list(zip(copies, pixel_angles, strict=True))[:count]):
        reach_px = max(round(reach / angle), _LATER_REACH_PX) if found is None else _LATER_REACH_PX
        finer = _on_edge(ends, copy, crop, angle, min(reach_px, 2 * _FIRST_REACH_PX))
        if finer is None:  # an edge that is ragged up close keeps its place from further away
            break
        ends = found = finer
    if found is None:
        return None
    points = found if len(guide.points) == 2 else found.mean(0, keepdims=True)
    return Guide(tuple(Tilt.from_vector(point).up for point in points))


def _on_edge(
    ends: np.ndarray, pixels: np.ndarray, crop: Crop, pixel_angle: float, reach_px: int
) -> np.ndarray | None:
    """The two ends, each moved sideways."""
    normal = np.cross(*ends)
    normal *= pixel_angle / np.linalg.norm(normal)
    shares = np.linspace([1, 0], [0, 1], _PLACES)
    # A chord pushed sideways at its ends stays a chord, so a straight edge is straight in here.
    offsets = np.arange(-reach_px - 4, reach_px + 4.5, 0.5)
    rays = (shares @ ends)[:, None] + offsets[:, None] * normal
    strip = sample_directions(pixels, rays, crop=crop).astype(np.float32)
    slopes = np.gradient(cv2.GaussianBlur(strip, (7, 3), 1.2), 0.5, axis=1)

    moves = np.arange(-reach_px, reach_px + 1)
    trials = np.stack(np.meshgrid(moves, moves), -1).reshape(-1, 2)
    columns = np.rint(2 * (trials @ shares.T - offsets[0])).astype(int)
    colours = slopes[np.arange(_PLACES), columns].mean(1)
    strengths = np.linalg.norm(colours, axis=1) / math.sqrt(3)
    best = np.argmax(strengths / (1 + np.square(trials / reach_px).mean(1)))  # nearer is better
    if strengths[best] < _LEAST_SLOPE:
        return None
    edge = (slopes @ (colours[best] / np.linalg.norm(colours[best]))).clip(0)
    move = trials[best].astype(float)
    for _ in range(6):
        aside = offsets - (shares @ move)[:, None]
        pull = np.square(edge) * np.exp(-np.square(aside / 2.5))
        mass = pull.sum(1) + 1e-9
        misses = (pull * aside).sum(1) / mass
        say = np.minimum(mass / np.median(mass), 1) / (1 + np.square(misses / 0.5))
        move += np.linalg.lstsq(shares * say[:, None], misses * say)[0]
    on_it = (np.abs(misses) < 1) & (mass > 0.1 * mass.mean())
    # Texture has edges everywhere, but they do not add up along a line.
    stands_out = strengths[best] > 0.6 * np.linalg.norm(slopes, axis=2).mean() / math.sqrt(3)
    return ends + np.outer(move, normal) if stands_out and on_it.mean() > _LEAST_SUPPORT else None
