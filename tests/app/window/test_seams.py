import numpy as np
import pytest
from PySide6.QtCore import QPoint

from tests import scenes, stitching
from tests.app.window.driver import pixels_of, until
from tests.app.window.test_export import read
from upright360.app.window.seam import measure
from upright360.app.window.views import colours
from upright360.engine.sphere.projection import WHOLE, Equirect
from upright360.engine.sphere.tilt import Correction, Tilt
from upright360.resources import SAMPLE


def smooth(flaw=0):
    """With `flaw`, the left edge is that much brighter than the right, a third of the way down."""
    pixels = scenes.smooth(2048) * 120 + 40
    pixels[330:350, :200] += np.linspace(flaw, 0, 200)[:, None]
    return pixels.astype("u1")


def inspect(user, shoot, flaw):
    user.open(shoot("scene.png", 25, 15, pixels=smooth(flaw), compress_level=0))
    user.press("5")
    until(lambda: user.page.seams.plot.profile)
    return user.page.seams


def test_a_clean_source_shows_no_seam_and_its_edge_is_traced(user, shoot):
    seams = inspect(user, shoot, 0)
    assert "like those beside it" in seams.verdict.text()
    until(lambda: "None found" in seams.found.summary.text())
    user.sharp(seams.overview)
    shown = pixels_of(seams.overview.grab().toImage()).astype(int)
    pink = np.argwhere(np.abs(shown - colours.SEAM.getRgb()[:3]).max(2) < 30)[:, ::-1]
    for direction in ([0, 0, 1], [0, -0.6, 0.8], [0, -0.8, -0.6], [0, 0, -1]):
        expected = seams.overview.panes[0].to_screen(np.array(direction, float))
        assert np.linalg.norm(pink - expected, axis=1).min() < 6


def test_the_worst_place_is_one_click_away_and_the_source_is_blamed(user, shoot):
    seams = inspect(user, shoot, 60)
    assert "The source already had it" in seams.verdict.text()
    user.click(seams.worst)
    assert seams.focus.along == pytest.approx(340 / 1024, abs=0.012)
    plain = user.sharp(seams.detail).astype(int)
    user.press("A")
    until(seams.amplify.isChecked)
    amplified = user.sharp(seams.detail).astype(int)
    middle = np.s_[len(plain) // 2 - 6 : len(plain) // 2 + 6]
    step, larger = (np.abs(np.diff(shown[middle], axis=1)).mean() for shown in (plain, amplified))
    assert larger > 3 * step
    user.click(seams.plot, QPoint(seams.plot.width() * 3 // 4, 30))
    assert seams.focus.along == pytest.approx(0.75, abs=0.01)


def test_stepping_and_magnifying_show_the_exports_own_pixels(user, shoot, tmp_path):
    seams = inspect(user, shoot, 60)
    user.export(tmp_path / "out")
    exported = read(tmp_path / "out" / "scene.png")
    user.pick(seams.site, "Result's edges, joined")
    seams.along.setFocus()
    user.press("Left", "Left", "Z")
    assert seams.focus.along == 0.5 - 2 / measure.PLACES
    for scale in (1, 2, 4, 8):
        shown, pane = user.sharp(seams.detail), seams.detail.panes[0]
        assert pane.rect.width() == scale * shown.shape[1]
        crop = pane.projection.crop
        assert crop.left < 1 < crop.left + crop.width
        joined = np.roll(exported, -round(crop.left * 2048), 1)[round(crop.top * 1024) :]
        assert np.abs(joined[: len(shown), : shown.shape[1]] - shown).max() <= 1
        user.press("+")


def test_zenith_and_nadir(user, shoot):
    seams, tilt = inspect(user, shoot, 0), Tilt.from_angles(25, 15)
    for site, sign in (("Result's zenith", 1), ("Result's nadir", -1)):
        user.pick(seams.site, site)
        shown = user.sharp(seams.detail)
        x, y = np.rint(Equirect(2048, 1024).pixels(sign * tilt.vector)).astype(int)
        assert shown[len(shown) // 2, shown.shape[1] // 2] == pytest.approx(smooth()[y, x], abs=3)


def test_a_step_that_only_the_result_has_is_not_blamed_on_the_source():
    turn = Correction(Tilt.from_angles(25, 15)).matrix
    cracked = measure.profile(smooth(60), WHOLE, np.eye(3), turn)
    clean = measure.profile(smooth(), WHOLE, np.eye(3), np.eye(3))
    assert "does not have it" in measure.verdict(cracked, clean)


def test_the_three_mappings_are_real_output_and_the_2d_one_cracks(start, leveller):
    user = start(lambda: leveller)
    user.open(SAMPLE)
    user.press("5", "Alt+M")
    exact, solid, flat = until(lambda: user.page.seams.mappings.columns)
    estimate = user.entry.estimate
    truth = Equirect(512, 256).all_directions() @ estimate.network_tilt.matrix
    mappings = leveller.mappings(estimate)
    for column, matrix in ((solid, mappings.levels[-1]), (flat, mappings.baseline_2d)):
        cosines = np.einsum("chw,hwc->hw", matrix, truth).clip(-1, 1)
        assert np.abs(column.errors_deg - np.degrees(np.arccos(cosines))).max() < 0.1
    assert exact.errors_deg.max() == 0
    assert flat.errors_deg.max() > 3 * solid.errors_deg.max()
    assert pixels_of(flat.error_map).max() > 240
    assert not np.array_equal(pixels_of(flat.picture), pixels_of(exact.picture))


def test_faults_are_listed_worst_first_visited_and_named_by_the_export(user, shoot, tmp_path):
    pixels = stitching.broken_sea([(-70, 0.8), (120, 1.6)], 1024)
    user.open(shoot("broken.png", 3, -2, pixels=pixels))
    user.press("5")
    seams = user.page.seams
    faults, rows = until(lambda: seams.found.faults), seams.found.list
    assert [rows.item(row).text()[4:] for row in range(rows.count())] == [
        f" step in the horizon, {abs(fault.place(user.entry.correction)[0]):.0f}° {side}"
        for fault, side in zip(faults, ("right", "left"), strict=True)
    ]

    def bearing_on_show():
        pane = seams.detail.panes[0]
        east, north, _ = pane.to_source(pane.rect.center()) @ user.entry.correction.matrix
        return np.degrees(np.arctan2(east, north))

    assert bearing_on_show() == pytest.approx(120, abs=3)
    user.click(rows.viewport(), rows.visualItemRect(rows.item(1)).center())
    assert bearing_on_show() == pytest.approx(-70, abs=3)
    user.click(seams.plot)
    assert abs(bearing_on_show()) > 170
    user.click(seams.worst)
    assert bearing_on_show() == pytest.approx(120, abs=3)
    user.open(shoot("clean.png", 3, -2, pixels=stitching.sea(1024)))
    user.click_file(1)
    assert until(lambda: seams.found.findings).faults == ()
    assert seams.focus.fault is None
    said = user.export(tmp_path / "out")
    assert "1 may have a stitching fault" in said
    assert "and 1 more. (broken.png)" in said


def test_a_picture_that_is_too_small_is_not_called_clean(one):
    one.press("5")
    until(lambda: one.page.seams.found.findings)
    assert "too small to search" in one.page.seams.found.summary.text()
