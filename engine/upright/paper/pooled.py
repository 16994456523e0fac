"""The published L2M: one linear layer from the pooled features to every value of the matrix."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from upright360.engine.upright.network import cmmatrix
from upright360.engine.upright.network.config import COARSE_HEIGHT, NetworkConfig
from upright360.engine.upright.network.l2m import Coarse, Votes, cell_frames

_LOG_PRECISION = 4.0


class PooledL2M(nn.Module):
    def __init__(self, config: NetworkConfig, channels: list[int]) -> None:
        super().__init__()
        self.coordinates = config.coordinates
        self.norm = nn.LayerNorm(channels[-1])
        self.linear = nn.Linear(channels[-1], self.coordinates * 2 * COARSE_HEIGHT**2)

    def forward(self, features: list[Tensor]) -> Coarse:
        with torch.autocast(features[-1].device.type, enabled=False):
            values = self.linear(self.norm(features[-1].float().mean((2, 3))))
            matrix = values.view(len(values), self.coordinates, COARSE_HEIGHT, -1)
            matrix = functional.normalize(matrix, dim=1) if self.coordinates == 3 else matrix
            # Its cells have no opinions of their own, so each votes for the matrix's rotation.
            frames = cell_frames(COARSE_HEIGHT, 2 * COARSE_HEIGHT, matrix.device)
            local_up = torch.einsum("aihw,bi->bahw", frames, cmmatrix.fit_up(matrix.detach()))
            return Coarse(
                matrix, Votes(frames, local_up, torch.full_like(local_up, _LOG_PRECISION))
            )
