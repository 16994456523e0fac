"""Training of the encoder and the voting L2M."""

import numpy as np
import torch
from timm.optim import Muon
from torch import Tensor, nn
from torch.nn import functional

from upright360.engine.nets.feed import Feed
from upright360.engine.nets.learning import Run, training_precision
from upright360.engine.sphere.projection import Equirect
from upright360.engine.upright.network import cmmatrix
from upright360.engine.upright.network.l2m import Votes
from upright360.engine.upright.network.upright_network import UprightNetwork
from upright360.engine.upright.training.augment import Tilts, tilted_batch
from upright360.engine.upright.training.panoramas import Panorama
from upright360.engine.upright.view import BAND_VIEW, FULL_VIEW, HALF_VIEW

_Views = tuple[int, Equirect, Tilts]
"""How many views are drawn of each picture, on what grid, and at which tilts."""
_HALF: _Views = 2, HALF_VIEW, "any"
_FULL: _Views = 1, FULL_VIEW, "any"
_BAND: _Views = 1, BAND_VIEW, "small"
_ALL_VIEWS = _BAND, _FULL, _BAND, _HALF, _FULL, _BAND, _FULL


def voting_loss(votes: Votes, up: Tensor, label_deg: Tensor | float = 0.0) -> Tensor:
    """The joint answer's error, each vote's error, and how well each vote knows its own."""
    # A label gives way to the answer by some of its own error, which is not worth learning.
    gap = votes.up.detach() - up
    give = (0.6 * torch.deg2rad(torch.as_tensor(label_deg)) / (gap.norm(dim=1) + 1e-9)).clamp(
        max=0.5
    )
    up = functional.normalize(up + give[:, None] * gap, dim=1)
    # Square roots, so that a degree gained near zero counts for more than one gained at 40°.
    joint = (cmmatrix.angle_between(votes.up, up) + 0.004).sqrt()
    error = (votes.local_up - torch.einsum("aihw,bi->bahw", votes.frames, up)).abs()
    area = votes.frames[1, 2] / votes.frames[1, 2].mean()
    each = (error * area).mean((1, 2, 3))
    each = (each + 0.004).sqrt() + 0.7 * each  # the plain term is what mends a flipped answer
    surprise = error.detach() * votes.log_precision.exp() - votes.log_precision
    return joint.mean() + each.mean() + 0.02 * (surprise.clamp(max=20) * area).mean()


def train_votes(
    run: Run, network: UprightNetwork, data: list[Panorama], steps: int, batch: int, all_views: bool
) -> None:
    """Half size teaches any tilt cheaply, full size which way is up, and the band the rest."""
    stage, device = "all-views" if all_views else "half-size", next(network.parameters()).device
    trained = nn.ModuleList([network.encoder, network.l2m])
    named = dict(trained.named_parameters())
    # On a CPU, the gradients of the depthwise filters and the first stage cost as much as all
    # the rest, so in the long stage they are taken on one step in five.
    costly = [p for n, p in named.items() if any(s in n for s in ("conv_dw", "stem", "stages_0"))]

    def batch_of(number: int) -> tuple[Tensor, Tensor, Tensor]:
        views = _ALL_VIEWS[number % len(_ALL_VIEWS)] if all_views else _HALF
        return tilted_batch(run.generator(stage, number), data, batch, *views)

    batches = Feed(batch_of, steps)

    def step(number: int, _: np.random.Generator) -> tuple[Tensor, float]:
        for parameter in costly:
            parameter.requires_grad_(device.type != "cpu" or not all_views or number % 5 == 0)
        images, up, label_deg = (part.to(device) for part in batches(number))
        with training_precision(device):
            votes = network.coarse(images / 255).votes
        error = cmmatrix.angle_between(votes.up, up).median().rad2deg()
        return voting_loss(votes, up, label_deg), error.item()

    run.optimise(stage, trained, _muon(named, steps), steps, step)
    network.requires_grad_(True)


def _muon(named: dict[str, nn.Parameter], steps: int) -> torch.optim.Optimizer:
    """Muon for the matrices that mix channels, and its AdamW for the rest."""
    mixers = {n for n, p in named.items() if p.ndim > 1 and "conv_dw" not in n and "vote" not in n}
    groups = [
        {"params": [p for n, p in named.items() if n in mixers], "weight_decay": 0.05},
        {"params": [p for n, p in named.items() if n not in mixers], "use_fallback": True},
    ]
    # A short run has no time to settle again from large steps.
    return Muon(groups, 5e-4 * min(1, steps / 10_000) ** 0.5, nesterov=True, betas=(0.9, 0.99))
