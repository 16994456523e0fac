"""Scenes with exact geometry, drawn straight from their formulas at any tilt."""

import cv2
import numpy as np
from PIL import Image

from upright360.engine.sphere.projection import Equirect
from upright360.engine.sphere.resample import resample
from upright360.engine.sphere.tilt import LEVEL, Tilt
from upright360.resources import SAMPLE

SAMPLE_TILT = Tilt.from_angles(12, -17)
SAMPLE_LABEL_DEG = 0.5
"""That is from the picture as published, which is itself only this level."""


def world_directions(width, tilt=LEVEL):
    """Where each pixel of a tilted camera's panorama looks."""
    return Equirect(width, width // 2).all_directions() @ tilt.matrix.T


def smooth(width, tilt=LEVEL):
    """Float RGB from 0 to 1, smooth everywhere and with no symmetry."""
    waves = np.array([[9.0, 2, -4], [-3, 11, 5], [4, -6, 12]])
    return (0.5 + 0.45 * np.sin(world_directions(width, tilt) @ waves.T + [0, 1, 2])).astype("f4")


def room(width, tilt=LEVEL, seed=0):
    """8-bit RGB: a box with doors and pictures on its walls, a tiled floor and a white ceiling."""
    rng = np.random.default_rng(seed)
    rays = world_directions(2 * width, tilt).astype("f4")
    low, high = -rng.uniform(2, 4, 3), rng.uniform(2, 4, 3)
    low[2], high[2] = -1.5, 1.2
    reach = np.where(rays > 0, high, -low).astype("f4") / np.maximum(np.abs(rays), 1e-9)
    axis = reach.argmin(-1)
    x, y, z = np.moveaxis(rays * reach.min(-1, keepdims=True), -1, 0)
    along = np.where(axis == 0, y + 9 * np.sign(x), x + 30 + 9 * np.sign(y)) / 1.7
    bay, across = np.floor(along).astype(int), along % 1
    image = np.where((axis == 0)[..., None], (205, 195, 175), (180, 172, 158)).astype("u1")
    door = (bay % 2 == 0) & (abs(across - 0.5) < 0.27) & (z < 0.55)
    painting = (bay % 2 == 1) & (abs(across - 0.5) < 0.3) & (abs(z - 0.15) < 0.35)
    image[painting] = rng.integers(30, 200, (64, 3))[bay[painting] % 64]
    image[door] = (105, 70, 40)
    floor = (axis == 2) & (z < 0)
    tiles = (np.floor(x[floor] / 0.6) + np.floor(y[floor] / 0.6)) % 2 == 0
    image[floor] = np.where(tiles[:, None], (120, 90, 65), (90, 65, 45))
    image[(axis == 2) & (z > 0)] = 238
    return cv2.resize(image, (width, width // 2), interpolation=cv2.INTER_AREA)


def coast(width, tilt=LEVEL, wall=False):
    """8-bit RGB: sea to the north and uneven dunes to the south, where a sloping wall may stand."""
    x, y, z = np.moveaxis(world_directions(width, tilt).astype("f4"), -1, 0)
    bearing, pixel = np.arctan2(x, y), np.float32(2 * np.pi / width)
    grain = np.random.default_rng(0).normal(0, 1, (256, 256)).astype("f4")
    down = np.maximum(-z, 0.01)
    ground = cv2.remap(grain, x / down * 9, y / down * 9, cv2.INTER_CUBIC, None, cv2.BORDER_WRAP)
    ground = (ground * (down * 60).clip(0, 9))[..., None]
    image = (110, 150, 215) + np.exp(-5 * z.clip(0))[..., None] * (90, 65, 15)
    dunes = (-0.3 - y).clip(-1, 0.1) * (
        0.7 + 0.2 * np.sin(7 * bearing) + 0.1 * np.sin(23 * bearing)
    )
    layers = [(-z, np.add(ground, (45, 95, 125))), (dunes - z, np.add(2 * ground, (190, 170, 130)))]
    if wall:
        layers.append((np.where(y < -0.5, 0.03 * x - 0.02 - z, -1), (90, 90, 95)))
    for inside, colour in layers:
        image += (inside / pixel + 0.5).clip(0, 1)[..., None] * (colour - image)
    return image.clip(0, 255).astype("u1")


def photograph(tilt=LEVEL):
    """The shipped sample, a real 1024×512 scene, at a chosen tilt."""
    with Image.open(SAMPLE) as image:
        return resample(np.asarray(image), SAMPLE_TILT.matrix.T @ tilt.matrix)
