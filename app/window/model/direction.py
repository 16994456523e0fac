"""Where a picture was taken and which way it faces, by the terrain and by the user."""

from __future__ import annotations

from dataclasses import dataclass

from upright360.app.window.model.state import State
from upright360.engine.sphere.position import Position
from upright360.engine.terrain.answer import Answer
from upright360.engine.terrain.orientation import Orientation


@dataclass(frozen=True)
class Sighting:
    """How the search of the terrain from one position ended."""

    answer: Answer | None
    problem: str = ""


@dataclass(frozen=True)
class Direction:
    tagged_position: Position | None
    position: Position | None
    sighting: Sighting | None
    """From `position`."""
    own_orientation: Orientation | None
    """The user's."""

    @property
    def answer(self) -> Answer | None:
        return self.sighting.answer if self.sighting else None

    @property
    def orientation(self) -> Orientation | None:
        return self.own_orientation or (self.answer.orientation if self.answer else None)

    @property
    def answer_rank(self) -> int | None:
        """Which of the answers `orientation` is, with 0 for the best."""
        found = [each.orientation for each in self.answer.candidates] if self.answer else []
        return found.index(self.orientation) if self.orientation in found else None

    @property
    def is_doubtful(self) -> bool:
        return bool(self.answer and self.answer.needs_review and not self.own_orientation)

    @property
    def state(self) -> State:
        if self.orientation is None and self.position is None:
            return State.NO_POSITION
        if self.orientation is None:
            return State.NO_DIRECTION if self.sighting else State.WAITING
        if self.is_doubtful:
            return State.CHECK
        return State.ORIENTED if self.answer_rank == 0 else State.ADJUSTED
