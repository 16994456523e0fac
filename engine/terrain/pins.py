"""An orientation from points that the user has matched between the picture and the terrain."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from upright360.engine.errors import UprightError
from upright360.engine.sphere.projection import Cylinder, Perspective, Projection
from upright360.engine.terrain.orientation import (
    AS_STATED,
    MAX_FOV_DEG,
    MIN_FOV_DEG,
    SPANS_DEG,
    Eye,
    Orientation,
    Sweep,
    towards,
)

_CLOSEST_PINS = 0.02  # of the picture's longer side


@dataclass(frozen=True)
class Pin:
    """A point of the picture, in fractions of its width and height, and where it is on land."""

    x: float
    y: float
    bearing_deg: float
    elevation_deg: float


@dataclass(frozen=True)
class PinnedFit:
    orientation: Orientation
    misses_deg: tuple[float, ...]
    """How far each pin ends up from its terrain."""


def solve_pins(pins: Sequence[Pin], camera: Projection, eye: Eye = AS_STATED) -> PinnedFit:
    """The least-squares rotation, and for a photo or a sweep also how wide it is."""
    if len(pins) < 2:
        raise UprightError("Pin at least two points.")
    x, y = np.array([(p.x * camera.width - 0.5, p.y * camera.height - 0.5) for p in pins]).T
    targets = towards(*np.radians([(pin.bearing_deg, pin.elevation_deg) for pin in pins]).T)
    spread = max(np.ptp(x), np.ptp(y)) / max(camera.width, camera.height)
    if spread < _CLOSEST_PINS or np.linalg.svd(targets, compute_uv=False)[1] < 1e-4:
        raise UprightError("The pins are too close together or opposite; add one elsewhere.")

    def fit(lens: Projection) -> tuple[np.ndarray, np.ndarray]:
        rays = lens.directions(x, y)
        left, _, right = np.linalg.svd(targets.T @ rays)
        matrix = left * [1, 1, np.linalg.det(left @ right)] @ right
        return matrix, np.linalg.norm(rays @ matrix.T - targets, axis=1)

    def miss(lens: Projection) -> float:
        return float(np.linalg.norm(fit(lens)[1]))

    hfov_deg, sweep, size = None, None, (camera.width, camera.height)
    if isinstance(camera, Perspective):
        limits = MIN_FOV_DEG, MAX_FOV_DEG
        hfov_deg = _best_width(camera.hfov_deg, limits, lambda deg: miss(Perspective(*size, deg)))
        camera = Perspective(*size, hfov_deg)
    elif isinstance(camera, Cylinder):
        horizon, span_deg = camera.horizon, camera.crop.width * 360
        span_deg = _best_width(
            span_deg, SPANS_DEG, lambda deg: miss(Cylinder.of(*size, deg, horizon))
        )
        camera, sweep = Cylinder.of(*size, span_deg, horizon), Sweep(span_deg, horizon)
    matrix, chords = fit(camera)
    misses_deg = np.degrees(2 * np.arcsin(np.minimum(chords / 2, 1)))
    found = Orientation.from_matrix(matrix, hfov_deg, eye, sweep)
    return PinnedFit(found, tuple(misses_deg.tolist()))


def _best_width(
    current_deg: float, limits_deg: tuple[float, float], miss: Callable[[float], float]
) -> float:
    """Two pins off to one side can fit two lenses exactly; then the nearer one wins."""

    def dips(low_deg: float, high_deg: float, count: int, depth: int) -> list[float]:
        widths = np.geomspace(low_deg, high_deg, count).tolist()
        misses = [np.inf, *map(miss, widths), np.inf]
        found = [i for i in range(count) if misses[i] > misses[i + 1] <= misses[i + 2]]
        if depth == 0:
            return [widths[i] for i in found]
        spans = [(widths[max(i - 1, 0)], widths[min(i + 1, count - 1)]) for i in found]
        return [width for span in spans for width in dips(*span, 21, depth - 1)]

    return min(dips(*limits_deg, 150, 3), key=lambda deg: miss(deg) + 1e-5 * abs(deg - current_deg))
