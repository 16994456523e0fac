"""What the estimator returns. Importing this does not load torch."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from upright360.engine.errors import UprightError
from upright360.engine.sphere.projection import WHOLE, Crop
from upright360.engine.sphere.tilt import LEVEL, Tilt
from upright360.engine.upright.cues.cue import Cue, Trace
from upright360.engine.upright.cues.votes import Ballot, NetworkVotes
from upright360.engine.upright.decide import (
    TOLERANCE_DEG,
    TURNED_OVER_DEG,
    Decision,
    Outcome,
    decide,
    for_an_export,
)
from upright360.engine.upright.solve import Posterior, solve

__all__ = ["ESTIMATE_WIDTH", "TOLERANCE_DEG", "Estimate", "Mappings", "Outcome", "Trace", "join"]

ESTIMATE_WIDTH = 2049
"""The estimator halves a larger picture until it is at most 4,096 px, so a decoder may too."""


@dataclass(frozen=True)
class Case:
    """What is known of a picture besides its cues."""

    crop: Crop = WHOLE
    exported: bool = False
    """It is one of our own exports."""
    was_marked: bool = False
    tolerance_deg: float = TOLERANCE_DEG


@dataclass(frozen=True, eq=False)
class Estimate(Decision):
    posterior: Posterior
    cues: tuple[Cue, ...]
    votes: Ballot
    case: Case

    @classmethod
    def of(
        cls, cues: Sequence[Cue], votes: Ballot, case: Case, posterior: Posterior | None = None
    ) -> Estimate:
        if not case.tolerance_deg > 0:
            raise UprightError("The tolerance must be more than 0°.")
        posterior = posterior or solve(cues, case.crop != WHOLE)
        decision = decide(posterior, case.tolerance_deg)
        if case.exported:
            decision = for_an_export(decision, posterior, case.was_marked)
        return cls(**vars(decision), posterior=posterior, cues=tuple(cues), votes=votes, case=case)

    __eq__, __hash__ = object.__eq__, object.__hash__

    @property
    def pitch_deg(self) -> float:
        return self.tilt.pitch_deg

    @property
    def roll_deg(self) -> float:
        return self.tilt.roll_deg

    @property
    def needs_review(self) -> bool:
        return self.outcome is Outcome.CHECK

    @property
    def already_level(self) -> bool:
        """It was measured as level, as opposed to no tilt being known."""
        return self.outcome is Outcome.LEVEL

    @property
    def turns_over(self) -> bool:
        """It takes the picture for upside down."""
        return self.tilt.angle_to(LEVEL) > TURNED_OVER_DEG

    @property
    def crop(self) -> Crop:
        """Where the picture lies on the sphere; estimated too, for a strip without tags."""
        return self.case.crop

    @property
    def network_tilt(self) -> Tilt:
        """The network's own answer, before the other cues and the prior had their say."""
        votes = max((c for c in self.cues if isinstance(c, NetworkVotes)), key=lambda c: c.share)
        return votes.measure.centre

    @property
    def cmmatrix(self) -> np.ndarray:
        """(3, 16, 32): for each cell of the level picture, its source direction by its own vote."""
        return self.votes.cmmatrix

    @property
    def vote_weights(self) -> np.ndarray:
        """(16, 32): how much each of those cells counted. They sum to one."""
        return self.votes.weights

    @cached_property
    def traces(self) -> tuple[Trace, ...]:
        """The edges and stretches of horizon that the picture's cues used."""
        strongest = {cue.name: cue for cue in sorted(self.cues, key=lambda cue: cue.share)}
        return tuple(trace for cue in strongest.values() for trace in cue.traces(self.tilt))

    def with_tolerance(self, tolerance_deg: float) -> Estimate:
        case = replace(self.case, tolerance_deg=tolerance_deg)
        return self.of(self.cues, self.votes, case, self.posterior)

    def with_cue(self, cue: Cue) -> Estimate:
        """Solved again with one more cue, which replaces any other of its name."""
        others = [other for other in self.cues if other.name != cue.name]
        return self.of([*others, cue], self.votes, self.case)

    def without(self, trace: Trace) -> Estimate:
        """Solved again, less one piece of evidence."""
        cues = [cue.without(trace) if cue.name == trace.cue else cue for cue in self.cues]
        return self.of(cues, self.votes, self.case)


def join(estimates: Sequence[Estimate]) -> Estimate:
    """One estimate for the frames of a bracket.

    They show one scene and so err together: each cue counts once, shared among the frames by how
    much each could tell.
    """
    if len(estimates) == 1:
        return estimates[0]
    cues = [cue for estimate in estimates for cue in estimate.cues]
    says = np.array([cue.share / np.sqrt(np.linalg.det(cue.shape)) for cue in cues])
    names = np.array([cue.name for cue in cues])
    shared = [
        cue.weighed(share=float(cue.share * say / says[names == cue.name].sum()))
        for cue, say in zip(cues, says, strict=True)
    ]
    best = min(estimates, key=lambda estimate: estimate.uncertainty_deg)
    return Estimate.of(shared, best.votes, best.case)


@dataclass(frozen=True, eq=False)
class Mappings:
    """The decoders' own outputs, each as unit directions to sample, (3, height, 2·height)."""

    levels: tuple[np.ndarray, ...]
    """The 3D CMMatrix at heights 16, 32, 64, 128 and 256."""
    baseline_2d: np.ndarray
    """The 2D CMMatrix at height 256, which cracks along the source's ±180° edge."""
