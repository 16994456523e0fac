import numpy as np
import pytest
import torch

from tests import scenes
from upright360.engine.sphere.tilt import Tilt
from upright360.engine.upright.constraints import constraints_of
from upright360.engine.upright.line_fit import stack
from upright360.engine.upright.model import load_model
from upright360.engine.upright.segments import Segments, find_segments
from upright360.resources import LEVELLING_WEIGHTS

TILT = Tilt.from_angles(1.5, -2)
PRIOR = 4 * torch.eye(2)[None]


@pytest.fixture(scope="module")
def fit():
    line_fit = load_model(LEVELLING_WEIGHTS).line_fit.requires_grad_(False)
    return lambda segments: line_fit(stack([constraints_of(segments)]), PRIOR)


@pytest.fixture(scope="module")
def segments():
    return find_segments(scenes.room(1024, TILT), np.eye(3))


def error_deg(belief):
    return np.linalg.norm(belief.mean[0].numpy() - np.degrees(TILT.up[:2]))


def test_lines_mend_a_start_that_is_degrees_off(fit, segments):
    assert error_deg(fit(segments)) < 0.2


def test_horizontals_alone_hold_the_tilt_through_their_vanishing_points(fit, segments):
    flat = np.abs(np.cross(segments.starts, segments.ends) @ TILT.vector) > 0.02
    horizontals = Segments(segments.starts[flat], segments.ends[flat], segments.appearance[flat])
    assert error_deg(fit(horizontals)) < 0.6


def test_no_lines_leave_the_prior_as_it_was(fit):
    belief = fit(find_segments(np.full((512, 1024, 3), 90, np.uint8), np.eye(3)))
    assert not belief.mean.any()
    assert belief.covariance == pytest.approx(PRIOR, abs=1e-4)
