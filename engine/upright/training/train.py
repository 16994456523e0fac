"""A whole training, from a folder of level panoramas to a weights file."""

import math
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from upright360.engine.errors import UprightError
from upright360.engine.nets.learning import Run
from upright360.engine.upright.model import LevellingModel, load_model
from upright360.engine.upright.runner import Runner
from upright360.engine.upright.training import end_to_end, heads, lines
from upright360.engine.upright.training.calibrate import calibrate, run_trials
from upright360.engine.upright.training.landscapes.render import write_landscapes
from upright360.engine.upright.training.panoramas import Panoramas
from upright360.engine.upright.training.recipe import Recipe
from upright360.engine.upright.training.strips import train_horizon
from upright360.engine.upright.training.voting import train_votes
from upright360.engine.upright.view import FULL_VIEW

_ALL_VIEWS_STEPS = 28_000
_LANDSCAPES, _LANDSCAPES_PART = 1500, 0.2
_SHORT_RUN_STEPS = 1000  # in a shorter run, the lesser stages shrink too
_HALF_SIZE_STEPS, _LINE_STEPS, _CALIBRATION_STEPS = 3000, 600, 200
_DECODER_STEPS, _ANGLE_STEPS, _HORIZON_STEPS = 600, 2000, 1500


def train(
    folder: Path,
    output: Path,
    recipe: Recipe,
    device: torch.device,
    *,
    trusted: list[str],
    start_from: Path | None = None,
) -> None:
    """Checkpoints go in a folder beside `output`; running again carries on from them."""
    if recipe.network.l2m == "pooled" and not recipe.end_to_end:
        raise UprightError("The pooled L2M has no votes to train; use it with --recipe paper.")
    data, held_out = Panoramas.in_folder(folder).split()
    if not any(path.match(pattern) for path in held_out.paths for pattern in trusted):
        raise UprightError(f"No picture held out of {folder} is named like {' or '.join(trusted)}.")
    start, names = start_from and str(start_from.resolve()), [path.name for path in data.paths]
    plan = {**asdict(recipe), "start": start, "pictures": names, "trusted": trusted}
    run = Run.beside(output, recipe.seed, plan)
    torch.manual_seed(recipe.seed)
    model = _first_model(recipe, start_from)
    network = model.network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    whole = end_to_end.published_steps(len(data.paths)) if recipe.end_to_end else _ALL_VIEWS_STEPS
    steps = recipe.steps or whole

    def share(of_steps: int) -> int:
        return math.ceil(of_steps * min(1, steps / _SHORT_RUN_STEPS))

    def published_batch(rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        return data.batch(rng, end_to_end.BATCH, FULL_VIEW, "uniform", device, disguise=False)

    @torch.no_grad()
    def predicted_matrices(rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        images, up = published_batch(rng)
        return network.coarse(images).matrix, up

    segments = lines.collect_segments(data, recipe.seed)
    lines.train_line_fit(run, model.line_fit, list(segments.values()), share(_LINE_STEPS))
    if recipe.end_to_end:
        end_to_end.train_end_to_end(run, network, published_batch, steps, recipe)
        heads.train_angle_head(run, network.angle_head, predicted_matrices, share(_ANGLE_STEPS))
    else:
        train_votes(run, network, data, min(steps, _HALF_SIZE_STEPS), all_views=False)
        drawn = write_landscapes(run.folder / "landscapes", share(_LANDSCAPES), recipe.seed)
        straightened = lines.straighten(model.line_fit, segments, trusted)
        mixed = straightened.mixed_with(drawn, _LANDSCAPES_PART)
        train_votes(run, network, mixed, steps, all_views=True)
        heads.train_decoder(run, "decoder", network.decoder, share(_DECODER_STEPS))
        exact = heads.exact_matrices(64, "uniform", device)
        heads.train_angle_head(run, network.angle_head, exact, share(_ANGLE_STEPS))
    heads.train_decoder(run, "baseline-decoder", network.baseline_decoder, share(_DECODER_STEPS))
    runner = Runner(network.cpu().eval(), device)
    train_horizon(run, model.horizon, runner, data, share(_HORIZON_STEPS))
    trials = run_trials(runner, held_out, trusted, recipe.seed)
    calibrate(run, model, trials, share(_CALIBRATION_STEPS))
    model.save(output, {**asdict(replace(recipe, steps=steps)), "pictures": len(data.paths)})


def _first_model(recipe: Recipe, start_from: Path | None) -> LevellingModel:
    name = recipe.network.encoder
    try:
        model = LevellingModel(recipe.network, pretrained=start_from is None)
    except Exception as error:  # timm and the hub's client raise many kinds
        cause = str(error).partition("\n")[0]
        raise UprightError(f"The encoder {name} could not be loaded: {cause}") from error
    if start_from is not None:
        trained = load_model(start_from).network
        if trained.config.encoder != name:
            raise UprightError(f"{start_from} holds {trained.config.encoder}, not {name}.")
        model.network.encoder.load_state_dict(trained.encoder.state_dict())
        if trained.config.l2m == recipe.network.l2m == "voting":
            model.network.l2m.load_state_dict(trained.l2m.state_dict())
    return model
