import pytest
import torch

from upright360.engine.errors import UprightError
from upright360.engine.nets import learning
from upright360.engine.nets.learning import Run


def fit(folder, seed=1, stop_at=None):
    torch.manual_seed(0)
    model, taken = torch.nn.Linear(2, 1), []

    def step(number, rng):
        if number == stop_at:
            raise KeyboardInterrupt
        taken.append(number)
        inputs = torch.tensor(rng.normal(size=(8, 2)), dtype=torch.float32)
        loss = (model(inputs)[:, 0] - inputs.sum(1)).square().mean()
        return loss, loss.item()

    Run(folder, seed).optimise("toy", model, torch.optim.Adam(model.parameters(), 0.1), 20, step)
    return model.weight, taken


def test_a_resumed_run_equals_an_unbroken_one(tmp_path, monkeypatch):
    monkeypatch.setattr(learning, "_SECONDS_BETWEEN_CHECKPOINTS", -1)
    with pytest.raises(KeyboardInterrupt):
        fit(tmp_path / "broken", stop_at=7)
    resumed, taken = fit(tmp_path / "broken")
    assert taken == list(range(7, 20))
    assert torch.equal(resumed, fit(tmp_path / "whole")[0])
    assert not torch.equal(resumed, fit(tmp_path / "other", seed=2)[0])


def test_a_damaged_checkpoint_is_reported_and_kept(tmp_path):
    (tmp_path / "toy.checkpoint").write_text("not a checkpoint")
    with pytest.raises(UprightError, match=r"toy\.checkpoint is damaged"):
        fit(tmp_path)
    assert (tmp_path / "toy.checkpoint").read_text() == "not a checkpoint"
