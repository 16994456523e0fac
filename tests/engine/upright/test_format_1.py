"""Weights and checkpoints as release 0.1.0 wrote them."""

import json

import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file

from tests import scenes
from upright360.engine.nets.learning import Run
from upright360.engine.upright.leveller import Leveller
from upright360.engine.upright.model import load_model
from upright360.engine.upright.paper.angle_head import WholeNetwork
from upright360.engine.upright.training.decoders import train_decoder
from upright360.engine.upright.training.recipe import Recipe
from upright360.engine.upright.training.train import train
from upright360.resources import LEVELLING_WEIGHTS

NETWORK = {
    "encoder": "convnext_atto.d2_in1k",
    "l2m": "voting",
    "band_view": True,
    "expansion_px": 32,
    "expand_poles": False,
    "matrix": "3d",
    "grouped": True,
    "decoder_width": 8,
}
RECIPE = {"network": NETWORK, "end_to_end": False, "steps": 1, "pyramid": True, "grid_loss": True}


@pytest.fixture(scope="module")
def old_weights(tmp_path_factory):
    tensors = {
        name.replace("strip_head.", "horizon."): tensor
        for name, tensor in load_file(LEVELLING_WEIGHTS).items()
        if name.startswith(("network.", "strip_head."))
    }
    tensors["network.l2m.mix.bias"] += 0.002
    tensors["horizon.layers.4.bias"] += 0.5
    tensors |= {
        "line_fit.log_shared_deg": torch.tensor(-1.5),
        "line_fit.trust.0.weight": torch.zeros(32, 19),
        "calibration.log_terms": torch.tensor([0.5, 0.1, 2, 0.04]).log(),
        "calibration.powers": torch.tensor([-0.25, 1]),
        "calibration.log_line_gain": torch.tensor(0.0),
        "calibration.reach": torch.tensor(1.6),
    }
    path = tmp_path_factory.mktemp("old") / "old.safetensors"
    facts = json.dumps({"network": NETWORK, "recipe": RECIPE})
    save_file(tensors, path, {"kind": "levelling", "format_version": "1", "facts": facts})
    return path


def test_weights_keep_their_networks_and_their_doubt(old_weights):
    old, model = load_file(old_weights), load_model(old_weights, WholeNetwork)
    for name, tensor in model.network.state_dict().items():
        assert torch.equal(tensor.half(), old[f"network.{name}"])
    assert torch.equal(model.strip_head.layers[4].bias.half(), old["horizon.layers.4.bias"])
    assert model.doubts["network"][:4] == pytest.approx((0.5, 1.25, 0.1, 0.2))
    found = Leveller("cpu", old_weights).estimate_pixels(scenes.room(1024, scenes.SAMPLE_TILT))
    assert found.tilt.angle_to(scenes.SAMPLE_TILT) < 0.1


def test_a_training_goes_on_from_its_checkpoints(old_weights, tmp_path):
    (tmp_path / "rooms").mkdir()
    for seed in range(2):
        Image.fromarray(scenes.room(512, seed=seed)).save(tmp_path / f"rooms/room{seed}.png")
    folder = tmp_path / "mine.checkpoints"
    decoder = load_model(old_weights).network.decoder
    torch.nn.init.constant_(decoder.blocks[0].spread.bias, 0.25)
    train_decoder(Run(folder), "decoder", decoder, 1)
    assert torch.load(folder / "decoder.checkpoint")["version"] == 1
    (folder / "lines.checkpoint").write_bytes(b"of a stage that is no more")
    plan = {"seed": 1, "start": str(old_weights), "pictures": ["room1.png"], "trusted": ["*"]}
    (folder / "plan.json").write_text(json.dumps(RECIPE | plan))
    output, cpu = tmp_path / "mine.safetensors", torch.device("cpu")
    train([tmp_path / "rooms"], output, Recipe(steps=1), cpu, trusted=["*"], start_from=old_weights)
    bias = load_model(output).network.decoder.blocks[0].spread.bias
    assert bias.tolist() == pytest.approx([0.25] * len(bias), abs=0.01)
