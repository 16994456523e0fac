"""Fits the exact camera to the skyline and ridges, and scores the fit."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from upright360.engine.terrain.compiled import compiled
from upright360.engine.terrain.ground import Horizon
from upright360.engine.terrain.orientation import Eye, Orientation, Sweep
from upright360.engine.terrain.rays import SIGHT_M
from upright360.engine.terrain.skyline.evidence import EdgePoints, Surface

_PIXEL_ERROR = 1.5
_MODEL_ERROR_M = 8.0
_ODDS = 12.0  # of a perfect match against a chance one
_RIDGE_SHARE = 0.7
_CONTRADICTION = 0.15
_UNKNOWNS = 5


@dataclass(frozen=True)
class Effort:
    widths: tuple[float, ...]
    """How many times wider than the errors each step looks for its match. The last only scores."""
    sharpness: float = 8.0
    """How closely the directions of an edge and a crest have to agree."""
    is_sparse: bool = False


ROUGH = Effort((7, 5, 3.5, 2.5, 2, 1.5, 1), is_sparse=True)
CLOSE = Effort((4, 3, 2, 1.5, 1.2, 1, 1, 1, 1))
# Direction tells rivals apart. In the winner, it would only drop crags that the model smooths.
FINAL = Effort((1,) * 25, sharpness=2.0)


@dataclass(frozen=True)
class Fit:
    matrix: np.ndarray
    zoom: float
    lift: float
    eye: Eye
    score: float = 0.0
    """The mean log likelihood ratio of the picture's skyline, near 1 for a perfect match."""
    distance_m: float = 5000.0
    """Of the matched terrain, as a geometric mean."""
    firmness: np.ndarray = field(default_factory=lambda: np.eye(_UNKNOWNS))
    """The normal equations of a turn about east, north and up, of the zoom and of the lift."""
    sight_m: float = SIGHT_M

    def orientation(self, evidence: EdgePoints) -> Orientation:
        hfov_deg, sweep = None, None
        if evidence.surface is Surface.PLANE:
            hfov_deg = math.degrees(2 * math.atan(1 / self.zoom))
        if evidence.surface is Surface.CYLINDER:
            above = self.lift * self.zoom / evidence.tallness / 2
            sweep = Sweep(min(math.degrees(2 / self.zoom), 360), 0.5 + above)
        return Orientation.from_matrix(self.matrix, hfov_deg, self.eye, sweep)


def zoom_of(width_deg: float, surface: Surface) -> float:
    half = math.radians(width_deg) / 2
    return 1 / (half if surface is Surface.CYLINDER else math.tan(half))


def refine(
    start: Fit,
    evidence: EdgePoints,
    horizon: Horizon,
    zooms: tuple[float, float],
    effort: Effort = CLOSE,
) -> Fit:
    """The nearest good pose for the horizon, which is the one seen from `start.eye`."""
    points, matrix = evidence.sparse if effort.is_sparse else evidence.dense, start.matrix.copy()
    system = np.empty((_UNKNOWNS, _UNKNOWNS + 1))
    zoom, lift, score, distance_m = _refine(
        points,
        evidence.pixel,
        (horizon.crests, horizon.first_rad, horizon.step_rad),
        matrix,
        (float(start.zoom), float(start.lift), evidence.surface is Surface.CYLINDER),
        (float(zooms[0]), float(zooms[1])),
        np.array(effort.widths, np.float64),
        effort.sharpness,
        system,
    )
    total = max(evidence.skyline_px, 1 / evidence.pixel)  # a few edges cannot make a good fit
    found = score / total, distance_m, system[:, :-1], horizon.sight_m
    return Fit(matrix, zoom, lift, start.eye, *found)


@compiled
def _turned(m: np.ndarray, x: float, y: float, z: float) -> tuple[float, float, float]:
    return (
        m[0, 0] * x + m[0, 1] * y + m[0, 2] * z,
        m[1, 0] * x + m[1, 1] * y + m[1, 2] * z,
        m[2, 0] * x + m[2, 1] * y + m[2, 2] * z,
    )


@compiled
def _gather(
    points: np.ndarray,
    pixel: float,
    horizon: tuple[np.ndarray, float, float],
    matrix: np.ndarray,
    lens: tuple[float, float, bool],
    widen: float,
    sharpness: float,
    system: np.ndarray,
) -> tuple[float, float]:
    """Match each point to a crest and add it to the normal equations `system`, for a small turn
    about east, north and up, a relative change of zoom, and one of lift.

    Returns the score and the distance.
    """
    (crests, first, step), (zoom, lift, is_cylinder) = horizon, lens
    score = matched = log_distance = 0.0
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1] * zoom, points[i, 2]
        along, by_zoom = (points[i, 3], points[i, 4] * zoom, points[i, 5]), (0.0, y, 0.0)
        if is_cylinder:
            sin, cos = math.sin(x / zoom), math.cos(x / zoom)
            along, by_zoom = (along[0] * cos, -along[0] * sin, along[2]), (-x * cos, x * sin, -z)
            x, y, z = zoom * sin, zoom * cos, z + zoom * lift
        east, north, up = _turned(matrix, x, y, z)
        length = math.sqrt(east * east + north * north + up * up)
        flat = math.sqrt(east * east + north * north) + 1e-12
        sin_b, cos_b, sin_e, cos_e = east / flat, north / flat, up / length, flat / length
        place = (math.atan2(east, north) - first) % math.tau / step
        ray = int(place + 0.5)
        if ray >= len(crests):
            continue
        elevation = math.asin(sin_e)
        t_east, t_north, t_up = _turned(matrix, along[0], along[1], along[2])
        t_right = t_east * cos_b - t_north * sin_b
        t_rise = t_up * cos_e - (t_east * sin_b + t_north * cos_b) * sin_e
        sharp = _PIXEL_ERROR * pixel / length
        gain = pull = miss = sin_n = cos_n = distance = 0.0
        is_under = False
        for k in range(crests.shape[1]):
            if math.isnan(crests[ray, k, 0]):
                break
            slope = crests[ray, k, 1]
            norm = 1 / math.sqrt(slope * slope + cos_e * cos_e)
            sin, cos = slope * norm, cos_e * norm
            off = (elevation - crests[ray, k, 0] - slope * (place - ray) * step) * cos
            variance = sharp * sharp + (_MODEL_ERROR_M / crests[ray, k, 2]) ** 2
            spread = variance + (widen * widen - 1) * sharp * sharp
            if off * off > 12 * spread:
                if off > 0:
                    break
                is_under = True
                continue
            is_under = False
            askew = (t_rise * cos - t_right * sin) ** 2 / (t_right * t_right + t_rise * t_rise)
            match = math.exp(-off * off / (2 * spread) - askew * sharpness)
            odds = _ODDS * sharp / math.sqrt(variance) * match
            weight = points[i, 6] if k == 0 else _RIDGE_SHARE * points[i, 7]
            worth = weight * math.log(1 + odds) * (1 / math.log(1 + _ODDS))
            if worth > gain:
                gain, pull = worth, weight * odds / (1 + odds) / spread
                miss, sin_n, cos_n, distance = off, sin, cos, crests[ray, k, 2]
        if is_under:  # sky where there should be ground; the opposite is only a foreground
            score -= _CONTRADICTION * points[i, 8]
        if gain == 0:
            continue
        score, matched = score + gain, matched + gain
        log_distance += gain * math.log(distance)
        # The crest's normal is cos_n upwards less sin_n to the right.
        n_east = -cos_n * sin_e * sin_b - sin_n * cos_b
        n_north = -cos_n * sin_e * cos_b + sin_n * sin_b
        n_up = cos_n * cos_e
        z_east, z_north, z_up = _turned(matrix, by_zoom[0], by_zoom[1], by_zoom[2])
        by_lift = n_east * matrix[0, 2] + n_north * matrix[1, 2] + n_up * matrix[2, 2]
        row = (
            (north * n_up - up * n_north) / length,
            (up * n_east - east * n_up) / length,
            (east * n_north - north * n_east) / length,
            (n_east * z_east + n_north * z_north + n_up * z_up) / length,
            by_lift * zoom / length if is_cylinder else 0.0,
            -miss,
        )
        for a in range(_UNKNOWNS):
            for b in range(_UNKNOWNS + 1):
                system[a, b] += pull * row[a] * row[b]
    return score, math.exp(log_distance / matched) if matched > 0 else 5000.0


@compiled
def _refine(
    points: np.ndarray,
    pixel: float,
    horizon: tuple[np.ndarray, float, float],
    matrix: np.ndarray,
    lens: tuple[float, float, bool],
    zooms: tuple[float, float],
    widths: np.ndarray,
    sharpness: float,
    system: np.ndarray,
) -> tuple[float, float, float, float]:
    """Damped Gauss-Newton steps, which change `matrix` and leave the last `system`."""
    (zoom, lift, is_cylinder), turn = lens, np.empty((3, 3))
    sums = 0.0, 0.0
    for number in range(len(widths)):
        zoom = min(max(zoom, zooms[0]), zooms[1])
        system[:] = 0
        lens = zoom, lift, is_cylinder
        sums = _gather(points, pixel, horizon, matrix, lens, widths[number], sharpness, system)
        for a in range(_UNKNOWNS):
            system[a, a] += 1e18 if a == 3 and zooms[0] == zooms[1] else 2e3
        if number == len(widths) - 1:
            break
        for a in range(_UNKNOWNS):  # Gauss-Jordan, since numba's own solver needs SciPy
            for other in range(_UNKNOWNS):
                factor = 0.0 if other == a else system[other, a] / system[a, a]
                for b in range(_UNKNOWNS + 1):
                    system[other, b] -= factor * system[a, b]
        zoom *= math.exp(min(max(system[3, -1] / system[3, 3], -0.2), 0.2))
        lift += system[4, -1] / system[4, 4]
        # Cayley's formula: an exact rotation from half the step.
        x, y = system[0, -1] / system[0, 0] / 2, system[1, -1] / system[1, 1] / 2
        z = system[2, -1] / system[2, 2] / 2
        s = 2 / (1 + x * x + y * y + z * z)
        turn[0, 0], turn[0, 1], turn[0, 2] = (
            1 - s * (y * y + z * z),
            s * (x * y - z),
            s * (x * z + y),
        )
        turn[1, 0], turn[1, 1], turn[1, 2] = (
            s * (x * y + z),
            1 - s * (x * x + z * z),
            s * (y * z - x),
        )
        turn[2, 0], turn[2, 1], turn[2, 2] = (
            s * (x * z - y),
            s * (y * z + x),
            1 - s * (x * x + y * y),
        )
        for b in range(3):
            matrix[0, b], matrix[1, b], matrix[2, b] = _turned(
                turn, matrix[0, b], matrix[1, b], matrix[2, b]
            )
    return zoom, lift, sums[0], sums[1]
