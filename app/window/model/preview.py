"""The pixels of the picture on show: a thumbnail at once, then a reduced read, then all of them."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from PySide6.QtCore import QObject, Signal

from upright360.app.window.model.document import Document
from upright360.app.window.model.entry import Entry
from upright360.app.window.model.survey import THUMBNAIL_WIDTH, Survey, failed_survey, survey
from upright360.app.workers import Job, Lane
from upright360.engine.errors import Cancelled, stop_if

_QUICK_WIDTH = 1600
_ALL = 1 << 30


@dataclass(frozen=True, eq=False)
class Source:
    """8-bit copies of one picture, each half as wide as the one before."""

    entry: Entry
    revision: int
    levels: tuple[np.ndarray, ...]

    @property
    def width(self) -> int:
        return self.levels[0].shape[1]

    def level(self, min_width: float) -> np.ndarray:
        """The smallest copy at least this wide, or else the largest."""
        fitting = [level for level in self.levels if level.shape[1] >= min_width]
        return fitting[-1] if fitting else self.levels[0]

    def shows(self, entry: Entry | None) -> bool:
        return self.entry is entry and self.revision == self.entry.revision


def _halvings(image: np.ndarray) -> tuple[np.ndarray, ...]:
    levels = [image]
    while (width := levels[-1].shape[1] // 2) >= THUMBNAIL_WIDTH:
        size = width, max(1, levels[-1].shape[0] // 2)
        levels.append(cv2.resize(levels[-1], size, interpolation=cv2.INTER_AREA))
    return tuple(levels)


class Preview(QObject):
    changed = Signal()
    """The source, or anything else about the current picture."""
    failed = Signal(str)
    """A file that was read before could not be read again, or not at full size."""

    def __init__(self, document: Document, lane: Lane) -> None:
        super().__init__(document)
        self.document, self.lane = document, lane
        self.source: Source | None = None
        self._wanted: tuple[Entry, int] | None = None
        self._asked_width = 0
        document.current_changed.connect(self._follow)

    @property
    def is_loading(self) -> bool:
        return self.lane.is_busy(self)

    def require(self, width: float) -> None:
        """Read the whole picture if a view wants more pixels across than there are."""
        if self.source and (facts := self.source.entry.facts) and not self.is_loading:
            enough = self.source.width >= min(width, facts.width)
            if not enough and self._asked_width < _ALL:
                self._read(self.source.entry, _ALL)

    def _follow(self) -> None:
        entry = self.document.current
        wanted = (entry, entry.revision) if entry and not entry.missing else None
        if self.source and not self.source.shows(entry):
            self.source = None
        if self.source is None and entry and entry.facts:
            self.source = Source(entry, entry.revision, (entry.facts.thumbnail,))
        if wanted != self._wanted:
            self._wanted = wanted
            self.lane.cancel(self)
            if wanted:
                self._read(wanted[0], _QUICK_WIDTH)
        self.changed.emit()

    def _read(self, entry: Entry, width: int) -> None:
        path, kind, revision = entry.path, entry.adjustment.kind, entry.revision
        self._asked_width = width

        def work(job: Job) -> tuple[Survey, tuple[np.ndarray, ...]]:
            found, picture = survey(path, kind, width)
            stop_if(job.cancelled)
            return found, _halvings(picture.display(2 * width)) if picture else ()

        def done(result: tuple[Survey, tuple[np.ndarray, ...]]) -> None:
            found, levels = result
            self.document.take_survey(entry, revision, found)
            if entry.revision == revision and found.stamp != ():
                self.document.take_stamp(entry, found.stamp)
            if found.problem and not entry.problem and entry.survey:
                self.failed.emit(found.problem)
            source = Source(entry, revision, levels)
            if levels and source.shows(self.document.current):
                self.source = source
                self.changed.emit()

        def failed(error: Exception) -> None:
            if not isinstance(error, Cancelled):
                done((failed_survey(error), ()))

        self.lane.submit(self, work, done, failed)
