"""What the search for stitching faults answers."""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from upright360.engine.sphere.guides import Direction
from upright360.engine.sphere.tilt import Correction

_HORIZON_DEG = 1.5


class FaultKind(StrEnum):
    LINE = "line"
    BRIGHTNESS = "brightness"


@dataclass(frozen=True)
class Fault:
    kind: FaultKind
    direction: Direction
    """Where it shows best, in the source's frame."""
    size: float
    """Degrees for a line, stops for brightness."""
    normal: Direction
    """Of the great circle along which the broken line runs, or the halves meet."""

    @property
    def severity(self) -> float:
        """A stop of brightness is taken to offend as much as a step of 1.5°."""
        return self.size * (1 if self.kind is FaultKind.LINE else 1.5)

    def place(self, correction: Correction) -> tuple[float, float]:
        """Degrees right of the result's centre, and above its horizon."""
        x, y, z = np.array(self.direction) @ correction.matrix
        return math.degrees(math.atan2(x, y)), math.degrees(math.atan2(z, math.hypot(x, y)))

    def describe(self, correction: Correction) -> str:
        right, up = self.place(correction)
        where = f"{abs(right):.0f}° {'left' if right < 0 else 'right'}"
        if self.kind is FaultKind.BRIGHTNESS:
            what = f"{self.size:.2f} stops between the lenses"
        elif abs(up) < _HORIZON_DEG and abs(np.dot(self.normal, correction.tilt.up)) > 0.99:
            return f"{self.size:.1f}° step in the horizon, {where}"
        else:
            what = f"{self.size:.1f}° step in a line"
        return f"{what}, {where}, {abs(up):.0f}° {'down' if up < 0 else 'up'}"


@dataclass(frozen=True)
class Findings:
    faults: tuple[Fault, ...] = ()
    """Worst first."""
    checked: tuple[FaultKind, ...] = ()
    """A picture can be too small, or too narrow, for a kind."""
    least_step_deg: float = 0.0
    """The smallest step in a line that is usually found at this picture's size."""

    def notice(self, correction: Correction) -> str:
        """One sentence on the worst, for a picture that has any."""
        others = f", and {more} more" if (more := len(self.faults) - 1) else ""
        return f"It may have a stitching fault: {self.faults[0].describe(correction)}{others}."
