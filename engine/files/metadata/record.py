"""The mark that an export carries in its XMP: what it was made from, and how."""

from __future__ import annotations

from dataclasses import dataclass

from upright360.engine.files.metadata.xmp import Xmp
from upright360.engine.sphere.projection import WHOLE, Crop
from upright360.engine.sphere.tilt import Correction, Tilt

VERSION = 1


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
        if self.source_crop not in (None, WHOLE):
            values["SourceCrop"] = " ".join(map(str, vars(self.source_crop).values()))
        named = {f"upright360:{name}": value for name, value in values.items()}
        return xmp.without("upright360:").updated(named)


def is_levelled(xmp: Xmp) -> bool:
    return xmp.text("upright360:Levelled") == "True"


def read_record(xmp: Xmp) -> Record | None:
    """None if there is none, or it is of another version."""
    if xmp.number("upright360:Version") != VERSION:
        return None
    try:
        x, y, z, yaw_deg = map(float, (xmp.text("upright360:Correction") or "").split())
        crop = [float(part) for part in (xmp.text("upright360:SourceCrop") or "").split()]
    except ValueError:
        return None
    return Record(
        xmp.text("upright360:SourceSHA256") or "",
        xmp.text("upright360:Settings") or "",
        Correction(Tilt((x, y, z)), yaw_deg),
        xmp.number("upright360:UncertaintyDegrees"),
        xmp.text("upright360:NeedsReview") == "True",
        is_levelled(xmp),
        Crop(*crop) if len(crop) == 4 and 0 < crop[2] <= 1 and 0 < crop[3] <= 2 else None,
    )
