import json
import runpy
from copy import deepcopy
from pathlib import Path

import pytest
import torch

from upright360.engine.upright.model import LevellingModel, load_model
from upright360.engine.upright.network import encoder
from upright360.engine.upright.network.config import NetworkConfig
from upright360.engine.upright.network.upright_network import UprightNetwork
from upright360.engine.upright.view import BAND_VIEW, FULL_VIEW, HALF_VIEW
from upright360.resources import LEVELLING_WEIGHTS

TRACER = runpy.run_path(str(Path(__file__).resolve().parents[3] / "packaging/trace_encoder.py"))
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no NVIDIA GPU")


def assert_same_features(ours, timms, device="cpu"):
    ours, timms = deepcopy(ours).to(device), deepcopy(timms).to(device)
    for batch, view in ((2, HALF_VIEW), (1, FULL_VIEW), (1, BAND_VIEW)):
        images = torch.randn(batch, 3, view.height, view.width + 64, device=device)
        with torch.inference_mode(), torch.autocast(device, enabled=device == "cuda"):
            torch.testing.assert_close(ours(images), timms(images))


@pytest.fixture(scope="module")
def timms():
    return load_model(LEVELLING_WEIGHTS, UprightNetwork).network.encoder


@pytest.mark.parametrize(
    "device", ["cpu", pytest.param("cuda", marks=[pytest.mark.cuda, needs_cuda])]
)
def test_the_saved_graph_gives_timms_features_for_every_view(timms, device):
    ours = load_model(LEVELLING_WEIGHTS).network.encoder
    assert isinstance(ours, torch.fx.GraphModule)
    assert not isinstance(timms, torch.fx.GraphModule)
    assert_same_features(ours, timms, device)


def test_the_graph_can_be_made_again(timms):
    text = TRACER["as_text"](TRACER["trace"](NetworkConfig.encoder))
    again, channels = encoder.from_graph(json.loads(text))
    again.load_state_dict(timms.state_dict())
    assert channels == timms.feature_info.channels()
    assert_same_features(again, timms)


@pytest.mark.parametrize("name", [NetworkConfig.encoder, "test_convnext"])
def test_a_users_own_weights_work_with_any_encoder(name, tmp_path):
    trained = LevellingModel(UprightNetwork(NetworkConfig(name))).half().float().eval()
    trained.save(tmp_path / "own.safetensors")
    loaded = load_model(tmp_path / "own.safetensors")
    images = torch.randn(1, 3, 64, 128)
    torch.testing.assert_close(loaded.network.encoder(images), trained.network.encoder(images))
