"""Training of the encoder and the voting L2M."""

import numpy as np
import torch
from torch import Tensor, nn

from upright360.engine.learning import Run, training_precision
from upright360.engine.upright import cmmatrix
from upright360.engine.upright.config import INPUT_HEIGHT
from upright360.engine.upright.network import UprightNetwork
from upright360.engine.upright.training.losses import voting_loss
from upright360.engine.upright.training.panoramas import Panoramas


def train_votes(
    run: Run, network: UprightNetwork, data: Panoramas, steps: int, full_size: bool
) -> None:
    """At half size the network learns any tilt cheaply; at full size it learns the last degree."""
    device = next(network.parameters()).device
    rate = 2.5e-4 if full_size else 4e-4
    optimiser = torch.optim.AdamW(
        [
            {"params": network.encoder.parameters(), "lr": rate},
            {"params": network.l2m.parameters(), "lr": 2 * rate},
        ],
        betas=(0.9, 0.99),
        weight_decay=0.05,
        fused=True,
    )
    # On a CPU, the gradients of the depthwise filters and the first stage cost as much as all
    # the rest, so at full size they are taken on one step in five.
    costly = [
        parameter
        for name, parameter in network.encoder.named_parameters()
        if "conv_dw" in name or name.startswith(("stem", "stages_0"))
    ]

    def step(number: int, rng: np.random.Generator) -> tuple[Tensor, float]:
        for parameter in costly:
            parameter.requires_grad_(not full_size or number % 5 == 0)
        if full_size and number % 4 != 3:
            images, up = data.batch(rng, 8, INPUT_HEIGHT, "mostly_small", device)
        else:
            images, up = data.batch(rng, 16, INPUT_HEIGHT // 2, "any", device)
        with training_precision(device):
            votes = network.coarse(images).votes
        assert votes is not None
        error = cmmatrix.angle_between(votes.up, up).median().rad2deg()
        return voting_loss(votes, up), error.item()

    trained = nn.ModuleList([network.encoder, network.l2m])
    run.optimise("full-size" if full_size else "half-size", trained, optimiser, steps, step)
    network.requires_grad_(True)
