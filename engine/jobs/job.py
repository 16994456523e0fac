"""The calls for one file."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from upright360.engine.errors import CancelCheck, Progress, UprightError
from upright360.engine.files import output
from upright360.engine.files.direction import Facing
from upright360.engine.files.memory import require_memory
from upright360.engine.files.options import ExportOptions
from upright360.engine.files.picture import Kind
from upright360.engine.files.read import AnyPath, read_picture, require_panorama
from upright360.engine.finish.finishing import UNFINISHED, Finishing
from upright360.engine.jobs.adjusted import StoredWork
from upright360.engine.jobs.companion import Like
from upright360.engine.jobs.elevation import Elevation
from upright360.engine.jobs.exporting import ExportJob, Setup, inputs_of
from upright360.engine.jobs.finishing import with_faces
from upright360.engine.jobs.loader import LazyLeveller, LevellerSource
from upright360.engine.jobs.reading import Reading
from upright360.engine.jobs.task import Levelled, Task
from upright360.engine.sphere.position import Position
from upright360.engine.sphere.projection import Crop
from upright360.engine.sphere.tilt import Correction, Tilt
from upright360.engine.upright.estimate import ESTIMATE_WIDTH, Estimate

__all__ = ["ExportOptions", "estimate", "level", "run_task", "write_direction"]


def level(
    source: AnyPath,
    destination: AnyPath,
    *,
    correction: Correction | None = None,
    yaw_deg: float | None = None,
    crop: Crop | None = None,
    kind: Kind | None = None,
    span_deg: float | None = None,
    tolerance_deg: float | None = None,
    dem: AnyPath | None = None,
    north: bool = False,
    finishing: Finishing = UNFINISHED,
    like: AnyPath | None = None,
    inverse: bool = False,
    adjusted: bool = False,
    options: ExportOptions = ExportOptions(),  # noqa: B008 (it is frozen)
    leveller: LevellerSource = None,
    protected: Iterable[AnyPath] = (),
    progress: Progress | None = None,
    cancelled: CancelCheck | None = None,
) -> Levelled:
    """Write a level copy of a panorama. Without a `correction`, its tilt is estimated.

    `yaw_deg` turns the centre further to the right. With `adjusted`, what the window stored for
    the picture stands in for what is not given. Neither `source` nor any of `protected` is ever
    replaced. Raises `UprightError` or `Cancelled`, and then leaves no file behind.

    With an elevation model in `dem`, the skyline has a say, and `north` can turn the centre to it.

    `like` names an export whose rotation is applied instead, or undone with `inverse`. A cube is
    written as six files, and the result is that of its front.
    """
    if inverse and like is None:
        raise UprightError("An inverse undoes the rotation of an export, which `like` must name.")
    task = Task(Path(source), Path(destination), correction, crop, kind, yaw_deg, span_deg=span_deg)
    task = replace(
        task, elevation=Elevation(dem) if dem else None, north=north, tolerance_deg=tolerance_deg
    )
    return run_task(
        replace(task, finishing=finishing, like=Like.read(like, inverse=inverse) if like else None),
        adjusted=adjusted,
        options=options,
        leveller=leveller,
        protected=protected,
        progress=progress,
        cancelled=cancelled,
    )


def write_direction(
    source: AnyPath,
    destination: AnyPath,
    heading_deg: float,
    tilt: Tilt,
    *,
    position: Position | None = None,
    kind: Kind | None = None,
    overwrite: bool = False,
    protected: Iterable[AnyPath] = (),
) -> tuple[str, ...]:
    """The heading is clockwise from true north. The pixels stay as they are. Returns notices.

    `position` is written only if the file has none.
    """
    facing = Facing(heading_deg, tilt, position)
    task = Task(Path(source), Path(destination), kind=kind, facing=facing)
    return run_task(task, options=ExportOptions(overwrite=overwrite), protected=protected).notices


def run_task(
    task: Task,
    *,
    adjusted: bool = False,
    options: ExportOptions = ExportOptions(),  # noqa: B008 (it is frozen)
    leveller: LevellerSource = None,
    protected: Iterable[AnyPath] = (),
    progress: Progress | None = None,
    cancelled: CancelCheck | None = None,
) -> Levelled:
    """One task on the calling thread, at a cost that does not grow with the output folder."""
    inputs, stored = inputs_of([task], protected), StoredWork.load(use=adjusted)
    setup = Setup(options, inputs, LazyLeveller(leveller), stored, cancelled)
    tasks = with_faces([task])
    reading = Reading(task.source, task.stamp, len(tasks))
    jobs = [ExportJob(one, reading, setup) for one in tasks]
    require_memory(task.source, jobs[0].memory_needed)
    output.prepare_folder(task.destination.parent)  # it stays: other processes may be using it
    results: list[Levelled] = []
    overall = progress and (lambda done: progress((len(results) + done) / len(jobs)))
    for job in jobs:
        results.append(job.run(overall))
    return results[0]


def estimate(
    source: AnyPath,
    *,
    kind: Kind | None = None,
    span_deg: float | None = None,
    tolerance_deg: float | None = None,
    dem: AnyPath | Elevation | None = None,
    leveller: LevellerSource = None,
    notices: list[str] | None = None,
    cancelled: CancelCheck | None = None,
) -> Estimate:
    """The tilt of the panorama in a file. Raises `UprightError` or `Cancelled`.

    `notices` gains a sentence for each guess at the file's kind, and for damaged tags.
    """
    picture = read_picture(source, kind=kind, span_deg=span_deg, min_width=ESTIMATE_WIDTH)
    require_panorama(picture)
    if notices is not None:
        notices += picture.notices
    elevation = dem if dem is None or isinstance(dem, Elevation) else Elevation(dem)
    found = LazyLeveller(leveller).get(cancelled).estimate(picture, cancelled)
    skyline = elevation.match(picture, found.tilt, cancelled).cue if elevation else None
    found = found.with_cue(skyline) if skyline else found
    return found if tolerance_deg is None else found.with_tolerance(tolerance_deg)
