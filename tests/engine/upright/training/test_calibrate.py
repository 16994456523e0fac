import numpy as np
import pytest

from tests.estimates import votes_for
from upright360.engine.sphere.tilt import LEVEL, Tilt
from upright360.engine.upright.cloud import ups_at
from upright360.engine.upright.training.calibrate import Trial, fit_doubts


@pytest.mark.parametrize(("error_deg", "label_deg"), [(1.2, 0.1), (0.4, 0.5)])
def test_a_cue_is_doubted_for_its_own_error_and_not_for_the_labels(error_deg, label_deg):
    rng = np.random.default_rng(0)

    def near_level(spread_deg, tail):
        return Tilt.from_vector(
            ups_at(spread_deg * rng.normal(size=2) / np.sqrt(rng.chisquare(tail) / tail), LEVEL)
        )

    trials = [
        Trial([votes_for(near_level(error_deg, 5), 0.5)], near_level(label_deg, 6), label_deg)
        for _ in range(150)
    ]
    shape = fit_doubts(trials)["network"].shape(0.25 * np.eye(2), np.zeros((2, 2)))
    assert np.sqrt(shape[0, 0]) == pytest.approx(error_deg, rel=0.25)
