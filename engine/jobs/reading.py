"""A source as its exports see it: read once, decoded once and estimated once."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from pathlib import Path

from upright360.engine.errors import CancelCheck, stop_if
from upright360.engine.files.ahead import ReadAhead
from upright360.engine.files.metadata.blocks import Notices
from upright360.engine.files.picture import Kind, Picture
from upright360.engine.files.read import pixel_key, read_header, read_picture, require_panorama
from upright360.engine.files.sidecar import read_sidecars
from upright360.engine.files.source import SourceFile, Stamp, stamp_of
from upright360.engine.finish.faults.fault import Findings
from upright360.engine.jobs.finishing import Steps
from upright360.engine.jobs.loader import LazyLeveller
from upright360.engine.jobs.task import Task
from upright360.engine.sphere.projection import Crop
from upright360.engine.sphere.tilt import Correction
from upright360.engine.upright.estimate import Estimate


class Reading:
    """Making one reads only the header, which tells how much memory the rest will take."""

    def __init__(self, path: Path, stamp: Stamp | None, exports: int = 1) -> None:
        self._stamp = stamp or stamp_of(path)
        self.header = read_header(path)
        self.file_size = (self._stamp or (0,))[0]
        self._exports_left = exports
        self.steps = Steps()
        self._source: SourceFile | None = None
        self._pictures: dict[tuple[Kind | None, float | None], Picture] = {}
        self._findings: dict[tuple[Kind, Crop], Findings] = {}
        self._estimates: dict[tuple[Kind, Crop], Estimate] = {}

    def load(self, ahead: ReadAhead | None = None) -> None:
        if self._source is None:
            if ahead and ahead.stamp == self._stamp and (early := ahead.take()):
                self._source, self._pictures[None, None] = early
            else:
                self._source = SourceFile.read(self.header.path, self._stamp)
            self.sidecars = read_sidecars(self.header.path)
            self.digest = self._source.digest()
            self.status = self._source.status

    @property
    def data(self) -> bytes:
        """The file; empty once the last export has let go."""
        return self._source.data if self._source else b""

    @cached_property
    def key(self) -> str:
        assert self._source
        return pixel_key(self._source)

    def picture(self, task: Task) -> Picture:
        assert self._source
        how = task.kind, task.span_deg
        if how not in self._pictures:
            picture = read_picture(self._source, kind=task.kind, span_deg=task.span_deg)
            self._pictures = {how: picture}
        return self._pictures[how]

    def panorama(
        self, task: Task, leveller: LazyLeveller, notices: Notices, cancelled: CancelCheck | None
    ) -> tuple[Picture, Estimate | None]:
        """The picture in its place on the sphere, and the estimate if the task has use for one."""
        if task.like:
            return task.like.placed(self.picture(replace(task, kind=Kind.FLAT))), None
        if task.takes_verdict and task.estimate is None:
            leveller.start_loading()
        picture = self.picture(task)
        require_panorama(picture)
        picture, estimate = _placed(picture, task), task.estimate
        if task.finishing.has_patch:
            from upright360.engine.finish.finisher import require_nadir

            require_nadir(picture, task.finishing)
        stop_if(cancelled)
        is_wanted = task.takes_verdict or (task.finds_horizon and picture.crop_is_guess)
        if estimate is None and is_wanted:
            estimate = self._estimate(picture, task, leveller, cancelled)
        if picture.crop_is_guess:
            how = "guessed from its shape"
            if estimate and estimate.crop.height == picture.crop.height:
                picture, how = replace(picture, crop=estimate.crop), "estimated"
            notices.append(
                f"No tag places this strip, so the height of its horizon was {how}; "
                "--horizon sets it, and --kind cylinder is for a cylindrical one."
            )
        return picture, estimate

    def _estimate(
        self, picture: Picture, task: Task, leveller: LazyLeveller, cancelled: CancelCheck | None
    ) -> Estimate:
        if task.exposure_set and not picture.tags.levelled_here:
            return task.exposure_set.estimate(
                leveller.get(cancelled), task.kind, task.span_deg, cancelled
            )
        if (how := (picture.kind, picture.crop)) not in self._estimates:
            self._estimates[how] = leveller.get(cancelled).estimate(picture, cancelled)
        return self._estimates[how]

    def stitching(self, picture: Picture, correction: Correction, notices: Notices) -> Findings:
        """Searched, and told of, once for all its exports."""
        from upright360.engine.finish.faults.find import stitch_faults

        if (how := (picture.kind, picture.crop)) not in self._findings:
            self._findings[how] = found = stitch_faults(picture)
            if found.faults:
                notices.append(found.notice(correction))
        return self._findings[how]

    def let_go(self) -> None:
        """An export has what it needs. After the last, the memory is the export's to free."""
        self._exports_left -= 1
        if not self._exports_left:
            self._source, self._pictures, self.steps = None, {}, Steps()


def _placed(picture: Picture, task: Task) -> Picture:
    if task.crop:
        return picture.with_crop(task.crop)
    if task.horizon is not None:
        return picture.with_horizon(task.horizon)
    if task.strip_top is not None and picture.crop_is_guess:
        return picture.with_crop(replace(picture.crop, top=task.strip_top))
    return picture
