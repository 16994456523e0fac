import subprocess
import sys

import numpy as np
import pytest
from PySide6.QtCore import QPointF
from PySide6.QtGui import QColor

from tests.app.window.driver import pause, pixels_of, until
from upright360.app.window.sphere import geometry, panel
from upright360.app.window.views import colours
from upright360.resources import SAMPLE


def show_globe(user):
    user.press("S")
    user.page.sphere.colouring.setCurrentText(geometry.Colouring.PLAIN.value)
    globe = until(lambda: user.page.sphere.globe)
    until(
        lambda: globe.ball.texture and not user.window.workers.preview.is_busy(id(user.page.sphere))
    )
    pause(0.02)
    return globe


def share_of(globe, colour):
    pixels = pixels_of(globe.grabFramebuffer()).astype(int)
    return (np.abs(pixels - colour.getRgb()[:3]).max(2) < 40).sum() / min(pixels.shape[:2]) ** 2


def test_it_draws_both_lattices_and_horizons_on_the_picture(user, shoot):
    user.open(shoot("green.png", 30, 10, pixels=np.full((256, 512, 3), (0, 150, 0), "u1")))
    user.press("O", "Ctrl+Shift+Up", "]")
    user.fill(user.panel.roll.box, "-20")
    globe = show_globe(user)
    assert share_of(globe, QColor(0, 128, 0)) > 0.2
    for colour in (colours.PREDICTED, colours.GUIDE, colours.CAMERA, colours.HORIZON):
        assert share_of(globe, colour) > 0.002
        assert colour.name() in user.page.sphere.legend.text()


def test_the_applied_lattice_follows_the_sliders_and_the_predicted_one_does_not(one):
    globe = show_globe(one)
    predicted = globe.predicted.pos.copy()
    one.drag_slider(one.panel.roll.slider, 60)
    turn = globe.applied.transform().matrix()[:3, :3] * [[-1], [1], [1]]
    assert turn == pytest.approx(one.entry.correction.matrix, abs=0.005)
    assert np.array_equal(globe.predicted.pos, predicted)


def test_orbit_zoom_and_hover(user, shoot):
    pixels = np.zeros((256, 512, 3), "u1")
    pixels[:, 256:, 2] = pixels[:128, :, 0] = 255
    user.open(shoot("quarters.png", 20, 0, pixels=pixels))
    user.press("2")
    globe = show_globe(user)
    middle, before = QPointF(globe.rect().center()), globe.cameraParams()
    user.drag(globe, middle, middle + QPointF(20, -10))
    user.scroll(globe, middle, 2)
    assert globe.cameraParams()["azimuth"] != before["azimuth"]
    assert globe.cameraParams()["fov"] < before["fov"]
    user.sharp()
    unmarked = pixels_of(user.view.grab().toImage())
    user.move(globe, middle + QPointF(75, -60))
    x, y, z = pointer = user.document.pointer
    assert x > 0 and y > 0 and z > 0
    around = pixels_of(globe.grabFramebuffer())[int(middle.y()) - 70 :, int(middle.x()) + 65 :][
        :20, :20
    ]
    assert np.median(around, (0, 1)) == pytest.approx((217, 0, 217), abs=5)
    changed = np.argwhere((pixels_of(user.view.grab().toImage()) != unmarked).any(2))[:, ::-1]
    for pane in user.view.panes:
        assert np.linalg.norm(changed - pane.to_screen(pointer), axis=1).min() < 10


def test_cells_are_coloured_by_coordinate_or_weight(one):
    globe = show_globe(one)
    one.pick(one.page.sphere.colouring, "By x, y and z")
    assert globe.cells.color[:, :3] == pytest.approx((globe.cells.pos + 1) / 2, abs=1e-5)
    one.pick(one.page.sphere.colouring, "By z")
    assert np.corrcoef(globe.cells.color[:, :3].sum(1), globe.cells.pos[:, 2])[0, 1] > 0.9
    one.pick(one.page.sphere.colouring, "By how much each counted")
    weights = one.entry.estimate.vote_weights.ravel()
    assert np.corrcoef(globe.cells.color[:, :3].sum(1), weights)[0, 1] > 0.9


def test_each_of_the_five_levels_is_the_networks_own(start, leveller):
    user = start(lambda: leveller)
    user.open(SAMPLE)
    globe = show_globe(user)
    estimate = user.entry.estimate
    for matrix in (estimate.cmmatrix, *leveller.mappings(estimate).levels[1:]):
        _, height, width = matrix.shape
        user.pick(
            user.page.sphere.level,
            f"{height} × {width}, {'decoded' if height > 16 else 'as voted'}",
        )
        until(lambda size=height * width: len(globe.cells.pos) == size)
        assert np.allclose(globe.cells.pos, matrix.reshape(3, -1).T, atol=1e-5)


def test_without_opengl_the_panel_says_so_and_the_rest_works(one, monkeypatch, tmp_path):
    monkeypatch.setattr(panel, "has_opengl", lambda: False)
    one.press("S")
    until(lambda: "needs OpenGL" in one.page.sphere.message.text())
    one.press("Ctrl+Up")
    assert "Exported 1 of 1" in one.export(tmp_path / "out")


def test_a_ray_that_misses_hits_nothing():
    assert geometry.hit(np.array([0.0, 3, 0]), np.array([1.0, -1, 0])) is None


def test_loading_it_on_a_lane_makes_no_qt_objects_there():
    check = """
import gc
from PySide6.QtCore import QObject
from PySide6.QtGui import QCursor, QPixmap
import upright360.app.window.sphere.globe
made = [o for o in gc.get_objects() if issubclass(type(o), (QObject, QPixmap, QCursor))]
assert not made, made
"""
    subprocess.run([sys.executable, "-c", check], check=True)
