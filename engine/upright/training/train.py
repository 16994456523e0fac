"""A whole training, from folders of panoramas to a weights file."""

import math
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import cast

import numpy as np
import torch
from torch import Tensor

from upright360.engine.errors import UprightError
from upright360.engine.nets.learning import Run
from upright360.engine.upright.edges import Edges
from upright360.engine.upright.model import LevellingModel, load_model
from upright360.engine.upright.network.runner import Runner
from upright360.engine.upright.paper import end_to_end
from upright360.engine.upright.paper.angle_head import WholeNetwork, train_angle_head
from upright360.engine.upright.training import decoders, edge_trust, panoramas
from upright360.engine.upright.training.calibrate import fit_doubts, run_trials
from upright360.engine.upright.training.horizons import train_horizon
from upright360.engine.upright.training.landscapes.render import write_landscapes
from upright360.engine.upright.training.panoramas import Panorama
from upright360.engine.upright.training.recipe import PARTS, Recipe
from upright360.engine.upright.training.reshoot import restaged
from upright360.engine.upright.training.strips import train_strip_head
from upright360.engine.upright.training.voting import train_votes

_ALL_VIEWS_STEPS = 28_000
_LANDSCAPES, _UNSEEN_LANDSCAPES = 1200, 60
_VOTES_MIX, _HORIZON_MIX = (0.3, 0.4), (0.35, 0.02)
"""The landscapes' part of what each network sees, and how often it sees a room for each time that
it sees a like picture from outdoors. Rooms are learnt early, and their edges settle them."""
_SHORT_RUN_STEPS = 1000  # in a shorter run, the lesser stages shrink too
_HALF_SIZE_PICTURES, _HORIZON_PICTURES = 24_000, 400_000
_EDGE_STEPS, _DECODER_STEPS, _ANGLE_STEPS, _STRIP_STEPS = 400, 600, 2000, 1500


def train(
    folders: list[Path],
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
    if start_from is None and set(recipe.parts) != set(PARTS):
        raise UprightError("Give --start-from, for the parts that are not trained.")
    data, held_out = panoramas.split([panoramas.in_folder(f, trusted=trusted) for f in folders])
    start, names = start_from and str(start_from.resolve()), [one.path.name for one in data]
    plan = {**asdict(recipe), "start": start, "pictures": names, "trusted": trusted}
    for optional in ("batch", "parts"):
        if plan[optional] == getattr(Recipe, optional):
            del plan[optional]
    run = Run.beside(output, recipe.seed, plan)
    torch.manual_seed(recipe.seed)
    model = _first_model(recipe, start_from)
    training = _Training(run, model, recipe, device, data, held_out)
    for part in PARTS:
        if part in recipe.parts:
            getattr(training, part)()
    model.history.append({**asdict(replace(recipe, steps=training.steps)), "pictures": len(data)})
    model.save(output)


class _Training:
    """One method for each of the recipe's parts."""

    def __init__(
        self,
        run: Run,
        model: LevellingModel,
        recipe: Recipe,
        device: torch.device,
        data: list[Panorama],
        held_out: list[Panorama],
    ) -> None:
        self._run, self._model, self._recipe, self._device = run, model, recipe, device
        self._data, self._held_out = data, held_out
        self._network = cast(WholeNetwork, model.network)
        whole = end_to_end.published_steps(len(data)) if recipe.end_to_end else _ALL_VIEWS_STEPS
        self.steps = recipe.steps or whole

    def _share(self, of_steps: float) -> int:
        return math.ceil(of_steps * min(1, self.steps / _SHORT_RUN_STEPS))

    @cached_property
    def _edges(self) -> list[list[Edges]]:
        return edge_trust.collect_edges(
            self._data, self._recipe.seed, "edges" in self._recipe.parts
        )

    @cached_property
    def _copies(self) -> list[Panorama]:
        pairs = zip(self._data, self._edges, strict=True)
        straight = [edge_trust.straightened(one, e[0], self._model.trust) for one, e in pairs]
        return restaged(straight, self._run.folder / "copies", self._recipe.seed)

    def _with_landscapes(self, data: list[Panorama], part: float, room: float) -> list[Panorama]:
        data = [one if one.outdoor else replace(one, share=one.share * room) for one in data]
        drawn = write_landscapes(
            self._run.folder / "landscapes", self._share(_LANDSCAPES), self._recipe.seed
        )
        return panoramas.mixed((data, 1 - part), (drawn, part))

    def _on_device(self) -> WholeNetwork:
        return self._network.to(self._device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def _runner(self) -> Runner:
        return Runner(self._network.cpu().eval(), self._device)

    def edges(self) -> None:
        steps = self._share(_EDGE_STEPS)
        edge_trust.train_trust(self._run, self._model.trust, self._data, self._edges, steps)

    def rough(self) -> None:
        if not self._recipe.end_to_end:
            data, batch = self._with_landscapes(self._copies, *_VOTES_MIX), self._recipe.batch
            steps = min(self.steps, math.ceil(_HALF_SIZE_PICTURES / batch))
            train_votes(self._run, self._on_device(), data, steps, batch, all_views=False)

    def network(self) -> None:
        run, recipe, network = self._run, self._recipe, self._on_device()
        if recipe.end_to_end:
            batches = end_to_end.published_batches(self._data, self._device)
            end_to_end.train_end_to_end(run, network, batches, self.steps, recipe)
        else:
            data = self._with_landscapes(self._copies, *_VOTES_MIX)
            train_votes(run, network, data, self.steps, recipe.batch, all_views=True)
        head, steps = self._model.strip_head, self._share(_STRIP_STEPS)
        train_strip_head(run, head, self._runner(), self._copies, steps)

    def decoders(self) -> None:
        run, network, steps = self._run, self._on_device(), self._share(_DECODER_STEPS)
        matrices = decoders.exact_matrices(64, "uniform", self._device)
        if self._recipe.end_to_end:
            batches = end_to_end.published_batches(self._data, self._device)

            @torch.no_grad()
            def matrices(rng: np.random.Generator) -> tuple[Tensor, Tensor]:
                images, up = batches(rng)
                return network.coarse(images).matrix, up
        else:
            decoders.train_decoder(run, "decoder", network.decoder, steps)
        train_angle_head(run, network.angle_head, matrices, self._share(_ANGLE_STEPS))
        decoders.train_decoder(run, "baseline-decoder", network.baseline_decoder, steps)

    def horizon(self) -> None:
        # A tenth of a degree is learnt only from labels that fine.
        sharp = [replace(one, share=one.share / (0.3 + one.label_deg)) for one in self._copies]
        data, batch = self._with_landscapes(sharp, *_HORIZON_MIX), self._recipe.batch
        steps = min(self.steps, math.ceil(_HORIZON_PICTURES / batch))
        train_horizon(self._run, self._model.horizon, data, steps, batch, self._device)

    def calibration(self) -> None:
        model, seed = self._model.eval(), self._recipe.seed
        count = self._share(_UNSEEN_LANDSCAPES)
        unseen = self._held_out + write_landscapes(self._run.folder / "unseen", count, seed + 1)
        model.doubts |= fit_doubts(run_trials(model, self._runner(), self._data, unseen, seed))


def _first_model(recipe: Recipe, start_from: Path | None) -> LevellingModel:
    name = recipe.network.encoder
    try:
        network = WholeNetwork(recipe.network, pretrained=start_from is None)
    except Exception as error:  # timm and the hub's client raise many kinds
        cause = str(error).partition("\n")[0]
        raise UprightError(f"The encoder {name} could not be loaded: {cause}") from error
    if start_from is None:
        return LevellingModel(network)
    model = load_model(start_from, WholeNetwork)
    trained = model.network
    if trained.config.encoder != name:
        raise UprightError(f"{start_from} holds {trained.config.encoder}, not {name}.")
    if trained.config != recipe.network:
        if not {"network", "decoders"} <= set(recipe.parts):
            raise UprightError("A changed network needs the parts network and decoders.")
        network.encoder.load_state_dict(trained.encoder.state_dict())
        if trained.config.l2m == recipe.network.l2m == "voting":
            network.l2m.load_state_dict(trained.l2m.state_dict())
        model.network = network
    return model
