"""Keeps a fault in a layout, a paint or any other method that Qt calls from ending the program.

PySide leaves such an exception pending while Qt goes on, and the next call into Python crashes.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import wraps
from inspect import isfunction
from typing import Any

from PySide6.QtCore import QObject
from PySide6.QtGui import QUndoCommand


def _descendants(base: type) -> Iterator[type]:
    children: list[type] = base.__subclasses__()
    for kind in children:
        yield kind
        yield from _descendants(kind)


def _guarded(method: Callable[..., Any], qts_own: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def guarded(*arguments: Any) -> Any:
        try:
            return method(*arguments)
        except Exception as error:
            sys.excepthook(type(error), error, error.__traceback__)
        with suppress(NotImplementedError):  # Qt may need a value of the right type
            return qts_own(*arguments)
        return None

    return guarded


def guard_overrides() -> None:
    """Covers each of our Qt classes that has been imported, so that none has to ask for it."""
    for kind in {*_descendants(QObject), *_descendants(QUndoCommand)}:
        if not kind.__module__.startswith("upright360."):
            continue
        qt = next(base for base in kind.__mro__ if base.__module__.startswith("PySide6."))
        for name, method in list(vars(kind).items()):
            is_override = isfunction(method) and name[0] != "_" and hasattr(qt, name)
            if is_override and not hasattr(method, "__wrapped__"):
                setattr(kind, name, _guarded(method, getattr(qt, name)))
