"""The open files, which one is on show, and every edit to them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoStack

from upright360.app.window.model.direction import Sighting
from upright360.app.window.model.entry import Entry, without
from upright360.app.window.model.keeper import Keeper
from upright360.app.window.model.survey import Survey
from upright360.app.window.model.tally import Tally
from upright360.app.window.model.undo import Changes, Edit, Removal
from upright360.engine.files.source import Stamp
from upright360.engine.jobs.adjustment import Adjustment, Export, Stretch, shared_fields
from upright360.engine.jobs.store import Store
from upright360.engine.sphere.position import Position
from upright360.engine.sphere.projection import Crop
from upright360.engine.sphere.tilt import Tilt
from upright360.engine.upright.estimate import TOLERANCE_DEG, Estimate

_UNDO_STEPS = 1000

Fields = dict[str, Any]


def _unread(entry: Entry) -> Fields:
    """What makes an entry's file be read again."""
    gone = ("survey", "own_estimate", "estimate_problem", "export_problem")
    return {"revision": entry.revision + 1, "sightings": {}} | dict.fromkeys(gone)


def _adopting(entry: Entry, adjustment: Adjustment) -> Fields:
    fields = {"adjustment": adjustment, "export_problem": None}
    old = entry.adjustment
    is_read_alike = (adjustment.kind, adjustment.span_deg) == (old.kind, old.span_deg)
    return fields if is_read_alike else fields | _unread(entry)


class Document(QObject):
    list_changed = Signal()
    entries_changed = Signal(list)
    selection_changed = Signal()
    """The selection, or which of its entries is current."""
    current_changed = Signal()
    """Another entry is current, or something about the current one has changed."""
    pointer_moved = Signal()
    store_failed = Signal(str)

    def __init__(self, store: Store, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.entries: list[Entry] = []
        self.current: Entry | None = None
        self.selection: list[Entry] = []
        self.pointer: np.ndarray | None = None
        """The source direction under the pointer on the sphere, for the other views to mark."""
        self.undo_stack = QUndoStack(self, undoLimit=_UNDO_STEPS)
        self.tally = Tally([])
        self._tolerance_deg = TOLERANCE_DEG
        self._keeper = Keeper(store, self.store_failed.emit)
        self._editing = False
        self._promised: dict[Entry, Fields] = {}

    @property
    def has_unsaved(self) -> bool:
        """Only while the store cannot be written."""
        return bool(self._keeper.unsaved)

    def add(self, paths: Iterable[Path], shown: Path | None = None) -> None:
        """Append the files that are not open yet. Show the first of those given, or `shown`."""
        known = {entry.path: entry for entry in self.entries}
        given = [known.setdefault(path, Entry(path)) for path in paths]
        self.entries = list(known.values())
        self.tally = Tally(self.entries)
        self.list_changed.emit()
        if given:
            self.select(next((entry for entry in given if entry.path == shown), given[0]))

    def remove(self, entries: Sequence[Entry]) -> None:
        gone = set(entries)
        places = {entry.path: place for place, entry in enumerate(self.entries) if entry in gone}
        if places:
            self.undo_stack.push(
                Removal(partial(self._take_out, places), partial(self._put_back, places))
            )

    def _put_back(self, places: Mapping[Path, int]) -> None:
        still_open = {entry.path for entry in self.entries}
        for path, place in places.items():
            if path not in still_open:
                self.entries.insert(place, Entry(path))
        self.add(places)

    def _take_out(self, paths: Iterable[Path]) -> None:
        gone = set(paths)
        place = self.entries.index(self.current) if self.current else 0
        ahead = self.entries[place:] + self.entries[:place][::-1]
        self.entries = [entry for entry in self.entries if entry.path not in gone]
        self.tally = Tally(self.entries)
        self.select(next((entry for entry in ahead if entry.path not in gone), None))
        self.list_changed.emit()

    def select(self, current: Entry | None, selection: Sequence[Entry] = ()) -> None:
        moved = current is not self.current
        self.current = current
        self.selection = list(selection) or ([current] if current else [])
        self.selection_changed.emit()
        if moved:
            self.current_changed.emit()

    def step(self, offset: int) -> None:
        if self.current:
            place = self.tally.rows[self.current] + offset
            self.select(self.entries[min(max(place, 0), len(self.entries) - 1)])

    def point_at(self, direction: np.ndarray | None) -> None:
        self.pointer = direction
        self.pointer_moved.emit()

    def adjust(self, text: str, gesture: object | None = None, **fields: Any) -> None:
        """Set fields of the current picture's adjustment, as one step to undo."""
        if self.current:
            self.edit(text, {self.current: fields}, gesture)

    def set_tilt(
        self, text: str, tilt: Tilt | None, gesture: object | None = None, **fields: Any
    ) -> None:
        self.adjust(text, gesture, tilt=tilt, accepted=False, **fields)

    def toggle_evidence(self, stretch: Stretch) -> None:
        """Drop it, or use it again, and solve anew. What doubt is left keeps the picture marked."""
        if self.current and (estimate := self.current.lead.own_estimate):
            before = self.current.adjustment.dropped
            is_back = stretch in before
            dropped = tuple(s for s in before if s != stretch) if is_back else (*before, stretch)
            tilt = without(estimate, dropped).tilt if dropped else None
            text = "Use Evidence" if is_back else "Drop Evidence"
            self.set_tilt(text, tilt, dropped=dropped, provisional_tilt=tilt)

    def paste_tilt(self, tilt: Tilt | None) -> None:
        """Give the selection a tilt. Files that are still unread take it when they have been."""
        fields = {"tilt": tilt, "accepted": False}
        self._promised |= {entry: fields for entry in self.selection if entry.needs_survey}
        self.edit("Paste Tilt", {entry: fields for entry in self.selection if entry.is_panorama})

    def edit(
        self, text: str, wishes: Mapping[Entry, Fields], gesture: object | None = None
    ) -> None:
        """Set fields for several pictures. An exposure set always moves as one."""
        before: Changes = {}
        after: Changes = {}
        for entry, fields in wishes.items():
            for mate in (entry, *entry.bracket):
                if mate.key:
                    before[mate.key] = {name: getattr(mate.adjustment, name) for name in fields}
                    after[mate.key] = dict(fields)
        if before != after:
            self._editing = True
            self.undo_stack.push(Edit(text, self._apply, before, after, gesture))
            self._editing = False

    def set_brackets(self, sets: Sequence[tuple[Entry, ...]]) -> None:
        wanted = {mate: bracket for bracket in sets for mate in bracket}
        self._change(
            {
                entry: {"bracket": wanted.get(entry, ()), "own_estimate": None}
                for entry in self.entries
                if entry.bracket != wanted.get(entry, ())
            }
        )
        for bracket in sets:
            # Some may have been adjusted before the rest of their set was read.
            if fields := shared_fields([mate.adjustment for mate in bracket]):
                self.edit("Share Tilt", {bracket[0]: fields})

    def take_survey(self, entry: Entry, revision: int, survey: Survey) -> None:
        if entry.revision != revision or entry.survey:
            return
        fields: Fields = {"survey": survey, "missing": survey.stamp is None}
        if survey.key:
            fields |= _adopting(entry, self._keeper.load(survey.key) or Adjustment())
        elif survey.stamp is not None:
            fields["adjustment"] = Adjustment()
        self._change({entry: fields})
        if entry.survey and (promised := self._promised.pop(entry, None)) and entry.is_panorama:
            self.edit("Paste Tilt", {entry: promised})

    def take_stamp(self, entry: Entry, stamp: Stamp | None) -> None:
        """Note what is on disk now: a changed file is read again, a missing one is marked."""
        survey = entry.survey
        if survey is None and not entry.missing:
            return
        if stamp is None:
            if not entry.missing:
                self._change({entry: {"missing": True}})
        elif entry.missing or (survey and survey.stamp not in (stamp, ())):
            self._change({entry: {"missing": False} | _unread(entry)})
        elif survey and survey.stamp == ():
            self._change({entry: {"survey": replace(survey, stamp=stamp)}})

    def take_estimate(
        self, entry: Entry, revision: int, estimate: Estimate | None, problem: str | None = None
    ) -> None:
        if entry.revision == revision:
            judged = estimate and self._judged(estimate)
            self._change({entry: {"own_estimate": judged, "estimate_problem": problem}})

    def set_tolerance(self, tolerance_deg: float) -> None:
        self._tolerance_deg = tolerance_deg
        known = {entry: entry.own_estimate for entry in self.entries if entry.own_estimate}
        self._change({entry: {"own_estimate": self._judged(known[entry])} for entry in known})

    def _judged(self, estimate: Estimate) -> Estimate:
        is_same = estimate.case.tolerance_deg == self._tolerance_deg
        return estimate if is_same else estimate.with_tolerance(self._tolerance_deg)

    def forget_estimate_problems(self) -> None:
        self._change({e: {"estimate_problem": None} for e in self.entries if e.estimate_problem})

    def take_sighting(self, entry: Entry, position: Position, crop: Crop, found: Sighting) -> None:
        self._change({entry: {"sightings": {**entry.sightings, (position, crop): found}}})

    def forget_sightings(self) -> None:
        self._change({entry: {"sightings": {}} for entry in self.entries})

    def take_export(self, entry: Entry, key: str, export: Export) -> None:
        """Not a step to undo: the file stays as it is written."""
        known = self._keeper.load(key) or Adjustment()
        ends = export.source, export.path
        exports = *(old for old in known.exports if (old.source, old.path) != ends), export
        self._keeper.save({key: {"exports": exports}})
        changes: dict[Entry, Fields] = {
            copy: {"adjustment": replace(copy.adjustment, exports=exports)}
            for copy in self.tally.by_key[key]
        }
        changes.setdefault(entry, {}).update(export_problem=None, export_is_gone=False)
        self._change(changes)

    def take_export_problem(self, entry: Entry, problem: str) -> None:
        self._change({entry: {"export_problem": problem}})

    def take_gone_exports(self, gone: Mapping[Entry, bool]) -> None:
        news = (entry for entry in gone if entry.export_is_gone != gone[entry])
        self._change({entry: {"export_is_gone": gone[entry]} for entry in news})

    def sync_store(self) -> None:
        """Save what could not be saved before, and take in what other windows have changed."""
        self._keeper.save({})
        if self._keeper.changed_elsewhere():
            stored = {e: self._keeper.load(e.key) or e.adjustment for e in self.entries if e.key}
            self._change({e: _adopting(e, new) for e, new in stored.items() if new != e.adjustment})

    def _apply(self, changes: Changes) -> None:
        self._keeper.save(changes)
        touched = {entry: changes[key] for key in changes for entry in self.tally.by_key[key]}
        if touched and not self._editing and touched.keys().isdisjoint(self.selection):
            self.select(next(iter(touched)))  # an undo or redo must never happen out of sight
        self._change({e: _adopting(e, replace(e.adjustment, **new)) for e, new in touched.items()})

    def _change(self, changes: Mapping[Entry, Fields]) -> None:
        """The only way in which an entry changes. Its exposure set is announced with it."""
        for entry, fields in changes.items():
            vars(entry).update(fields)
        if changed := list({mate: None for entry in changes for mate in entry.bracket or [entry]}):
            self.tally.update(changed)
            self.entries_changed.emit(changed)
            if self.current in changed:
                self.current_changed.emit()
