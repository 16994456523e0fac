"""Notices files that change or vanish, and adjustments that another window makes."""

from PySide6.QtCore import QObject, QTimer

from upright360.app.window.model.document import Document
from upright360.app.window.model.survey import Stamp, stamp_of
from upright360.app.workers import Lane


class Watcher(QObject):
    """Polls, since change notices miss network drives and editors that save by renaming."""

    def __init__(self, document: Document, lane: Lane) -> None:
        super().__init__(document)
        self._document, self._lane = document, lane
        self.timer = QTimer(self, interval=1500)
        self.timer.timeout.connect(self._look)
        self.timer.start()

    def _look(self) -> None:
        watched = [(entry, entry.survey) for entry in self._document.entries]
        if not watched:
            return
        self._document.sync_store()
        paths = [entry.path for entry, _ in watched]

        def done(stamps: list[Stamp | None]) -> None:
            for (entry, survey), stamp in zip(watched, stamps, strict=True):
                if entry.survey is survey:  # else it has been read since, and this is old news
                    self._document.take_stamp(entry, stamp)

        self._lane.submit(self, lambda job: [stamp_of(path) for path in paths], done)
