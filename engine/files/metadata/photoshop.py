"""Photoshop's image resources, which hold the IPTC record and a thumbnail of their own."""

import struct

_IPTC = 0x0404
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
