"""Prints the table in docs/benchmarks/window.md. It needs a display, such as Xvfb's.

python -m tests.benchmarks.window [PART...]
"""

import logging
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from types import SimpleNamespace

import cv2
import numpy as np
import psutil
from PIL import Image
from PySide6.QtCore import QPointF, Qt, QTimer

from tests import scenes
from tests.app.window import soak as random_use
from tests.app.window.driver import User, handle_of, pause, until
from upright360.app.process import take_over
from upright360.app.window.application import load_leveller, start_qt
from upright360.app.window.model.cache import EstimateCache
from upright360.app.window.model.state import State
from upright360.app.window.views.evidence import marks_of
from upright360.engine.files.read import read_picture
from upright360.engine.sphere.tilt import Tilt

LAUNCH = """
import os, sys
from PySide6.QtCore import QTimer
from upright360.app import cli
from upright360.app.window.main_window import MainWindow
MainWindow.paintEvent = lambda window, event: QTimer.singleShot(0, lambda: os._exit(0))
cli.main([])
"""


def row(what, measured):
    print(f"| {what} | {measured} |", flush=True)


def camera_file(path, seed, width=8192):
    """The sample, enlarged and given a sensor's noise so that it is as slow to decode."""
    scene = scenes.photograph(Tilt.from_angles(3 + seed, 8 - 3 * seed))
    pixels = cv2.resize(scene, (width, width // 2), interpolation=cv2.INTER_CUBIC)
    cv2.setRNGSeed(seed)
    noise = cv2.randu(np.empty_like(pixels), (0,) * 3, (14,) * 3)
    Image.fromarray(cv2.add(pixels, noise)).save(path, quality=93)
    return path


def links(sources, folder, number):
    folder.mkdir()
    for index in range(number):
        source = sources[index % len(sources)]
        os.link(source, folder / f"{index:03}{source.suffix}")
    return folder


def megabytes():
    return psutil.Process().memory_info().rss / 1e6


class Stalls:
    """The gaps between the ticks of a 2 ms timer, in milliseconds."""

    def __init__(self):
        self._ticks, self._timer = [], QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(lambda: self._ticks.append(time.perf_counter()))
        self._timer.start()

    def longest(self):
        ticks, self._ticks = [*self._ticks, time.perf_counter()], [time.perf_counter()]
        return [1000 * gap for gap in sorted(np.diff(ticks), reverse=True)[:2]]


def launch(home, files):
    folders, times = {"XDG_CONFIG_HOME": str(home), "XDG_DATA_HOME": str(home)}, []
    for _ in range(5):
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", LAUNCH], env=os.environ | folders, check=True)
        times.append(time.perf_counter() - start)
    row("Window visible after launch", f"{median(times):.2f} s")


def picture(home, files):
    user, times = User(home, load_leveller), []
    for path in files:
        start = time.perf_counter()
        user.drop(path)
        until(lambda path=path: (f := user.view.frames.get(0)) and f.shot.source.entry.path == path)
        user.view.repaint()
        times.append(time.perf_counter() - start)
        user.settle()
    measured = f"{times[0]:.2f} s the first, {median(times[1:]):.2f} s later ones"
    row("Picture visible after opening", measured)
    for name, keys, view in (
        ("whole picture", "1", user.view),
        ("at 100%", "Z", user.view),
        ("check view", "F7", user.page.check),
        ("beside the sphere", "S", user.page.check),
    ):
        user.press(*keys)
        until(lambda keys=keys: "S" not in keys or user.page.sphere.globe)
        user.sharp(view)
        assert user.page.tools.show_evidence and marks_of(user.entry)
        rate, sharp_s = drag_rate(user, view)
        measured = f"{rate:.0f} frames a second; sharp after {sharp_s:.2f} s"
        row(f"Slider drag with the evidence on, {name}", measured)
    user.leave()


def drag_rate(user, view):
    """New frames a second in the view's slowest pane, and the wait for the sharp ones."""
    slider, frames = user.panel.pitch.slider, defaultdict(list)

    def note():
        for index, frame in view.frames.items():
            if frames[index][-1:] != [frame.shot]:
                frames[index].append(frame.shot)

    view.frame_arrived.connect(note)
    grip, start = QPointF(handle_of(slider)), time.perf_counter()
    user.button(slider, grip, down=True)
    while (elapsed := time.perf_counter() - start) < 2:
        user.move(slider, grip + QPointF(abs(200 * elapsed % 160 - 80) - 40, 0))
        pause(0.008)
    rate, start = min(map(len, frames.values())) / elapsed, time.perf_counter()
    view.frame_arrived.disconnect(note)
    user.button(slider, grip, down=False)
    until(lambda: view.is_sharp)
    return rate, time.perf_counter() - start


def review(home, files):
    folder = links(files, home / "card", 20)
    user = User(home, load_leveller, view="check", cache=EstimateCache(home / "kept"))
    user.open(folder, seconds=120)
    view = user.page.check
    for name, look_s in (("after a look of 0.6 s", 0.6), ("with no look", 0)):
        times = []
        for _ in range(9):
            pause(look_s)
            start = time.perf_counter()
            user.press("PgDown")
            until(lambda: view.is_sharp and user.window.preview.source.width >= 2048)
            view.repaint()
            times.append(time.perf_counter() - start)
        measured = f"{median(times):.2f} s; at worst {max(times):.2f} s"
        row(f"Next picture, sharp in the check view, {name}", measured)
    user.leave()
    user, start = User(home, load_leveller, cache=EstimateCache(home / "kept")), time.perf_counter()
    user.window.last_list.restore()
    until(lambda: user.entry and user.entry.estimate)
    first = time.perf_counter() - start
    user.settle()
    assert not user.devices
    measured = f"{first:.2f} s the first, {time.perf_counter() - start:.1f} s all"
    row("Estimates back after a restart, 20 files", measured)
    user.leave()


def many(home, files):
    """Small files, and one estimate for all, so that what is timed is the window's own work."""
    small = read_picture(camera_file(home / "small.jpg", 0, 256))
    known = load_leveller().estimate(small)
    leveller = SimpleNamespace(device_name="nothing", estimate=lambda *_, **__: known)
    times = []
    for number in (1000, 3000):
        (folder := home / str(number)).mkdir()
        for index in range(number):
            moved = np.roll(small.pixels, divmod(index, 250), (0, 1))
            Image.fromarray(moved).save(folder / f"{index:04}.jpg")
        user, start = User(home / f"home{number}", lambda: leveller), time.thread_time()
        user.drop(folder)
        until(lambda user=user: user.entry and not user.document.tally.states[State.WAITING], 200)
        times.append(time.thread_time() - start)
        if number == 1000:
            user.leave()
    row(
        "The GUI thread's time to open 1,000 files, and 3,000",
        "{:.1f} s, {:.1f} s".format(*times),
    )
    user.press("8")
    cards, gaps = user.window.sheet.cards, []
    for step in range(600):
        start = time.perf_counter()
        cards.verticalScrollBar().setValue(step * 100)
        cards.viewport().repaint()
        pause(0)
        gaps.append(time.perf_counter() - start)
    measured = f"{1 / np.mean(gaps):.0f} frames a second; the slowest {1000 * max(gaps):.0f} ms"
    row("Contact sheet of 3,000, scrolled by 100 px a frame", measured)
    start = time.perf_counter()
    user.window.sheet.order.setCurrentText("Tilt, most first")
    cards.viewport().repaint()
    row("The same, sorted by tilt", f"{time.perf_counter() - start:.2f} s")
    user.leave()


def job(home, files, number=80):
    user, stalls, start = User(home, load_leveller), Stalls(), time.perf_counter()
    pause(0.3)
    stalls.longest()
    user.drop(links(files, home / "job", number))
    until(lambda: user.window.estimator.device_name)
    first, (worst, second) = time.perf_counter() - start, stalls.longest()
    row("Longest stall while torch loads", f"{worst:.0f} ms, then {second:.0f} ms")
    user.settle(120)
    estimated = time.perf_counter() - start
    row("Longest stall while estimating", f"{stalls.longest()[0]:.0f} ms")
    user.order_export(home / "out")
    stalls.longest()
    start = time.perf_counter()
    until(lambda: user.window.exporter.report is None, 120)
    row("Longest stall while exporting", f"{stalls.longest()[0]:.0f} ms")
    assert user.window.banner.text.startswith(f"Exported {number} of")
    times = f"first estimate {first:.1f} s, all {estimated:.0f} s"
    row(f"{number} files", f"{times}; export {time.perf_counter() - start:.0f} s")
    user.leave()


def memory(home, files):
    user, sizes = User(home, load_leveller), []
    for number in (5, 495):
        user.drop(links(files, home / str(number), number))
        until(lambda number=number: len(user.document.entries) >= number)
        until(lambda: all(entry.facts for entry in user.document.entries), 170)
        for _ in range(5):
            until(lambda: user.entry.estimate and user.view.is_sharp)
            user.press("PgDown")
        sizes.append(megabytes())
    measured = f"{sizes[1] - sizes[0]:+.0f} MB ({sizes[0]:.0f} MB with 5)"
    row("Memory with 500 files, against 5", measured)
    user.leave()


def exr(home, files):
    import OpenEXR

    scene = (scenes.photograph(Tilt.from_angles(5, -3)).astype("f4") / 255) ** 2.2
    pixels = cv2.resize(scene, (16384, 8192), interpolation=cv2.INTER_NEAREST)
    OpenEXR.File({"compression": OpenEXR.NO_COMPRESSION}, {"RGB": pixels}).write(
        str(home / "a.exr")
    )
    del pixels
    user, sizes, done = User(home, load_leveller), [], threading.Event()

    def watch():
        while not done.wait(0.02):
            sizes.append(megabytes())

    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    user.open(links([home / "a.exr"], home / "seven", 7), seconds=300)
    assert user.export(home / "out", seconds=600).startswith("Exported 7 of")
    done.set()
    measured = f"{max(sizes) / 1000:.1f} GB, in {time.perf_counter() - start:.0f} s"
    row("Seven 16K float EXR files, opened and exported", measured)
    user.leave()


def soak(home, files):
    small = [camera_file(home / f"{seed}.jpg", seed, 1024 << seed % 2) for seed in range(6)]
    (home / "empty.jpg").touch()
    user, rng, errors, marks = User(home, load_leveller), random.Random(1), [], []
    sys.excepthook = lambda *error: errors.append(sys.__excepthook__(*error))
    logging.getLogger("upright360.app.workers").addFilter(lambda record: not errors.append(record))
    user.open(*small)
    for actions in (100, *[300] * 3):  # the first round fills the caches and starts the threads
        for _ in range(actions):
            random_use.act(user, rng, [*small, home / "empty.jpg"], home / "out")
        random_use.come_to_rest(user)
        marks.append((megabytes(), psutil.Process().num_threads()))
    sizes, threads = (
        " → ".join(f"{value:.0f}" for value in part) for part in zip(*marks, strict=True)
    )
    measured = f"{len(errors)} errors; {sizes} MB; {threads} threads"
    row("Random actions: before, and after each 300", measured)
    user.leave()


PARTS = {part.__name__: part for part in (launch, picture, review, many, job, memory, exr, soak)}

if __name__ == "__main__":
    if sys.argv[1:2] == ["--in"]:  # each part gets a process of its own, so torch starts cold
        folder, application = Path(sys.argv[2]), start_qt()
        with tempfile.TemporaryDirectory(dir=folder) as home:
            PARTS[sys.argv[3]](Path(home), sorted(folder.glob("*.jpg")))
    else:
        take_over()  # the parts inherit the environment that the command gives itself
        print("| | Measured |\n|---|---|", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            for seed in range(5):
                camera_file(Path(folder) / f"{seed}.jpg", seed)
            for name in sys.argv[1:] or PARTS:
                subprocess.run(
                    [sys.executable, "-m", __spec__.name, "--in", folder, name], check=True
                )
