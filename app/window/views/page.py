"""What fills the middle of the window. Each kind of picture has a page."""

from __future__ import annotations

from collections.abc import Sequence

from PySide6.QtCore import QSettings, Qt
from PySide6.QtGui import QAction, QIcon, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QHBoxLayout, QLabel, QMenu, QPushButton, QVBoxLayout, QWidget

from upright360.app.window.model.document import Document
from upright360.app.window.model.entry import Entry
from upright360.app.window.views import colours, theme
from upright360.app.window.views.controls import cause_of, label
from upright360.resources import ICON

Items = Sequence[QAction | QMenu | None]
"""What goes in a menu or toolbar; None is a separator."""


class Page(QWidget):
    """The window shows the first page that takes the current entry.

    A page's actions are there only while it shows, so two pages may use the same keys.
    """

    file_items: Items = ()
    edit_items: Items = ()
    view_items: Items = ()
    adjust_items: Items = ()
    toolbar_items: Items = ()

    def takes(self, entry: Entry | None) -> bool:
        raise NotImplementedError

    def save_layout(self, settings: QSettings) -> None:
        pass

    def restore_layout(self, settings: QSettings) -> None:
        pass


def _centre(page: Page, top: QWidget, text: QLabel, buttons: Sequence[QPushButton]) -> None:
    row, layout = QHBoxLayout(), QVBoxLayout(page)
    row.addStretch()
    for made in buttons:
        made.setMinimumHeight(32)
        row.addWidget(made)
    row.addStretch()
    text.setAlignment(Qt.AlignmentFlag.AlignCenter)
    layout.setContentsMargins(80, 0, 80, 0)
    layout.setSpacing(16)
    layout.addStretch()
    layout.addWidget(top)
    layout.addWidget(text)
    layout.addLayout(row)
    layout.addStretch()


def _push(shown: QAction) -> QPushButton:
    made = QPushButton(f"  {shown.text().replace('&', '')}  ")
    made.setToolTip(shown.toolTip())
    made.clicked.connect(shown.trigger)
    return made


class WelcomePage(Page):
    def __init__(self, offers: Sequence[QAction]) -> None:
        super().__init__()
        top, icon, title = QWidget(), QLabel(), label("Drop 360° photos or a folder here", scale=2)
        icon.setPixmap(QIcon(str(ICON)).pixmap(96, 96))
        column = QVBoxLayout(top)
        for part in (icon, title):
            part.setAlignment(Qt.AlignmentFlag.AlignCenter)
            column.addWidget(part)
        text = "Each is levelled at once, and the doubtful ones are marked for you to check.\n"
        text += "Drop a mountain photo to find which way it faces.\n"
        self._is_invited = False
        theme.surround(self)
        self.buttons = [_push(offer) for offer in offers]
        _centre(
            self, top, label(text + "Your originals are never changed.", faint=True), self.buttons
        )

    def takes(self, entry: Entry | None) -> bool:
        return entry is None

    def invite(self, files_hover: bool) -> None:
        self._is_invited = files_hover
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        palette = self.palette()
        ink = palette.highlight() if self._is_invited else palette.button()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.fillRect(self.rect(), colours.backdrop(palette))
            painter.setPen(QPen(ink.color().lighter(140), 2, Qt.PenStyle.DashLine))
            painter.drawRoundedRect(self.rect().adjusted(28, 28, -28, -28), 14, 14)


class ProblemPage(Page):
    """Says why the current file cannot be shown."""

    def __init__(self, document: Document, offers: Sequence[QAction]) -> None:
        super().__init__()
        self._document = document
        self.title, self.cause = label(scale=1.6), label(scale=1.1)
        self.title.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.cause.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        _centre(self, self.title, self.cause, [_push(offer) for offer in offers])
        document.current_changed.connect(self._show)

    def takes(self, entry: Entry | None) -> bool:
        return entry is not None

    def _show(self) -> None:
        if entry := self._document.current:
            self.title.setText(entry.path.name)
            self.cause.setText(cause_of(entry))
