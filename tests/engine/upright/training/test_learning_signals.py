import numpy as np
import pytest
import scipy.linalg
import torch

from tests import scenes
from upright360.engine.nets.learning import Run
from upright360.engine.sphere.tilt import Tilt
from upright360.engine.upright.network import cmmatrix
from upright360.engine.upright.network.config import NetworkConfig
from upright360.engine.upright.network.upright_network import UprightNetwork, to_batch
from upright360.engine.upright.paper.end_to_end import train_end_to_end
from upright360.engine.upright.paper.fid import frechet_distance
from upright360.engine.upright.paper.losses import grid_loss, image_loss
from upright360.engine.upright.training.recipe import Recipe
from upright360.engine.upright.training.voting import voting_loss

TILTS = [Tilt.from_angles(35, -20), Tilt.from_angles(-25, 50)]
UP = torch.tensor([tilt.up for tilt in TILTS])
IMAGES = to_batch([scenes.room(64, tilt) for tilt in TILTS], torch.device("cpu"))


def worst_error_deg(network):
    found = cmmatrix.fit_up(network.coarse(IMAGES).matrix.detach())
    return cmmatrix.angle_between(found, UP).max().rad2deg()


def test_the_published_losses_vanish_at_the_truth_only():
    right, wrong = cmmatrix.from_up(UP, 16), cmmatrix.from_up(UP.flip(0), 16)
    assert grid_loss(right, UP) == grid_loss(cmmatrix.to_2d(right), UP) == 0
    assert image_loss([right], IMAGES, UP) == 0
    assert grid_loss(wrong, UP) > 0.1 < image_loss([wrong], IMAGES, UP)


def test_the_published_training_fits_a_small_set(tmp_path):
    torch.manual_seed(0)
    recipe = Recipe(NetworkConfig(l2m="pooled", expansion_px=0, decoder_width=1))
    network = UprightNetwork(recipe.network)
    before = worst_error_deg(network)
    train_end_to_end(Run(tmp_path), network, lambda _: (IMAGES, UP), 35, recipe)
    assert worst_error_deg(network) < 25 < 50 < before


def test_the_voting_loss_fits_a_small_set():
    torch.manual_seed(0)
    network = UprightNetwork(NetworkConfig(expansion_px=0))
    optimiser = torch.optim.Adam(network.l2m.parameters(), 1e-3)
    for _ in range(40):
        optimiser.zero_grad()
        voting_loss(network.coarse(IMAGES).votes, UP).backward()
        optimiser.step()
    assert worst_error_deg(network) < 6


def test_the_frechet_distance_equals_the_textbook_formula():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(50, 6)), rng.normal(1, 2, (40, 6)) @ rng.normal(size=(6, 6))
    ca, cb = np.cov(a.T), np.cov(b.T)
    expected = np.square(a.mean(0) - b.mean(0)).sum() + np.trace(
        ca + cb - 2 * scipy.linalg.sqrtm(ca @ cb)
    )
    assert frechet_distance(torch.tensor(a), torch.tensor(b)) == pytest.approx(expected)
