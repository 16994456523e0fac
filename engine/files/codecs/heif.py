"""AVIF through libavif, and HEIC through libheif."""

from __future__ import annotations

import io
import re
import struct
from dataclasses import replace
from typing import BinaryIO

import cv2
import imagecodecs
import numpy as np

from upright360.engine.files.codecs import Feedback, read_span, unless_padding
from upright360.engine.files.codecs.heif_items import (
    Container,
    Item,
    Property,
    outer_boxes,
    read_container,
    write_container,
)
from upright360.engine.files.formats import Format
from upright360.engine.files.metadata import blocks, exif
from upright360.engine.files.metadata.blocks import Extra, Metadata, Notices, costs_only
from upright360.engine.files.storage import Layer, Span, Storage
from upright360.engine.sphere.samples import rescaled

_HEIC_PIXELS = (b"hvc1", b"grid", b"iovl", b"iden")
_XMP_TYPE = b"\0application/rdf+xml\0"
_ALPHA_NAMES = (b"auxiliary:alpha", b"auxid:1")
_HDR_PROPERTIES = (b"clli", b"mdcv", b"cclv", b"amve")
_OF_MAPS = ("hdrgm:", "HDRGainMap:", "apdi:", "depthData:", "semanticSegmentationMatte:")
_CREDENTIALS = bytes.fromhex("d8fec3d61b0e483c92975828877ec481")
_EXIF_HEAD = len(exif.PREFIX).to_bytes(4) + exif.PREFIX  # Android reads no other
_UNSPECIFIED, _IDENTITY_MATRIX = 2, 0
_PLAIN_COLOURS = [(primaries, transfer) for primaries in (1, 2) for transfer in (2, 13)]
# EXIF's number, by quarter turns anticlockwise, then no mirror, top to bottom, or left to right.
_ORIENTATIONS = ((1, 4, 2), (8, 5, 7), (3, 2, 4), (6, 7, 5))


def _is_tags(item: Item, primary: int) -> bool:
    is_xmp = item.kind == b"mime" and _XMP_TYPE[:-1] in item.description
    return (is_xmp or item.kind == b"Exif") and primary in (item.targets(b"cdsc") or [primary])


def _is_alpha(item: Item) -> bool:
    return any(name in (item.find(b"auxC") or b"") for name in _ALPHA_NAMES)


def inspect(file: BinaryIO, notices: Notices) -> tuple[Storage, Metadata]:
    container = read_container(file)
    image = container.items[container.primary]
    tags = {}
    for item in container.items.values():
        if _is_tags(item, container.primary):
            tags[item.kind] = item.read(file)
    block = tags.get(b"Exif", b"")
    profile = image.find(b"colr", b"prof") or image.find(b"colr", b"rICC") or b""
    cicp = None
    with costs_only("colour description", notices):
        if nclx := image.find(b"colr", b"nclx"):
            cicp = struct.unpack_from(">HH", nclx, 4)
    hdr = (one for one in image.properties if one.kind in _HDR_PROPERTIES)
    extras = [Extra("HDR brightness description", one, is_technical=True) for one in hdr]
    if any(_is_signature(file, *box) for box in outer_boxes(file)):
        extras.append(Extra(blocks.SIGNATURE, None))
    return _storage(file, container), Metadata(
        blocks.checked_exif(block[len(_exif_head(block)) :], notices),
        blocks.checked_xmp(tags.get(b"mime", b""), notices),
        profile[4:],
        cicp=None if cicp in _PLAIN_COLOURS or max(cicp or [0]) > 255 else cicp,
        extras=tuple(extras),
    )


def _exif_head(item: bytes) -> bytes:
    return item[: 4 + int.from_bytes(item[:4])]


def _is_signature(file: BinaryIO, kind: bytes, span: Span) -> bool:
    return kind == b"uuid" and _CREDENTIALS in read_span(file, (span[0], min(span[1], 32)))


def _trailer(file: BinaryIO) -> bytes:
    """A motion photo's clip and makers' records. A sequence's index would not survive a move."""
    boxes = (
        box for box in outer_boxes(file) if box[0] != b"moov" and not _is_signature(file, *box)
    )
    return unless_padding(b"".join(read_span(file, span) for _, span in boxes))


def _shown(image: Item) -> tuple[int, int, int, int]:
    """The left, top, width and height of the coded pixels that belong to the picture."""
    width, height = struct.unpack(">4xII", image.find(b"ispe") or b"")
    if not (aperture := image.find(b"clap")):
        return 0, 0, width, height
    parts = struct.unpack_from(">4IiIiI", aperture)
    across, down, right, lower = (
        top / bottom for top, bottom in zip(parts[::2], parts[1::2], strict=True)
    )
    across, down = min(int(across), width), min(int(down), height)
    left = min(max(int((width - across) / 2 + right), 0), width - across)
    return left, min(max(int((height - down) / 2 + lower), 0), height - down), across, down


def _storage(file: BinaryIO, container: Container) -> Storage:
    items, image = container.items, container.items[container.primary]
    coded = [items[number] for number in image.targets(b"dimg")] or [image]
    *_, width, height = _shown(image)
    turns, mirror = image.find(b"irot") or b"\0", image.find(b"imir")
    orientation = _ORIENTATIONS[turns[0] & 3][1 + (mirror[0] & 1) if mirror else 0]
    helpers = [item for item in items.values() if item.targets(b"auxl")]
    beside = ["gain map"] * any(item.kind == b"tmap" for item in items.values())
    beside += ["depth or gain map"] * (not all(map(_is_alpha, helpers)))
    beside += ["animation"] * any(kind == b"moov" for kind, _ in outer_boxes(file))
    beside += [blocks.PREVIEW] * any(item.targets(b"thmb") for item in items.values())
    format = Format.of_content(read_span(file, (0, 64))) or Format.AVIF
    if format is Format.AVIF:
        flags = (coded[0].find(b"av1C") or b"")[2]
        bits = 12 if flags & 0x20 else 10 if flags & 0x40 else 8
        colours = 1 if flags & 0x10 else 3
        subsampling = "420" if flags & 4 else "422" if flags & 8 else "444"
    else:
        bits, colours, subsampling = 8 + ((coded[0].find(b"hvcC") or b"")[17] & 7), 3, "420"
        # libheif turns the pixels itself.
        width, height, orientation = (height, width, 1) if orientation > 4 else (width, height, 1)
    nclx = image.find(b"colr", b"nclx") or b""
    return Storage(
        format,
        width,
        height,
        colours + any(map(_is_alpha, helpers)),
        np.dtype("u2" if bits > 8 else "u1"),
        tuple(part for item in coded for part in item.content if isinstance(part, tuple)),
        orientation,
        premultiplied=format is Format.HEIC and bool(image.targets(b"prem")),  # libavif undoes it
        quality=None if nclx[8:10] == _IDENTITY_MATRIX.to_bytes(2) else Format.AVIF.usual_quality,
        subsampling=subsampling,
        bits=bits if bits > 8 else None,
        beside_pixels=tuple(beside),
    )


def decode(
    file: BinaryIO, storage: Storage, metadata: Metadata, min_width: int, notices: Notices
) -> tuple[list[Layer], Metadata]:
    complete = replace(metadata, trailer=_trailer(file))
    if storage.format is Format.HEIC:
        return [Layer(_decode_heic(file))], complete
    plain = io.BytesIO()  # libavif refuses the picture if its EXIF is damaged
    retag(file, plain, replace(metadata, exif=b"", extras=()), Feedback())
    pixels = imagecodecs.avif_decode(plain.getvalue(), 0, numthreads=cv2.getNumThreads())
    container = read_container(file)
    left, top, width, height = _shown(container.items[container.primary])
    pixels = np.ascontiguousarray(np.atleast_3d(pixels)[top : top + height, left : left + width])
    return [Layer(rescaled(pixels, storage.bits, 16) if storage.bits else pixels)], complete


def _decode_heic(file: BinaryIO) -> np.ndarray:
    import pi_heif

    # The library crashes on damaged tag items, so it sees only those that hold pixels.
    container, plain = read_container(file), io.BytesIO()
    container.items = {n: item for n, item in container.items.items() if item.kind in _HEIC_PIXELS}
    write_container(container, file, plain)
    image = pi_heif.open_heif(io.BytesIO(plain.getvalue()), convert_hdr_to_8bit=False)
    return np.atleast_3d(np.array(image))[: image.size[1], : image.size[0]]


def encode(
    file: BinaryIO, layers: list[Layer], storage: Storage, metadata: Metadata, feedback: Feedback
) -> None:
    pixels = layers[0].pixels
    bits = (storage.bits or 12) if pixels.itemsize == 2 else 8
    primaries, transfer = metadata.cicp or ((_UNSPECIFIED,) * 2 if metadata.icc else (1, 13))
    lossless = storage.quality in (None, 100)
    data = imagecodecs.avif_encode(
        rescaled(pixels, 16, bits) if bits > 8 else pixels,
        storage.quality or 100,
        speed=9,
        bitspersample=bits,
        pixelformat=None if lossless or pixels.shape[2] < 3 else f"yuv{storage.subsampling}",
        primaries=primaries,
        transfer=transfer,
        numthreads=cv2.getNumThreads(),
    )
    retag(io.BytesIO(data), file, metadata, feedback)


def retag(source: BinaryIO, file: BinaryIO, metadata: Metadata, feedback: Feedback) -> None:
    container = read_container(source)
    primary, image = container.primary, container.items[container.primary]
    # Entity groups take their numbers from the same pool as items, usually the next ones.
    free = max(container.items) + 256
    old = {item.kind: item for item in container.items.values() if _is_tags(item, primary)}
    dropped = {n for n, item in container.items.items() if _is_tags(item, primary)}
    if metadata.is_complete:
        dropped |= _further_tags(container, source, dropped, feedback.notices)
        for item in container.items.values():
            item.properties = [one for one in item.properties if one.kind != b"udes"]
    container.items = {n: item for n, item in container.items.items() if n not in dropped}

    def about(kind: bytes) -> list[tuple[bytes, list[int]]]:
        return [(b"cdsc", (kind in old and old[kind].targets(b"cdsc")) or [primary])]

    if metadata.exif:
        head = _exif_head(old[b"Exif"].read(source)) if b"Exif" in old else _EXIF_HEAD
        content: list[Span | bytes] = [head + metadata.exif]
        container.items[free] = Item(
            b"Exif", hidden=True, content=content, references=about(b"Exif")
        )
    packet = metadata.xmp.to_bytes()
    container.items[free + 1] = Item(b"mime", _XMP_TYPE, True, [packet], references=about(b"mime"))
    added = [extra.value for extra in metadata.extras if not image.find(extra.value.kind)]
    if metadata.icc and not (image.find(b"colr", b"prof") or image.find(b"colr", b"rICC")):
        added.append(Property(b"colr", b"prof" + metadata.icc))
    image.properties += added
    write_container(container, source, file)
    file.write(_moved_trailer(metadata.trailer, file.tell()))
    if any(kind == b"moov" for kind, _ in outer_boxes(source)):
        feedback.notices.append("Only the main picture was carried, without its animation.")


def _further_tags(
    container: Container, source: BinaryIO, own: set[int], notices: Notices
) -> set[int]:
    """The items that describe other images. A gain map needs its own, which hold only numbers."""
    numbers = {
        number
        for number, item in container.items.items()
        if item.kind in (b"Exif", b"mime", b"uri ") and number not in own
        if not (item.kind == b"mime" and _only_describes_a_map(item.read(source)))
    }
    if numbers:
        notices.append("The tags of its further images were removed.")
    return numbers


def _only_describes_a_map(packet: bytes) -> bool:
    names = blocks.checked_xmp(packet, []).properties
    return bool(names) and all(name.startswith(_OF_MAPS) for name in names)


def _moved_trailer(trailer: bytes, at: int) -> bytes:
    """Samsung's records give the clip's place from the start of the file."""
    if (kind_at := trailer.find(b"mpvd")) < 4:
        return trailer
    size = max(int.from_bytes(trailer[kind_at - 4 : kind_at]) - 8, 0).to_bytes(4)
    pointer = b"mpv2" + (at + kind_at + 4).to_bytes(4) + size
    return re.sub(b"(?s)mpv2...." + re.escape(size), lambda _: pointer, trailer)
