"""A picture in memory: its pixels, where they lie on the sphere, and its metadata."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

import numpy as np

from upright360.engine.files.display import display_copy
from upright360.engine.files.formats import Format
from upright360.engine.files.metadata.blocks import Metadata
from upright360.engine.files.storage import Layer, Storage
from upright360.engine.files.tags import Tags
from upright360.engine.sphere.projection import Crop


class Kind(StrEnum):
    SPHERE = "sphere"
    PARTIAL = "partial"
    STRIP = "strip"
    STEREO = "stereo"
    FLAT = "flat"


@dataclass(frozen=True, eq=False)
class Header:
    """What is known of a file without decoding it. Sizes are those of the upright picture."""

    path: Path
    width: int
    height: int
    orientation: int
    storage: Storage
    metadata: Metadata
    tags: Tags
    notices: tuple[str, ...]

    @property
    def format(self) -> Format:
        return self.storage.format

    @property
    def decoded_bytes(self) -> int:
        return self.width * self.height * self.storage.channels * self.storage.dtype.itemsize


@dataclass(frozen=True, eq=False)
class Picture:
    path: Path
    kind: Kind
    layers: tuple[Layer, ...]
    """Upright, and perhaps reduced. In a stereo picture each holds one eye above the other."""
    crop: Crop
    crop_is_guess: bool
    """True for a strip without tags, whose horizon may be anywhere."""
    header: Header
    encoded: bytes = field(default=b"", repr=False)
    """The file, if it was read as a `Source`: what is copied when only the tags change."""

    @property
    def width(self) -> int:
        """At full size, even when read reduced."""
        return self.header.width

    @property
    def height(self) -> int:
        """Of one eye, at full size."""
        return self.header.height // self.eye_count

    @property
    def eye_count(self) -> int:
        return 2 if self.kind is Kind.STEREO else 1

    @property
    def pixels(self) -> np.ndarray:
        """The first eye, (H, W, C), in the file's own depth and colours."""
        return self.eyes(self.layers[0].pixels)[0]

    @property
    def metadata(self) -> Metadata:
        return self.header.metadata

    @property
    def tags(self) -> Tags:
        return self.header.tags

    @property
    def notices(self) -> tuple[str, ...]:
        return self.header.notices

    def eyes(self, pixels: np.ndarray) -> list[np.ndarray]:
        """Views of each eye in an array that is laid out like this picture."""
        height = max(1, len(pixels) // self.eye_count)
        return [pixels[:height], pixels[-height:]][: self.eye_count]

    def with_crop(self, crop: Crop) -> Picture:
        """The same pixels, placed elsewhere. The placing no longer counts as a guess."""
        return replace(self, crop=crop, crop_is_guess=False)

    def display(self, max_width: int | None = None) -> np.ndarray:
        """The first eye as 8-bit sRGB (h, w, 3), covering `crop`. It may share memory."""
        premultiplied = self.header.storage.premultiplied
        return display_copy(self.pixels, self.metadata, premultiplied, max_width)


def strip_crop(width: int, height: int, horizon: float = 0.5) -> Crop:
    """Where a 360° strip lies if its horizon is this share of its height from the top."""
    whole = max(round(width / 2), height)
    top = min(max(round(whole / 2 - horizon * height), 0), whole - height)
    return Crop(0.0, top / whole, 1.0, height / whole)
