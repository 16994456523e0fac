"""Brings what the window stored for a picture to a job that was started elsewhere."""

from __future__ import annotations

from contextlib import closing, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from upright360.engine.errors import UprightError
from upright360.engine.files.metadata.blocks import Notices
from upright360.engine.files.read import pixel_key
from upright360.engine.jobs.adjustment import Adjustment, shared_fields
from upright360.engine.jobs.store import Store, default_path
from upright360.engine.jobs.task import Task

if TYPE_CHECKING:
    from upright360.engine.jobs.brackets import ExposureSet


class StoredWork:
    """The store as it stood when the run began. Any thread may ask."""

    def __init__(self, adjustments: dict[str, Adjustment], is_used: bool) -> None:
        self._adjustments, self._is_used = adjustments, is_used
        self._shared: WeakKeyDictionary[ExposureSet, dict[str, Any]] = WeakKeyDictionary()

    @classmethod
    def load(cls, *, use: bool, mention: bool = False) -> StoredWork | None:
        """None if there is nothing to look for, which spares each file a hash of its pixels."""
        if not (use or mention) or not (path := default_path()).exists():
            return None
        try:
            with closing(Store(path)) as store:
                adjustments = store.load_all()
        except UprightError:
            if use:
                raise
            return None
        return cls(adjustments, use) if adjustments else None

    def applied_to(self, task: Task, key: str, notices: Notices) -> Task:
        """What the task gives wins. What neither gives is estimated."""
        adjustment = self._adjustments.get(key, Adjustment())
        if self._is_used and not adjustment.tilt and (frames := task.exposure_set):
            adjustment = replace(adjustment, **self._shared_by(frames))
        adjusted = adjustment.applied_to(task)
        if self._is_used:
            return replace(adjusted, finds_horizon=task.correction is None)
        if adjusted != task:
            notices.append("It was adjusted in the window; add --adjusted to use that.")
        return task

    def _shared_by(self, frames: ExposureSet) -> dict[str, Any]:
        if frames not in self._shared:
            adjustments = []
            for path in frames.paths:
                with suppress(UprightError):
                    adjustments.append(self._adjustments.get(pixel_key(path), Adjustment()))
            self._shared[frames] = shared_fields(adjustments)
        return self._shared[frames]
