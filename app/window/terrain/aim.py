"""Every way in which the user turns the overlay: dragging, pins, numbers and runners-up."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QObject, Signal

from upright360.app.window.terrain.finder import Finder
from upright360.engine.errors import UprightError
from upright360.engine.sphere.guides import with_elevation
from upright360.engine.sphere.projection import Projection
from upright360.engine.sphere.tilt import Tilt
from upright360.engine.terrain.orientation import (
    MAX_FOV_DEG,
    MIN_FOV_DEG,
    SPANS_DEG,
    Orientation,
    bearing_and_elevation,
    towards,
)
from upright360.engine.terrain.pins import Pin, solve_pins

Point = tuple[float, float]
"""In fractions of the picture's width and height."""


def aimed(start: Orientation, ray: np.ndarray, target: np.ndarray) -> Orientation:
    """Turn so that a direction in the picture meets one on the land. A photo keeps its roll."""
    bearing, elevation = bearing_and_elevation(target)
    if start.hfov_deg is None:
        tilt = with_elevation(start.tilt, ray, math.degrees(elevation))
    else:
        _, ahead, up = Tilt.from_angles(0, start.tilt.roll_deg).matrix @ ray
        pitch = math.asin(np.clip(target[2] / math.hypot(ahead, up), -1, 1)) - math.atan2(up, ahead)
        tilt = Tilt.from_angles(min(max(math.degrees(pitch), -89), 89), start.tilt.roll_deg)
    heading_deg = math.degrees(bearing - bearing_and_elevation(tilt.matrix @ ray)[0])
    return replace(start, heading_deg=heading_deg % 360, tilt=tilt)


def turned(start: Orientation, right_deg: float, up_deg: float, roll_deg: float) -> Orientation:
    pitch_deg = min(max(start.tilt.pitch_deg + up_deg, -90), 90)
    tilt = Tilt.from_angles(pitch_deg, start.tilt.roll_deg + roll_deg)
    return replace(start, heading_deg=(start.heading_deg + right_deg) % 360, tilt=tilt)


def zoomed(start: Orientation, factor: float) -> Orientation:
    """Makes the overlay `factor` times as large."""
    if sweep := start.sweep:
        span_deg = min(max(sweep.span_deg / factor, SPANS_DEG[0]), SPANS_DEG[1])
        return replace(start, sweep=replace(sweep, span_deg=span_deg))
    if start.hfov_deg is None:
        return start
    hfov_deg = 2 * math.degrees(math.atan(math.tan(math.radians(start.hfov_deg) / 2) / factor))
    return replace(start, hfov_deg=min(max(hfov_deg, MIN_FOV_DEG), MAX_FOV_DEG))


def ray_of(point: Point, camera: Projection) -> np.ndarray:
    return camera.directions(point[0] * camera.width - 0.5, point[1] * camera.height - 0.5)


def target_of(pin: Pin) -> np.ndarray:
    return towards(math.radians(pin.bearing_deg), math.radians(pin.elevation_deg))


class Aim(QObject):
    """Shared by the picture, the panorama and the panel."""

    changed = Signal()

    def __init__(self, finder: Finder) -> None:
        super().__init__(finder)
        self.finder, self._document = finder, finder.document
        self.pinning = False
        self.loose_point: Point | None = None
        self.loose_target: np.ndarray | None = None
        """One half of a pin, until the other is clicked."""
        self.complaint = ""
        self._place: object = None
        finder.changed.connect(self._follow)

    @property
    def pins(self) -> tuple[Pin, ...]:
        return self.finder.entry.adjustment.pins if self.finder.entry else ()

    @property
    def camera(self) -> Projection | None:
        """None until there is an overlay to work on."""
        entry, land, shown = self.finder.entry, self.finder.land.value, self.finder.orientation
        if entry and entry.facts and land and shown:
            return land.camera_for(shown, entry.facts.width, entry.facts.height, entry.crop)
        return None

    @property
    def misses_deg(self) -> list[float]:
        """How far each pin is from its terrain, as the overlay now lies."""
        camera, shown = self.camera, self.finder.orientation
        if camera is None or shown is None:
            return []
        cosines = [target_of(p) @ shown.matrix @ ray_of((p.x, p.y), camera) for p in self.pins]
        return np.degrees(np.arccos(np.clip(cosines, -1, 1))).tolist()

    def set_pinning(self, pinning: bool) -> None:
        self.pinning = pinning
        self._start_afresh()

    def turn_to(self, text: str, orientation: Orientation, gesture: object = None) -> None:
        self._document.adjust(text, gesture, orientation=orientation)

    def nudge(self, text: str, right: float, up: float) -> None:
        """Moves the overlay by thousandths of the picture's width."""
        if self.camera and (shown := self.finder.orientation):
            step_deg = (shown.hfov_deg or 120) / 1000
            self.turn_to(text, turned(shown, -right * step_deg, -up * step_deg, 0), text)

    def choose(self, index: int) -> None:
        """Pins go, since their bearings were taken from the eye of another answer."""
        entry = self.finder.entry
        if entry and entry.direction.answer and 0 <= index < len(entry.direction.answer.candidates):
            chosen = entry.direction.answer.candidates[index].orientation
            self._document.adjust("Choose Answer", orientation=chosen, pins=())

    def pin(self, point: Point | None = None, target: np.ndarray | None = None) -> None:
        """Takes either half of a pin, or both."""
        self.loose_point = point or self.loose_point
        self.loose_target = self.loose_target if target is None else target
        if self.loose_point and self.loose_target is not None:
            bearing_deg, elevation_deg = map(math.degrees, bearing_and_elevation(self.loose_target))
            added = Pin(*self.loose_point, bearing_deg % 360, elevation_deg)
            self.solve("Pin", (*self.pins, added))
        self.changed.emit()

    def unpin(self, index: int) -> None:
        rest = self.pins[:index] + self.pins[index + 1 :]
        self._document.adjust("Remove Pin", pins=rest)
        self._start_afresh()

    def solve(self, text: str, pins: tuple[Pin, ...]) -> None:
        """One pin only brings its two halves together."""
        camera, shown = self.camera, self.finder.orientation
        self._start_afresh()
        if camera is None or shown is None:
            return
        try:
            if len(pins) == 1:
                solved = aimed(shown, ray_of((pins[0].x, pins[0].y), camera), target_of(pins[0]))
            else:
                solved = solve_pins(pins, camera, shown.eye).orientation
        except UprightError as error:
            self.complaint = str(error)
            self.changed.emit()
        else:
            self._document.adjust(text, orientation=solved, pins=pins)

    def level_by_terrain(self) -> None:
        """Gives a panorama's sliders the tilt, and the heading that puts north in the middle."""
        if self.finder.entry and (found := self.finder.entry.direction.orientation):
            yaw_deg = math.remainder(-found.heading_deg, 360)
            span = {"span_deg": found.sweep.span_deg} if found.sweep else {}
            self._document.set_tilt("Level by Terrain", found.tilt, yaw_deg=yaw_deg, **span)
            self.finder.show_panoramas(False)

    def _follow(self) -> None:
        place = self.finder.entry, self.finder.land.value
        if place != self._place:
            self._place = place
            self._start_afresh()
        else:
            self.changed.emit()

    def _start_afresh(self) -> None:
        self.loose_point, self.loose_target, self.complaint = None, None, ""
        self.changed.emit()
