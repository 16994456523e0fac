"""Keeps the estimate lane busy with whatever the user most wants to know next."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer, Signal

from upright360.app.window.model.cache import EstimateCache
from upright360.app.window.model.document import Document
from upright360.app.window.model.entry import Entry
from upright360.app.window.model.state import State
from upright360.app.window.model.survey import (
    THUMBNAIL_WIDTH,
    Survey,
    exposure_sets,
    failed_survey,
    survey,
)
from upright360.app.workers import Job, Lane, explain
from upright360.engine.files.source import lasting, stamp_of
from upright360.engine.jobs.brackets import ExposureSet
from upright360.engine.jobs.job import estimate as estimate_file
from upright360.engine.jobs.loader import LazyLeveller
from upright360.engine.upright.estimate import Estimate, Mappings

if TYPE_CHECKING:
    from upright360.engine.upright.leveller import Leveller

_FIRST_THUMBNAILS = 10  # a screenful appears before the network takes its seconds to load


def _awaits_news(entry: Entry, must_group: bool) -> bool:
    if entry.facts is None or entry.obstacle:
        return entry.needs_survey
    if entry.is_photo:
        return entry.direction.state is State.WAITING
    if entry.adjustment.settles_tilt and not entry.facts.crop_is_guess:
        return False
    return entry.needs_estimate or (must_group and entry.facts.tags.exposure_ev is not None)


class Estimator(QObject):
    device_changed = Signal(str)
    mappings_arrived = Signal()
    grouped = Signal()
    """The search for exposure sets has ended, which may settle pictures without changing them."""

    def __init__(
        self, document: Document, lane: Lane, load: Callable[[], Leveller], cache: EstimateCache
    ) -> None:
        super().__init__(document)
        self._cache = cache
        self._document, self._lane, self._leveller = document, lane, LazyLeveller(load)
        self._urgent: deque[Entry] = deque()
        self.device_name = ""
        self._wants_brackets = True
        self._grouped: dict[Entry, Survey | None] = {}
        """What exposure sets were last looked for among."""
        self._must_group = False
        self._mappings: tuple[Estimate, Mappings] | None = None
        self._soon = QTimer(self, singleShot=True, interval=0)
        self._soon.timeout.connect(self._advance)
        document.list_changed.connect(self._regroup)
        document.entries_changed.connect(self._note)
        document.current_changed.connect(self._wake)

    def are_settled(self, entries: Sequence[Entry]) -> bool:
        """Whether each has its final correction, or is known to get none."""
        return not any(_awaits_news(entry, self._must_group) for entry in entries)

    def reload(self, load: Callable[[], Leveller]) -> None:
        """Use another network from now on, and try again what the last one could not do."""
        self._leveller = LazyLeveller(load)
        self._document.forget_estimate_problems()

    def hurry(self, entries: Sequence[Entry]) -> None:
        """Estimate these before the rest, since an export is waiting for them."""
        self._urgent = deque(entries)

    def group_brackets(self, wanted: bool) -> None:
        self._wants_brackets = wanted
        self._regroup()

    def mappings(self) -> Mappings | None:
        """The decoders' output for the current picture. If None, `mappings_arrived` follows."""
        current = self._document.current
        if current is None or (estimate := current.estimate) is None:
            return None
        if self._mappings and self._mappings[0] is estimate:
            return self._mappings[1]

        def work(job: Job) -> Mappings:
            return self._leveller.get(job.cancelled).mappings(estimate)

        def done(mappings: Mappings) -> None:
            self._mappings = estimate, mappings
            self.mappings_arrived.emit()

        if not self._lane.is_busy("mappings"):
            self._lane.submit("mappings", work, done)
        return None

    @property
    def _groupable(self) -> list[Entry]:
        entries = self._document.entries if self._wants_brackets else []
        return [entry for entry in entries if not entry.missing]

    def _regroup(self) -> None:
        self._must_group = {entry: entry.survey for entry in self._groupable} != self._grouped
        self._wake()

    def _note(self, changed: Sequence[Entry]) -> None:
        for entry in changed if self._wants_brackets else ():
            self._must_group |= self._grouped.get(entry) is not (
                None if entry.missing else entry.survey
            )
        self._wake()

    def _wake(self) -> None:
        self._soon.start()

    def _advance(self) -> None:
        current, tally = self._document.current, self._document.tally
        if self._lane.is_busy(self) or current is None:
            return
        if current.needs_survey:
            return  # the preview is reading it, and should have the processor until it shows
        unread = next(iter(tally.unread), None)
        if unread and not self.device_name and tally.rows[unread] < _FIRST_THUMBNAILS:
            self._survey(unread)
        elif not unread and self._must_group:
            self._group()
        elif current.needs_estimate:
            self._estimate(current.lead)
        elif unread:
            self._survey(unread)
        elif entry := self._most_urgent() or next(iter(tally.unestimated), None):
            self._estimate(entry.lead)

    def _most_urgent(self) -> Entry | None:
        while self._urgent and not self._urgent[0].needs_estimate:
            self._urgent.popleft()
        return self._urgent[0] if self._urgent else None

    def _survey(self, entry: Entry) -> None:
        path, adjustment, revision = entry.path, entry.adjustment, entry.revision

        def done(found: Survey) -> None:
            self._document.take_survey(entry, revision, found)
            self._wake()

        self._lane.submit(
            self,
            lambda job: survey(path, adjustment, THUMBNAIL_WIDTH)[0],
            done,
            lambda error: done(failed_survey(error)),
        )

    def _group(self) -> None:
        entries = {entry.path: entry for entry in self._groupable}
        surveys = {entry: entry.survey for entry in entries.values()}
        facts = {path: e.facts for path, e in entries.items() if e.facts and e.is_panorama}

        def done(sets: list[tuple[Path, ...]]) -> None:
            self._grouped = surveys
            self._document.set_brackets([tuple(entries[path] for path in paths) for paths in sets])
            self._regroup()
            self.grouped.emit()

        self._lane.submit(self, lambda job: exposure_sets(facts), done, lambda error: done([]))

    def _estimate(self, entry: Entry) -> None:
        path, kind, span_deg = entry.path, entry.adjustment.kind, entry.adjustment.span_deg
        bracket, revision = [mate.path for mate in entry.bracket], entry.revision
        lazy, cache = self._leveller, self._cache
        frames = {mate.path: mate.survey for mate in entry.bracket or [entry] if mate.survey}
        subject = (
            sorted((each.key, lasting(each.stamp)) for each in frames.values()),
            kind,
            span_deg,
        )

        def work(job: Job) -> tuple[Estimate, str]:
            if known := cache.load(subject):
                return known, ""
            leveller = lazy.get(job.cancelled)
            if bracket:
                estimate = ExposureSet(bracket).estimate(leveller, kind, span_deg, job.cancelled)
            else:
                estimate = estimate_file(
                    path, kind=kind, span_deg=span_deg, leveller=leveller, cancelled=job.cancelled
                )
            if all(stamp_of(path) == frames[path].stamp for path in frames):
                cache.save(subject, estimate)
            return estimate, leveller.device_name

        def finish(estimate: Estimate | None, problem: str | None) -> None:
            self._document.take_estimate(entry, revision, estimate, problem)
            self._wake()

        def done(result: tuple[Estimate, str]) -> None:
            if result[1] not in ("", self.device_name):
                self.device_name = result[1]
                self.device_changed.emit(self.device_name)
            finish(result[0], None)

        self._lane.submit(self, work, done, lambda error: finish(None, explain(error)))
