"""Shows one panorama to the network: from any side to find the modes, then level for the rest."""

import math
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from upright360.engine.errors import CancelCheck, stop_if
from upright360.engine.sphere.projection import Equirect
from upright360.engine.sphere.resample import resample
from upright360.engine.sphere.tilt import LEVEL, Tilt, heading_matrix
from upright360.engine.upright.cloud import unit
from upright360.engine.upright.cues.cue import scatter_around
from upright360.engine.upright.cues.votes import CELLS, Ballot, NetworkVotes
from upright360.engine.upright.network.runner import Runner
from upright360.engine.upright.view import (
    BAND_VIEW,
    FULL_VIEW,
    HALF_VIEW,
    SPHERE_WIDTH,
    Scene,
    normalise_exposure,
    reduce_to,
    turned_view,
)

_MIRROR, _OVER = np.diag([-1.0, 1.0, 1.0]), np.diag([1.0, -1.0, -1.0])
_SIDES = LEVEL, Tilt.from_angles(85, 0), Tilt.from_angles(0, 90)
_ROUNDS, _SETTLED_DEG = 4, 4.0
_NEAR_DEG = 12.0
"""Within this of level, one look is about as good as a second."""
_UNANIMOUS = 0.93
_WHOLE_SAY = 0.25
"""Of a view of the whole sphere, beside the sharper band."""
_TYPICAL_INFORMATION = 15_000.0
_ENOUGH_TEXTURE = 0.3  # the barest field has a little more


class _Look(NamedTuple):
    """What one view says, in the source's frame."""

    up: np.ndarray
    information: np.ndarray
    scatter: np.ndarray
    consensus: np.ndarray
    """The plain mean of the cells' votes. It is short if they are torn."""
    cells: np.ndarray
    """(rows, columns, 4): each cell's up vector and its weight."""
    turn: np.ndarray
    """Takes the view's directions to the source."""


class _Mode(NamedTuple):
    up: np.ndarray
    looks: list[_Look]

    @property
    def consensus(self) -> float:
        return float(np.mean([look.consensus @ self.up for look in self.looks]))


class Survey:
    """Making one finds the modes: the answers that the network settles on, from any start."""

    def __init__(self, runner: Runner, scene: Scene, cancelled: CancelCheck | None) -> None:
        self._runner, self._sphere, self._cancelled = runner, scene.sphere, cancelled
        self.texture = _texture(reduce_to(scene.sphere, FULL_VIEW.width))
        # A small picture is enlarged for the views, and its compression blocks with it.
        self._worth = self.texture * min(scene.sharp_width / SPHERE_WIDTH, 1) ** 2
        self._fine: list[_Look] = []
        first = self._look(FULL_VIEW, [np.eye(3)])
        self._modes = [_Mode(first[0].up, first)]
        if first[0].up[2] < math.cos(math.radians(_NEAR_DEG)) or not self.unanimous:
            self._modes = []
            for start in (Tilt.from_vector(first[0].up), *_SIDES):
                if not self.unanimous and self._is_new(start):
                    self._settle(start)
        self._modes.sort(key=lambda mode: -mode.consensus)

    @property
    def unanimous(self) -> bool:
        return any(mode.consensus > _UNANIMOUS for mode in self._modes)

    def _is_new(self, tilt: Tilt) -> bool:
        return all(abs(mode.up @ tilt.vector) < math.cos(math.radians(20)) for mode in self._modes)

    def _settle(self, tilt: Tilt) -> None:
        for _ in range(_ROUNDS):
            before, tilt = tilt, Tilt.from_vector(self._both_ways(HALF_VIEW, tilt).up)
            if not self._is_new(tilt):
                return
            if abs(tilt.vector @ before.vector) > math.cos(math.radians(_SETTLED_DEG)):
                break
        self._modes.append(self._both_ways(FULL_VIEW, tilt))

    def _both_ways(self, grid: Equirect, tilt: Tilt) -> _Mode:
        """Upside down can look settled too. Looks that differ on that still agree on the axis."""
        looks = self._look(grid, [tilt.matrix.T, tilt.matrix.T @ _OVER])
        say = np.array([np.trace(look.information) for look in looks])
        ups = np.array([look.up for look in looks])
        axis = unit((say * np.where(ups @ ups[say.argmax()] < 0, -1, 1)) @ ups)
        return _Mode(axis if _Mode(axis, looks).consensus >= 0 else -axis, looks)

    def prefer(self, tilt: Tilt) -> None:
        """Choose the mode that `sharpen` works on: the nearest to `tilt`, either way up."""
        self._modes.sort(key=lambda mode: -abs(mode.up @ tilt.vector))
        vars(self).pop("votes", None)

    def sharpen(self, around: Tilt, count: int) -> None:
        """Look closely from more headings, in steps that make the cells fall differently."""
        grid = BAND_VIEW if self._runner.config.band_view else FULL_VIEW
        numbers = range(len(self._fine), len(self._fine) + count)
        turns = [around.matrix.T @ heading_matrix(137.5 * number) for number in numbers]
        self._fine += self._look(grid, [t @ _MIRROR if n % 2 else t for n, t in enumerate(turns)])
        vars(self).pop("votes", None)

    @cached_property
    def votes(self) -> NetworkVotes:
        whole = self._modes[0].looks
        looks = whole + self._fine
        shares = [_WHOLE_SAY / len(whole)] * len(whole) + [1 / len(self._fine) for _ in self._fine]
        return NetworkVotes(
            np.array([mode.up for mode in self._modes]),
            np.array([mode.consensus for mode in self._modes]) * math.sqrt(self.texture),
            np.array([look.up for look in looks]),
            np.array([look.information * s for look, s in zip(looks, shares, strict=True)]),
            np.array([look.scatter for look in looks]),
        )

    @property
    def variance(self) -> float:
        """Of the votes in the sharpest views so far, whatever the picture's size."""
        looks = self._fine or self._modes[0].looks
        held = np.linalg.eigvalsh(np.mean([look.information for look in looks], 0))[1:]
        return float(np.mean(self._worth / held.clip(1e-30)))

    def ballot(self, tilt: Tilt) -> Ballot:
        """The votes of the whole view that stood most nearly as `tilt` levels the picture."""
        look = max(self._modes[0].looks, key=lambda look: look.turn[:, 2] @ tilt.vector)
        cells = resample(look.cells, look.turn.T @ tilt.matrix.T, CELLS, interpolation="nearest")
        weights = cells[..., 3] + 1e-12
        return Ballot(tilt, cells[..., :3].transpose(2, 0, 1), weights / weights.sum())

    def _look(self, grid: Equirect, turns: list[np.ndarray]) -> list[_Look]:
        stop_if(self._cancelled)
        views = [normalise_exposure(turned_view(self._sphere, turn, grid)) for turn in turns]
        votes = self._runner(views).votes
        frames = votes.frames.double().numpy()
        parts = (part.double().numpy() for part in (votes.up, votes.local_up, votes.weights))
        return [self._read(frames, *look) for look in zip(turns, *parts, strict=True)]

    def _read(
        self,
        frames: np.ndarray,
        turn: np.ndarray,
        up: np.ndarray,
        local_up: np.ndarray,
        weights: np.ndarray,
    ) -> _Look:
        axes, up = np.einsum("ij,ajhw->ahwi", turn, frames), turn @ up
        plane = Tilt.from_vector(up).matrix[:2]
        across = axes @ plane.T
        weighted = across * (weights / weights[0].size)[..., None]
        information = weighted.reshape(-1, 2).T @ across.reshape(-1, 2)
        pulls = (weighted * np.degrees(local_up - axes @ up)[..., None]).sum((0, 1))
        scatter = scatter_around(frames[2, :, 0].T, pulls @ np.linalg.inv(information))
        cells, area = (axes * local_up[..., None]).sum(0), frames[1, 2]
        return _Look(
            up,
            plane.T @ information @ plane * (self._worth / _TYPICAL_INFORMATION),
            plane.T @ scatter @ plane,
            np.einsum("hw,hwi->i", area / area.sum(), cells),
            np.dstack([unit(cells), weights.sum(0)]).astype(np.float32),
            turn,
        )


def _texture(view: np.ndarray) -> float:
    """From 0 to 1. A nearly blank view knows nothing, however sure its votes sound."""

    def shrunk(image: np.ndarray, by: int) -> np.ndarray:
        return cv2.resize(image, None, fx=1 / by, fy=1 / by, interpolation=cv2.INTER_AREA)

    def detail(image: np.ndarray, cell_px: int) -> np.ndarray:
        return shrunk(np.square(image - cv2.blur(image, (5, 5))), cell_px)

    grey = cv2.cvtColor(view, cv2.COLOR_RGB2GRAY).astype(np.float32)
    # Noise fades when it is averaged; a scene does not.
    variance = (detail(shrunk(grey, 4), 4) - 0.25 * detail(grey, 16)).clip(0)
    textured = float(np.square(variance / (variance + 4)).mean())
    return min(textured / _ENOUGH_TEXTURE, 1) ** 2 + 1e-9
