"""Made-up photographs of real terrain, with varied light, snow, haze, clouds and foreground."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from upright360.engine.errors import UprightError
from upright360.engine.sphere.position import Position
from upright360.engine.sphere.projection import Perspective, Projection
from upright360.engine.sphere.tilt import Tilt
from upright360.engine.terrain.ground import Ground, Horizon, Relief
from upright360.engine.terrain.orientation import Eye, Orientation, bearing_and_elevation, towards
from upright360.engine.terrain.rays import NEAR_M
from upright360.engine.terrain.training.scenery import Scenery

Rng = np.random.Generator
MEASURED_FOV_DEG = (14.0, 75.0)
"""The range of the long side of the views that both methods are measured on."""


@dataclass(frozen=True)
class Region:
    """One elevation tile, in which viewpoints are drawn."""

    name: str
    source: Path
    ground: Ground
    half_width_m: float

    @classmethod
    def all_in(cls, paths: list[Path]) -> list[Region]:
        from upright360.engine.terrain.dem import Dem  # training from a pack needs no GDAL

        regions = []
        for dem in map(Dem, paths):
            for tile in dem.tiles:
                middle = Position((tile.south + tile.north) / 2, (tile.west + tile.east) / 2)
                across = (tile.east - tile.west) * math.cos(math.radians(middle.latitude))
                half_m = min(across, tile.north - tile.south, 1) * 111_000 * 0.38
                regions.append(cls(Path(tile.source).stem, dem.path, dem.around(middle), half_m))
        return regions

    def viewpoint(self, rng: Rng) -> tuple[Eye, Horizon]:
        """A random place with mountains in view, not walled in by the slope that it stands on."""
        for _ in range(500):
            eye = Eye(*rng.uniform(-1, 1, 2) * self.half_width_m)
            horizon = self.ground.horizon(eye, 90)
            elevation, _, distance = horizon.crests[:, 0].T
            if elevation.std() > math.radians(1.5) and np.quantile(distance, 0.2) > 3 * NEAR_M:
                return eye, horizon
        raise UprightError(f"{self.name} has no mountains to look at.")


def aim(
    eye: Eye, horizon: Horizon, camera: Perspective, heading_deg: float, rng: Rng
) -> Orientation:
    """Hold the camera as people do: nearly level, with the skyline in the upper two thirds."""
    across = np.radians(heading_deg + np.linspace(-0.4, 0.4, 5) * camera.hfov_deg)
    skyline = np.interp(across, horizon.bearings_rad, horizon.skyline_rad, period=math.tau).mean()
    above_centre = math.atan(rng.uniform(-0.1, 0.33) * camera.height / camera.focal_px)
    tilt = Tilt.from_angles(math.degrees(skyline - above_centre), rng.normal(0, 3))
    return Orientation(heading_deg % 360, tilt, camera.hfov_deg, eye)


def random_camera(long_side_px: int, fov_deg: tuple[float, float], rng: Rng) -> Perspective:
    """A 4:3 camera, upright one time in three, whose long side spans an angle in the range."""
    long_deg = math.exp(rng.uniform(*np.log(fov_deg)))
    short_px = long_side_px * 3 // 4
    if rng.random() < 2 / 3:
        return Perspective(long_side_px, short_px, long_deg)
    short_deg = math.degrees(2 * math.atan(0.75 * math.tan(math.radians(long_deg) / 2)))
    return Perspective(short_px, long_side_px, short_deg)


@dataclass(frozen=True)
class Photograph:
    pixels: np.ndarray
    """8-bit RGB."""
    distance_m: np.ndarray
    """Of the terrain; 0 for the sky."""
    hidden: np.ndarray
    """Where cloud or foreground covers the view."""


def photograph(
    relief: Relief,
    camera: Projection,
    pose: Orientation,
    rng: Rng,
    scenery: Scenery | None = None,
    *,
    weather: bool = True,
) -> Photograph:
    """Without `weather`, the light is always the same and nothing is in the way."""
    size = camera.width, camera.height
    directions = (camera.all_directions() @ pose.matrix.T).astype(np.float32)
    x, y = (axis.astype(np.float32) for axis in relief.grid.pixels(directions))
    y += _noise(size, rng, 1.0) * min(camera.width / 700, 0.75)  # the model's own error
    maps = cv2.remap(relief.maps, x, y, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    if not weather:
        rng, scenery = np.random.default_rng(0), None
    is_land = maps[..., 0] > 0
    sky = _sky(size, rng, scenery)
    land = _land(maps, is_land, sky.mean(axis=(0, 1)), rng, scenery)
    image = _over(sky, land, cv2.GaussianBlur(is_land.astype(np.float32), (3, 3), 0.6) * is_land)
    hidden = np.zeros_like(is_land)
    if weather and rng.random() < 0.4:
        puffs = _noise(size, rng, 1.1)
        cloud = np.clip((puffs - rng.uniform(0.5, 1.5)) * rng.uniform(1.5, 6), 0, 1)
        cloud *= ~is_land | (maps[..., 0] > 2000)
        white = rng.uniform(0.7, 0.95) + 0.05 * _noise(size, rng, 1.0)
        image, hidden = _over(image, cv2.merge([white, white, white * 1.03]), cloud), cloud > 0.6
    if weather and isinstance(camera, Perspective) and rng.random() < 0.7:
        front = _foreground(size, rng)
        clutter = _ground(size, rng, scenery) * rng.uniform(0.3, 1.1)
        image, hidden = _over(image, clutter, front.astype(np.float32)), hidden | front
    image *= (rng.uniform(0.75, 1.15) * rng.uniform(0.95, 1.05, 3) * 255).astype(np.float32)
    return Photograph(np.clip(image, 0, 255).astype(np.uint8), maps[..., 0], hidden)


def before_clouds(shot: Photograph, rng: Rng) -> Photograph:
    """The same view with a bank of shaded cumulus behind the skyline."""
    size, is_sky = shot.hidden.shape[::-1], (shot.distance_m == 0) & ~shot.hidden
    above = cv2.distanceTransform((shot.distance_m == 0).astype(np.uint8), cv2.DIST_L2, 3) / size[0]
    puffs = _noise(size, rng, rng.uniform(0.7, 1.0)) - above * rng.uniform(2, 20)
    cover = np.clip((puffs + rng.uniform(-0.3, 1.2)) * rng.uniform(1.5, 8), 0, 1) * is_sky
    shade = np.tanh(_noise(size, rng, rng.uniform(0.8, 1.1))) * rng.uniform(15, 55)
    shade = shade[..., None] * np.array([1, 0.92, 0.75], np.float32)
    white = rng.uniform(150, 235) + rng.uniform(-5, 14) * np.array([-1, 0, 1], np.float32) + shade
    return replace(shot, pixels=cv2.convertScaleAbs(_over(shot.pixels, white, cover)))


def among_trees(shot: Photograph, directions: np.ndarray, rng: Rng) -> Photograph:
    """The same panorama from among conifers. `directions` are its pixels' in the world."""
    size, (bearing, elevation) = shot.hidden.shape[::-1], bearing_and_elevation(directions)
    turn, count = np.linspace(-math.pi, math.pi, 2000), rng.integers(8, 30)
    tips = rng.uniform(0.1, 0.9, (count, 1)) ** 1.5
    away = np.abs((turn - rng.uniform(0, math.tau, (count, 1)) + math.pi) % math.tau - math.pi)
    outline = (tips - away * rng.uniform(4, 8, (count, 1))).max(axis=0)
    is_tree = elevation + 0.04 * _noise(size, rng, 0.2) < np.interp(bearing, turn, outline)
    is_tree &= elevation > -0.3
    needles = np.exp(0.5 * _noise(size, rng, 0.2))[..., None] * rng.uniform(0.6, 1.3) * (35, 55, 30)
    pixels = cv2.convertScaleAbs(_over(shot.pixels, needles, is_tree))
    return replace(shot, pixels=pixels, hidden=shot.hidden | is_tree)


def _over(back: np.ndarray, front: np.ndarray, cover: np.ndarray) -> np.ndarray:
    cover = cover.astype(np.float32)
    return cv2.blendLinear(front.astype(np.float32), back.astype(np.float32), cover, 1 - cover)


def _noise(size: tuple[int, int], rng: Rng, smoothness: float) -> np.ndarray:
    """Fractal noise of unit variance. At smoothness 0, every octave is as strong."""
    octaves = int(math.log2(size[0])) - 1
    total: np.ndarray = np.zeros((2, 2), np.float32)
    for octave in range(octaves - 1, -1, -1):
        shape = max(size[1] >> octave, 2), max(size[0] >> octave, 2)
        total = cv2.resize(total, shape[::-1], interpolation=cv2.INTER_CUBIC)
        total += (rng.random(shape, np.float32) - 0.5) * 2 ** (octave * smoothness)
    return (total - total.mean()) / total.std()


def _patch(patches: np.ndarray, size: tuple[int, int], rng: Rng) -> np.ndarray:
    patch = patches[rng.integers(len(patches))][:, :: rng.choice([-1, 1])]
    return cv2.resize(patch, size, interpolation=cv2.INTER_LINEAR).astype(np.float32) / 255


def _sky(size: tuple[int, int], rng: Rng, scenery: Scenery | None) -> np.ndarray:
    if scenery is not None and rng.random() < 0.75:
        return _patch(scenery.skies, size, rng)
    grey = rng.uniform(0, 1) ** 2
    ends = np.array([[[0.2, 0.4, 0.8]], [[0.65, 0.8, 0.97]]]) * (1 - grey) + 0.8 * grey
    return cv2.resize(ends.astype(np.float32), size)


def _ground(size: tuple[int, int], rng: Rng, scenery: Scenery | None) -> np.ndarray:
    if scenery is None:
        grain = np.exp(0.4 * _noise(size, rng, 0.3))
        return grain[..., None] * rng.uniform(0.15, 0.4, 3).astype(np.float32)
    return _patch(scenery.grounds, size, rng) * (1 + 0.15 * _noise(size, rng, 0.0))[..., None]


def _land(
    maps: np.ndarray, is_land: np.ndarray, air: np.ndarray, rng: Rng, scenery: Scenery | None
) -> np.ndarray:
    distance, height, east, north = cv2.split(maps)
    size = maps.shape[1], maps.shape[0]
    grain = _noise(size, rng, rng.uniform(0.1, 0.5))
    steepness = np.hypot(east, north)
    sun = towards(rng.uniform(0, math.tau), rng.uniform(0.2, 1.2)).tolist()
    facing = (sun[2] - sun[0] * east - sun[1] * north) / np.sqrt(1 + steepness**2)
    ambient = rng.uniform(0.25, 0.8)
    light = ambient + (1.2 - ambient) * np.maximum(facing + rng.uniform(0.05, 0.3) * grain, 0)
    colour = _ground(size, rng, scenery)
    colour += (colour.mean(axis=(0, 1)) - colour) * rng.uniform(0.5, 1)
    if is_land.any() and rng.random() < 0.6:
        snow_line = np.quantile(height[is_land][::7], rng.uniform(0.2, 1))
        snow = (height - snow_line + 120 * grain - 200 * (steepness - 0.6)) / 60
        colour = _over(colour, np.full_like(colour, 0.9), np.clip(snow, 0, 1))
    haze = 1 - np.exp(-distance / math.exp(rng.uniform(math.log(12e3), math.log(90e3))))
    return _over(colour * light[..., None], np.broadcast_to(air * 0.9, colour.shape), haze * 0.85)


def _foreground(size: tuple[int, int], rng: Rng) -> np.ndarray:
    """A bank along the bottom, with ragged trees and straight-edged things standing on it."""
    x, y = np.linspace(0, 1, size[0]), np.linspace(0, 1, size[1])[:, None]
    top = rng.uniform(0.65, 1) + rng.normal(0, 0.25) * (x - 0.5)
    ragged = np.full(size[0], 0.01)
    for _ in range(rng.integers(0, 3)):
        away = np.abs(x - rng.beta(0.5, 0.5)) / rng.uniform(0.03, 0.15)
        thing = rng.uniform(0.1, 0.7) + 0.5 * away ** rng.choice([1, 2, 12])
        ragged[thing < top] = rng.choice([0, 0.08])
        top = np.minimum(top, thing)
    return y + ragged * _noise(size, rng, 0.4) > top
