"""The manual and the list of keys, both without a network."""

from __future__ import annotations

import re
from collections.abc import Iterator
from html import escape
from typing import Any

from PySide6.QtCore import QSize, Qt, QUrl
from PySide6.QtGui import (
    QDesktopServices,
    QImage,
    QKeySequence,
    QTextBlock,
    QTextCursor,
    QTextDocument,
)
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QLineEdit,
    QMainWindow,
    QMenu,
    QPushButton,
    QTextBrowser,
    QVBoxLayout,
    QWidget,
)

from upright360.app.window.views.controls import describe, row
from upright360.resources import MANUAL

_IMAGE_WIDTH = 760
_RARE_KEYS = {"Open", "Undo", "Redo", "Copy", "Paste", "F14", "F16", "F18"}
"""Qt adds them to the standard shortcuts, but few keyboards have them."""
_WITHOUT_MENU = (
    ("← →", "Previous and next picture"),
    ("Hold B", "Show the original"),
    ("Tab", "Next control"),
)


class _Pages(QTextBrowser):
    """Markdown files, whose headings Qt does not make into anchors."""

    def __init__(self) -> None:
        super().__init__(openLinks=False)
        self.document().setDocumentMargin(20)
        self.setAccessibleName("Text")
        self.anchorClicked.connect(self.follow)

    def follow(self, link: QUrl) -> None:
        target = self.source().resolved(link)
        if not target.isLocalFile():
            QDesktopServices.openUrl(target)
            return
        self.setSource(target, QTextDocument.ResourceType.MarkdownResource)
        for heading in self._headings():
            slug = re.sub(r"[^\w -]", "", heading.text().lower()).replace(" ", "-")
            if slug == target.fragment():
                self.moveCursor(QTextCursor.MoveOperation.End)  # so that it comes to the top
                self.setTextCursor(QTextCursor(heading))
                break

    def _headings(self) -> Iterator[QTextBlock]:
        block = self.document().begin()
        while block.isValid():
            if block.blockFormat().headingLevel():
                yield block
            block = block.next()

    def loadResource(self, kind: int, name: QUrl | str) -> Any:
        if kind != QTextDocument.ResourceType.ImageResource.value:
            return super().loadResource(kind, name)
        image = QImage(self.source().resolved(QUrl(name)).toLocalFile())
        if image.width() > _IMAGE_WIDTH:
            return image.scaledToWidth(_IMAGE_WIDTH, Qt.TransformationMode.SmoothTransformation)
        return image


class HelpWindow(QDialog):
    def __init__(self, parent: QWidget, title: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.pages, self.search = _Pages(), QLineEdit(placeholderText="Find")
        describe(self.search, "Find", "Enter goes to the next place")
        self.search.returnPressed.connect(self._find)
        back = QPushButton("&Back", autoDefault=False)
        back.setEnabled(False)
        back.clicked.connect(self.pages.backward)
        self.pages.backwardAvailable.connect(back.setEnabled)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        buttons.buttons()[0].setProperty("autoDefault", False)
        buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        layout.addWidget(self.pages)
        layout.addWidget(row(back, self.search, buttons))
        self.resize(QSize(_IMAGE_WIDTH + 100, 800).boundedTo(parent.size() * 0.92))

    def _find(self) -> None:
        if not self.pages.find(self.search.text()):
            self.pages.moveCursor(QTextCursor.MoveOperation.Start)
            self.pages.find(self.search.text())


def show_manual(window: QWidget) -> None:
    shown = HelpWindow(window, "upright360 Manual")
    shown.pages.follow(QUrl.fromLocalFile(MANUAL))
    shown.show()


def _keys(menu: QMenu) -> Iterator[tuple[str, str]]:
    for action in menu.actions():
        if action.isVisible() and (inner := QMenu.menuInAction(action)):
            yield from _keys(inner)
        elif action.isVisible() and action.shortcuts():
            native = QKeySequence.SequenceFormat.NativeText
            usual = [each for each in action.shortcuts() if each.toString() not in _RARE_KEYS]
            keys = " or ".join(each.toString(native) for each in usual[:1] + usual[1:][-1:])
            yield keys, action.text().replace("&", "").rstrip("…")


def show_keys(window: QMainWindow) -> None:
    """Read from the menus, so it holds just the keys that work on the page that shows."""
    menus = filter(None, map(QMenu.menuInAction, window.menuBar().actions()))
    groups = {menu.title().replace("&", ""): list(_keys(menu)) for menu in menus}
    groups["Also"] = list(_WITHOUT_MENU)
    columns, total, done = ["", ""], sum(map(len, groups.values())), 0
    for title, keys in groups.items():
        lines = (f"<tr><td width=170><b>{escape(k)}</b><td>{escape(name)}" for k, name in keys)
        columns[2 * done + len(keys) > total] += f"<h3>{title}</h3><table>{''.join(lines)}</table>"
        done += len(keys)
    shown = HelpWindow(window, "Keys")
    shown.pages.setHtml("<table width='100%'><tr><td>{}</td><td>{}</td></table>".format(*columns))
    shown.show()
