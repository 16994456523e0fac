import builtins
import io
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tests.app.window.driver import pause, until
from tests.engine.sphere.test_guides import tilts
from upright360.app.window.model import survey
from upright360.engine.files.picture import Kind
from upright360.engine.jobs.adjustment import Adjustment
from upright360.engine.jobs.store import Store
from upright360.engine.sphere.guides import Guide
from upright360.engine.sphere.tilt import Tilt

directions = tilts.map(lambda tilt: tilt.up)
adjustments = st.builds(
    Adjustment,
    st.none() | st.sampled_from(Kind),
    st.none() | tilts,
    st.booleans(),
    st.floats(-180, 180),
    st.lists(st.lists(directions, min_size=1, max_size=2).map(tuple).map(Guide), max_size=3).map(
        tuple
    ),
    provisional_tilt=st.none() | tilts,
    strip_top=st.none() | st.floats(0, 1),
)


def test_every_adjustment_comes_back_exactly(tmp_path):
    with closing(Store(tmp_path / "a.sqlite")) as store:

        @given(adjustments)
        def round_trip(adjustment):
            store.save({"key": vars(adjustment)})
            assert store.load("key") == adjustment

        round_trip()


KILLED = """
import os, signal, sys
from pathlib import Path
from PySide6.QtWidgets import QApplication
from tests.app.window.driver import User, until
from upright360.engine.errors import UprightError

def no_network():
    raise UprightError("not needed")

application = QApplication()
user = User(Path(sys.argv[1]), no_network)
user.open(sys.argv[2])
user.fill(user.panel.pitch.box, "3.21")
os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
"""


def test_an_adjustment_survives_a_kill(start, shoot, tmp_path, pytestconfig):
    path = shoot("room.png")
    command = [sys.executable, "-c", KILLED, tmp_path / "home", path]
    assert subprocess.run(command, cwd=pytestconfig.rootpath, timeout=60).returncode not in (0, 1)
    user = start()
    user.open(path)
    assert user.angles[0] == pytest.approx(3.21)


def test_adjustments_follow_the_pixels(start, shoot, photos, tmp_path):
    path, first = shoot("a.jpg"), start()
    first.open(path)
    first.press("1", "H")
    first.click(first.view)
    first.press("]", "Ctrl+Q")
    saved, data = first.entry.adjustment, path.read_bytes()
    assert saved.guides
    (photos / "moved.jpg").write_bytes(data[:2] + b"\xff\xfe\x00\x07hello" + data[2:])
    shoot("a.jpg", 10, 0)
    second = start()
    second.open(photos)
    assert [entry.adjustment for entry in second.document.entries] == [Adjustment(), saved]


@pytest.mark.parametrize("keys", ["Ctrl+Up", "O"])
def test_an_adjustment_never_attaches_to_an_export(one, tmp_path, keys):
    one.press(keys)
    one.export(tmp_path / "out")
    one.open(tmp_path / "out")
    assert one.entry.adjustment == Adjustment()


def test_two_windows_keep_each_others_work(start, shoot):
    paths, (left, right) = (shoot("a.png"), shoot("b.png")), (start(), start())
    for user in (left, right):
        user.open(*paths)
        user.window.watcher.timer.stop()
    right.press("]", "PgDown", "O")
    left.activate()
    left.press("Ctrl+Shift+Up")
    for user in (left, right):
        user.window.watcher.timer.start()
        until(lambda user=user: user.states == ["Adjusted"] * 2)
    until(lambda: right.document.entries[0].correction == left.entry.correction)
    assert left.angles == pytest.approx((6.25, -4, 5))


def garbage(path):
    path.write_bytes(b"not a database, but someone's work " * 40)


def from_the_future(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 2")


@pytest.mark.parametrize("spoil", [garbage, from_the_future])
def test_a_store_that_cannot_be_read_is_reported_and_never_reset(start, shoot, tmp_path, spoil):
    store = tmp_path / "home" / "adjustments.sqlite"
    store.parent.mkdir()
    spoil(store)
    before, user = store.read_bytes(), start()
    user.open(shoot("room.png"))
    user.press("Ctrl+Up")
    pause(0.1)
    assert str(store) in user.window.store_banner.text
    assert user.window.store_banner.isVisible()
    assert user.states == ["Adjusted"]
    assert store.read_bytes() == before
    user.press("Ctrl+Q")
    assert "will be lost" in user.dialog().text()
    user.press("Return")
    assert user.window.isVisible()
    store.rename(tmp_path / "rescued")
    with closing(Store(store)) as fresh:
        until(lambda: store.exists() and fresh.load(user.entry.key) == user.entry.adjustment)


def test_originals_are_never_read_on_the_gui_thread(user, shoot, photos, tmp_path, monkeypatch):
    shoot("a.jpg"), shoot("b.png")
    readers, real = set(), io.open

    def spy(file, *args, **options):
        if str(photos) in str(file):
            readers.add(threading.current_thread())
        return real(file, *args, **options)

    monkeypatch.setattr(io, "open", spy)
    monkeypatch.setattr(builtins, "open", spy)
    user.open(photos)
    user.press("PgDown", "Z", "5")
    user.export(tmp_path / "out")
    assert readers
    assert threading.main_thread() not in readers


def test_a_changed_file_is_reloaded(one, shoot):
    one.press("Ctrl+Up")
    old = one.sharp()
    shoot("room.png", 10, 0, pixels=np.full((256, 512, 3), 30, "u1"))
    until(lambda: one.states == ["Levelled"])
    assert one.angles == pytest.approx((10, 0, 0))
    assert one.sharp().mean() < 40 < old.mean()


def test_a_missing_file_keeps_its_adjustment(one, tmp_path):
    one.press("]")
    shutil.move(one.entry.path, tmp_path / "away.png")
    until(lambda: one.states == ["Missing"])
    assert "missing" in one.window.problem.cause.text()
    assert "missing" in one.export(tmp_path / "out")
    shutil.move(tmp_path / "away.png", one.entry.path)
    until(lambda: one.states == ["Adjusted"] and one.entry.estimate)
    assert one.angles == pytest.approx((6, -4, 5))
    assert one.sharp().any()


@pytest.mark.parametrize("order", [1, -1])
def test_a_late_result_never_lands_on_another_picture(user, shoot, script, order):
    colours = {"red.png": (255, 0, 0), "blue.png": (0, 0, 255)}
    tilts = {"red.png": (10, 0), "blue.png": (0, 0)}
    paths = [shoot(n, *tilts[n], pixels=np.full((256, 512, 3), colours[n], "u1")) for n in colours]
    shown = []

    def note():
        middle = (
            user.view.frames[0].image.pixelColor(9, 9).getRgb()[:3]
            if 0 in user.view.frames
            else None
        )
        shown.append(middle in (None, colours[user.entry.path.name]))

    user.view.frame_arrived.connect(note)
    script.gate.clear()
    user.drop(*paths[::order])
    until(lambda: script.asked)
    user.press(*["PgDown", "PgUp"] * 10, "PgDown")
    script.gate.set()
    user.settle()
    user.sharp()
    assert shown and all(shown)
    for entry in user.document.entries:
        assert entry.correction.tilt == Tilt.from_angles(*tilts[entry.path.name])


def test_an_estimate_for_a_file_since_replaced_is_dropped(user, shoot, script):
    script.gate.clear()
    path = shoot("room.png")
    user.drop(path)
    until(lambda: script.asked)
    Image.new("RGB", (512, 256)).save(path)
    until(lambda: user.entry.revision)
    script.gate.set()
    user.settle()
    assert script.asked == ["room.png"] * 2


def test_a_late_estimate_does_not_undo_an_adjustment(user, shoot, script):
    script.gate.clear()
    user.drop(shoot("room.png"))
    until(lambda: script.asked)
    user.fill(user.panel.pitch.box, "2")
    script.gate.set()
    until(lambda: user.entry.estimate)
    assert user.angles == pytest.approx((2, 0, 0))


def test_running_out_of_memory_is_said_once_and_not_retried(user, shoot, monkeypatch):
    real, tries = survey.read_picture, []

    def read_picture(path, *, min_width, **options):
        if path.name == "huge.png" or min_width > 2000:
            tries.append(path.name)
            raise MemoryError
        return real(path, min_width=min_width, **options)

    monkeypatch.setattr(survey, "read_picture", read_picture)
    user.open(shoot("wide.jpg", pixels=np.zeros((1664, 3328, 3), "u1")), shoot("huge.png"))
    user.press("Z")
    until(lambda: "memory" in user.window.banner.text)
    pause(0.2)
    assert user.states == ["Levelled", "Failed"]
    assert tries == ["huge.png", "wide.jpg"]
