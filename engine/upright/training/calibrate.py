"""Fitting the uncertainty, on pictures that the network has not seen."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from upright360.engine.nets.learning import Run
from upright360.engine.sphere.resample import resample
from upright360.engine.upright.calibration import stack_evidence
from upright360.engine.upright.evidence import Evidence, gather
from upright360.engine.upright.model import LevellingModel
from upright360.engine.upright.runner import Runner
from upright360.engine.upright.training.augment import random_tilt
from upright360.engine.upright.training.panoramas import Panoramas, load
from upright360.engine.upright.verdict import offset_deg
from upright360.engine.upright.view import working_sphere

_COVERED = 0.93
"""Above nine in ten: the held-out pictures are few, and more like the training ones than most."""
_NOISE_DEG = {True: 0.25, False: 0.8}
"""Along each axis, of labels that are trusted and of those that are not."""


@dataclass(frozen=True)
class Trial:
    evidence: Evidence
    truth_deg: np.ndarray
    """The label, as an offset from the network's answer."""
    trusted: bool


def run_trials(runner: Runner, data: Panoramas, trusted: list[str], seed: int) -> list[Trial]:
    """`trusted` holds patterns for the names of pictures whose labels are good."""
    rng = np.random.default_rng(seed)
    trials = []
    for path in tqdm(data.paths, "held-out pictures", mininterval=2):
        tilt = random_tilt(rng, "uniform")
        evidence = gather(runner, working_sphere(resample(load(path), tilt.matrix)))
        truth_deg = offset_deg(evidence.opinion.frame, tilt)
        trials.append(Trial(evidence, truth_deg, any(map(path.match, trusted))))
    return trials


def calibrate(run: Run, model: LevellingModel, trials: list[Trial], steps: int) -> None:
    """Weigh the network against the lines by likelihood, and set the bound at nine in ten."""
    calibration = model.calibration
    evidence = stack_evidence([trial.evidence for trial in trials])
    truth = torch.tensor(np.array([trial.truth_deg for trial in trials]), dtype=torch.float32)
    trusted = torch.tensor([trial.trusted for trial in trials])
    noise = torch.tensor([_NOISE_DEG[trial.trusted] for trial in trials])[:, None, None]

    def step(number: int, rng: np.random.Generator) -> tuple[Tensor, float]:
        belief = calibration(evidence, model.line_fit)
        errors = (belief.mean - truth).detach().norm(dim=1)
        # The pinball loss, whose minimum is at that percentile.
        excess = (errors / calibration.bound_deg(belief.covariance.detach())).log()
        pinball = torch.maximum(_COVERED * excess, (_COVERED - 1) * excess)[trusted].mean()
        return belief.surprise(truth, noise).mean() + pinball, errors.median().item()

    model.line_fit.requires_grad_(False)
    optimiser = torch.optim.Adam(calibration.parameters(), 0.08)
    run.optimise("calibration", calibration, optimiser, steps, step)
