"""Compiled ray marching over the packed layers of a `Ground`.

`land` is (cells, table, polynomial, top): see `Ground.pack`. An eye is metres east, north and
above the ground, and how far it sees. Slopes are tangents of the elevation angle.
"""

import math

import numpy as np

from upright360.engine.sphere.position import EARTH_RADIUS_M
from upright360.engine.terrain.compiled import compiled

SIGHT_M = 150_000.0
NEAR_M = 300.0
"""Nearer ground hides nothing: the model is too coarse there, and the position too unsure."""
REFRACTION = 0.13
DROP_PER_M2 = (1 - REFRACTION) / (2 * EARTH_RADIUS_M)
BLOCK = 8
"""Cells on a side of the blocks whose ceilings let a ray skip ground that it cannot see."""
_MOST_SAMPLES = 16_384
_RIDGE_GAP = 1.25  # what shows behind a ridge is at least this many times as far

Land = tuple[np.ndarray, np.ndarray, np.ndarray, float]


@compiled
def _cubic(p: np.ndarray, axis: int, x: float, y: float) -> float:
    return (
        p[axis, 0]
        + x * (p[axis, 1] + x * (p[axis, 3] + x * p[axis, 6] + y * p[axis, 7]) + y * p[axis, 4])
        + y * (p[axis, 2] + y * (p[axis, 5] + x * p[axis, 8] + y * p[axis, 9]))
    )


@compiled
def _spline(a: float, b: float, c: float, d: float, t: float) -> float:
    """Catmull-Rom between b and c. Bilinear heights would cut the peaks off."""
    return b + 0.5 * t * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)))


@compiled
def _cell(
    table: np.ndarray, polynomial: np.ndarray, layer: int, east: float, north: float
) -> tuple[float, float]:
    """Column and row in a layer, or -1 for the column outside it."""
    x, y = east * (1 / SIGHT_M), north * (1 / SIGHT_M)
    column = _cubic(polynomial, 0, x, y) * table[layer].scale - table[layer].left
    row = _cubic(polynomial, 1, x, y) * table[layer].scale - table[layer].top
    inside = 1 <= column < table[layer].width - 2 and 1 <= row < table[layer].height - 2
    return column if inside else -1.0, row


@compiled
def _bicubic(cells: np.ndarray, start: int, width: int, column: float, row: float) -> float:
    x, y = int(column), int(row)
    t = column - x
    a = start + (y - 1) * width + x - 1
    b, c, d = a + width, a + 2 * width, a + 3 * width
    return _spline(
        _spline(cells[a], cells[a + 1], cells[a + 2], cells[a + 3], t),
        _spline(cells[b], cells[b + 1], cells[b + 2], cells[b + 3], t),
        _spline(cells[c], cells[c + 1], cells[c + 2], cells[c + 3], t),
        _spline(cells[d], cells[d + 1], cells[d + 2], cells[d + 3], t),
        row - y,
    )


@compiled
def height(land: Land, east: float, north: float) -> float:
    cells, table, polynomial, _ = land
    layer = 0
    while layer + 1 < len(table) and east * east + north * north > table[layer].reach ** 2:
        layer += 1
    column, row = _cell(table, polynomial, layer, east, north)
    if column < 0:
        return math.nan
    return _bicubic(cells, table[layer].start, table[layer].width, column, row)


@compiled
def _trace(land: Land, eye: np.ndarray, bearing: float, seen: np.ndarray) -> int:
    """Fill `seen` with the distance and slope of each visible sample, outwards; return how many."""
    cells, table, polynomial, top = land
    eye_m = height(land, eye[0], eye[1]) + eye[2]
    sin, cos, shift = math.sin(bearing), math.cos(bearing), math.hypot(eye[0], eye[1])
    count, best, distance, layer = 0, -1e3, NEAR_M, 0
    while distance < eye[3] and count < len(seen):
        if layer + 1 < len(table) and distance + shift > table[layer].reach:
            layer += 1
        sight_m = eye_m + distance * (best + distance * DROP_PER_M2)
        if not sight_m < top and not best + 2 * distance * DROP_PER_M2 < 0:
            break
        grid = table[layer]
        leap = grid.cell_m * (BLOCK / 2)
        east, north = eye[0] + distance * sin, eye[1] + distance * cos
        column, row = _cell(table, polynomial, layer, east, north)
        if column < 0:
            if layer + 1 == len(table):
                break
            distance += leap
            continue
        block = grid.ceilings + int(row) // BLOCK * grid.blocks_across + int(column) // BLOCK
        if cells[block] < sight_m + min(best, 0.0) * leap:
            distance += leap
            continue
        ground_m = _bicubic(cells, grid.start, grid.width, column, row)
        if ground_m > sight_m:
            best = (ground_m - eye_m) / distance - distance * DROP_PER_M2
            seen[count, 0], seen[count, 1] = distance, best
            count += 1
        fine = min(max(min(distance * 0.015, grid.cell_m / 3), distance * 0.0008), leap)
        # Well under the line of sight, even a cliff needs some way to reach it.
        clearance = (sight_m - ground_m) * 0.4
        distance += min(clearance, leap) if clearance > fine else fine
    return count


@compiled
def crests(land: Land, eye: np.ndarray, bearings: np.ndarray, out: np.ndarray) -> None:
    """For each bearing, the skyline and then the ridges below it: elevation angle, its change
    with bearing, and distance. Entries that do not exist are left as they were."""
    seen = np.empty((_MOST_SAMPLES, 2))
    for ray in range(len(bearings)):
        count, found = _trace(land, eye, bearings[ray], seen), 0
        sin, cos = math.sin(bearings[ray]), math.cos(bearings[ray])
        for i in range(count - 1, -1, -1):
            distance, slope = seen[i, 0], seen[i, 1]
            if i == count - 1 or (seen[i + 1, 0] > distance * _RIDGE_GAP and distance > 2 * NEAR_M):
                east, north = eye[0] + distance * sin, eye[1] + distance * cos
                # On a silhouette, the slope changes with bearing as the ground does sideways.
                right = height(land, east + 8 * cos, north - 8 * sin)
                sideways = (right - height(land, east - 8 * cos, north + 8 * sin)) / 16
                out[ray, found, 0] = math.atan(slope)
                out[ray, found, 1] = 0.0 if math.isnan(sideways) else sideways / (1 + slope**2)
                out[ray, found, 2] = distance
                found += 1
                if found == out.shape[1]:
                    break


@compiled
def surface(
    land: Land, eye: np.ndarray, bearings: np.ndarray, slopes: np.ndarray, out: np.ndarray
) -> None:
    """For each bearing and each of the falling `slopes`: distance, height, and the ground's rise
    to the east and to the north. The sky is left as it was."""
    seen = np.empty((_MOST_SAMPLES, 2))
    for ray in range(len(bearings)):
        count, i = _trace(land, eye, bearings[ray], seen), 0
        sin, cos = math.sin(bearings[ray]), math.cos(bearings[ray])
        for row in range(len(slopes) - 1, -1, -1):
            while i < count and seen[i, 1] < slopes[row]:
                i += 1
            if i == count:
                break
            distance = seen[i, 0]
            if i == 0:  # nearer than the rays start: drawn as if it fell away evenly
                distance /= 1 + 4 * (seen[0, 1] - slopes[row])
            elif distance < seen[i - 1, 0] * 1.03:
                short = (seen[i, 1] - slopes[row]) / (seen[i, 1] - seen[i - 1, 1])
                distance -= short * (distance - seen[i - 1, 0])
            east, north = eye[0] + distance * sin, eye[1] + distance * cos
            ground_m = height(land, east, north)
            out[ray, row, 0], out[ray, row, 1] = distance, ground_m
            out[ray, row, 2] = (height(land, east + 8, north) - ground_m) / 8
            out[ray, row, 3] = (height(land, east, north + 8) - ground_m) / 8
