"""Up vectors as points on the sphere: offsets between them, and clouds to integrate over."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from upright360.engine.sphere.tilt import Tilt

SPHERE_DEG2 = 360**2 / math.pi

_FINEST_DEG = 0.03
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def apart_deg(ups: np.ndarray, centre: np.ndarray) -> np.ndarray:
    return np.degrees(np.arccos((ups @ centre).clip(-1, 1)))


def offsets_deg(ups: np.ndarray, centre: Tilt) -> np.ndarray:
    """Where unit vectors (..., 3) lie on an equidistant map around `centre`, as (..., 2).

    The axes are the x and y of the frame that `centre` levels to.
    """
    local = ups @ centre.matrix.T
    across = np.hypot(local[..., :1], local[..., 1:2])
    # The antipode has no bearing of its own, so it is given one.
    bearing = np.where(across > 1e-12, local[..., :2] / np.maximum(across, 1e-12), (1.0, 0.0))
    return bearing * np.degrees(np.arctan2(across, local[..., 2:]))


def ups_at(offsets: np.ndarray, centre: Tilt) -> np.ndarray:
    """The inverse of `offsets_deg`."""
    radians = np.radians(offsets)
    angle = np.linalg.norm(radians, axis=-1, keepdims=True)
    return np.concatenate([radians * np.sinc(angle / np.pi), np.cos(angle)], -1) @ centre.matrix


@cache
def _spiral(count: int, reach_deg: float) -> np.ndarray:
    index = np.arange(count // 2)
    radius = _FINEST_DEG * np.sinh((2 * index + 1) / count * math.asinh(reach_deg / _FINEST_DEG))
    half = radius[:, None] * np.stack([f(index * _GOLDEN_ANGLE) for f in (np.cos, np.sin)], 1)
    return np.concatenate([half, -half])


def cloud(
    centres: Sequence[Tilt], count: int = 800, reach_deg: float = 180.0
) -> tuple[np.ndarray, np.ndarray]:
    """Points (n, 3) that crowd around each centre, and the square degrees that each stands for.

    Every tenfold distance from a centre gets as many points, so a peak of any width is resolved.
    """
    ups = np.concatenate([ups_at(_spiral(count, reach_deg), centre) for centre in centres])
    radius = apart_deg(ups, np.array([centre.up for centre in centres]).T)
    ring = 360 * np.sin(np.radians(radius)).clip(1e-6)
    per_degree = count / math.asinh(reach_deg / _FINEST_DEG) / np.hypot(radius, _FINEST_DEG)
    return ups, 1 / (per_degree / ring * (radius <= reach_deg + 1e-6)).sum(1)
