"""Adjustments on their way to the store. What cannot be saved is held until it can."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from upright360.app.window.model.undo import Changes
from upright360.engine.errors import UprightError
from upright360.engine.jobs.adjustment import Adjustment
from upright360.engine.jobs.store import Store


class Keeper:
    def __init__(self, store: Store, failed: Callable[[str], None]) -> None:
        self._store, self._failed = store, failed
        self.unsaved: Changes = {}
        self._problems: set[str] = set()

    def load(self, key: str) -> Adjustment | None:
        """None if the store cannot be read and this window has nothing of its own."""
        try:
            stored = self._store.load(key)
        except UprightError as error:
            self._report(error)
            if key not in self.unsaved:
                return None
            stored = Adjustment()
        return replace(stored, **self.unsaved.get(key, {}))

    def save(self, changes: Changes) -> None:
        for key, fields in changes.items():
            self.unsaved.setdefault(key, {}).update(fields)
        try:
            if self.unsaved:
                self._store.save(self.unsaved)
                self.unsaved = {}
        except UprightError as error:
            self._report(error)

    def changed_elsewhere(self) -> bool:
        try:
            return self._store.changed_elsewhere()
        except UprightError as error:
            self._report(error)
            return False

    def _report(self, error: UprightError) -> None:
        if str(error) not in self._problems:
            self._problems.add(str(error))
            self._failed(str(error))
