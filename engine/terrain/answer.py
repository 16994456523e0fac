"""What `Orienter` returns."""

from dataclasses import dataclass

import numpy as np

from upright360.engine.sphere.projection import Equirect
from upright360.engine.terrain.cue import Skyline
from upright360.engine.terrain.orientation import Orientation


@dataclass(frozen=True)
class Candidate:
    orientation: Orientation
    score: float
    """Comparable only among the candidates of one answer."""


@dataclass(frozen=True)
class Answer:
    candidates: tuple[Candidate, ...]
    """The best first, then runners-up that are each over 5° from every better one."""
    confidence: float
    """From 0 to 1: the chance that the best faces the right part of the skyline."""
    doubts: tuple[str, ...] = ()
    """Why the answer needs review, a sentence each."""
    notes: tuple[str, ...] = ()
    """What else is worth telling, such as a missing tile, a sentence each."""
    uncertainty_deg: float = 180.0
    """The rotation from the best to the truth is smaller than this nine times in ten."""
    cue: Skyline | None = None
    """For a panorama whose answer needs no review: what `Estimate.with_cue` takes."""

    @property
    def orientation(self) -> Orientation:
        return self.candidates[0].orientation

    @property
    def needs_review(self) -> bool:
        return bool(self.doubts)


@dataclass(frozen=True)
class NetworkAnswer:
    """Only a network that zooms gives a field of view."""

    orientation: Orientation
    first_stage: Orientation
    attention: np.ndarray
    """Where the photo attends on the panorama, from 0 to 1, laid out on `grid`."""
    grid: Equirect

    def as_answer(self, orientation: Orientation) -> Answer:
        return Answer((Candidate(orientation, 0),), 0, ("The network alone is often degrees off.",))
