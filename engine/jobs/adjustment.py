"""What is kept about one picture: what the user has decided, and where it was exported."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from upright360.engine.files.picture import Kind
from upright360.engine.files.source import Stamp
from upright360.engine.finish import as_json
from upright360.engine.finish.finishing import UNFINISHED, Finishing
from upright360.engine.finish.retouch import Loan
from upright360.engine.jobs.current import ExportRecipe
from upright360.engine.jobs.task import Task
from upright360.engine.sphere.guides import Direction, Guide
from upright360.engine.sphere.position import Position
from upright360.engine.sphere.tilt import Correction, Tilt
from upright360.engine.terrain.orientation import Eye, Orientation, Sweep
from upright360.engine.terrain.pins import Pin
from upright360.engine.upright.cues.cue import Trace


@dataclass(frozen=True)
class Export:
    source: Path
    """Copies of one picture share an adjustment, but not their exports."""
    path: Path
    stamp: Stamp
    """Of the file and its sidecars as they were written; empty if that is not known."""
    recipe: ExportRecipe


@dataclass(frozen=True)
class Stretch:
    """Where a piece of evidence lies, which outlasts the estimate that it was part of."""

    cue: str
    start: Direction
    end: Direction

    @classmethod
    def of(cls, trace: Trace) -> Stretch:
        ends = trace.points[[0, -1]].astype(float)
        return cls(trace.cue, *(Tilt.from_vector(end).up for end in ends))

    @property
    def trace(self) -> Trace:
        return Trace(self.cue, -1, np.array([self.start, self.end]), 0.0, 0.0)


@dataclass(frozen=True)
class Adjustment:
    """Every default means "as estimated"."""

    kind: Kind | None = None
    tilt: Tilt | None = None
    accepted: bool = False
    """The tilt is an estimate that the user has said looks right."""
    yaw_deg: float = 0.0
    guides: tuple[Guide, ...] = ()
    provisional_tilt: Tilt | None = None
    """The last tilt in which the estimate kept a say: after one guide, a drop or a rival's try."""
    dropped: tuple[Stretch, ...] = ()
    """Evidence that the user has ruled out. `tilt` is then what the rest gave."""
    strip_top: float | None = None
    """Where the top of a strip without tags lies, from 0 at the zenith to 1 at the nadir."""
    span_deg: float | None = None
    """The width of a cylinder or a strip, in place of what the file suggests."""
    position: Position | None = None
    """Where it was taken, in place of what its tags say."""
    orientation: Orientation | None = None
    """Which way it faces over the terrain."""
    pins: tuple[Pin, ...] = ()
    finishing: Finishing = UNFINISHED
    loans: tuple[Loan, ...] = ()
    """The views that were last saved for another editor."""
    exports: tuple[Export, ...] = ()
    """One for each source and destination, the latest last."""

    @property
    def settles_tilt(self) -> bool:
        """Whether the user has answered for both axes, so that the estimate's doubt is over."""
        return self.tilt is not None and (self.accepted or self.tilt != self.provisional_tilt)

    def applied_to(self, task: Task) -> Task:
        """The one way from stored work to an export. What the task already gives wins."""
        has_yaw = task.yaw_deg is not None or task.total_yaw_deg or task.finishing.square
        has_yaw = has_yaw or task.north
        is_placed = task.crop or task.horizon is not None or task.strip_top is not None
        kind = self.kind if self.kind is Kind.STRIP or not task.span_deg else None
        return replace(
            task,
            correction=task.correction or (Correction(self.tilt) if self.tilt else None),
            provisional=bool(self.tilt and not (task.correction or self.settles_tilt)),
            yaw_deg=task.yaw_deg if has_yaw else self.yaw_deg or None,
            strip_top=task.strip_top if is_placed else self.strip_top,
            kind=task.kind or kind,
            finishing=task.finishing.over(self.finishing),
            span_deg=task.span_deg or (self.span_deg if task.kind in (None, self.kind) else None),
        )


def shared_fields(frames: Sequence[Adjustment]) -> dict[str, Any]:
    """What the frames of a bracket take over, if only some were adjusted, and those alike."""
    tilts = {frame.tilt for frame in frames}
    if None not in tilts or len(tilts) != 2:
        return {}
    first = next(frame for frame in frames if frame.tilt)
    return {
        name: getattr(first, name) for name in ("tilt", "accepted", "provisional_tilt", "yaw_deg")
    }


def _number(value: Any, limit: float) -> float:
    if not abs(value) <= limit:  # written this way round so that NaN fails too
        raise ValueError(f"{value} is out of range")
    return float(value)


def _direction(value: Any) -> tuple[float, float, float]:
    x, y, z = value
    _number(x * x + y * y + z * z - 1, 1e-6)
    return float(x), float(y), float(z)


def _position(value: Any) -> Position:
    latitude, longitude = value
    return Position(_number(latitude, 90), _number(longitude, 180))


def _orientation(value: Any) -> Orientation:
    heading_deg, up, hfov_deg, eye, *sweep = value
    if hfov_deg is not None and not 0 < hfov_deg < 180:
        raise ValueError(f"{hfov_deg} is no field of view")
    eye = Eye(*(_number(metres, 1e5) for metres in eye))
    if sweep and not sweep[0] > 0:
        raise ValueError(f"{sweep[0]} is no span")
    cylinder = Sweep(_number(sweep[0], 360), _number(sweep[1], 100)) if sweep else None
    return Orientation(_number(heading_deg, 360), Tilt(_direction(up)), hfov_deg, eye, cylinder)


def _orientation_parts(found: Orientation) -> tuple[Any, ...]:
    sweep = astuple(found.sweep) if found.sweep else ()
    return found.heading_deg, found.tilt.up, found.hfov_deg, astuple(found.eye), *sweep


def _export(value: Any) -> Export:
    source, path, stamp, recipe = value
    return Export(Path(source), Path(path), tuple(stamp), tuple(recipe))


CODECS: dict[str, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    "kind": (lambda kind: kind.name.lower(), lambda name: Kind[str(name).upper()]),
    "tilt": (lambda tilt: tilt.up, lambda up: Tilt(_direction(up))),
    "accepted": (bool, bool),
    "yaw_deg": (float, lambda value: _number(value, 360)),
    "guides": (
        lambda guides: [guide.points for guide in guides],
        lambda guides: tuple(Guide(tuple(map(_direction, points))) for points in guides),
    ),
    "provisional_tilt": (lambda tilt: tilt.up, lambda up: Tilt(_direction(up))),
    "dropped": (
        lambda stretches: [astuple(stretch) for stretch in stretches],
        lambda rows: tuple(Stretch(str(cue), _direction(a), _direction(b)) for cue, a, b in rows),
    ),
    "strip_top": (float, lambda value: _number(value, 1)),
    "span_deg": (float, lambda value: _number(value, 360)),
    "position": (lambda place: (place.latitude, place.longitude), _position),
    "orientation": (_orientation_parts, _orientation),
    "pins": (
        lambda pins: [astuple(pin) for pin in pins],
        lambda pins: tuple(Pin(*(_number(part, 360) for part in pin)) for pin in pins),
    ),
    "finishing": (as_json.finishing_to_json, as_json.finishing_from_json),
    "loans": (as_json.loans_to_json, as_json.loans_from_json),
    "exports": (
        lambda exports: [(str(e.source), str(e.path), e.stamp, e.recipe) for e in exports],
        lambda exports: tuple(map(_export, exports)),
    ),
}
"""How each field becomes JSON, and comes back. A new field needs a line here and nothing else."""
