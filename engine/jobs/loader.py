"""Loads the network on first need, while the job goes on reading."""

from __future__ import annotations

import hashlib
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from upright360.engine.errors import CancelCheck, UprightError, stop_if

if TYPE_CHECKING:
    from upright360.engine.upright.leveller import Leveller

LevellerSource: TypeAlias = "Leveller | Callable[[], Leveller] | None"
"""A leveller, a function that makes one, or None for the shipped one."""

_POLL_S = 0.05


class NetworkUnavailable(UprightError):
    """The weights or the device cannot be used, so no file can be estimated."""


@dataclass
class LevellerFactory:
    """Makes a leveller when first called, and keeps it."""

    device: str = "auto"
    weights: Path | None = None
    made: Leveller | None = None

    def __call__(self) -> Leveller:
        if self.made is None:
            from upright360.engine.upright.leveller import Leveller

            self.made = Leveller(self.device, self.weights)
        return self.made


_SHIPPED = LevellerFactory()


class LazyLeveller:
    def __init__(self, source: LevellerSource) -> None:
        self._source = source or _SHIPPED
        self._result: Leveller | Exception | None = None
        self._started = threading.Lock()
        self._loaded = threading.Event()

    @cached_property
    def weights_name(self) -> str:
        """Tells a user's own weights from others, without loading them. Empty for the shipped."""
        if not (weights := getattr(self._source, "weights", None)):
            return ""
        try:
            return hashlib.sha256(Path(weights).read_bytes()).hexdigest()[:12]
        except OSError as error:
            raise NetworkUnavailable(f"{weights}: it cannot be read ({error.strerror}).") from error

    def start_loading(self) -> None:
        if not self._started.acquire(blocking=False):
            return
        if callable(self._source):
            threading.Thread(target=self._load, args=(self._source,)).start()
        else:
            self._result = self._source
            self._loaded.set()

    def get(self, cancelled: CancelCheck | None = None) -> Leveller:
        self.start_loading()
        while not self._loaded.wait(_POLL_S):
            stop_if(cancelled)
        if isinstance(self._result, UprightError):
            raise NetworkUnavailable(str(self._result))
        if self._result is None or isinstance(self._result, Exception):
            raise NetworkUnavailable(
                f"The network did not load ({self._result!r})."
            ) from self._result
        return self._result

    def _load(self, make: Callable[[], Leveller]) -> None:
        try:
            self._result = make()
        except Exception as error:
            self._result = error
        finally:
            self._loaded.set()
