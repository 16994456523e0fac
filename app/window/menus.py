"""The window's own commands, and the menus and toolbar that hold them with the pages' ones."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import cast

from PySide6.QtCore import QObject, QSize, Qt, Signal
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import (
    QLayout,
    QMainWindow,
    QMenu,
    QMessageBox,
    QSizePolicy,
    QToolBar,
    QToolButton,
    QWidget,
)

from upright360.app.window.help import show_keys, show_manual
from upright360.app.window.kind_menu import KindMenu
from upright360.app.window.model.document import Document
from upright360.app.window.model.entry import Entry
from upright360.app.window.model.estimator import Estimator
from upright360.app.window.model.review import Review
from upright360.app.window.opener import Opener
from upright360.app.window.terrain.finder import Finder
from upright360.app.window.views import theme
from upright360.app.window.views.controls import action, icon_only
from upright360.app.window.views.export_dialog import Scope
from upright360.app.window.views.page import Items, Page
from upright360.engine import __version__
from upright360.resources import SAMPLE

_ABOUT = (
    f"upright360 {__version__} levels 360° photos.\n\nMIT licence. Built with Qt (LGPL).\n"
    "The sample is by Greg Zaal of Poly Haven (CC0), and the icons are Lucide's (ISC)."
)


def _fill(holder: QMenu | QToolBar, items: Items) -> None:
    for item in items:
        if item is None:
            holder.addSeparator()
        else:
            holder.addAction(item.menuAction() if isinstance(item, QMenu) else item)


def _actions(items: Items) -> list[QAction]:
    found = []
    for item in items:
        if isinstance(item, QMenu):
            found += [item.menuAction(), *item.actions()]
        elif item is not None:
            found.append(item)
    return found


def _can_accept(entry: Entry, on_terrain: bool = False) -> bool:
    if entry.is_photo or on_terrain:
        return bool(entry.direction.answer and not entry.direction.own_orientation)
    return bool(entry.estimate and not entry.adjustment.settles_tilt)


class Menus(QObject):
    export_asked = Signal(Scope)

    def __init__(
        self,
        window: QMainWindow,
        document: Document,
        review: Review,
        opener: Opener,
        estimator: Estimator,
        finder: Finder,
    ) -> None:
        super().__init__(window)
        self._window, self._document, self._opener = window, document, opener
        self._review, self._estimator, self._finder = review, estimator, finder
        self._make_file_actions()
        self._make_picture_actions()
        for signal in (
            document.entries_changed,
            document.list_changed,
            document.selection_changed,
            document.current_changed,
        ):
            signal.connect(self._enable)
        self._enable()

    def _make_file_actions(self) -> None:
        window, opener, keys = self._window, self._opener, QKeySequence.StandardKey
        make = partial(action, window)
        self.open = make(
            "&Open…", keys.Open, "Open pictures", opener.choose_files, icon="folder-open"
        )
        self.open_folder = make(
            "Open &Folder…", "Ctrl+Shift+O", "Open every picture in a folder", opener.choose_folder
        )
        self.sample = make(
            "Try the &Sample", "Ctrl+Alt+O", "Open a tilted sample", partial(opener.open, [SAMPLE])
        )
        self.export = make(
            "&Export…",
            "Ctrl+E",
            "Export the selection",
            partial(self.export_asked.emit, Scope.SELECTION),
        )
        self.export_all = make(
            "Export &All…",
            "Ctrl+Shift+E",
            "Export every picture",
            partial(self.export_asked.emit, Scope.ALL),
            icon="download",
        )
        self.cancel = make("&Cancel Export", "Ctrl+.", "Stop exporting", short="Cancel")
        self.remove = make(
            "&Remove from List",
            "Del; Ctrl+W",
            "Close the selection; files and adjustments stay",
            lambda: self._document.remove(self._document.selection),
        )
        self.clear = make(
            "C&lear the List",
            "Ctrl+Shift+W",
            "Close all; files and adjustments stay",
            lambda: self._document.remove(self._document.entries),
        )
        self.quit = make("&Quit", "Ctrl+Q", "Close the window", window.close)
        self.quit.setMenuRole(QAction.MenuRole.QuitRole)
        self.preferences = make(
            "&Preferences…", "Ctrl+,", "Tolerance, device, theme", icon="settings"
        )
        self.preferences.setMenuRole(QAction.MenuRole.PreferencesRole)
        self.manual = make(
            "&Manual", "F1", "The user guide", partial(show_manual, window), icon="book-open"
        )
        self.keys = make(
            "&Keys",
            "?; Ctrl+/",
            "Every key of this view",
            partial(show_keys, window),
            icon="keyboard",
        )
        self.about = make("&About upright360", "", "Version and credits", self._show_about)

    def _make_picture_actions(self) -> None:
        window, document, keys = self._window, self._document, QKeySequence.StandardKey
        make = partial(action, window)
        self.undo = document.undo_stack.createUndoAction(window, "&Undo")
        self.redo = document.undo_stack.createRedoAction(window, "&Redo")
        theme.set_icon(self.undo, "undo-2")
        theme.set_icon(self.redo, "redo-2")
        self.undo.setShortcuts(keys.Undo)
        self.redo.setShortcuts(
            list(
                dict.fromkeys([QKeySequence("Ctrl+Shift+Z"), *QKeySequence.keyBindings(keys.Redo)])
            )
        )
        self.select_all = make("Select &All", keys.SelectAll, "Select every picture")
        self.previous = make(
            "&Previous Picture", "PgUp", "The picture to the left", partial(document.step, -1)
        )
        self.next = make(
            "Ne&xt Picture", "PgDown", "The picture to the right", partial(document.step, 1)
        )
        self.next_to_check = make(
            "&Next to Check",
            "N",
            "Go to the most doubtful picture",
            self._review.show_following,
            icon="skip-forward",
        )
        self.looks_right = make(
            "Looks &Right",
            "Y",
            "Accept it, and go to the next to check",
            self._accept,
            icon="check",
        )
        self.looks_right.setAutoRepeat(False)  # or a held key would accept pictures unseen
        self.brackets = make(
            "Group Exposure &Brackets", "Ctrl+G", "Give each exposure set one tilt", checkable=True
        )
        self.brackets.setChecked(True)
        self.brackets.toggled.connect(self._estimator.group_brackets)
        self.terrain = make(
            "&Terrain",
            "6",
            "Find north and tilt from the mountains",
            icon="mountain",
            checkable=True,
        )
        self.terrain.triggered.connect(self._finder.show_panoramas)
        self.sheet = make(
            "&Contact Sheet",
            "8",
            "All results at once",
            short="Sheet",
            icon="layout-grid",
            checkable=True,
        )
        icon_only(self.open, self.terrain)
        self.kind_menu = KindMenu(window, document)

    def install(self, pages: Sequence[Page]) -> None:
        window = self._window
        edit = [item for page in pages for item in page.edit_items]
        files = [item for page in pages for item in page.file_items]
        adjust = [item for page in pages for item in page.adjust_items]
        opening: Items = [self.open, self.open_folder, self._opener.recent_menu, self.sample]
        exporting = [self.export, self.export_all, self.cancel]
        menus: dict[str, Items] = {
            "&File": [*opening, None, *exporting, *files, None, self.remove, self.clear, self.quit],
            "&Edit": [
                self.undo,
                self.redo,
                None,
                *edit,
                None,
                self.select_all,
                None,
                self.preferences,
            ],
            "&View": [
                self.sheet,
                self.terrain,
                *(item for page in pages for item in page.view_items),
            ],
            "&Adjust": [*adjust, None, self.kind_menu, self.brackets],
            "Revie&w": [self.next_to_check, self.looks_right, None, self.previous, self.next],
            "&Help": [self.manual, self.keys, None, self.about],
        }
        for title, items in menus.items():
            _fill(window.menuBar().addMenu(title), items)
        self.toolbar, gap = window.addToolBar("Main"), QWidget()
        self.toolbar.setMovable(False)
        cast(QLayout, self.toolbar.layout()).setSpacing(4)
        self.toolbar.setIconSize(QSize(theme.ICON_PX, theme.ICON_PX))
        self.toolbar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.toolbar.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        _fill(
            self.toolbar,
            [self.open, None, self.sheet, *(i for page in pages for i in page.toolbar_items)],
        )
        gap.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.toolbar.addWidget(gap)
        review: Items = [self.next_to_check, self.looks_right]
        _fill(self.toolbar, [self.terrain, None, *review, None, self.export_all])
        for made in self.toolbar.findChildren(QToolButton):
            if made.defaultAction():
                made.setMinimumSize(made.sizeHint() + QSize(0, 6))
        self.for_pictures = [self.looks_right, *_actions(edit), self.export, self.remove]
        """What a right click on a picture offers."""

    def offer_only(self, shown: Page, pages: Sequence[Page]) -> None:
        for page in pages:
            items = [*page.edit_items, *page.view_items, *page.adjust_items, *page.toolbar_items]
            for made in _actions([*page.file_items, *items]):
                made.setVisible(page is shown)

    def _enable(self) -> None:
        document, current = self._document, self._document.current
        for made in (
            self.export,
            self.export_all,
            self.remove,
            self.clear,
            self.select_all,
            self.sheet,
            self.previous,
            self.next,
        ):
            made.setEnabled(current is not None)
        doubts = len(document.tally.doubtful)
        self.next_to_check.setEnabled(doubts > 0)
        self.next_to_check.setIconText(f"Next to Check ({doubts})" if doubts else "Next to Check")
        on_terrain = self._finder.entry
        self.terrain.setEnabled(bool(current and current.is_panorama))
        self.terrain.setChecked(on_terrain is not None)
        if on_terrain and on_terrain.is_panorama:
            self.looks_right.setEnabled(_can_accept(on_terrain, on_terrain=True))
        else:
            self.looks_right.setEnabled(doubts > 0 or any(map(_can_accept, document.selection)))

    def _accept(self) -> None:
        """What is on show: over the terrain that is a panorama's direction, not its estimate."""
        if (entry := self._finder.entry) and entry.is_panorama:
            self._document.adjust("Looks Right", orientation=entry.direction.orientation)
        else:
            self._review.accept()

    def _show_about(self) -> None:
        QMessageBox.about(self._window, "About upright360", _ABOUT)
