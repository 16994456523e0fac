"""Shows a picture's finishing in every view, made by the steps that its export will run."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal

from upright360.app.window.model.preview import Preview, Source, Touches
from upright360.app.workers import Job, explain
from upright360.engine.files import colour
from upright360.engine.files.display import over_black
from upright360.engine.files.picture import Picture
from upright360.engine.files.read import read_picture
from upright360.engine.finish.finisher import Finisher, patch_centre
from upright360.engine.finish.finishing import Finishing
from upright360.engine.finish.floor import Clone
from upright360.engine.finish.seam import find_step
from upright360.engine.jobs.finishing import Steps
from upright360.engine.jobs.task import Task
from upright360.engine.sphere.projection import Crop
from upright360.engine.sphere.tilt import Correction

_REST_MS = 150


@dataclass(frozen=True)
class _Wish:
    source: Source
    crop: Crop
    steps: Finishing
    stops: float
    correction: Correction


@dataclass(frozen=True, eq=False)
class Made:
    wish: _Wish
    touches: Touches
    picture: Picture
    """At full size, with its seam mended if that was asked for. The next change starts from it."""
    has_step: bool
    centre: np.ndarray
    clone: Clone | None


def _made(wish: _Wish, task: Task, last: Made | None, job: Job) -> Made:
    source, steps = wish.source, wish.steps
    if last and (last.wish.crop, last.wish.steps.mend_seam) == (wish.crop, steps.mend_seam):
        picture, has_step = last.picture, last.has_step
    else:
        last = None
        read = read_picture(task.source, kind=task.kind, span_deg=task.span_deg).with_crop(
            wish.crop
        )
        picture = Finisher(read, wish.correction, Finishing(mend_seam=steps.mend_seam)).mended
        has_step = picture is not read
    mended = None
    if last and last.wish.source is source:
        mended = last.touches.mended
    elif has_step and (step := find_step(source.levels[0], 3)):
        mended = replace(source, levels=tuple(level.copy() for level in source.levels))
        for level in mended.levels:
            step.remove_from(level)
    task = replace(task, finishing=replace(steps, mend_seam=None))
    finisher = Steps().finisher(task, picture, wish.correction)
    to_srgb = colour.srgb_converter(picture.pixels, picture.metadata, np.dtype("u1"), wish.stops)
    premultiplied = picture.header.storage.premultiplied
    decals = tuple(
        replace(decal, pixels=to_srgb(over_black(decal.pixels, premultiplied)))
        for decal in finisher.decals(picture.layers[0].pixels, 0, is_colour=True)
    )
    clone = finisher.clone if steps.nadir == "floor" else None
    centre = patch_centre(picture, steps)
    return Made(wish, Touches(source, mended, decals), picture, has_step, centre, clone)


class FinishPreview(QObject):
    changed = Signal()

    def __init__(self, preview: Preview) -> None:
        super().__init__(preview)
        self._preview = preview
        self._wish: _Wish | None = None
        self.made: Made | None = None
        """The latest for the picture on show. It stays while a newer one is being made."""
        self.problem: str | None = None
        self._rest = QTimer(self, singleShot=True)
        self._rest.timeout.connect(self._start)
        preview.changed.connect(self._follow)

    @property
    def is_settled(self) -> bool:
        return not (self._rest.isActive() or self._preview.lane.is_busy(self))

    def _wanted(self) -> _Wish | None:
        source = self._preview.source
        if source is None or not source.entry.is_panorama or source.entry.missing:
            return None
        entry = source.entry
        steps = entry.adjustment.finishing.pixel_steps
        correction = entry.correction if steps.has_patch else Correction()
        return (
            _Wish(source, entry.crop, steps, self._preview.stops, correction)
            if steps.paints
            else None
        )

    def _follow(self) -> None:
        before, wish = self._wish, self._wanted()
        if wish == before:
            return
        self._wish = wish
        entry = self._preview.document.current
        if wish is None or not (self.made and self.made.wish.source.shows(entry)):
            self._take(None, None)
        if wish:
            # A drag of the tilt needs the processor, and the patch it has moves with the picture.
            only_turned = before and replace(before, correction=wish.correction) == wish
            self._rest.start(_REST_MS if only_turned else 0)

    def _start(self) -> None:
        if (wish := self._wish) is None:
            return

        def arrived(made: Made | None, problem: str | None = None) -> None:
            if self._wish and wish.source.shows(self._preview.document.current):
                self._take(made, problem)

        entry = wish.source.entry
        work = partial(_made, wish, entry.delivery.task(entry.path), self.made)
        self._preview.lane.submit(self, work, arrived, lambda error: arrived(None, explain(error)))

    def _take(self, made: Made | None, problem: str | None) -> None:
        self.made, self.problem = made, problem
        self._preview.touch(made.touches if made else None)
        self.changed.emit()
