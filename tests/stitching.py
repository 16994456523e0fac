"""Puts stitching faults into whole 8-bit spheres."""

import math
from functools import lru_cache

import cv2
import numpy as np

from upright360.engine.sphere.projection import Equirect
from upright360.engine.sphere.resample import sample_directions
from upright360.engine.sphere.tilt import Tilt

SEA_TILT = Tilt.from_angles(3, -2)


def towards(longitude_deg, latitude_deg):
    longitude, latitude = math.radians(longitude_deg), math.radians(latitude_deg)
    flat = math.cos(latitude)
    return np.array([flat * math.sin(longitude), flat * math.cos(longitude), math.sin(latitude)])


def degrees_between(a, b):
    return math.degrees(math.acos(np.clip(np.dot(a, b), -1, 1)))


@lru_cache(1)
def _rays(height, width):
    grid = Equirect(width, height)
    east, north = grid.column_terms(np.arange(grid.width, dtype="f4"))
    flat, up = grid.row_terms(np.arange(grid.height, dtype="f4")[:, None])
    return np.stack(np.broadcast_arrays(flat * east, flat * north, up), -1)


def _share(across_deg, blend_deg, width):
    """How much of a pixel comes from the far side of a cut."""
    return np.clip(0.5 + across_deg / max(blend_deg, 360 / width), 0, 1)


def _fade(share):
    return np.cos(np.clip(share, 0, 1) * (math.pi / 2)) ** 2


def slipped(pixels, place, along, slip_deg, blend_deg=0.0, reach_deg=20.0, fade_deg=20.0):
    """Cut through `place` in the direction `along`, and slide the two sides past each other.

    The slip is whole for half of `reach_deg` each way along the cut, and dies away by the end of
    it, and within `fade_deg` of the cut. Each side moves by half, so both are resampled alike.
    """
    rays, out = _rays(*pixels.shape[:2]), pixels.copy()
    near = rays @ place.astype("f4") > math.cos(math.radians(math.hypot(reach_deg, fade_deg)))
    rays = rays[near][None]
    normal = np.cross(place, along).astype("f4")
    across = np.degrees(np.arcsin(np.clip(rays @ normal, -1, 1)))
    onward = np.degrees(np.arctan2(rays @ along.astype("f4"), rays @ place.astype("f4")))
    size = _fade(np.abs(across) / fade_deg) * _fade(2 * np.abs(onward) / reach_deg - 1)
    shift = np.cross(normal, rays) * (size * math.radians(slip_deg / 2))[..., None]
    sides = [_sampled(pixels, (rays + sign * shift)[0]) for sign in (1, -1)]
    share = _share(across, blend_deg, pixels.shape[1])[0, :, None]
    out[near] = np.rint(sides[0] * share + sides[1] * (1 - share))
    return out


def _sampled(pixels, rays):
    rows = np.resize(rays, (len(rays) // 1024 + 1, 1024, 3))
    return sample_directions(pixels, rows).reshape(-1, pixels.shape[2])[: len(rays)]


def one_lens_brighter(pixels, axis, stops, blend_deg=0.0):
    """The half of the sphere around `axis` gets `stops` more light than the other."""
    rays = _rays(*pixels.shape[:2])
    across = np.degrees(np.arcsin(np.clip(rays @ axis.astype("f4"), -1, 1)))
    gain = 2 ** ((_share(across, blend_deg, pixels.shape[1]) - 1) * (stops / 2.2))
    return np.rint(pixels * gain[..., None]).clip(0, 255).astype("u1")


@lru_cache
def sea(width):
    """Waves under a clear sky, as a camera at `SEA_TILT` sees them."""
    up = (_rays(width // 2, width) @ SEA_TILT.vector.astype("f4"))[..., None]
    waves = cv2.blur(np.random.default_rng(0).normal(0, 14, up.shape), (5, 2))[..., None]
    sky = _share(np.degrees(up), 600 / width, width)
    pixels = sky * ([190, 205, 225] - up * 70) + (1 - sky) * np.add([50, 90, 115], waves)
    return np.rint(pixels).astype("u1")


def broken_sea(steps, width, blend_deg=0.0):
    """Each step is a bearing and a size, in degrees."""
    pixels = sea(width)
    for bearing_deg, size_deg in steps:
        place = towards(bearing_deg, 0) @ SEA_TILT.matrix
        pixels = slipped(pixels, place, SEA_TILT.vector, size_deg, blend_deg, fade_deg=50)
    return pixels
