"""The terrain's engine, as the window uses it.

Importing this loads numba and rasterio, so only a lane does; the views reach it through `Land`.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from PySide6.QtGui import QColor, QImage

from upright360.app.window.model.drawing import to_qimage
from upright360.app.window.terrain.finder import ReadAs
from upright360.app.workers import Job
from upright360.engine.errors import Progress
from upright360.engine.sphere.position import Position
from upright360.engine.sphere.projection import Crop, Equirect
from upright360.engine.terrain import overlay
from upright360.engine.terrain.answer import Answer
from upright360.engine.terrain.orientation import Eye, Orientation, bearing_and_elevation, towards
from upright360.engine.terrain.orienter import ORIENT_WIDTH, Orienter, as_shot
from upright360.engine.terrain.scene import Scene, camera_for, outline

_ATTENTION_RGB = 255, 40, 200


@dataclass(frozen=True, eq=False)
class Land:
    """The view from one eye, with all that is slow already done."""

    scene: Scene
    image: QImage
    grid: Equirect

    camera_for = staticmethod(camera_for)
    outline = staticmethod(outline)
    compass_ticks = staticmethod(overlay.compass_ticks)
    skyline_colour = QColor(*overlay.SKYLINE_RGB)
    ridge_colour = QColor(*overlay.RIDGE_RGB)

    def snapped(self, direction: np.ndarray, within_rad: float) -> np.ndarray:
        """The skyline, for a direction that is in the sky or just under it."""
        bearing, elevation = bearing_and_elevation(direction)
        horizon = self.scene.horizon
        skyline = np.interp(bearing, horizon.bearings_rad, horizon.skyline_rad, period=math.tau)
        return towards(bearing, skyline) if elevation > skyline - within_rad else direction

    def highest_deg(self, bearing_deg: float, span_deg: float) -> float:
        """Of the skyline in a sector."""
        horizon = self.scene.horizon
        off_deg = (np.degrees(horizon.bearings_rad) - bearing_deg + 180) % 360 - 180
        return math.degrees(np.nanmax(horizon.skyline_rad[abs(off_deg) <= span_deg / 2], initial=0))

    def save_overlay(
        self,
        source: ReadAs,
        found: Orientation,
        crop: Crop,
        path: Path,
        overwrite: bool,
    ) -> None:
        pixels = as_shot(source(2 * ORIENT_WIDTH), 2 * ORIENT_WIDTH)
        pixels = overlay.draw_overlay(pixels, found, self.scene, crop)
        overlay.save_overlay(path, pixels, overwrite=overwrite, source=source.path)


@dataclass(frozen=True, eq=False)
class Attention:
    image: QImage
    grid: Equirect
    heading_deg: float
    """The network's own answer."""


class Elevation:
    """One elevation model. Every call blocks."""

    def __init__(self, path: Path, device: str) -> None:
        self._orienter = Orienter(path, device=device)

    def search(
        self,
        source: ReadAs,
        position: Position,
        crop: Crop,
        job: Job,
        progress: Progress,
    ) -> Answer:
        self._orienter.dem.require(position)  # most panoramas need not even be read
        picture = replace(source(ORIENT_WIDTH), crop=crop)
        return self._orienter.orient(picture, position, progress=progress, cancelled=job.cancelled)

    def land(self, position: Position, eye: Eye) -> Land:
        scene = self._orienter.scene(position, eye)
        relief = scene.panorama()
        scene.lines(Orientation(), relief.grid)  # the first call joins the ridges
        scene.spot(np.array([0.0, 1.0, 0.0]))  # and this one may have to compile
        return Land(scene, to_qimage(relief.shaded()), relief.grid)

    def attention(self, source: ReadAs, position: Position) -> Attention:
        found = self._orienter.ask_network(source(ORIENT_WIDTH), position)
        alpha = cv2.convertScaleAbs(found.attention, alpha=170)
        rgba = cv2.merge([*(np.full_like(alpha, value) for value in _ATTENTION_RGB), alpha])
        image = QImage(
            rgba.data, found.grid.width, found.grid.height, QImage.Format.Format_RGBA8888
        )
        return Attention(image.copy(), found.grid, found.orientation.heading_deg)
