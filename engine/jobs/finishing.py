"""Brings a task's finishing into the export job."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakKeyDictionary

from upright360.engine.errors import CancelCheck, UprightError
from upright360.engine.files.metadata import pose
from upright360.engine.files.metadata.blocks import Metadata, Notices
from upright360.engine.files.options import ExportOptions
from upright360.engine.files.picture import Header, Kind, Picture
from upright360.engine.files.read import read_picture
from upright360.engine.files.rotate import Rotation
from upright360.engine.finish.finishing import UNFINISHED, Finishing
from upright360.engine.finish.tags import finished_tags
from upright360.engine.finish.view import CUBE
from upright360.engine.jobs.brackets import ExposureSet, best_frames
from upright360.engine.jobs.elevation import Elevation, Match
from upright360.engine.jobs.rendition import Rendition
from upright360.engine.jobs.task import Task
from upright360.engine.sphere.projection import Crop
from upright360.engine.sphere.tilt import Correction, Tilt

if TYPE_CHECKING:  # a plain export starts sooner without these
    from upright360.engine.finish.finisher import Finisher
    from upright360.engine.finish.floor import Clone
    from upright360.engine.terrain.cue import Skyline

Result = TypeVar("Result")

WALLS_WIDTH = 2048
_shared: WeakKeyDictionary[ExposureSet, dict[Any, Any]] = WeakKeyDictionary()
_sharing = threading.RLock()


def with_faces(tasks: Iterable[Task]) -> list[Task]:
    """Each task that asks for a cube becomes six, one for each face."""
    result = []
    for task in tasks:
        if not task.finishing.cube or task.facing:
            result.append(task)
            continue
        for name, view in CUBE.items():
            destination = task.destination.with_stem(f"{task.destination.stem}_{name}")
            finishing = replace(task.finishing, cube=None, perspective=view)
            result.append(replace(task, destination=destination, finishing=finishing))
    return result


def check(task: Task, options: ExportOptions) -> None:
    """Refuses wishes that exclude each other."""
    finishing, problem = task.finishing, ""
    if task.facing:
        return
    if finishing.square and task.total_yaw_deg:
        problem = "it can be turned square to a wall or by a yaw, but not both"
    elif task.north and not task.elevation:
        problem = "only an elevation model can tell where north is"
    elif task.north and (finishing.square or task.total_yaw_deg or task.like):
        problem = "it is turned to the north, so it can be given no other turn"
    elif task.north and (finishing.heading_deg, finishing.camera_heading_deg) != (None, None):
        problem = "it is turned to the north, so it can be given no other heading"
    elif task.north and options.metadata_only:
        problem = "turning it to the north moves pixels, so metadata alone cannot do it"
    elif options.metadata_only and (finishing.paints or finishing.is_flat or finishing.square):
        problem = "its finishing changes pixels, so metadata alone cannot apply it"
    elif task.like and (task.correction or task.yaw_deg or finishing.square):
        problem = "it takes its rotation from an export, so it can be given no other"
    elif task.like and options.metadata_only:
        problem = "a companion's pixels are rotated, so metadata alone cannot do it"
    elif task.like and replace(finishing, no_location=None).words():
        problem = "a companion takes the export's rotation, and no finishing"
    if problem:
        raise UprightError(f"{task.source}: {problem}.")


def needs_its_bracket(finishing: Finishing) -> bool:
    """Whether the frames of a bracket must agree on more than their tilt."""
    return finishing.nadir == "floor" or bool(finishing.square)


def memory_needed(finishing: Finishing, header: Header) -> int:
    """Besides a plain export: a copy with its seam mended, and a patch's working pictures."""
    side = min(header.width / math.pi * math.tan(math.radians(finishing.size_deg / 2)), 4096)
    patch = 100 * side**2 if finishing.has_patch else 0
    return round(patch + header.decoded_bytes * bool(finishing.mend_seam))


def with_tags(made: Rendition, task: Task, correction: Correction, notices: Notices) -> Rendition:
    """Adds the steps that change only tags."""
    plain, like, is_private = made.retag, task.like, task.finishing.no_location
    # A task that only tags a direction takes nothing else.
    finishing = UNFINISHED if task.facing else task.finishing

    def retag(metadata: Metadata) -> Metadata:
        metadata = plain(_without_location(metadata, notices) if is_private else metadata)
        if is_private and task.facing and task.facing.position:  # that was written just now
            metadata = _without_location(metadata, notices)
        if like and like.inverse:  # it has the camera's tilt and bearing again
            metadata = pose.turned(metadata, -correction.yaw_deg - like.correction.yaw_deg, notices)
            metadata = pose.with_tilt(metadata, like.correction.tilt, notices)
        return finished_tags(metadata, finishing, correction, notices)

    return replace(made, retag=retag)


def _without_location(metadata: Metadata, notices: Notices) -> Metadata:
    from upright360.engine.files.location import without_location

    return without_location(metadata, notices)


class Steps:
    """The finishing of one source. Its exports share what that takes time to make."""

    def __init__(self) -> None:
        self._finisher: tuple[Any, Finisher] | None = None
        self._walls: dict[Correction, float | None] = {}
        self._matches: dict[tuple[Elevation, Kind, Crop], Match] = {}

    def matched(
        self,
        task: Task,
        picture: Picture,
        near: Tilt,
        notices: Notices,
        cancelled: CancelCheck | None,
    ) -> Skyline | None:
        """What the elevation model says, if the task has one and has use for it."""
        if not ((elevation := task.elevation) and (task.takes_verdict or task.north)):
            return None

        def of_best_frame(frames: ExposureSet) -> Match:
            frame = _frame(_best_frames(task, frames)[frames.paths[0]], picture, WALLS_WIDTH)
            return elevation.match(
                replace(frame, crop_is_guess=picture.crop_is_guess), near, cancelled
            )

        key = elevation, picture.kind, picture.crop
        if frames := task.exposure_set:
            self._matches[key] = _once(frames, key, partial(of_best_frame, frames))
        elif key not in self._matches:
            self._matches[key] = elevation.match(picture, near, cancelled)
        if (match := self._matches[key]).cue is None:
            lost = "so it was not turned to the north" if task.north else "so it had no say"
            notices.append(f"The terrain was not matched, {lost}. {match.problem}")
        return match.cue

    def squared(
        self, task: Task, picture: Picture, correction: Correction, notices: Notices
    ) -> Correction:
        if not task.finishing.square:
            return correction

        def of_best_frame(frames: ExposureSet) -> float | None:
            best = _best_frames(task, frames)
            return wall_yaw_deg(_frame(best[frames.paths[0]], picture, WALLS_WIDTH), correction)

        if frames := task.exposure_set:
            yaw_deg = _once(frames, correction, partial(of_best_frame, frames))
        elif (yaw_deg := self._walls.get(correction)) is None:
            yaw_deg = self._walls[correction] = wall_yaw_deg(picture, correction)
        if yaw_deg is None:
            notices.append("No walls show clearly, so it was not turned square to one.")
        return replace(correction, yaw_deg=yaw_deg or 0.0)

    def rotation(
        self,
        task: Task,
        picture: Picture,
        correction: Correction,
        options: ExportOptions,
        cancelled: CancelCheck | None,
    ) -> Rotation:
        finishing = task.finishing
        if task.like:
            return task.like.rotation(picture, options, cancelled)
        if not (finishing.paints or finishing.is_flat):
            return Rotation(picture, correction, options.width, options.interpolation, cancelled)
        finisher = self.finisher(task, picture, correction)
        from upright360.engine.finish.rotation import Finished

        return Finished.of(finisher, options, finishing.perspective, cancelled)

    def finisher(self, task: Task, picture: Picture, correction: Correction) -> Finisher:
        from upright360.engine.finish.finisher import Finisher

        steps = task.finishing.pixel_steps
        key = picture.kind, picture.crop, correction, steps
        if self._finisher is None or self._finisher[0] != key:
            if not correction.is_identity:  # then the file's bytes only take up memory
                picture = replace(picture, encoded=b"")
            shared = partial(_shared_clone, task, picture, correction, steps)
            self._finisher = (
                key,
                Finisher(picture, correction, steps, shared if task.exposure_set else None),
            )
        return self._finisher[1]


def wall_yaw_deg(picture: Picture, correction: Correction) -> float | None:
    from upright360.engine.upright.cues.vanishing import wall_heading_deg

    return wall_heading_deg(picture.display(WALLS_WIDTH), picture.crop, correction.tilt)


def _shared_clone(task: Task, picture: Picture, correction: Correction, steps: Finishing) -> Clone:
    """Frames that are to be merged must all copy the same piece of floor."""
    frames = task.exposure_set
    assert frames
    path = _best_frames(task, frames).get(task.source, task.source)

    def found() -> Clone:
        from upright360.engine.finish.finisher import Finisher

        frame = picture if path == task.source else _frame(path, picture)
        return Finisher(frame, correction, replace(steps, mend_seam=None)).clone

    return _once(frames, (path, correction, steps), found)


def _best_frames(task: Task, frames: ExposureSet) -> dict[Path, Path]:
    return _once(frames, "best", partial(best_frames, frames.paths, task.kind, task.span_deg))


def _frame(path: Path, like: Picture, min_width: int | None = None) -> Picture:
    return read_picture(path, kind=like.kind, min_width=min_width).with_crop(like.crop)


def _once(frames: ExposureSet, key: Any, make: Callable[[], Result]) -> Result:
    with _sharing:
        made = _shared.setdefault(frames, {})
        if key not in made:
            made[key] = make()
        return made[key]
