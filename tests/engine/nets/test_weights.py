import pytest
import torch
from safetensors import safe_open
from safetensors.torch import save_file

from upright360.engine.errors import UprightError
from upright360.engine.nets.weights import load_weights, save_weights
from upright360.resources import FOLDER


def load(path, kind="toy"):
    return load_weights(path, kind, lambda facts: torch.nn.Linear(facts["inputs"], 2))


@pytest.fixture
def saved(tmp_path):
    model = torch.nn.Linear(3, 2)
    save_weights(tmp_path / "w.safetensors", "toy", model, {"inputs": 3})
    return tmp_path / "w.safetensors", model


def test_weights_come_back_at_half_precision(saved):
    path, model = saved
    assert torch.equal(load(path).weight, model.weight.half().float())


def test_what_cannot_be_loaded_is_named(saved, tmp_path):
    path, model = saved
    with pytest.raises(UprightError, match="does not hold upright360 other weights"):
        load(path, "other")
    with pytest.raises(UprightError, match="no such file"):
        load(tmp_path / "absent")
    (tmp_path / "short").write_bytes(path.read_bytes()[:-5])
    with pytest.raises(UprightError, match="short is damaged"):
        load(tmp_path / "short")
    save_weights(path, "toy", model, {"inputs": 4})
    with pytest.raises(UprightError, match="damaged"):
        load(path)
    save_file({}, path, {"kind": "toy", "format_version": "2"})
    with pytest.raises(UprightError, match="newer upright360"):
        load(path)


def test_shipped_weights_fit_their_budget_and_carry_a_version():
    files = list(FOLDER.glob("*.safetensors"))
    assert 0 < sum(file.stat().st_size for file in files) <= 25e6
    for file in files:
        with safe_open(file, "np") as weights:
            expected = "2" if file.stem in ("levelling", "terrain_network") else "1"
            assert weights.metadata()["format_version"] == expected
