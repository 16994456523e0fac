"""The published angle head, and the network that carries one."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from upright360.engine.nets.learning import Run
from upright360.engine.sphere.tilt import Tilt
from upright360.engine.upright.network import cmmatrix
from upright360.engine.upright.network.config import COARSE_HEIGHT, NetworkConfig
from upright360.engine.upright.network.upright_network import UprightNetwork


class AngleHead(nn.Module):
    """Pitch and roll, each from 0 to 1 for -90° to 90°, from the flattened coarse matrix."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(3 * 2 * COARSE_HEIGHT**2, 64),
            nn.GELU(),
            nn.Linear(64, 64),
            nn.GELU(),
            nn.Linear(64, 2),
        )

    def forward(self, coarse: Tensor) -> Tensor:
        values = cmmatrix.to_3d(coarse).flatten(1) / COARSE_HEIGHT
        return torch.clamp(0.5 + self.layers(values), 0, 1)


class WholeNetwork(UprightNetwork):
    """What training and evaluation use. An estimate has no need of the head."""

    def __init__(self, config: NetworkConfig, pretrained: bool = False) -> None:
        super().__init__(config, pretrained)
        self.angle_head = AngleHead()


def train_angle_head(
    run: Run,
    head: AngleHead,
    matrices: Callable[[np.random.Generator], tuple[Tensor, Tensor]],
    steps: int,
) -> None:
    def step(number: int, rng: np.random.Generator) -> tuple[Tensor, float]:
        coarse, up = matrices(rng)
        tilts = [Tilt.from_vector(vector) for vector in up.tolist()]
        truth = up.new_tensor([(tilt.pitch_deg, tilt.roll_deg) for tilt in tilts]) / 180 + 0.5
        loss = functional.l1_loss(head(coarse), truth)
        return loss, 180 * loss.item()

    run.optimise("angle-head", head, torch.optim.Adam(head.parameters(), 2e-3), steps, step)
