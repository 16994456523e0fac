"""The one export job, behind the window, the commands and the API."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from upright360.engine.errors import CancelCheck, Progress, UprightError, stop_if
from upright360.engine.files import export, output
from upright360.engine.files.codecs import Feedback
from upright360.engine.files.formats import Format
from upright360.engine.files.inputs import Inputs
from upright360.engine.files.metadata.blocks import Metadata, Notices
from upright360.engine.files.metadata.record import Record, read_record
from upright360.engine.files.options import ExportOptions
from upright360.engine.files.picture import Header
from upright360.engine.files.scan import Paths, as_paths
from upright360.engine.files.sidecar import Retag, Sidecars, sidecars
from upright360.engine.finish.faults.fault import Fault
from upright360.engine.jobs import current, finishing, rendition
from upright360.engine.jobs.adjusted import StoredWork
from upright360.engine.jobs.footprint import memory_needed
from upright360.engine.jobs.loader import LazyLeveller
from upright360.engine.jobs.reading import Reading
from upright360.engine.jobs.rendition import Rendition
from upright360.engine.jobs.task import Levelled, Task
from upright360.engine.sphere.tilt import Correction
from upright360.engine.upright.estimate import Estimate, Outcome

_READING_SHARE = 0.2  # of the progress


@dataclass(frozen=True)
class Setup:
    """What all the files of a run share."""

    options: ExportOptions
    inputs: Inputs
    leveller: LazyLeveller
    stored: StoredWork | None = None
    cancelled: CancelCheck | None = None


def inputs_of(tasks: Sequence[Task], protected: Paths) -> Inputs:
    sources = dict.fromkeys(task.source for task in tasks)
    beside = (sidecar for path in sources for sidecar in sidecars(path))
    models = {task.like.export for task in tasks if task.like}
    return Inputs([*sources, *beside, *models, *as_paths(protected)])


class ExportJob:
    """The steps for one task. Making one refuses what the header shows cannot work."""

    def __init__(self, task: Task, reading: Reading, setup: Setup) -> None:
        self._task, self._reading, self._setup = task, reading, setup
        self._notices: Notices = []
        self._faults: tuple[Fault, ...] | None = None
        self._options = options = task.options or setup.options
        if task.facing:
            if options.format or options.width:
                self._notices.append("An ordinary photo keeps its format and size.")
            self._options = ExportOptions(overwrite=options.overwrite, metadata_only=True)
        if options.overwrite:
            setup.inputs.refuse(task.destination)
        self._format = export.output_format(reading.header, task.destination, self._options)
        _check(task, self._options, reading.header, self._format)
        self.memory_needed = memory_needed(
            reading.header, reading.file_size, self._format, self._options
        ) + finishing.memory_needed(task.finishing, reading.header)

    def run(self, progress: Progress | None = None) -> Levelled:
        try:
            result = self._run(progress)
        except MemoryError:
            raise UprightError(f"{self._task.source}: there is not enough memory for it.") from None
        if progress:
            progress(1.0)
        return result

    def _run(self, progress: Progress | None) -> Levelled:
        reading, setup = self._reading, self._setup
        reading.load(self._task.ahead)
        if setup.stored and not self._task.like:
            self._task = setup.stored.applied_to(self._task, reading.key, self._notices)
            _check(self._task, self._options, reading.header, self._format)
        task = self._task
        if reading.header.tags.levelled_here:
            task = self._task = replace(task, exposure_set=None)
        self._settings = current.settings_of(task, self._options, self._format, setup.leveller)
        earlier = self._earlier()
        if earlier and not self._sidecars(False).missing():
            reading.let_go()
            return self._result(earlier, already_done=True)
        rest = 1 - _READING_SHARE
        scaled = progress and (lambda done: progress(_READING_SHARE + rest * done))
        made, record = self._render(earlier, Feedback(self._notices, scaled, setup.cancelled))
        made = finishing.with_tags(made, self._task, record.correction, self._notices)
        reading.let_go()
        stop_if(setup.cancelled)

        def retag(metadata: Metadata) -> Metadata:
            metadata = made.retag(metadata)
            return replace(metadata, xmp=record.written_to(metadata.xmp))

        if earlier:
            self._sidecars(False).restore(retag, self._notices)
            return self._result(earlier, already_done=True)
        try:
            with output.atomic_output(
                task.destination,
                overwrite=self._may_replace(),
                like=reading.status,
                publishing=self._publishing(retag),
            ) as file:
                made.write(retag(made.metadata), file)
                stop_if(setup.cancelled)
        except output.AlreadyExists:
            if not (earlier := self._earlier()):  # another run may have done the same meanwhile
                raise
        return self._result(earlier or record, already_done=bool(earlier))

    def _earlier(self) -> Record | None:
        """The mark of the finished result, or None if the way is free. All else is a conflict."""
        task = self._task
        if self._options.overwrite or not output.exists(task.destination):
            return None
        try:
            return current.finished_record(task, self._reading, self._settings)
        except output.AlreadyExists:
            self._setup.inputs.refuse(task.destination)
            if not self._may_replace():
                raise
        return None

    def _may_replace(self) -> bool:
        return self._options.overwrite or current.is_untouched(self._task)

    def _sidecars(self, overwrite: bool) -> Sidecars:
        return Sidecars(
            self._reading.sidecars, self._task.destination, self._setup.inputs, overwrite
        )

    def _render(self, earlier: Record | None, feedback: Feedback) -> tuple[Rendition, Record]:
        task, options, reading = self._task, self._options, self._reading
        record = Record(reading.digest, self._settings, Correction(), None, False, False)
        if task.facing:
            picture = reading.picture(task)
            picture = picture if task.horizon is None else picture.with_horizon(task.horizon)
            feedback.notices.extend(picture.notices)
            if own := read_record(picture.metadata.xmp):  # a level export stays one
                record = replace(own, source_digest=reading.digest, settings=self._settings)
            return rendition.with_direction_tagged(picture, task.facing, feedback), record
        picture, estimate = reading.panorama(
            task, self._setup.leveller, feedback.notices, feedback.cancelled
        )
        feedback.notices[:0] = picture.notices
        near = task.correction_by(estimate).tilt
        skyline = reading.steps.matched(task, picture, near, feedback.notices, feedback.cancelled)
        estimate = estimate.with_cue(skyline) if estimate and skyline else estimate
        correction = task.like.applied if task.like else task.correction_by(estimate)
        if skyline and task.north:
            correction = replace(correction, yaw_deg=math.remainder(-skyline.heading_deg, 360))
            self._task = replace(task, finishing=replace(task.finishing, heading_deg=0.0))
        correction = reading.steps.squared(task, picture, correction, feedback.notices)
        is_level = not (options.metadata_only or (task.like and task.like.inverse))
        record = replace(record, correction=correction, levelled=is_level, source_crop=picture.crop)
        if estimate and task.takes_verdict:
            record = _with_verdict(record, estimate, task)
            if picture.tags.levelled_here and task.correction is None:
                feedback.notices.append(
                    "This is an earlier export, so it takes no estimated or shared tilt; "
                    "give angles to change it."
                )
        record = earlier or record
        wishes = options.check_stitching, self._setup.options.check_stitching, estimate is not None
        if next(wish for wish in wishes if wish is not None):
            findings = reading.stitching(picture, record.correction, feedback.notices)
            self._faults = findings.faults if findings.checked else None
        if options.metadata_only:
            return rendition.with_tilt_tagged(picture, record.correction.tilt, feedback), record
        rotation = reading.steps.rotation(
            task, picture, record.correction, options, feedback.cancelled
        )
        return rendition.levelled(rotation, options, self._format, feedback), record

    @contextmanager
    def _publishing(self, retag: Retag) -> Iterator[None]:
        """Around the moment when the picture takes its name: it and its sidecars stay a pair."""
        destination = self._task.destination
        with output.folder_lock(destination.parent):
            self._setup.inputs.refuse(destination)
            may_replace = self._may_replace()
            if output.exists(destination) and not may_replace:
                raise output.AlreadyExists(destination)
            with self._sidecars(may_replace).carried(retag, self._notices):
                yield
            self._written = current.export_stamp(destination)

    def _result(self, record: Record, already_done: bool) -> Levelled:
        task = self._task
        return Levelled(
            task.source,
            task.destination,
            record.correction,
            record.uncertainty_deg,
            record.needs_review,
            tuple(dict.fromkeys(self._notices)),
            already_done,
            # Someone may have worked on an earlier export, and a new stamp would hide that.
            task.replaces if already_done else self._written,
            stitch_faults=self._faults,
            outcome=next((one for one in Outcome if one == record.outcome), None),
            reason=record.reason,
        )


def _with_verdict(record: Record, estimate: Estimate, task: Task) -> Record:
    if task.tolerance_deg:
        estimate = estimate.with_tolerance(task.tolerance_deg)
    if task.correction and not estimate.needs_review:
        return record  # the tilt is the user's, and there is no doubt to keep
    return replace(
        record,
        uncertainty_deg=float(estimate.uncertainty_deg),
        needs_review=estimate.needs_review,
        outcome=estimate.outcome,
        reason=estimate.reason,
    )


def _check(task: Task, options: ExportOptions, header: Header, format: Format) -> None:
    finishing.check(task, options)
    numbers = [*task.correction_by(None).tilt.up, task.total_yaw_deg]
    numbers += [task.facing.heading_deg, *task.facing.tilt.up] if task.facing else []
    if not all(map(math.isfinite, numbers)):
        raise UprightError(f"{task.source}: the angles must be finite numbers.")
    if options.metadata_only and task.total_yaw_deg:
        raise UprightError(f"{task.source}: a yaw moves pixels, so metadata alone cannot apply it.")
    if not (options.metadata_only or task.finishing.is_flat):
        scale = min(1, (options.width or header.width) / header.width)
        export.require_fit(
            task.source, round(header.width * scale), round(header.height * scale), format
        )
