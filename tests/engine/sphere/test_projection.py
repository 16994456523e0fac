import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from upright360.engine.sphere.projection import Crop, Equirect, Perspective

GRIDS = [
    Equirect(200, 100),
    Equirect(200, 100, Crop(0.1, 0.2, 0.5, 0.4)),
    Equirect(200, 100, Crop(0.8, 0.0, 0.4, 0.5)),
    Perspective(200, 100, 70),
]


@given(st.sampled_from(GRIDS), st.floats(0, 199), st.floats(0, 99))
def test_pixels_and_directions_are_inverses(grid, x, y):
    assert grid.pixels(grid.directions(x, y)) == pytest.approx((x, y), abs=1e-6)


def test_the_centre_looks_forward_with_x_right_and_z_up():
    grid = Equirect(360, 180)
    assert grid.directions([179.5, 269.5, 0], [89.5, 89.5, -0.5]) == pytest.approx(
        np.eye(3)[[1, 0, 2]]
    )


def test_a_perspective_spans_its_field_of_view_and_hides_what_is_behind():
    view = Perspective(100, 50, 90)
    assert view.directions(99.5, 24.5) == pytest.approx((0.5**0.5, 0.5**0.5, 0))
    assert np.isnan(view.pixels(np.array([0, -1.0, 0]))).all()
