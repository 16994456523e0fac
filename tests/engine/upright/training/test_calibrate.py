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


def test_a_cue_that_only_echoes_its_start_gets_no_credit():
    starts = map(Tilt.from_vector, ups_at(np.random.default_rng(0).normal(size=(150, 2)), LEVEL))
    trials = [Trial([votes_for(start, 1)], LEVEL, 0.1, start) for start in starts]
    shape = fit_doubts(trials)["network"].shape(np.eye(2), np.zeros((2, 2)))
    assert np.sqrt(shape[0, 0]) > 3


def test_a_cue_that_errs_more_in_wild_scenes_is_doubted_only_there():
    rng, trials = np.random.default_rng(0), []
    for wildness, error_deg in [(0.2, 0.3), (2, 1.5)] * 80:
        found = Tilt.from_vector(ups_at(rng.normal(0, error_deg, 2), LEVEL))
        trials.append(Trial([votes_for(found, 0.3).weighed(wildness=wildness)], LEVEL, 0.05))
    shapes = fit_doubts(trials)["network"].shape(np.array([0.09 * np.eye(2)] * 2), 0, [0.2, 2])
    assert np.sqrt(shapes[:, 0, 0]) == pytest.approx([0.3, 1.5], rel=0.3)
