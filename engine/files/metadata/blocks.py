"""Everything in a file besides its pixels."""

from __future__ import annotations

import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from upright360.engine.files.metadata import exif, photoshop
from upright360.engine.files.metadata.xmp import Xmp, parse_xmp

Notices = list[str]
"""Sentences for the user about what could not be read or carried."""

# Names of extras that stop being true when the file changes.
PREVIEW = "preview of the old picture"
SIGNATURE = "Content Credentials signature"

GOPRO = "GoPro's records (GPMF)"


@dataclass(frozen=True)
class Extra:
    """A record that only the file's own format can hold."""

    name: str
    """For the user, should it be lost; empty if that would not be worth a word."""
    value: Any
    dpi: tuple[float, float] | None = None
    """Across and down, if this record says how large to print."""
    text: bytes = b""
    with_text: Callable[[bytes], Extra] | None = None
    """If it is free text: makes the same record with other text."""
    is_technical: bool = False
    """It says only how to show the pixels, as do all that have no name."""


@dataclass(frozen=True)
class Attachment:
    """A further JPEG that follows the main one."""

    data: bytes
    attributes: int
    """Its flags and type, as the MPF index has them."""
    is_gain_map: bool


@dataclass(frozen=True, eq=False)
class Metadata:
    exif: bytes = b""
    xmp: Xmp = field(default_factory=Xmp)
    icc: bytes = b""
    photoshop: bytes = b""
    cicp: tuple[int, int] | None = None
    """Colour primaries and transfer curve, by their numbers in ITU-T H.273."""
    chromaticities: tuple[float, ...] | None = None
    """x and y of red, green, blue and white."""
    extras: tuple[Extra, ...] = ()
    attachments: tuple[Attachment, ...] = ()
    trailer: bytes = b""
    exposure: tuple[float, ...] | None = None
    """What the light was multiplied by, to give each channel's values."""
    is_complete: bool = False
    """An output may hold nothing else of its source's, such as the tags of a further page."""


@contextmanager
def costs_only(block: str, notices: Notices) -> Iterator[None]:
    """Damage inside the `with` costs that block and never the picture."""
    try:
        yield
    except (ValueError, struct.error, zlib.error):
        notices.append(f"The {block} is damaged, so it was left out.")


def edit_exif(metadata: Metadata, edit: Callable[[exif.Exif], None], notices: Notices) -> Metadata:
    block = b""
    if metadata.exif:
        with costs_only("EXIF block", notices):
            parsed = exif.Exif(metadata.exif)
            edit(parsed)
            # Read it again: damaged offsets can make one field lie over another.
            block = exif.Exif(parsed.file.to_bytes()).file.to_bytes()
    return replace(metadata, exif=block)


def checked_exif(block: bytes, notices: Notices) -> bytes:
    block = block.removeprefix(exif.PREFIX)
    if block:
        with costs_only("EXIF block", notices):
            notices += [
                f"The EXIF block's {part} part is damaged." for part in exif.Exif(block).damaged
            ]
            return block
    return b""


def checked_xmp(packet: bytes, notices: Notices) -> Xmp:
    if packet:
        with costs_only("XMP block", notices):
            return parse_xmp(packet, notices=notices)
    return Xmp()


def checked_photoshop(block: bytes, iptc: bytes, notices: Notices) -> bytes:
    """One block with the resources and, if it was stored apart, the IPTC record."""
    kept = b""
    with costs_only("IPTC block", notices):
        kept = photoshop.without_stale_copies(block)
    return photoshop.with_iptc(kept, iptc) if iptc else kept


def whole_icc(profile: bytes) -> bytes:
    """A profile's content is its maker's business, but one that is cut short raises ValueError."""
    if profile[36:40] == b"acsp" and int.from_bytes(profile[:4]) > len(profile):
        raise ValueError("cut short")
    return profile
