from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import scenes
from tests.engine.sphere.test_guides import seen
from upright360.engine.sphere.guides import Guide
from upright360.engine.sphere.projection import WHOLE, Crop
from upright360.engine.sphere.snap import snapped
from upright360.engine.sphere.tilt import LEVEL, Tilt

TILT = Tilt.from_angles(7, -5)
WIDTH = 1024
PIXEL_DEG = 360 / WIDTH
slips = st.floats(-2.5, 2.5)


def halvings(pixels):
    pixels = np.rint(pixels).clip(0, 255).astype("u1")
    return [cv2.resize(pixels, None, None, k, k, cv2.INTER_AREA) for k in (1, 0.5, 0.25)]


@cache
def walls():
    """Grainy, with upright edges due north and south, a level one all round, and a blot."""
    east, north, up = np.moveaxis(scenes.world_directions(WIDTH, TILT), -1, 0)[..., None]
    right, sky = (np.clip(0.5 + np.degrees(side) / PIXEL_DEG / 2, 0, 1) for side in (east, up))
    pixels = 70 + right * [50, -10, -40] + sky * 60
    pixels[(np.hypot(east - 0.01, up - 0.3) < 0.04)[..., 0] & (north[..., 0] > 0)] = 250
    return halvings(pixels + np.random.default_rng(0).normal(0, 3, pixels.shape))


def in_world(guide):
    return np.array(guide.points) @ TILT.matrix.T


@given(st.sampled_from([0, 180]), slips, slips)
def test_a_vertical_lands_on_its_edge_to_a_fraction_of_a_pixel(bearing, low, high):
    drawn = Guide((seen(TILT, bearing + low, -20), seen(TILT, bearing + high, 35)))
    ends = in_world(snapped(drawn, walls(), WHOLE, 5, LEVEL))
    assert np.degrees(np.abs(ends[:, 0])).max() < 0.15 * PIXEL_DEG
    assert np.degrees(np.arcsin(ends[:, 2])) == pytest.approx([-20, 35], abs=0.3)


@given(st.floats(30, 150), slips)
def test_a_horizon_point_lands_on_the_horizon(bearing, slip):
    (point,) = in_world(snapped(Guide((seen(TILT, bearing, slip),)), walls(), WHOLE, 5, LEVEL))
    assert np.degrees(abs(point[2])) < 0.15 * PIXEL_DEG


def test_a_partial_panorama_is_read_where_it_lies():
    part = [copy[len(copy) // 4 :, copy.shape[1] // 4 :] for copy in walls()]
    drawn = Guide((seen(TILT, 1, -20), seen(TILT, -1, 10)))
    ends = in_world(snapped(drawn, part, Crop(0.25, 0.25, 0.75, 0.75), 3, LEVEL))
    assert np.degrees(np.abs(ends[:, 0])).max() < 0.15 * PIXEL_DEG


@pytest.mark.parametrize("bearing", [10, 60, 120])
def test_with_no_edge_in_reach_nothing_snaps(bearing):
    drawn = Guide((seen(TILT, bearing, -20), seen(TILT, bearing, 35)))
    noise = cv2.GaussianBlur(np.random.default_rng(1).normal(128, 150, (512, 1024, 3)), (0, 0), 1.5)
    for copies in (walls(), halvings(noise)):
        assert snapped(drawn, copies, WHOLE, 3, LEVEL) is None


def test_a_guide_of_no_length_and_a_horizon_point_overhead_do_not_snap():
    for points in ([seen(TILT, 0, 5)] * 2, [LEVEL.up]):
        assert snapped(Guide(tuple(points)), walls(), WHOLE, 3, LEVEL) is None
