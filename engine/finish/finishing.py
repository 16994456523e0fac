"""What a user can ask for besides levelling."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from upright360.engine.errors import UprightError
from upright360.engine.finish.logo import Logo
from upright360.engine.finish.retouch import Retouch
from upright360.engine.finish.view import View

FILLS = ("floor", "blur", "none")
USUAL_SIZE_DEG, SMALLEST_DEG, LARGEST_DEG = 40.0, 2, 140

Place = tuple[float, float]
"""A heading and a pitch in the original picture, in degrees from its centre."""


@dataclass(frozen=True, kw_only=True)
class Finishing:
    """None means not said: the step is off, unless a preset or the store asks for it."""

    nadir: Literal["floor", "blur", "none"] | Logo | None = None
    """A logo may also be given as the path of its file, which is read at once."""
    nadir_size_deg: float | None = None
    """The patch's diameter."""
    nadir_turn_deg: float | None = None
    """A logo's, clockwise. At 0 its top is towards the export's centre."""
    nadir_at: Place | None = None
    """By default, under the camera."""
    nadir_from: Place | None = None
    """The middle of the floor to copy. By default it is searched for."""
    retouches: tuple[Retouch, ...] | None = None
    mend_seam: bool | None = None
    view: View | None = None
    """Where a viewer should open."""
    heading_deg: float | None = None
    """The bearing of the export's centre."""
    camera_heading_deg: float | None = None
    """The bearing of the original's centre, which stays true under any yaw."""
    square: bool | None = None
    """Turn the centre square to the nearest wall."""
    no_location: bool | None = None
    cube: bool | None = None
    perspective: View | None = None

    def __post_init__(self) -> None:
        if not (self.nadir is None or self.nadir in FILLS or isinstance(self.nadir, Logo)):
            if not Path(self.nadir).suffix and not Path(self.nadir).exists():
                raise UprightError(
                    f"{self.nadir}: there is no such file; give {', '.join(FILLS)} or a logo."
                )
            object.__setattr__(self, "nadir", Logo.read(self.nadir))
        if not SMALLEST_DEG <= self.size_deg <= LARGEST_DEG:
            raise UprightError(
                f"The nadir patch must be from {SMALLEST_DEG} to {LARGEST_DEG} degrees across."
            )
        angles = self.nadir_turn_deg, self.heading_deg, self.camera_heading_deg
        places = [place for place in (self.nadir_at, self.nadir_from) if place]
        if not all(math.isfinite(angle or 0) for angle in (*angles, *(p[0] for p in places))):
            raise UprightError("The angles must be finite numbers.")
        if not all(abs(pitch_deg) <= 90 for _, pitch_deg in places):
            raise UprightError("A place in the picture has a pitch from -90 to 90 degrees.")
        if self.cube and self.perspective:
            raise UprightError("Ask for cube faces or for one perspective view, but not both.")

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}

    def over(self, other: Finishing) -> Finishing:
        """What this says, and the other for the rest."""
        if self.cube or self.perspective:
            other = replace(other, cube=None, perspective=None)
        return replace(other, **self.given)

    @property
    def size_deg(self) -> float:
        return USUAL_SIZE_DEG if self.nadir_size_deg is None else self.nadir_size_deg

    @property
    def has_patch(self) -> bool:
        return self.nadir not in (None, "none")

    @property
    def is_flat(self) -> bool:
        return bool(self.cube or self.perspective)

    @property
    def paints(self) -> bool:
        return bool(self.has_patch or self.retouches or self.mend_seam)

    @property
    def pixel_steps(self) -> Finishing:
        """Only what paints the sphere."""
        starts = ("nadir", "retouches", "mend_seam")
        return Finishing(**{key: one for key, one in self.given.items() if key.startswith(starts)})

    def words(self) -> list[str]:
        """All that changes the result, for the export's mark. What is off adds no word."""
        is_logo = isinstance(self.nadir, Logo)
        values: dict[str, Any] = {}
        if self.has_patch:
            values = {
                "nadir": self.nadir,
                "nadir_size": self.size_deg,
                "nadir_turn": (is_logo and (self.nadir_turn_deg or 0) % 360) or None,
                "nadir_at": self.nadir_at,
                "nadir_from": self.nadir_from if self.nadir == "floor" else None,
            }
        values |= {
            "retouches": self.retouches or None,
            "view": self.view and replace(self.view, aspect=1),
            "heading": self.heading_deg,
            "camera_heading": self.camera_heading_deg if self.heading_deg is None else None,
            "perspective": self.perspective,
        }
        words = [f"{name}={_word(value)}" for name, value in values.items() if value is not None]
        flags = ("mend_seam", "square", "no_location", "cube")
        return words + [f"{name}=True" for name in flags if getattr(self, name)]


def _word(value: Any) -> str:
    match value:
        case Logo() | Retouch():
            return value.pixels.digest[:16]
        case View():
            return _word(tuple(vars(value).values()))
        case tuple() | list():
            return ",".join(map(_word, value))
        case str():
            return value
    return f"{round(value, 4) + 0.0:.10g}"


UNFINISHED = Finishing()
