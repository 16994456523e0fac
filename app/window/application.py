"""Starts Qt and opens the window."""

from __future__ import annotations

import logging
import os
import signal
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from types import ModuleType, TracebackType
from typing import TYPE_CHECKING, cast

from PySide6.QtCore import QEvent, QSettings, Qt, QTimer, Signal
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication

from upright360.app.window.main_window import MainWindow
from upright360.app.window.model.cache import EstimateCache, default_folder
from upright360.app.workers import explain, favour_gui_thread
from upright360.engine.errors import UprightError
from upright360.engine.jobs import store
from upright360.engine.jobs.loader import LevellerFactory

if TYPE_CHECKING:
    from upright360.engine.upright.leveller import Leveller


def load_leveller(device: str = "auto", weights: Path | None = None) -> Leveller:
    return LevellerFactory(device, weights)()


class Application(QApplication):
    file_opened = Signal(list)
    """macOS sends the files of “Open With” and the Dock as events, not as arguments."""

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent) and event.file():
            self.file_opened.emit([Path(event.file())])
            return True
        return super().event(event)


def prepare_for_opengl() -> None:
    """To be called before there is an application."""
    # pyqtgraph compiles each shader once for the whole process.
    QApplication.setAttribute(Qt.ApplicationAttribute.AA_ShareOpenGLContexts)
    # Loading the networks imports triton wherever it is installed, and that crashes once Mesa's
    # OpenGL is loaded. Only torch.compile needs it; None makes the import fail cleanly.
    sys.modules.setdefault("triton", cast(ModuleType, None))
    logging.getLogger("torch.utils.flop_counter").disabled = True  # or it warns of that


def start_qt() -> Application:
    prepare_for_opengl()
    application = Application(["upright360"])
    application.setStyle("Fusion")  # the one style that obeys a palette on every system
    application.setDesktopFileName("upright360")
    favour_gui_thread(application)
    return application


def _report(
    window: MainWindow, told: set[str], kind: type, error: Exception, trace: TracebackType
) -> None:
    """A bug of ours. One in a paint comes again with each frame, so each is told once."""
    if (sentence := explain(error)) not in told:
        told.add(sentence)
        sys.__excepthook__(kind, error, trace)
        details = ["Your pictures and adjustments are safe."]
        QTimer.singleShot(0, window, partial(window.banner.tell, sentence, details))


def launch(files: Sequence[Path], device: str, weights: Path | None) -> int:
    screens = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform == "linux" and not any(map(os.environ.get, screens)):
        # Qt would abort, with a message about plugins.
        raise UprightError("There is no display for the window; upright360 --help lists commands.")
    application = start_qt()
    settings = QSettings("upright360", "upright360")
    window = MainWindow(
        store.Store(store.default_path()),
        settings,
        partial(load_leveller, weights=weights),
        EstimateCache(default_folder(), weights),
        device,
        weights,
    )
    sys.excepthook = partial(_report, window, set())
    application.file_opened.connect(window.opener.open)
    window.show()
    if files:
        window.opener.open(files)
    else:
        window.last_list.restore()
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: QTimer.singleShot(0, window, window.interrupt))
    return application.exec()
