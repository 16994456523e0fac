"""What follows a JPEG's main image: further JPEGs, indexed by MPF (CIPA DC-007), and trailers."""

from __future__ import annotations

import io
import struct
from collections.abc import Sequence
from contextlib import suppress
from xml.etree.ElementTree import Element, SubElement

from upright360.engine.files.codecs import jpeg_segments as segments
from upright360.engine.files.codecs import unless_padding
from upright360.engine.files.codecs.jpeg_segments import APP1, APP2, ISO_GAIN_MAP, MPF, Segment
from upright360.engine.files.metadata import ifd
from upright360.engine.files.metadata.blocks import Attachment
from upright360.engine.files.metadata.ifd import Field, IfdFile
from upright360.engine.files.metadata.xmp import Xmp

_GAIN_MAP_NAMES = (b"ns.adobe.com/hdr-gain-map", b"aux:hdrgainmap", b"ns.apple.com/HDRGainMap")
_VERSION, _COUNT, _ENTRIES = 0xB000, 0xB001, 0xB002
_PRIMARY, _HAS_DEPENDENTS, _IS_DEPENDENT, _REPRESENTATIVE = 0x030000, 1 << 31, 1 << 30, 1 << 29
_MOST_IMAGES = 64


def split_tail(head: list[Segment], tail: bytes) -> tuple[tuple[Attachment, ...], bytes]:
    """The further JPEGs in `tail`, and the rest of it.

    They are found by their own markers: editors often leave the index's offsets stale. One that
    follows other data counts only if the index gives its size, or it belongs to that data.
    """
    entries = _entries(head)[1:]
    found: list[Attachment] = []
    gaps = b""
    while (at := tail.find(segments.START + b"\xff")) >= 0 and len(found) < _MOST_IMAGES:
        file = io.BytesIO(tail)
        try:
            own_head = segments.read_head(file, at)
        except (ValueError, EOFError):
            break
        end, is_whole = segments.end_of_image(tail, file.tell())
        gap = unless_padding(tail[:at])
        flags, size, *_ = entries[len(found)] if len(found) < len(entries) else (0, 0)
        if not is_whole or (gap and size != end - at):
            break
        found.append(Attachment(tail[at:end], flags, any(map(_marks_gain_map, own_head))))
        gaps, tail = gaps + gap, tail[end:]
    return tuple(found), gaps + unless_padding(tail)


def _marks_gain_map(segment: Segment) -> bool:
    named = segment.marker == APP1 and any(name in segment.payload for name in _GAIN_MAP_NAMES)
    return named or segment.is_a(APP2, ISO_GAIN_MAP)


def _entries(head: list[Segment]) -> list[tuple[int, ...]]:
    """Of each image: its flags and type, size, offset, and two dependents."""
    for segment in head:
        if segment.is_a(APP2, MPF):
            with suppress(ValueError, KeyError, struct.error):
                file = IfdFile(io.BytesIO(segment.payload[len(MPF) :]))
                entries = file.data(file.first().fields[_ENTRIES])
                return list(struct.iter_unpack(file.order + "IIIHH", entries))
    return []


def index(attachments: Sequence[Attachment], at: int, main_size: int) -> Segment:
    """The MPF segment for offset `at` of a main image of `main_size` bytes, itself included."""
    dependents = [n for n, one in enumerate(attachments, 2) if one.attributes & _IS_DEPENDENT]
    flags = _PRIMARY | (_HAS_DEPENDENTS if dependents else 0)
    if dependents and not any(one.attributes & _REPRESENTATIVE for one in attachments):
        flags |= _REPRESENTATIVE  # of a picture and its previews, the one to show
    entries = struct.pack(">IIIHH", flags, main_size, 0, *[*dependents, 0, 0][:2])
    offset = max(main_size - (at + 4 + len(MPF)), 0)  # from the index's own TIFF header
    for attachment in attachments:
        entries += struct.pack(">IIIHH", attachment.attributes, len(attachment.data), offset, 0, 0)
        offset += len(attachment.data)
    file = IfdFile.blank(">")
    table_size = 2 + 3 * 12 + 4  # the directory goes first, since some readers assume so
    file.replace_first(
        {
            _VERSION: Field(ifd.UNDEFINED, 4, b"0100"),
            _COUNT: file.field(ifd.LONG, [len(attachments) + 1]),
            _ENTRIES: Field(ifd.UNDEFINED, len(entries), file.end + table_size),
        }
    )
    file.append(entries)
    return Segment(APP2, MPF + file.to_bytes())


def with_directory(xmp: Xmp, gain_map: Attachment) -> Xmp:
    """Ultra HDR lists its two images in XMP as well, with the second one's length."""
    directory = Element("Container:Directory")
    items = SubElement(directory, "rdf:Seq")
    for semantic, more in (("Primary", {}), ("GainMap", {"Item:Length": str(len(gain_map.data))})):
        item = SubElement(items, "rdf:li", {"rdf:parseType": "Resource"})
        fields = {"Item:Semantic": semantic, "Item:Mime": "image/jpeg", **more}
        SubElement(item, "Container:Item", fields)
    return xmp.updated({directory.tag: directory})
