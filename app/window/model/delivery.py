"""Whether a picture can be exported, and whether it has been as it now stands."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from upright360.engine.files.source import lasting
from upright360.engine.jobs.adjustment import Export, Recipe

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

    @property
    def recipe(self) -> Recipe:
        """Rounded, since an estimate that is made again may differ in its last digits."""
        entry, direction = self.entry, self.entry.direction
        if entry.is_photo and (found := direction.orientation):
            at = direction.position
            place = (at.latitude, at.longitude) if at else ()
            numbers = [*found.tilt.up, found.heading_deg / 360, *place]
        else:
            numbers = [*entry.correction.tilt.up, entry.adjustment.yaw_deg / 360, entry.crop.top]
        stamp = lasting(entry.survey.stamp if entry.survey else None)
        return *stamp, entry.adjustment.kind, *(round(float(number), 5) for number in numbers)

    @property
    def is_current(self) -> bool:
        latest = self.latest
        return bool(latest and not self.entry.export_is_gone and latest.recipe == self.recipe)
