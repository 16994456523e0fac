"""What the user has decided about one picture."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from upright360.engine.files.picture import Kind
from upright360.engine.sphere.guides import Guide
from upright360.engine.sphere.tilt import Tilt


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


def _number(value: Any, limit: float) -> float:
    if not abs(value) <= limit:  # written this way round so that NaN fails too
        raise ValueError(f"{value} is out of range")
    return float(value)


def _direction(value: Any) -> tuple[float, float, float]:
    x, y, z = value
    _number(x * x + y * y + z * z - 1, 1e-6)
    return float(x), float(y), float(z)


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
}
"""How each field becomes JSON, and comes back. A new field needs a line here and nothing else."""
