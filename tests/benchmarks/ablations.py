"""The published method's ablations, each at one small and equal budget.

python -m tests.benchmarks.ablations PANORAMAS RUN_FOLDER [decoder] [encoder] [pooled] [fit]

PANORAMAS holds `train` and `validation`. Runs resume from RUN_FOLDER.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from upright360.engine.nets.learning import Run
from upright360.engine.upright.model import load_model
from upright360.engine.upright.network import cmmatrix
from upright360.engine.upright.network.config import COARSE_HEIGHT, NetworkConfig
from upright360.engine.upright.network.upright_network import to_batch
from upright360.engine.upright.paper.angle_head import WholeNetwork
from upright360.engine.upright.paper.end_to_end import published_batches, train_end_to_end
from upright360.engine.upright.paper.losses import image_loss
from upright360.engine.upright.paper.single_pass import score_pass
from upright360.engine.upright.training.panoramas import in_folder
from upright360.engine.upright.training.recipe import RECIPES, Recipe
from upright360.engine.upright.training.scenarios import Scenario
from upright360.engine.upright.view import FULL_VIEW, Scene, reduce_to
from upright360.resources import LEVELLING_WEIGHTS

CPU = torch.device("cpu")
DECODER_STEPS, ENCODER_STEPS, POOLED_STEPS, FIT_STEPS = 150, 150, 400, 110


class Oracle(WholeNetwork):
    """Hands the decoder the true coarse matrix, in place of an encoder's."""

    def forward(self, images):
        matrix = cmmatrix.from_up(self.true_up, COARSE_HEIGHT)
        levels = self.decoder(matrix if self.config.matrix == "3d" else cmmatrix.to_2d(matrix))
        return levels, cmmatrix.apply(levels[-1], images)


def report(name, network, pictures):
    scores = []
    for one in pictures:
        (shot,) = Scenario(shots=1).shoot(one.path.name, one.load(), one.tilt)
        network.true_up = torch.tensor([shot.tilt.up])
        image = to_batch([reduce_to(Scene(shot.image).sphere, FULL_VIEW.width)], CPU)
        scores.append(score_pass(network.eval(), image, shot.tilt)[0])
    errors = np.array([score.matrix_error_deg for score in scores])
    nrmse, nmae, seam = np.mean([(s.nrmse, s.nmae, s.seam_error_deg) for s in scores], axis=0)
    print(
        f"| {name} | {np.median(errors):.1f}° | {np.mean(errors <= 12):.0%} "
        f"| {nrmse:.4f} | {nmae:.4f} | {seam:.2f}° |",
        flush=True,
    )


def decoder(data, validation, folder):
    batches = published_batches(data, CPU, 2)
    for name, config, pyramid in (
        ("3D, grouped, pyramid", NetworkConfig(), True),
        ("2D matrix", NetworkConfig(matrix="2d"), True),
        ("No grouping", NetworkConfig(grouped=False), True),
        ("No pyramid", NetworkConfig(), False),
    ):
        torch.manual_seed(1)
        network = Oracle(config)

        def step(number, rng, network=network, pyramid=pyramid):
            images, network.true_up = batches(rng)
            levels = network(images)[0]
            loss = image_loss(levels[1:] if pyramid else levels[-1:], images, network.true_up)
            return loss, loss.item()

        optimiser = torch.optim.Adam(network.decoder.parameters(), 1e-4)
        Run(folder / name).optimise("decoder", network.decoder, optimiser, DECODER_STEPS, step)
        report(name, network, validation[::3])


def encoder(data, validation, folder):
    whole = NetworkConfig(expand_poles=True)
    for name, recipe in (
        ("Expansion and grid loss", Recipe(whole)),
        ("No border expansion", Recipe(replace(whole, expansion_px=0))),
        ("An image loss for the grid loss", Recipe(whole, grid_loss=False)),
    ):
        torch.manual_seed(1)
        network = WholeNetwork(recipe.network, True).to(memory_format=torch.channels_last)
        train_end_to_end(
            Run(folder / name), network, published_batches(data, CPU), ENCODER_STEPS, recipe
        )
        report(name, network, validation)


def pooled(data, validation, folder):
    recipe = Recipe(NetworkConfig(l2m="pooled", expand_poles=True))
    torch.manual_seed(1)
    network = WholeNetwork(recipe.network).to(memory_format=torch.channels_last)
    network.encoder.load_state_dict(load_model(LEVELLING_WEIGHTS).network.encoder.state_dict())
    train_end_to_end(
        Run(folder / "pooled"), network, published_batches(data, CPU), POOLED_STEPS, recipe
    )
    report("Pooled L2M on the shipped encoder", network, validation)


def fit(data, validation, folder):
    """The published network itself, on four fixed shots."""
    recipe = RECIPES["paper"]
    torch.manual_seed(1)
    network = WholeNetwork(recipe.network, True).to(memory_format=torch.channels_last)
    images, up = published_batches(data, CPU)(np.random.default_rng(1))
    for steps in (0, FIT_STEPS):
        if steps:
            train_end_to_end(Run(folder / "fit"), network, lambda _: (images, up), steps, recipe)
        with torch.no_grad():
            errors = cmmatrix.angle_between(cmmatrix.fit_up(network.coarse(images).matrix), up)
        print(f"After {steps} steps: errors of {errors.rad2deg().numpy().round(1)} degrees")


def main(panoramas, folder, *parts):
    data = in_folder(Path(panoramas, "train"))
    validation = in_folder(Path(panoramas, "validation"))
    print("| Variant | Median error | Within 12° | NRMSE | NMAE | Seam error |\n|" + "---|" * 6)
    for part in (decoder, encoder, pooled, fit):
        if part.__name__ in parts or not parts:
            part(data, validation, Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
