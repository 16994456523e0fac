"""Floors with a tripod on them, and the same floors without."""

from functools import cache

import cv2
import numpy as np
from PIL import Image

from tests.scenes import world_directions
from upright360.engine.sphere.projection import Equirect
from upright360.engine.sphere.tilt import Correction, Tilt

TILT = Tilt.from_angles(10, -6)
LEVELLING = Correction(TILT, 30)
TRIPOD = (255, 0, 255)
DOWN = np.array([0.0, 0, -1])


@cache
def floor(width=512, pattern="tiles", tilt=TILT):
    """8-bit RGB, unevenly lit, under a plain sky. The pattern does not follow the axes."""
    rays = world_directions(2 * width, tilt).astype("f4")
    x, y = np.moveaxis(rays[..., :2] / np.maximum(-rays[..., 2:], 0.05), -1, 0)
    u, v = (0.9 * x + 0.436 * y) / 0.27, (0.9 * y - 0.436 * x) / 0.27
    joint = u % 1 < 0.12
    if pattern == "tiles":
        joint |= v % 1 < 0.12
    shade = np.where(joint, 0.4, 1) * (1 + 0.25 * np.tanh(x))
    image = np.where(rays[..., 2:] < -0.05, shade[..., None] * (170, 140, 100), (140, 170, 210))
    image = cv2.resize(image.astype("u1"), (width, width // 2), interpolation=cv2.INTER_AREA)
    image.flags.writeable = False
    return image


def with_tripod(pixels, colour=TRIPOD):
    """It covers 14° around the camera's own nadir."""
    pixels = pixels.copy()
    pixels[-round(len(pixels) * 14 / 180) :] = colour
    return pixels


def tripod_pixels(pixels):
    red, green, blue = np.moveaxis(pixels[..., :3].astype(float), -1, 0)
    return int((np.minimum(red, blue) > 1.6 * green + 0.15 * red.max()).sum())


def degrees_from(direction, pixels, correction=LEVELLING):
    """For each pixel of an export, the angle to a direction in the source."""
    rays = Equirect(pixels.shape[1], len(pixels)).all_directions() @ correction.matrix.T
    return np.degrees(np.arccos((rays @ direction).clip(-1, 1)))


def logo(path):
    """A disc, red above and teal below. The colour that its alpha hides is the tripod's."""
    y, x = np.mgrid[-31.5:32, -31.5:32]
    rgba = np.where((y < 0)[..., None], (200, 30, 30, 255), (30, 160, 160, 255)).astype("u1")
    rgba[np.hypot(x, y) > 32] = (*TRIPOD, 0)
    Image.fromarray(rgba).save(path)
    return path
