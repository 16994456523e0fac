import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from upright360.engine.sphere.tilt import LEVEL, Correction, Tilt

pitches, turns = st.floats(-90, 90), st.floats(-179.99, 179.99)


@given(pitches, turns)
def test_angles_come_back_even_at_the_poles(pitch, roll):
    tilt = Tilt.from_angles(pitch, roll)
    assert (tilt.pitch_deg, tilt.roll_deg) == pytest.approx((pitch, roll), abs=1e-9)


@given(pitches, turns)
def test_matrix_is_the_gpano_product(pitch, roll):
    p, r = np.radians([pitch, roll])
    about_x = np.array([[1, 0, 0], [0, np.cos(p), -np.sin(p)], [0, np.sin(p), np.cos(p)]])
    about_y = np.array([[np.cos(r), 0, np.sin(r)], [0, 1, 0], [-np.sin(r), 0, np.cos(r)]])
    assert Tilt.from_angles(pitch, roll).matrix == pytest.approx(about_x @ about_y, abs=1e-9)


def test_the_error_is_the_angle_between_up_vectors():
    assert Tilt.from_angles(3, 0).angle_to(Tilt.from_angles(-4, 0)) == pytest.approx(7)
    assert Tilt.from_angles(0, 180).angle_to(LEVEL) == pytest.approx(180)
    assert Tilt.from_angles(90, 10).angle_to(Tilt.from_angles(90, -70)) == pytest.approx(0)


def test_positive_yaw_takes_the_centre_from_the_right():
    assert Correction(yaw_deg=90).matrix @ (0, 1, 0) == pytest.approx((1, 0, 0))


def test_only_no_turn_is_the_identity():
    assert Correction(Tilt.from_angles(0, 0), 360).is_identity
    assert not Correction(Tilt.from_angles(0.01, 0)).is_identity
