"""Training of the encoder and the voting L2M."""

import numpy as np
import torch
from timm.optim import Muon
from torch import Tensor, nn

from upright360.engine.nets.learning import Run, training_precision
from upright360.engine.sphere.projection import Equirect
from upright360.engine.upright import cmmatrix
from upright360.engine.upright.network import UprightNetwork
from upright360.engine.upright.training.augment import Tilts
from upright360.engine.upright.training.losses import voting_loss
from upright360.engine.upright.training.panoramas import Panoramas
from upright360.engine.upright.view import BAND_VIEW, FULL_VIEW, HALF_VIEW

_Batch = tuple[int, Equirect, Tilts]
_HALF: _Batch = 16, HALF_VIEW, "any"
_FULL: _Batch = 8, FULL_VIEW, "any"
_BAND: _Batch = 8, BAND_VIEW, "small"
_ALL_VIEWS = _BAND, _FULL, _BAND, _HALF, _BAND, _FULL, _BAND


def train_votes(
    run: Run, network: UprightNetwork, data: Panoramas, steps: int, all_views: bool
) -> None:
    """Half size teaches any tilt cheaply, full size which way is up, and the band the rest."""
    device = next(network.parameters()).device
    trained = nn.ModuleList([network.encoder, network.l2m])
    named = dict(trained.named_parameters())
    # On a CPU, the gradients of the depthwise filters and the first stage cost as much as all
    # the rest, so in the long stage they are taken on one step in five.
    costly = [p for n, p in named.items() if any(s in n for s in ("conv_dw", "stem", "stages_0"))]

    def step(number: int, rng: np.random.Generator) -> tuple[Tensor, float]:
        for parameter in costly:
            parameter.requires_grad_(not all_views or number % 5 == 0)
        batch = _ALL_VIEWS[number % len(_ALL_VIEWS)] if all_views else _HALF
        images, up = data.batch(rng, *batch, device)
        with training_precision(device):
            votes = network.coarse(images).votes
        assert votes is not None
        error = cmmatrix.angle_between(votes.up, up).median().rad2deg()
        return voting_loss(votes, up), error.item()

    run.optimise("all-views" if all_views else "half-size", trained, _muon(named), steps, step)
    network.requires_grad_(True)


def _muon(named: dict[str, nn.Parameter]) -> torch.optim.Optimizer:
    """Muon for the matrices that mix channels, and its AdamW for the rest."""
    mixers = {n for n, p in named.items() if p.ndim > 1 and "conv_dw" not in n and "vote" not in n}
    groups = [
        {"params": [p for n, p in named.items() if n in mixers], "weight_decay": 0.05},
        {"params": [p for n, p in named.items() if n not in mixers], "use_fallback": True},
    ]
    return Muon(groups, 5e-4, nesterov=True, betas=(0.9, 0.99))
