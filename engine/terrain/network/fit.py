"""The camera that best explains where a photo's cells attend."""

from __future__ import annotations

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from upright360.engine.terrain.network.geometry import sight_lines, wrapped
from upright360.engine.terrain.network.inputs import Tiles

_WIDTH_CELLS = 0.6
_GAIN = 12.0  # cells err together, so all of them count as about so many
_USUAL_ROLL_DEG = 4.0
_MOVES = torch.cartesian_prod(*[torch.tensor([0.0, -1.0, 1.0])] * 4)
_REACHES = (1, 1, 1, 0.6, 0.6, 0.35, 0.35, 0.2, 0.2, 0.1, 0.05)


@dataclass(frozen=True)
class Attended:
    """One photo's attention to one cut of a panorama."""

    attention: Tensor
    """Log probabilities (y, x, row, column)."""
    importance: Tensor
    tiles: Tiles
    cut: int = 0
    say: float = 1.0

    def support(self, bearing_deg: Tensor, elevation_deg: Tensor) -> Tensor:
        """The log likelihood ratio of each set (poses, y, x) of the cells' directions."""
        rows, columns = self.attention.shape[2:]
        elevations, bearings, step = (part[self.cut] for part in self.tiles.cells(rows, columns))
        down, along = (
            (-0.5 * (wrapped(own[..., None] - centres) / (_WIDTH_CELLS * step)) ** 2)
            .clamp(min=-30)  # spares the processor its slow denormal numbers
            .exp()
            for own, centres in ((elevation_deg, elevations), (bearing_deg, bearings))
        )
        chances = self.attention.clamp(min=-30).exp()
        near = (torch.einsum("pyxc,yxrc->pyxr", along, chances) * down).sum(3)
        odds = near * (rows * columns / (math.tau * _WIDTH_CELLS**2))
        return self.say * _GAIN * ((0.95 * odds + 0.05).log() * self.importance).sum((1, 2))


def fit_pose(start: Tensor, evidence: list[Attended]) -> tuple[Tensor, float]:
    """The best pose near `start` and its score, by a pattern search in shrinking steps."""
    best, moves = start, _MOVES.to(start)
    for reach in _REACHES:
        steps = torch.stack([best[3] / 20, best[3] / 20, best.new_tensor(2), best[3] / 14])
        poses = best + moves * steps * reach
        lines = sight_lines(poses, len(evidence[0].attention))
        scores = torch.stack([part.support(*lines) for part in evidence]).sum(0)
        scores -= 0.02 * (poses[:, 2] / _USUAL_ROLL_DEG) ** 2  # weak: the attention knows it too
        best = poses[scores.argmax()]
    return best, float(scores.max())
