"""PNG: pixels through libpng and zlib, and the chunks around them."""

from __future__ import annotations

import logging
import struct
import zlib
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import BinaryIO

import imagecodecs
import numpy as np

from upright360.engine.files.codecs import Feedback, read_exactly, read_span, read_trailer
from upright360.engine.files.formats import Format
from upright360.engine.files.metadata import blocks
from upright360.engine.files.metadata.blocks import Extra, Metadata, Notices, costs_only
from upright360.engine.files.storage import Layer, Span, Storage, colour_count
from upright360.engine.sphere.parallel import for_each
from upright360.engine.sphere.samples import from_working, full_scale, row_bands

logging.getLogger("imagecodecs").addHandler(logging.NullHandler())  # we report damage ourselves

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PIXEL_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND")
_TEXTS = (b"tEXt", b"zTXt", b"iTXt")
_ANIMATION = (b"acTL", b"fcTL", b"fdAT")
_OF_THE_OLD_PIXELS = (b"sBIT", b"bKGD", b"hIST", b"sPLT", b"iDOT", b"vpAg", b"oFFs")
_CHANNELS = {0: 1, 2: 3, 3: 3, 4: 2, 6: 4}
_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}
_UP, _STREAM_START, _LAST_BLOCK = 2, b"\x78\x5e", b"\x03\x00"
_BAND_BYTES = 2**20
_XMP = b"XML:com.adobe.xmp"
_RAW_PROFILE = b"Raw profile type "  # ImageMagick's and exiv2's way to store a block, in hex
_LARGEST_TEXT = 64 * 2**20
_NAMES = {
    b"caBX": blocks.SIGNATURE,
    b"sRGB": "",
    b"pHYs": "",
    b"tIME": "",
    b"gAMA": "",
    b"cHRM": "",
}
_HDR_CHUNKS = (b"mDCV", b"cLLI", b"mDCv", b"cLLi")
_SRGB_CHROMATICITIES = (0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06)  # white first


def _chunks(file: BinaryIO) -> Iterator[tuple[bytes, Span]]:
    """The type of each, and the span of all of it: length, type, data and checksum."""
    at, kind = len(_SIGNATURE), b""
    while kind != b"IEND":
        size, kind = struct.unpack(">I4s", read_span(file, (at, 8)))
        if not kind.isalpha():
            raise ValueError("not a chunk")
        yield kind, (at, size + 12)
        at += size + 12


def _chunk(kind: bytes, data: bytes) -> bytes:
    return len(data).to_bytes(4) + kind + data + zlib.crc32(kind + data).to_bytes(4)


def _inflate(data: bytes, room: int) -> bytes:
    stream = zlib.decompressobj()
    result = stream.decompress(data, max(room, 1))
    if not stream.eof:
        raise ValueError("cut short, or too large")
    return result


def _text(kind: bytes, data: bytes, room: int) -> bytes:
    """From what follows the keyword."""
    if kind == b"iTXt":
        _, _, body = data[2:].split(b"\0", 2)
        return _inflate(body, room) if data[0] else body
    return _inflate(data[1:], room) if kind == b"zTXt" else data


def _block(kind: bytes, data: bytes, room: int) -> tuple[str, bytes] | None:
    """The name and content of the metadata block that a chunk holds, if it holds one."""
    if kind == b"eXIf":
        return "exif", data
    keyword, _, text = data.partition(b"\0")
    if kind == b"iCCP":
        return "icc", blocks.whole_icc(_inflate(text[1:], room))
    if kind not in _TEXTS or not keyword.startswith((_XMP, _RAW_PROFILE)):
        return None
    text = _text(kind, text, room)
    if keyword == _XMP:
        return "xmp", text
    name = keyword.removeprefix(_RAW_PROFILE).decode("latin-1").lower()
    _title, _length, digits = text.lstrip().split(b"\n", 2)
    block = bytes.fromhex(digits.decode("latin-1"))
    if name == "app1":
        name = "xmp" if block.startswith(b"http") else "exif"
    if name == "iptc" and block.startswith(b"8BIM"):
        name = "8bim"
    return (name, block) if name in ("exif", "xmp", "iptc", "8bim") else None


def _text_extra(keyword: bytes, text: bytes, whole: bytes = b"") -> Extra:
    whole = whole or _chunk(b"iTXt", keyword + bytes(5) + text)
    name = f"text {keyword[:79].decode('latin-1')!r}"
    if keyword.startswith(_RAW_PROFILE):
        return Extra(name, whole)
    return Extra(name, whole, text=text, with_text=partial(_text_extra, keyword))


def _extra(kind: bytes, data: bytes, whole: bytes, room: int) -> Extra:
    if kind in _TEXTS:
        keyword, _, rest = data.partition(b"\0")
        return _text_extra(keyword, _text(kind, rest, room), whole)
    if kind == b"pHYs" and data[8:] == b"\1":  # pixels to the metre
        across, down = (round(n * 0.0254, 1) for n in struct.unpack_from(">II", data))
        return Extra("", whole, (across, down))
    return Extra(
        _NAMES.get(kind, f"{kind.decode()} chunk"), whole, is_technical=kind in _HDR_CHUNKS
    )


def _as_profile(extras: list[Extra], is_grey: bool) -> bytes:
    """Other formats can state PNG's gamma and primaries only as a profile. Empty for sRGB's."""
    chunks = {extra.value[4:8]: extra.value[8:-4] for extra in extras}
    gamma = int.from_bytes(chunks.get(b"gAMA", b"")) / 1e5 or 1 / 2.2
    xy = _SRGB_CHROMATICITIES
    if b"cHRM" in chunks:
        xy = tuple(value / 1e5 for value in struct.unpack(">8I", chunks[b"cHRM"]))
    is_plain = abs(gamma * 2.2 - 1) < 0.02 and np.allclose(xy, _SRGB_CHROMATICITIES, atol=0.005)
    if is_plain or b"sRGB" in chunks:
        return b""
    if not (0.1 < gamma < 10 and all(0 < value < 1 for value in xy)):
        raise ValueError("no colours")
    try:
        return imagecodecs.cms_profile(
            "gray" if is_grey else "rgb", whitepoint=xy[:2], primaries=xy[2:], gamma=1 / gamma
        )
    except RuntimeError as error:
        raise ValueError("no colours") from error


def inspect(file: BinaryIO, notices: Notices) -> tuple[Storage, Metadata]:
    width, height, bits, colour_type = struct.unpack(">IIBB", read_span(file, (16, 10)))
    spans, extras, beside = [], [], set()
    found: dict[str, bytes] = {}
    channels, cicp, room = _CHANNELS[colour_type], None, _LARGEST_TEXT
    for kind, span in _chunks(file):
        if kind in _PIXEL_CHUNKS:
            spans.append(span)
            channels += kind == b"tRNS"
        elif kind in _ANIMATION:
            beside.add("animation")
        elif kind not in _OF_THE_OLD_PIXELS:
            whole = read_span(file, span)
            with costs_only(f"{kind.decode()} chunk", notices):
                data = whole[8:-4]
                if whole != _chunk(kind, data):
                    raise ValueError("wrong checksum")
                if kind == b"cICP":
                    cicp = struct.unpack_from("BB", data)
                elif block := _block(kind, data, room):
                    found.setdefault(*block)
                    room -= len(block[1])
                else:
                    extras.append(_extra(kind, data, whole, room))
                    room -= len(extras[-1].text)
    if "icc" not in found and not cicp:
        with costs_only("colour description", notices):
            found["icc"] = _as_profile(extras, is_grey=colour_type in (0, 4))
    dtype = np.dtype("u2" if bits == 16 else "u1")
    storage = Storage(
        Format.PNG, width, height, channels, dtype, tuple(spans), beside_pixels=tuple(beside)
    )
    return storage, Metadata(
        blocks.checked_exif(found.get("exif", b""), notices),
        blocks.checked_xmp(found.get("xmp", b""), notices),
        found.get("icc", b""),
        blocks.checked_photoshop(found.get("8bim", b""), found.get("iptc", b""), notices),
        cicp,
        extras=tuple(extras),
    )


def decode(
    file: BinaryIO, storage: Storage, metadata: Metadata, min_width: int, notices: Notices
) -> tuple[list[Layer], Metadata]:
    data = bytearray(_SIGNATURE)  # only the pixels' chunks, so that no other can upset libpng
    for span in storage.spans:
        data += read_span(file, span)
    pixels = np.atleast_3d(imagecodecs.png_decode(data))
    if metadata.cicp and _is_narrow_range(file):
        _widen(pixels[..., : colour_count(pixels)], notices)
    return [Layer(pixels)], replace(metadata, trailer=read_trailer(file, sum(storage.spans[-1])))


def _is_narrow_range(file: BinaryIO) -> bool:
    flags = (read_span(file, span)[11:-4] for kind, span in _chunks(file) if kind == b"cICP")
    return next(flags, b"") == b"\0"


def _widen(colours: np.ndarray, notices: Notices) -> None:
    """Video's black and white, at 16 and 235 of 256, move to the ends of the range."""
    white = full_scale(colours.dtype)
    step = (white + 1) / 256
    if colours.max() > 236 * step:
        notices.append("Values above video's white are clipped whenever the pixels are redrawn.")
    table = from_working((np.arange(white + 1) / step - 16) / 219 * white, colours.dtype)
    for rows in row_bands(colours):
        colours[rows] = table[colours[rows]]


def encode(
    file: BinaryIO, layers: list[Layer], storage: Storage, metadata: Metadata, feedback: Feedback
) -> None:
    """Bands are deflated side by side, and joined into one stream. libpng would use one core."""
    pixels = layers[0].pixels
    height, width, channels = pixels.shape
    rows = max(1, _BAND_BYTES // pixels[0].nbytes)
    # A photograph has few long repeats, and at 16 bits none, so searching hard for them is waste.
    strategy = zlib.Z_RLE if pixels.itemsize == 2 else zlib.Z_DEFAULT_STRATEGY
    chunks = dict.fromkeys(range(0, height, rows), b"")

    def deflate(top: int) -> None:
        stream = zlib.compressobj(2, wbits=-zlib.MAX_WBITS, strategy=strategy)
        data = stream.compress(_filtered(pixels, top, rows))
        chunks[top] = _chunk(b"IDAT", data + stream.flush(zlib.Z_SYNC_FLUSH))

    for_each(deflate, list(chunks), height * width, feedback.progress, feedback.cancelled)
    checksum = 1
    for top in chunks:
        checksum = zlib.adler32(_filtered(pixels, top, rows), checksum)
    head = struct.pack(">IIBB3x", width, height, 8 * pixels.itemsize, _COLOUR_TYPES[channels])
    file.writelines([_SIGNATURE, _chunk(b"IHDR", head), *_metadata_chunks(metadata, False)])
    file.writelines([_chunk(b"IDAT", _STREAM_START), *chunks.values()])
    file.write(_chunk(b"IDAT", _LAST_BLOCK + checksum.to_bytes(4)))
    file.writelines([_chunk(b"IEND", b""), metadata.trailer])


def _filtered(pixels: np.ndarray, top: int, rows: int) -> memoryview:
    """Each row's bytes less those above them, after the number of that filter."""
    band = pixels[max(top - 1, 0) : top + rows].astype(pixels.dtype.newbyteorder(">"), "C")
    data = band.reshape(len(band), -1).view(np.uint8)
    lines = np.full((len(data), 1 + data.shape[1]), _UP, np.uint8)
    lines[0, 1:] = data[0]
    np.subtract(data[1:], data[:-1], out=lines[1:, 1:])
    return lines[top > 0 :].data


def retag(source: BinaryIO, file: BinaryIO, metadata: Metadata, feedback: Feedback) -> None:
    file.write(_SIGNATURE)
    is_narrow = _is_narrow_range(source)
    for kind, (at, size) in _chunks(source):
        if kind in _PIXEL_CHUNKS + _ANIMATION + _OF_THE_OLD_PIXELS:
            source.seek(at)
            file.write(read_exactly(source, size))
        if kind == b"IHDR":
            file.writelines(_metadata_chunks(metadata, is_narrow))
    file.write(metadata.trailer)


def _metadata_chunks(metadata: Metadata, is_narrow: bool) -> Iterator[bytes]:
    if metadata.cicp:
        yield _chunk(b"cICP", bytes([*metadata.cicp, 0, not is_narrow]))
    if metadata.icc:
        yield _chunk(b"iCCP", b"ICC profile\0\0" + zlib.compress(metadata.icc))
    if metadata.exif:
        yield _chunk(b"eXIf", metadata.exif)
    yield _chunk(b"iTXt", _XMP + bytes(5) + metadata.xmp.to_bytes())
    if block := metadata.photoshop:
        text = f"\nIPTC profile\n{len(block):8}\n{block.hex(chr(10), -36)}\n".encode()
        yield _chunk(b"zTXt", _RAW_PROFILE + b"iptc\0\0" + zlib.compress(text))
    yield from (extra.value for extra in metadata.extras)
