"""The picture with the terrain's lines and a compass scale drawn over it."""

from __future__ import annotations

import math
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from upright360.engine.errors import UprightError
from upright360.engine.files.output import atomic_output
from upright360.engine.sphere.projection import WHOLE, Crop, Projection
from upright360.engine.terrain.orientation import Orientation, bearing_and_elevation
from upright360.engine.terrain.scene import Scene, camera_for

SKYLINE_RGB, RIDGE_RGB = (255, 60, 40), (255, 214, 0)
_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".webp": "WEBP"}
_POINTS = dict(zip(range(0, 360, 45), ("N", "NE", "E", "SE", "S", "SW", "W", "NW"), strict=True))
_SUBPIXEL_BITS = 4


def draw_overlay(
    pixels: np.ndarray, orientation: Orientation, scene: Scene, crop: Crop = WHOLE
) -> np.ndarray:
    """A copy of 8-bit RGB `pixels`, of any size."""
    image = np.array(pixels, order="C")
    camera = camera_for(orientation, image.shape[1], image.shape[0], crop)
    lines, unit = scene.lines(orientation, camera), max(1, round(max(image.shape) / 1000))
    for group, colour, width in ((lines.ridges, RIDGE_RGB, 1), (lines.skyline, SKYLINE_RGB, 2)):
        points = [np.rint(line * 2**_SUBPIXEL_BITS).astype(np.int32) for line in group]
        cv2.polylines(image, points, False, colour, width * unit, cv2.LINE_AA, _SUBPIXEL_BITS)
    image[: 34 * unit] //= 2
    for x, label in compass_ticks(orientation, camera):
        cv2.line(image, (x, 0), (x, 9 * unit), (255, 255, 255), unit)
        style = cv2.FONT_HERSHEY_SIMPLEX, 0.5 * unit
        left = x - cv2.getTextSize(label, *style, unit)[0][0] // 2
        cv2.putText(image, label, (left, 26 * unit), *style, (255, 255, 255), unit, cv2.LINE_AA)
    return image


def compass_ticks(orientation: Orientation, camera: Projection) -> list[tuple[int, str]]:
    """Columns where round bearings cross the picture's middle row, with their labels."""
    rays = camera.directions(np.arange(camera.width), (camera.height - 1) / 2)
    bearings = np.degrees(np.unwrap(bearing_and_elevation(rays @ orientation.matrix.T)[0]))
    step = next((step for step in (1, 5, 15) if np.ptp(bearings) / step < 13), 45)
    marks = np.floor(bearings / step)
    ticks = []
    for x in np.flatnonzero(np.diff(marks)).tolist():
        degrees = math.floor(max(marks[x], marks[x + 1])) * step % 360
        ticks.append((x + 1, _POINTS.get(degrees, str(degrees))))
    return ticks


def save_overlay(
    path: Path, overlay: np.ndarray, *, overwrite: bool = False, source: Path | None = None
) -> None:
    """It holds no metadata, so it gives away no position, and is as private as its `source`."""
    if path.suffix.lower() not in _FORMATS:
        raise UprightError(f"{path}: an overlay is saved as .png, .jpg or .webp.")
    with atomic_output(path, overwrite=overwrite, like=source.stat() if source else None) as file:
        Image.fromarray(overlay).save(file, _FORMATS[path.suffix.lower()], quality=92)
