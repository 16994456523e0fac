import math
import subprocess
import sys
import threading
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from PySide6.QtCore import QPointF, Qt
from PySide6.QtWidgets import QLineEdit

from tests import terrains
from tests.app.window.driver import RIGHT, pause, pixels_of, until
from tests.terrains import HOME, save_tagged
from upright360.app.window.terrain.aim import aimed
from upright360.engine.files.metadata.record import read_record
from upright360.engine.files.read import read_picture
from upright360.engine.sphere.projection import Perspective
from upright360.engine.sphere.tilt import Tilt
from upright360.engine.terrain.answer import Answer, Candidate
from upright360.engine.terrain.cue import Skyline
from upright360.engine.terrain.dem import Dem
from upright360.engine.terrain.orientation import Orientation, towards
from upright360.engine.terrain.orienter import Orienter

POSE = Orientation(178, Tilt.from_angles(12, 3), 50)
OTHER = Orientation(40, Tilt.from_angles(8, 0), 35)
SURE = Answer((Candidate(POSE, 2), Candidate(OTHER, 1)), 0.9)
UNSURE = Answer((Candidate(OTHER, 2), Candidate(POSE, 2)), 0.1, ("Another fits as well.",))


@pytest.fixture(scope="module")
def dem(tmp_path_factory):
    return terrains.write_mountains(tmp_path_factory.mktemp("tiles"))


@pytest.fixture(scope="module")
def pixels(dem):
    return terrains.shoot(dem, POSE)


class ScriptedSearch:
    """Stands in for the search alone, which takes seconds, and answers while its gate is open."""

    def __init__(self):
        self.answers, self.asked, self.gate = {}, [], threading.Event()
        self.gate.set()

    def __call__(self, picture, position, **_):
        answer = self.answers.get(picture.path.name, SURE)
        self.asked.append(picture.path.name)
        assert self.gate.wait(30)
        return answer


@pytest.fixture
def search(monkeypatch):
    monkeypatch.setattr(Orienter, "orient", search := ScriptedSearch())
    yield search
    search.gate.set()


@pytest.fixture
def hiker(user, dem):
    """A user who has chosen an elevation model."""
    user.window.finder.choose_model(dem)
    return user


@pytest.fixture
def page(hiker, search, photos, pixels):
    hiker.open(save_tagged(photos / "peak.jpg", pixels))
    return drawn(hiker)


def drawn(user):
    page = user.window.terrain
    until(lambda: page.picture.pane)
    pause(0.02)
    return page


def answer_dialog(user, keys, path):
    user.press(keys)
    user.dialog().findChild(QLineEdit).setText(str(path))
    user.press("Return")
    user.activate()


def saved(user, keys, path):
    user.window.banner.hide()
    answer_dialog(user, keys, path)
    until(user.window.banner.isVisible)
    return user.window.banner.text


def on_skyline(page, bearing_deg):
    return page.finder.land.value.snapped(towards(math.radians(bearing_deg), 1.5), 0)


def where_in_photo(page, direction):
    return replace(
        page.picture.pane,
        matrix=POSE.matrix,
        projection=replace(page.picture.pane.projection, hfov_deg=POSE.hfov_deg),
    ).point(direction)


def is_red(shot, point):
    x, y = point.toPoint().toTuple()
    near = shot[y - 2 : y + 3, x - 2 : x + 3].astype(int)
    return bool((near[..., 0] - near[..., 1] > 100).any())


def test_an_ordinary_photo_is_led_to_its_direction(user, start, dem, photos, pixels):
    user.open(save_tagged(photos / "peak.jpg", pixels, None))
    page = user.window.terrain
    assert user.window.page is page and user.states == ["No position"]
    assert "Where it was taken" in page.panel.note.text()
    assert "An elevation model" in page.panel.note.text()
    user.fill(page.panel.position, "up the hill")
    assert "is not a position" in page.panel.complaint.text() and page.panel.complaint.isVisible()
    user.fill(page.panel.position, "46 30.0 N, 8 30.0 E")
    until(lambda: user.states == ["No direction"])
    assert user.entry.direction.position == HOME and not page.panel.complaint.isVisible()
    assert "Where it was taken" not in page.panel.note.text()
    answer_dialog(user, "Ctrl+Shift+D", dem)
    until(lambda: user.entry.direction.answer, 90)
    assert user.states == ["Oriented"]
    assert user.entry.direction.orientation.angle_to(POSE) < 0.5
    assert page.panel.boxes["FOV"].value() == pytest.approx(50, abs=1)
    user.settings.sync()
    assert start().window.finder.model_path == dem


def test_lines_outline_and_pointer_show_the_terrain(hiker, page, dem):
    peak = where_in_photo(page, on_skyline(page, 170))
    assert is_red(pixels_of(page.picture.grab().toImage()), peak)
    hiker.press("L")
    assert not is_red(pixels_of(page.picture.grab().toImage()), peak)
    below, camera = pixels_of(page.panorama.grab().toImage()), Perspective(512, 384, 50)
    for x, is_edge in ((-0.5, True), (256, False), (511.5, True)):
        at = page.panorama.pane.point(POSE.matrix @ camera.directions(x, 192))
        assert is_red(below, at) == is_edge
    hiker.move(page.picture, peak + QPointF(0, 30))
    bearing, kilometres, metres = (
        float(next(word for word in part.replace("°", "").split() if word[0].isdigit()))
        for part in page.readout.text().split("·")
    )
    assert bearing == pytest.approx(170, abs=0.6)
    east, north, _ = 1000 * kilometres * towards(math.radians(bearing), 0)
    assert metres == pytest.approx(Dem(dem).around(HOME).height_m(east, north), abs=60)
    hiker.move(page.picture, peak - QPointF(0, 20))
    assert page.readout.text().endswith("sky")


def test_a_portrait_photos_whole_outline_shows(hiker, search, photos, pixels):
    hiker.open(save_tagged(photos / "tall.jpg", pixels[:, 128:384]))
    strip, camera = drawn(hiker).panorama, Perspective(256, 384, POSE.hfov_deg)
    shot = pixels_of(strip.grab().toImage())
    for y in (-0.5, 383.5):
        at = strip.pane.point(POSE.matrix @ camera.directions(128, y))
        assert 20 < at.y() < strip.height() - 2 and is_red(shot, at)
    hiker.press("P")
    hiker.click(strip, QPointF(strip.pane.rect.left() - 20, 60))  # beside the land
    assert strip.aim.loose_target is None


def test_a_position_typed_without_enter_stays_with_its_photo(user, photos, pixels, shoot):
    user.open(save_tagged(photos / "a.jpg", pixels, None), shoot("b.png"))
    user.fill(user.window.terrain.panel.position, "46.5, 8.5", "PgDown")
    first, second = user.document.entries
    until(lambda: first.direction.position == HOME)
    assert user.entry is second and second.direction.position is None


def test_the_overlay_follows_a_drag_and_comes_back_with_undo(hiker, page):
    hiker.scroll(page.picture, None, 2)
    start, by = QPointF(page.picture.rect().center()) + QPointF(100, 0), QPointF(-60, 25)
    grabbed = page.picture.pane.to_source(start)
    hiker.drag(page.picture, start, start + by)
    assert (page.picture.pane.point(grabbed) - start - by).manhattanLength() < 0.1
    assert hiker.entry.direction.orientation.tilt.roll_deg == pytest.approx(3)
    assert hiker.states == ["Adjusted"]
    hiker.press("Ctrl+Z", "F")
    assert hiker.entry.direction.orientation == POSE and hiker.states == ["Oriented"]
    for key, by in ((Qt.Modifier.SHIFT, QPointF(0, 30)), (Qt.Modifier.CTRL, QPointF(30, 0))):
        grabbed = page.picture.pane.to_source(start)
        hiker.drag(page.picture, start, start + by, modifier=Qt.KeyboardModifier(key.value))
        assert (page.picture.pane.point(grabbed) - start - by).manhattanLength() < 6
        assert hiker.entry.direction.orientation.heading_deg == 178
    hiker.press("E")
    inside = page.panorama.pane.point(POSE.matrix[:, 1])
    hiker.drag(page.panorama, inside, inside + QPointF(page.panorama.pane.rect.width() / 18, 0))
    assert hiker.entry.direction.orientation.heading_deg == pytest.approx(198, abs=0.5)
    hiker.fill(page.panel.boxes["Heading"], "90,5")
    hiker.press("Ctrl+Shift+Left")
    assert hiker.entry.direction.orientation.heading_deg == pytest.approx(91)


@given(*[st.floats(-0.4, 0.4)] * 4, st.sampled_from([None, 50.0]))
def test_aiming_brings_two_directions_together(x, y, bearing, elevation, hfov_deg):
    ray, target = towards(x, y), towards(8 * bearing, elevation)
    assert aimed(replace(POSE, hfov_deg=hfov_deg), ray, target).matrix @ ray == pytest.approx(
        target, abs=1e-9
    )


def test_pins_solve_a_wrong_answer_and_are_kept(hiker, page, start):
    hiker.fill(page.panel.boxes["Heading"], "183")
    hiker.fill(page.panel.boxes["FOV"], "60")
    hiker.press("P")
    left, right = on_skyline(page, 162), on_skyline(page, 196)
    hiker.click(page.picture, where_in_photo(page, left))
    assert "same point" in page.hint.text()
    hiker.scroll(page.panorama, page.panorama.pane.point(left), 6)
    hiker.click(page.panorama, page.panorama.pane.point(left) - QPointF(0, 3))
    hiker.click(page.panorama, page.panorama.pane.point(left))
    hiker.click(page.picture, where_in_photo(page, left))
    assert "too close" in page.hint.text() and len(page.aim.pins) == 1
    hiker.drag(page.picture, page.picture.pane.point(right), where_in_photo(page, right))
    solved = hiker.entry.adjustment
    assert len(solved.pins) == 2 and solved.orientation.angle_to(POSE) < 0.4
    assert solved.orientation.hfov_deg == pytest.approx(50, abs=0.5)
    hiker.click(page.picture, where_in_photo(page, left), RIGHT)
    assert page.aim.pins == solved.pins[1:]
    hiker.press("Ctrl+Z")
    later = start()
    later.open(hiker.entry.path)
    assert later.entry.adjustment == solved


def test_a_doubt_is_settled_by_a_runner_up_before_it_is_exported(hiker, search, photos, pixels):
    search.answers["b.jpg"] = UNSURE
    hiker.open(save_tagged(photos / "a.jpg", pixels), save_tagged(photos / "b.jpg", pixels[::-1]))
    assert hiker.states == ["Oriented", "Check this"]
    out = photos / "out"

    def choose(dialog):
        assert "1 ordinary photo still marked “Check this” will be left" in dialog.summary.text()

    assert "b.jpg: its direction is still to check" in hiker.export(out, choose=choose)
    assert [path.name for path in out.iterdir()] == ["a.jpg"]
    hiker.press("N")
    page = drawn(hiker)
    assert "Another fits" in page.panel.note.text()
    assert not page.commands.save_copy.isEnabled()
    hiker.press("Y")
    assert page.commands.save_copy.isEnabled()
    assert hiker.states == ["Exported", "Oriented"] and hiker.entry.direction.orientation == OTHER
    hiker.press("R", "R")
    assert hiker.entry.direction.orientation == OTHER
    hiker.pick(page.panel.answers, "Runner-up 1: 178°, 50° wide")
    assert "Exported 2 of 2" in hiker.export(out)
    assert read_picture(out / "b.jpg").tags.compass_deg == pytest.approx(178)
    hiker.press("R")
    assert "Exported 2 of 2" in hiker.export(out)
    assert read_picture(out / "b.jpg").tags.compass_deg == pytest.approx(40)


def test_a_late_answer_stays_with_its_picture_and_place(hiker, search, photos, pixels, qapp):
    search.gate.clear()
    search.answers = {"a.jpg": UNSURE, "b.jpg": UNSURE}
    hiker.drop(save_tagged(photos / "a.jpg", pixels), save_tagged(photos / "b.jpg", pixels[::-1]))
    until(lambda: search.asked == ["a.jpg"])
    qapp.clipboard().setText("https://www.openstreetmap.org/#map=15/46.51/8.52")
    hiker.press("Ctrl+V", "PgDown")
    first, second = hiker.document.entries
    search.answers["a.jpg"] = SURE
    assert (
        first.direction.position.longitude == 8.52
        and first.direction.answer is second.direction.answer is None
    )
    search.gate.set()
    hiker.settle()
    assert search.asked.count("a.jpg") == 2
    assert (first.direction.answer, second.direction.answer) == (SURE, UNSURE)
    assert drawn(hiker).finder.land.value.scene.ground.position == HOME


def test_bad_input_is_named(hiker, photos, pixels, tmp_path):
    hiker.open(save_tagged(photos / "far.jpg", pixels, replace(HOME, latitude=27.5)))
    page = hiker.window.terrain
    until(lambda: "needs tile N27E008" in page.panel.note.text())
    assert hiker.states == ["No direction"] and not page.commands.save_copy.isEnabled()
    (tmp_path / "flat").mkdir()
    terrains.write_analytic(tmp_path / "flat" / "a.tif", lambda east, north: 0 * east, cells=60)
    hiker.fill(page.panel.position, "46,5 8,5")
    answer_dialog(hiker, "Ctrl+D", tmp_path / "flat")
    until(lambda: "is flat" in page.panel.note.text())
    assert "more of tile N46E008" in page.panel.note.text()
    assert hiker.entry.direction.orientation is None and "pin two points" in page.panel.note.text()
    assert "no direction" in hiker.export(photos / "out")


def test_the_copy_and_the_overlay_are_saved_but_never_over_the_original(hiker, page, photos):
    original = (photos / "peak.jpg").read_bytes()
    assert "Saved" in saved(hiker, "Ctrl+S", photos / "tagged")
    copy = read_picture(photos / "tagged.jpg")
    assert copy.tags.compass_deg == pytest.approx(178)
    assert np.array_equal(copy.pixels, read_picture(photos / "peak.jpg").pixels)
    assert "Saved" in saved(hiker, "Ctrl+Shift+S", photos / "lines.png")
    with Image.open(photos / "lines.png") as image:
        at = Perspective(512, 384, 50).pixels(on_skyline(page, 170) @ POSE.matrix)
        assert is_red(np.asarray(image), QPointF(*map(float, at)))
    for keys in ("Ctrl+S", "Ctrl+Shift+S"):
        assert "never replaced" in saved(hiker, keys, photos / "peak")
    assert "Saved" in saved(hiker, "Ctrl+S", photos / "tagged")  # it is done already
    (photos / "tagged.jpg").write_text("mine")
    assert "already exists" in saved(hiker, "Ctrl+S", photos / "tagged")
    assert (photos / "peak.jpg").read_bytes() == original


def test_a_typed_position_goes_into_the_copies(hiker, search, photos, pixels, qapp):
    hiker.open(save_tagged(photos / "bare.jpg", pixels, None))
    qapp.clipboard().setText("46.51, 8.52")
    hiker.press("Ctrl+V")
    drawn(hiker)
    saved(hiker, "Ctrl+S", photos / "tagged.jpg")
    hiker.export(photos / "out")
    for copy in (photos / "tagged.jpg", photos / "out" / "bare.jpg"):
        tags = read_picture(copy).tags
        assert (tags.latitude, tags.longitude) == pytest.approx((46.51, 8.52))


def test_a_panorama_takes_north_and_tilt_into_the_sliders(hiker, search, dem, photos):
    truth = Orientation(250, Tilt.from_angles(7, -5))
    search.answers["top.jpg"] = Answer((Candidate(truth, 1),), 0.1, ("It is hazy.",))
    hiker.open(save_tagged(photos / "top.jpg", terrains.shoot(dem, truth, (512, 256))))
    assert hiker.window.page is hiker.page
    hiker.press("6")
    page = drawn(hiker)
    assert not page.commands.save_copy.isEnabled()
    hiker.press("Y")
    assert page.commands.save_copy.isEnabled() and hiker.entry.adjustment.tilt is None
    hiker.click(page.panel.level)
    assert hiker.window.page is hiker.page
    boxes = hiker.panel.pitch.box, hiker.panel.roll.box, hiker.panel.heading.box
    assert [box.value() for box in boxes] == [7, -5, 110]
    assert truth.matrix @ hiker.entry.correction.matrix == pytest.approx(np.eye(3))
    hiker.press("Ctrl+Z")
    assert hiker.angles == (0, 0, 0)


def test_the_skyline_levels_a_panorama_with_no_click(hiker, search, script, dem, photos):
    truth = Orientation(250, Tilt.from_angles(7, -5))
    skyline = Skyline(truth.tilt.vector, np.eye(2) * 0.05**2, 250)
    search.answers["top.jpg"] = Answer((Candidate(truth, 1),), 1, cue=skyline)
    script.answers["top.jpg"] = Tilt.from_angles(3, -1), 6
    hiker.open(save_tagged(photos / "top.jpg", terrains.shoot(dem, truth, (512, 256))))
    until(lambda: "terrain's skyline" in hiker.panel.verdict.text())
    assert hiker.states == ["Levelled"]
    hiker.export(photos / "out")
    record = read_record(read_picture(photos / "out" / "top.jpg").metadata.xmp)
    assert record.correction.tilt.angle_to(truth.tilt) < 0.05


def test_attention_tints_the_panorama(hiker, page):
    plain = pixels_of(page.panorama.grab().toImage()).astype(int)
    hiker.press("A")
    until(lambda: page.finder.attention.value, 90)
    tinted = pixels_of(page.panorama.grab().toImage()).astype(int)
    assert ((tinted - plain) @ [1, -1, 0])[60:].max() > 30
    hiker.press("A")
    assert np.array_equal(pixels_of(page.panorama.grab().toImage()), plain)


def test_the_window_starts_without_the_terrain_libraries():
    code = "import sys, upright360.app.window.application; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert not {"numba", "rasterio", "torch"} & set(done.stdout.split())
