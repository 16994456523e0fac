"""The row of open files under the picture."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QListView

from upright360.app.window.model.document import Document
from upright360.app.window.views.cards import Cards


class Filmstrip(Cards):
    def __init__(self, document: Document) -> None:
        super().__init__(document, QSize(132, 66))
        self.setAccessibleName("Open pictures")
        self.setFlow(QListView.Flow.LeftToRight)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFixedHeight(
            self.card_size.height() + self.horizontalScrollBar().sizeHint().height()
        )
        document.list_changed.connect(lambda: self.arrange(document.entries))
