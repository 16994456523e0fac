"""The camera that best explains where a photo's cells attend."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from upright360.engine.terrain.network.geometry import in_square, sight_lines, square, wrapped
from upright360.engine.terrain.network.inputs import Tiles
from upright360.engine.terrain.orientation import MAX_FOV_DEG, MIN_FOV_DEG

_WIDTH_CELLS = 0.6
_FAINTEST = -30  # a logarithm; it spares the processor its slow denormal numbers
_GAIN = 12.0  # cells err together, so all of them count as about so many
_USUAL_ROLL_DEG = 4.0
_MOVES = torch.cartesian_prod(*[torch.tensor([0.0, -1.0, 1.0])] * 4)
_REACHES = (1, 1, 1, 0.6, 0.6, 0.35, 0.35, 0.2, 0.2, 0.1, 0.05)


Placing = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]
"""From bearings and elevations (...) to their distances in cells from each row (..., rows) and
from each column (..., columns) of what is attended to."""


def on_tiles(tiles: Tiles, shape: torch.Size, cut: int = 0) -> Placing:
    elevations, bearings, step = (part[cut] for part in tiles.cells(*shape[-2:]))
    return lambda bearing, elevation: (
        (elevation[..., None] - elevations) / step,
        wrapped(bearing[..., None] - bearings) / step,
    )


def in_view(pose: Tensor, side: int) -> Placing:
    """For the square picture that a camera at `pose` takes."""
    centres, _ = square(side, pose.device)

    def placing(bearing: Tensor, elevation: Tensor) -> tuple[Tensor, Tensor]:
        apart = (in_square(pose[None], bearing, elevation)[..., None] - centres) * (side / 2)
        return apart[..., 1, :], apart[..., 0, :]

    return placing


@dataclass(frozen=True)
class Attended:
    """One photo's attention to one picture of the terrain."""

    attention: Tensor
    """Log probabilities (y, x, row, column)."""
    importance: Tensor
    placing: Placing
    say: float = 1.0

    @cached_property
    def _chances(self) -> Tensor:
        return self.attention.clamp(min=_FAINTEST).exp()

    def support(self, bearing_deg: Tensor, elevation_deg: Tensor) -> Tensor:
        """The log likelihood ratio of each set (poses, y, x) of the cells' directions."""
        down, along = (
            (-0.5 * (cells / _WIDTH_CELLS) ** 2).clamp(min=_FAINTEST).exp()
            for cells in self.placing(bearing_deg, elevation_deg)
        )
        near = (torch.einsum("pyxc,yxrc->pyxr", along, self._chances) * down).sum(3)
        odds = near * (self.attention[0, 0].numel() / (math.tau * _WIDTH_CELLS**2))
        return self.say * _GAIN * ((0.95 * odds + 0.05).log() * self.importance).sum((1, 2))


def fit_pose(start: Tensor, evidence: list[Attended]) -> tuple[Tensor, float]:
    """The best pose near `start` and its score, by a pattern search in shrinking steps."""
    best, moves = start, _MOVES.to(start)
    for reach in _REACHES:
        steps = torch.stack([best[3] / 20, best[3] / 20, best.new_tensor(2), best[3] / 14])
        poses = best + moves * steps * reach
        poses[:, 3].clamp_(MIN_FOV_DEG, MAX_FOV_DEG)
        lines = sight_lines(poses, len(evidence[0].attention))
        scores = torch.stack([part.support(*lines) for part in evidence]).sum(0)
        scores -= 0.02 * (poses[:, 2] / _USUAL_ROLL_DEG) ** 2  # weak: the attention knows it too
        best = poses[scores.argmax()]
    return best, float(scores.max())
