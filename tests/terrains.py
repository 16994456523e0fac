"""Generated elevation models, and photos of them."""

import cv2
import numpy as np
import rasterio
from PIL import Image
from rasterio.transform import Affine
from rasterio.warp import transform

from upright360.engine.sphere.position import Position
from upright360.engine.terrain.dem import Dem
from upright360.engine.terrain.scene import camera_for
from upright360.engine.terrain.training.synthetic import photograph

HOME = Position(46.5, 8.5)


def from_origin(west, north, cell):
    return Affine(cell, 0, west, 0, -cell, north)


def write_raster(path, heights, affine, crs="EPSG:4326", **more):
    rows, columns = heights.shape
    profile = {"width": columns, "height": rows, "count": 1, "dtype": heights.dtype}
    with rasterio.open(path, "w", "GTiff", crs=crs, transform=affine, **profile, **more) as file:
        file.write(heights, 1)
    return path


def write_analytic(path, height_m, centre=HOME, crs="EPSG:4326", cell=1 / 1200, cells=400):
    """`height_m(east, north)` on a square grid, with true distances from its centre."""
    (x,), (y,) = transform("EPSG:4326", crs, [centre.longitude], [centre.latitude])
    affine = from_origin(x - cell * cells / 2, y + cell * cells / 2, cell)
    xs, ys = affine @ tuple(np.meshgrid(*[np.arange(cells) + 0.5] * 2))
    local = f"+proj=aeqd +lat_0={centre.latitude} +lon_0={centre.longitude} +datum=WGS84"
    east, north = np.reshape(transform(crs, local, xs.ravel(), ys.ravel()), (2, cells, cells))
    return write_raster(path, height_m(east, north).astype(np.float32), affine, crs)


def hill(east_m, north_m, height_m, radius_m=600):
    return lambda e, n: height_m * np.exp(-((e - east_m) ** 2 + (n - north_m) ** 2) / radius_m**2)


def mountain_heights(seed=0, cells=400):
    """Ridged fractal mountains around a basin in the middle."""
    rng, total = np.random.default_rng(seed), np.zeros((cells, cells))
    for size in (10, 20, 40, 80, 160):
        noise = cv2.resize(
            rng.normal(size=(size, size)), total.shape, interpolation=cv2.INTER_CUBIC
        )
        total += np.exp(-np.abs(noise)) * 13_000 / size
    away = np.hypot(*np.meshgrid(*[np.linspace(-1, 1, cells)] * 2))
    return (800 + total * np.clip(away * 4, 0.1, 1)).astype(np.int16)


def write_mountains(folder, seed=0):
    """A third of a degree of mountains around HOME."""
    affine = from_origin(HOME.longitude - 1 / 6, HOME.latitude + 1 / 6, 1 / 1200)
    return write_raster(folder / f"mountains{seed}.tif", mountain_heights(seed), affine)


def save_tagged(path, pixels, position=HOME, photo_tags=None):
    exif = Image.Exif()
    if position:
        exif[0x8825] = {
            1: "NS"[position.latitude < 0],
            2: (abs(position.latitude), 0, 0),
            3: "EW"[position.longitude < 0],
            4: (abs(position.longitude), 0, 0),
        }
    if photo_tags:
        exif[0x8769] = photo_tags
    Image.fromarray(pixels).save(path, quality=92, exif=exif)
    return path


def shoot(dem_path, orientation, size=(512, 384), seed=None):
    """8-bit RGB from HOME: a panorama if there is no field of view. A seed adds weather."""
    camera = camera_for(orientation, *size)
    relief = Dem(dem_path).around(HOME).relief_for(camera, orientation)
    rng = np.random.default_rng(seed or 0)
    return photograph(relief, camera, orientation, rng, weather=seed is not None).pixels
