"""A logo for the nadir, read from any picture file."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from upright360.engine.errors import UprightError
from upright360.engine.files import colour
from upright360.engine.files.picture import Kind
from upright360.engine.files.read import AnyPath, read_header, read_picture
from upright360.engine.files.storage import colour_count, has_alpha
from upright360.engine.finish.blend import resized
from upright360.engine.finish.stored import Pixels
from upright360.engine.sphere.samples import from_working, full_scale, to_working

LONGEST_SIDE = 8192
_KEPT_SIDE = 2048


@dataclass(frozen=True)
class Logo:
    name: str
    pixels: Pixels

    @classmethod
    def read(cls, path: AnyPath) -> Logo:
        """Raises `UprightError` if the file is missing, huge, no picture or all transparent."""
        header = read_header(path)
        if max(header.width, header.height) > LONGEST_SIDE:
            raise UprightError(
                f"{path}: at {header.width}×{header.height} it is too large for a logo, "
                f"which may have {LONGEST_SIDE} pixels a side."
            )
        picture = read_picture(path, kind=Kind.FLAT)
        pixels = picture.pixels
        if header.storage.premultiplied and has_alpha(pixels):
            pixels = from_working(pixels.astype(np.float32), pixels.dtype, straight_alpha=True)
        to_srgb = colour.srgb_converter(pixels, picture.metadata, np.dtype("u1"))
        rgba = np.full((*pixels.shape[:2], 4), 255, np.uint8)
        rgba[..., :3] = to_srgb(pixels[..., : colour_count(pixels)])
        if has_alpha(pixels):
            opacity = colour.finite_float32(pixels[..., -1]) * (255 / full_scale(pixels.dtype))
            rgba[..., 3] = from_working(opacity, rgba.dtype)
        if rgba[..., 3].max() < 8:
            raise UprightError(
                f"{path}: this logo is wholly transparent, so it would hide nothing."
            )
        if (scale := _KEPT_SIDE / max(rgba.shape)) < 1:
            size = (max(1, round(side * scale)) for side in rgba.shape[1::-1])
            rgba = from_working(resized(to_working(rgba, True), *size), rgba.dtype, True)
        return cls(Path(path).name, Pixels.of(rgba=rgba))

    @property
    def rgba(self) -> np.ndarray:
        """8-bit sRGB, not multiplied by its alpha."""
        return self.pixels.arrays()["rgba"]
