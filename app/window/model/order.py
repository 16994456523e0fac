"""An order to export, and the tasks that it comes to."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from upright360.app.window.model.entry import Entry
from upright360.engine.files.options import ExportOptions
from upright360.engine.finish.finishing import UNFINISHED, Finishing
from upright360.engine.jobs.finishing import with_faces
from upright360.engine.jobs.plan import plan_tasks
from upright360.engine.jobs.presets import Preset, preset_tasks
from upright360.engine.jobs.task import Task


@dataclass(frozen=True)
class Order:
    entries: tuple[Entry, ...]
    folder: Path
    suffix: str = ""
    options: ExportOptions = field(default_factory=ExportOptions)
    finishing: Finishing = UNFINISHED
    """Wins over the presets', and those over each picture's own."""
    presets: tuple[Preset, ...] = ()
    holds_back: bool = False
    """Leave out the pictures that are still to check once all are estimated."""

    def tasks(
        self, entries: Collection[Entry], open_entries: Sequence[Entry]
    ) -> list[tuple[Entry, Task]]:
        """Names are shared out among all open files, so none depends on what is selected."""
        by_path = {entry.path: entry for entry in entries}

        def plan(folder: Path, options: ExportOptions) -> list[Task]:
            planned = plan_tasks(
                [entry.path for entry in open_entries],
                folder,
                format=options.format,
                suffix=self.suffix,
                metadata_only=options.metadata_only,
            )
            wanted = (task for task in planned if task.source in by_path)
            return [replace(task, finishing=self.finishing) for task in wanted]

        if self.presets:
            wishes = preset_tasks(self.presets, plan, self.folder, self.options)
        else:
            wishes = plan(self.folder, self.options)
        tasks = []
        for wish in wishes:
            entry = by_path[wish.source]
            if entry.is_photo:  # it is only tagged, so it keeps its format and its shape
                destination = wish.destination.with_suffix(entry.path.suffix)
                finishing = Finishing(no_location=wish.finishing.no_location)
                wish = replace(wish, destination=destination, finishing=finishing)
            for one in with_faces([wish]):
                task = entry.delivery.task(one.destination, one.finishing)
                tasks.append((entry, replace(task, options=one.options)))
        return tasks
