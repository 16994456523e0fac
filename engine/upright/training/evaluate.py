"""How well a levelling model does on panoramas that are shot afresh at known tilts."""

from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from time import perf_counter

import numpy as np
import torch
from tqdm import tqdm

from upright360.engine.nets.device import choose_device
from upright360.engine.sphere.tilt import LEVEL, Tilt, heading_matrix
from upright360.engine.upright.decide import Outcome
from upright360.engine.upright.leveller import Leveller
from upright360.engine.upright.model import load_model
from upright360.engine.upright.network.upright_network import to_batch
from upright360.engine.upright.paper.angle_head import WholeNetwork
from upright360.engine.upright.paper.fid import InceptionFeatures, frechet_distance
from upright360.engine.upright.paper.single_pass import PassScore, score_pass
from upright360.engine.upright.training.panoramas import Panorama
from upright360.engine.upright.training.scenarios import Scenario
from upright360.engine.upright.view import FULL_VIEW, Scene, reduce_to

_THRESHOLDS_DEG = (1, 2, 3, 4, 5, 12)
_BOUND_OVER_MEDIAN = 1.82
"""Of a round bell: the radius that holds nine in ten, over the one that holds half."""


@dataclass(frozen=True)
class Answer:
    panorama: Panorama
    residual: Tilt
    """The answer, seen from the level original."""
    moved_deg: float
    network_error_deg: float
    uncertainty_deg: float
    outcome: Outcome
    seconds: float
    single_pass: PassScore

    @property
    def error_deg(self) -> float:
        return self.residual.angle_to(LEVEL)

    @property
    def allowed_deg(self) -> float:
        """The uncertainty, widened by the label's own."""
        return float(np.hypot(self.uncertainty_deg, _BOUND_OVER_MEDIAN * self.panorama.label_deg))


@dataclass(frozen=True)
class Evaluation:
    answers: list[Answer]
    device_name: str
    fid: float | None

    @property
    def errors_deg(self) -> dict[str, list[float]]:
        """Of the whole estimator, and of each stage before it."""
        return {
            "estimate": [a.error_deg for a in self.answers],
            "network, settled": [a.network_error_deg for a in self.answers],
            "network, one pass": [a.single_pass.matrix_error_deg for a in self.answers],
            "angle head": [a.single_pass.angle_head_error_deg for a in self.answers],
        }

    @property
    def figures(self) -> dict[str, float | None]:
        """Every other figure, by the name it has in reports."""
        answers = self.answers
        by_picture: dict[Path, list[Tilt]] = {}
        for answer in answers:
            by_picture.setdefault(answer.panorama.path, []).append(answer.residual)
        gaps = [a.angle_to(b) for same in by_picture.values() for a, b in combinations(same, 2)]
        error, uncertainty, allowed, moved = np.array(
            [(a.error_deg, a.uncertainty_deg, a.allowed_deg, a.moved_deg) for a in answers]
        ).T
        outcomes = np.array([a.outcome for a in answers])
        marked = outcomes == Outcome.CHECK
        shares = {
            "under_uncertainty": error <= uncertainty,
            "under_uncertainty_and_label": error <= allowed,
            "marked": marked,
            **{
                outcome.value: outcomes == outcome
                for outcome in Outcome
                if outcome != Outcome.CHECK
            },
            "moved_over_1_deg": moved > 1,
            "unmarked_over_2_deg": ~marked & (error > 2),
            "unmarked_over_2_deg_and_uncertainty": ~marked & (error > np.maximum(2, uncertainty)),
        }
        figures = {
            "mean_deg": error.mean(),
            "nine_in_ten_deg": np.quantile(error, 0.9),
            "network_mean_deg": np.mean([a.network_error_deg for a in answers]),
            "median_uncertainty_deg": np.median(uncertainty),
            "median_disagreement_deg": np.median(gaps) if gaps else None,
            **{f"percent_{name}": 100 * cases.mean() for name, cases in shares.items()},
            "nrmse": np.mean([a.single_pass.nrmse for a in answers]),
            "nmae": np.mean([a.single_pass.nmae for a in answers]),
            "seam_error_deg": np.mean([a.single_pass.seam_error_deg for a in answers]),
            "fid": self.fid,
            "median_seconds": np.median([a.seconds for a in answers]),
        }
        return {name: None if value is None else float(value) for name, value in figures.items()}


def percent_within(errors_deg: list[float]) -> dict[int, float]:
    errors = np.array(errors_deg)
    return {limit: 100 * float(np.mean(errors <= limit)) for limit in _THRESHOLDS_DEG}


@torch.inference_mode()
def evaluate(
    panoramas: list[Panorama],
    scenario: Scenario,
    weights: Path,
    device: str = "auto",
    inception: InceptionFeatures | None = None,
) -> Evaluation:
    """Each shot takes the same path as `estimate`, and one more pass for the image measures."""
    leveller, chosen = Leveller(device, weights), choose_device(device)
    network = load_model(weights, WholeNetwork).network.to(chosen)
    assert isinstance(network, WholeNetwork)
    answers, features = [], []
    for one in tqdm(panoramas, "evaluating", mininterval=2):
        for shot in scenario.shoot(one.path.name, one.load(), one.tilt):
            start = perf_counter()
            estimate = leveller.estimate_pixels(shot.image, shot.crop)
            seconds = perf_counter() - start
            view = reduce_to(Scene(shot.image, shot.crop).sphere, FULL_VIEW.width)
            score, pair = score_pass(network, to_batch([view], chosen), shot.tilt)
            if inception is not None:
                features.append(inception(pair))
            to_original = heading_matrix(shot.heading_deg) @ shot.tilt.matrix
            answers.append(
                Answer(
                    one,
                    Tilt.from_vector(to_original @ estimate.tilt.vector),
                    estimate.tilt.angle_to(LEVEL),
                    estimate.network_tilt.angle_to(shot.tilt),
                    estimate.uncertainty_deg,
                    estimate.outcome,
                    seconds,
                    score,
                )
            )
    fid = frechet_distance(*torch.stack(features, 1)) if len(features) > 1 else None
    return Evaluation(answers, leveller.device_name, fid)
