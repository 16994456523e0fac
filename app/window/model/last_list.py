"""Keeps the list of open files, and which is on show, for the next start."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QObject, QSettings

from upright360.app.window.model.document import Document
from upright360.app.workers import Lane


class LastList(QObject):
    """As JSON, since Qt's own lists would spoil a name that is not Unicode."""

    def __init__(self, document: Document, lane: Lane, settings: QSettings) -> None:
        super().__init__(document)
        self._document, self._lane, self._settings = document, lane, settings
        document.list_changed.connect(self._save_files)
        document.selection_changed.connect(self._save_current)

    def restore(self) -> None:
        """Unless none of the files is there, as when their card is out."""
        paths, current = self._load("list/files"), self._load("list/current")

        def done(any_there: bool) -> None:
            if any_there and not self._document.entries:
                self._document.add(paths, next(iter(current), None))

        self._lane.submit(self, lambda job: any(map(os.path.exists, paths)), done)

    def _load(self, key: str) -> list[Path]:
        with suppress(ValueError, TypeError):
            return [Path(name) for name in json.loads(str(self._settings.value(key)))]
        return []

    def _save_files(self) -> None:
        names = [str(entry.path) for entry in self._document.entries]
        self._settings.setValue("list/files", json.dumps(names))

    def _save_current(self) -> None:
        current = self._document.current
        self._settings.setValue("list/current", json.dumps([str(current.path)] if current else []))
