"""The door to orientation from terrain."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from upright360.engine.errors import CancelCheck, Progress, UprightError
from upright360.engine.files.picture import Kind, Picture
from upright360.engine.sphere.position import Position
from upright360.engine.terrain.answer import Answer, NetworkAnswer
from upright360.engine.terrain.dem import Dem
from upright360.engine.terrain.ground import Ground
from upright360.engine.terrain.orientation import AS_STATED, Eye, Orientation
from upright360.engine.terrain.scene import Scene
from upright360.engine.terrain.skyline import weights
from upright360.engine.terrain.skyline.solve import PANORAMA_PX, Hints, Solver
from upright360.engine.terrain.tiles import WHERE_PUBLISHED
from upright360.resources import FOLDER

if TYPE_CHECKING:
    from upright360.engine.terrain.network.model import OrientationNetwork

ORIENT_WIDTH = PANORAMA_PX
"""Pass this to `read_picture` as `min_width`."""
SHIPPED_NETWORK = FOLDER / "terrain_network.safetensors"
_MISSED_WITHIN_M = (5_000, 10_000, 20_000)

Method = Literal["skyline", "network"]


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
        self._around = lru_cache(maxsize=2)(self.dem.around)

    def scene(self, position: Position, eye: Eye = AS_STATED) -> Scene:
        """Give it an orientation's `eye` to draw that orientation."""
        return Scene(self._ground(position), eye)

    def orient(
        self,
        picture: Picture,
        position: Position | None = None,
        *,
        fov_deg: float | None = None,
        method: Method = "skyline",
        progress: Progress | None = None,
        cancelled: CancelCheck | None = None,
    ) -> Answer:
        """The position comes from the picture's tags unless it is given."""
        position = position or picture.tags.position
        if position is None:
            raise UprightError("Its tags hold no position; give the latitude and longitude.")
        tags = picture.tags
        hints = Hints(fov_deg, tags.hfov_deg, tags.compass_deg, position.altitude_m)
        if method == "network":
            found = self.ask_network(picture, position)
            return found.as_answer(replace(found.orientation, hfov_deg=fov_deg or tags.hfov_deg))
        report = progress or (lambda _: None)
        solver = Solver(self._ground(position), self._edge_weights, hints, report, cancelled)
        pixels = picture.display(ORIENT_WIDTH)
        if picture.kind is Kind.FLAT:
            answer = solver.photo(pixels)
        else:
            answer = solver.panorama(pixels, picture.crop)
        if picture.crop_is_guess and not answer.doubts:
            answer = replace(answer, doubts=("No tag says where this strip's horizon is.",))
        return replace(answer, notes=self._notes(position, answer.orientation))

    def ask_network(self, picture: Picture, position: Position) -> NetworkAnswer:
        """The published network's own answer, with its attention. This loads torch."""
        from upright360.engine.terrain.network.predict import predict

        if picture.kind is not Kind.FLAT:
            raise UprightError("The network takes ordinary photos, not panoramas.")
        return predict(self._network, picture.display(1024), self._ground(position))

    @cached_property
    def _network(self) -> OrientationNetwork:
        from upright360.engine.device import choose_device
        from upright360.engine.terrain.network.predict import load_network

        return load_network(self._network_weights).to(choose_device(self._device))

    def _ground(self, position: Position) -> Ground:
        return self._around(replace(position, altitude_m=None))

    def _notes(self, position: Position, orientation: Orientation) -> tuple[str, ...]:
        notes = []
        if shift_m := orientation.eye.shift_m:
            there = position.moved(orientation.eye.east_m, orientation.eye.north_m)
            notes.append(f"The skyline fits better from {shift_m:.0f} m away, near {there}.")
        half_deg = (orientation.hfov_deg or 360) / 2
        bearings = [math.radians(orientation.heading_deg + half_deg * k / 4) for k in range(-4, 5)]
        in_view = (
            position.moved(far_m * math.sin(bearing), far_m * math.cos(bearing))
            for bearing in bearings
            for far_m in _MISSED_WITHIN_M
        )
        if missing := sorted({spot.tile_name for spot in in_view if not self.dem.covers(spot)}):
            notes.append(
                f"Land within 20 km in this view is missing from the elevation model: add "
                f"{', '.join(missing)}; {WHERE_PUBLISHED}."
            )
        return (*notes, *self.dem.problems[:3])
