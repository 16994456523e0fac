"""Training of the horizon head, on strips that are cut from level panoramas and misplaced."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import trange

from upright360.engine.nets.learning import Run
from upright360.engine.sphere.projection import Crop
from upright360.engine.sphere.resample import resample
from upright360.engine.sphere.tilt import Tilt, heading_matrix
from upright360.engine.upright.horizon import HorizonHead, row_features
from upright360.engine.upright.runner import Runner
from upright360.engine.upright.training.panoramas import Panoramas, load

_BATCH = 64


def _misplaced(rng: np.random.Generator, level: np.ndarray) -> tuple[np.ndarray, Crop, float]:
    """A strip, where it is put, and how many degrees too low that is."""
    turn = heading_matrix(rng.uniform(0, 360)) @ Tilt.from_angles(*rng.normal(0, 2, 2)).matrix
    image = resample(level, turn, interpolation="linear")
    rows = len(image)
    top, bottom = (round(rows * (0.5 + side * rng.triangular(8, 25, 75) / 180)) for side in (-1, 1))
    drop = np.clip(rng.normal(0, rng.choice([5, 15])) / 180, -top / rows, 1 - bottom / rows)
    return image[top:bottom], Crop(0, top / rows + drop, 1, (bottom - top) / rows), 180 * drop


def train_horizon(run: Run, head: HorizonHead, runner: Runner, data: Panoramas, steps: int) -> None:
    """The encoder stays as it is, so each strip's features are taken once."""
    rng = np.random.default_rng(run.seed)
    features, drops = [], []
    for index in trange(2 * steps, desc="cutting strips", mininterval=2):
        strip, crop, drop_deg = _misplaced(rng, load(data.paths[index % len(data.paths)]))
        features.append(row_features(runner, strip, crop))
        drops.append(drop_deg)
    rows, truth = torch.cat(features).clone(), torch.tensor(drops, dtype=torch.float32)

    def step(number: int, rng: np.random.Generator) -> tuple[Tensor, float]:
        chosen = torch.from_numpy(rng.integers(len(rows), size=_BATCH))
        loss = functional.l1_loss(head(rows[chosen]), truth[chosen])
        return loss, loss.item()

    optimiser = torch.optim.AdamW(head.parameters(), 2e-3, weight_decay=0.3)
    run.optimise("horizon", head, optimiser, steps, step)
