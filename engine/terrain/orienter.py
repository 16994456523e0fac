"""The door to orientation from terrain."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from upright360.engine.errors import CancelCheck, Progress, UprightError
from upright360.engine.files.picture import Kind, Picture
from upright360.engine.sphere.position import Position
from upright360.engine.sphere.tilt import Tilt
from upright360.engine.terrain.answer import Answer, NetworkAnswer
from upright360.engine.terrain.dem import Dem
from upright360.engine.terrain.ground import Ground
from upright360.engine.terrain.orientation import AS_STATED, Eye, Orientation
from upright360.engine.terrain.scene import Scene
from upright360.engine.terrain.skyline import weights
from upright360.engine.terrain.skyline.evidence import Surface
from upright360.engine.terrain.skyline.priors import Hints
from upright360.engine.terrain.skyline.solve import PANORAMA_PX, NoMatch, Solver
from upright360.engine.terrain.tiles import what_to_add
from upright360.resources import FOLDER

if TYPE_CHECKING:
    from upright360.engine.terrain.network.predict import Predictor

ORIENT_WIDTH = PANORAMA_PX
"""Pass this to `read_picture` as `min_width`."""
SHIPPED_NETWORK = FOLDER / "terrain_network.safetensors"
_MISSED_WITHIN_M = (5_000, 10_000, 20_000)

Method = Literal["skyline", "network"]


def position_of(picture: Picture, given: Position | None) -> Position:
    """What is not given comes from the tags, so a corrected position keeps a drone's altitude."""
    position = given or picture.tags.position
    if position is None:
        raise UprightError("Its tags hold no position; give the latitude and longitude.")
    if position.altitude_m is None:
        return replace(position, altitude_m=picture.tags.altitude_m)
    return position


def as_shot(picture: Picture, width: int) -> np.ndarray:
    """The 8-bit pixels that an orientation's camera describes: a sweep stays on its cylinder."""
    return (replace(picture, kind=Kind.FLAT) if picture.kind is Kind.CYLINDER else picture).display(
        width
    )


class Orienter:
    """Finds which way pictures face. Calls block, and are safe from any thread."""

    def __init__(
        self,
        dem: str | Path,
        *,
        edge_weights: Path | None = None,
        network_weights: Path | None = None,
        device: str = "auto",
    ) -> None:
        self.dem = Dem(dem)
        self._edge_weights = weights.EdgeWeights.load(edge_weights or weights.SHIPPED)
        self._network_weights, self._device = network_weights or SHIPPED_NETWORK, device
        self._recent: deque[Ground] = deque(maxlen=2)

    def scene(self, position: Position, eye: Eye = AS_STATED) -> Scene:
        """Give it an orientation's `eye` to draw that orientation."""
        return Scene(self._ground(position), eye)

    def orient(
        self,
        picture: Picture,
        position: Position | None = None,
        *,
        fov_deg: float | None = None,
        near: Tilt | None = None,
        method: Method = "skyline",
        progress: Progress | None = None,
        cancelled: CancelCheck | None = None,
    ) -> Answer:
        """The position comes from the picture's tags unless it is given.

        If a panorama's tilt is known to be `near` one, a search in vain ends sooner.
        """
        position, tags = position_of(picture, position), picture.tags
        hints = Hints(fov_deg, tags.hfov_deg, tags.compass_deg, position.altitude_m)
        if picture.kind is Kind.CYLINDER:
            span_deg = picture.crop.width * 360
            known_deg = None if picture.span_is_guess else span_deg
            hints = replace(hints, fov_deg=known_deg, likely_fov_deg=span_deg)
        if method == "network":
            found = self.ask_network(picture, position)
            hfov_deg = fov_deg or tags.hfov_deg or found.orientation.hfov_deg
            answer = found.as_answer(replace(found.orientation, hfov_deg=hfov_deg))
            return replace(answer, notes=self._notes(position, answer))
        ground, report = self._ground(position, cancelled), progress or (lambda _: None)
        solver = Solver(ground, self._edge_weights, hints, report, cancelled)
        pixels = as_shot(picture, ORIENT_WIDTH)
        try:
            if picture.kind is Kind.FLAT:
                answer = solver.photo(pixels)
            elif picture.kind is Kind.CYLINDER:
                answer = solver.photo(pixels, Surface.CYLINDER)
            else:
                answer = solver.panorama(pixels, picture.crop, near)
        except NoMatch as error:
            raise NoMatch(" ".join([str(error), *self._missing(position)])) from error
        if picture.crop_is_guess and not answer.doubts:
            answer = replace(
                answer, doubts=("No tag says where this strip's horizon is.",), cue=None
            )
        return replace(answer, notes=self._notes(position, answer))

    def ask_network(self, picture: Picture, position: Position) -> NetworkAnswer:
        """The published network's own answer, with its attention. This loads torch."""
        if picture.kind is not Kind.FLAT:
            raise UprightError("The network takes ordinary photos, not panoramas.")
        return self._predictor(picture.display(1024), self._ground(position))

    @cached_property
    def _predictor(self) -> Predictor:
        from upright360.engine.terrain.network.predict import Predictor

        return Predictor(self._network_weights, self._device)

    def _ground(self, position: Position, cancelled: CancelCheck | None = None) -> Ground:
        place = replace(position, altitude_m=None)
        for ground in self._recent.copy():  # another thread may be adding to it
            if ground.position == place:
                return ground
        self._recent.append(ground := self.dem.around(place, cancelled))
        return ground

    def _notes(self, position: Position, answer: Answer) -> tuple[str, ...]:
        notes, best = [], answer.orientation
        if shift_m := best.eye.shift_m:
            there = position.moved(best.eye.east_m, best.eye.north_m)
            notes.append(f"The skyline fits better from {shift_m:.0f} m away, near {there}.")
        # If the direction is in doubt, the land that the picture shows may lie in any other.
        missing = self._missing(position, None if answer.needs_review else best)
        return (*missing, *notes, *self.dem.problems[:3])

    def _missing(self, position: Position, view: Orientation | None = None) -> list[str]:
        heading_deg, width_deg = (view.heading_deg, view.width_deg or 360) if view else (0, 360)
        spots = (
            position.moved(far_m * math.sin(bearing), far_m * math.cos(bearing))
            for bearing in np.radians(heading_deg + np.linspace(-0.5, 0.5, 17) * width_deg)
            for far_m in _MISSED_WITHIN_M
        )
        if not (missing := [spot for spot in spots if not self.dem.covers(spot)]):
            return []
        return [
            f"Land within 20 km{' in this view' * bool(view)} is missing from the elevation model: "
            f"{what_to_add(self.dem.tiles, missing)}."
        ]
