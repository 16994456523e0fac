"""The pixels of the picture on show: a thumbnail at once, then a reduced read, then all of them."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace

import cv2
import numpy as np
from PySide6.QtCore import QObject, Signal

from upright360.app.window.model.document import Document
from upright360.app.window.model.entry import Entry
from upright360.app.window.model.review import Review
from upright360.app.window.model.survey import THUMBNAIL_WIDTH, Survey, failed_survey, survey
from upright360.app.workers import Job, Lane
from upright360.engine.errors import Cancelled, stop_if
from upright360.engine.files.picture import Picture
from upright360.engine.files.storage import Layer
from upright360.engine.finish.decal import Decal

_QUICK_WIDTH, _AMPLE_WIDTH, _ALL = _WIDTHS = 1600, 3600, 1 << 30
_MOST_PIXELS_AHEAD = 80_000_000


@dataclass(frozen=True, eq=False)
class Source:
    """8-bit copies of one picture, each half as wide as the one before."""

    entry: Entry
    revision: int
    levels: tuple[np.ndarray, ...]
    light: Picture | None = None
    """A small copy of an HDR picture, to expose again."""

    @property
    def width(self) -> int:
        return self.levels[0].shape[1]

    def level(self, min_width: float) -> np.ndarray:
        """The smallest copy at least this wide, or else the largest."""
        fitting = [level for level in self.levels if level.shape[1] >= min_width]
        return fitting[-1] if fitting else self.levels[0]

    def shows(self, entry: Entry | None) -> bool:
        return self.entry is entry and self.revision == self.entry.revision


@dataclass(frozen=True, eq=False)
class Touches:
    """A picture's finishing, as the views of its result show it."""

    source: Source
    mended: Source | None
    decals: tuple[Decal, ...]


def _halvings(image: np.ndarray) -> tuple[np.ndarray, ...]:
    levels = [image]
    while (width := levels[-1].shape[1] // 2) >= THUMBNAIL_WIDTH:
        size = width, max(1, levels[-1].shape[0] // 2)
        levels.append(cv2.resize(levels[-1], size, interpolation=cv2.INTER_AREA))
    return tuple(levels)


def _small_copy(picture: Picture) -> Picture:
    pixels = picture.layers[0].pixels
    step = max(1, picture.pixels.shape[1] // _QUICK_WIDTH)
    return replace(picture, layers=(Layer(pixels[::step, ::step].copy()),))


class Preview(QObject):
    changed = Signal()
    """The source, or anything else about the current picture."""
    failed = Signal(str)
    """A file that was read before could not be read again, or not at full size."""

    def __init__(self, document: Document, review: Review, lane: Lane) -> None:
        super().__init__(document)
        self.document, self.lane, self._review = document, lane, review
        self.source: Source | None = None
        self._touches: Touches | None = None
        self.stops = 0.0
        """How much brighter than by itself the HDR picture on show is drawn."""
        self._wanted: tuple[Entry, int] | None = None
        self._asked_width = 0
        self._usual_width = _QUICK_WIDTH
        self._ready: dict[Entry, Source | None] = {}
        """The pictures that are likely to be shown next. None where reading has not succeeded."""
        self._ahead: tuple[Entry, int] | None = None
        """The one of them that is being read."""
        document.current_changed.connect(self._follow)

    @property
    def is_loading(self) -> bool:
        return self.lane.is_busy(self) or (self._ahead is not None and self._ahead == self._wanted)

    def require(self, width: float) -> None:
        """Read more of the picture if a view wants more pixels across than there are."""
        if self.source and (facts := self.source.entry.facts) and not self.is_loading:
            # Short of the original's own pixels, a few too few are not worth a second read.
            width = facts.width if width > facts.width - 1 else 0.85 * width
            enough = next(each for each in _WIDTHS if each >= width)
            self._usual_width = min(enough, _AMPLE_WIDTH)
            if self.source.width < width and self._asked_width < enough:
                self._show(self.source.entry, enough)
            else:
                self._read_ahead()

    @property
    def touches(self) -> Touches | None:
        touches = self._touches
        return touches if touches and touches.source.shows(self.document.current) else None

    def touch(self, touches: Touches | None) -> None:
        if touches is not self._touches:
            self._touches = touches
            self.changed.emit()

    def expose(self, stops: float) -> None:
        self.stops = stops
        if (source := self.source) and (light := source.light):

            def done(levels: tuple[np.ndarray, ...]) -> None:
                if source.shows(self.document.current):
                    self._asked_width = _QUICK_WIDTH
                    self._take(replace(source, levels=levels))

            self.lane.submit(self, lambda job: _halvings(light.display(None, stops)), done)
        self.changed.emit()

    def _follow(self) -> None:
        entry = self.document.current
        wanted = (entry, entry.revision) if entry and not entry.missing else None
        if self.source and not self.source.shows(entry):
            self.source = None
        if wanted != self._wanted:
            self._wanted, self.stops = wanted, 0.0
            self.lane.cancel(self)
            if wanted and (ready := self._ready.get(wanted[0])) and ready.shows(entry):
                self.source, self._asked_width = ready, _QUICK_WIDTH
            elif wanted and wanted != self._ahead:  # a thumbnail, if there is one, fills the wait
                self._show(wanted[0], self._usual_width if wanted[0].facts else _QUICK_WIDTH)
        if self.source is None and entry and entry.facts:
            self.source = Source(entry, entry.revision, (entry.facts.thumbnail,))
        self.changed.emit()

    def _take(self, source: Source) -> None:
        self.source = source
        self.changed.emit()

    def _show(self, entry: Entry, width: int) -> None:
        stops, self._asked_width = self.stops, width

        def done(found: Survey, source: Source) -> None:
            if found.problem and not entry.problem and entry.survey:
                self.failed.emit(found.problem)
            if source.levels and source.shows(self.document.current):
                self._take(source)
                if stops != self.stops:
                    self.expose(self.stops)

        self._read(self, entry, width, stops, done)

    def _read_ahead(self) -> None:
        likely = [
            entry
            for entry in self._review.likely_next()
            if (facts := entry.facts) and entry.is_panorama and not (entry.missing or facts.is_hdr)
            if facts.width * facts.height <= _MOST_PIXELS_AHEAD
        ]
        self._ready = {
            entry: source
            for entry, source in self._ready.items()
            if entry in (*likely, self.document.current) and (not source or source.shows(entry))
        }
        entry = next((entry for entry in likely if entry not in self._ready), None)
        if entry is None or self._ahead:
            return

        def done(found: Survey, source: Source) -> None:
            is_awaited, self._ahead = self._ahead == self._wanted, None
            self._ready[entry] = source if source.levels else None
            if is_awaited and source.levels:
                self._asked_width = _QUICK_WIDTH
                self._take(source)
            elif is_awaited:
                self._show(entry, _QUICK_WIDTH)  # which tells why it fails
            self._read_ahead()

        self._ahead = entry, entry.revision
        self._read((self, "ahead"), entry, self._usual_width, 0.0, done)

    def _read(
        self,
        key: Hashable,
        entry: Entry,
        width: int,
        stops: float,
        arrived: Callable[[Survey, Source], None],
    ) -> None:
        path, adjustment, nothing = entry.path, entry.adjustment, Source(entry, entry.revision, ())

        def work(job: Job) -> tuple[Survey, Source]:
            found, picture = survey(path, adjustment, width)
            stop_if(job.cancelled)
            if picture is None or found.facts is None:
                return found, nothing
            levels = _halvings(picture.display(2 * width, stops))
            light = _small_copy(picture) if found.facts.is_hdr else None
            return found, replace(nothing, levels=levels, light=light)

        def done(result: tuple[Survey, Source]) -> None:
            found, source = result
            self.document.take_survey(entry, source.revision, found)
            if entry.revision == source.revision and found.stamp != ():
                self.document.take_stamp(entry, found.stamp)
            arrived(found, source)

        def failed(error: Exception) -> None:
            if not isinstance(error, Cancelled):
                done((failed_survey(error), nothing))

        self.lane.submit(key, work, done, failed)
