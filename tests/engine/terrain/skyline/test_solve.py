from dataclasses import replace

import numpy as np
import pytest

from tests.terrains import (
    HOME,
    from_origin,
    mountain_heights,
    shoot,
    write_analytic,
    write_mountains,
    write_raster,
)
from upright360.engine.errors import Cancelled, UprightError
from upright360.engine.sphere.projection import Crop, Perspective
from upright360.engine.sphere.tilt import Tilt
from upright360.engine.terrain.dem import Dem
from upright360.engine.terrain.orientation import Eye, Orientation
from upright360.engine.terrain.skyline.priors import Hints
from upright360.engine.terrain.skyline.solve import Solver
from upright360.engine.terrain.skyline.weights import EdgeWeights
from upright360.engine.terrain.training.synthetic import photograph

WEIGHTS = EdgeWeights.load()
POSE = Orientation(123, Tilt.from_angles(18, -4), 45)


def aimed(ground, heading_deg, roll_deg, fov_deg):
    pitch_deg = np.degrees(ground.horizon(count=360).skyline_rad[heading_deg]) - fov_deg / 10
    return Orientation(heading_deg, Tilt.from_angles(pitch_deg, roll_deg), fov_deg)


@pytest.mark.parametrize(
    ("heading", "roll", "fov", "size", "seed"),
    [(359, 12, 15, (384, 512), None), (180, -3, 115, (800, 450), None), (70, 2, 50, (512, 384), 5)],
)
def test_a_photo_comes_back_without_its_field_of_view(
    mountains, ground, heading, roll, fov, size, seed
):
    truth, steps = aimed(ground, heading, roll, fov), []
    answer = Solver(ground, WEIGHTS, progress=steps.append).photo(
        shoot(mountains, truth, size, seed)
    )
    assert answer.orientation.angle_to(truth) < 0.5
    assert answer.orientation.hfov_deg == pytest.approx(fov, rel=0.02)
    assert not answer.needs_review
    assert answer.orientation.eye == Eye()
    assert all(c.orientation.angle_to(answer.orientation) >= 5 for c in answer.candidates[1:])
    assert len(answer.candidates) == 5
    assert steps == sorted(steps)
    assert steps[-1] == 1


def test_a_position_that_is_250_m_off_is_found(mountains, ground):
    truth = Orientation(123, POSE.tilt, 70, Eye(150, 200))
    found = Solver(ground, WEIGHTS).photo(shoot(mountains, truth)).orientation
    assert found.angle_to(truth) < 0.7
    assert np.hypot(found.eye.east_m - 150, found.eye.north_m - 200) < 100


def test_a_position_that_is_600_m_off_is_within_the_uncertainty(tmp_path):
    """Among distant peaks, many positions fit nearly as well."""
    far = write_raster(tmp_path / "a.tif", mountain_heights() * 2, from_origin(7.5, 47.5, 1 / 200))
    ground = Dem(far).around(HOME)
    solver, truth = Solver(ground, WEIGHTS, Hints(40)), aimed(ground, 0, 0, 40)
    placed = solver.photo(shoot(far, truth))
    assert not placed.needs_review
    answer = solver.photo(shoot(far, replace(truth, eye=Eye(600, 0))))
    assert answer.orientation.angle_to(truth) < answer.uncertainty_deg
    assert answer.uncertainty_deg > placed.uncertainty_deg


def test_near_ridges_are_matched_where_haze_hides_the_skyline(tmp_path):
    heights = mountain_heights() * np.where(np.hypot(*np.ogrid[-200:200, -200:200]) > 140, 4, 1)
    corner = from_origin(HOME.longitude - 1 / 6, HOME.latitude + 1 / 6, 1 / 1200)
    ground = Dem(write_raster(tmp_path / "a.tif", heights.astype(np.int16), corner)).around(HOME)
    truth, camera = Orientation(0, Tilt.from_angles(12, 0), 40), Perspective(512, 384, 40)
    relief = ground.relief_for(camera, truth)
    relief.maps[relief.distance_m > 12_000] = 0
    pixels = photograph(relief, camera, truth, np.random.default_rng(0), weather=False).pixels
    answer = Solver(ground, WEIGHTS, Hints(40)).photo(pixels)
    assert answer.orientation.angle_to(truth) < 0.5
    assert not answer.needs_review


def test_an_altitude_lifts_the_eye_of_a_drone(mountains, ground):
    truth = Orientation(123, Tilt.from_angles(0, 0), 70, Eye(0, 0, 500))
    hints = Hints(70, altitude_m=ground.height_m(0, 0) + 500)
    found = Solver(ground, WEIGHTS, hints).photo(shoot(mountains, truth)).orientation
    assert found.angle_to(truth) < 0.3
    assert found.hfov_deg == pytest.approx(70)


def test_wrong_tags_do_no_harm(mountains, ground):
    hints = Hints(likely_fov_deg=70, compass_deg=300, altitude_m=2500)
    answer = Solver(ground, WEIGHTS, hints).photo(shoot(mountains, POSE))
    assert answer.orientation.angle_to(POSE) < 0.3


def test_a_photo_of_other_mountains_is_marked_for_review(ground, tmp_path):
    elsewhere = shoot(write_mountains(tmp_path, seed=1), POSE)
    assert Solver(ground, WEIGHTS).photo(elsewhere).needs_review


@pytest.mark.parametrize(("pitch", "roll", "rows"), [(14, -21, 1024), (20, 65, 1024), (3, 2, 400)])
def test_a_panorama_comes_back_within_a_third_of_a_degree(mountains, ground, pitch, roll, rows):
    truth, top = Orientation(250, Tilt.from_angles(pitch, roll)), (1024 - rows) // 2
    pixels = shoot(mountains, truth, (2048, 1024))[top : top + rows]
    answer = Solver(ground, WEIGHTS).panorama(pixels, Crop(0, top / 1024, 1, rows / 1024))
    assert answer.orientation.angle_to(truth) < 0.3
    assert not answer.needs_review


@pytest.mark.parametrize("shape", [(300, 400, 3), (1, 1, 3), (2, 900, 3)])
def test_fog_has_no_skyline(ground, shape):
    with pytest.raises(UprightError, match="No skyline"):
        Solver(ground, WEIGHTS).photo(np.full(shape, 200, np.uint8))


def test_flat_land_is_named(tmp_path, mountains):
    flat = Dem(write_analytic(tmp_path / "flat.tif", lambda e, n: 0 * e + 20, cells=200))
    with pytest.raises(UprightError, match="flat"):
        Solver(flat.around(HOME), WEIGHTS).photo(shoot(mountains, POSE))


def test_cancelling(mountains, ground):
    with pytest.raises(Cancelled):
        Solver(ground, WEIGHTS, cancelled=lambda: True).photo(shoot(mountains, POSE))


def test_a_file_that_is_not_edge_weights(tmp_path):
    (tmp_path / "a.safetensors").write_text("nothing")
    with pytest.raises(UprightError, match="damaged"):
        EdgeWeights.load(tmp_path / "a.safetensors")
