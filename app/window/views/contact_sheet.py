"""All results at once, filtered and sorted."""

from __future__ import annotations

from collections.abc import Callable

from PySide6.QtCore import QSize, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QLabel, QListView, QVBoxLayout, QWidget

from upright360.app.window.model.document import Document
from upright360.app.window.model.entry import Entry
from upright360.app.window.model.state import State
from upright360.app.window.views.cards import Cards
from upright360.app.window.views.controls import describe, label
from upright360.app.wording import count
from upright360.engine.sphere.tilt import LEVEL

_THUMBNAIL = QSize(240, 120)
_URGENCY = {
    state: rank
    for rank, state in enumerate(dict.fromkeys([State.CHECK, State.FAILED, State.MISSING, *State]))
}
_ORDERS: dict[str, Callable[[Entry], float]] = {
    "As opened": lambda entry: 0,
    "Outcome": lambda entry: _URGENCY[entry.state],
    "Doubt, most first": lambda entry: -entry.estimate.uncertainty_deg if entry.estimate else 0,
    "Tilt, most first": lambda entry: -entry.correction.tilt.angle_to(LEVEL),
}


class _Grid(Cards):
    chosen = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__(document, _THUMBNAIL, with_doubt=True)
        self.setAccessibleName("Contact sheet")
        self.setFlow(QListView.Flow.LeftToRight)
        self.setWrapping(True)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.doubleClicked.connect(self.chosen)

    def resizeEvent(self, event: QResizeEvent) -> None:
        """The cards shrink or grow a little, so that they fill each row."""
        room, margin = event.size().width() - 2, self.card_size.width() - self.thumbnail.width()
        width = room // max(1, round(room / (_THUMBNAIL.width() + margin))) - margin
        self.thumbnail = QSize(width, width // 2)
        self.setGridSize(self.card_size)
        super().resizeEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.chosen.emit()
        else:
            super().keyPressEvent(event)


class ContactSheet(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.cards, self.filter, self.order = _Grid(document), QComboBox(), QComboBox()
        self.filter.addItems(["All", *(state.value for state in _URGENCY)])
        self.filter.setMaxVisibleItems(self.filter.count())
        self.order.addItems(list(_ORDERS))
        describe(self.filter, "Show", "Show only the pictures with one outcome")
        describe(self.order, "Sort by", "The order of the sheet")
        self.summary = label(faint=True)
        self.summary.setWordWrap(False)
        top, layout = QHBoxLayout(), QVBoxLayout(self)
        for text, box in (("&Show", self.filter), ("Sort &by", self.order)):
            top.addWidget(title := QLabel(text))
            title.setBuddy(box)
            top.addWidget(box)
            top.addSpacing(12)
            box.currentIndexChanged.connect(self._choose)
        top.addWidget(self.summary, 1)
        top.setContentsMargins(10, 6, 10, 6)
        top.setSpacing(6)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addLayout(top)
        layout.addWidget(self.cards)
        self.setFocusProxy(self.cards)
        self._soon = QTimer(self, singleShot=True)
        self._soon.timeout.connect(self._arrange)
        document.list_changed.connect(self._arrange)
        document.entries_changed.connect(self._arrange_soon)

    def showEvent(self, event: QShowEvent) -> None:
        self._choose()

    def _choose(self) -> None:
        self._arrange()
        self.cards.scrollTo(self.cards.currentIndex())

    def _arrange_soon(self) -> None:
        """Sorting walks the list, so the longer that is, the less often."""
        if self.isVisible() and not self._soon.isActive():
            self._soon.start(len(self._document.entries) // 2)

    def _arrange(self) -> None:
        if not self.isVisible():
            return
        entries, wanted = self._document.entries, self.filter.currentText()
        shown = [e for e in entries if wanted == "All" or e.state.value == wanted]
        shown.sort(key=_ORDERS[self.order.currentText()])
        if shown != self.cards.entries:
            self.cards.arrange(shown)
        self._keep_selection_in_sight()
        self.summary.setText(
            f"{len(shown)} of {count(len(entries), 'picture')}. Enter or a double click opens one."
        )

    def _keep_selection_in_sight(self) -> None:
        """Or Y, Delete or a pasted tilt would reach pictures that the filter hides."""
        document, rows = self._document, self.cards.rows
        kept = [entry for entry in document.selection if entry in rows] or self.cards.entries[:1]
        if kept and kept != document.selection:
            document.select(document.current if document.current in kept else kept[0], kept)
