"""The mark that an export carries in its XMP: what it was made from, and how."""

from __future__ import annotations

from dataclasses import dataclass, replace

from upright360.engine.files.metadata.xmp import Xmp
from upright360.engine.sphere.projection import WHOLE, Crop
from upright360.engine.sphere.tilt import LEVEL, Correction, Tilt

VERSION = 2


@dataclass(frozen=True)
class Record:
    source_digest: str
    settings: str
    correction: Correction
    uncertainty_deg: float | None
    needs_review: bool
    levelled: bool
    """False if only the pose tags were written."""
    source_crop: Crop | None = None
    """What the source covers of the sphere, if that is not all of it."""
    outcome: str = ""
    """The estimate's, like `reason`; empty if the tilt was given."""
    reason: str = ""

    def written_to(self, xmp: Xmp) -> Xmp:
        values: dict[str, str | float] = {
            "Version": VERSION,
            "Levelled": self.levelled,
            "SourceSHA256": self.source_digest,
            "Settings": self.settings,
            "Correction": " ".join(map(str, (*self.correction.tilt.up, self.correction.yaw_deg))),
            "NeedsReview": self.needs_review,
        }
        if self.uncertainty_deg is not None:
            values["UncertaintyDegrees"] = float(self.uncertainty_deg)
        if self.outcome:
            values |= {"Outcome": self.outcome, "Reason": self.reason}
        if self.source_crop not in (None, WHOLE):
            values["SourceCrop"] = " ".join(map(str, vars(self.source_crop).values()))
        named = {f"upright360:{name}": value for name, value in values.items()}
        return xmp.without("upright360:").updated(named)


def is_levelled(xmp: Xmp) -> bool:
    return xmp.text("upright360:Levelled") == "True"


def read_record(xmp: Xmp) -> Record | None:
    """None if there is none, or a later release wrote it."""
    if (version := xmp.number("upright360:Version")) not in (1, VERSION):
        return None
    try:
        x, y, z, yaw_deg = map(float, (xmp.text("upright360:Correction") or "").split())
        crop = [float(part) for part in (xmp.text("upright360:SourceCrop") or "").split()]
    except ValueError:
        return None
    record = Record(
        xmp.text("upright360:SourceSHA256") or "",
        xmp.text("upright360:Settings") or "",
        Correction(Tilt((x, y, z)), yaw_deg),
        xmp.number("upright360:UncertaintyDegrees"),
        xmp.text("upright360:NeedsReview") == "True",
        is_levelled(xmp),
        Crop(*crop) if len(crop) == 4 and 0 < crop[2] <= 1 and 0 < crop[3] <= 2 else None,
        xmp.text("upright360:Outcome") or "",
        xmp.text("upright360:Reason") or "",
    )
    return _with_outcome(record) if version == 1 else record


def _with_outcome(record: Record) -> Record:
    """Version 1 has none, and did not tell a picture measured as level from one left as shot."""
    if record.uncertainty_deg is None:
        return record
    passed = "left" if record.correction.tilt == LEVEL else "levelled"
    reason = "An earlier release exported it, and recorded no reason."
    return replace(record, outcome="check" if record.needs_review else passed, reason=reason)
