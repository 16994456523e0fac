"""Latent to matrix: from encoder features to the coarse CMMatrix."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from upright360.engine.upright.network import cmmatrix
from upright360.engine.upright.network.config import COARSE_HEIGHT, NetworkConfig

_HIDDEN = 128


@dataclass(frozen=True)
class Votes:
    """Each cell's opinion of where up is, in its own east, north and ray frame."""

    frames: Tensor
    """(3 axes, 3 coordinates, rows, columns)."""
    local_up: Tensor
    """(batch, 3 axes, rows, columns)."""
    log_precision: Tensor
    """Minus the log of each vote's expected error."""

    @property
    def weights(self) -> Tensor:
        cos_lat = self.frames[1, 2]
        return (2 * self.log_precision).exp() * cos_lat

    @property
    def information(self) -> Tensor:
        """(batch, 3, 3): how firmly the votes hold each direction."""
        return torch.einsum("bahw,aihw,ajhw->bij", self.weights, self.frames, self.frames)

    @property
    def mean(self) -> Tensor:
        """(batch, 3): with no weights but area, so that a few loud cells cannot carry it."""
        area = self.frames[1, 2] / self.frames[1, 2].sum()
        return torch.einsum("bahw,aihw->bi", self.local_up * area, self.frames)

    @property
    def up(self) -> Tensor:
        """The weighted least-squares answer, as unit vectors (batch, 3)."""
        pull = torch.einsum("bahw,aihw->bi", self.weights * self.local_up, self.frames)
        return functional.normalize(torch.linalg.solve(self.information, pull), dim=1)


@dataclass(frozen=True)
class Coarse:
    matrix: Tensor
    votes: Votes
    rows: Tensor | None = None
    """The encoder's features averaged along each row, (batch, channels, rows)."""


def joined(parts: list[Coarse]) -> Coarse:
    """Several batches as one, on the CPU."""

    def cat(tensors: Iterable[Tensor]) -> Tensor:
        return torch.cat(list(tensors)).cpu()

    votes = [part.votes for part in parts]
    rows = [part.rows for part in parts if part.rows is not None]
    local_up, precision = cat(v.local_up for v in votes), cat(v.log_precision for v in votes)
    all_votes = Votes(votes[0].frames.cpu(), local_up, precision)
    return Coarse(cat(part.matrix for part in parts), all_votes, cat(rows) if rows else None)


def cell_frames(rows: int, columns: int, device: torch.device) -> Tensor:
    """Of square cells that go all the way round, centred on the equator."""
    top = (columns // 2 - rows) // 2
    ray = cmmatrix.lattice(columns // 2, device)[:, top : top + rows]
    east = functional.normalize(torch.stack([ray[1], -ray[0], torch.zeros_like(ray[0])]), dim=0)
    return torch.stack([east, torch.linalg.cross(east, ray, dim=0), ray])


class VotingL2M(nn.Module):
    """Keeps position, which is the whole signal: every cell votes, with a weight an axis."""

    def __init__(self, config: NetworkConfig, channels: list[int]) -> None:
        super().__init__()
        self.config = config
        self.norms = nn.ModuleList(nn.LayerNorm(count, 1e-6) for count in channels)
        self.mix = nn.Conv2d(sum(channels) + 2, _HIDDEN, 1)
        self.context = nn.Conv2d(_HIDDEN, _HIDDEN, 3, padding=1)
        self.vote = nn.Conv2d(_HIDDEN, 6, 1)
        for parameter in self.vote.parameters():
            nn.init.zeros_(parameter)

    def forward(self, features: list[Tensor]) -> Coarse:
        fine, wide = (
            norm(level.movedim(1, 3)).movedim(3, 1)
            for norm, level in zip(self.norms, features, strict=True)
        )
        cells = torch.cat([fine, functional.interpolate(wide, fine.shape[2:], mode="bilinear")], 1)
        side = self.config.expansion_px // 16
        top = side if self.config.expand_poles else 0
        cells = cells[:, :, top : cells.shape[2] - top]
        columns = cells.shape[3] - 2 * side
        frames = cell_frames(cells.shape[2], columns, cells.device)
        latitude = 4 * frames[2, 2, :, :1]
        place = torch.stack([latitude, torch.full_like(latitude, 4 * math.log2(columns / 32))])
        place = place.expand(len(cells), 2, *cells.shape[2:]).to(cells.dtype)
        hidden = functional.gelu(self.mix(torch.cat([cells, place], 1)))
        hidden = hidden + functional.gelu(self.context(hidden))
        hidden = hidden[..., side : hidden.shape[3] - side].float()
        with torch.autocast(hidden.device.type, enabled=False):
            offset, precision = self.vote(hidden).chunk(2, 1)
            # Votes are offsets from "already level", on a scale that is finest near zero, so that
            # the steps which learn half a turn do not drown a tenth of a degree.
            offset = 0.05 * offset * (1 + offset.abs())
            votes = Votes(frames, frames[:, 2] + offset, 3 + 4 * torch.tanh(precision / 2))
            matrix = cmmatrix.from_up(votes.up, COARSE_HEIGHT)
            return Coarse(cmmatrix.to_2d(matrix) if self.config.matrix == "2d" else matrix, votes)
