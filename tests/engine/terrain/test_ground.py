"""The renderer, against terrain whose view is known in closed form."""

import numpy as np
import pytest

from tests.terrains import HOME, hill, write_analytic
from upright360.engine.sphere.position import Position
from upright360.engine.sphere.projection import Crop, Equirect
from upright360.engine.terrain.dem import Dem
from upright360.engine.terrain.orientation import Eye

APPARENT_RADIUS_M = 6_371_000 / (1 - 0.13)


def seen_at_deg(height_m, eye_m, distance_m):
    return np.degrees(
        np.arctan((height_m - eye_m) / distance_m - distance_m / 2 / APPARENT_RADIUS_M)
    )


@pytest.mark.parametrize(
    ("centre", "crs", "cell"),
    [
        (HOME, "EPSG:4326", 1 / 1200),
        (Position(-68, -70), "EPSG:4326", 1 / 800),
        (Position(60, 11.9), "EPSG:32632", 60),  # grid north is 2.5° from true north here
        (Position(37, -119), "EPSG:5070", 60),  # and 14° here
    ],
)
def test_a_hill_stands_at_its_true_bearing_and_elevation(tmp_path, centre, crs, cell):
    shape = hill(3000, 4000, 1000)
    path = write_analytic(tmp_path / "hill.tif", shape, centre, crs, cell, 250)
    horizon = Dem(path).around(centre).horizon()
    along = np.arange(300, 7000.0)
    expected = seen_at_deg(shape(0.6 * along, 0.8 * along), 5, along).max()
    weights = np.maximum(horizon.skyline_rad - 0.1, 0)
    bearing_deg = np.degrees(np.average(horizon.bearings_rad, weights=weights))
    assert bearing_deg == pytest.approx(36.87, abs=0.02)
    assert np.degrees(horizon.skyline_rad.max()) == pytest.approx(expected, abs=0.03)


def test_the_sea_horizon_dips_by_curvature_less_refraction(tmp_path):
    path = write_analytic(tmp_path / "sea.tif", lambda e, n: 0 * e, cell=0.01, cells=330)
    elevation, _, distance = Dem(path).around(HOME).horizon(Eye(0, 0, 500), 36).crests[:, 0].T
    assert elevation == pytest.approx(-np.sqrt(2 * 500 / APPARENT_RADIUS_M), rel=1e-3)
    assert distance == pytest.approx(np.sqrt(2 * 500 * APPARENT_RADIUS_M), rel=0.02)


def test_a_nearer_hill_is_a_ridge_and_has_its_own_depth(tmp_path):
    near, far = hill(0, 2000, 200, 400), hill(0, 9000, 2000, 2000)
    path = write_analytic(tmp_path / "two.tif", lambda e, n: near(e, n) + far(e, n), cells=300)
    ground = Dem(path).around(HOME)
    assert ground.horizon().crests[0, :2, 2] == pytest.approx([8770, 1960], abs=50)
    relief = ground.relief(Equirect(3, 40, Crop(0.499, 70 / 180, 0.002, 20 / 180)))
    distance, height = relief.maps[:, 1, :2].T
    elevations = 20 - 0.5 * (np.arange(40) + 0.5)
    on_hills = (elevations < 12.5) & (elevations > 0.5)
    assert not distance[elevations > 13].any()
    drawn = seen_at_deg(height[on_hills], 5, distance[on_hills])
    assert drawn == pytest.approx(elevations[on_hills], abs=0.05)
    assert len(np.unique(relief.shaded()[:, 1], axis=0)) > 15


def test_skipping_hidden_ground_loses_no_peak(ground):
    horizon, along = ground.horizon(count=24), np.arange(300, 24_000, 10.0)
    for bearing, elevation in zip(horizon.bearings_rad, horizon.skyline_rad, strict=True):
        heights = np.array(
            [ground.height_m(d * np.sin(bearing), d * np.cos(bearing)) for d in along]
        )
        expected = np.nanmax(seen_at_deg(heights, ground.height_m(0, 0) + 5, along))
        assert np.degrees(elevation) == pytest.approx(expected, abs=0.03)


def test_the_skylines_slope_is_its_derivative(ground):
    horizon = ground.horizon()
    measured = np.gradient(horizon.skyline_rad, horizon.step_rad)
    assert np.median(np.abs(measured - horizon.crests[:, 0, 1])) < 0.04 < measured.std() / 5
