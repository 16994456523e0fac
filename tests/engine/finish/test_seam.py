import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.cameras import crop_xmp, save
from tests.floors import LEVELLING
from tests.scenes import photograph, room
from upright360.engine import Correction, Finishing, level
from upright360.engine.finish.seam import find_step

CLEAN = photograph()[::2, ::2]
RAMP = np.linspace(0.5, -0.5, CLEAN.shape[1])[:, None]


def step(pixels):
    """The largest mean difference across the edge in any quarter of the rows, in levels."""
    across = pixels[:, 0].astype(float) - pixels[:, -1] - (CLEAN[:, 0].astype(float) - CLEAN[:, -1])
    return np.abs(across.reshape(4, -1, 3).mean(axis=1)).max()


def whole(values):
    return values.round().clip(0, 255).astype("u1")


@settings(max_examples=15)
@given(st.sampled_from([-1, 1]), st.floats(0.06, 0.3), st.floats(-0.03, 0.03))
def test_a_step_in_brightness_and_colour_is_blended_away(sign, gain, tint):
    pixels = whole(CLEAN * 0.8 * (1 + RAMP * (sign * gain + np.array([tint, 0, -tint]))))
    before = step(pixels / 0.8)
    find_step(pixels, 3).remove_from(pixels)
    assert step(pixels / 0.8) < 0.2 * before + 1.5


def test_an_added_level_and_a_step_in_hdr_are_blended_too():
    added = whole(CLEAN + 14 * RAMP)
    find_step(added, 3).remove_from(added)
    assert step(added) < 3
    light = (CLEAN * 100.0 * (1 + 0.3 * RAMP)).astype("f4")
    find_step(light, 3).remove_from(light)
    assert step(light / 100) < 4
    assert light.max() > 20_000


@pytest.mark.parametrize("shift", range(0, 512, 64))
def test_a_clean_picture_is_left_alone(shift):
    assert find_step(np.roll(CLEAN, shift, axis=1), 3) is None


def test_a_real_edge_that_lies_there_is_left_alone():
    pixels = room(256)
    strongest = np.abs(np.diff(pixels[..., 1].astype(int), axis=1).sum(axis=0)).argmax()
    assert find_step(np.roll(pixels, -strongest - 1, axis=1), 3) is None
    door = CLEAN.copy()
    door[50:, :30] = door[50:, :30] * 0.8
    assert find_step(door, 3) is None


def test_under_a_burnt_out_sky_the_ground_decides():
    street = CLEAN * 0.8
    street[:50] = 400
    assert find_step(whole(street * (1 + 0.1 * RAMP)), 3)
    street[50:160, :30] *= 0.8
    assert find_step(whole(street), 3) is None
    assert find_step(whole(street[50:]), 3, has_zenith=False) is None


def test_a_real_edge_stays_when_a_step_is_taken_from_it():
    door = CLEAN.astype(float)
    door[100:160, :30] *= 0.4
    pixels = whole(door * (1 + 0.1 * RAMP))
    find_step(pixels, 3).remove_from(pixels)
    assert pixels[110:150, 0].mean() == pytest.approx(door[110:150, 0].mean(), rel=0.08)


def test_a_partial_panorama_is_told_that_it_has_no_seam(tmp_path):
    source = save(tmp_path / "a.jpg", CLEAN[:, :300], xmp=crop_xmp(512, 300, 256, 100, 0))
    steps = Finishing(mend_seam=True)
    result = level(source, tmp_path / "b.jpg", correction=Correction(), finishing=steps)
    assert any("no seam to mend" in notice for notice in result.notices)


def test_an_export_mends_the_edge_of_the_source_wherever_that_goes(tmp_path, export):
    stepped, clean = whole(CLEAN * (1 + 0.15 * RAMP)), save(tmp_path / "clean.png", CLEAN)
    half_turn = Correction(yaw_deg=180)
    mended = export(save(tmp_path / "a.png", stepped), half_turn, mend_seam=True).pixels
    mended = np.roll(mended, 256, axis=1)
    assert step(stepped) > 15
    assert step(mended) < 4
    assert (mended[:, 64:-64] == stepped[:, 64:-64]).all()
    assert (export(clean, LEVELLING, mend_seam=True).pixels == export(clean).pixels).all()
