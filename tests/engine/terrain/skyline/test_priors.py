import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from upright360.engine.sphere.tilt import heading_matrix
from upright360.engine.terrain.orientation import Eye
from upright360.engine.terrain.skyline.belief import Belief
from upright360.engine.terrain.skyline.evidence import EdgePoints, Surface
from upright360.engine.terrain.skyline.fit import Fit, zoom_of
from upright360.engine.terrain.skyline.priors import Hints, Priors

POINTS = np.ones((500, 9))
EVIDENCE = EdgePoints(POINTS, POINTS, 2 / 512, Surface.PLANE, 0.75)
PHONE = Hints(likely_fov_deg=70, compass_deg=100)


def fit(heading_deg, score, fov_deg=70, east_m=0):
    zoom, firm = zoom_of(fov_deg, Surface.PLANE), np.eye(5) * 1e7
    return Fit(heading_matrix(heading_deg), zoom, 0, Eye(east_m), score, firmness=firm)


def belief(hints, *fits):
    return Belief(list(fits), Priors(hints, Surface.PLANE), EVIDENCE, 0.25)


def test_the_tags_settle_what_the_skyline_leaves_open():
    fits = fit(104, 0.5), fit(250, 0.55, 10), fit(300, 0.5)
    assert "Another direction" in belief(Hints(), *fits).doubts[0]
    assert belief(PHONE, *fits).best is fits[0]
    assert not belief(PHONE, *fits).doubts


@given(st.floats(0, 360), st.floats(15, 100))
def test_a_clear_skyline_overrules_any_compass_and_any_crop(compass_deg, fov_deg):
    clear, chance = fit(compass_deg + 140, 0.7, fov_deg), fit(compass_deg, 0.3)
    found = belief(Hints(likely_fov_deg=70, compass_deg=compass_deg), clear, chance)
    assert found.best is clear
    assert not found.doubts


def test_agreeing_with_the_tags_is_no_match():
    assert "Little of the skyline" in belief(PHONE, fit(100, 0.2), fit(200, 0.19)).doubts[0]


def test_the_uncertainty_takes_in_other_positions_that_fit():
    moved = [
        fit(100 + metres / 150, 0.5 + metres / 8000, east_m=metres) for metres in range(0, 900, 150)
    ]
    assert belief(PHONE, moved[0]).uncertainty_deg < 0.5
    assert belief(PHONE, *moved).uncertainty_deg == pytest.approx(4, abs=1.5)
    assert "check the position" in belief(PHONE, *moved).doubts[0]
