"""Finishing as the store writes it. `Pixels` stay objects, which the store keeps apart."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import fields
from typing import Any

from upright360.engine.errors import UprightError
from upright360.engine.finish.finishing import FILLS, Finishing
from upright360.engine.finish.logo import Logo
from upright360.engine.finish.retouch import Loan, Retouch
from upright360.engine.finish.view import View


def finishing_to_json(finishing: Finishing) -> dict[str, Any]:
    values = {
        name: vars(value) if isinstance(value, Logo | View) else value
        for name, value in finishing.given.items()
    }
    if finishing.retouches:
        values["retouches"] = [(retouch.pixels, retouch.loan) for retouch in finishing.retouches]
    return values


def finishing_from_json(stored: Any) -> Finishing:
    """Damage raises `ValueError` or `TypeError`."""
    known = {field.name for field in fields(Finishing)}
    values = {name: value for name, value in dict(stored).items() if name in known}
    readers: dict[str, Callable[[Any], Any]] = {
        "nadir": lambda value: value if value in FILLS else Logo(**value),
        "nadir_at": tuple,
        "nadir_from": tuple,
        "retouches": lambda value: tuple(Retouch(*retouch) for retouch in value),
        "view": lambda value: View(**value),
        "perspective": lambda value: View(**value),
    }
    try:
        read = {name: readers[name](values[name]) for name in readers if name in values}
        return Finishing(**values | read)
    except UprightError as error:
        raise ValueError(str(error).removesuffix(".")) from error


def loans_to_json(loans: tuple[Loan, ...]) -> list[Any]:
    return [(loan.name, loan.size, loan.pixels) for loan in loans]


def loans_from_json(stored: Any) -> tuple[Loan, ...]:
    return tuple(
        Loan(str(name), (width, height), pixels) for name, (width, height), pixels in stored
    )
