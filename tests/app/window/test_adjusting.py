import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QLocale, QPoint, QPointF
from PySide6.QtWidgets import QToolButton

from tests import scenes
from tests.app.window.driver import RIGHT, handle_of, until
from tests.engine.sphere.test_guides import seen
from upright360.engine.files.picture import Kind
from upright360.engine.sphere.tilt import LEVEL, Tilt

TILT = Tilt.from_angles(6, -4)
POSE = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:GPano="http://ns.google.com/photos/1.0/panorama/"
 GPano:ProjectionType="equirectangular" GPano:PosePitchDegrees="8" GPano:PoseRollDegrees="-1.5"/>
</rdf:RDF></x:xmpmeta>"""


def button(user, action):
    return next(b for b in user.panel.findChildren(QToolButton) if b.defaultAction() is action)


def spot(user, bearing_deg, elevation_deg, pane=0):
    """Where a direction of the real room is on the screen."""
    return user.view.panes[pane].point(np.array(seen(TILT, bearing_deg, elevation_deg)))


def error_deg(user):
    return user.entry.correction.tilt.angle_to(TILT)


def test_a_slider_drag_previews_live_and_is_one_step_to_undo(one):
    slider, rest = one.panel.pitch.slider, one.sharp()
    grip = QPointF(handle_of(slider))
    one.button(slider, grip, down=True)
    for step in (20, 40, 60):
        shown = one.view.frames[0]
        one.move(slider, grip + QPointF(step, 0))
        until(lambda shown=shown: one.view.frames[0].shot != shown.shot)
    one.button(slider, grip + QPointF(60, 0), down=False)
    assert 7 < one.angles[0] < 10
    assert one.panel.pitch.box.value() == pytest.approx(one.angles[0])
    moved = one.angles
    one.press("Ctrl+Z")
    assert one.states == ["Levelled"]
    assert np.array_equal(one.sharp(), rest)
    one.press("Ctrl+Shift+Z")
    assert one.angles == moved


def test_a_slider_dragged_to_its_end_goes_on(one):
    for _ in range(2):
        one.drag_slider(one.panel.roll.slider, -200)
    assert one.angles[1] == pytest.approx(-14)


@pytest.mark.parametrize("part", ["slider", "box"])
def test_arrow_keys_step_by_a_hundredth(one, part):
    for control in (one.panel.pitch, one.panel.roll, one.panel.heading):
        getattr(control, part).setFocus()
        one.press("Up", "Up", "Up", "Down")
    assert one.angles == pytest.approx((6.02, -3.98, 0.02))


@pytest.mark.parametrize("language", ["de_DE", "en_US"])
def test_numbers_take_a_comma_or_a_point(start, shoot, language):
    QLocale.setDefault(QLocale(language))
    try:
        user = start()
        user.open(shoot("room.png"))
        user.fill(user.panel.pitch.box, "1,25")
        user.fill(user.panel.roll.box, "-121.5")
        assert user.angles == pytest.approx((1.25, -121.5, 0))
        assert user.panel.pitch.box.text() == ("1,25°" if language == "de_DE" else "1.25°")
    finally:
        QLocale.setDefault(QLocale.system())


def test_a_typed_number_needs_no_enter_and_is_one_step_to_undo(user, shoot):
    user.open(shoot("a.png", doubt=9), shoot("b.png", doubt=5))
    first, second = user.document.entries
    user.fill(user.panel.pitch.box, "12,5", "N")
    assert user.entry is second and user.panel.pitch.box.text() == "6.00°"
    assert first.correction.tilt.pitch_deg == pytest.approx(12.5)
    user.press("Ctrl+Z")
    assert user.states == ["Check this"] * 2


def test_an_estimate_that_arrives_leaves_a_half_typed_number(user, shoot, script):
    script.gate.clear()
    user.drop(shoot("room.png"))
    until(lambda: script.asked)
    user.fill(user.panel.pitch.box, "1", "2")
    script.gate.set()
    until(lambda: user.entry.estimate)
    user.type(".5")
    assert user.angles[0] == pytest.approx(12.5)


def test_extreme_angles_keep_each_other(one):
    one.fill(one.panel.roll.box, "180")
    one.fill(one.panel.pitch.box, "-90")
    assert np.abs(one.angles) == pytest.approx((90, 180, 0))


def test_reset_to_the_original_and_to_the_estimate(one):
    one.press("]")
    one.click(button(one, one.page.adjust.to_original))
    assert one.entry.correction.is_identity
    one.press("E")
    assert one.entry.correction.tilt == TILT


def test_undo_shows_the_picture_that_it_changes(user, shoot):
    user.open(shoot("a.png"), shoot("b.png"))
    user.press("Ctrl+Up", "PgDown", "Ctrl+Up", "Ctrl+Z", "Ctrl+Z")
    assert user.entry.path.name == "a.png"
    assert user.states == ["Levelled", "Levelled"]


def test_dragging_the_horizon_in_the_result(one):
    one.press("1", "O", "D")
    for bearing in (0, 90):
        grabbed = spot(one, bearing, 0)
        one.drag(one.view, grabbed, QPointF(grabbed.x(), one.view.panes[0].rect.center().y()))
    assert error_deg(one) < 0.7
    assert one.document.undo_stack.count() == 3


def test_dragging_the_curve_in_the_original(one):
    one.press("2", "O", "D")
    real = spot(one, 0, 0, pane=1)
    one.drag(one.view, QPointF(real.x(), one.view.panes[1].rect.center().y()), real)
    assert one.angles[0] == pytest.approx(6, abs=0.7)


def test_two_verticals_level_it_and_one_asks_for_another(one):
    one.press("1", "O")
    one.click(button(one, list(one.page.adjust.tools.values())[2]))
    for bearing in (-30, 150):
        one.drag(one.view, spot(one, bearing, -35), spot(one, bearing, 35))
        assert "one axis open" in one.panel.hint.text()
    one.drag(one.view, spot(one, 60, -35), spot(one, 60, 35))
    assert error_deg(one) < 0.5
    assert "3 guides" in one.panel.hint.text()
    one.click(one.view, spot(one, 10, 10))  # a slip of the finger
    one.click(one.view, spot(one, 150, 35), RIGHT)
    assert len(one.entry.adjustment.guides) == 2


def test_a_guide_stays_on_its_door_frame(one):
    one.press("1", "V")
    one.drag(one.view, spot(one, 20, -20), spot(one, 20, 20))
    before = spot(one, 20, 20)
    one.fill(one.panel.pitch.box, "16")
    after = spot(one, 20, 20)
    assert (after - before).manhattanLength() > 20
    one.sharp()
    image = one.view.grab().toImage()
    near = [image.pixelColor(after.toPoint() + QPoint(x, 0)) for x in range(-6, 7)]
    assert any(colour.blue() - colour.red() > 120 for colour in near)
    one.drag(one.view, after, spot(one, 20, 30))
    (guide,) = one.entry.adjustment.guides
    assert np.array(guide.points[1]) == pytest.approx(seen(TILT, 20, 30), abs=0.01)


def test_horizon_points_then_solving_again_and_clearing(one):
    one.press("1", "O", "H")
    for bearing in (-50, 45):
        one.click(one.view, spot(one, bearing, 0))
    assert error_deg(one) < 0.5
    one.press("O")
    one.click(button(one, one.page.adjust.solve))
    assert error_deg(one) < 0.5
    one.press("Shift+V")
    assert one.entry.adjustment.guides == ()


def test_a_click_chooses_the_centre(one):
    one.press("1", "C")
    one.click(one.view, spot(one, 70, 20))
    assert one.angles == pytest.approx((6, -4, 70), abs=0.5)
    assert spot(one, 70, 0).x() == pytest.approx(one.view.panes[0].rect.center().x(), abs=2)


def test_the_sensor_tilt_shows_where_there_is_one_and_applies_with_a_click(user, shoot):
    user.open(shoot("a.jpg", xmp=POSE), shoot("b.png"))
    assert "pitch 8.00°, roll -1.50°" in user.panel.sensor.text()
    user.click(button(user, user.page.adjust.to_sensor))
    assert user.angles == pytest.approx((8, -1.5, 0))
    user.press("PgDown")
    assert not user.panel.sensor.isVisible()


def test_already_level_is_said_and_the_pixels_are_left_alone(user, shoot, tmp_path):
    path = shoot("level.jpg", 0, 0, quality=80)
    user.open(path)
    assert user.panel.state.text() == "Measured level"
    user.export(tmp_path / "out")
    with Image.open(path) as source, Image.open(tmp_path / "out" / "level.jpg") as export:
        assert source.tobytes() == export.tobytes()


def test_the_user_places_a_strip_and_it_is_never_stretched(user, shoot, tmp_path):
    whole = scenes.room(512)
    user.open(shoot("strip.png", 0, 0, pixels=whole[32:160]))
    user.fill(user.panel.strip.box, "22.5")
    assert (user.entry.crop.top, user.entry.crop.height) == pytest.approx((32 / 256, 0.5))
    user.fill(user.panel.heading.box, "90")
    user.export(tmp_path / "out")
    user.open(tmp_path / "out")
    assert not user.panel.strip.isVisible()
    assert user.entry.crop.top == pytest.approx(32 / 256, abs=0.01)
    assert user.entry.correction.tilt == LEVEL


def test_a_padded_strip_can_be_moved_beyond_a_pole(user, shoot, tmp_path):
    whole = scenes.room(512)
    user.open(shoot("padded.png", 0, 0, pixels=np.vstack([whole[32:], 0 * whole[:32]])))
    user.press("Alt+A", "T", "R")
    until(user.panel.strip.isVisible)
    user.fill(user.panel.strip.box, "-22.5")
    user.export(tmp_path / "out")
    with Image.open(tmp_path / "out" / "padded.png") as export:
        assert np.abs(np.asarray(export)[-224:].astype(int) - whole[32:]).mean() < 1


def test_the_kind_menu_overrides_what_a_file_seems_to_be(start, shoot, tmp_path):
    path = shoot("odd.png", pixels=scenes.photograph()[:, ::2][:400])
    user = start()
    user.open(path)
    assert user.states == ["No position"]
    user.press("Alt+A", "T", "S")
    until(lambda: user.states == ["Levelled"])
    assert "Exported 1 of 1" in user.export(tmp_path / "out")
    again = start()
    again.open(path)
    until(lambda: again.entry.facts and again.entry.facts.kind is Kind.SPHERE)
