"""Whether an export that is there is the one that a task asks for.

The export's mark decides that for a job. The window must know without reading files, so it keeps
a recipe of each export. A new wish of a task needs a line in `_further_wishes`, and enters both.
"""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from upright360.engine.errors import UprightError
from upright360.engine.files import output
from upright360.engine.files.formats import Format
from upright360.engine.files.metadata.record import Record, read_record
from upright360.engine.files.options import ExportOptions
from upright360.engine.files.picture import Kind
from upright360.engine.files.read import read_header, read_picture
from upright360.engine.files.sidecar import sidecars
from upright360.engine.files.source import Stamp, lasting, stamp_of
from upright360.engine.jobs.loader import LazyLeveller
from upright360.engine.jobs.reading import Reading
from upright360.engine.jobs.task import Task
from upright360.engine.sphere.projection import Crop
from upright360.engine.upright.estimate import TOLERANCE_DEG

ExportRecipe = tuple[str | float | None, ...]
"""All that decides what an export shows. Only ever compared with another."""

_SAME_DEG = 0.001
_SAME_ESTIMATE_DEG = 0.1  # one made from a reduced decode differs a little from one at full size
_SEALED = (Format.PNG, Format.TIFF, Format.WEBP)  # reading their header reaches the file's end


def settings_of(task: Task, options: ExportOptions, format: Format, leveller: LazyLeveller) -> str:
    """Everything besides the source that decides the result. A default adds no word."""
    tilt = task.correction and task.correction.tilt
    aim: dict[str, object]
    if facing := task.facing:
        at = None if task.finishing.no_location else facing.position
        angles = facing.heading_deg % 360, facing.tilt.pitch_deg, facing.tilt.roll_deg
        aim = {"facing": _numbers(*angles), "position": at and _numbers(at.latitude, at.longitude)}
    elif like := task.like:
        aim = {"like": _numbers(*like.applied.tilt.up, like.applied.yaw_deg)}
    elif tilt:
        aim = {"tilt": _numbers(tilt.pitch_deg, tilt.roll_deg)}
    else:
        frames = task.exposure_set
        aim = {"tilt": "auto", "weights": leveller.weights_name, "set": frames and frames.name}
    values = {
        **aim,
        "tolerance": _tolerance(task),
        "yaw": round(task.total_yaw_deg % 360, 6),
        "kind": task.kind,
        "crop": task.crop and _numbers(*vars(task.crop).values()),
        "horizon": task.horizon is not None and _numbers(task.horizon),
        "top": task.strip_top is not None and _numbers(task.strip_top),
        **vars(options),
        "format": format,
        "overwrite": None,
        "check_stitching": None,
    }
    return " ".join([*_words(values), *_further_wishes(task)])


def recipe_of(task: Task, crop: Crop) -> ExportRecipe:
    """For a task that carries its estimate, with the picture placed at `crop`.

    Rounded, since an estimate that is made again may differ in its last digits.
    """
    if facing := task.facing:
        place = (at.latitude, at.longitude) if (at := facing.position) else ()
        numbers = [*facing.tilt.up, facing.heading_deg / 360, *place]
    else:
        correction = task.correction_by(task.estimate)
        numbers = [*correction.tilt.up, correction.yaw_deg / 360, crop.top]
    rounded = (round(float(number), 5) for number in numbers)
    return *lasting(task.stamp), task.kind, *rounded, *_further_wishes(task)


def _tolerance(task: Task) -> str | None:
    """It decides the outcome in the mark, but nothing that the export shows."""
    carried_deg = task.estimate.case.tolerance_deg if task.estimate else TOLERANCE_DEG
    tolerance_deg = task.tolerance_deg or carried_deg
    return f"{tolerance_deg:g}" if task.takes_verdict and tolerance_deg != TOLERANCE_DEG else None


def _further_wishes(task: Task) -> list[str]:
    wishes = {"span": task.span_deg and _numbers(task.span_deg), "provisional": task.provisional}
    wishes |= {"terrain": bool(task.elevation and task.takes_verdict), "north": task.north}
    return [*_words(wishes), *task.finishing.words()]


def _words(values: Mapping[str, object]) -> list[str]:
    return [f"{name}={value}" for name, value in values.items() if value]


def _numbers(*values: float) -> str:
    return ",".join(f"{value:.6f}" for value in values)


def export_stamp(path: Path) -> Stamp:
    return tuple(part for file in (path, *sidecars(path)) for part in lasting(stamp_of(file)))


def is_untouched(task: Task) -> bool:
    """An export's mark survives retouching, so only its stamp shows that none would be lost."""
    return bool(task.replaces) and task.replaces == export_stamp(task.destination)


def finished_record(task: Task, reading: Reading, settings: str) -> Record:
    """The mark of the file at the destination. Raises `AlreadyExists` unless that is the result."""
    path = task.destination
    try:
        header = read_header(path)
    except UprightError:
        raise output.AlreadyExists(path, ", and is damaged or no picture") from None
    if (record := read_record(header.metadata.xmp)) is None:
        raise output.AlreadyExists(path)
    if record.source_digest != reading.digest:
        raise output.AlreadyExists(path, f", and was made from another picture than {task.source}")
    is_ours = is_untouched(task)
    if record.settings != settings or not _has_estimate(record, task, strictly=is_ours):
        raise output.AlreadyExists(path, ", and was made with other settings")
    if not (is_ours or header.format in _SEALED or _is_whole(path, reading.data)):
        raise output.AlreadyExists(path, ", but is cut short or damaged")
    return record


def _has_estimate(record: Record, task: Task, strictly: bool) -> bool:
    if task.estimate is None or task.correction or task.facing:
        return True
    apart_deg = record.correction.tilt.angle_to(task.estimate.tilt)
    if strictly:
        found = task.estimate.with_tolerance(task.tolerance_deg or task.estimate.case.tolerance_deg)
        return apart_deg <= _SAME_DEG and record.needs_review == found.needs_review
    return apart_deg <= _SAME_ESTIMATE_DEG


def _is_whole(path: Path, source: bytes) -> bool:
    try:
        trailer = read_picture(path, kind=Kind.SPHERE, min_width=1).metadata.trailer
    except UprightError:
        return False
    # What follows the picture is a gain map, or a clip that was copied from the source's end.
    lacks_its_end = trailer.startswith(b"\xff\xd8\xff") and b"\xff\xd9" not in trailer
    return source.endswith(trailer) or not (lacks_its_end or trailer in source)
