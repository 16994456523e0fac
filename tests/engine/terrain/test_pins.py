import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from upright360.engine.errors import UprightError
from upright360.engine.jobs.adjustment import CODECS
from upright360.engine.sphere.projection import Cylinder, Equirect, Perspective
from upright360.engine.sphere.tilt import Tilt
from upright360.engine.terrain.orientation import Orientation, bearing_and_elevation
from upright360.engine.terrain.pins import Pin, solve_pins
from upright360.engine.terrain.scene import camera_for

GUESS = Perspective(400, 300, 50)


def pins_of(truth, places):
    camera = camera_for(truth, 400, 300)
    rays = [truth.matrix @ camera.directions(x * 400 - 0.5, y * 300 - 0.5) for x, y in places]
    angles = [np.degrees(bearing_and_elevation(ray)) for ray in rays]
    return [Pin(*place, *angle) for place, angle in zip(places, angles, strict=True)]


@given(st.floats(0, 360), st.floats(-60, 60), st.floats(-180, 180), st.floats(3, 120))
def test_two_pins_give_all_four_angles(heading, pitch, roll, fov):
    truth = Orientation(heading, Tilt.from_angles(pitch, roll), fov)
    found = solve_pins(pins_of(truth, [(0.2, 0.4), (0.7, 0.3)]), GUESS).orientation
    assert found.angle_to(truth) < 0.01
    assert found.hfov_deg == pytest.approx(fov, rel=1e-3)


def test_two_pins_on_one_side_of_a_wide_photo_keep_the_nearer_lens():
    """Both lenses would put these pins that far apart."""
    pins = pins_of(Orientation(10, hfov_deg=100), [(0.8, 0.5), (0.95, 0.5)])
    for guess, nearer in ((90, 100), (119, 114.5)):
        found = solve_pins(pins, Perspective(400, 300, guess))
        assert found.orientation.hfov_deg == pytest.approx(nearer, abs=0.1)


def test_a_panorama_has_no_field_of_view():
    truth = Orientation(200, Tilt.from_angles(10, -20))
    found = solve_pins(pins_of(truth, [(0.1, 0.4), (0.4, 0.5)]), Equirect(400, 300)).orientation
    assert found.hfov_deg is None
    assert found.angle_to(truth) < 1e-4


def test_a_wrong_pin_misses_most():
    pins = pins_of(Orientation(10, hfov_deg=50), [(0.1, 0.4), (0.9, 0.3), (0.3, 0.6), (0.5, 0.5)])
    pins[3] = Pin(0.5, 0.5, 10, 3)
    assert np.argmax(solve_pins(pins, GUESS).misses_deg) == 3


@pytest.mark.parametrize("places", [[(0.5, 0.5)], [(0.5, 0.5), (0.501, 0.5)]])
def test_too_few_or_too_close(places):
    with pytest.raises(UprightError):
        solve_pins(pins_of(Orientation(hfov_deg=50), places), GUESS)


def test_pins_find_the_span_of_a_sweep():
    truth, true = Orientation(200, Tilt.from_angles(2, -3)), Cylinder.of(900, 300, 170, 0.6)
    places = np.array([(0.1, 0.4), (0.5, 0.3), (0.9, 0.5)])
    rays = true.directions(*(places * (900, 300) - 0.5).T) @ truth.matrix.T
    pins = [
        Pin(*at, *np.degrees(bearing_and_elevation(ray)))
        for at, ray in zip(places, rays, strict=True)
    ]
    found = solve_pins(pins, Cylinder.of(900, 300, 220, 0.6)).orientation
    assert found.angle_to(truth) < 0.01
    assert (found.sweep.span_deg, found.sweep.horizon) == pytest.approx((170, 0.6), abs=0.01)
    write, read = CODECS["orientation"]
    assert read(json.loads(json.dumps(write(found)))) == found
