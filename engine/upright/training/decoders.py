"""Training of the decoders. They need no pictures, so they are cheap."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from upright360.engine.nets.learning import Run
from upright360.engine.upright.network import cmmatrix
from upright360.engine.upright.network.config import COARSE_HEIGHT
from upright360.engine.upright.network.decoder import Decoder
from upright360.engine.upright.training.augment import Tilts, random_tilt

Matrices = Callable[[np.random.Generator], tuple[Tensor, Tensor]]
"""Draws coarse matrices and their true up vectors."""


def exact_matrices(count: int, tilts: Tilts, device: torch.device) -> Matrices:
    """The voting L2M's matrix is always an exact rotation, so these are what it gives."""

    def draw(rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        up = torch.tensor([random_tilt(rng, tilts).up for _ in range(count)], device=device)
        return cmmatrix.from_up(up, COARSE_HEIGHT), up

    return draw


def train_decoder(run: Run, stage: str, decoder: Decoder, steps: int) -> None:
    """On L1 to the true matrix at every level, which is far sharper than a loss on pixels."""
    matrices = exact_matrices(2, "any", next(decoder.parameters()).device)

    def in_kind(matrix: Tensor) -> Tensor:
        return matrix if decoder.coordinates == 3 else cmmatrix.to_2d(matrix)

    def step(number: int, rng: np.random.Generator) -> tuple[Tensor, float]:
        coarse, up = matrices(rng)
        levels = decoder(in_kind(coarse))[1:]
        truths = [cmmatrix.from_up(up, level.shape[2]) for level in levels]
        losses = [functional.l1_loss(a, in_kind(b)) for a, b in zip(levels, truths, strict=True)]
        error = cmmatrix.angle_between(cmmatrix.to_3d(levels[-1].detach()), truths[-1])
        return torch.stack(losses).sum(), error.mean().rad2deg().item()

    # The 3D matrix is smooth and needs corrections of a thousandth; the 2D one has a cliff.
    rate = 2e-4 if decoder.coordinates == 3 else 3e-3
    run.optimise(stage, decoder, torch.optim.Adam(decoder.parameters(), rate), steps, step)
