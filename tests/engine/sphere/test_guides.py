import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from upright360.engine.sphere.guides import Guide, solve, with_elevation
from upright360.engine.sphere.tilt import LEVEL, Tilt

tilts = st.builds(Tilt.from_angles, st.floats(-90, 90), st.floats(-180, 180))
bearings = st.floats(-180, 180)


def seen(tilt, bearing_deg, elevation_deg):
    """Where a tilted camera sees a direction of the level world."""
    bearing, elevation = math.radians(bearing_deg), math.radians(elevation_deg)
    flat = math.cos(elevation)
    world = [flat * math.sin(bearing), flat * math.cos(bearing), math.sin(elevation)]
    return tuple(tilt.matrix.T @ world)


def vertical(tilt, bearing_deg):
    return Guide((seen(tilt, bearing_deg, -15), seen(tilt, bearing_deg, 25)))


def on_horizon(tilt, bearing_deg):
    return Guide((seen(tilt, bearing_deg, 0),))


@given(tilts, bearings, st.floats(15, 165), st.sampled_from([vertical, on_horizon]))
def test_two_guides_give_the_tilt(tilt, bearing, apart, guide):
    start = Tilt.from_vector(seen(tilt, 40, 30))
    solution = solve([guide(tilt, bearing), guide(tilt, bearing + apart)], start)
    assert solution.fixed_axes == 2
    assert solution.tilt.angle_to(tilt) < 1e-6
    assert solution.misfit_deg < 1e-6


def test_a_vertical_and_a_horizon_point_work_together():
    tilt = Tilt.from_angles(12, -7)
    assert solve([vertical(tilt, 30), on_horizon(tilt, 30)], LEVEL).tilt.angle_to(tilt) < 1e-6


@pytest.mark.parametrize("places", [[0], [0, 180], [-2, 2]])
def test_guides_in_one_plane_fix_one_axis_and_leave_the_other(places):
    tilt = Tilt.from_angles(0, 8)
    solution = solve([vertical(tilt, place) for place in places], Tilt.from_angles(5, 0))
    assert solution.fixed_axes == 1
    assert solution.tilt.roll_deg == pytest.approx(8, abs=0.01)
    assert solution.tilt.pitch_deg == pytest.approx(5, abs=0.1)


def test_guides_that_disagree_say_by_how_much():
    guides = [on_horizon(LEVEL, 90), Guide((seen(LEVEL, 0, 1),)), Guide((seen(LEVEL, 180, 1),))]
    assert solve(guides, LEVEL).misfit_deg == pytest.approx(1)


def test_nothing_to_go_on_changes_nothing():
    start, point = Tilt.from_angles(3, 4), seen(LEVEL, 0, 0)
    for guides in ([], [Guide((point, point))]):
        solution = solve(guides, start)
        assert solution.fixed_axes == 0
        assert solution.tilt.angle_to(start) < 1e-9


def test_a_horizon_point_at_the_zenith_still_gives_a_tilt():
    assert solve([Guide((LEVEL.up,))], LEVEL).tilt.angle_to(LEVEL) == pytest.approx(90)


@given(tilts, bearings, st.floats(-80, 80), st.floats(-80, 80))
def test_with_elevation_moves_no_further_than_it_must(tilt, bearing, before, after):
    direction = np.array(seen(tilt, bearing, before))
    moved = with_elevation(tilt, direction, after)
    assert math.degrees(math.asin(moved.vector @ direction)) == pytest.approx(after, abs=1e-6)
    assert moved.angle_to(tilt) == pytest.approx(abs(after - before), abs=1e-6)
