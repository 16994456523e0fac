"""Slides the skyline past a picture's edges, for every lens and tilt.

Both are drawn in Mercator coordinates. That map keeps shapes, so a change of heading is a
shift sideways and a small change of pitch is a shift up or down.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from upright360.engine.terrain.compiled import compiled
from upright360.engine.terrain.ground import HEADINGS, Horizon
from upright360.engine.terrain.orientation import bearing_and_elevation, towards
from upright360.engine.terrain.skyline.evidence import EdgePoints, Surface

_ZOOM_STEP = 1.07
_SPAN_STEP = 1.035
_SWEEP_LEANS_RAD = np.radians([-6, -3, 0, 3, 6])
_ROLLS_RAD = np.radians(np.arange(-17.5, 18, 2.5))
_STRIDES = np.array([2, 3, 4, 6, 8, 12, 16, 24])  # divisors of HEADINGS
_BIN_PX = 7
_MOST_BINS = 256
_PANORAMA_CONE_DEG = 40.0

Poses = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Rotations (n, 3, 3) from the picture to the world, zooms (n) and lifts (n)."""
Prior = Callable[[np.ndarray, float], np.ndarray]
"""The log prior of headings in degrees, under one zoom."""


@dataclass(frozen=True)
class Slide:
    """Attitudes of one lens, with the picture's points as each attitude would place them."""

    columns: np.ndarray
    """(attitudes, points), in steps of `stride` headings."""
    marks: np.ndarray
    """(attitudes, points, 4): height, cosine and sine of twice the direction, weight."""
    stride: int
    bin_height: float
    reach: float
    """How far up or down the points may shift."""
    keep: int
    poses: Callable[[np.ndarray, np.ndarray], Poses]
    """Gives the poses, facing north, of chosen attitudes and their shifts."""

    @classmethod
    def of(
        cls,
        evidence: EdgePoints,
        count: int,
        poses: Callable[[np.ndarray, np.ndarray], Poses],
        bin_height: float,
        reach: float,
        keep: int,
    ) -> Slide:
        points, (turns, zooms, lifts) = evidence.sparse, poses(np.arange(count), np.zeros(count))
        (bearing, elevation), (bearing_on, elevation_on) = (
            bearing_and_elevation(evidence.bent(rays, zooms, lifts) @ turns.mT)
            for rays in (points[:, :3], points[:, :3] + points[:, 3:6])
        )
        height = _mercator(elevation)
        doubled = 2 * np.arctan2(_mercator(elevation_on) - height, bearing_on - bearing)
        weight = np.broadcast_to(points[:, 6], height.shape)
        marks = np.stack([height, np.cos(doubled), np.sin(doubled), weight], -1, dtype=np.float32)
        stride = int(_STRIDES[np.abs(_STRIDES - bin_height / math.tau * HEADINGS).argmin()])
        columns = np.rint(bearing / math.tau * HEADINGS / stride).astype(int) % (HEADINGS // stride)
        return cls(columns, marks, stride, bin_height, reach, keep, poses)

    def best(self, horizon: Horizon, prior: Prior) -> Poses:
        """The `keep` best poses that face different ways."""
        elevation, slope = horizon.crests[:, 0, 0], horizon.crests[:, 0, 1]
        doubled = 2 * np.arctan(slope / np.cos(elevation))
        lines = np.array([_mercator(elevation), np.cos(doubled), np.sin(doubled)])
        lines = np.roll(lines, self.stride // 2, axis=1).reshape(3, -1, self.stride).mean(axis=2)
        found = np.zeros((3, lines.shape[1]))
        twice = np.tile(np.nan_to_num(lines), 2).astype(np.float32)
        _slide(twice, self.columns, self.marks, self.bin_height, self.reach, found)
        score, attitude, shift = found
        rivals = np.max([np.roll(score, step) for step in range(-4, 5)], axis=0)
        peaks = np.flatnonzero((score == rivals) & (score > 0))
        turns, zooms, lifts = self.poses(attitude[peaks].astype(int), shift[peaks])
        headings = peaks * math.tau / len(score)
        # This score is rough, so the prior decides more here than it does later.
        merit = (
            np.log(score[peaks]) + prior(np.degrees(headings), zooms[0] if len(zooms) else 1) / 8
        )
        kept = np.argsort(-merit)[: self.keep]
        return _about(2, -headings[kept]) @ turns[kept], zooms[kept], lifts[kept]


def lens_slides(evidence: EdgePoints, zooms: tuple[float, float], horizon: Horizon) -> list[Slide]:
    """A slide for each lens between two zooms, at every pitch that could show this skyline."""
    points, is_flat = evidence.sparse, evidence.surface is Surface.PLANE
    pivot = float(np.average(points[:, 2], weights=points[:, 6] + 1e-9))
    low, high = np.nanquantile(horizon.skyline_rad, [0, 1]) + np.radians([-2, 2])
    count = round(math.log(zooms[1] / zooms[0], _ZOOM_STEP if is_flat else _SPAN_STEP)) + 1
    slide = _flat_slide if is_flat else _cylinder_slide
    return [
        slide(evidence, zoom, pivot, low, high, max(6, min(200 // count, 30)))
        for zoom in np.geomspace(*zooms, count)
    ]


def _flat_slide(
    evidence: EdgePoints, zoom: float, pivot: float, low: float, high: float, keep: int
) -> Slide:
    """Attitudes are rolls about the pivot, a point amid the skyline, and bands of its elevation."""
    bands = math.ceil((high - low) / min(0.06 / math.atan(1 / zoom), 0.7))
    band = (high - low) / bands
    rolls, middles = (
        axis.ravel() for axis in np.meshgrid(_ROLLS_RAD, low + band * (np.arange(bands) + 0.5))
    )

    def poses(chosen: np.ndarray, shifts: np.ndarray) -> Poses:
        elevations = np.arctan(np.sinh(_mercator(middles[chosen]) + shifts))
        zooms = zoom * np.cos(middles[chosen]) / np.cos(elevations)
        to_pivot = _about(0, -np.arctan(pivot / zooms))
        return _about(0, elevations) @ _about(1, rolls[chosen]) @ to_pivot, zooms, 0 * zooms

    bin_height = _BIN_PX * evidence.pixel / zoom
    reach = band / 2 / math.cos(max(-low, high)) + 2 * bin_height
    return Slide.of(evidence, len(rolls), poses, bin_height, reach, keep)


def _cylinder_slide(
    evidence: EdgePoints, zoom: float, pivot: float, low: float, high: float, keep: int
) -> Slide:
    """Attitudes are leans of the cylinder's axis. A shift lifts the picture along that axis."""
    pitch, roll = (axis.ravel() for axis in np.meshgrid(_SWEEP_LEANS_RAD, _SWEEP_LEANS_RAD))
    middle = _mercator(np.array([low, high])).mean()

    def poses(chosen: np.ndarray, shifts: np.ndarray) -> Poses:
        turns = _about(0, pitch[chosen]) @ _about(1, roll[chosen])
        return turns, np.full(len(chosen), zoom), np.sinh(middle + shifts) - pivot / zoom

    bin_height = 1.5 * _BIN_PX * evidence.pixel / zoom
    return Slide.of(evidence, len(pitch), poses, bin_height, (high - low) / 2 + 0.15, keep)


def panorama_slides(evidence: EdgePoints) -> list[Slide]:
    """Every tilt within the cone, about 2° apart."""
    axis = np.radians(np.arange(-_PANORAMA_CONE_DEG, _PANORAMA_CONE_DEG + 1, 2))
    pitch, roll = (
        grid[np.hypot(axis, axis[:, None]) <= axis[-1]] for grid in np.meshgrid(axis, axis)
    )

    def poses(chosen: np.ndarray, _: np.ndarray) -> Poses:
        turns = _about(0, pitch[chosen]) @ _about(1, roll[chosen])
        return turns, np.ones(len(chosen)), np.zeros(len(chosen))

    return [Slide.of(evidence, len(pitch), poses, 0.015, 0.045, 30)]


def even_ups() -> np.ndarray:
    """An icosahedron's corners, from the top down: no direction is over 38° from one of them."""
    ring = towards(np.arange(5) * math.tau / 5, math.atan(0.5))
    return np.vstack([[0, 0, 1], ring, -ring, [0, 0, -1]])


def _mercator(elevation_rad: np.ndarray) -> np.ndarray:
    return np.arcsinh(np.tan(elevation_rad))


def _about(axis: int, angles_rad: np.ndarray) -> np.ndarray:
    one, two = (axis + 1) % 3, (axis + 2) % 3
    turns = np.tile(np.eye(3), (len(angles_rad), 1, 1))
    turns[:, one, one] = turns[:, two, two] = np.cos(angles_rad)
    turns[:, two, one], turns[:, one, two] = np.sin(angles_rad), -np.sin(angles_rad)
    return turns


@compiled
def _slide(
    lines: np.ndarray,
    columns: np.ndarray,
    marks: np.ndarray,
    bin_height: float,
    reach: float,
    found: np.ndarray,
) -> None:
    """For each heading, record the best score, its attitude and its shift.

    Directions alone are compared first, which needs no shift and runs in vector registers.
    Only at the peaks of that do the points vote for a shift.
    """
    count, floor, zero = found.shape[1], np.float32(0.5), np.float32(0)
    bins = min(int(2 * reach / bin_height) + 3, _MOST_BINS)
    per_height = (bins - 3) / (2 * reach)
    alike, votes = np.empty(count, np.float32), np.empty(bins)
    for attitude in range(len(marks)):
        alike[:] = 0
        for point in range(marks.shape[1]):
            start, mark = columns[attitude, point], marks[attitude, point]
            cos, sin, weight = mark[1], mark[2], mark[3]
            cosines, sines = lines[1, start : start + count], lines[2, start : start + count]
            for heading in range(count):
                match = cos * cosines[heading] + sin * sines[heading] - floor
                alike[heading] += weight * (match if match > zero else zero)
        least = alike.mean()
        for heading in range(count):
            here = alike[heading]
            if here < least or here < alike[heading - 1] or here < alike[(heading + 1) % count]:
                continue
            votes[:] = 0
            for point in range(marks.shape[1]):
                at, mark = columns[attitude, point] + heading, marks[attitude, point]
                match = mark[1] * lines[1, at] + mark[2] * lines[2, at] - floor
                place = (lines[0, at] - mark[0] + reach) * per_height + 1
                if match > 0 and 0 <= place < bins - 1:
                    below = int(place)
                    votes[below] += mark[3] * match * (below + 1 - place)
                    votes[below + 1] += mark[3] * match * (place - below)
            for middle in range(1, bins - 1):
                score = votes[middle] + 0.6 * (votes[middle - 1] + votes[middle + 1])
                if score > found[0, heading]:
                    found[0, heading], found[1, heading] = score, attitude
                    found[2, heading] = (middle - 1) / per_height - reach
