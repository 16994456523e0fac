import gc
import threading
from functools import cache

import pytest
from PIL import Image
from PySide6.QtWidgets import QApplication

from tests import scenes
from tests.app.window.driver import User
from tests.estimates import estimate_of
from upright360.app.window.application import prepare_for_opengl
from upright360.engine.errors import stop_if
from upright360.engine.sphere.tilt import LEVEL, Tilt

prepare_for_opengl()
room, answer = cache(scenes.room), cache(estimate_of)


class ScriptedLeveller:
    """Answers as it is told to, and only while its gate is open, so that races can be staged."""

    device_name = "a script"

    def __init__(self):
        self.answers, self.asked, self.gate = {}, [], threading.Event()
        self.gate.set()

    def estimate(self, picture, cancelled=None):
        self.asked.append(picture.path.name)
        while not self.gate.wait(0.005):
            stop_if(cancelled)
        tilt, doubt = self.answers.get(picture.path.name, (LEVEL, 0.2))
        return answer(tilt, max(doubt, 0.01), picture.crop)


@pytest.fixture
def script():
    return ScriptedLeveller()


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos").mkdir()
    return tmp_path / "photos"


@pytest.fixture
def shoot(photos, script):
    """Saves a room at a tilt, which the script then reports with the given doubt."""

    def shoot(name, pitch=6, roll=-4, doubt=0.4, width=512, pixels=None, **saving):
        tilt = Tilt.from_angles(pitch, roll)
        script.answers[name] = tilt, doubt
        pixels = (room(width, tilt) if pixels is None else pixels).copy()
        pixels[len(pixels) // 3, :8] = 255, 9 * len(script.answers) % 256, 0  # no two alike
        Image.fromarray(pixels).save(photos / name, **{"quality": 100, **saving})
        return photos / name

    return shoot


@pytest.fixture
def start(qtbot, tmp_path, script):
    """Opens windows that share one home, and fails if they leave a window or thread behind."""
    users, threads = [], set(threading.enumerate())

    def start(load=lambda: script, **options):
        users.append(User(tmp_path / "home", load, **options))
        users[-1].window.watcher.timer.setInterval(30)
        return users[-1]

    gc.disable()  # as in the app: Qt objects must not be collected on a lane
    yield start
    while users:
        users.pop().leave()
    gc.collect(0)
    gc.enable()
    assert not QApplication.topLevelWidgets()
    lanes = ("preview", "estimate", "export")
    assert not [t for t in set(threading.enumerate()) - threads if t.name.startswith(lanes)]


@pytest.fixture
def user(start):
    return start()


@pytest.fixture
def one(user, shoot):
    """A user with one picture open, at a pitch of 6° and a roll of -4°."""
    user.open(shoot("room.png"))
    return user
