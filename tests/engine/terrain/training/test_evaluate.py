import json

import numpy as np
import pytest

from upright360.engine.errors import UprightError
from upright360.engine.terrain.skyline.weights import SHIPPED
from upright360.engine.terrain.training import evaluate
from upright360.engine.terrain.training.posed import PosedSet

ROW = {"file": "Ö.jpg", "lat": 46.5, "lon": 8.5, "yaw": 1, "pitch": 2, "roll": 3, "hfov": 40}


def test_the_area_is_that_under_the_error_curve():
    errors = [0.5, 3, 30, 180]
    summary = evaluate.Summary.of("a", [evaluate.Trial("a", e, e, e < 10, 5, 1) for e in errors])
    curve = np.mean(np.array(errors)[:, None] <= np.linspace(0, 180, 10_000), axis=0)
    assert summary.area == pytest.approx(curve.mean(), abs=1e-3)
    assert (summary.within[1], summary.accepted, summary.accepted_over_2_deg) == (1, 2, 1)
    assert summary.within_uncertainty == 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_manifest_as_windows_saves_it(tmp_path, mountains, encoding):
    text = json.dumps(ROW, ensure_ascii=False) + "\r\n\r\n"
    (tmp_path / "manifest.jsonl").write_bytes(text.encode(encoding))
    (photo,) = PosedSet.read(tmp_path, mountains).photos
    assert (photo.path.name, photo.truth.hfov_deg) == ("Ö.jpg", 40)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no photos"),
        ("[1]", "line 1"),
        (json.dumps(ROW | {"hfov": 0}), "line 1"),
        (json.dumps(ROW | {"lat": 3.5}), "N03E008"),
    ],
)
def test_a_bad_manifest_names_the_cause(tmp_path, mountains, text, cause):
    (tmp_path / "manifest.jsonl").write_text(text)
    with pytest.raises(UprightError, match=cause):
        PosedSet.read(tmp_path, mountains)


@pytest.mark.real_files
def test_real_photos_with_the_shipped_weights(shared):
    """A guard against regressions, not a measure: the weights learnt from these photos."""
    posed = PosedSet.read(shared / "terrain" / "photos", shared / "terrain" / "dem" / "N27E086.hgt")
    cases = list(evaluate.real_cases(PosedSet(posed.photos[7::12], posed.dem)))
    leaks = []
    method = evaluate.skyline_method([SHIPPED], lambda: leaks.append(1))
    for trial in evaluate.run_trials(cases, method, 0, np.random.default_rng(0)):
        assert trial.error_deg < 1
        assert trial.is_accepted
    assert len(leaks) == 3
