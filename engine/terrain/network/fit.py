"""The camera that best explains where a photo's cells attend."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import torch
from torch import Tensor

from upright360.engine.terrain.network.geometry import in_square, sight_lines, square, wrapped
from upright360.engine.terrain.network.inputs import Tiles
from upright360.engine.terrain.orientation import MAX_FOV_DEG, MIN_FOV_DEG

_WINDOW_CELLS, _ERROR_CELLS = 1.4, 0.5
_FAINTEST = -30  # a logarithm; it spares the processor its slow denormal numbers
_GAIN = 12.0  # cells err together, so all of them count as about so many
_USUAL_ROLL_DEG = 4.0
_MOVES = torch.tensor([move for move in product((0.0, -1.0, 1.0), repeat=4) if move.count(0) >= 2])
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
        """The log likelihood ratio of each set (poses, y, x) of the cells' directions.

        A place between two cells is learnt as a share of attention for each. So it is read as the
        mean of the attention nearby, since the peak would stick to the nearer cell.
        """
        down, along = self.placing(bearing_deg, elevation_deg)
        rows, columns = (_bell((cells / _WINDOW_CELLS) ** 2) for cells in (down, along))
        both = torch.stack([columns, columns * along])
        near, aside = torch.einsum("kpyxc,yxrc->kpyxr", both, self._chances) * rows
        mass = near.sum(3) + 1e-12
        miss_cells = torch.hypot(aside.sum(3), (near * down).sum(3)) / mass
        scale = self.attention[0, 0].numel() / (math.tau * _ERROR_CELLS**2)
        odds = mass * _bell(miss_cells / _ERROR_CELLS) * scale
        return self.say * _GAIN * ((0.95 * odds + 0.05).log() * self.importance).sum((1, 2))


def _bell(values: Tensor) -> Tensor:
    return (-0.5 * values**2).clamp(min=_FAINTEST).exp()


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
