import gc
import sys
import threading

import pytest
from PySide6.QtCore import QTimer

from upright360.app.workers import Workers, explain, favour_gui_thread
from upright360.engine.errors import Cancelled, UprightError, stop_if


@pytest.fixture
def workers(qtbot):
    workers = Workers()
    yield workers
    workers.stop()


def until_cancelled(job):
    while True:
        stop_if(job.cancelled)
        threading.Event().wait(0.002)


def test_work_runs_elsewhere_and_reports_in_order_on_the_gui_thread(workers, qtbot):
    seen, here = [], threading.current_thread()

    def work(job):
        job.post(lambda: seen.append(("posted", threading.current_thread())))
        return threading.current_thread() is here

    workers.export.submit("a", work, lambda same: seen.append((same, threading.current_thread())))
    qtbot.waitUntil(lambda: len(seen) == 2)
    assert seen == [("posted", here), (False, here)]


def test_the_latest_request_wins(workers, qtbot):
    seen = []
    for number in range(5):
        workers.preview.submit("view", lambda job, number=number: number, seen.append)
    qtbot.waitUntil(lambda: not workers.preview.is_busy("view"))
    assert seen == [0, 4]


def test_no_lane_waits_for_another(workers, qtbot):
    seen = []
    for lane in (workers.estimate, workers.export, workers.preview):
        lane.submit("long", until_cancelled, seen.append, seen.append)
    workers.preview.submit("view", lambda job: "frame", seen.append)
    qtbot.waitUntil(lambda: seen == ["frame"])
    workers.export.cancel("long")
    qtbot.waitUntil(lambda: len(seen) == 2)
    assert isinstance(seen[1], Cancelled)


@pytest.mark.parametrize(
    ("error", "words"),
    [(UprightError("a.jpg: bad."), "a.jpg: bad."), (MemoryError(), "memory"), (KeyError(7), "7")],
)
def test_any_failure_becomes_a_sentence_and_the_lane_goes_on(workers, qtbot, error, words):
    seen = []

    def fail(job):
        raise error

    workers.estimate.submit("a", fail, seen.append, lambda error: seen.append(explain(error)))
    workers.estimate.submit("a", lambda job: "next", seen.append)
    qtbot.waitUntil(lambda: len(seen) == 2)
    assert words in seen[0]
    assert seen[1] == "next"


def test_nothing_arrives_after_stopping(workers, qtbot):
    seen = []
    workers.export.submit("a", until_cancelled, seen.append, seen.append)
    workers.preview.submit("b", lambda job: 1, seen.append)
    workers.stop()
    workers.preview.submit("c", lambda job: 2, seen.append)
    qtbot.wait(20)
    assert seen == []


def test_cycles_made_on_a_lane_are_collected_on_the_gui_thread(workers, qtbot):
    collectors, interval = [], sys.getswitchinterval()

    class Cycle:
        def __init__(self):
            self.itself = self

        def __del__(self):
            collectors.append(threading.current_thread())

    def litter(job):
        for _ in range(5000):
            Cycle()

    gc.collect(0)
    favour_gui_thread(workers)
    try:
        workers.estimate.submit("a", litter, lambda _: None)
        qtbot.waitUntil(lambda: len(collectors) == 5000)
    finally:
        workers.findChild(QTimer).stop()
        sys.setswitchinterval(interval)
        gc.enable()
    assert set(collectors) == {threading.main_thread()}
