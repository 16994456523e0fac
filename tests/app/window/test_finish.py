import cv2
import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF
from PySide6.QtWidgets import QLineEdit

from tests import cameras
from tests.app.window.driver import pixels_of, until
from tests.cameras import error, load, save
from tests.floors import DOWN, TILT, floor, logo, tripod_pixels, with_tripod
from tests.scenes import room
from upright360.engine import Correction, View, read_picture
from upright360.engine.sphere.resample import resample

BOX = QPoint(8, 8)


@pytest.fixture
def user(start):
    return start(size=(900, 660))


@pytest.fixture
def tripod(user, shoot):
    """A user in the Finish view, who looks down at a tripod on tiles."""
    user.open(shoot("a.png", TILT.pitch_deg, TILT.roll_deg, pixels=with_tripod(floor())))
    user.press("9")
    return user


def shown(user, view=None):
    until(lambda: user.page.finished.is_settled)
    user.sharp(view or user.page.finish)
    until(lambda: user.page.finished.is_settled)
    return user.sharp(view or user.page.finish)


def finishing(user):
    return user.entry.adjustment.finishing


def answer(user, text):
    dialog = user.dialog()
    line = dialog.findChild(QLineEdit)
    line.setFocus()
    line.setText(str(text))
    dialog.accept()
    user.activate()


def told(user, start):
    until(lambda: user.window.banner.headline.text().startswith(start))
    user.window.banner.headline.clear()
    return user.window.banner.text


def test_the_patch_shows_as_it_is_exported_and_is_undone(tripod, tmp_path):
    page = tripod.page
    assert tripod_pixels(shown(tripod)) > 1000
    tripod.pick(page.finish_panel.fill, "Copy the floor")
    seen = shown(tripod)
    assert tripod_pixels(seen) == 0
    tripod.export(tmp_path / "out")
    view = View(0, -90, page.finish.hfov_deg)
    exported = resample(load(tmp_path / "out/a.png"), view.matrix, page.finish.panes[0].projection)
    seen, pane = shown(tripod), page.finish.panes[0]
    inside = pane.projection.all_directions() @ pane.matrix.T @ DOWN > np.cos(np.radians(20))
    assert error(seen[inside], exported[inside]) < 1.5
    tripod.press("2")
    assert tripod_pixels(shown(tripod, tripod.view)) == 0
    assert tripod_pixels(pixels_of(tripod.view.frames[1].image)) > 100  # the original, beside it
    tripod.press("Ctrl+Z")
    assert tripod_pixels(shown(tripod, tripod.view)) > 100
    assert tripod.states == ["Levelled"]


def test_the_patch_and_its_source_are_dragged_each_as_one_step(tripod):
    page, view = tripod.page, tripod.page.finish
    tripod.pick(page.finish_panel.fill, "Copy the floor")
    shown(tripod)
    pane, steps = view.panes[0], tripod.document.undo_stack.count()
    source = page.finished.made.clone.source_of(DOWN)
    wanted = View(100, -48).matrix[:, 1]
    tripod.drag(view, pane.point(source), pane.point(wanted))
    shown(tripod)
    assert page.finished.made.clone.source_of(DOWN) @ wanted > np.cos(np.radians(3))
    tripod.drag(view, pane.point(DOWN) + QPointF(10, 0), pane.point(DOWN) + QPointF(-50, 0))
    assert tripod_pixels(shown(tripod)) > 100
    assert tripod.document.undo_stack.count() == steps + 2
    page.finishing.reset_patch.trigger()
    assert tripod_pixels(shown(tripod)) == 0


def test_a_logo_outlasts_its_file_and_the_window_and_goes_to_other_pictures(
    tripod, start, shoot, photos, tmp_path
):
    tripod.page.finishing.files.choose_logo(tripod.entry)
    answer(tripod, photos / "a.png")  # any picture will do
    until(lambda: finishing(tripod).nadir)
    tripod.page.finish_panel.fill.activated.emit(3)
    answer(tripod, logo(tmp_path / "logo.png"))
    until(lambda: finishing(tripod).nadir.name == "logo.png")
    (tmp_path / "logo.png").unlink()
    part = save(photos / "c.jpg", floor()[40:200], xmp=cameras.crop_xmp(512, 512, 160, 0, 40))
    tripod.open(shoot("b.png", pixels=with_tripod(floor(pattern="boards"))), part)
    tripod.click_file(0)
    tripod.page.finishing.copy.trigger()
    assert "1 picture without a nadir got no patch" in tripod.window.banner.text
    again = start(size=(900, 660))
    again.open(photos / "b.png")
    again.press("9")
    seen = shown(again)
    assert tripod_pixels(seen) == 0
    assert (seen == (200, 30, 30)).all(axis=2).sum() > 1000


def test_a_view_goes_to_an_editor_and_comes_back(tripod, tmp_path):
    actions, flat = tripod.page.finishing, tmp_path / "flat.png"
    assert not actions.take_back.isEnabled()
    actions.lend_view.trigger()
    answer(tripod, flat)
    told(tripod, "Saved")
    edited = load(flat).copy()
    edited[edited[..., 2] > edited[..., 1]] = 90
    actions.take_back.trigger()
    answer(tripod, save(tmp_path / "cut.png", edited[1:]))
    assert "without cropping" in told(tripod, "Nothing was taken")
    actions.take_back.trigger()
    answer(tripod, save(flat, edited))
    until(lambda: finishing(tripod).retouches)
    assert tripod_pixels(shown(tripod)) == 0
    tripod.press("Ctrl+Z")
    assert tripod_pixels(shown(tripod)) > 1000


def test_the_seam_is_mended_in_the_views(user, shoot):
    stepped = np.broadcast_to(np.linspace(140, 120, 512).astype("u1")[:, None], (256, 512, 3))
    user.open(shoot("a.png", 0, 0, pixels=stepped))
    user.press("9")
    user.page.finish.look_along(View(180, -20, 20))
    assert np.ptp(shown(user)) >= 18
    user.click(user.page.finish_panel.seam, BOX)
    assert np.ptp(shown(user)) < 8


def test_the_opening_view_and_north_stay_put_when_the_centre_moves(one, tmp_path):
    view, panel = one.page.look_around, one.page.finish_panel
    one.press("4")
    view.heading_deg, view.elevation_deg, view.hfov_deg = 70, -10, 80
    one.press("I", "9")
    one.click(panel.has_bearing, BOX)
    one.fill(panel.bearing, "200")
    one.document.adjust("Heading", yaw_deg=30.0)
    assert panel.bearing.value() == 230
    one.export(tmp_path / "out")
    xmp = read_picture(tmp_path / "out/room.png").metadata.xmp
    names = "PoseHeading", "InitialViewHeading", "InitialViewPitch", "InitialHorizontalFOV"
    assert [xmp.number(f"GPano:{name}Degrees") for name in names] == [230, 270, -10, 80]


def test_square_to_wall_and_the_view_on_show_as_a_photo(user, shoot, tmp_path):
    pixels = resample(room(1024), np.linalg.inv(Correction(TILT, 25).matrix))
    user.open(shoot("a.png", TILT.pitch_deg, TILT.roll_deg, pixels=pixels))
    user.page.finishing.square.trigger()
    assert until(lambda: user.angles[2]) == pytest.approx(25, abs=0.3)
    user.press("4")
    user.page.look_around.pan(QPointF(200, -80))
    seen = user.sharp(user.page.look_around)
    user.page.finishing.save_photo.trigger()
    answer(user, tmp_path / "photo")
    told(user, "Saved")
    photo = load(tmp_path / "photo.png")
    assert error(photo, cv2.resize(seen, photo.shape[1::-1], interpolation=cv2.INTER_AREA)) < 2


def test_a_companion_takes_the_rotation_of_the_export(one, photos, tmp_path):
    one.export(tmp_path / "out")
    labels = save(tmp_path / "mask.png", load(photos / "room.png")[..., 0] // 64 * 50)
    one.page.finishing.files.rotate_companions(one.entry, inverse=False)
    answer(one, labels)
    told(one, "Rotated 1 of 1")
    result = load(tmp_path / "out/mask_level.png")
    assert set(np.unique(result)) == set(np.unique(load(labels)))
    assert (result == load(tmp_path / "out/room.png")[..., 0] // 64 * 50).mean() > 0.95


def test_presets_are_saved_and_written_together_and_doubts_held_back(user, shoot, tmp_path):
    user.open(shoot("a.png", width=256), shoot("b.png", doubt=5, width=256))

    def choose(dialog):
        assert "1 picture still marked “Check this” will go too" in dialog.summary.text()
        user.pick(dialog.shape, "Six cube faces")
        user.click(dialog.presets.save)
        name = user.dialog()
        name.setTextValue("faces")
        name.accept()
        user.activate(dialog)
        listed = dialog.presets.list
        user.click(listed.viewport(), listed.visualItemRect(listed.item(1)).topLeft() + BOX)
        user.click(dialog.hold_back, BOX)
        assert dialog.summary.text().endswith("web/a.jpg and 6 more files")

    text = user.export(tmp_path / "out", choose=choose)
    assert text.startswith("Exported 1 of 2")
    assert "Held back, as still to check: b.png" in text
    written = [path.parent.name for path in sorted((tmp_path / "out").rglob("*.*"))]
    assert written == ["faces"] * 6 + ["web"]
    user.document.adjust("Heading", yaw_deg=90.0)
    assert "failed" not in user.export(tmp_path / "out")  # its own exports are brought up to date
