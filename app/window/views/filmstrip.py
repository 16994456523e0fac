"""The row of open files, each with its levelled thumbnail, tilt and state."""

from __future__ import annotations

from functools import lru_cache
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
from upright360.app.window.views import colours
from upright360.app.window.views.controls import cause_of, degrees, plain_tip, tilt_text
from upright360.app.window.views.pane import fitted
from upright360.engine.files.picture import Kind
from upright360.engine.sphere.projection import Crop, Equirect
from upright360.engine.sphere.resample import resample
from upright360.engine.sphere.tilt import LEVEL, Correction

Index = QModelIndex | QPersistentModelIndex
_THUMBNAIL = QSize(132, 66)
_PAD = 5
_Align = Qt.AlignmentFlag


@lru_cache(maxsize=48)
def _thumbnail(facts: Facts, correction: Correction, crop: Crop) -> QImage:
    if facts.kind is Kind.FLAT:
        return to_qimage(facts.thumbnail)
    target = Equirect(2 * _THUMBNAIL.width(), 2 * _THUMBNAIL.height())
    return to_qimage(
        resample(facts.thumbnail, correction.matrix, target, crop=crop, interpolation="linear")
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
    def __init__(self, model: _Model) -> None:
        super().__init__(model)
        self._model = model

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return _THUMBNAIL + QSize(2 * _PAD, 2 * _PAD + 2 * option.fontMetrics.height())

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        entry, palette = self._model.entries[index.row()], option.palette
        painter.save()
        painter.setRenderHints(
            QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
        )
        if entry.bracket:  # neighbours in a set share one band
            painter.fillRect(option.rect, colours.backdrop(palette))
        if option.state & QStyle.StateFlag.State_Selected:
            accent = QColor(palette.highlight().color())
            painter.setPen(accent)
            accent.setAlpha(60)
            painter.setBrush(accent)
            card = QRectF(QRect(option.rect.topLeft(), self.sizeHint(option, index)))
            painter.drawRoundedRect(card.adjusted(1.5, 1.5, -1.5, -0.5), 4, 4)
        picture = QRect(option.rect.x() + _PAD, option.rect.y() + _PAD, *_THUMBNAIL.toTuple())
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
        elif _has_tilt(entry) and not entry.correction.is_identity:
            painter.drawText(
                line, _Align.AlignRight, degrees(entry.correction.tilt.angle_to(LEVEL))
            )
        painter.setPen(colours.of_state(entry.state, palette))
        painter.drawText(line, _Align.AlignLeft, f"● {entry.state.value}")
        painter.restore()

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


class Filmstrip(QListView):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document, self._model = document, _Model(self)
        self._rows: dict[Entry, int] = {}
        self._syncing = False
        self.setModel(self._model)
        self.setItemDelegate(_Card(self._model))
        self.setAccessibleName("Open pictures")
        self.setFlow(QListView.Flow.LeftToRight)
        self.setUniformItemSizes(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.setHorizontalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        card = _THUMBNAIL.height() + 2 * _PAD + 2 * self.fontMetrics().height()
        self.setFixedHeight(card + self.horizontalScrollBar().sizeHint().height())
        self.selectionModel().selectionChanged.connect(self._tell_document)
        self.selectionModel().currentChanged.connect(self._tell_document)
        document.list_changed.connect(self._reset)
        document.entries_changed.connect(self._repaint)
        document.selection_changed.connect(self._follow_document)

    def keyboardSearch(self, search: str) -> None:
        """Letters are shortcuts here; one that is switched off must not jump to a file."""

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """A click beside the cards must not leave the picture on show unselected."""
        if self.indexAt(event.position().toPoint()).isValid():
            super().mousePressEvent(event)

    def _reset(self) -> None:
        self._syncing = True
        self._model.beginResetModel()
        self._model.entries = list(self._document.entries)
        self._rows = self._document.tally.rows
        self._model.endResetModel()
        self._syncing = False
        self._follow_document()

    def _repaint(self, entries: list[Entry]) -> None:
        if rows := [self._rows[entry] for entry in entries if entry in self._rows]:
            self._model.dataChanged.emit(self._model.index(min(rows)), self._model.index(max(rows)))

    def _tell_document(self) -> None:
        if not self._syncing and self.currentIndex().isValid():
            entries, self._syncing = self._model.entries, True
            rows = sorted(index.row() for index in self.selectedIndexes())
            self._document.select(entries[self.currentIndex().row()], [entries[r] for r in rows])
            self._syncing = False

    def _follow_document(self) -> None:
        if self._syncing or self._document.current not in self._rows:
            return
        self._syncing, selection = True, QItemSelection()
        for entry in self._document.selection:
            index = self._model.index(self._rows[entry])
            selection.select(index, index)
        flags = QItemSelectionModel.SelectionFlag
        current = self._model.index(self._rows[self._document.current])
        self.selectionModel().setCurrentIndex(current, flags.NoUpdate)
        self.selectionModel().select(selection, flags.ClearAndSelect)
        self.scrollTo(current)
        self._syncing = False
