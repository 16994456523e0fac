"""A picture's weighted edges, as rays from the camera."""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import IntEnum

import cv2
import numpy as np
from numpy.typing import ArrayLike

from upright360.engine.sphere.projection import Perspective, Projection
from upright360.engine.terrain.skyline.edges import Edges, find_edges
from upright360.engine.terrain.skyline.weights import EdgeWeights

PHOTO_PX = 512
"""The least long side at which a photo's edges are found."""
_PX_PER_DEG = 12
_SWEEP_PX = 2048
_RIDGE_AS_SKYLINE = 0.4  # against clouds, the skyline looks like a ridge
_SKYLINE_AS_RIDGE = 0.3
_FAINT = 0.03


class Surface(IntEnum):
    """What the picture's pixels lie on."""

    PLANE = 0
    CYLINDER = 1
    SPHERE = 2


def working_size(photo: np.ndarray, long_px: int = PHOTO_PX) -> np.ndarray:
    scale = long_px / max(photo.shape[:2])
    size = [max(1, round(side * scale)) for side in photo.shape[1::-1]]
    return cv2.resize(photo, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)


@dataclass(frozen=True)
class EdgePoints:
    """Rows of points: a ray (3), the edge's tangent (3), its weight as skyline and as ridge,
    and its chance of having sky above it.

    A photo's rays are (x, 1, z), with x from -1 to 1 across it. Multiplying the 1 by the *zoom*,
    1 / tan(hfov / 2), gives any lens. A sweep's are the same, then raised by a *lift* and bent
    round a cylinder whose radius is the zoom. A sphere's rays are unit vectors, and its zoom is 1.
    """

    sparse: np.ndarray
    """Few enough to slide past every heading."""
    dense: np.ndarray
    pixel: float
    """The size of a pixel, in the rays' units."""
    surface: Surface
    tallness: float
    """The picture's height over its width."""

    @classmethod
    def of_photo(
        cls, photo: np.ndarray, weights: EdgeWeights, surface: Surface, likely_deg: float | None
    ) -> EdgePoints:
        """A lens that is known to be wide gets more pixels, as its skyline may be low and far."""
        lens_px = min(max(round((likely_deg or 0) * _PX_PER_DEG), PHOTO_PX), 2 * PHOTO_PX)
        sweep_px = min(max(photo.shape[1], PHOTO_PX), _SWEEP_PX)
        image = working_size(photo, lens_px if surface is Surface.PLANE else sweep_px)
        camera = Perspective(image.shape[1], image.shape[0], 90)
        return cls.of_edges(find_edges(image), camera, weights, surface)

    @classmethod
    def of_edges(
        cls, edges: Edges, camera: Projection, weights: EdgeWeights, surface: Surface
    ) -> EdgePoints:
        chances = weights(edges.features)
        chances[:, 1] **= 2  # rock and forest are full of faint false ridges
        kept = chances.max(axis=1, initial=0) > _FAINT
        x, y, chances = edges.x[kept], edges.y[kept], chances[kept].astype(np.float64)
        angle = _smoothed(x, y, edges.angle_rad[kept], chances.sum(axis=1), camera)
        rays, ahead = (
            camera.directions(x, y),
            camera.directions(x + np.cos(angle), y + np.sin(angle)),
        )
        if surface is not Surface.SPHERE:
            rays, ahead = rays / rays[:, 1:2], ahead / ahead[:, 1:2]
        as_skyline, as_ridge = chances @ [1, _RIDGE_AS_SKYLINE], chances @ [_SKYLINE_AS_RIDGE, 1]
        points = np.column_stack([rays, ahead - rays, as_skyline, as_ridge, chances[:, 0]])
        more = min(max(camera.width, camera.height) / PHOTO_PX, 2)
        sparse = _thinned(points, x, y, as_skyline, round(8 * more), round(112 * more))
        dense = _thinned(points, x, y, chances.sum(axis=1), 3, round(500 * more * more))
        pixel = (math.tau if surface is Surface.SPHERE else 2) / camera.width
        return cls(sparse, dense, pixel, surface, camera.height / camera.width)

    def bent(self, rays: np.ndarray, zoom: ArrayLike, lift: ArrayLike) -> np.ndarray:
        """The directions of rays (n, 3) under lenses (...), as (..., n, 3) of any length."""
        (x, y, z), zoom, lift = rays.T, np.asarray(zoom)[..., None], np.asarray(lift)[..., None]
        if self.surface is Surface.CYLINDER:
            return np.stack([np.sin(x / zoom), np.cos(x / zoom), z / zoom + lift], axis=-1)
        return np.stack(np.broadcast_arrays(x, y * zoom, z), axis=-1)

    @property
    def skyline_px(self) -> float:
        """How much skyline the picture seems to show."""
        return float(self.dense[:, 6].sum())


def _smoothed(
    x: np.ndarray, y: np.ndarray, angle: np.ndarray, weight: np.ndarray, camera: Projection
) -> np.ndarray:
    """Each edge's direction, averaged with its neighbours': an elevation model is that smooth."""
    at = np.rint(y).astype(int), np.rint(x).astype(int)
    doubled = np.zeros((camera.height, camera.width, 2), np.float32)
    doubled[at] = np.column_stack([np.cos(2 * angle), np.sin(2 * angle)]) * weight[:, None]
    cos, sin = cv2.GaussianBlur(doubled, (0, 0), 2.5)[at].T
    return np.arctan2(sin, cos) / 2


def _thinned(
    points: np.ndarray, x: np.ndarray, y: np.ndarray, merit: np.ndarray, cell_px: int, count: int
) -> np.ndarray:
    """The best point of each of the `count` best cells, carrying its whole cell's weights."""
    order = np.argsort(-merit, kind="stable")
    keys = (y // cell_px * 10_000 + x // cell_px)[order]
    _, first, cell = np.unique(keys, return_index=True, return_inverse=True)
    chosen = points[order[first]]
    for column in (6, 7, 8):
        chosen[:, column] = np.bincount(cell, points[order, column])
    return chosen[np.argsort(-np.bincount(cell, merit[order]), kind="stable")[:count]]
