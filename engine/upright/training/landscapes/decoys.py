"""Walls, rails and roads: long straight edges near the horizon that are not the horizon."""

import math

import numpy as np

from upright360.engine.upright.training.landscapes.canvas import (
    GRID,
    blend,
    colour_near,
    log_uniform,
    rays,
)

_PAINTS = (
    (205, 203, 195),
    (120, 118, 115),
    (60, 60, 62),
    (130, 95, 70),
    (70, 95, 60),
    (90, 110, 135),
)
_BAND = slice(GRID.height * 3 // 8, GRID.height * 3 // 4)


def draw_decoys(
    rng: np.random.Generator, image: np.ndarray, distance: np.ndarray, light: float
) -> None:
    """Each follows a line that slopes a little, and is hidden by nearer land."""
    east, north, up = rays()[:, _BAND]
    for _ in range(rng.poisson(0.8)):
        bearing, away_m = rng.uniform(0, math.tau), log_uniform(rng, 2.5, 60)
        towards = (east * math.sin(bearing) + north * math.cos(bearing)).clip(1e-4)
        reach = away_m / towards
        along = reach * (east * math.cos(bearing) - north * math.sin(bearing))
        height = reach * up - along * float(rng.normal(0, 0.02))
        pixel_m = reach * (math.tau / GRID.width)
        top_m = rng.normal(-0.3, 0.6) + away_m * rng.normal(0, 0.015)
        depth_m = rng.choice([log_uniform(rng, 0.04, 0.3), log_uniform(rng, 0.5, 3)])
        cover = ((top_m - height) / pixel_m + 0.5).clip(0, 1)
        cover *= ((height - top_m + depth_m) / pixel_m + 0.5).clip(0, 1)
        cover *= (np.abs(along) < away_m * log_uniform(rng, 0.7, 8)) & (
            reach < 1.5 * distance[_BAND]
        )
        paint = colour_near(rng, *_PAINTS) * np.float32(light)
        image[_BAND] = blend(image[_BAND].astype(np.float32), paint, cover.astype(np.float32))
