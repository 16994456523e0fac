"""What is asked for one file, and how it ended. Every interface speaks in these."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path

from upright360.engine.errors import UprightError
from upright360.engine.files.ahead import ReadAhead
from upright360.engine.files.direction import Facing
from upright360.engine.files.options import ExportOptions
from upright360.engine.files.picture import Kind
from upright360.engine.files.source import Stamp
from upright360.engine.finish.faults.fault import Fault
from upright360.engine.finish.finishing import UNFINISHED, Finishing
from upright360.engine.jobs.brackets import ExposureSet
from upright360.engine.jobs.companion import Like
from upright360.engine.jobs.elevation import Elevation
from upright360.engine.sphere.projection import Crop
from upright360.engine.sphere.tilt import LEVEL, Correction
from upright360.engine.upright.estimate import Estimate, Outcome


@dataclass(frozen=True, slots=True)
class Task:
    source: Path
    destination: Path
    correction: Correction | None = None
    """None means as estimated."""
    crop: Crop | None = None
    kind: Kind | None = None
    yaw_deg: float | None = None
    """Added to the correction's own."""
    _: KW_ONLY
    named: bool = True
    """False for a file that was met in a folder: if it is a flat photo, it is only skipped."""
    span_deg: float | None = None
    """The width of a cylinder or a strip. Without a `kind`, it means a cylinder."""
    horizon: float | None = None
    """For a strip or a cylinder: the share of its height that lies above the horizon."""
    strip_top: float | None = None
    """For a strip without tags, in place of `horizon`: its top, from 0 at the zenith to 1."""
    finds_horizon: bool = False
    """Estimate such a strip's height even though the correction is given."""
    tolerance_deg: float | None = None
    """The largest uncertainty that passes unchecked. None is the estimate's own, usually 1°."""
    provisional: bool = False
    """The correction is given, but does not settle the estimate's doubt."""
    elevation: Elevation | None = None
    """Where the skyline matches this model, it is one more cue to the tilt."""
    north: bool = False
    """Put true north in the middle, by that match."""
    facing: Facing | None = None
    """Write this direction to the tags, in place of levelling."""
    finishing: Finishing = UNFINISHED
    like: Like | None = None
    """Take the rotation of an export, in place of any other."""
    options: ExportOptions | None = None
    """In place of the batch's. Tasks of one source share its decoding and its estimate."""
    estimate: Estimate | None = None
    """One that was made before, so that the job need not."""
    exposure_set: ExposureSet | None = None
    """The files that it shares its estimate with."""
    stamp: Stamp | None = None
    """Of the source when it was estimated or shown. If it has changed since, the task fails."""
    ahead: ReadAhead | None = None
    """The source, if its reading has begun."""
    replaces: Stamp = ()
    """The `stamp` of this task's own earlier result, which may be replaced while it still fits."""

    def __post_init__(self) -> None:
        for name in ("source", "destination"):
            object.__setattr__(self, name, Path(getattr(self, name)))
        if self.tolerance_deg is not None and not self.tolerance_deg > 0:
            raise UprightError("The tolerance must be more than 0°.")

    @property
    def total_yaw_deg(self) -> float:
        return (self.yaw_deg or 0.0) + (self.correction.yaw_deg if self.correction else 0.0)

    @property
    def takes_verdict(self) -> bool:
        """Whether the estimate says how sure the result is."""
        return self.facing is None and (self.correction is None or self.provisional)

    def correction_by(self, estimate: Estimate | None) -> Correction:
        """The rotation to apply: what was given, and the estimate for the rest."""
        found = Correction(estimate.tilt if estimate else LEVEL)
        return replace(self.correction or found, yaw_deg=self.total_yaw_deg)


@dataclass(frozen=True)
class Levelled:
    source: Path
    destination: Path
    correction: Correction
    uncertainty_deg: float | None
    """None unless the tilt was estimated."""
    needs_review: bool
    notices: tuple[str, ...] = ()
    """A sentence for each thing that could not be carried, and for the worst stitching fault."""
    already_done: bool = False
    """An earlier run wrote it, from the same source and settings."""
    stamp: Stamp = field(default=(), compare=False, repr=False)
    """Of the export and its sidecars as they were written, for `Task.replaces`; or empty."""
    stitch_faults: tuple[Fault, ...] | None = None
    """Worst first. None if the picture was not searched for them."""
    outcome: Outcome | None = None
    """None unless the tilt was estimated."""
    reason: str = ""
    """For the outcome, in one sentence."""


@dataclass(frozen=True)
class Failed:
    source: Path
    destination: Path
    message: str
    skipped: bool = False
    """A flat photo that was only met in a folder, which is no fault."""
