"""Levels one file: read, estimate, rotate, write."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from upright360.engine.errors import CancelCheck, Progress, UprightError, stop_if
from upright360.engine.files import export, output
from upright360.engine.files.codecs import Job
from upright360.engine.files.formats import Format
from upright360.engine.files.inputs import Inputs
from upright360.engine.files.memory import require_memory
from upright360.engine.files.metadata import pose
from upright360.engine.files.metadata.blocks import Metadata
from upright360.engine.files.metadata.record import Record, read_record
from upright360.engine.files.options import ExportOptions
from upright360.engine.files.picture import Header, Kind, Picture, strip_crop
from upright360.engine.files.read import (
    AnyPath,
    read_header,
    read_picture,
    require_panorama,
)
from upright360.engine.files.rotate import Rotation
from upright360.engine.files.scan import as_paths
from upright360.engine.files.sidecar import Sidecars, sidecars
from upright360.engine.files.source import Source, stamp_of
from upright360.engine.jobs.footprint import memory_needed
from upright360.engine.jobs.loader import LazyLeveller, LevellerSource
from upright360.engine.jobs.plan import Task
from upright360.engine.sphere.projection import Crop
from upright360.engine.sphere.tilt import Correction
from upright360.engine.upright.estimate import ESTIMATE_WIDTH, Estimate

__all__ = ["ExportOptions", "Levelled", "estimate", "level"]

_READING_SHARE = 0.2  # of the progress


@dataclass(frozen=True)
class Levelled:
    source: Path
    destination: Path
    correction: Correction
    uncertainty_deg: float | None
    """None unless the tilt was estimated."""
    needs_review: bool
    notices: tuple[str, ...] = ()
    """A sentence for each thing that could not be carried."""
    already_done: bool = False
    """An earlier run wrote it, from the same source and settings."""


@dataclass(frozen=True)
class SharedEstimate:
    """One estimate for a set of files."""

    name: str
    """The same for the same set."""
    get: Callable[[], Estimate]


def level(
    source: AnyPath,
    destination: AnyPath,
    *,
    correction: Correction | None = None,
    yaw_deg: float = 0.0,
    crop: Crop | None = None,
    kind: Kind | None = None,
    options: ExportOptions = ExportOptions(),  # noqa: B008 (it is frozen)
    leveller: LevellerSource = None,
    protected: Iterable[AnyPath] = (),
    progress: Progress | None = None,
    cancelled: CancelCheck | None = None,
) -> Levelled:
    """Write a level copy of a panorama. Without a `correction`, its tilt is estimated.

    `yaw_deg` turns the centre further to the right. Neither `source` nor any of `protected` is
    ever replaced. Raises `UprightError` or `Cancelled`, and then leaves no file behind.
    """
    task = Task(Path(source), Path(destination), correction, crop, kind, yaw_deg)
    inputs = Inputs([task.source, *sidecars(task.source), *as_paths(protected)])
    work = FileJob(task, options, inputs, LazyLeveller(leveller), cancelled=cancelled)
    if done := work.earlier_result():
        return done
    require_memory(task.source, work.memory_needed)
    output.prepare_folder(task.destination.parent)  # it stays: other processes may be using it
    return work.run(progress)


def estimate(
    source: AnyPath,
    *,
    kind: Kind | None = None,
    leveller: LevellerSource = None,
    cancelled: CancelCheck | None = None,
) -> Estimate:
    """The tilt of the panorama in a file. Raises `UprightError` or `Cancelled`."""
    picture = read_picture(source, kind=kind, min_width=ESTIMATE_WIDTH)
    require_panorama(picture)
    return LazyLeveller(leveller).get(cancelled).estimate(picture, cancelled)


class FileJob:
    """The steps for one file. Making one reads the header, and refuses what cannot work."""

    def __init__(
        self,
        task: Task,
        options: ExportOptions,
        inputs: Inputs,
        leveller: LazyLeveller,
        shared: SharedEstimate | None = None,
        cancelled: CancelCheck | None = None,
    ) -> None:
        self._task, self._options = task, options
        self._leveller, self._cancelled = leveller, cancelled
        self._stamp = stamp_of(task.source)
        self._header = header = read_header(task.source)
        self._shared = None if header.tags.levelled_here else shared
        self._sidecars = Sidecars(task.source, task.destination, inputs, options.overwrite)
        self._earlier: Record | None = None
        inputs.refuse(task.destination)
        self._format = export.output_format(header, task.destination, options)
        _check(task, options, header, self._format)
        self._digest = Source.read(task.source, self._stamp).digest()
        self.memory_needed = memory_needed(header, self._format, options)

    @property
    def _settings(self) -> str:
        """Everything besides the source that decides the result."""
        task, options = self._task, self._options
        tilt = task.correction and task.correction.tilt
        values = {
            "tilt": f"{tilt.pitch_deg:.6f},{tilt.roll_deg:.6f}" if tilt else "auto",
            "weights": not tilt and self._leveller.weights_name,
            "set": self._shared and self._shared.name,
            "yaw": round(self._yaw_deg % 360, 6),
            "kind": task.kind,
            "crop": task.crop and ",".join(f"{v:.6f}" for v in vars(task.crop).values()),
            "horizon": task.horizon is not None and f"{task.horizon:.6f}",
            **vars(options),
            "format": self._format,
            "overwrite": None,
        }
        return " ".join(f"{name}={value}" for name, value in values.items() if value)

    @property
    def _yaw_deg(self) -> float:
        return self._task.yaw_deg + (self._task.correction or Correction()).yaw_deg

    def earlier_result(self) -> Levelled | None:
        """What an earlier run wrote, if it is complete. Any other file in the way is a conflict."""
        task = self._task
        if self._options.overwrite or not output.exists(task.destination):
            return None
        try:
            record = read_record(read_header(task.destination).metadata.xmp)
        except UprightError:
            record = None
        if record is None:
            raise output.already_exists(task.destination)
        if record.source_digest != self._digest:
            why = f", and was made from another picture than {task.source}"
            raise output.already_exists(task.destination, why)
        if record.settings != self._settings:
            raise output.already_exists(task.destination, ", and was made with other settings")
        self._earlier = record
        return None if self._sidecars.missing() else self._result(record, ())

    def run(self, progress: Progress | None = None) -> Levelled:
        try:
            picture, record = self._read_and_estimate()
            record = self._earlier or record
            stop_if(self._cancelled)
            rest = 1 - _READING_SHARE
            scaled = progress and (lambda done: progress(_READING_SHARE + rest * done))
            job = Job(list(picture.notices), scaled, self._cancelled)
            self._write(picture, record, job)
        except MemoryError:
            raise UprightError(f"{self._task.source}: there is not enough memory for it.") from None
        if progress:
            progress(1.0)
        return self._result(record, tuple(dict.fromkeys(job.notices)))

    def _result(self, record: Record, notices: tuple[str, ...]) -> Levelled:
        task = self._task
        verdict = record.correction, record.uncertainty_deg, record.needs_review
        return Levelled(task.source, task.destination, *verdict, notices, bool(self._earlier))

    def _read(self) -> Picture:
        task = self._task
        stop_if(self._cancelled)
        picture = read_picture(Source.read(task.source, self._stamp), kind=task.kind)
        require_panorama(picture)
        if task.crop:
            return picture.with_crop(task.crop)
        if task.horizon is not None and picture.crop_is_guess:
            return picture.with_crop(strip_crop(picture.width, picture.height, task.horizon))
        return picture

    def _read_and_estimate(self) -> tuple[Picture, Record]:
        task = self._task
        is_estimated = task.correction is None
        if is_estimated:
            self._leveller.start_loading()
        picture = self._read()
        correction = replace(task.correction or Correction(), yaw_deg=self._yaw_deg)
        levelled = not self._options.metadata_only
        record = Record(self._digest, self._settings, correction, None, False, levelled)
        if not is_estimated:
            return picture, record
        if self._shared:
            found = self._shared.get()
        else:
            found = self._leveller.get(self._cancelled).estimate(picture, self._cancelled)
        if picture.crop_is_guess and found.crop.height == picture.crop.height:
            picture = replace(picture, crop=found.crop)
        record = replace(
            record,
            correction=replace(correction, tilt=found.tilt),
            uncertainty_deg=float(found.uncertainty_deg),
            needs_review=bool(found.needs_review),
        )
        return picture, record

    def _write(self, picture: Picture, record: Record, job: Job) -> None:
        task, options, correction = self._task, self._options, record.correction
        rotation = Rotation(
            picture, correction, options.width, options.interpolation, job.cancelled
        )
        if picture.crop_is_guess:
            how = "taken to be the middle" if record.uncertainty_deg is None else "estimated"
            job.notices.append(f"This strip has no tags, so the height of its horizon was {how}.")
        if picture.tags.levelled_here and task.correction is None:
            job.notices.append(
                "This is an earlier export, so it takes no estimated or shared tilt; "
                "give angles to change it."
            )

        def marked(metadata: Metadata) -> Metadata:
            return replace(metadata, xmp=record.written_to(metadata.xmp))

        def retagged(metadata: Metadata) -> Metadata:
            if options.metadata_only:
                posed = pose.with_tilt(metadata, correction.tilt, job.notices)
                return marked(export.placed(posed, picture))
            return marked(export.levelled_tags(metadata, rotation, job.notices))

        if self._earlier:
            self._sidecars.restore(retagged, job.notices)
            return
        with output.atomic_output(task.destination, overwrite=options.overwrite) as file:
            metadata = retagged(picture.metadata)
            if options.metadata_only:
                export.write_retagged(picture, metadata, file, job)
            else:
                export.write_levelled(rotation, metadata, file, self._format, options.quality, job)
            stop_if(job.cancelled)
            # Sidecars go first, so that a finished picture means a finished job.
            self._sidecars.carry(retagged, job.notices)


def _check(task: Task, options: ExportOptions, header: Header, format: Format) -> None:
    correction = task.correction or Correction()
    if not all(map(math.isfinite, (*correction.tilt.up, correction.yaw_deg, task.yaw_deg))):
        raise UprightError(f"{task.source}: the angles must be finite numbers.")
    if options.metadata_only and (task.yaw_deg or correction.yaw_deg):
        raise UprightError(f"{task.source}: a yaw moves pixels, so metadata alone cannot apply it.")
    if not options.metadata_only:
        scale = min(1, (options.width or header.width) / header.width)
        export.require_fit(
            task.source, round(header.width * scale), round(header.height * scale), format
        )
