"""A list of open files, each with its levelled thumbnail, tilt and state."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any

from PySide6.QtCore import (
    QAbstractListModel,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QPersistentModelIndex,
    QRect,
    QRectF,
    QSize,
    Qt,
)
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter
from PySide6.QtWidgets import QFrame, QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from upright360.app.window.model.document import Document
from upright360.app.window.model.drawing import to_qimage
from upright360.app.window.model.entry import Entry
from upright360.app.window.model.survey import Facts
from upright360.app.window.views import colours, theme
from upright360.app.window.views.controls import cause_of, degrees, plain_tip, tilt_text
from upright360.app.window.views.pane import fitted
from upright360.engine.files.picture import Kind
from upright360.engine.sphere.projection import Crop, Equirect
from upright360.engine.sphere.resample import resample
from upright360.engine.sphere.tilt import LEVEL, Correction

Index = QModelIndex | QPersistentModelIndex
_THUMBNAIL = Equirect(264, 132)
_PAD = 5
_Align = Qt.AlignmentFlag


@lru_cache(maxsize=128)
def _thumbnail(facts: Facts, correction: Correction, crop: Crop) -> QImage:
    if facts.kind is Kind.FLAT:
        return to_qimage(facts.thumbnail)
    return to_qimage(
        resample(facts.thumbnail, correction.matrix, _THUMBNAIL, crop=crop, interpolation="linear")
    )


def _has_tilt(entry: Entry) -> bool:
    return not entry.is_photo and bool(entry.estimate or entry.adjustment.tilt)


class _Model(QAbstractListModel):
    def __init__(self, view: QListView) -> None:
        super().__init__(view)
        self.entries: list[Entry] = []

    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return 0 if parent.isValid() else len(self.entries)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if not index.isValid():
            return None
        entry = self.entries[index.row()]
        if role == Qt.ItemDataRole.AccessibleTextRole:
            return f"{entry.path.name}, {entry.state.value}"
        if role == Qt.ItemDataRole.ToolTipRole:
            tilt = f": {tilt_text(entry.correction.tilt)}" if _has_tilt(entry) else ""
            export = None if entry.export_is_gone else entry.delivery.latest
            exported = [f"Exported to {export.path}"] if export else []
            return plain_tip(str(entry.path), entry.problem or entry.state.value + tilt, *exported)
        return entry.path.name if role == Qt.ItemDataRole.DisplayRole else None


class _Card(QStyledItemDelegate):
    def __init__(self, cards: Cards, with_doubt: bool) -> None:
        super().__init__(cards)
        self._cards, self._with_doubt = cards, with_doubt

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return self._cards.card_size

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        entry, palette = self._cards.entries[index.row()], option.palette
        painter.save()
        painter.setRenderHints(
            QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
        )
        if entry.bracket:  # neighbours in a set share one band
            painter.fillRect(option.rect, palette.window())
        if option.state & QStyle.StateFlag.State_Selected:
            accent = QColor(palette.highlight().color())
            painter.setPen(accent)
            accent.setAlpha(60)
            painter.setBrush(accent)
            card = QRectF(QRect(option.rect.topLeft(), self.sizeHint(option, index)))
            painter.drawRoundedRect(card.adjusted(1.5, 1.5, -1.5, -0.5), 4, 4)
        picture = QRect(
            option.rect.x() + _PAD, option.rect.y() + _PAD, *self._cards.thumbnail.toTuple()
        )
        self._paint_picture(painter, option, entry, picture)
        line = QRect(
            picture.x(), picture.bottom() + 2, picture.width(), option.fontMetrics.height()
        )
        painter.setPen(palette.text().color())
        name = option.fontMetrics.elidedText(
            entry.path.name, Qt.TextElideMode.ElideMiddle, line.width()
        )
        painter.drawText(line, _Align.AlignLeft, name)
        line.translate(0, line.height())
        if entry.is_photo and entry.direction.orientation:
            painter.drawText(
                line, _Align.AlignRight, degrees(entry.direction.orientation.heading_deg, 0)
            )
        elif _has_tilt(entry):
            painter.drawText(line, _Align.AlignRight, self._amount(entry))
        painter.setPen(colours.of_state(entry.state, palette))
        painter.drawText(line, _Align.AlignLeft, f"● {entry.state.value}")
        painter.restore()

    def _amount(self, entry: Entry) -> str:
        tilt, estimate = entry.correction.tilt, entry.estimate
        doubt = estimate if self._with_doubt and estimate and tilt == estimate.tilt else None
        amount = degrees(tilt.angle_to(LEVEL)) * (tilt != LEVEL)
        return f"{amount} ± {degrees(doubt.uncertainty_deg)}" if doubt else amount

    def _paint_picture(
        self, painter: QPainter, option: QStyleOptionViewItem, entry: Entry, rect: QRect
    ) -> None:
        painter.fillRect(rect, colours.backdrop(option.palette))
        if entry.facts:
            image = _thumbnail(entry.facts, entry.correction, entry.crop)
            painter.drawImage(fitted(QRectF(rect), image.width() / image.height()), image)
        elif entry.problem:
            cause = cause_of(entry)
            painter.setPen(option.palette.text().color())
            painter.drawText(rect.adjusted(4, 2, -4, -2), Qt.TextFlag.TextWordWrap, cause)
        if entry.bracket:
            band = rect.adjusted(0, rect.height() - option.fontMetrics.height(), 0, 0)
            painter.fillRect(band, QColor(0, 0, 0, 150))
            painter.setPen(QColor("white"))
            text = f"Bracket {entry.bracket.index(entry) + 1} of {len(entry.bracket)}"
            painter.drawText(band, _Align.AlignCenter, text)


class Cards(QListView):
    """Its selection is the document's."""

    def __init__(self, document: Document, thumbnail: QSize, with_doubt: bool = False) -> None:
        super().__init__()
        self._document, self._model = document, _Model(self)
        self.thumbnail = thumbnail
        self.rows: dict[Entry, int] = {}
        self._syncing = False
        self.setModel(self._model)
        self.setItemDelegate(_Card(self, with_doubt))
        theme.surround(self)
        self.setUniformItemSizes(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.setHorizontalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.selectionModel().selectionChanged.connect(self._tell_document)
        self.selectionModel().currentChanged.connect(self._tell_document)
        document.entries_changed.connect(self._repaint)
        document.selection_changed.connect(self._follow_document)

    @property
    def entries(self) -> list[Entry]:
        return self._model.entries

    @property
    def card_size(self) -> QSize:
        return self.thumbnail + QSize(2 * _PAD, 2 * _PAD + 2 * self.fontMetrics().height())

    def keyboardSearch(self, search: str) -> None:
        """Letters are shortcuts here; one that is switched off must not jump to a file."""

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """A click beside the cards must not leave the picture on show unselected."""
        if self.indexAt(event.position().toPoint()).isValid():
            super().mousePressEvent(event)

    def arrange(self, entries: Sequence[Entry]) -> None:
        self._syncing = True
        self._model.beginResetModel()
        self._model.entries = list(entries)
        self.rows = {entry: row for row, entry in enumerate(entries)}
        self._model.endResetModel()
        self._syncing = False
        self._select()

    def _repaint(self, entries: list[Entry]) -> None:
        """Told of a change in the model, Qt would lay out every card again."""
        for entry in self.rows.keys() & entries:
            self.update(self._model.index(self.rows[entry]))

    def _tell_document(self) -> None:
        if not self._syncing and self.currentIndex().isValid():
            entries, self._syncing = self._model.entries, True
            rows = sorted(index.row() for index in self.selectedIndexes())
            self._document.select(entries[self.currentIndex().row()], [entries[r] for r in rows])
            self._syncing = False

    def _follow_document(self) -> None:
        if not self._syncing:
            self._select()
            self.scrollTo(self.currentIndex())

    def _select(self) -> None:
        if self._document.current not in self.rows:
            return
        self._syncing, selection, index = True, QItemSelection(), self._model.index
        rows = sorted(self.rows[entry] for entry in self.rows.keys() & self._document.selection)
        for _, run in groupby(enumerate(rows), lambda pair: pair[1] - pair[0]):
            together = [row for _, row in run]  # Qt is slow with many ranges
            selection.select(index(together[0]), index(together[-1]))
        flags = QItemSelectionModel.SelectionFlag
        self.setAutoScroll(False)  # a new order must not pull the list from under the user
        self.selectionModel().setCurrentIndex(
            index(self.rows[self._document.current]), flags.NoUpdate
        )
        self.selectionModel().select(selection, flags.ClearAndSelect)
        self.setAutoScroll(True)
        self._syncing = False
