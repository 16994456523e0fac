"""An elevation model in `level`, `estimate` and the API."""

import json
from dataclasses import replace

import numpy as np
import pytest

from tests import terrains
from tests.estimates import estimate_of, votes_for
from tests.terrains import HOME, save_tagged
from upright360.app.cli import main
from upright360.engine import (
    Elevation,
    Task,
    UprightError,
    estimate,
    level,
    level_many,
    read_picture,
)
from upright360.engine.sphere.projection import Equirect
from upright360.engine.sphere.tilt import Tilt
from upright360.engine.terrain.cue import Skyline
from upright360.engine.terrain.dem import Dem
from upright360.engine.terrain.orientation import Orientation
from upright360.engine.terrain.training import synthetic
from upright360.engine.upright.solve import solve

TRUTH = Orientation(250, Tilt.from_angles(5, -3))
MISLED = estimate_of(Tilt.from_angles(8, 1), 6)


class OnASlope:
    def estimate(self, picture, cancelled=None):
        return MISLED


@pytest.fixture(scope="module")
def dem(tmp_path_factory):
    return terrains.write_mountains(tmp_path_factory.mktemp("dem"))


@pytest.fixture(scope="module")
def pixels(dem):
    camera, rng = Equirect(1536, 768), np.random.default_rng(3)
    relief = Dem(dem).around(HOME).relief(Equirect(2048, 1024))
    shot = synthetic.before_clouds(synthetic.photograph(relief, camera, TRUTH, rng), rng)
    return synthetic.among_trees(shot, camera.all_directions() @ TRUTH.matrix.T, rng).pixels


def test_the_skyline_levels_a_slope_and_north_goes_to_the_middle(dem, pixels, tmp_path):
    source, out = save_tagged(tmp_path / "a.jpg", pixels), tmp_path / "b.jpg"
    done = level(source, out, dem=dem, north=True, leveller=OnASlope())
    assert done.correction.tilt.angle_to(TRUTH.tilt) < 0.2
    assert TRUTH.matrix @ done.correction.matrix == pytest.approx(np.eye(3), abs=0.005)
    assert not done.needs_review
    assert read_picture(out).metadata.xmp.number("GPano:PoseHeadingDegrees") < 0.01
    assert level(source, out, dem=dem, north=True, leveller=OnASlope()).already_done
    with pytest.raises(UprightError, match="other settings"):
        level(source, out, leveller=OnASlope())


@pytest.mark.parametrize(
    ("position", "cause"),
    [
        (HOME.moved(3000, 4000), "position"),
        (replace(HOME, latitude=27.5), "needs tile N27E008"),
        (None, "no position"),
    ],
)
def test_land_that_does_not_match_does_no_harm(dem, pixels, tmp_path, position, cause):
    source = save_tagged(tmp_path / "a.jpg", pixels, position)
    task = Task(source, tmp_path / "b.jpg", elevation=Elevation(dem), north=True)
    (done,) = level_many([task], leveller=OnASlope())
    assert (done.correction.tilt, done.correction.yaw_deg) == (MISLED.tilt, 0)
    assert any("not turned to the north" in one and cause in one for one in done.notices)
    assert not read_picture(done.destination).metadata.xmp.has("GPano:PoseHeadingDegrees")


def test_the_land_outweighs_cues_that_are_misled_together():
    wrong = [votes_for(Tilt.from_angles(15, 6), spread_deg) for spread_deg in (0.15, 0.6, 3)]
    skyline = Skyline(TRUTH.tilt.vector, np.eye(2) * 0.09**2, 0)
    assert solve([*wrong, skyline]).tilt.angle_to(TRUTH.tilt) < 0.1


def test_flat_land_adds_nothing(pixels, tmp_path):
    flat = terrains.write_analytic(tmp_path / "flat.tif", lambda east, _: 0 * east, cells=60)
    assert (
        estimate(save_tagged(tmp_path / "a.jpg", pixels), dem=flat, leveller=OnASlope()) is MISLED
    )


def test_the_command_names_the_terrain_as_its_evidence(dem, pixels, tmp_path, capsys):
    source = save_tagged(tmp_path / "a.jpg", pixels)
    assert main(["estimate", str(source), "--dem", str(dem), "--json"]) == 0
    row = json.loads(capsys.readouterr().out)
    assert "terrain" in row["evidence"]
    assert (row["pitch"], row["roll"]) == pytest.approx((5, -3), abs=0.2)


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ("--north", 2, "--dem"),
        ("--north --dem x --yaw 0", 2, "--yaw"),
        ("--north --dem x --square", 2, "--square"),
        ("--north --dem x --heading 5", 2, "--heading"),
        ("--north --dem x --metadata-only", 2, "--metadata-only"),
        ("--dem x", 1, "does not exist"),
    ],
)
def test_options_that_cannot_work_are_refused(tmp_path, capsys, words, status, cause):
    source = save_tagged(tmp_path / "a.jpg", np.zeros((8, 16, 3), np.uint8))
    assert main(["level", str(source), "-o", str(tmp_path / "b.jpg"), *words.split()]) == status
    assert cause in capsys.readouterr().err
