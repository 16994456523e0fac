from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from tests import scenes, stitching
from upright360 import engine
from upright360.engine.finish.faults.fault import FaultKind, Findings
from upright360.engine.finish.faults.find import faults_in
from upright360.engine.sphere.projection import WHOLE, Crop
from upright360.engine.sphere.tilt import Correction

SEA_TILT = stitching.SEA_TILT


@settings(max_examples=8)
@given(st.floats(-180, 180), st.sampled_from([-0.6, 0.6, 1, -2, 3]), st.floats(0, 1))
def test_a_step_in_the_horizon_is_found_placed_and_measured(bearing, size, blend):
    (fault,) = faults_in(stitching.broken_sea([(bearing, size)], 1024, blend), WHOLE).faults
    right, up = fault.place(Correction(SEA_TILT))
    assert abs((right - bearing + 180) % 360 - 180) < 1.5
    assert abs(up) < 0.6
    assert fault.size == pytest.approx(abs(size), rel=0.2)
    assert "in the horizon" in fault.describe(Correction(SEA_TILT))


def test_steps_of_a_third_of_a_degree_are_found_and_the_worst_comes_first():
    findings = faults_in(stitching.broken_sea([(180, 0.3), (-50, 0.9)], 2048), WHOLE)
    assert [fault.size for fault in findings.faults] == pytest.approx([0.9, 0.3], abs=0.06)
    assert findings.least_step_deg == pytest.approx(0.3, abs=0.01)


def test_a_step_in_an_upright_line_is_found():
    east = scenes.world_directions(1024)[..., [0] * 3]
    east[:, :256] = east[:, 768:] = 0
    walls, place = (128 + 50 * np.tanh(250 * east)).astype("u1"), stitching.towards(0, 25)
    broken = stitching.slipped(walls, place, stitching.towards(90, 0), 0.8, fade_deg=50)
    (fault,) = faults_in(broken, WHOLE).faults
    assert stitching.degrees_between(fault.direction, place) < 3
    assert "0.8° step in a line" in fault.describe(Correction())


@pytest.mark.parametrize("scene", [lambda: stitching.sea(1024), scenes.photograph])
def test_clean_scenes_have_none(scene):
    findings = faults_in(scene(), WHOLE)
    assert (findings.faults, findings.checked) == ((), tuple(FaultKind))


@pytest.mark.parametrize(("bearing", "blend"), [(0, 0), (180, 4), (55, 2)])
def test_a_brighter_lens_is_found_wherever_it_looks(bearing, blend):
    axis = stitching.towards(bearing, 4)
    pixels = stitching.one_lens_brighter(stitching.sea(1024), axis, 0.3, blend)
    (fault,) = faults_in(pixels, WHOLE).faults
    assert fault.kind is FaultKind.BRIGHTNESS
    assert fault.size == pytest.approx(0.3, abs=0.05)
    assert abs(axis @ fault.direction) < 0.05


def test_it_says_what_it_could_not_check():
    pixels = stitching.broken_sea([(20, 1)], 1024)
    part = faults_in(pixels[128:384, 256:768], Crop(0.25, 0.25, 0.5, 0.5))
    assert part.checked == (FaultKind.LINE,)
    assert part.faults[0].place(Correction(SEA_TILT)) == pytest.approx((20, 0), abs=2)
    assert faults_in(pixels[::2, ::2], WHOLE) == Findings()
    assert faults_in(pixels[250:251], Crop(0, 0.49, 1, 1 / 512)) == Findings()


@settings(max_examples=15)
@given(st.integers(64, 130), st.integers(64, 900), st.floats(0, 0.7), st.integers(0, 255))
def test_blank_and_noisy_pictures_of_any_shape_are_searched(height, width, top, spread):
    pixels = np.random.default_rng(0).integers(0, spread + 1, (height, width, 3), "u1")
    crop = Crop(0, top, width / 900, height / 450)
    assert faults_in(pixels, crop).faults == ()


@cache
def broken():
    return stitching.broken_sea([(40, 1)], 1024)


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        ("deep.png", lambda: broken().astype("u2") * 257),
        ("grey.png", lambda: broken()[..., 1]),
        ("light.hdr", lambda: (broken() / np.float32(255)) ** 2.2),
        ("stereo.jpg", lambda: np.vstack([broken()] * 2)),
        ("large.jpg", lambda: cv2.resize(broken(), (8400, 4200))),
    ],
)
def test_every_kind_of_file_is_searched(tmp_path, name, stored):
    cv2.imwrite(str(tmp_path / name), stored())
    kind = engine.Kind.STEREO if "stereo" in name else None
    (fault,) = engine.stitch_faults(engine.read_picture(tmp_path / name, kind=kind)).faults
    assert fault.place(Correction(SEA_TILT)) == pytest.approx((40, 0), abs=2)


@pytest.mark.parametrize(
    ("estimated", "wish", "is_checked"),
    [(True, None, True), (True, False, False), (False, None, False), (False, True, True)],
)
def test_an_export_names_the_fault_where_it_lies_in_the_result(
    tmp_path, leveller, estimated, wish, is_checked
):
    Image.fromarray(broken()).save(tmp_path / "a.jpg", quality=95)
    result = engine.level(
        tmp_path / "a.jpg",
        tmp_path / "b.jpg",
        correction=None if estimated else Correction(SEA_TILT),
        yaw_deg=100,
        options=engine.ExportOptions(check_stitching=wish),
        leveller=leveller,
    )
    assert (result.stitch_faults is not None) == bool(result.notices) == is_checked
    if is_checked:
        (fault,) = result.stitch_faults
        assert fault.place(result.correction)[0] == pytest.approx(-60, abs=2)
        assert fault.describe(result.correction) in result.notices[0]


@pytest.mark.real_files
def test_a_real_room_is_clean_until_its_rail_is_broken(shared):
    pixels = engine.read_picture(shared / "camera_files" / "thetaV_R0010069.jpg").display(2688)
    assert faults_in(pixels, WHOLE).faults == ()
    rail = stitching.towards(-112, -27)
    upwards = stitching.towards(-112, 63)
    faults = faults_in(stitching.slipped(pixels, rail, upwards, 0.3, 0.5), WHOLE).faults
    assert stitching.degrees_between(faults[0].direction, rail) < 6
