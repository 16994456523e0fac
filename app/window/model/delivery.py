"""Whether a picture can be exported, and whether it has been as it now stands."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from upright360.engine.files.direction import Facing
from upright360.engine.finish.finishing import UNFINISHED, Finishing
from upright360.engine.jobs.adjustment import Export
from upright360.engine.jobs.brackets import ExposureSet
from upright360.engine.jobs.current import ExportRecipe, recipe_of
from upright360.engine.jobs.task import Task

if TYPE_CHECKING:
    from upright360.app.window.model.entry import Entry


@dataclass(frozen=True)
class Delivery:
    entry: Entry

    @property
    def refusal(self) -> str | None:
        """Why it cannot be exported, in one sentence."""
        entry, path = self.entry, self.entry.path
        if entry.obstacle or not entry.is_photo:
            return entry.obstacle
        if entry.direction.orientation is None:
            return f"{path}: it is not a 360° panorama, and has no direction to be tagged with."
        if entry.direction.is_doubtful:
            return f"{path}: its direction is still to check, so it was not tagged with it."
        return None

    @property
    def exports(self) -> list[Export]:
        return [each for each in self.entry.adjustment.exports if each.source == self.entry.path]

    @property
    def latest(self) -> Export | None:
        return exports[-1] if (exports := self.exports) else None

    def task(self, destination: Path, finishing: Finishing = UNFINISHED) -> Task:
        """The export of the picture as it now stands. `finishing` wins over its own."""
        entry, direction = self.entry, self.entry.direction
        earlier = next((each for each in self.exports if each.path == destination), None)
        task = Task(
            entry.path,
            destination,
            finishing=finishing.over(entry.adjustment.finishing),
            stamp=entry.survey.stamp if entry.survey else None,
            replaces=earlier.stamp if earlier else (),
        )
        if entry.is_photo and (found := direction.orientation):
            facing = Facing(found.heading_deg, found.tilt, direction.position)
            return replace(task, kind=entry.adjustment.kind, facing=facing)
        frames = ExposureSet(mate.path for mate in entry.bracket) if entry.bracket else None
        task = replace(task, estimate=entry.estimate, exposure_set=frames)
        return entry.adjustment.applied_to(task)

    @property
    def recipe(self) -> ExportRecipe:
        return recipe_of(self.task(self.entry.path), self.entry.crop)

    @property
    def is_current(self) -> bool:
        latest = self.latest
        return bool(latest and not self.entry.export_is_gone and latest.recipe == self.recipe)
