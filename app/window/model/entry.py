"""One open file and its levelling. Its direction and its exports have a file each."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from upright360.app.window.model.delivery import Delivery
from upright360.app.window.model.direction import Direction, Sighting
from upright360.app.window.model.state import State
from upright360.app.window.model.survey import Facts, Survey
from upright360.engine.files.picture import Kind
from upright360.engine.jobs.adjustment import Adjustment, Stretch
from upright360.engine.sphere.position import Position
from upright360.engine.sphere.projection import WHOLE, Crop
from upright360.engine.sphere.tilt import LEVEL, Correction
from upright360.engine.terrain.cue import Skyline
from upright360.engine.upright.estimate import Estimate, Outcome


@lru_cache(maxsize=512)
def without(estimate: Estimate, dropped: tuple[Stretch, ...]) -> Estimate:
    return without(estimate, dropped[:-1]).without(dropped[-1].trace) if dropped else estimate


with_cue = lru_cache(maxsize=4096)(Estimate.with_cue)


@dataclass(frozen=True, eq=False)
class Entry:
    """Frozen to all but the `Document`, which announces each change that it makes."""

    path: Path
    adjustment: Adjustment = field(default_factory=Adjustment)
    revision: int = 0
    """Goes up when the file must be read again. Results for an earlier one are dropped."""
    survey: Survey | None = None
    missing: bool = False
    own_estimate: Estimate | None = None
    estimate_problem: str | None = None
    bracket: tuple[Entry, ...] = ()
    """Its exposure set, itself included. The first of them holds the estimate for all."""
    export_is_gone: bool = False
    export_problem: str | None = None
    sightings: Mapping[tuple[Position, Crop], Sighting] = field(default_factory=dict)
    """By what each search assumed, so that a late one cannot be taken for another."""

    @property
    def key(self) -> str | None:
        return self.survey.key if self.survey else None

    @property
    def facts(self) -> Facts | None:
        return self.survey.facts if self.survey else None

    @property
    def is_panorama(self) -> bool:
        return self.facts is not None and self.facts.kind is not Kind.FLAT

    @property
    def is_photo(self) -> bool:
        """An ordinary one, which gets a direction and is not levelled."""
        return self.facts is not None and self.facts.kind is Kind.FLAT

    @property
    def direction(self) -> Direction:
        tagged = self.facts.tags.position if self.facts else None
        position, own = self.adjustment.position or tagged, self.adjustment.orientation
        is_sweep = self.facts is not None and self.facts.kind is Kind.CYLINDER
        if own and (bool(own.hfov_deg), bool(own.sweep)) != (self.is_photo, is_sweep):
            own = None  # it was set while the picture was treated as another kind
        sighting = self.sightings.get((position, self.crop)) if position else None
        return Direction(tagged, position, sighting, own)

    @property
    def delivery(self) -> Delivery:
        return Delivery(self)

    @property
    def lead(self) -> Entry:
        return self.bracket[0] if self.bracket else self

    @property
    def estimate(self) -> Estimate | None:
        """With the terrain's skyline, and without the evidence that the user has dropped."""
        found, dropped = self.lead.own_estimate, self.adjustment.dropped
        if found and (skyline := self.lead.skyline):
            found = with_cue(found, skyline)
        return without(found, dropped) if found and dropped else found

    @property
    def skyline(self) -> Skyline | None:
        if not (self.sightings and self.facts) or self.facts.crop_is_guess:
            return None
        return answer.cue if (answer := self.direction.answer) else None

    @property
    def needs_sighting(self) -> bool:
        """A panorama waits for its estimate, which is quicker and is all that most can get."""
        is_ready = self.is_photo or (self.own_estimate is not None and self.lead is self)
        direction = self.direction if is_ready and not self.missing else None
        return bool(direction and direction.position and not direction.sighting)

    @property
    def needs_survey(self) -> bool:
        return self.survey is None and not self.missing

    @property
    def needs_estimate(self) -> bool:
        lead = self.lead
        return lead.is_panorama and not (lead.own_estimate or lead.estimate_problem or lead.missing)

    @property
    def needs_check(self) -> bool:
        if self.is_photo:
            return self.direction.is_doubtful
        return bool(
            self.estimate and self.estimate.needs_review and not self.adjustment.settles_tilt
        )

    @property
    def correction(self) -> Correction:
        estimated = self.estimate.tilt if self.estimate else LEVEL
        return Correction(self.adjustment.tilt or estimated, self.adjustment.yaw_deg)

    @property
    def crop(self) -> Crop:
        """Where the picture lies on the sphere: by its tags, else the user, else the estimate."""
        if self.facts is None:
            return WHOLE
        if self.facts.crop_is_guess and self.adjustment.strip_top is not None:
            return replace(self.facts.crop, top=self.adjustment.strip_top)
        if self.facts.crop_is_guess and self.estimate:
            return self.estimate.crop
        return self.facts.crop

    @property
    def sphere_width(self) -> int:
        """Pixels all the way round, at the original's size."""
        return max(2, round(self.facts.width / self.facts.crop.width)) if self.facts else 0

    @property
    def obstacle(self) -> str | None:
        """Why this cannot be worked on, in one sentence."""
        if self.missing:
            return f"{self.path}: the file is missing; its adjustment is kept."
        if self.survey and self.survey.problem:
            return self.survey.problem
        return None if self.adjustment.tilt else self.lead.estimate_problem

    @property
    def problem(self) -> str | None:
        return self.obstacle or self.export_problem

    @property
    def state(self) -> State:
        adjustment = self.adjustment
        if self.problem:
            return State.MISSING if self.missing else State.FAILED
        if self.needs_check:
            return State.CHECK
        if self.is_photo:
            exported = self.direction.orientation and self.delivery.is_current
            return State.EXPORTED if exported else self.direction.state
        if self.survey is None or not (self.estimate or adjustment.tilt):
            return State.WAITING
        if self.delivery.is_current:
            return State.EXPORTED
        moved = adjustment.yaw_deg or adjustment.strip_top is not None
        if moved or (adjustment.tilt and not adjustment.accepted):
            return State.ADJUSTED
        if self.correction != Correction():
            return State.LEVELLED
        measured = self.estimate and self.estimate.outcome is Outcome.LEVEL
        return State.ALREADY_LEVEL if measured else State.LEFT
