"""How well a levelling model does on level panoramas that are tilted by known angles."""

from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from time import perf_counter

import numpy as np
import torch
from tqdm import tqdm

from upright360.engine.nets.device import choose_device
from upright360.engine.sphere.tilt import LEVEL, Tilt, heading_matrix
from upright360.engine.upright.leveller import Leveller
from upright360.engine.upright.model import load_model
from upright360.engine.upright.network import to_batch
from upright360.engine.upright.training.fid import InceptionFeatures, frechet_distance
from upright360.engine.upright.training.panoramas import load
from upright360.engine.upright.training.scenarios import Scenario
from upright360.engine.upright.training.single_pass import PassScore, score_pass
from upright360.engine.upright.view import FULL_VIEW, reduce_to, working_sphere

_THRESHOLDS_DEG = (1, 2, 3, 4, 5, 12)


@dataclass(frozen=True)
class Answer:
    path: Path
    residual: Tilt
    """The answer, seen from the level original."""
    network_error_deg: float
    uncertainty_deg: float
    needs_review: bool
    seconds: float
    single_pass: PassScore

    @property
    def error_deg(self) -> float:
        return self.residual.angle_to(LEVEL)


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
            by_picture.setdefault(answer.path, []).append(answer.residual)
        gaps = [a.angle_to(b) for same in by_picture.values() for a, b in combinations(same, 2)]
        means = {
            "percent_under_uncertainty": [
                100 * (a.error_deg <= a.uncertainty_deg) for a in answers
            ],
            "percent_marked": [100 * a.needs_review for a in answers],
            "percent_unmarked_over_2_deg": [
                100 * (a.error_deg > 2 and not a.needs_review) for a in answers
            ],
            "nrmse": [a.single_pass.nrmse for a in answers],
            "nmae": [a.single_pass.nmae for a in answers],
            "seam_error_deg": [a.single_pass.seam_error_deg for a in answers],
        }
        return {
            "median_disagreement_deg": float(np.median(gaps)) if gaps else None,
            **{name: float(np.mean(values)) for name, values in means.items()},  # type: ignore[call-overload]
            "fid": self.fid,
            "median_seconds": float(np.median([a.seconds for a in answers])),
        }


def percent_within(errors_deg: list[float]) -> dict[int, float]:
    errors = np.array(errors_deg)
    return {limit: 100 * float(np.mean(errors <= limit)) for limit in _THRESHOLDS_DEG}


@torch.inference_mode()
def evaluate(
    paths: list[Path],
    scenario: Scenario,
    weights: Path,
    device: str = "auto",
    inception: InceptionFeatures | None = None,
) -> Evaluation:
    """Each shot takes the same path as `estimate`, and one more pass for the image measures."""
    leveller, chosen = Leveller(device, weights), choose_device(device)
    network = load_model(weights).network.to(chosen)
    answers, features = [], []
    for path in tqdm(paths, "evaluating", mininterval=2):
        for shot in scenario.shoot(path.name, load(path)):
            start = perf_counter()
            estimate = leveller.estimate_pixels(shot.image, shot.crop)
            seconds = perf_counter() - start
            view = reduce_to(working_sphere(shot.image, shot.crop), FULL_VIEW.width)
            score, pair = score_pass(network, to_batch([view], chosen), shot.tilt)
            if inception is not None:
                features.append(inception(pair))
            to_original = heading_matrix(shot.heading_deg) @ shot.tilt.matrix
            answers.append(
                Answer(
                    path,
                    Tilt.from_vector(to_original @ estimate.tilt.vector),
                    estimate.network_tilt.angle_to(shot.tilt),
                    estimate.uncertainty_deg,
                    estimate.needs_review,
                    seconds,
                    score,
                )
            )
    fid = frechet_distance(*torch.stack(features, 1)) if len(features) > 1 else None
    return Evaluation(answers, leveller.device_name, fid)
