import json
from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file

from tests.terrains import shoot
from upright360.engine.errors import UprightError
from upright360.engine.sphere.tilt import Tilt
from upright360.engine.terrain.network.config import RECIPES, OrientationConfig
from upright360.engine.terrain.network.inputs import Tiles, panorama_grid
from upright360.engine.terrain.network.model import CLASSES_DEG, OrientationNetwork, circular_mean
from upright360.engine.terrain.network.predict import Predictor, load_network, save_network
from upright360.engine.terrain.orientation import Orientation
from upright360.engine.terrain.orienter import SHIPPED_NETWORK
from upright360.engine.terrain.training.network import circular_huber


def test_the_papers_recipe_has_its_tiles_and_heads():
    paper = RECIPES["paper"]
    assert (panorama_grid(paper).width, panorama_grid(paper).height) == (4096, 2048)
    config = replace(paper, photo_px=32, tile_px=32)
    tiles = Tiles.cut(torch.zeros(1, 3, 128, 256), config, torch.zeros(1))
    network = OrientationNetwork(config)
    output = network(network.encode(torch.zeros(1, 3, 32, 32)), tiles)
    assert tiles.pixels.shape[:3] == (1, 4, 8)
    assert [logits.shape[1] for logits in output.logits] == [360, 180, 360]


def test_second_stage_tiles_are_centred_on_the_bearing_across_the_seam():
    config = OrientationConfig()
    panorama = torch.zeros(1, 3, 96, 576)
    panorama[..., 560] = 1  # 170°
    tiles = Tiles.cut(panorama, config, torch.tensor([170.0]), near=True)
    assert tiles.left_deg == 80
    assert tiles.pixels[0, 0, 1, :, :, 48].min() > 0.99


def test_the_loss_and_the_mean_go_round_the_circle():
    assert circular_huber(torch.tensor([-179.0]), torch.tensor([179.0])) == pytest.approx(2)
    assert circular_huber(torch.tensor([10.0]), torch.tensor([0.0])) == pytest.approx(3 * 8.5)
    chances = torch.zeros(360)
    chances[[358, 4]] = 0.5
    assert circular_mean(chances, CLASSES_DEG[0]) == pytest.approx(1, abs=1e-3)


def test_the_shipped_network_finds_headings_in_terrain_that_it_never_saw(mountains, ground):
    predict, errors, attended = Predictor(SHIPPED_NETWORK, "cpu"), [], []
    for heading in range(20, 360, 40):
        truth = Orientation(heading, Tilt.from_angles(10, 0), 55)
        answer = predict(shoot(mountains, truth, (256, 192)), ground)
        errors.append(answer.orientation.angle_to(truth))
        brightest = answer.attention.sum(axis=0).argmax() / answer.grid.width * 360 - 180
        attended.append(abs((brightest - heading + 180) % 360 - 180))
    assert np.median(errors) < 2
    assert np.median(attended) < 30


def test_the_cpu_takes_over_from_a_device_that_fails(mountains, ground, monkeypatch, caplog):
    """torch's meta device checks where each tensor lies, and fails when one is read."""
    photo = shoot(mountains, Orientation(60, Tilt.from_angles(10, 0), 55), (256, 192))
    expected = Predictor(SHIPPED_NETWORK, "cpu")(photo, ground).orientation
    monkeypatch.setattr("upright360.engine.terrain.network.predict.choose_device", torch.device)
    predict = Predictor(SHIPPED_NETWORK, "meta")
    assert [predict(photo, ground).orientation for _ in range(2)] == [expected] * 2
    assert caplog.text.count("goes on with the CPU") == 1


def test_the_close_looks_fit_a_transformers_patches(tmp_path, ground):
    config = replace(RECIPES["dino"], encoder_stage=0, photo_px=28, tile_px=28, zoom_px=56)
    save_network(tmp_path / "a.safetensors", OrientationNetwork(config), {})
    answer = Predictor(tmp_path / "a.safetensors", "cpu")(np.zeros((30, 40, 3), np.uint8), ground)
    assert np.isfinite(answer.orientation.matrix).all()


def test_weights_of_format_1_open_whole(tmp_path, ground):
    config = {
        "encoder": "resnet18.a1_in1k", "encoder_stage": 3, "frozen": ["conv1", "bn1", "layer1"],
        "photo_px": 80, "tile_px": 96, "tile_columns": 6, "tile_rows": 1, "top_deg": 42.0,
        "width": 128, "heads": 4, "votes": True, "decode_within_deg": 15.0,
    }  # fmt: skip
    linear = {"embed.1": (128, 256), "pool.0": (64, 128), "pool.2": (1, 64)}
    linear |= {f"fusion.{name}": (128, 128) for name in ("query", "key", "value", "out")}
    for head, classes in enumerate((360, 180, 360)):
        linear |= {f"heads.{head}.0": (256, 256), f"heads.{head}.2": (classes, 256)}
    shapes = {"tile_encoding": (1, 6, 1, 1, 128), "position_gain": (), "vote_gain": ()}
    for name, shape in (linear | {"embed.0": (256,), "fusion.norm": (128,)}).items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    tensors = {name: 0.05 * torch.randn(shape) for name, shape in shapes.items()}
    encoder = timm.create_model("resnet18", features_only=True, out_indices=(3,))
    tensors |= {f"encoder.{name}": value for name, value in encoder.state_dict().items()}
    facts = json.dumps({"config": config, "training": {}})
    header = {"kind": "terrain network", "format_version": "1", "facts": facts}
    save_file(tensors, path := tmp_path / "old.safetensors", header)
    loaded = load_network(path).state_dict()
    assert all(torch.equal(loaded[name], tensors[name]) for name in tensors)
    answer = Predictor(path, "cpu")(np.zeros((30, 40, 3), np.uint8), ground)
    assert (
        abs((answer.orientation.heading_deg - answer.first_stage.heading_deg + 180) % 360 - 180)
        <= 30
    )


def test_a_weights_file_cannot_name_a_download(tmp_path, monkeypatch):
    network = load_network(SHIPPED_NETWORK)
    network.config = replace(network.config, encoder="hf-hub:timm/resnet18.a1_in1k")
    save_network(tmp_path / "a.safetensors", network, {})
    monkeypatch.setattr("timm.create_model", lambda *_, **__: pytest.fail("timm was asked"))
    with pytest.raises(UprightError, match="damaged"):
        load_network(tmp_path / "a.safetensors")
