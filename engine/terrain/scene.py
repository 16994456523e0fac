"""What can be drawn and asked about the view from one eye."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from upright360.engine.sphere.projection import (
    WHOLE,
    Crop,
    Cylinder,
    Equirect,
    Perspective,
    Projection,
)
from upright360.engine.terrain.ground import Ground, Horizon, Relief
from upright360.engine.terrain.orientation import (
    AS_STATED,
    Eye,
    Orientation,
    bearing_and_elevation,
    towards,
)

_SHORTEST_RIDGE = 12  # headings


def camera_for(orientation: Orientation, width: int, height: int, crop: Crop = WHOLE) -> Projection:
    """How the pixels of a picture, shown at any size, lie around the camera."""
    if sweep := orientation.sweep:
        return Cylinder.of(width, height, sweep.span_deg, sweep.horizon)
    if orientation.hfov_deg is None:
        return Equirect(width, height, crop)
    return Perspective(width, height, orientation.hfov_deg)


def outline(orientation: Orientation, camera: Projection, panorama: Equirect) -> list[np.ndarray]:
    """The picture's border on a rendered panorama, as polylines (n, 2) in its pixels."""
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]) * (camera.width, camera.height)
    x, y = np.linspace(corners[:-1], corners[1:], 32, axis=1).reshape(-1, 2).T - 0.5
    return _drawn(camera.directions(x, y) @ orientation.matrix.T, panorama)


@dataclass(frozen=True)
class Lines:
    """Polylines (n, 2) in a picture's pixels. They may run a little outside it."""

    skyline: list[np.ndarray]
    ridges: list[np.ndarray]


@dataclass(frozen=True)
class Spot:
    """The terrain in one direction."""

    bearing_deg: float
    elevation_deg: float
    distance_m: float
    height_m: float


@dataclass(frozen=True)
class Scene:
    ground: Ground
    eye: Eye = AS_STATED

    @cached_property
    def horizon(self) -> Horizon:
        return self.ground.horizon(self.eye)

    def panorama(self, width: int = 2880) -> Relief:
        """All the way round, north in the middle, from below the horizon to above the skyline."""
        highest_deg = math.degrees(np.nanmax(self.horizon.skyline_rad, initial=0))
        top_deg = min(max(highest_deg + 10, 25), 90)
        height = round((top_deg + 25) / 360 * width)
        crop = Crop(0, 0.5 - top_deg / 180, 1, 2 * height / width)
        return self.ground.relief(Equirect(width, height, crop), self.eye)

    def spot(self, direction: np.ndarray) -> Spot | None:
        """What lies along a direction (east, north, up); None for the sky."""
        bearing, elevation = bearing_and_elevation(np.asarray(direction, np.float64)[None])
        distance_m, height_m = self.ground.surface(self.eye, bearing, elevation)[0, 0, :2].tolist()
        if not distance_m:
            return None
        bearing_deg, elevation_deg = math.degrees(bearing[0]) % 360, math.degrees(elevation[0])
        return Spot(bearing_deg, elevation_deg, distance_m, height_m)

    def lines(self, orientation: Orientation, camera: Projection) -> Lines:
        """The skyline and ridges over a picture. Quick enough to call on every mouse move."""
        skyline, ridges = (_drawn(path @ orientation.matrix, camera) for path in self._paths)
        return Lines(skyline, ridges)

    @cached_property
    def _paths(self) -> tuple[np.ndarray, np.ndarray]:
        """Directions along the skyline and along the ridges, with NaN between lines."""
        horizon = self.horizon
        points = towards(horizon.bearings_rad[:, None], horizon.crests[..., 0])
        gap = np.full((1, 3), np.nan)
        ridges = [part for chain in _chains(horizon) for part in (points[chain], gap)]
        return np.vstack([points[:, 0], points[:1, 0]]), np.vstack([gap, *ridges])


def _chains(horizon: Horizon) -> list[tuple[tuple[int, ...], ...]]:
    """Join ridge crests from one bearing to the next, where they lie near in angle and depth."""
    elevation, slope, distance = np.moveaxis(horizon.crests, 2, 0)
    expected = (elevation + slope * horizon.step_rad)[:-1, None]
    apart = np.abs(elevation[1:, :, None] - expected) / (2 * horizon.step_rad)
    apart += np.abs(np.log(distance[1:, :, None] / distance[:-1, None])) / 0.4
    apart = np.nan_to_num(apart[:, 1:, 1:], nan=np.inf)
    before, is_joined = apart.argmin(axis=2) + 1, apart.min(axis=2) < 1
    ends: dict[tuple[int, int], list[tuple[int, int]]] = {}
    for ray, ridge in np.argwhere(is_joined).tolist():
        previous = ray, int(before[ray, ridge])
        chain = ends[ray + 1, ridge + 1] = ends.pop(previous, [previous])
        chain.append((ray + 1, ridge + 1))
    return [tuple(zip(*c, strict=True)) for c in ends.values() if len(c) >= _SHORTEST_RIDGE]


def _drawn(path: np.ndarray, camera: Projection) -> list[np.ndarray]:
    """Cut a path of directions where it has a gap, leaves the picture or crosses its seam."""
    points, size = np.column_stack(camera.pixels(path)), np.array([camera.width, camera.height])
    shown = np.flatnonzero((np.abs(points / size - 0.5) < 0.8).all(axis=1))
    breaks = (np.diff(shown) > 1) | (np.abs(np.diff(points[shown, 0])) > camera.width / 2)
    return [line for line in np.split(points[shown], np.flatnonzero(breaks) + 1) if len(line) > 1]
