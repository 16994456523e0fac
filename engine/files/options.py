"""What a user can ask of an export."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from upright360.engine.errors import UprightError
from upright360.engine.files.formats import WRITABLE, Format

if TYPE_CHECKING:
    from upright360.engine.sphere.resample import Interpolation

LEAST_WIDTH = 16


@dataclass(frozen=True)
class ExportOptions:
    """None means as the source came."""

    format: Format | None = None
    quality: int | None = None
    """From 1 to 100, for JPEG, WebP and AVIF."""
    width: int | None = None
    """The greatest width; a picture is never enlarged."""
    interpolation: Interpolation | None = None
    """None is cubic, or linear for float pixels."""
    overwrite: bool = False
    metadata_only: bool = False
    """Write the tilt to the pose tags, and leave the pixels alone."""
    check_stitching: bool | None = None
    """Search for stitching faults. None does so if the picture's tilt was estimated."""

    def __post_init__(self) -> None:
        if self.format is not None:
            if self.format not in WRITABLE:
                raise UprightError(f"The format must be one of {', '.join(WRITABLE)}.")
            object.__setattr__(self, "format", Format(self.format))
        if self.quality is not None and not 1 <= self.quality <= 100:
            raise UprightError("The quality must be from 1 to 100.")
        if self.width is not None and self.width < LEAST_WIDTH:
            raise UprightError(f"The width must be at least {LEAST_WIDTH} pixels.")
        if self.interpolation not in (None, "nearest", "linear", "cubic", "lanczos"):
            raise UprightError("The interpolation must be nearest, linear, cubic or lanczos.")
        if self.metadata_only and (self.format or self.quality or self.width or self.interpolation):
            raise UprightError(
                "Writing only metadata leaves the pixels alone, "
                "so it takes no format, quality, width or interpolation."
            )
