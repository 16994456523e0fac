"""Themes, preferences, the side panel, help, and a window that outlives its own bugs."""

import re
import subprocess
import sys

import numpy as np
import OpenEXR
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, QUrl
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QApplication

from tests.app.window.driver import pause, pixels_of, until
from upright360.app.window.help import HelpWindow
from upright360.app.window.model.state import State
from upright360.app.window.views import colours
from upright360.resources import ICONS, MANUAL


def shade(user, part):
    place = part.rect().translated(part.mapTo(user.window, QPoint()))
    return np.median(pixels_of(user.window.grab(place).toImage()), (0, 1))


def icon_ink(action):
    image = action.icon().pixmap(36).toImage()
    inks = (image.pixelColor(x, 18) for x in range(image.width()))
    return max(inks, key=lambda ink: ink.alpha()).lightness()


def test_the_theme_is_chosen_and_kept_and_pictures_stay_on_neutral_dark(start, shoot):
    user = start()
    user.open(shoot("room.png"))
    assert shade(user, user.panel).max() < 60 and icon_ink(user.window.menus.open) > 200
    user.press("Ctrl+,")
    user.pick(user.dialog().theme, "Light")
    user.press("Esc")
    assert shade(user, user.panel).min() > 220 and icon_ink(user.window.menus.open) < 60
    ink = user.panel.state.palette().windowText().color()
    assert ink == colours.of_state(State.LEVELLED, QPalette()) and ink.lightness() < 100
    red, green, blue = shade(user, user.window.filmstrip)
    assert red == green == blue < 50
    assert colours.backdrop(user.view.palette()).lightness() < 50
    assert start().window.preferences.theme == "light"


def test_another_device_is_used_at_once(one, shoot):
    one.press("Ctrl+,")
    one.pick(one.dialog().device, "Processor")
    one.press("Esc")
    one.activate()
    one.open(shoot("other.png"))
    assert one.devices == ["auto", "cpu"]


def test_stored_values_that_are_no_choice_are_ignored(start, tmp_path):
    (tmp_path / "home").mkdir()
    text = "[version1]\ntheme=mauve\ndevice=abacus\ntolerance=nan\n"
    (tmp_path / "home" / "settings.ini").write_text(text)
    chosen = start().window.preferences
    assert (chosen.theme, chosen.device, chosen.tolerance_deg) == ("dark", "auto", 1)


def test_the_panel_shows_size_depth_camera_and_zoom(user, shoot):
    exif = Image.Exif()
    exif.update({0x010F: "RICOH", 0x0110: "RICOH THETA <Z1>"})
    user.open(shoot("room.jpg", exif=exif))
    user.press("1", "Z")
    panel = user.panel.file
    texts = panel.picture.text(), panel.camera.text(), panel.zoom.text()
    assert texts == ("512 × 256, 8-bit", "RICOH THETA <Z1>", "100%")
    assert not panel.exposure.isVisible()


def test_the_exposure_slider_finds_detail_that_was_burnt_out(user, photos):
    light = np.full((64, 128, 3), 0.2, "f4")
    light[:16, :64], light[:16, 64:] = 40, 80
    OpenEXR.File({}, {"RGB": light}).write(str(photos / "sky.exr"))
    user.open(photos)
    user.press("1")
    assert user.sharp()[5, [100, -100], 0].tolist() == [255, 255]
    assert "32-bit float" in user.panel.file.picture.text()
    user.panel.file.exposure.setFocus()
    user.press("Home")
    left, right = user.sharp()[5, [100, -100], 0].astype(int)
    assert right - left > 30 and user.panel.file.stops.text() == "-8.0 EV"


def test_sliders_mark_zero_and_the_estimate(user, shoot):
    user.open(shoot("room.png", 2, 0))
    user.fill(user.panel.pitch.box, "4")
    slider = user.panel.pitch.slider
    shown = pixels_of(slider.grab().toImage()).astype(int)
    assert shown[2, :, 0].argmax() == pytest.approx(slider.width() * 0.3, abs=5)
    green = np.flatnonzero(shown[-1, :, 1] - shown[-1, :, 0] > 50)
    assert green.mean() == pytest.approx(slider.width() / 2, abs=2)


def test_help_has_the_manual_and_the_keys(one):
    one.press("F1")
    pages = until(lambda: one.window.findChild(HelpWindow)).pages
    assert "User guide" in pages.toPlainText()
    pages.follow(QUrl("stored-data.md#guarantees"))
    assert pages.textCursor().block().text() == "Guarantees"
    pages.window().close()
    pause(0.01)
    one.activate()
    one.press("?")
    keys = until(lambda: one.window.findChild(HelpWindow)).pages.toPlainText()
    assert re.search(r"\bY\s+Looks Right", keys) and "Pin" not in keys
    QApplication.activeWindow().close()


def test_every_icon_is_used_and_every_picture_of_the_manual_is_there(pytestconfig):
    code = "".join(path.read_text("utf-8") for path in pytestconfig.rootpath.glob("app/**/*.py"))
    assert [icon.name for icon in ICONS.glob("*.svg") if f'"{icon.stem}"' not in code] == []
    images = re.findall(r"!\[.*?\]\((.*?)\)", MANUAL.read_text("utf-8"))
    assert images and all((MANUAL.parent / name).exists() for name in images)


@pytest.mark.parametrize("size", [(1, 1), (2, 1), (3, 1), (4000, 1)])
def test_a_picture_of_almost_no_pixels_can_be_looked_at(user, photos, size):
    Image.new("RGB", size).save(photos / "speck.png")
    user.open(photos)
    for key in "1Z+2+3-F4Z7Z5":
        user.press(key)
        user.window.repaint()
    assert user.states != ["Failed"]


BROKEN = """
import sys
from pathlib import Path
from PySide6.QtWidgets import QApplication
from tests.app.window.conftest import ScriptedLeveller
from tests.app.window.driver import User, pause
from upright360.app.window.views import cards, compare

application = QApplication()
user = User(Path(sys.argv[1]), ScriptedLeveller)
user.open(sys.argv[2])
user.press("1")
user.sharp()
for kind, name in (
    (compare.CompareView, "paint_over"),
    (compare.CompareView, "lay_out"),
    (cards._Card, "_paint_picture"),
    (cards.Cards, "card_size"),
):
    setattr(kind, name, property(lambda self: 1 / 0))
    user.window.resize(user.window.width() - 50, 700)
    user.window.repaint()
    user.window.filmstrip.doItemsLayout()
    pause(0.01)
user.leave()
"""


def test_no_exception_in_a_layout_or_paint_ends_the_program(shoot, tmp_path, pytestconfig):
    command = [sys.executable, "-c", BROKEN, tmp_path, shoot("room.png")]
    run = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True)
    assert run.returncode == 0 and b"ZeroDivisionError" in run.stderr
