"""Uneven land with woods and water. The near ground slopes; water and the far horizon do not."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from upright360.engine.upright.training.landscapes.canvas import (
    GRID,
    blend,
    colour_near,
    flat,
    log_uniform,
    noise,
    rays,
    shaded,
)

RINGS_M = np.geomspace(0.02, 30_000, 420, dtype=np.float32)[:, None]
"""The land is sampled on these circles around the camera, once for each column of the picture."""
_COVERS = (
    (95, 120, 55), (75, 100, 45), (125, 130, 65), (160, 140, 95), (185, 165, 135),
    (110, 88, 65), (130, 125, 118), (90, 88, 85), (215, 220, 232),
    (235, 238, 245),
)  # fmt: skip
LEAVES = (50, 75, 35), (35, 52, 32), (80, 105, 45), (70, 75, 45), (125, 105, 45), (75, 68, 60)


@dataclass(frozen=True)
class Land:
    """Each array is (rings, columns). Heights are in metres above the camera."""

    heights: np.ndarray
    wet: np.ndarray
    wooded: np.ndarray


def _positions() -> tuple[np.ndarray, np.ndarray]:
    east, north, _ = rays()[:, GRID.height // 2]
    return RINGS_M * east, RINGS_M * north


def random_land(rng: np.random.Generator) -> Land:
    x, y = _positions()
    far = log_uniform(rng, 0.003, 0.2)
    near = math.sqrt(far * log_uniform(rng, 0.002, 0.4))
    rough = near * log_uniform(rng, 0.3, 3)
    ridged = rng.random() < 0.4
    heights = np.zeros_like(x)
    wavelengths = (2, 8, 32, 130, 500, 2000, 8000)
    for wavelength, slope in zip(
        wavelengths, np.interp(range(7), (0, 2, 5), (rough, near, far)), strict=True
    ):
        waves = noise(rng, x, y, wavelength)
        waves = -1.5 * np.abs(waves) + 1.2 if ridged else waves
        fade = np.exp(-RINGS_M / (150 * wavelength))
        heights += waves * fade * float(slope * wavelength / 7 * rng.lognormal(0, 0.3))
    heights -= heights[0].mean()
    wet = np.zeros(x.shape, bool)
    if rng.random() < 0.45:
        water = -log_uniform(rng, 0.3, 8) - 20 * near * rng.random()
        if rng.random() < 0.65:  # a coast
            heights -= (x - log_uniform(rng, 2, 80)).clip(0) * log_uniform(rng, 0.03, 0.5)
            if rng.random() < 0.5:  # a bay, with a far shore
                heights = np.maximum(heights, water - 1) + (x - log_uniform(rng, 300, 8000)).clip(
                    0, 1500
                ) * (0.02 + 0.015 * noise(rng, x, y, 1500))
        wet, heights = heights < water, np.maximum(heights, water)
    cover = noise(rng, x, y, log_uniform(rng, 150, 1500)) + 0.3 * noise(rng, x, y, 40)
    cover += rng.normal(-0.4, 1) - (log_uniform(rng, 60, 900) / RINGS_M) ** 2
    wooded = (4 * cover).clip(0, 1) * ~wet
    heights += wooded * rng.uniform(5, 16) * (1 + 0.2 * noise(rng, x, y, 12))
    eye_m = rng.uniform(1.1, 2.2) if rng.random() < 0.88 else log_uniform(rng, 3, 250)
    return Land(heights - eye_m - RINGS_M**2 / 1.5e7, wet, wooded)


def draw_land(
    rng: np.random.Generator, land: Land, sky: np.ndarray, sun: np.ndarray, visibility_m: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The land before the sky, each pixel's distance, and how far it is water."""
    skyline = np.maximum.accumulate(np.arctan2(land.heights, RINGS_M))
    latitudes = np.arcsin(rays()[2, :, 0])
    top = max(0, int(np.argmax(latitudes < skyline.max())) - 1)
    rings = np.arange(len(RINGS_M))
    ring = np.stack([np.interp(latitudes[top:], line, rings) for line in skyline.T], 1).astype("f")
    column = np.tile(np.arange(GRID.width, dtype="f"), (len(ring), 1))

    def seen(values: np.ndarray) -> np.ndarray:
        values = np.broadcast_to(values, skyline.shape).astype("f")
        return cv2.remap(values, column, ring, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    distance, wooded, height = seen(RINGS_M), seen(land.wooded), seen(land.heights)
    # Height shifts the texture, which would otherwise run down a cliff like a plumb line.
    x, y = (seen(axis) + height * rng.normal(0, 0.7) for axis in _positions())
    # The length of ground that a pixel covers; finer detail than that is averaged away.
    footprint = np.abs(np.gradient(distance, axis=0)) / 3 + distance / 250
    furrows = log_uniform(rng, 1, 8) if rng.random() < 0.2 else 1
    patches, grain = np.zeros_like(x), np.zeros_like(x)
    for wavelength in (0.05, 0.25, 1.2, 6, 30, 150, 800):
        waves = noise(rng, x / furrows, y, wavelength) / (1 + (3 * footprint / wavelength) ** 2)
        patches += waves * (rng.random() * (wavelength > 0.2))
        grain += waves * (rng.uniform(0.03, 0.22) / max(1, wavelength) ** 0.25)
    image = flat(colour_near(rng, *_COVERS), x)
    image = blend(image, colour_near(rng, *_COVERS), patches * log_uniform(rng, 0.2, 3))
    image = blend(image, colour_near(rng, *LEAVES), 2 * wooded)
    grain += 0.2 * wooded * noise(rng, column, column * 0 + latitudes[top:, None] * 250, 7)
    light = np.exp(
        grain * log_uniform(rng, 0.4, 1.5) + seen(_sunlight(land, sun)) * rng.uniform(0.5, 2)
    )
    image = shaded(image, light * min(1.0, float(sky[::16, ::16].mean()) / 170))
    image = blend(image, np.maximum(sky[top:], 0) * 0.93, 1 - np.exp(-distance / visibility_m))
    covered = ((skyline[-1] - latitudes[top:, None]) * (GRID.height / math.pi) + 0.5).clip(0, 1)
    image = np.concatenate([sky[:top], blend(sky[top:], image, covered)])
    distance = np.where(covered > 0, distance, np.inf)
    above = ((top, 0), (0, 0))
    wet = np.pad(seen(land.wet) * covered, above)
    return image, np.pad(distance, above, constant_values=np.inf), wet


def _sunlight(land: Land, sun: np.ndarray) -> np.ndarray:
    """How much more light each slope gets than level ground does."""
    east, north, _ = rays()[:, GRID.height // 2]
    outward = np.gradient(land.heights, axis=0) / np.gradient(RINGS_M, axis=0)
    round_ = np.gradient(land.heights, axis=1) / (RINGS_M * math.tau / GRID.width)
    rise = outward * (east * sun[0] + north * sun[1]) + round_ * (north * sun[0] - east * sun[1])
    return -0.5 * np.tanh(2 * rise) * (1 - 0.8 * land.wooded) * np.tanh(RINGS_M / 2)


def reflect(rng: np.random.Generator, image: np.ndarray, wet: np.ndarray) -> np.ndarray:
    """Water mirrors what stands beyond its far shore, the more so at a glancing angle."""
    half = GRID.height // 2
    east, north, up = rays()[:, half:]
    shore = (wet[half:] > 0.5).argmax(0).astype("f")
    ripples = noise(rng, east / up, north / up / 3, log_uniform(rng, 0.05, 1))
    ripples *= (-8 * up).clip(0, 1)
    below = np.arange(half, dtype="f")[:, None] - shore
    rows = half + shore - 1 - below * (1 + ripples * log_uniform(rng, 0.01, 0.3))
    columns = np.tile(np.arange(GRID.width, dtype="f"), (half, 1))
    mirrored = cv2.remap(image, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    calm = rng.random() < 0.5
    mirrored = cv2.blur(mirrored, (1, 3) if calm else (61, 41))
    deep = colour_near(rng, (35, 70, 95), (50, 65, 55), (55, 110, 125))
    shine = rng.uniform(0.7, 0.95) if calm else rng.uniform(0.2, 0.6)
    water = blend(flat(deep, up), mirrored, shine * (1 + 0.7 * up) + 0.05 * ripples)
    return np.concatenate([image[:half], blend(image[half:], water, wet[half:])])
