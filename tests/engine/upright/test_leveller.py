import io
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from tests import scenes
from tests.estimates import estimate_of
from upright360.engine.errors import Cancelled, UprightError
from upright360.engine.files.read import read_picture
from upright360.engine.jobs.job import level
from upright360.engine.sphere.projection import Crop, Equirect
from upright360.engine.sphere.tilt import LEVEL, Correction, Tilt
from upright360.engine.upright.estimate import ESTIMATE_WIDTH
from upright360.engine.upright.leveller import Leveller
from upright360.engine.upright.network.runner import Runner
from upright360.engine.upright.training.scenarios import Scenario
from upright360.resources import SAMPLE

TILT = Tilt.from_angles(9, -14)


@pytest.fixture(scope="module")
def estimate(leveller):
    return leveller.estimate_pixels(scenes.photograph(TILT))


def strays_deg(matrix, tilt):
    height = matrix.shape[1]
    exact = Equirect(2 * height, height).all_directions() @ tilt.matrix
    return np.degrees(np.linalg.norm(matrix.transpose(1, 2, 0) - exact, axis=2))


@pytest.mark.parametrize("angles", [(-35, 60), (0, 180), (20, -121), (90, 0), (-90, 40)])
def test_any_tilt_of_an_exact_room_is_found(leveller, angles):
    tilt = Tilt.from_angles(*angles)
    found = leveller.estimate_pixels(scenes.room(1024, tilt, seed=3))
    assert found.tilt.angle_to(tilt) < 0.1
    assert found.needs_review == (abs(angles[1]) > 100)
    assert found.evidence == ("verticals",)


def test_a_small_tilt_gets_its_whole_correction(leveller):
    tilt = Tilt.from_angles(0.4, 0)
    found = leveller.estimate_pixels(scenes.room(1024, tilt, seed=3))
    assert found.tilt.angle_to(tilt) < 0.1 < found.uncertainty_deg < 0.3


def test_work_stops_once_a_room_is_firm(leveller, monkeypatch):
    views, look = [], Runner.__call__
    monkeypatch.setattr(Runner, "__call__", lambda own, more: look(own, views.extend(more) or more))
    leveller.estimate_pixels(scenes.room(1024, Tilt.from_angles(2, 1)))
    assert len(views) == 1


def test_a_sea_is_levelled_by_its_horizon(leveller):
    tilt = Tilt.from_angles(-1, 1.5)
    found = leveller.estimate_pixels(scenes.coast(2048, tilt, wall=True))
    assert found.tilt.angle_to(tilt) < 0.25 and "horizon" in found.evidence


@pytest.mark.parametrize("condition", ["snow", "studio"])
def test_a_white_floor_does_not_turn_a_level_picture(leveller, condition):
    for image in (scenes.photograph(), scenes.room(1024), scenes.coast(1024)):
        (shot,) = Scenario(0, condition, shots=1).shoot("", image)
        assert leveller.estimate_pixels(shot.image).tilt.angle_to(LEVEL) < 1


def test_a_room_of_512_pixels_gets_its_whole_correction(leveller):
    (shot,) = Scenario(0, "small", 1, between_deg=(3, 6)).shoot("", scenes.room(1024))
    assert leveller.estimate_pixels(shot.image).tilt.angle_to(shot.tilt) < 0.3


def test_a_photograph_is_levelled_within_its_uncertainty(leveller, estimate):
    assert estimate.tilt.angle_to(TILT) - scenes.SAMPLE_LABEL_DEG < estimate.uncertainty_deg < 0.5
    # What is left of the label's error is the picture's own lean, the same at every tilt.
    as_published = leveller.estimate_pixels(scenes.photograph()).tilt
    assert Tilt.from_vector(TILT.matrix @ estimate.tilt.vector).angle_to(as_published) < 0.1


def test_darkness_and_a_missing_sky_change_little(leveller, estimate):
    image = scenes.photograph(TILT)
    dark = leveller.estimate_pixels(image // 6)
    partial = leveller.estimate_pixels(image[128:416], Crop(0, 0.25, 1, 288 / 512))
    assert dark.tilt.angle_to(estimate.tilt) < 0.4
    assert partial.tilt.angle_to(estimate.tilt) < 0.6


@pytest.mark.parametrize(("quality", "dimming"), [(15, 1), (90, 14)])
def test_the_blocks_of_a_small_jpeg_are_not_taken_for_verticals(leveller, quality, dimming):
    tilt, file = Tilt.from_angles(4, -3), io.BytesIO()
    Image.fromarray(scenes.room(1024, tilt) // dimming).save(file, "JPEG", quality=quality)
    assert leveller.estimate_pixels(np.array(Image.open(file))).tilt.angle_to(tilt) < 0.8


def test_a_level_picture_is_left_exactly_alone(leveller):
    assert leveller.estimate_pixels(scenes.room(1024, Tilt.from_angles(0.1, 0))).already_level


@pytest.mark.parametrize(("grey", "noise"), [(0, 0), (3, 2), (190, 1.5), (255, 0)])
def test_a_blank_frame_is_marked_and_not_made_worse(leveller, grey, noise):
    image = np.random.default_rng(0).normal(grey, noise, (512, 1024, 3)).clip(0, 255).astype("u1")
    found = leveller.estimate_pixels(image)
    assert (found.tilt, found.needs_review, found.already_level) == (LEVEL, True, False)
    # With nothing else to go by it is the sensor's, within the 0.5° that a sensor is good to.
    assert leveller.estimate_pixels(image, sensor_tilt=TILT).tilt.angle_to(TILT) < 0.5


@pytest.mark.parametrize("angles", [(0, 0), (2, 3)])
def test_a_footpath_in_fog_is_marked_and_not_made_worse(leveller, angles):
    """Only the path's far end shows, which says nothing about a roll around it."""
    tilt = Tilt.from_angles(*angles)
    x, y, z = np.moveaxis(scenes.world_directions(1024, tilt), -1, 0)
    path = (np.abs(x) < -0.3 * z) * np.clip(1 + 8 * z, 0, 1) * (y > 0)
    found = leveller.estimate_pixels(np.repeat(185 - 60 * path[..., None], 3, 2).astype("u1"))
    assert found.needs_review
    assert found.tilt.angle_to(tilt) < tilt.angle_to(LEVEL) + 0.5


def test_the_matrix_holds_what_each_cell_voted_in_the_sources_frame(estimate):
    strays = strays_deg(estimate.cmmatrix, TILT)
    assert np.average(strays, weights=estimate.vote_weights) < 3
    assert strays.std() > 0.05
    assert estimate.network_tilt.angle_to(TILT) < 2
    assert estimate.vote_weights.shape == (16, 32)
    assert estimate.vote_weights.sum() == pytest.approx(1)


def test_the_2d_matrix_cracks_where_the_3d_one_does_not(leveller, estimate):
    mappings = leveller.mappings(estimate)
    assert [level.shape[1] for level in mappings.levels] == [16, 32, 64, 128, 256]
    assert strays_deg(mappings.levels[-1], estimate.network_tilt).max() < 1
    flat = strays_deg(mappings.baseline_2d, estimate.network_tilt)
    assert np.median(flat) < 1 < 30 < flat.max()


def test_an_export_is_not_turned_again_but_is_marked_if_it_leans(leveller, tmp_path):
    for name, tilt, leans in (("a.jpg", scenes.SAMPLE_TILT, False), ("b.jpg", LEVEL, True)):
        level(SAMPLE, tmp_path / name, correction=Correction(tilt))
        found = leveller.estimate(read_picture(tmp_path / name))
        assert (found.tilt, found.needs_review) == (LEVEL, leans)


def test_an_export_that_was_marked_stays_marked(leveller, tmp_path):
    Image.fromarray(scenes.room(1024)).save(tmp_path / "room.jpg")
    doubt = estimate_of(Tilt.from_angles(0.1, 0), 5)
    level(
        tmp_path / "room.jpg",
        tmp_path / "a.jpg",
        leveller=SimpleNamespace(estimate=lambda *_: doubt),
    )
    assert leveller.estimate(read_picture(tmp_path / "a.jpg")).needs_review


def test_pixels_of_another_kind_are_refused(leveller):
    with pytest.raises(UprightError, match="8-bit RGB"):
        leveller.estimate_pixels(np.zeros((64, 128), np.uint8))


def test_an_estimate_can_be_cancelled(leveller):
    with pytest.raises(Cancelled):
        leveller.estimate_pixels(scenes.photograph(), cancelled=lambda: True)


def test_a_missing_device_is_named_with_the_choices():
    with pytest.raises(UprightError, match=r"no device 'cuda:99'.*cpu"):
        Leveller("cuda:99")


@pytest.mark.real_files
def test_the_pixels_of_a_theta_agree_with_its_sensor(leveller, shared):
    picture = read_picture(shared / "camera_files/thetaV_R0010069.jpg", min_width=ESTIMATE_WIDTH)
    found = leveller.estimate_pixels(picture.display(ESTIMATE_WIDTH))
    assert found.tilt.angle_to(Tilt.from_angles(2.1, 2.5)) < 1
