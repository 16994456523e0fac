"""Outcomes, the other answer, the evidence, the check view and the votes."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PySide6.QtCore import QPointF

from tests.app.window.driver import pause, pixels_of, until
from tests.app.window.evidence import Knowing, post, solved
from upright360.app.window.views import colours
from upright360.app.window.views.check_view import bearings_deg
from upright360.engine.sphere.projection import WHOLE, Crop
from upright360.engine.sphere.tilt import LEVEL, Tilt

TILT = Tilt.from_angles(5, -3)
BEARINGS = [-110, 20, 75, 165]
GREY = np.full((256, 512, 3), 90, "u1")


@pytest.fixture
def see(start, shoot):
    def see(view="check", **estimates):
        user = start(lambda: Knowing(**estimates), view=view)
        user.open(*(shoot(f"{name}.png", pixels=GREY) for name in estimates))
        return user

    return see


def street(lean_deg=0.5):
    return solved(TILT, [*(post(TILT, at) for at in BEARINGS), post(TILT, -30, lean_deg, 12)])


def count_of(view, colour):
    until(lambda: view.is_sharp)
    shown = pixels_of(view.grab().toImage()).astype(int)
    return int((np.abs(shown - colour.getRgb()[:3]).max(2) < 45).sum())


def test_each_outcome_has_its_words_and_the_tolerance_moves_no_angle(see):
    user = see(
        a=street(),
        b=solved(LEVEL, [post(LEVEL, at) for at in BEARINGS]),
        c=solved(LEVEL, spread_deg=1),
        d=solved(TILT, spread_deg=0.6),
    )
    assert user.states == ["Levelled", "Measured level", "Left as shot", "Check this"]
    assert user.entry.estimate.reason in user.panel.verdict.text()
    tilts = [entry.correction for entry in user.document.entries]
    user.press("Ctrl+,")
    user.fill(user.dialog().tolerance, "3", "Tab")
    user.press("Esc")
    assert user.states == ["Levelled", "Measured level", "Measured level", "Levelled"]
    assert [entry.correction for entry in user.document.entries] == tilts


def test_r_tries_the_other_answer_and_y_keeps_it(see):
    user = see(a=solved(LEVEL, torn=True))
    assert user.states == ["Check this"] and "Other answer" in user.panel.verdict.text()
    first = user.entry.correction.tilt
    user.press("R")
    assert user.entry.correction.tilt.angle_to(first) > 170 and user.states == ["Check this"]
    user.press("R")
    assert user.entry.correction.tilt == first
    user.press("R", "Y")
    assert user.entry.correction.tilt.angle_to(first) > 170 and not user.entry.needs_check


def test_evidence_is_coloured_by_how_well_it_agrees_with_the_sliders(see):
    user = see("result", a=street(0))
    agrees, _, disagrees = colours.GRADES
    assert count_of(user.view, agrees) > 300 and count_of(user.view, disagrees) == 0
    user.press("O")
    assert count_of(user.view, disagrees) > 300
    user.press("X")
    assert count_of(user.view, disagrees) == 0


def test_a_click_drops_a_leaning_post_and_a_drag_does_not(see, start):
    user = see("result", a=street())
    before = user.entry.correction.tilt.angle_to(TILT)
    spot = user.view.panes[0].point(post(TILT, -30).sum(0))
    user.drag(user.view, spot, spot + QPointF(30, 0))
    assert not user.entry.adjustment.dropped
    user.click(user.view, spot)
    assert user.entry.correction.tilt.angle_to(TILT) < before / 2
    assert "You dropped 1 line" in user.panel.verdict.text()
    later = start(lambda: Knowing(a=street()))
    later.open(user.entry.path)
    assert len(later.entry.estimate.traces) == 4 and later.angles == user.angles
    without_it = user.angles
    user.activate()
    pause(0.45)  # or it is a double click
    user.click(user.view, spot)
    assert user.entry.correction.tilt.angle_to(TILT) == before and user.states == ["Levelled"]
    user.press("Shift+X")
    assert user.angles == without_it
    user.press("E")
    assert not user.entry.adjustment.dropped


def test_the_check_view_is_the_default_and_looks_at_the_evidence(see):
    user = see(None, a=street())
    view = user.page.check
    until(lambda: view.is_sharp)
    for pane, bearing in zip(view.panes, BEARINGS, strict=True):
        (low, bottom), (high, top) = pane.to_screen(post(TILT, bearing))
        assert [low, high] == pytest.approx([pane.rect.center().x()] * 2, abs=1)
        assert (top + bottom) / 2 == pytest.approx(pane.rect.center().y(), abs=2)
    user.press("]", "Ctrl+Shift+Right")
    middle = view.panes[1].point(post(TILT, 20).sum(0))
    assert middle.x() == pytest.approx(view.panes[1].rect.center().x(), abs=1)


def test_the_views_keep_apart_and_inside_a_partial_panorama():
    twins = solved(TILT, [post(TILT, at) for at in (38, 52, 130)])
    assert np.diff(bearings_deg(twins, WHOLE)).min() >= 45
    assert bearings_deg(None, Crop(0.25, 0.2, 0.5, 0.6)) == [-67.5, -22.5, 22.5, 67.5]


@settings(max_examples=15, deadline=None, derandomize=True, database=None)
@given(st.lists(st.floats(-180, 180), min_size=1, max_size=8), st.floats(-30, 30))
def test_each_view_stays_on_its_own_side_wherever_the_evidence_is(bearings, pitch):
    tilt = Tilt.from_angles(pitch, 7)
    found = bearings_deg(solved(tilt, [post(tilt, at) for at in bearings]), WHOLE)
    assert np.abs(np.subtract(found, [-90, 0, 90, 180])).max() < 45


def test_the_plumb_and_level_lines_move_and_the_picture_does_not(see):
    user = see(a=street())
    view, angles = user.page.check, user.angles
    user.press("X")
    until(lambda: view.is_sharp)
    start, other = view.crossing(1), view.crossing(2)
    user.drag(view, start + QPointF(0, 90), start + QPointF(40, 120))
    user.drag(view, start + QPointF(-60, 0), start + QPointF(-70, -25))
    assert (view.crossing(1) - start).toTuple() == pytest.approx((40, -25), abs=1)
    x = int(view.crossing(1).x())
    assert (pixels_of(view.grab().toImage())[:, x - 1 : x + 2] == 255).all(2).sum() > 100
    user.press("Alt+Down")
    assert view.crossing(2) == other + QPointF(0, 3) and user.angles == angles


def test_the_sphere_shows_each_cells_own_vote_and_the_doubt(see):
    user = see(a=solved(TILT, spread_deg=1))
    user.press("S")
    sphere, estimate = user.page.sphere, user.entry.estimate
    globe = until(lambda: sphere.globe)
    on_right = (globe.cells.pos @ TILT.matrix.T)[:, 0] > 0
    for side, grade in ((~on_right, colours.GRADES[0]), (on_right, colours.GRADES[2])):
        assert np.allclose(globe.cells.color[side], grade.getRgbF())
    assert globe.cells.size[on_right].max() < globe.cells.size[~on_right].min() / 3
    radii = [Tilt.from_vector(up).angle_to(estimate.posterior.tilt) for up in globe.doubt.pos]
    assert np.mean(radii) == pytest.approx(estimate.posterior.bound_deg, rel=0.25)
    assert "the look of the scene: 100%" in sphere.legend.text()
    shown = pixels_of(sphere.target.grab().toImage()).astype(int)
    x, y = sphere.target.places(estimate, estimate.votes.ups[:, 0, -1]).astype(int)
    assert x > 160 and shown[y, x, 0] - shown[y, x, 1] > 100
