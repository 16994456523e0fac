from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest

from tests import scenes
from tests.app.window.test_adjusting import TILT, error_deg, spot
from tests.engine.sphere.test_guides import vertical
from upright360.engine.sphere.guides import hold_of
from upright360.engine.sphere.tilt import Tilt
from upright360.engine.upright.cues.guided import guided_tilt

WRONG = Tilt.from_angles(4, -1)


@pytest.fixture
def doubtful(user, shoot, script):
    """Four walls that meet at upright edges, with an estimate that is 3.6° off and knows it."""
    east, north, _ = np.moveaxis(scenes.world_directions(1024, TILT), -1, 0)
    walls = np.tanh(east * 160) * np.tanh(north * 160)
    path = shoot("walls.png", pixels=np.dstack([128 + 60 * walls] * 3).astype("u1"))
    script.answers[path.name] = WRONG, 5
    user.open(path)
    user.press("1", "V")
    user.sharp()
    return user


def draw(user, bearing_deg, slip_px=0):
    slip = QPointF(slip_px, 0)
    user.drag(user.view, spot(user, bearing_deg, -20) + slip, spot(user, bearing_deg, 20) - slip)


def held_pitch(user):
    """What the estimate makes of the pitch, once it is told the roll."""
    return guided_tilt(user.entry.estimate, hold_of([vertical(TILT, 0)])).pitch_deg


def test_sloppy_guides_snap_and_only_the_second_settles_the_picture(doubtful):
    draw(doubtful, 0, slip_px=4)
    assert doubtful.entry.needs_check
    assert "the estimate holds it" in doubtful.panel.hint.text()
    assert doubtful.angles[:2] == pytest.approx((held_pitch(doubtful), -4), abs=0.05)
    draw(doubtful, 90, slip_px=-4)
    assert error_deg(doubtful) < 0.05
    assert not doubtful.entry.needs_check
    doubtful.press("Ctrl+Z")
    assert doubtful.entry.needs_check
    doubtful.press("Y")
    assert not doubtful.entry.needs_check
    assert doubtful.angles[1] == pytest.approx(-4, abs=0.05)


def test_a_guide_does_not_take_back_the_rival_answer(doubtful):
    entry = doubtful.entry
    doubtful.document.take_estimate(entry, entry.revision, replace(entry.estimate, rival=TILT))
    doubtful.press("R")
    draw(doubtful, 0)
    assert error_deg(doubtful) < 0.05
    assert entry.needs_check


def test_shift_draws_freely(doubtful):
    window, shift = doubtful.window.windowHandle(), Qt.KeyboardModifier.ShiftModifier
    for event, elevation, bearing in ((QTest.mousePress, -20, 1), (QTest.mouseRelease, 20, -1)):
        point = doubtful.view.mapTo(doubtful.window, spot(doubtful, bearing, elevation).toPoint())
        event(window, Qt.MouseButton.LeftButton, shift, point)
    assert doubtful.entry.adjustment.guides[0].miss_deg(TILT) > 2


def test_guides_156_degrees_apart_say_that_they_are_weak(doubtful):
    draw(doubtful, -12)
    draw(doubtful, -168, slip_px=2)
    assert "weakly" in doubtful.panel.hint.text()
    assert doubtful.angles[0] == pytest.approx(held_pitch(doubtful), abs=0.15)
    assert doubtful.entry.needs_check


def test_removing_the_only_guide_gives_the_picture_back_to_the_estimate(doubtful):
    draw(doubtful, 0)
    (guide,) = doubtful.entry.adjustment.guides
    end = doubtful.view.panes[0].point(np.array(guide.points[0]))
    doubtful.click(doubtful.view, end, Qt.MouseButton.RightButton)
    assert doubtful.entry.adjustment.tilt is None


def test_the_loupe_magnifies_what_is_under_the_pointer_while_a_guide_tool_is_on(doubtful):
    view, place = doubtful.view, spot(doubtful, 0, 10).toPoint()
    doubtful.move(view, place)
    shown = doubtful.sharp(view.loupe)[..., 0]
    assert not view.loupe.geometry().contains(place)
    edge = np.abs(shown[len(shown) // 2].astype(int) - 128).argmin()
    assert edge == pytest.approx(shown.shape[1] / 2, abs=4)
    assert shown[:, :20].max() < 80 < 180 < shown[:, -20:].min()
    assert view.loupe.panes[0].projection.focal_px > 3.9 * view.panes[0].projection.width / 6.3
    doubtful.press("Escape")
    assert not view.loupe.isVisible()
