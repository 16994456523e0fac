"""Fills a patch on grass, gravel or carpet with wedges from just outside it.

Such ground has nothing to line up, and its grain gives a copy away. So each wedge is turned in
on the sphere, which keeps its pixels as sharp as they were, and it comes from as near as it can.
"""

from __future__ import annotations

import math

import cv2
import numpy as np

from upright360.engine.finish.blend import blurred, widened
from upright360.engine.finish.ground import MARGIN, Ground, Piece
from upright360.engine.sphere.projection import Perspective

_WEDGES = 5
_SIDE = 96
_DISTANCES = (1.15, 1.3, 1.5, 1.8, 2.2)  # in radii of the patch


def quilt(ground: Ground, frame: np.ndarray, size_deg: float) -> tuple[Piece, ...]:
    rays = Perspective(_SIDE, _SIDE, widened(size_deg, MARGIN)).all_directions()
    # A straight join would show, so the wedges' edges wander.
    wander = blurred(np.random.default_rng(0).normal(size=(_SIDE, _SIDE, 2)), 2.5)
    up, right = np.mgrid[1 : -1 : _SIDE * 1j, -1 : 1 : _SIDE * 1j]
    turns = np.arctan2(up + 0.3 * wander[..., 1], right + 0.3 * wander[..., 0]) / math.tau % 1
    inside = np.hypot(right, up) < 1 / MARGIN
    options = [
        (distance, cv2.Rodrigues(np.array([math.sin(way), 0, -math.cos(way)]) * angle)[0])
        for distance in _DISTANCES
        for angle in [distance * math.radians(size_deg / 2)]
        for way in np.linspace(0, math.tau, 30, endpoint=False)
    ]
    rotations = np.array([frame @ rotation for _, rotation in options])
    far = np.array([distance for distance, _ in options])
    pieces = []
    for number in range(_WEDGES):
        wedge = ((turns * _WEDGES).astype(int) == number).astype(np.float32)
        mask = blurred(cv2.dilate(wedge, np.ones((5, 5), np.uint8)), 0.7)
        used = rays[(mask > 0.01) & inside][::3]
        costs = ground.unfitness(used @ rotations.swapaxes(1, 2)).mean(axis=1) + 0.4 * far
        pieces.append(Piece(rotations[costs.argmin()] @ frame.T, mask))
    return tuple(pieces)
