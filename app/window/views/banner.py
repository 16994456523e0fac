"""News that stays above the picture until it is dismissed, in place of a dialog."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QFrame, QGridLayout, QPlainTextEdit, QPushButton

from upright360.app.window.views.controls import label

_MAX_LINES = 4


class Banner(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self._folder: Path | None = None
        self.headline, self.details = label(bold=True), QPlainTextEdit()
        self.details.setReadOnly(True)
        self.details.setFrameShape(QFrame.Shape.NoFrame)
        self.details.setAccessibleName("Details")
        self.details.setLineWrapMode(QPlainTextEdit.LineWrapMode.WidgetWidth)
        self.details.viewport().setAutoFillBackground(False)
        self.details.document().setDocumentMargin(0)
        self.reveal, self.dismiss = QPushButton("Show F&older"), QPushButton("&Dismiss")
        self.reveal.clicked.connect(self._reveal)
        self.dismiss.clicked.connect(self.hide)
        self.setFrameShape(QFrame.Shape.StyledPanel)
        layout = QGridLayout(self)
        layout.setContentsMargins(12, 5, 8, 5)
        layout.setVerticalSpacing(2)
        layout.addWidget(self.headline, 0, 0)
        layout.addWidget(self.details, 1, 0)
        layout.addWidget(self.reveal, 0, 1, 2, 1, Qt.AlignmentFlag.AlignTop)
        layout.addWidget(self.dismiss, 0, 2, 2, 1, Qt.AlignmentFlag.AlignTop)
        layout.setColumnStretch(0, 1)
        self.hide()

    @property
    def text(self) -> str:
        return f"{self.headline.text()}\n{self.details.toPlainText()}"

    def tell(self, headline: str, details: Sequence[str] = (), folder: Path | None = None) -> None:
        self._folder = folder
        self.headline.setText(headline)
        self.details.setPlainText("\n".join(details))
        self.details.setVisible(bool(details))
        room = max(1, self.window().width() - 280)
        lines = sum(
            self.fontMetrics().horizontalAdvance(line) // room + 1 for line in details[:_MAX_LINES]
        )
        self.details.setFixedHeight(
            min(lines, _MAX_LINES) * (self.fontMetrics().lineSpacing() + 1) + 3
        )
        self.reveal.setVisible(folder is not None)
        self.show()

    def _reveal(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(str(self._folder)))
