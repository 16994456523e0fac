"""Learning how far to trust each line, and using that to straighten the training labels."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from upright360.engine.nets.learning import Run
from upright360.engine.sphere.resample import resample
from upright360.engine.sphere.tilt import Tilt, heading_matrix
from upright360.engine.upright.constraints import constraints_of
from upright360.engine.upright.line_fit import LineFit, stack
from upright360.engine.upright.segments import Segments, find_segments
from upright360.engine.upright.training.panoramas import Panoramas, load
from upright360.engine.upright.view import normalise_exposure

_LABEL_NOISE_DEG = {True: 0.4, False: 0.75}
"""How far a "level" picture leans along each axis, if it is trusted and if it is not."""


def collect_segments(data: Panoramas, seed: int) -> dict[Path, Segments]:
    """Each is tilted first, as in use, so that no line is helped by lying on the pixel grid."""
    rng = np.random.default_rng(seed)
    found = {}
    for path in tqdm(data.paths, "finding lines", mininterval=2):
        turn = Tilt.from_angles(*rng.normal(0, 15, 2)).matrix
        image = normalise_exposure(resample(load(path), turn))
        look = turn.T @ heading_matrix(rng.uniform(0, 90))
        found[path] = find_segments(image, look).turned(turn)
    return found


def train_line_fit(run: Run, fit: LineFit, segments: list[Segments], steps: int) -> None:
    """Through the whole fit, from starts as far off as the network's answers are."""
    optimiser = torch.optim.AdamW(fit.parameters(), 5e-3, weight_decay=0.1)

    def step(number: int, rng: np.random.Generator) -> tuple[Tensor, float]:
        spreads = rng.uniform(0.6, 2.0, 32)
        starts = [Tilt.from_angles(*rng.normal(0, spread, 2)) for spread in spreads]
        chosen = [segments[index] for index in rng.integers(len(segments), size=len(starts))]
        seen = [constraints_of(s.turned(t.matrix.T)) for s, t in zip(chosen, starts, strict=True)]
        truth = torch.tensor([start.up[:2] for start in starts]).rad2deg()
        prior = torch.tensor(spreads**2, dtype=torch.float32)[:, None, None] * torch.eye(2)
        belief = fit(stack(seen), prior)
        error = (belief.mean - truth).norm(dim=1).median().item()
        return belief.surprise(truth, 0.35).mean(), error

    run.optimise("lines", fit, optimiser, steps, step)


@torch.no_grad()
def straighten(fit: LineFit, segments: dict[Path, Segments], trusted: list[str]) -> Panoramas:
    """Move each label as far as its lines justify, and favour the pictures with most to teach.

    Those have few lines, which could do the network's work for it, and a label that is trusted.
    """
    leans, shares = {}, {}
    for path, found in segments.items():
        is_trusted = any(map(path.match, trusted))
        lines = stack([constraints_of(found)])
        x, y = fit(lines, _LABEL_NOISE_DEG[is_trusted] ** 2 * torch.eye(2)[None]).mean[0].tolist()
        leans[path] = Tilt.from_vector((*np.radians([x, y]), 1))
        doubt = fit(lines, torch.eye(2)[None]).covariance[0].trace().item() / 2
        shares[path] = (3 if is_trusted else 1) * (0.01 + doubt**2)
    return Panoramas(list(segments), leans, shares)
