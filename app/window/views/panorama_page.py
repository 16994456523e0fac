"""The page for a panorama: the views, the sphere beside them, and the side panel."""

from __future__ import annotations

from functools import partial
from typing import cast

from PySide6.QtCore import QByteArray, QEvent, QObject, QPointF, QSettings, QSize, Qt
from PySide6.QtGui import QAction, QActionGroup, QKeyEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import (
    QApplication,
    QHBoxLayout,
    QMenu,
    QSizePolicy,
    QSplitter,
    QStackedWidget,
    QWidgetAction,
)

from upright360.app.window.finish.actions import FinishActions
from upright360.app.window.finish.panel import FinishPanel
from upright360.app.window.finish.preview import FinishPreview
from upright360.app.window.finish.view import FinishView
from upright360.app.window.model.entry import Entry
from upright360.app.window.model.estimator import Estimator
from upright360.app.window.model.preview import Preview
from upright360.app.window.seam.inspector import SeamInspector
from upright360.app.window.sphere.panel import SpherePanel
from upright360.app.window.views import theme
from upright360.app.window.views.adjust_actions import AdjustActions
from upright360.app.window.views.adjust_panel import AdjustPanel
from upright360.app.window.views.canvas import Canvas
from upright360.app.window.views.check_view import CheckView
from upright360.app.window.views.compare import CompareView, Layout
from upright360.app.window.views.controls import action, button, icon_only, side_panel, zoom_actions
from upright360.app.window.views.edit_canvas import EditCanvas
from upright360.app.window.views.evidence import GRADES_DEG
from upright360.app.window.views.look_around import LookAroundView
from upright360.app.window.views.page import Items, Page
from upright360.app.window.views.tools import Tools

_VIEWS = {
    "check": (
        "7",
        "C&heck",
        "Four views of the best evidence, with lines to judge by",
        "columns-4",
    ),
    "result": ("1", "&Result", "The levelled picture", "image"),
    "side": ("2", "Side by Si&de", "Before and after, with one zoom", "columns-2"),
    "wipe": ("3", "&Wipe", "Before and after, with a divider to drag", "square-split-horizontal"),
    "look": ("4", "&Look Around", "The result as a 360° viewer shows it", "rotate-3d"),
    "seams": ("5", "S&eams", "Inspect the source's edge and poles in the result", "scan-line"),
    "finish": ("9", "&Finish", "Hide the tripod, retouch, and set the opening view", "stamp"),
}
_EVIDENCE = (
    "The edges and horizon that were used. Green is within {}°, orange within {}°, and red further"
    " off. Click one to drop it"
).format(*(f"{limit:g}" for limit in GRADES_DEG))
_ARROWS = {"Left": (-1, 0), "Right": (1, 0), "Up": (0, -1), "Down": (0, 1)}
_LAYOUTS = {"result": Layout.RESULT, "side": Layout.SIDE_BY_SIDE, "wipe": Layout.WIPE}


class _HeldKey(QObject):
    """Shows the original while B is down, whichever control has the focus."""

    def __init__(self, page: Page, tools: Tools) -> None:
        super().__init__(page)
        self._tools = tools
        shortcut = QShortcut(QKeySequence("B"), page)
        shortcut.setAutoRepeat(False)
        shortcut.activated.connect(self._press)

    def _press(self) -> None:
        self._tools.hold_original(True)
        cast(QApplication, QApplication.instance()).installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        let_go = (
            event.type() == QEvent.Type.KeyRelease
            and isinstance(event, QKeyEvent)
            and not event.isAutoRepeat()
        )
        if let_go or event.type() == QEvent.Type.WindowDeactivate:
            cast(QApplication, QApplication.instance()).removeEventFilter(self)
            self._tools.hold_original(False)
        return False


class PanoramaPage(Page):
    def __init__(self, preview: Preview, estimator: Estimator) -> None:
        super().__init__()
        self.tools = Tools(preview.document)
        self.adjust = AdjustActions(self, preview.document, self.tools)
        self.panel = AdjustPanel(preview, self.tools, self.adjust)
        self.compare = CompareView(preview, self.tools)
        self.check = CheckView(preview, self.tools)
        self.look_around = LookAroundView(preview, self.tools)
        self.seams = SeamInspector(preview, estimator)
        self.finished = FinishPreview(preview)
        self.finish = FinishView(preview, self.tools, self.finished)
        self.finishing = FinishActions(self, preview, self.finish, self.look_around)
        self.finish_panel = FinishPanel(preview.document, self.finished, self.finishing)
        self.sphere = SpherePanel(preview, estimator)
        _HeldKey(self, self.tools)
        self._lay_out()
        self._make_actions()

    def takes(self, entry: Entry | None) -> bool:
        return entry is not None and not entry.missing and (entry.is_panorama or not entry.survey)

    def save_layout(self, settings: QSettings) -> None:
        settings.setValue("view", next(name for name in _VIEWS if self.views[name].isChecked()))
        settings.setValue("grid", self.grid.isChecked())
        settings.setValue("evidence", self.evidence.isChecked())
        settings.setValue("sphere", self.show_sphere.isChecked())
        settings.setValue("splitter", self._splitter.saveState())

    def restore_layout(self, settings: QSettings) -> None:
        name = str(settings.value("view"))
        self._show_view(name if name in _VIEWS else "check")
        self.grid.setChecked(bool(settings.value("grid", False, bool)))
        self.evidence.setChecked(bool(settings.value("evidence", True, bool)))
        self.show_sphere.setChecked(bool(settings.value("sphere", False, bool)))
        self._splitter.restoreState(cast(QByteArray, settings.value("splitter", QByteArray())))

    def _lay_out(self) -> None:
        self._stack, self._splitter = QStackedWidget(), QSplitter()
        for view in (self.compare, self.check, self.look_around, self.seams, self.finish):
            self._stack.addWidget(view)
        self._splitter.addWidget(self._stack)
        self._splitter.addWidget(self.sphere)
        self._splitter.setChildrenCollapsible(False)
        self._splitter.setSizes([1000, 1000])
        self.sphere.hide()
        theme.surround(self._splitter)
        for canvas in self._stack.findChildren(Canvas):
            canvas.laid_out.connect(self._show_zoom)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self._splitter)
        self._sides = side_panel(self.panel), side_panel(self.finish_panel)
        for side in self._sides:
            layout.addWidget(side)

    def _make_actions(self) -> None:
        make, group, adjust = partial(action, self), QActionGroup(self), self.adjust
        self.views: dict[str, QAction] = {}
        for name, (key, text, tip, icon) in _VIEWS.items():
            run = partial(self._show_view, name)
            self.views[name] = group.addAction(make(text, key, tip, run, icon=icon, checkable=True))
        self.grid = make(
            "&Grid", "G", "Level and plumb lines over the picture", icon="grid-3x3", checkable=True
        )
        self.grid.toggled.connect(self.tools.set_grid)
        self.evidence = make("E&vidence", "X", _EVIDENCE, icon="scan-search", checkable=True)
        self.evidence.toggled.connect(self.tools.set_evidence)
        self.show_sphere = make(
            "&Sphere", "S", "Why this angle was chosen, in 3D", icon="globe", checkable=True
        )
        self.show_sphere.toggled.connect(self.sphere.setVisible)
        before = make("Before", "", "Hold to see the original (hold B)", icon="eye")
        icon_only(*(self.views[name] for name in ("side", "wipe", "look")), self.grid, before)
        self.before = button(before)
        self.before.setIconSize(QSize(theme.ICON_PX, theme.ICON_PX))
        self.before.setAutoRaise(True)
        self.before.setSizePolicy(QSizePolicy())
        self.before.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.before.pressed.connect(partial(self.tools.hold_original, True))
        self.before.released.connect(partial(self.tools.hold_original, False))
        hold = QWidgetAction(self)
        hold.setDefaultWidget(self.before)
        zooms = [
            *zoom_actions(self, lambda by: self._view.zoom(by), lambda: self._view.zoom_to_fit()),
            make("&Actual Pixels", "Ctrl+1; Z", "100%", lambda: self._view.zoom_to_pixels()),
            make("Wipe Left", ",", "Move the divider", partial(self.compare.move_wipe, -0.05)),
            make("Wipe Right", ".", "Move the divider", partial(self.compare.move_wipe, 0.05)),
        ]
        lines = QMenu("Move the Check Li&nes", self)
        for way, (x, y) in _ARROWS.items():
            move = partial(self.check.move_lines, QPointF(3 * x, 3 * y))
            lines.addAction(make(f"Lines {way}", f"Alt+{way}", "Move the lines", move))
        nudge = QMenu("N&udge", self)
        nudge.addActions(adjust.nudges)
        line = QAction(self)  # unlike None, this separator goes when the page does
        line.setSeparator(True)
        switches = [*self.views.values(), line, self.evidence, self.show_sphere, self.grid]
        self.toolbar_items = [*switches, hold]
        self.view_items = [*switches, None, *zooms, lines]
        self.edit_items = [adjust.copy, adjust.paste]
        resets: Items = [
            adjust.to_estimate,
            adjust.to_rival,
            adjust.to_original,
            adjust.to_sensor,
            nudge,
        ]
        self.adjust_items = [
            *adjust.tools.values(),
            None,
            adjust.solve,
            adjust.clear,
            adjust.drop,
            None,
            *resets,
            None,
            self.finishing.menu,
        ]

    @property
    def _view(self) -> EditCanvas | SeamInspector:
        return cast(EditCanvas | SeamInspector, self._stack.currentWidget())

    def _show_zoom(self) -> None:
        """The seam inspector has two, and says them itself."""
        view = self._view
        self.panel.file.show_zoom(view.magnification if isinstance(view, EditCanvas) else None)

    def _show_view(self, name: str) -> None:
        self.views[name].setChecked(True)
        if name in _LAYOUTS:
            self.compare.arrange(_LAYOUTS[name])
        others = {"check": self.check, "look": self.look_around, "seams": self.seams}
        view = {**others, "finish": self.finish}.get(name, self.compare)
        self._sides[0].setVisible(view is not self.finish)
        self._sides[1].setVisible(view is self.finish)
        self._stack.setCurrentWidget(view)
        view.setFocus()
