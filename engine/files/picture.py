"""A picture in memory: its pixels, where they lie on the sphere, and its metadata."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

import numpy as np

from upright360.engine.files.display import display_copy, on_equirect
from upright360.engine.files.formats import Format
from upright360.engine.files.metadata.blocks import Metadata
from upright360.engine.files.metadata.gpano import nearly
from upright360.engine.files.storage import Layer, Storage
from upright360.engine.files.tags import Tags
from upright360.engine.sphere.projection import Crop, Cylinder, Equirect, Panoramic


class Kind(StrEnum):
    SPHERE = "sphere"
    PARTIAL = "partial"
    STRIP = "strip"
    STEREO = "stereo"
    STEREO_SBS = "stereo-sbs"
    VR180 = "vr180"
    CYLINDER = "cylinder"
    FLAT = "flat"

    @property
    def eyes(self) -> tuple[int, int]:
        """How many eyes lie across the file, and how many down."""
        if self in (Kind.STEREO_SBS, Kind.VR180):
            return 2, 1
        return (1, 2) if self is Kind.STEREO else (1, 1)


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
    """Upright, and perhaps reduced. In a stereo picture each holds both eyes."""
    crop: Crop
    """The longitudes and latitudes that one eye covers."""
    crop_is_guess: bool
    """True for a strip without tags, whose horizon may be anywhere."""
    header: Header
    span_is_guess: bool = False
    """True for a sweep without tags, whose width in degrees was reckoned from its lens."""
    doubts: tuple[str, ...] = ()
    """A clause for each guess at its kind. The notices have them too, with the remedy."""
    encoded: bytes = field(default=b"", repr=False)
    """The file, if it was read as a `SourceFile`: what is copied when only the tags change."""

    @property
    def width(self) -> int:
        """Of one eye, at full size, even when read reduced."""
        return max(1, self.header.width // self.kind.eyes[0])

    @property
    def height(self) -> int:
        """Of one eye, at full size."""
        return max(1, self.header.height // self.kind.eyes[1])

    @property
    def grid(self) -> Panoramic:
        """How one eye's pixels lie on the sphere, at full size."""
        projection = Cylinder if self.kind is Kind.CYLINDER else Equirect
        return projection(self.width, self.height, self.crop)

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
        across, down = self.kind.eyes
        height, width = max(1, len(pixels) // down), max(1, pixels.shape[1] // across)
        return [pixels[:height, :width], pixels[-height:, -width:]][: across * down]

    def file_size(self, eye: Panoramic) -> tuple[int, int]:
        """The width and height of a file that holds this picture's eyes, each on that grid."""
        across, down = self.kind.eyes
        return eye.width * across, eye.height * down

    def with_crop(self, crop: Crop) -> Picture:
        """The same pixels, placed elsewhere. The placing no longer counts as a guess."""
        return replace(self, crop=crop, crop_is_guess=False)

    def with_horizon(self, horizon: float) -> Picture:
        """A strip or a cylinder with this share of its height above the horizon.

        Any other kind stays where it is, and gains a notice that says so.
        """
        crop = self.crop
        if self.kind is Kind.CYLINDER:
            placed = Cylinder.of(self.width, self.height, crop.width * 360, horizon, crop.left)
            return self.with_crop(placed.crop)
        if self.kind is not Kind.STRIP:
            unused = (
                "The height given for the horizon was not used, as its tags or shape place it; "
                "add --kind strip to overrule them."
            )
            return replace(self, header=replace(self.header, notices=(*self.notices, unused)))
        rows = self.height / crop.height
        return self.with_crop(replace(crop, top=round(rows / 2 - horizon * self.height) / rows))

    def display(self, max_width: int | None = None, stops: float = 0.0) -> np.ndarray:
        """The first eye as 8-bit sRGB (h, w, 3). It may share memory.

        Every kind of panorama comes as equirectangular pixels that cover `crop`. An HDR picture
        is exposed for its middle tones, and then by `stops` more.
        """
        premultiplied = self.header.storage.premultiplied
        pixels = display_copy(self.pixels, self.metadata, premultiplied, max_width, stops)
        return pixels if self.kind is Kind.FLAT else on_equirect(pixels, self.grid)


def strip_crop(width: int, height: int, horizon: float = 0.5) -> Crop:
    """Where a 360° strip lies if its horizon is this share of its height from the top.

    It is held between the poles. One that is too tall for that has padding beyond them.
    """
    whole = height if nearly(width, 2 * height) else max(1, round(width / 2))
    highest, lowest = sorted((0, whole - height))
    top = min(max(round(whole / 2 - horizon * height), highest), lowest)
    return Crop(0.0, top / whole, 1.0, height / whole)
