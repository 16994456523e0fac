"""Fits the exact camera to the skyline and ridges, and scores the fit."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from upright360.engine.terrain.compiled import compiled
from upright360.engine.terrain.ground import Horizon
from upright360.engine.terrain.orientation import Eye, Orientation
from upright360.engine.terrain.skyline.evidence import EdgePoints

_PIXEL_ERROR = 1.5
_MODEL_ERROR_M = 8.0
_ODDS = 12.0  # of a perfect match against a chance one
_RIDGE_SHARE = 0.7
_CONTRADICTION = 0.15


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
    eye: Eye
    score: float = 0.0
    """The mean log likelihood ratio of the picture's skyline, near 1 for a perfect match."""
    distance_m: float = 5000.0
    """Of the matched terrain, as a geometric mean."""
    peaks_at_edge: bool = False
    """The search around the stated position did best at its edge, so the truth may lie beyond."""

    def orientation(self, is_photo: bool) -> Orientation:
        hfov_deg = math.degrees(2 * math.atan(1 / self.zoom)) if is_photo else None
        return Orientation.from_matrix(self.matrix, hfov_deg, self.eye)


def zoom_of(hfov_deg: float) -> float:
    return 1 / math.tan(math.radians(hfov_deg) / 2)


def refine(
    start: Fit,
    evidence: EdgePoints,
    horizon: Horizon,
    zooms: tuple[float, float],
    effort: Effort = CLOSE,
) -> Fit:
    """The nearest good pose for the horizon, which is the one seen from `start.eye`."""
    points, matrix = evidence.sparse if effort.is_sparse else evidence.dense, start.matrix.copy()
    zoom, score, distance_m = _refine(
        points,
        evidence.pixel,
        (horizon.crests, horizon.first_rad, horizon.step_rad),
        matrix,
        float(start.zoom),
        zooms,
        np.array(effort.widths, np.float64),
        effort.sharpness,
    )
    total = max(evidence.skyline_px, 1 / evidence.pixel)  # a few edges cannot make a good fit
    return Fit(matrix, zoom, start.eye, score / total, distance_m)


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
    zoom: float,
    widen: float,
    sharpness: float,
    system: np.ndarray,
) -> tuple[float, float]:
    """Match each point to a crest and add it to the normal equations `system` (4, 5), for a small
    turn about east, north and up and a relative change of zoom. Returns the score and distance."""
    crests, first, step = horizon
    score = matched = log_distance = 0.0
    for i in range(len(points)):
        east, north, up = _turned(matrix, points[i, 0], points[i, 1] * zoom, points[i, 2])
        length = math.sqrt(east * east + north * north + up * up)
        flat = math.sqrt(east * east + north * north) + 1e-12
        sin_b, cos_b, sin_e, cos_e = east / flat, north / flat, up / length, flat / length
        place = (math.atan2(east, north) - first) % math.tau / step
        ray = int(place + 0.5)
        if ray >= len(crests):
            continue
        elevation = math.asin(sin_e)
        t_east, t_north, t_up = _turned(matrix, points[i, 3], points[i, 4] * zoom, points[i, 5])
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
        along = n_east * matrix[0, 1] + n_north * matrix[1, 1] + n_up * matrix[2, 1]
        row = (
            (north * n_up - up * n_north) / length,
            (up * n_east - east * n_up) / length,
            (east * n_north - north * n_east) / length,
            along * points[i, 1] * zoom / length,
            -miss,
        )
        for a in range(4):
            for b in range(5):
                system[a, b] += pull * row[a] * row[b]
    return score, math.exp(log_distance / matched) if matched > 0 else 5000.0


@compiled
def _refine(
    points: np.ndarray,
    pixel: float,
    horizon: tuple[np.ndarray, float, float],
    matrix: np.ndarray,
    zoom: float,
    zooms: tuple[float, float],
    widths: np.ndarray,
    sharpness: float,
) -> tuple[float, float, float]:
    """Damped Gauss-Newton steps, which change `matrix` in place."""
    system, turn = np.empty((4, 5)), np.empty((3, 3))
    sums = 0.0, 0.0
    for number in range(len(widths)):
        zoom = min(max(zoom, zooms[0]), zooms[1])
        system[:] = 0
        sums = _gather(points, pixel, horizon, matrix, zoom, widths[number], sharpness, system)
        if number == len(widths) - 1:
            break
        for a in range(4):
            system[a, a] += 1e18 if a == 3 and zooms[0] == zooms[1] else 2e3
        for a in range(4):  # Gauss-Jordan, since numba's own solver needs SciPy
            for other in range(4):
                factor = 0.0 if other == a else system[other, a] / system[a, a]
                for b in range(5):
                    system[other, b] -= factor * system[a, b]
        zoom *= math.exp(min(max(system[3, 4] / system[3, 3], -0.2), 0.2))
        # Cayley's formula: an exact rotation from half the step.
        x, y = system[0, 4] / system[0, 0] / 2, system[1, 4] / system[1, 1] / 2
        z = system[2, 4] / system[2, 2] / 2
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
    return zoom, sums[0], sums[1]
