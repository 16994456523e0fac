import cv2
import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPointF, Qt

from tests import scenes
from tests.app.window.driver import pixels_of, until
from upright360.app.window.views import colours
from upright360.engine.sphere.projection import Perspective
from upright360.engine.sphere.resample import resample
from upright360.engine.sphere.tilt import Tilt, heading_matrix

TILT = Tilt.from_angles(6, -4)


def on_screen(view, rect):
    until(lambda: view.is_sharp)
    return pixels_of(view.grab(rect.toRect()).toImage()).astype(int)


def like(shown, scene):
    """The mean difference from a scene, per column."""
    return np.abs(shown.astype(int) - cv2.resize(scene, shown.shape[1::-1])).mean((0, 2))


def test_side_by_side_shows_before_and_after(one):
    one.press("2")
    after, before = one.view.panes
    assert not after.rect.intersects(before.rect)
    assert like(on_screen(one.view, after.rect), scenes.room(512)).mean() < 4
    assert like(on_screen(one.view, before.rect), scenes.room(512, TILT)).mean() < 4


def test_the_wipe_is_dragged(one):
    one.click_tool(one.page.views["wipe"])
    rect = one.view.panes[0].rect
    one.drag(one.view, rect.center(), rect.center() + QPointF(rect.width() / 4, 0))
    shown, split = on_screen(one.view, rect), round(0.75 * rect.width())
    before, after = like(shown, scenes.room(512, TILT)), like(shown, scenes.room(512))
    middle = slice(split * 2 // 3, split)
    assert 2 * before[middle].mean() < after[middle].mean()
    assert 2 * after[split:].mean() < before[split:].mean()
    one.press(",")
    assert one.view.wipe == pytest.approx(0.7, abs=0.01)


def test_holding_a_key_shows_the_original(one):
    one.press("1")
    one.click(one.panel.pitch.box)
    result = one.sharp()
    one.hold(Qt.Key.Key_B)
    assert like(one.sharp(), scenes.room(512, TILT)).mean() < 3
    one.hold(Qt.Key.Key_B, down=False)
    assert np.array_equal(one.sharp(), result)


def test_zoom_and_pan_are_linked_down_to_the_originals_pixels(user, shoot):
    noise = np.random.default_rng(0).integers(0, 256, (1920, 3840, 3), "u1")
    user.open(shoot("noise.png", pixels=noise, compress_level=0))
    user.press("2")
    view = user.view
    spot = view.panes[1].rect.center() + QPointF(60, -20)
    target = view.panes[1].to_source(spot)
    user.scroll(view, spot, 6)
    assert (view.panes[1].point(target) - spot).manhattanLength() < 6
    user.scroll(view, spot, 6)
    assert view.scale == 1
    start = view.panes[0].projection.crop
    user.drag(view, spot, spot + QPointF(-50, 30))
    crop = view.panes[0].projection.crop
    assert crop == view.panes[1].projection.crop
    assert ((crop.left - start.left) * 3840, (crop.top - start.top) * 1920) == pytest.approx(
        (50, -30), abs=2
    )
    user.sharp()
    shown = pixels_of(view.frames[1].image).astype(int)
    own = noise[round(crop.top * 1920) :, round(crop.left * 3840) :]
    assert np.abs(shown - own[: shown.shape[0], : shown.shape[1]]).max() <= 1
    user.press("+", "+", "+", "+")
    assert view.scale == 8
    user.press("F")
    assert view.scale is None


def test_the_horizon_is_a_curve_on_the_original_and_the_grid_is_straight(user, shoot):
    user.open(shoot("grey.png", 20, 0, pixels=np.full((256, 512, 3), 90, "u1")))
    user.press("2")
    after, before = user.view.panes
    shown = on_screen(user.view, before.rect)
    yellow = (shown[..., 0] - shown[..., 2]).argmax(0) / len(shown)
    assert yellow[len(yellow) // 2] == pytest.approx(0.5 + 20 / 180, abs=0.01)
    assert yellow[-3] == pytest.approx(0.5 - 20 / 180, abs=0.01)
    plain = on_screen(user.view, after.rect)
    user.press("G")
    lines = on_screen(user.view, after.rect)
    assert ((lines != plain).any(2).mean(0) > 0.9).sum() > 8
    assert (lines[len(lines) // 2, 300] == colours.HORIZON.getRgb()[:3]).all()


def test_look_around_is_a_viewer_with_plumb_lines(one):
    one.press("4")
    view = one.page.look_around
    one.drag(view, QPointF(500, 200), QPointF(300, 200))
    assert 20 < view.heading_deg < 35
    one.scroll(view, None, 1)
    assert view.hfov_deg < 100
    turned = view.heading_deg
    one.press("Right")
    assert view.heading_deg > turned
    shown = one.sharp(view).astype(int)
    camera = Perspective(view.width(), view.height(), view.hfov_deg)
    expected = resample(scenes.room(512), heading_matrix(view.heading_deg), camera)
    assert np.abs(shown - expected).mean() < 3
    drawn = np.abs(on_screen(view, view.panes[0].rect) - shown).max(2) > 5
    assert (drawn.mean(0) > 0.9).sum() >= 6


@pytest.mark.parametrize("keys", ["1", "4"])
def test_white_sky_shows_no_dot_at_the_pole_and_no_line_at_the_edge(user, shoot, photos, keys):
    sky = scenes.world_directions(512, Tilt.from_angles(10, 0))[..., 2:] > 0
    Image.fromarray(np.repeat(sky * np.uint8(255), 3, 2)).save(photos / "sky.png")
    user.open(photos)
    user.fill(user.panel.pitch.box, "10")
    user.click(user.view)
    user.press(keys)
    if keys == "4":
        user.press(*["Up"] * 16)
        assert user.sharp(user.page.look_around).min() == 255
    else:
        shown = user.sharp()
        assert shown[: int(0.48 * len(shown))].min() == 255
        assert shown[int(0.52 * len(shown)) :].max() == 0


def test_a_quick_frame_that_comes_late_is_sharpened_again(one, qtbot):
    one.press("1")
    one.sharp()
    with qtbot.waitSignal(one.view.frame_arrived):
        one.view._draw(0, one.view.frames[0].shot, sharp=False)
    until(lambda: one.view.is_sharp, 10)
