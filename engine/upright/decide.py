"""From a posterior and the user's tolerance to what is done, and why."""

import math
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from upright360.engine.sphere.tilt import LEVEL, Tilt
from upright360.engine.upright.cues.cue import Cue
from upright360.engine.upright.solve import FAR_DEG, Posterior

TOLERANCE_DEG = 1.0
TURNED_OVER_DEG = 100

_DOUBTS_DEG, _LEAST_SHOWN_DEG = (0.2, 0.8, 1.1, 1.8), (0.15, 0.55, 1.6, 2.5)
"""At each uncertainty, the least tilt that shows. Under 0.15°, a resampling mends nothing that
anyone could see. A move of over 1° can spoil a level photo, so it needs more."""
_HINTED_DEG, _HIDDEN_DEG = 1.0, 3.0
"""The most that a picture may hint at, and the most that may hide in it, for it to be left."""
_OVERWHELMING = 0.95
_TELLING, _AGREEING = 0.25, 0.001


class Outcome(StrEnum):
    LEVELLED = "levelled"
    """Corrected, and within the tolerance."""
    LEVEL = "level"
    """Measured as level."""
    LEFT = "left"
    """Nothing shows a tilt, though a small one could hide."""
    CHECK = "check"
    """A person should look."""


@dataclass(frozen=True)
class Decision:
    tilt: Tilt
    """The camera's tilt: what levelling removes."""
    uncertainty_deg: float
    """Nine answers in ten are nearer than this to the truth."""
    outcome: Outcome
    reason: str
    evidence: tuple[str, ...]
    """The names of the cues that decided, strongest first."""
    rival: Tilt | None
    """Another answer that is worth a look."""


def doubt_text(uncertainty_deg: float) -> str:
    """Rounded up, so that one which fails a tolerance never reads as if it passed."""
    places = 2 if uncertainty_deg < 1 else 1
    return f"{math.ceil(round(uncertainty_deg * 10**places, 6)) / 10**places:.{places}f}°"


def decide(posterior: Posterior, tolerance_deg: float) -> Decision:
    """The tolerance changes the outcome, and never the tilt."""
    shares = posterior.shares
    evidence = tuple(sorted((n for n in shares if shares[n] > _TELLING), key=lambda n: -shares[n]))
    found_deg = posterior.tilt.angle_to(LEVEL)
    rival = posterior.rival
    held_back = found_deg > FAR_DEG and posterior.chance < _OVERWHELMING
    shows = found_deg > np.interp(posterior.bound_deg, _DOUBTS_DEG, _LEAST_SHOWN_DEG)
    if held_back or not shows:
        tilt, uncertainty_deg = LEVEL, posterior.level_bound_deg
        rival = posterior.tilt if found_deg > FAR_DEG else rival
    else:
        tilt, uncertainty_deg = posterior.tilt, posterior.bound_deg
    by = " and ".join(Cue.known[name].words for name in evidence[:2])
    doubt = doubt_text(uncertainty_deg)
    hides_little = tilt == LEVEL and found_deg <= _HINTED_DEG and uncertainty_deg <= _HIDDEN_DEG
    if not evidence and not hides_little:
        outcome, reason = Outcome.CHECK, "Too little shows in the picture to tell what is level."
    elif tilt.angle_to(LEVEL) > TURNED_OVER_DEG and shares.get("sensor", 0) < _AGREEING:
        # A white floor under a dark top can fool every cell alike, so no odds are enough here.
        outcome, rival = Outcome.CHECK, Tilt.from_vector(-tilt.vector)
        reason = "It looks upside down and was turned over, which is worth a glance."
    elif rival is not None and rival.angle_to(tilt) > FAR_DEG:
        outcome = Outcome.CHECK
        how = "upside down" if rival.angle_to(tilt) > 150 else f"{rival.angle_to(tilt):.0f}° off"
        reason = f"It could be {how}, but the picture does not settle that."
    elif evidence and uncertainty_deg <= tolerance_deg:
        outcome = Outcome.LEVEL if tilt == LEVEL else Outcome.LEVELLED
        reason = f"{'Measured as level' if tilt == LEVEL else 'Levelled'} by {by}."
    elif rival is not None:
        outcome = Outcome.CHECK
        reason = f"The evidence points to two answers, {rival.angle_to(tilt):.1f}° apart."
    elif tilt != LEVEL:
        outcome, reason = Outcome.CHECK, f"Corrected by {by}, but it could be {doubt} off."
    elif hides_little:
        outcome, reason = Outcome.LEFT, f"Nothing shows a tilt, though one of {doubt} could hide."
    else:
        outcome, reason = Outcome.CHECK, f"Left as shot, but it could lean by {doubt}."
    if outcome is Outcome.CHECK and tilt == LEVEL and evidence and found_deg > _HINTED_DEG:
        rival = rival or posterior.tilt
    return Decision(tilt, uncertainty_deg, outcome, reason, evidence, rival)


def for_an_export(found: Decision, posterior: Posterior, was_marked: bool) -> Decision:
    """The user has had the last word on one of our own exports, so it is never turned again."""
    lean_deg = found.tilt.angle_to(LEVEL)
    rival, outcome = found.tilt if lean_deg else found.rival, Outcome.CHECK
    if lean_deg > max(3 * found.uncertainty_deg, TOLERANCE_DEG):
        reason = f"This is an earlier export, but it leans by {lean_deg:.1f}°."
    elif was_marked:
        reason = "This is an earlier export, and it was marked for a check."
    else:
        outcome = Outcome.LEVEL if found.outcome is Outcome.LEVEL else Outcome.LEFT
        rival, reason = None, "This is an earlier export, so it stays as it was levelled."
    return Decision(LEVEL, posterior.level_bound_deg, outcome, reason, found.evidence, rival)
