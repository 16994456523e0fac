from dataclasses import replace

import numpy as np
import pytest
import torch

from tests.terrains import shoot
from upright360.engine.sphere.tilt import Tilt
from upright360.engine.terrain.network.config import RECIPES, NetworkConfig
from upright360.engine.terrain.network.inputs import Tiles, panorama_grid, photo_batch
from upright360.engine.terrain.network.model import CLASSES_DEG, OrientationNetwork, circular_mean
from upright360.engine.terrain.network.predict import load_network, predict
from upright360.engine.terrain.orientation import Orientation
from upright360.engine.terrain.orienter import SHIPPED_NETWORK
from upright360.engine.terrain.training.network import circular_huber


def test_the_papers_recipe_has_its_tiles_and_heads():
    paper = RECIPES["paper"]
    assert (panorama_grid(paper).width, panorama_grid(paper).height) == (4096, 2048)
    config = replace(paper, photo_px=32, tile_px=32)
    tiles = Tiles.cut(np.zeros((128, 256, 3), np.uint8), config, 0)
    output = OrientationNetwork(config)(
        photo_batch([np.zeros((30, 40, 3), np.uint8)], config), tiles
    )
    assert len(tiles.pixels) == 4 * 8
    assert [logits.shape[1] for logits in output.logits] == [360, 180, 360]


def test_second_stage_tiles_are_centred_on_the_bearing_across_the_seam():
    config = NetworkConfig()
    panorama = np.zeros((96, 576, 3), np.uint8)
    panorama[:, 560] = 255  # 170°
    tiles = Tiles.cut(panorama, config, 170, near=True)
    assert tiles.left_deg == 80
    assert tiles.pixels[1, :, :, 48].eq(1).all()


def test_the_loss_and_the_mean_go_round_the_circle():
    assert circular_huber(torch.tensor([-179.0]), torch.tensor([179.0])) == pytest.approx(2)
    assert circular_huber(torch.tensor([10.0]), torch.tensor([0.0])) == pytest.approx(3 * 8.5)
    chances = torch.zeros(360)
    chances[[358, 4]] = 0.5
    assert circular_mean(chances, CLASSES_DEG[0]) == pytest.approx(1, abs=1e-3)


def test_the_shipped_network_finds_headings_in_terrain_that_it_never_saw(mountains, ground):
    network, errors, attended = load_network(SHIPPED_NETWORK), [], []
    for heading in range(20, 360, 40):
        truth = Orientation(heading, Tilt.from_angles(10, 0), 55)
        answer = predict(network, shoot(mountains, truth, (256, 192)), ground)
        errors.append(answer.orientation.angle_to(truth))
        brightest = answer.attention.sum(axis=0).argmax() / answer.grid.width * 360 - 180
        attended.append(abs((brightest - heading + 180) % 360 - 180))
    assert np.median(errors) < 20
    assert np.median(attended) < 30
