"""Notices pictures and exports that change or vanish, and adjustments that another window makes."""

from PySide6.QtCore import QObject, QTimer

from upright360.app.window.model.document import Document
from upright360.app.window.model.entry import Entry
from upright360.app.workers import Job, Lane
from upright360.engine.files.source import Stamp, stamp_of


class Watcher(QObject):
    """Polls, since change notices miss network drives and editors that save by renaming."""

    def __init__(self, document: Document, lane: Lane) -> None:
        super().__init__(document)
        self._document, self._lane = document, lane
        self.timer = QTimer(self, interval=1500)
        self.timer.timeout.connect(self._look)
        self.timer.start()

    def _look(self) -> None:
        if self._document.entries:
            self._document.sync_store()
            self._look_at_pictures()
            self._look_at_exports()

    def _look_at_pictures(self) -> None:
        watched = [(entry, entry.survey) for entry in self._document.entries]
        paths = [entry.path for entry, _ in watched]

        def done(stamps: list[Stamp | None]) -> None:
            for (entry, survey), stamp in zip(watched, stamps, strict=True):
                if entry.survey is survey:  # else it has been read since, and this is old news
                    self._document.take_stamp(entry, stamp)

        self._lane.submit(self, lambda job: [stamp_of(path) for path in paths], done)

    def _look_at_exports(self) -> None:
        latest = ((entry, entry.delivery.latest) for entry in self._document.entries)
        watched = {entry: export for entry, export in latest if export}

        def done(gone: set[Entry]) -> None:
            unchanged = (e for e, export in watched.items() if e.delivery.latest == export)
            self._document.take_gone_exports({entry: entry in gone for entry in unchanged})

        def work(job: Job) -> set[Entry]:
            return {entry for entry, export in watched.items() if not stamp_of(export.path)}

        self._lane.submit((self, "exports"), work, done)
