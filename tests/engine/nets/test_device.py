import pytest
import torch

from upright360.engine.errors import UprightError
from upright360.engine.nets.device import choose_device


@pytest.mark.parametrize("driver_works", [True, False])
def test_a_card_is_chosen_only_if_its_driver_works(monkeypatch, driver_works):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: driver_works)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    assert choose_device().type == ("cuda" if driver_works else "cpu")
    choices = "cpu, cuda, cuda:0, cuda:1" if driver_works else "cpu"
    with pytest.raises(UprightError, match=f"one of: {choices}[.]"):
        choose_device("cuda:2")
