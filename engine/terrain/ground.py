"""The ground in sight of one position, and what an eye near that position sees of it."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from upright360.engine.sphere.position import Position
from upright360.engine.sphere.projection import Crop, Equirect, Perspective, Projection
from upright360.engine.terrain import rays
from upright360.engine.terrain.orientation import AS_STATED, Eye, Orientation, bearing_and_elevation
from upright360.engine.terrain.rays import BLOCK, SIGHT_M

HEADINGS = 7200
_CRESTS = 5
_OVERSHOOT_M = 15.0  # how far a bicubic surface may rise above its samples
_TABLE = np.dtype(
    [(name, np.int64) for name in ("start", "width", "height", "ceilings", "blocks_across")]
    + [(name, np.float64) for name in ("left", "top", "scale", "cell_m", "reach")]
)


def polynomial_terms(east_m: np.ndarray, north_m: np.ndarray) -> np.ndarray:
    x, y = east_m / SIGHT_M, north_m / SIGHT_M
    return np.array([x ** (order - k) * y**k for order in range(4) for k in range(order + 1)])


@dataclass(frozen=True)
class Layer:
    """Heights (NaN where unknown) on every `stride`-th cell of a grid, used out to `reach_m`."""

    heights: np.ndarray
    left: int
    top: int
    stride: int
    cell_m: float
    reach_m: float


@dataclass(frozen=True)
class Horizon:
    """The skyline and the ridges under it, at evenly spaced bearings."""

    first_rad: float
    step_rad: float
    crests: np.ndarray
    """(bearings, crests, 3): elevation angle, its change with bearing, and distance in metres.
    The skyline comes first. NaN where there is none."""
    sight_m: float
    """Land beyond this is lost in haze."""

    @property
    def bearings_rad(self) -> np.ndarray:
        return self.first_rad + self.step_rad * np.arange(len(self.crests))

    @property
    def skyline_rad(self) -> np.ndarray:
        return self.crests[:, 0, 0]


@dataclass(frozen=True)
class Relief:
    """The terrain under each pixel of a panorama whose centre column faces north."""

    grid: Equirect
    maps: np.ndarray
    """(height, width, 4): distance (0 for the sky) and height in metres, rise to east and north."""

    @property
    def distance_m(self) -> np.ndarray:
        return self.maps[..., 0]

    def shaded(self) -> np.ndarray:
        """8-bit RGB: grey relief lit from above and the north-west, turning blue with distance."""
        distance, _, east, north = cv2.split(self.maps)
        light = (0.8 + 0.42 * (east - north)) / np.sqrt(1 + east * east + north * north)
        grey = np.clip(light, 0, 1) * 170 + 20
        far = np.clip(np.log(np.maximum(distance, 1) / 400) / 7, 0, 0.85)
        planes = [
            np.where(distance > 0, grey * tint * (1 - far) + haze * far, sky).astype(np.uint8)
            for tint, haze, sky in ((1.0, 95, 222), (0.9, 140, 235), (0.7, 225, 250))
        ]
        return cv2.merge(planes)


@dataclass(frozen=True, eq=False)
class Ground:
    """Renders with the earth's curvature and refraction. Safe to share between threads."""

    position: Position
    land: rays.Land

    @classmethod
    def pack(cls, position: Position, polynomial: np.ndarray, layers: list[Layer]) -> Ground:
        """Lay every layer's heights and block ceilings end to end, with a table of where."""
        parts, table, start, top = [], [], 0, -math.inf
        for layer in layers:
            heights = np.pad(layer.heights, 2, mode="edge")
            lowered = np.pad(np.fmax(heights, -1e4), (0, BLOCK), mode="edge")
            peaks = cv2.dilate(lowered, np.ones((BLOCK, BLOCK)), anchor=(0, 0))[::BLOCK, ::BLOCK]
            ceilings = cv2.dilate(peaks, np.ones((3, 3))) + _OVERSHOOT_M
            sizes = start, *heights.shape[::-1], start + heights.size, ceilings.shape[1]
            corner = layer.left - 1.5, layer.top - 1.5  # less the padding, and to cell centres
            table.append((*sizes, *corner, 1 / layer.stride, layer.cell_m, layer.reach_m))
            parts += [heights.ravel(), ceilings.ravel()]
            start += heights.size + ceilings.size
            top = max(top, float(ceilings.max()))
        return cls(position, (np.concatenate(parts), np.array(table, _TABLE), polynomial, top))

    def height_m(self, east_m: float, north_m: float) -> float:
        """NaN where the model has no data."""
        return rays.height(self.land, float(east_m), float(north_m))

    def horizon(
        self,
        eye: Eye = AS_STATED,
        count: int = HEADINGS,
        first_rad: float = 0.0,
        span_rad: float = math.tau,
        sight_m: float = SIGHT_M,
    ) -> Horizon:
        horizon = Horizon(
            first_rad, span_rad / count, np.full((count, _CRESTS, 3), np.nan), sight_m
        )
        rays.crests(self.land, _vector(eye, sight_m), horizon.bearings_rad, horizon.crests)
        return horizon

    def relief(self, grid: Equirect, eye: Eye = AS_STATED) -> Relief:
        bearings, _ = bearing_and_elevation(grid.directions(np.arange(grid.width), 0))
        _, elevations = bearing_and_elevation(grid.directions(0, np.arange(grid.height)))
        maps = self.surface(eye, bearings, elevations)
        return Relief(grid, cv2.transpose(maps))

    def relief_for(self, camera: Projection, pose: Orientation) -> Relief:
        """Just the part of the panorama that a camera sees, at its resolution."""
        if not isinstance(camera, Perspective):
            width = round(camera.width / camera.crop.width)
            return self.relief(Equirect(width * 2, width), pose.eye)
        x, y = np.linspace(0, camera.width, 9), np.linspace(0, camera.height, 9)[:, None]
        bearing, elevation = bearing_and_elevation(camera.directions(x, y) @ pose.tilt.matrix.T)
        left = pose.heading_deg / 360 + 0.5 + bearing.min() / math.tau
        top = elevation.max() / math.pi
        crop = Crop(left % 1, 0.5 - top, np.ptp(bearing) / math.tau, np.ptp(elevation) / math.pi)
        width, height = (round(np.ptp(angle) * camera.focal_px) for angle in (bearing, elevation))
        return self.relief(Equirect(width, height, crop), pose.eye)

    def surface(self, eye: Eye, bearings_rad: np.ndarray, elevations_rad: np.ndarray) -> np.ndarray:
        """The maps of a `Relief` for each bearing and each of the falling elevations."""
        maps = np.zeros((len(bearings_rad), len(elevations_rad), 4), np.float32)
        rays.surface(self.land, _vector(eye), bearings_rad, np.tan(elevations_rad), maps)
        return cv2.patchNaNs(maps, 0)


def _vector(eye: Eye, sight_m: float = SIGHT_M) -> np.ndarray:
    return np.array([eye.east_m, eye.north_m, eye.above_ground_m, sight_m], np.float64)
