"""Works a window as a person would: events enter through its native window, as real ones do."""

import time

import numpy as np
from PySide6.QtCore import (
    QEvent,
    QEventLoop,
    QMimeData,
    QPoint,
    QPointF,
    QSettings,
    Qt,
    QTimer,
    QUrl,
)
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QImage, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QStyle, QStyleOptionSlider

from upright360.app.window.main_window import MainWindow
from upright360.app.window.model.cache import EstimateCache
from upright360.engine.jobs.store import Store

LEFT, RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton
PLAIN = Qt.KeyboardModifier.NoModifier


def pause(seconds):
    loop = QEventLoop()
    QTimer.singleShot(round(seconds * 1000), loop, loop.quit)
    loop.exec()


def until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the window never got there"
        pause(0.004)
    return value


def pixels_of(image):
    image = image.convertToFormat(QImage.Format.Format_RGBX8888)
    return np.array(image.constBits()).reshape(image.height(), image.width(), 4)[..., :3]


def _native(widget, position):
    host = widget if widget.windowHandle() else widget.nativeParentWidget()
    point = widget.rect().center() if position is None else QPointF(position).toPoint()
    return host.windowHandle(), widget.mapTo(host, point)


class User:
    def __init__(self, home, load_leveller, size=(1280, 720), view="wipe", cache=None):
        """`view` is the one to start in unless another was stored. No estimate is kept."""
        self._load_leveller, self.devices = load_leveller, []
        self.settings = QSettings(str(home / "settings.ini"), QSettings.Format.IniFormat)
        if view and not self.settings.contains("version1/view"):
            self.settings.setValue("version1/view", view)
        cache = cache or EstimateCache(home / "estimates", limit_bytes=0)
        self.window = MainWindow(
            Store(home / "adjustments.sqlite"), self.settings, self._load, cache
        )
        self.document, self.page = self.window.document, self.window.panorama
        self.panel, self.view = self.page.panel, self.page.compare
        if size:
            self.window.setGeometry(0, 0, *size)
        self.window.show()
        self.activate()

    def _load(self, device):
        self.devices.append(device)
        return self._load_leveller()

    def activate(self, window=None):
        window = window or self.window
        assert QTest.qWaitForWindowExposed(window)
        window.activateWindow()
        until(lambda: QApplication.activeWindow() is window)

    def leave(self):
        self.window.interrupt()
        self.window.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    @property
    def entry(self):
        return self.document.current

    @property
    def angles(self):
        correction = self.entry.correction
        return correction.tilt.pitch_deg, correction.tilt.roll_deg, correction.yaw_deg

    @property
    def states(self):
        return [entry.state.value for entry in self.document.entries]

    def drop(self, *paths):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        offer = Qt.DropAction.MoveAction | Qt.DropAction.CopyAction, data, LEFT, PLAIN
        QApplication.sendEvent(self.window, QDragEnterEvent(QPointF(300, 300), *offer))
        drop = QDropEvent(QPointF(300, 300), *offer)
        QApplication.sendEvent(self.window, drop)
        return drop.dropAction()

    def open(self, *paths, seconds=30):
        """Drop files, and wait until all are estimated."""
        before = len(self.document.entries)
        self.drop(*paths)
        until(lambda: len(self.document.entries) > before)
        self.settle(seconds)

    def settle(self, seconds=30):
        until(lambda: self.window.estimator.are_settled(self.document.entries), seconds)
        until(lambda: not self.window.preview.is_loading, seconds)
        pause(0)

    def sharp(self, view=None):
        """The first pane's final pixels."""
        view = view or self.view
        until(lambda: view.is_sharp)
        return pixels_of(view.frames[0].image)

    def press(self, *shortcuts):
        for keys in shortcuts:
            combination = QKeySequence(keys)[0]
            stroke = combination.key(), combination.keyboardModifiers()
            QTest.keyPress(self._focused(), *stroke)
            if QApplication.activeWindow():  # the press may have closed it
                QTest.keyRelease(self._focused(), *stroke)
            pause(0)

    def hold(self, key, down=True):
        (QTest.keyPress if down else QTest.keyRelease)(self._focused(), key)

    def type(self, text):
        for letter in text:
            QTest.keyClick(self._focused(), letter)

    def fill(self, box, text, finish="Return"):
        self.click(box, QPoint(8, box.height() // 2))
        self.press("Ctrl+A")
        self.type(text)
        self.press(finish)

    def pick(self, combo, text):
        combo.setFocus()
        self.press("Home", *["Down"] * combo.findText(text))
        assert combo.currentText() == text

    def click(self, widget, position=None, button=LEFT, modifier=PLAIN):
        assert widget.isVisible()
        window, point = _native(widget, position)
        QTest.mouseClick(window, button, modifier, point)
        pause(0)

    def click_file(self, row, modifier=PLAIN):
        strip = self.window.filmstrip
        index = strip.model().index(row)
        strip.scrollTo(index)
        self.click(strip.viewport(), strip.visualRect(index).center(), modifier=modifier)

    def click_tool(self, action):
        self.click(self.window.menus.toolbar.widgetForAction(action))

    def move(self, widget, position):
        QTest.mouseMove(*_native(widget, position))

    def button(self, widget, position, down, modifier=PLAIN):
        window, point = _native(widget, position)
        (QTest.mousePress if down else QTest.mouseRelease)(window, LEFT, modifier, point)

    def drag(self, widget, start, end, steps=4, modifier=PLAIN):
        start, end = QPointF(start), QPointF(end)
        self.button(widget, start, down=True, modifier=modifier)
        for step in range(1, steps + 1):
            self.move(widget, start + (end - start) * (step / steps))
            pause(0)
        self.button(widget, end, down=False)
        pause(0)

    def scroll(self, widget, position, notches):
        window, point = _native(widget, position)
        QTest.wheelEvent(window, QPointF(point), QPoint(0, 120 * notches))
        pause(0)

    def drag_slider(self, slider, by_px):
        self.drag(slider, handle_of(slider), handle_of(slider) + QPoint(by_px, 0))

    def dialog(self):
        dialog = until(QApplication.activeModalWidget)
        self.activate(dialog)
        return dialog

    def order_export(self, folder, keys="Ctrl+Shift+E", choose=None):
        self.press(keys)
        dialog = self.dialog()
        if dialog.folder.text() != str(folder):
            self.fill(dialog.folder, str(folder), "Tab")
        if choose:
            choose(dialog)
        self.click(dialog.start)
        self.activate()

    def export(self, folder, keys="Ctrl+Shift+E", choose=None, seconds=30):
        """Returns what the window says at the end."""
        self.order_export(folder, keys, choose)
        until(lambda: self.window.exporter.report is None, seconds)
        return self.window.banner.text

    def _focused(self):
        return QApplication.focusWindow()


def handle_of(slider):
    option = QStyleOptionSlider()
    slider.initStyleOption(option)
    parts = QStyle.ComplexControl.CC_Slider, option, QStyle.SubControl.SC_SliderHandle, slider
    return slider.style().subControlRect(*parts).center()
