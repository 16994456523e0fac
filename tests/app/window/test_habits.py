import os
import subprocess
import sys
from collections import Counter

import pytest
from PIL import Image
from PySide6.QtCore import QSettings, QSize
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractSlider,
    QAbstractSpinBox,
    QComboBox,
    QScrollBar,
    QSlider,
)

from tests.app.window.driver import until


def commands(menu):
    return [a for a in menu.actions() if a.text() and a.isVisible() and not a.menu()]


@pytest.mark.parametrize("page", ["1", "6"])
def test_every_command_has_a_key_of_its_own(one, page):
    one.press(page)
    bar = {action.text(): action.menu() for action in one.window.menuBar().actions()}
    assert list(bar) == ["&File", "&Edit", "&View", "&Adjust", "Revie&w", "&Help"]
    actions = [action for title in list(bar)[:-1] for action in commands(bar[title])]
    assert [action.text() for action in actions if action.shortcut().isEmpty()] == []
    nudges = one.page.adjust.nudges if page == "1" else one.window.terrain.commands.nudges.actions()
    keys = Counter(k.toString() for a in actions + nudges for k in a.shortcuts())
    assert max(keys.values()) == 1


def test_controls_have_names_and_tips(one):
    kinds = QAbstractButton, QAbstractSlider, QAbstractSpinBox, QComboBox
    for keys in ("S", "5"):
        one.press(keys)
        controls = [c for kind in kinds for c in one.window.findChildren(kind) if c.isVisible()]
        for control in (c for c in controls if not isinstance(c, QScrollBar)):
            assert control.accessibleName() or control.text()
            assert control.toolTip()
    assert len(controls) > 25
    assert not one.window.windowIcon().pixmap(32).isNull()


@pytest.mark.parametrize("keys", ["7", "7S", "8"])
def test_tab_reaches_every_control(one, keys):
    one.press(*keys)
    kinds, middle = (
        (QAbstractButton, QSlider, QAbstractSpinBox, QComboBox),
        one.window.centralWidget(),
    )
    controls = {c for kind in kinds for c in middle.findChildren(kind) if c.isVisible()}
    wanted, reached = {control for control in controls if control.isEnabled()}, set()
    for _ in range(len(controls) + 8):
        one.press("Tab")
        reached.add(one.window.focusWidget())
    assert wanted and wanted <= reached


def test_recent_files_and_the_layout_are_remembered(start, shoot):
    first = start(size=(1000, 640))
    first.open(shoot("R&D.png"))
    first.press("2", "G", "Ctrl+Q")
    second = start(size=None)
    assert second.window.size() == QSize(1000, 640)
    second.press("Alt+F", "R", "Return")
    until(lambda: second.states == ["Levelled"])
    assert second.page.views["side"].isChecked()
    assert second.page.tools.show_grid


def test_settings_carry_a_version_and_leave_other_versions_alone(start, shoot, tmp_path):
    stored = QSettings(str(tmp_path / "home" / "settings.ini"), QSettings.Format.IniFormat)
    stored.setValue("version2/view", "side")
    user = start()
    user.open(shoot("room.png"))
    user.export(tmp_path / "out")
    assert not user.page.views["side"].isChecked()
    user.press("Ctrl+Q")
    assert (stored.childKeys(), stored.childGroups()) == ([], ["version1", "version2"])
    assert {"version1/recent", "version1/view", "version1/export/folder"} < set(stored.allKeys())
    assert stored.value("version2/view") == "side"


def test_it_fits_a_small_screen(one):
    one.press("5", "S")
    until(lambda: one.page.sphere.globe)
    needed = one.window.minimumSizeHint()
    assert needed.width() <= 1280 and needed.height() <= 640
    assert one.window.size() == QSize(1280, 720)
    toolbar = one.window.menus.toolbar
    assert toolbar.widgetForAction(one.window.menus.export_all).isVisible()
    assert one.panel.height() <= one.page.height()


OPEN_WITH = """
import sys
from PySide6.QtCore import QTimer
from PySide6.QtGui import QFileOpenEvent
from upright360.app.window import application

def start_qt(start=application.start_qt):
    app = start()
    QTimer.singleShot(0, lambda: app.sendEvent(app, QFileOpenEvent(sys.argv[1])))
    def look():
        for window in app.topLevelWidgets():
            if window.windowTitle().startswith("sent.png"):
                window.interrupt()
    QTimer(app, interval=20, timeout=look).start()
    return app

application.start_qt = start_qt
application.store.default_path = lambda: application.Path(sys.argv[1] + ".sqlite")
application.QSettings = lambda *_, make=application.QSettings: make(
    sys.argv[1] + ".ini", make.Format.IniFormat
)
sys.exit(application.launch([], "cpu", None))
"""


def test_a_file_sent_by_the_desktop_is_opened(tmp_path):
    Image.new("RGB", (90, 60)).save(tmp_path / "sent.png")
    subprocess.run([sys.executable, "-c", OPEN_WITH, tmp_path / "sent.png"], check=True, timeout=60)


AFTER_OPENGL = """
from contextlib import suppress
from PySide6.QtOpenGLWidgets import QOpenGLWidget
from upright360.app.window.application import start_qt

application, widget = start_qt(), QOpenGLWidget()
widget.grabFramebuffer()
with suppress(ImportError):  # as torch does while a network loads
    import triton
"""


def test_a_network_may_load_after_the_sphere_is_shown():
    subprocess.run([sys.executable, "-c", AFTER_OPENGL], check=True, timeout=60)


HIGH_DPI = """
import sys
from pathlib import Path
from PySide6.QtWidgets import QApplication
from tests.app.window.conftest import ScriptedLeveller
from tests.app.window.driver import User

application = QApplication()
user = User(Path(sys.argv[1]), ScriptedLeveller, (800, 500))
user.open(sys.argv[2])
user.press("1")
assert user.sharp().shape[1] == 2 * user.view.panes[0].rect.width()
user.press("Z")
assert user.sharp().shape[1] == 512 == 2 * user.view.panes[0].rect.width()
user.leave()
"""


def test_a_dense_screen_gets_all_its_pixels(shoot, tmp_path, pytestconfig):
    command = [sys.executable, "-c", HIGH_DPI, tmp_path, shoot("room.png")]
    scaled = os.environ | {"QT_SCALE_FACTOR": "2"}
    subprocess.run(command, cwd=pytestconfig.rootpath, env=scaled, check=True, timeout=60)
