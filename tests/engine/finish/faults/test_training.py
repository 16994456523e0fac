import cv2
import numpy as np
import pytest

from tests import scenes
from upright360.engine.finish.faults import judge
from upright360.engine.finish.faults.examples import examples
from upright360.engine.finish.faults.training import train


def test_the_judge_learns_and_numpy_agrees_with_torch(tmp_path, monkeypatch, request):
    grey, rng = cv2.cvtColor(scenes.photograph(), cv2.COLOR_RGB2GRAY), np.random.default_rng(0)
    found = [examples(grey, rng) for _ in range(3)]
    patches, labels = map(np.concatenate, zip(*found, strict=True))
    shipped = judge.log_odds(patches)
    assert np.median(shipped[labels]) > 0 > np.median(shipped[~labels])
    model = train(patches, labels, tmp_path / "judge.safetensors", steps=25)
    monkeypatch.setattr(judge, "STITCH_WEIGHTS", tmp_path / "judge.safetensors")
    request.addfinalizer(judge._weights.cache_clear)
    judge._weights.cache_clear()
    odds = judge.log_odds(patches)
    assert odds == pytest.approx(model(patches).detach().numpy(), abs=0.02)
    assert odds[labels].mean() > odds[~labels].mean() + 0.5
