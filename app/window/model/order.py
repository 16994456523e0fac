"""An order to export, and the writing of its files, which runs on a lane."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from upright360.app.window.model.entry import Entry
from upright360.app.window.model.survey import change_since
from upright360.engine.errors import CancelCheck, Progress, UprightError, stop_if
from upright360.engine.files.direction import write_direction
from upright360.engine.files.options import ExportOptions
from upright360.engine.files.sidecar import sidecars
from upright360.engine.files.source import Stamp, lasting, stamp_of
from upright360.engine.jobs.adjustment import Export, Recipe
from upright360.engine.jobs.batch import Failed, level_many
from upright360.engine.jobs.job import Levelled
from upright360.engine.jobs.plan import Task, plan_tasks
from upright360.engine.sphere.position import Position
from upright360.engine.sphere.tilt import Correction
from upright360.engine.terrain.orientation import Orientation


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


def _stamp_with_sidecars(path: Path) -> Stamp:
    return tuple(part for file in (path, *sidecars(path)) for part in lasting(stamp_of(file)))


@dataclass(frozen=True)
class Item:
    """What the lane needs of an entry, as it stood when the export began."""

    task: Task
    key: str
    stamp: Stamp | None
    recipe: Recipe
    orientation: Orientation | None
    """Only for an ordinary photo."""
    position: Position | None
    earlier: Export | None
    """What this picture last wrote to the same destination."""

    @classmethod
    def of(cls, entry: Entry, destination: Path) -> Item:
        assert entry.survey and entry.facts and entry.key
        crop = entry.crop if entry.facts.crop_is_guess else None
        return cls(
            Task(entry.path, destination, entry.correction, crop, entry.adjustment.kind),
            entry.key,
            entry.survey.stamp,
            entry.delivery.recipe,
            entry.direction.orientation if entry.is_photo else None,
            entry.direction.position,
            next((export for export in entry.delivery.exports if export.path == destination), None),
        )

    def owns_destination(self) -> bool:
        """An export's mark survives retouching, so only its stamp shows that none would be lost."""
        stamp = self.earlier.stamp if self.earlier else ()
        return bool(stamp) and stamp == _stamp_with_sidecars(self.task.destination)

    def export_of(self, result: Levelled) -> Export:
        if not result.already_done:
            stamp = _stamp_with_sidecars(result.destination)
        else:  # someone may have worked on it since, and a new stamp would hide that
            stamp = self.earlier.stamp if self.earlier else ()
        return Export(result.source, result.destination, stamp, self.recipe)


def write(
    items: Sequence[Item],
    options: ExportOptions,
    protected: Sequence[Path],
    progress: Progress,
    cancelled: CancelCheck,
) -> Iterator[Levelled | Failed]:
    """One outcome for each item. An earlier export that is out of date is replaced."""
    panoramas: dict[Path, Item] = {}
    outdated: list[Task] = []
    for number, item in enumerate(items):
        stop_if(cancelled)
        if changed := change_since(item.task.source, item.stamp):
            yield Failed(item.task.source, changed)
        elif item.orientation:
            yield _tag(item, item.orientation, options, protected)
            progress((number + 1 - len(panoramas)) / len(items))
        else:
            panoramas[item.task.source] = item

    def level(tasks: list[Task], overwrite: bool) -> Iterator[Levelled | Failed]:
        def report(share: float) -> None:
            progress(1 - ((1 - share) * len(tasks) + len(outdated)) / len(items))

        return level_many(
            tasks,
            options=replace(options, overwrite=overwrite),
            find_sets=False,
            protected=protected,
            progress=report,
            cancelled=cancelled,
        )

    # The batch skips what is already as ordered, and refuses whatever else is in the way.
    for result in level([item.task for item in panoramas.values()], options.overwrite):
        item = panoramas[result.source]
        if isinstance(result, Failed) and item.owns_destination():
            outdated.append(item.task)
        else:
            yield result
    again, outdated = outdated, []
    yield from level(again, overwrite=True)


def _tag(
    item: Item, found: Orientation, options: ExportOptions, protected: Sequence[Path]
) -> Levelled | Failed:
    """An ordinary photo keeps its pixels, so it keeps its format and size too."""
    task, is_ours = item.task, item.owns_destination()
    notices = ["An ordinary photo keeps its format and size."] * bool(
        options.format or options.width
    )
    is_done = bool(is_ours and item.earlier and item.earlier.recipe == item.recipe)
    try:
        if not is_done:
            notices += write_direction(
                task.source,
                task.destination,
                found.heading_deg,
                found.tilt,
                position=item.position,
                kind=task.kind,
                overwrite=options.overwrite or is_ours,
                protected=protected,
            )
    except UprightError as error:
        return Failed(task.source, str(error))
    return Levelled(
        task.source, task.destination, Correction(), None, False, tuple(notices), is_done
    )
