"""Trains the judge. Nothing else in this package needs torch."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import starmap
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from upright360.engine.files.read import read_picture
from upright360.engine.finish.faults import judge
from upright360.engine.finish.faults.examples import examples
from upright360.engine.nets.learning import Run, training_precision
from upright360.engine.nets.weights import save_weights

_FAULTS, _OTHERS = 40, 88  # in a batch
_CPU = torch.device("cpu")


class Judge(nn.Module):
    mistaken: Tensor
    """How like a fault each example looked when last seen. Here, a checkpoint keeps it."""

    def __init__(self, example_count: int) -> None:
        super().__init__()
        widths = [3 * judge.CELL**2, *(layer[0] for layer in judge.LAYERS)]
        *hidden, self.last = (
            nn.Conv2d(before, *layer) for before, layer in zip(widths, judge.LAYERS, strict=False)
        )
        self.hidden = nn.ModuleList(hidden)
        self.norms = nn.ModuleList(nn.BatchNorm2d(width) for width in widths[1:-1])
        self.register_buffer("mistaken", torch.full([example_count], 0.3))

    def forward(self, patches: np.ndarray) -> Tensor:
        values = torch.from_numpy(judge.inputs(patches)).permute(0, 3, 1, 2)
        for layer, norm in zip(self.hidden, self.norms, strict=True):
            values = norm(layer(values)).relu()
        return self.last(values).flatten().float()

    def fused(self) -> nn.Module:
        """The convolutions alone, as `judge` reads them."""
        pairs: Iterable[Any] = zip(self.hidden, self.norms, strict=True)
        return nn.ModuleList([*starmap(fuse_conv_bn_eval, pairs), self.last])


def collect(paths: Sequence[Path], seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Examples from whole spheres. Sharp ones are damaged many times over, small ones once."""
    rng, found = np.random.default_rng(seed), []
    for path in paths:
        grey = cv2.cvtColor(read_picture(path).display(3000), cv2.COLOR_RGB2GRAY)
        found += [examples(grey, rng) for _ in range(12 if grey.shape[1] >= 2000 else 1)]
    patches, labels = map(np.concatenate, zip(*found, strict=True))
    return patches, labels


def train(patches: np.ndarray, labels: np.ndarray, output: Path, steps: int = 15_000) -> Judge:
    """Write the weights to `output`. An interrupted run goes on where it stopped."""
    plan = {"examples": len(labels), "faults": int(labels.sum()), "steps": steps}
    torch.manual_seed(0)
    model = Judge(len(labels)).to(memory_format=torch.channels_last)
    faults, others = np.flatnonzero(labels), np.flatnonzero(~labels)
    truth = (torch.arange(_FAULTS + _OTHERS) < _FAULTS).float()

    def step(number: int, rng: np.random.Generator) -> tuple[Tensor, float]:
        # One false alarm in a picture's hundreds of jogs is too many, so the hard ones come often.
        offered = rng.choice(others, 16 * _OTHERS)
        chances = model.mistaken.numpy()[offered] + 0.05
        hard = rng.choice(offered, _OTHERS, p=chances / chances.sum())
        chosen = np.concatenate([rng.choice(faults, _FAULTS), hard])
        batch = patches[chosen]
        turned, negated = rng.random((2, len(batch))) < [[0.5], [0.3]]
        batch[turned] = batch[turned, ::-1, ::-1]
        batch[negated] = 255 - batch[negated]
        with training_precision(_CPU):
            odds = model(batch)
        model.mistaken[chosen] = odds.detach().sigmoid()
        loss = nn.functional.binary_cross_entropy_with_logits(odds, truth)
        return loss, loss.item()

    optimiser = torch.optim.AdamW(model.parameters(), 3e-3, weight_decay=0.15, fused=True)
    Run.beside(output, 0, plan).optimise("judge", model, optimiser, steps, step)
    save_weights(output, judge.KIND, model.fused(), plan)
    return model
