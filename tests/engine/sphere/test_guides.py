import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from upright360.engine.sphere.guides import Guide, hold_of, with_elevation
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


@given(tilts, bearings, st.floats(33, 147), st.sampled_from([vertical, on_horizon]))
def test_two_guides_give_the_tilt(tilt, bearing, apart, guide):
    guides = [guide(tilt, bearing), guide(tilt, bearing + apart)]
    hold = hold_of(guides)
    assert (hold.fixed_axes, hold.weak_gain) == (2, None)
    found = hold.nearest(Tilt.from_vector(seen(tilt, 40, 30)))
    assert found.angle_to(tilt) < 1e-6
    assert max(guide.miss_deg(found) for guide in guides) < 1e-6


def test_a_vertical_and_a_horizon_point_work_together():
    tilt = Tilt.from_angles(12, -7)
    assert hold_of([vertical(tilt, 30), on_horizon(tilt, 30)]).nearest(LEVEL).angle_to(tilt) < 1e-6


@pytest.mark.parametrize("places", [[0], [0, 180], [-2, 2]])
def test_guides_in_one_plane_fix_one_axis_and_leave_the_other(places):
    hold = hold_of([vertical(Tilt.from_angles(0, 8), place) for place in places])
    assert (hold.fixed_axes, hold.weak_gain) == (1, None)
    found = hold.nearest(Tilt.from_angles(5, 0))
    assert found.roll_deg == pytest.approx(8, abs=0.01)
    assert found.pitch_deg == pytest.approx(5, abs=0.1)


@pytest.mark.parametrize("second", [12, -168])
def test_guides_that_hold_an_axis_weakly_do_not_move_it(second):
    guides = [vertical(LEVEL, -12), vertical(Tilt.from_angles(0, 3), second)]
    exact = Tilt.from_vector(np.cross(*(guide.level_direction for guide in guides)))
    swing_deg = min(exact.angle_to(LEVEL), 180 - exact.angle_to(LEVEL))
    hold = hold_of(guides)
    assert swing_deg > 7
    assert hold.fixed_axes == 1
    assert hold.weak_gain == pytest.approx(swing_deg / guides[1].miss_deg(LEVEL), rel=0.05)
    assert abs(hold.nearest(LEVEL).pitch_deg) < 0.1


def test_each_guide_says_how_far_off_it_is():
    guides = [on_horizon(LEVEL, 90), Guide((seen(LEVEL, 0, 1),)), Guide((seen(LEVEL, 180, 1),))]
    found = hold_of(guides).nearest(LEVEL)
    assert [guide.miss_deg(found) for guide in guides] == pytest.approx([0, 1, 1], abs=1e-9)


def test_nothing_to_go_on_changes_nothing():
    start, point = Tilt.from_angles(3, 4), seen(LEVEL, 0, 0)
    for guides in ([], [Guide((point, point))]):
        assert hold_of(guides).fixed_axes == 0
        assert hold_of(guides).nearest(start).angle_to(start) < 1e-9


def test_a_horizon_point_at_the_zenith_still_gives_a_tilt():
    assert hold_of([Guide((LEVEL.up,))]).nearest(LEVEL).angle_to(LEVEL) == pytest.approx(90)


@given(tilts, bearings, st.floats(-80, 80), st.floats(-80, 80))
def test_with_elevation_moves_no_further_than_it_must(tilt, bearing, before, after):
    direction = np.array(seen(tilt, bearing, before))
    moved = with_elevation(tilt, direction, after)
    assert math.degrees(math.asin(moved.vector @ direction)) == pytest.approx(after, abs=1e-6)
    assert moved.angle_to(tilt) == pytest.approx(abs(after - before), abs=1e-6)
