"""The published training: encoder, L2M and decoder together, on the grid and pyramid losses."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from upright360.engine.nets.learning import Run, training_precision
from upright360.engine.upright.network import cmmatrix
from upright360.engine.upright.network.upright_network import UprightNetwork, to_batch
from upright360.engine.upright.paper.losses import grid_loss, image_loss
from upright360.engine.upright.training.augment import random_tilt, tilted_sample
from upright360.engine.upright.training.panoramas import Panorama, draw
from upright360.engine.upright.training.recipe import Recipe
from upright360.engine.upright.view import FULL_VIEW, SPHERE_WIDTH

BATCH = 4
_EPOCHS_AT_FULL_RATE, _EPOCHS = 20, 40

Batches = Callable[[np.random.Generator], tuple[Tensor, Tensor]]
"""Draws tilted images and their true up vectors."""


def published_batches(data: list[Panorama], device: torch.device, size: int = BATCH) -> Batches:
    load = lru_cache(3200)(lambda one: one.load(SPHERE_WIDTH))  # 5 GB at most

    def batch(rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        shots = [(one, random_tilt(rng, "uniform")) for one in draw(rng, data, size)]
        views = [
            tilted_sample(rng, load(one), one.tilt, tilt, FULL_VIEW, False) for one, tilt in shots
        ]
        return to_batch(views, device), torch.tensor([tilt.up for _, tilt in shots], device=device)

    return batch


def published_steps(pictures: int) -> int:
    return _EPOCHS * math.ceil(pictures / BATCH)


def train_end_to_end(
    run: Run, network: UprightNetwork, batches: Batches, steps: int, recipe: Recipe
) -> None:
    def step(number: int, rng: np.random.Generator) -> tuple[Tensor, float]:
        images, up = batches(rng)
        with training_precision(images.device):
            coarse = network.coarse(images).matrix
        levels = network.decoder(coarse)
        loss = image_loss(levels[1:] if recipe.pyramid else levels[-1:], images, up)
        loss = loss + (
            grid_loss(coarse, up) if recipe.grid_loss else image_loss([coarse], images, up)
        )
        error = cmmatrix.angle_between(cmmatrix.fit_up(coarse.detach().cpu()), up.cpu())
        return loss, error.median().rad2deg().item()

    def schedule(done: float) -> float:
        return 1.0 if done < _EPOCHS_AT_FULL_RATE / _EPOCHS else 0.5

    optimiser = torch.optim.Adam(network.parameters(), 1e-4)
    run.optimise("end-to-end", network, optimiser, steps, step, schedule)
