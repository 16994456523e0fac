"""Training of the strip head, on strips that are cut from panoramas and misplaced."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import trange

from upright360.engine.nets.feed import Feed
from upright360.engine.nets.learning import Run
from upright360.engine.sphere.projection import Crop
from upright360.engine.sphere.resample import resample
from upright360.engine.sphere.tilt import Tilt, heading_matrix
from upright360.engine.upright.network.runner import Runner
from upright360.engine.upright.network.strip_head import StripHead, row_features, strip_view
from upright360.engine.upright.training.augment import open_image
from upright360.engine.upright.training.panoramas import Panorama, draw

_BATCH = 64


def _misplaced(rng: np.random.Generator, one: Panorama) -> tuple[np.ndarray, Crop, float]:
    """A strip, where it is put, and how many degrees too low that is."""
    turn = (
        one.tilt.matrix.T
        @ heading_matrix(rng.uniform(0, 360))
        @ Tilt.from_angles(*rng.normal(0, 2, 2)).matrix
    )
    image = resample(open_image(one.path), turn, interpolation="linear")
    rows = len(image)
    top, bottom = (round(rows * (0.5 + side * rng.triangular(8, 25, 75) / 180)) for side in (-1, 1))
    drop = np.clip(rng.normal(0, rng.choice([5, 15])) / 180, -top / rows, 1 - bottom / rows)
    return image[top:bottom], Crop(0, top / rows + drop, 1, (bottom - top) / rows), 180 * drop


def train_strip_head(
    run: Run, head: StripHead, runner: Runner, data: list[Panorama], steps: int
) -> None:
    """The encoder stays as it is, so each strip's features are taken once."""

    def cut(number: int) -> tuple[np.ndarray, float]:
        rng = run.generator("strips", number)
        strip, crop, drop_deg = _misplaced(rng, draw(rng, data, 1)[0])
        return strip_view(strip, crop), drop_deg

    strips, features, drops = Feed(cut, 2 * steps), [], []
    for first in trange(0, 2 * steps, _BATCH, desc="cutting strips", mininterval=2):
        views, drops_deg = zip(
            *map(strips, range(first, min(first + _BATCH, 2 * steps))), strict=True
        )
        features.append(row_features(runner, list(views)))
        drops += drops_deg
    rows, truth = torch.cat(features).clone(), torch.tensor(drops, dtype=torch.float32)

    def step(number: int, rng: np.random.Generator) -> tuple[Tensor, float]:
        chosen = torch.from_numpy(rng.integers(len(rows), size=_BATCH))
        loss = functional.l1_loss(head(rows[chosen]), truth[chosen])
        return loss, loss.item()

    optimiser = torch.optim.AdamW(head.parameters(), 2e-3, weight_decay=0.3)
    run.optimise("horizon", head, optimiser, steps, step)
