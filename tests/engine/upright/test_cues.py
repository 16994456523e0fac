"""Each cue of the picture by itself, on scenes whose geometry is exact."""

import cv2
import numpy as np
import pytest

from tests import scenes
from upright360.engine.sphere.projection import WHOLE, Crop, Equirect
from upright360.engine.sphere.resample import resample
from upright360.engine.sphere.tilt import Tilt, heading_matrix
from upright360.engine.upright.cloud import unit
from upright360.engine.upright.cues.horizon import Horizon
from upright360.engine.upright.cues.vanishing import Vanishing, wall_heading_deg
from upright360.engine.upright.cues.verticals import Verticals
from upright360.engine.upright.edges import find_edges
from upright360.engine.upright.model import load_model
from upright360.engine.upright.view import Scene
from upright360.resources import LEVELLING_WEIGHTS

TILT, START = Tilt.from_angles(2, -1.5), Tilt.from_angles(1, -0.5)
ROOM = scenes.room(1024, TILT, seed=3)


@pytest.fixture(scope="module")
def model():
    return load_model(LEVELLING_WEIGHTS)


def verticals_in(model, image, crop=WHOLE):
    return Verticals.of(find_edges(Scene(image, crop), START), model.trust.judge)


def posts(*bearings_and_leans):
    """Dark posts on grey, from 25° below level to 25° above."""
    x, y, z = np.moveaxis(scenes.world_directions(1024, TILT), -1, 0)
    image = np.full(x.shape, 170.0)
    for bearing_deg, lean_deg in bearings_and_leans:
        across, ahead, _ = np.einsum("ji,jhw->ihw", heading_matrix(bearing_deg), [x, y, z])
        off_px = np.abs(across - z * np.tan(np.radians(lean_deg))) * 163
        image -= 120 * (2.5 - off_px).clip(0, 1) * (ahead > 0.9)
    return cv2.cvtColor(image.astype("u1"), cv2.COLOR_GRAY2RGB)


def test_verticals_find_a_room_to_a_twentieth_of_a_degree(model):
    cue = verticals_in(model, ROOM)
    assert cue.measure.centre.angle_to(TILT) < 0.05
    assert np.median([trace.miss_deg for trace in cue.traces(TILT)]) < 0.1


def test_the_rim_of_a_partial_panorama_is_no_vertical(model):
    grey = np.full((200, 300, 3), 150, "u1")
    assert not len(verticals_in(model, grey, Crop(0.3, 0.3, 300 / 1024, 200 / 512)).ends)


def test_one_post_holds_one_axis(model):
    firm, loose = np.sqrt(np.linalg.eigvalsh(verticals_in(model, posts((0, 0))).measure.formal))
    assert firm < 0.3 < 3 < loose


def test_a_leaning_post_is_dropped_with_both_its_sides(model):
    cue = verticals_in(model, posts((0, 0), (90, 0), (200, 0.5)))
    leaning = max(cue.traces(TILT), key=lambda trace: trace.miss_deg)
    assert (heading_matrix(200).T @ TILT.matrix @ unit(leaning.points.sum(0)))[1] > 0.9
    assert cue.without(leaning).measure.centre.angle_to(TILT) < 0.05
    assert cue.measure.centre.angle_to(TILT) > 0.1


def test_floor_tiles_alone_tell_the_tilt():
    floor = np.where(scenes.world_directions(1024, TILT)[..., 2:] < -0.5, ROOM, 200).astype("u1")
    assert Vanishing.of(Scene(floor), START).measure.centre.angle_to(TILT) < 0.4


@pytest.mark.parametrize("heading_deg", [-31, 12.5])
def test_the_walls_give_the_yaw_that_squares_them(heading_deg):
    turned = resample(ROOM, TILT.matrix.T @ heading_matrix(heading_deg) @ TILT.matrix)
    assert wall_heading_deg(turned, WHOLE, TILT) == pytest.approx(-heading_deg, abs=0.3)
    assert wall_heading_deg(scenes.coast(1024), WHOLE, Tilt()) is None


def test_the_sea_gives_its_horizon_and_a_sloping_wall_does_not(model):
    cue = Horizon.of(scenes.coast(2048, TILT, wall=True), WHOLE, START, model.horizon.judge)
    assert cue.measure.centre.angle_to(TILT) < 0.2
    traces = cue.traces(TILT)
    best = max(traces, key=lambda trace: trace.weight)
    assert best.miss_deg < 0.2 and (best.points @ TILT.matrix.T)[:, 1].mean() > -0.3
    assert best.index not in [trace.index for trace in cue.without(best).traces(TILT)]


def test_a_grid_in_any_frame_gives_the_same_edges(model):
    """Far from level, the picture is turned first."""
    far = Tilt.from_angles(50, 120)
    image = resample(ROOM, TILT.matrix.T @ far.matrix, Equirect(1024, 512))
    start = Tilt.from_angles(51, 119)
    cue = Verticals.of(find_edges(Scene(image), start), model.trust.judge)
    assert cue.measure.centre.angle_to(far) < 0.1
