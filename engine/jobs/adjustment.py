"""What is kept about one picture: what the user has decided, and where it was exported."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

from upright360.engine.files.picture import Kind
from upright360.engine.files.source import Stamp
from upright360.engine.sphere.guides import Guide
from upright360.engine.sphere.position import Position
from upright360.engine.sphere.tilt import Tilt
from upright360.engine.terrain.orientation import Eye, Orientation
from upright360.engine.terrain.pins import Pin

Recipe = tuple[str | float | None, ...]
"""All that decides what an export shows. Only ever compared with another."""


@dataclass(frozen=True)
class Export:
    source: Path
    """Copies of one picture share an adjustment, but not their exports."""
    path: Path
    stamp: Stamp
    """Of the file and its sidecars as they were written; empty if that is not known."""
    recipe: Recipe


@dataclass(frozen=True)
class Adjustment:
    """Every default means "as estimated"."""

    kind: Kind | None = None
    tilt: Tilt | None = None
    accepted: bool = False
    """The tilt is an estimate that the user has said looks right."""
    yaw_deg: float = 0.0
    guides: tuple[Guide, ...] = ()
    strip_top: float | None = None
    """Where the top of a strip without tags lies, from 0 at the zenith to 1 at the nadir."""
    position: Position | None = None
    """Where it was taken, in place of what its tags say."""
    orientation: Orientation | None = None
    """Which way it faces over the terrain."""
    pins: tuple[Pin, ...] = ()
    exports: tuple[Export, ...] = ()
    """One for each source and destination, the latest last."""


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
    heading_deg, up, hfov_deg, eye = value
    if hfov_deg is not None and not 0 < hfov_deg < 180:
        raise ValueError(f"{hfov_deg} is no field of view")
    eye = Eye(*(_number(metres, 1e5) for metres in eye))
    return Orientation(_number(heading_deg, 360), Tilt(_direction(up)), hfov_deg, eye)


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
    "strip_top": (float, lambda value: _number(value, 1)),
    "position": (lambda place: (place.latitude, place.longitude), _position),
    "orientation": (lambda o: (o.heading_deg, o.tilt.up, o.hfov_deg, astuple(o.eye)), _orientation),
    "pins": (
        lambda pins: [astuple(pin) for pin in pins],
        lambda pins: tuple(Pin(*(_number(part, 360) for part in pin)) for pin in pins),
    ),
    "exports": (
        lambda exports: [(str(e.source), str(e.path), e.stamp, e.recipe) for e in exports],
        lambda exports: tuple(map(_export, exports)),
    ),
}
"""How each field becomes JSON, and comes back. A new field needs a line here and nothing else."""
