"""A JPEG's marker segments, and the metadata in them."""

from __future__ import annotations

import hashlib
import re
import struct
from dataclasses import dataclass
from typing import BinaryIO

from upright360.engine.files.codecs import read_exactly
from upright360.engine.files.metadata import blocks, exif
from upright360.engine.files.metadata.blocks import Extra, Metadata, Notices, costs_only
from upright360.engine.files.metadata.xmp import Xmp, parse_xmp

START, END = b"\xff\xd8", b"\xff\xd9"
APP0, APP1, APP2, APP13, APP14, COMMENT, SCAN = 0xE0, 0xE1, 0xE2, 0xED, 0xEE, 0xFE, 0xDA
MPF = b"MPF\0"
ISO_GAIN_MAP = b"urn:iso:std:iso:ts:21496:-1"
_XMP = b"http://ns.adobe.com/xap/1.0/\0"
_MORE_XMP = b"http://ns.adobe.com/xmp/extension/\0"
_ICC = b"ICC_PROFILE\0"
_PHOTOSHOP = b"Photoshop 3.0\0"
JFIF = b"JFIF\0"
_ROOM = 65_533
_XMP_ROOM = 65_502
_MORE_XMP_TAG = "xmpNote:HasExtendedXMP"
_MOST_SEGMENTS = 20_000
_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")  # neither stuffing, a restart nor padding
_AMONG_SCANS = {0xC4, 0xCC, SCAN, 0xDB, 0xDC, 0xDD, COMMENT, *range(APP0, APP0 + 16)}
_VIDEO = re.compile(rb"\0\0\0.ftyp", re.DOTALL)
_TIFF_MAGIC = (b"II*\0", b"MM\0*")


@dataclass(frozen=True)
class Segment:
    marker: int
    payload: bytes

    def to_bytes(self) -> bytes:
        return struct.pack(">BBH", 0xFF, self.marker, len(self.payload) + 2) + self.payload

    def is_a(self, marker: int, signature: bytes) -> bool:
        return self.marker == marker and self.payload.startswith(signature)

    @property
    def codes_pixels(self) -> bool:
        """Adobe's segment counts, since it says how the colours are coded."""
        return self.is_a(APP14, b"Adobe") or not (self.marker >> 4 == 0xE or self.marker == COMMENT)


def read_head(file: BinaryIO, at: int = 0) -> list[Segment]:
    """The segments up to the first scan's header. Leaves the file at the scan's data."""
    file.seek(at + len(START))
    segments: list[Segment] = []
    while len(segments) < _MOST_SEGMENTS:
        at = file.tell()
        marker = _MARKER.match(file.read(2))
        if marker is None:  # padding, or a length that was wrong: decoders skip to the next marker
            file.seek(at)
            if (marker := _MARKER.search(file.read(2 * _ROOM))) is None:
                raise EOFError
            file.seek(at + marker.end())
        size = int.from_bytes(read_exactly(file, 2)) - 2
        segments.append(Segment(marker[0][1], read_exactly(file, size)))
        if segments[-1].marker == SCAN:
            return segments
    raise ValueError("no scan")


def end_of_image(data: bytes, scan_at: int) -> tuple[int, bool]:
    """Where the image ends, and whether with its end marker, which some phones leave out."""
    at, stop = scan_at, len(data)
    while marker := _MARKER.search(data, at):
        if marker[0] == END:
            stop = marker.end()
            break
        at = marker.end() + int.from_bytes(data[marker.end() : marker.end() + 2])
        if marker[0][1] not in _AMONG_SCANS or not (
            marker[0][1] == SCAN or data[at : at + 1] == b"\xff"
        ):
            stop = marker.start()
            break
    if scan_at <= (trailer_at := _samsung_trailer(data)) < stop:
        return trailer_at, False
    if data.endswith(END, scan_at, stop):
        return stop, True
    video = _VIDEO.search(data, scan_at, stop + 8)
    return min(stop, video.start() if video else stop), False


def _samsung_trailer(data: bytes) -> int:
    """Where it starts, or -1. Its index comes last, and gives each record's distance back."""
    index_at = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    if not (data.endswith(b"SEFT") and index_at > 0 and data.startswith(b"SEFH", index_at)):
        return -1
    entries = range(index_at + 12, len(data) - 19, 12)
    return index_at - max(
        (int.from_bytes(data[at + 4 : at + 8], "little") for at in entries), default=0
    )


def read_metadata(segments: list[Segment], notices: Notices) -> Metadata:
    rest = [segment for segment in segments if not segment.codes_pixels]

    def take(marker: int, signature: bytes) -> list[bytes]:
        found = [s.payload[len(signature) :] for s in rest if s.is_a(marker, signature)]
        rest[:] = [segment for segment in rest if not segment.is_a(marker, signature)]
        return found

    first, *more = take(APP1, exif.PREFIX) or [b""]
    if any(part.startswith(_TIFF_MAGIC) for part in more):
        notices.append("A second EXIF block was left out.")
    block = first + b"".join(part for part in more if not part.startswith(_TIFF_MAGIC))
    xmp = _joined_xmp(take(APP1, _XMP), take(APP1, _MORE_XMP), notices)
    icc = _joined_icc(take(APP2, _ICC), notices)
    resources = blocks.checked_photoshop(b"".join(take(APP13, _PHOTOSHOP)), b"", notices)
    take(APP2, MPF)
    take(APP0, b"JFXX\0")  # a thumbnail
    jfif = [Segment(APP0, JFIF + part[:7] + b"\0\0") for part in take(APP0, JFIF)[:1]]
    extras = tuple(map(_extra, jfif + rest))
    return Metadata(blocks.checked_exif(block, notices), xmp, icc, resources, extras=extras)


def _extra(segment: Segment) -> Extra:
    if segment.marker == COMMENT:
        return _comment(segment.payload)
    is_gain_map = segment.is_a(APP2, ISO_GAIN_MAP)
    return Extra(_name(segment), segment, _dpi(segment), is_technical=is_gain_map)


def _comment(text: bytes) -> Extra:
    return Extra("comment", Segment(COMMENT, text[:_ROOM]), text=text, with_text=_comment)


def _dpi(segment: Segment) -> tuple[float, float] | None:
    if not segment.is_a(APP0, JFIF) or len(segment.payload) < 14:
        return None
    unit, across, down = struct.unpack_from(">BHH", segment.payload, 7)
    scale = {1: 1, 2: 2.54}.get(unit)
    return (across * scale, down * scale) if scale else None


def _name(segment: Segment) -> str:
    if segment.is_a(APP0, JFIF):
        return ""
    if segment.is_a(APP2, b"FPXR"):
        return blocks.PREVIEW
    if segment.is_a(APP0 + 11, b"JP"):
        return blocks.SIGNATURE
    if segment.is_a(APP0 + 6, b"GoPro\0"):
        return blocks.GOPRO
    return f"APP{segment.marker - APP0} segment"


def _joined_xmp(packets: list[bytes], chunks: list[bytes], notices: Notices) -> Xmp:
    xmp = Xmp()
    for packet in packets:
        with costs_only("XMP block", notices):
            xmp = parse_xmp(packet, xmp, notices)
    if chunks:
        with costs_only("extended XMP block", notices):
            key = (xmp.text(_MORE_XMP_TAG) or "").encode()
            ours = sorted(chunk[36:] for chunk in chunks if chunk[:32] == key)
            xmp = parse_xmp(b"".join(chunk[4:] for chunk in ours), xmp, notices)
    return xmp.without(_MORE_XMP_TAG)


def _joined_icc(chunks: list[bytes], notices: Notices) -> bytes:
    if chunks:
        with costs_only("ICC profile", notices):
            return blocks.whole_icc(b"".join(chunk[2:] for chunk in sorted(set(chunks))))
    return b""


def metadata_segments(metadata: Metadata, notices: Notices) -> list[Segment]:
    """In the order that JFIF, EXIF and XMP ask for."""
    extras = [extra.value for extra in metadata.extras]
    segments = [segment for segment in extras if segment.is_a(APP0, JFIF)]
    if block := _fitted_exif(metadata.exif, notices):
        segments.append(Segment(APP1, exif.PREFIX + block))
    if metadata.xmp.properties:
        segments += _xmp_segments(metadata.xmp)
    parts = _split(metadata.icc, _ROOM - len(_ICC) - 2)
    for number, part in enumerate(parts, 1):
        segments.append(Segment(APP2, _ICC + bytes([number, len(parts)]) + part))
    for part in _split(metadata.photoshop, _ROOM - len(_PHOTOSHOP)):
        segments.append(Segment(APP13, _PHOTOSHOP + part))
    return segments + [segment for segment in extras if not segment.is_a(APP0, JFIF)]


def _split(data: bytes, size: int) -> list[bytes]:
    return [data[at : at + size] for at in range(0, len(data), size)]


def _fitted_exif(block: bytes, notices: Notices) -> bytes:
    if len(block) <= exif.JPEG_LIMIT:
        return block
    with costs_only("EXIF block", notices):
        for lost, leave_out in (("thumbnail", ()), ("maker note", (exif.MAKER_NOTE,))):
            smaller = exif.Exif(block).compacted(frozenset(leave_out))
            if len(smaller) <= exif.JPEG_LIMIT:
                notices.append(f"The EXIF block is too large for JPEG, so it lost its {lost}.")
                return smaller
        notices.append("The EXIF block is too large for JPEG, so it was left out.")
    return b""


def _xmp_segments(xmp: Xmp) -> list[Segment]:
    """The largest properties move to extended XMP until the rest fit one segment."""
    packet = xmp.to_bytes()
    if len(packet) <= _XMP_ROOM:
        return [Segment(APP1, _XMP + packet)]
    sizes = {
        name: len(Xmp({name: value}, xmp.namespaces).to_bytes(wrapper=False))
        for name, value in xmp.properties.items()
    }
    staying, room = set(), _XMP_ROOM - 1000
    for name in sorted(sizes, key=lambda name: (not name.startswith("GPano:"), sizes[name])):
        if sizes[name] <= room:
            staying.add(name)
            room -= sizes[name]
    more = xmp.only(lambda name: name not in staying).to_bytes(wrapper=False)
    key = hashlib.md5(more, usedforsecurity=False).hexdigest().upper()
    packet = xmp.only(staying.__contains__).updated({_MORE_XMP_TAG: key}).to_bytes()
    size = 65_000
    heads = (key.encode() + struct.pack(">II", len(more), at) for at in range(0, len(more), size))
    chunks = zip(heads, _split(more, size), strict=True)
    return [Segment(APP1, _XMP + packet), *(Segment(APP1, _MORE_XMP + h + c) for h, c in chunks)]
