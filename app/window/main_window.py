"""Joins the document, its background work and the views into one window."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

from PySide6.QtCore import QByteArray, QEvent, QSettings, QSize, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QIcon, QKeyEvent
from PySide6.QtWidgets import QMainWindow, QMessageBox, QStackedWidget, QVBoxLayout, QWidget

from upright360.app.window.guard import guard_overrides
from upright360.app.window.menus import Menus
from upright360.app.window.model.cache import EstimateCache
from upright360.app.window.model.document import Document
from upright360.app.window.model.estimator import Estimator
from upright360.app.window.model.exporter import Exporter, Report
from upright360.app.window.model.last_list import LastList
from upright360.app.window.model.preview import Preview
from upright360.app.window.model.review import Review
from upright360.app.window.model.watcher import Watcher
from upright360.app.window.opener import Opener
from upright360.app.window.preferences import Preferences, PreferencesDialog
from upright360.app.window.terrain.finder import Finder
from upright360.app.window.terrain.page import TerrainPage
from upright360.app.window.views import theme
from upright360.app.window.views.banner import Banner
from upright360.app.window.views.contact_sheet import ContactSheet
from upright360.app.window.views.export_dialog import ExportDialog, Scope
from upright360.app.window.views.filmstrip import Filmstrip
from upright360.app.window.views.page import Page, ProblemPage, WelcomePage
from upright360.app.window.views.panorama_page import PanoramaPage
from upright360.app.window.views.status import StatusBar, report_text
from upright360.app.workers import Workers
from upright360.engine.jobs.store import Store
from upright360.resources import ICON

if TYPE_CHECKING:
    from upright360.engine.upright.leveller import Leveller

SETTINGS_VERSION = 1
_STEPS: dict[int, int] = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}


class MainWindow(QMainWindow):
    def __init__(
        self,
        store: Store,
        settings: QSettings,
        load_leveller: Callable[[str], Leveller],
        cache: EstimateCache,
        device: str = "auto",
        weights: Path | None = None,
    ) -> None:
        guard_overrides()
        super().__init__()
        settings.beginGroup(f"version{SETTINGS_VERSION}")
        self._store, self._settings, self._may_interrupt = store, settings, False
        self._load_leveller = load_leveller
        self.preferences = Preferences(settings, device, self)
        device = self.preferences.device
        self.workers = Workers(self)
        self.document = Document(store, self)
        self.document.set_tolerance(self.preferences.tolerance_deg)
        self.last_list = LastList(self.document, self.workers.preview, settings)
        self.review = Review(self.document)
        self.preview = Preview(self.document, self.review, self.workers.preview)
        self.estimator = Estimator(
            self.document, self.workers.estimate, partial(load_leveller, device), cache
        )
        self.exporter = Exporter(self.document, self.estimator, self.workers.export, weights)
        self.watcher = Watcher(self.document, self.workers.preview)
        self.opener = Opener(self, self.document, self.workers.preview, settings)
        self.finder = Finder(self.document, self.workers, settings, device)
        self.menus = menus = Menus(
            self, self.document, self.review, self.opener, self.estimator, self.finder
        )
        self.welcome = WelcomePage([menus.open, menus.open_folder, menus.sample])
        self.panorama = PanoramaPage(self.preview, self.estimator)
        self.terrain = TerrainPage(self.preview, self.finder, self.workers.export)
        self.problem = ProblemPage(self.document, [menus.remove])
        self.pages: list[Page] = [self.welcome, self.terrain, self.panorama, self.problem]
        self.filmstrip = Filmstrip(self.document)
        self.sheet = ContactSheet(self.document)
        self.banner, self.store_banner = Banner(), Banner()
        self.status = StatusBar(self.document, self.estimator, self.exporter, menus.cancel)
        self._lay_out()
        menus.install(self.pages)
        menus.export_asked.connect(self.ask_export)
        menus.cancel.triggered.connect(self.exporter.cancel)
        menus.preferences.triggered.connect(self._ask_preferences)
        menus.select_all.triggered.connect(self._select_all)
        menus.sheet.toggled.connect(self._show_sheet)
        for leaves_sheet in (*self.panorama.views.values(), menus.terrain, menus.next_to_check):
            leaves_sheet.triggered.connect(self._leave_sheet)
        self.sheet.cards.chosen.connect(self._leave_sheet)
        for cards in (self.filmstrip, self.sheet.cards):
            cards.addActions(menus.for_pictures)
        self.preferences.tolerance_changed.connect(self.document.set_tolerance)
        self.preferences.device_changed.connect(self._use_device)
        self.document.current_changed.connect(self._show_page)
        self.document.store_failed.connect(self._tell_store_failed)
        self.preview.failed.connect(self.banner.tell)
        self.opener.left_out.connect(self.banner.tell)
        self.terrain.files.told.connect(self.banner.tell)
        self.panorama.finishing.files.told.connect(self.banner.tell)
        self.exporter.finished.connect(self._tell_exported)
        self._restore_layout()
        menus.offer_only(self.welcome, self.pages)
        self._show_page()

    @property
    def page(self) -> Page:
        return cast(Page, self._stack.currentWidget())

    def ask_export(self, scope: Scope) -> None:
        if scope is Scope.SELECTION and len(self.document.selection) == 1:
            scope = Scope.CURRENT
        dialog = ExportDialog(self, self.document, self._settings, self._store.path, scope)
        dialog.ordered.connect(self.banner.hide)
        dialog.ordered.connect(self.exporter.submit)
        dialog.open()

    def _ask_preferences(self) -> None:
        PreferencesDialog(self, self.preferences, self.finder).open()

    def _use_device(self, device: str) -> None:
        self.estimator.reload(partial(self._load_leveller, device))
        self.finder.use_device(device)

    def _select_all(self) -> None:
        cards = self.sheet.cards if self.sheet.isVisible() else self.filmstrip
        cards.selectAll()

    def _show_sheet(self, shown: bool) -> None:
        self.sheet.setVisible(shown)
        self._stack.setVisible(not shown)
        self.filmstrip.setVisible(not shown and self.document.current is not None)
        (self.sheet if shown else self.filmstrip).setFocus()

    def _leave_sheet(self) -> None:
        self.menus.sheet.setChecked(False)

    def _lay_out(self) -> None:
        self._stack, middle = QStackedWidget(), QWidget()
        for page in self.pages:
            self._stack.addWidget(page)
        layout = QVBoxLayout(middle)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.store_banner)
        layout.addWidget(self.banner)
        layout.addWidget(self._stack, 1)
        layout.addWidget(self.sheet, 1)
        layout.addWidget(self.filmstrip)
        self.sheet.hide()
        self.setCentralWidget(middle)
        self.setStatusBar(self.status)
        self.setWindowIcon(QIcon(str(ICON)))
        self.setAcceptDrops(True)

    def _restore_layout(self) -> None:
        saved = cast(QByteArray, self._settings.value("geometry", QByteArray()))
        if not self.restoreGeometry(saved):
            self.resize(QSize(1500, 900).boundedTo(self.screen().availableSize() * 0.92))
        for page in self.pages:
            page.restore_layout(self._settings)

    def _show_page(self) -> None:
        entry = self.document.current
        self.setWindowTitle(f"{entry.path.name} – upright360" if entry else "upright360")
        if entry is None:
            self._leave_sheet()
        self.filmstrip.setVisible(entry is not None and self.sheet.isHidden())
        page = next(page for page in self.pages if page.takes(entry))
        if page is not self.page:
            self._stack.setCurrentWidget(page)
            self.menus.offer_only(page, self.pages)
            if self.sheet.isHidden():
                self.filmstrip.setFocus()

    def _tell_store_failed(self, message: str) -> None:
        self.store_banner.tell("What you adjust now may not outlast this window.", [message])

    def _tell_exported(self, report: Report) -> None:
        self.banner.tell(*report_text(report), report.order.folder if report.exported else None)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange:
            theme.recolour_icons(self)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _STEPS:
            self.document.step(_STEPS[event.key()])
        else:
            super().keyPressEvent(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            self._accept_as_copy(event)
            self.welcome.invite(True)

    def dragLeaveEvent(self, event: QEvent) -> None:
        self.welcome.invite(False)

    def dropEvent(self, event: QDropEvent) -> None:
        self.welcome.invite(False)
        urls = event.mimeData().urls()
        self.opener.open([Path(url.toLocalFile()) for url in urls if url.isLocalFile()])
        self._accept_as_copy(event)

    @staticmethod
    def _accept_as_copy(event: QDropEvent) -> None:
        """Told that a drop was a move, a file manager would delete the originals."""
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()

    def closeEvent(self, event: QCloseEvent) -> None:
        self.document.sync_store()
        if not self._may_interrupt and (reasons := self._reasons_to_stay()):
            event.ignore()
            return self._ask_to_interrupt(reasons)
        self._settings.setValue("geometry", self.saveGeometry())
        for page in self.pages:
            page.save_layout(self._settings)
        self.hide()  # stopping may have to wait for a read that cannot be cut short
        self.watcher.timer.stop()
        self.workers.stop()
        self._store.close()

    def _reasons_to_stay(self) -> list[str]:
        reasons = {
            "Some changes could not be saved, and will be lost.": self.document.has_unsaved,
            "An export is still running.": self.exporter.report,
        }
        return [text for text, holds in reasons.items() if holds]

    def _ask_to_interrupt(self, reasons: list[str]) -> None:
        box = QMessageBox(QMessageBox.Icon.Question, "upright360", "\n".join(reasons), parent=self)
        if not self.document.has_unsaved:
            box.setInformativeText("Your adjustments and the finished exports are kept.")
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        box.addButton("&Stop and Quit", QMessageBox.ButtonRole.AcceptRole).clicked.connect(
            self.interrupt
        )
        box.setDefaultButton(box.addButton("&Keep Working", QMessageBox.ButtonRole.RejectRole))
        box.open()

    def interrupt(self) -> None:
        """Close without asking."""
        self._may_interrupt = True
        self.close()
