"""How a file stores its pixels."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from upright360.engine.files.formats import Format

Span = tuple[int, int]
"""An offset in a file, and a length."""


class Unsupported(Exception):
    """A sound file that cannot be used. The message follows "FILE: " in a sentence."""


@dataclass(frozen=True)
class Storage:
    format: Format
    width: int
    height: int
    channels: int
    """Of all layers together."""
    dtype: np.dtype
    spans: tuple[Span, ...] = ()
    """Where the encoded pixels lie."""
    orientation: int | None = None
    """In EXIF's numbering, where the container has its own, which outranks EXIF's."""
    premultiplied: bool = False
    quality: int | None = None
    """None means lossless."""
    subsampling: str = "444"
    bits: int | None = None
    """Where the file has fewer than `dtype`. Pixels in memory always use its whole range."""
    compression: int | None = None
    """By the format's own numbering."""
    beside_pixels: tuple[str, ...] = ()
    """What else the file shows, which is lost when the pixels are encoded again."""


@dataclass(frozen=True, eq=False)
class Layer:
    """Pixels (H, W, C). A picture's first layer is grey or RGB, then perhaps alpha."""

    pixels: np.ndarray
    name: str = ""


def colour_count(pixels: np.ndarray) -> int:
    return 3 if pixels.shape[2] >= 3 else 1


def has_alpha(pixels: np.ndarray) -> bool:
    return pixels.shape[2] in (2, 4)
