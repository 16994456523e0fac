"""An order to export, and the names of its files."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from upright360.app.window.model.entry import Entry
from upright360.engine.files.options import ExportOptions
from upright360.engine.jobs.plan import plan_tasks


@dataclass(frozen=True)
class Order:
    entries: tuple[Entry, ...]
    folder: Path
    suffix: str = ""
    options: ExportOptions = field(default_factory=ExportOptions)

    def destinations(self, open_entries: Sequence[Entry]) -> dict[Entry, Path]:
        """Names are shared out among all open files, so none depends on what is selected."""
        tasks = plan_tasks(
            [entry.path for entry in open_entries],
            self.folder,
            format=self.options.format,
            suffix=self.suffix,
            metadata_only=self.options.metadata_only,
        )
        return {
            entry: task.destination.with_suffix(entry.path.suffix)
            if entry.is_photo
            else task.destination
            for entry, task in zip(open_entries, tasks, strict=True)
        }
