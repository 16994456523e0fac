"""Photoshop's image resources, which hold the IPTC record and a thumbnail of their own."""

import struct
from collections.abc import Callable

from upright360.engine.files.metadata.text import as_text

_IPTC, _IPTC_DIGEST = 0x0404, 0x0425
# The content's location code and name, city, sublocation, province, and country code and name.
_IPTC_PLACES = {(2, number) for number in (26, 27, 90, 92, 95, 100, 101)}
_THUMBNAILS = (0x0409, 0x040C)
_COPIES = (0x0422, 0x0423, 0x0424)  # of EXIF and XMP, which would keep the old tilt


def _resources(block: bytes) -> list[tuple[int, bytes, bytes]]:
    """The number, the value and the whole record of each. Damage raises ValueError."""
    found, at = [], 0
    block = block + bytes(len(block) % 2)
    padding_at = len(block.rstrip(b"\0"))
    while at < padding_at:
        signature, number, name_size = struct.unpack_from(">4sHB", block, at)
        start = at + 6 + (name_size + 2) // 2 * 2 + 4
        (size,) = struct.unpack_from(">I", block, start - 4)
        end = start + size + size % 2
        if not signature.isalnum() or end > len(block):
            raise ValueError("not an image resource")
        found.append((number, block[start : start + size], block[at:end]))
        at = end
    return found


def without_stale_copies(block: bytes) -> bytes:
    stale = _THUMBNAILS + _COPIES
    return b"".join(record for number, _, record in _resources(block) if number not in stale)


def iptc_of(block: bytes) -> bytes:
    return next((value for number, value, _ in _resources(block) if number == _IPTC), b"")


def without_iptc(block: bytes) -> bytes:
    return b"".join(record for number, _, record in _resources(block) if number != _IPTC)


def with_iptc(block: bytes, iptc: bytes) -> bytes:
    head = struct.pack(">4sHHI", b"8BIM", _IPTC, 0, len(iptc))
    return without_iptc(block) + head + iptc + bytes(len(iptc) % 2)


def without_places(block: bytes, edit: Callable[[str], str]) -> bytes:
    """`edit` sees each text that stays. Damage raises ValueError."""
    iptc, kept, at = iptc_of(block), b"", 0
    while iptc[at : at + 1] == b"\x1c":
        record, number, size = struct.unpack_from(">BBH", iptc, at + 1)
        if size >> 15:
            raise ValueError("only objects, and no text, have an extended length")
        value = iptc[at + 5 : at + 5 + size]
        if (text := edit(as_text(value))) != as_text(value):
            value = text.encode()[: 2**15 - 1]
        if (record, number) not in _IPTC_PLACES and (value or not size):
            kept += iptc[at : at + 3] + len(value).to_bytes(2) + value
        at += 5 + size
    if kept == iptc:
        return block
    rest = b"".join(record for number, _, record in _resources(block) if number != _IPTC_DIGEST)
    return with_iptc(rest, kept)
