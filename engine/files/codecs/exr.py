"""OpenEXR. Every channel of the first part is a layer, and its attributes pass through."""

from __future__ import annotations

import io
import struct
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, BinaryIO

import cv2
import numpy as np
import OpenEXR

from upright360.engine.files.codecs import Feedback, read_all, read_exactly, read_span
from upright360.engine.files.formats import Format
from upright360.engine.files.metadata import blocks
from upright360.engine.files.metadata.blocks import Extra, Metadata, Notices
from upright360.engine.files.metadata.text import as_text
from upright360.engine.files.storage import Layer, Span, Storage, Unsupported

OpenEXR.set_global_thread_count(cv2.getNumThreads())

_DEEP, _MULTIPART = 0x800, 0x1000
_TYPES = {0: "u4", 1: "f2", 2: "f4"}
_LOSSLESS = (1, 2, 3, 4)  # RLE, ZIPS, ZIP and PIZ
_STRUCTURE = {"channels", "chunkCount", "compression", "dataWindow", "displayWindow", "lineOrder"}
_STRUCTURE |= {"tiles", "type", "version", "dwaCompressionLevel", "originalDataWindow"}
_STRUCTURE |= {"xmp", "chromaticities"}
_REQUIRED = ("pixelAspectRatio", "screenWindowCenter", "screenWindowWidth", "envmap", "name")
_MOST_ATTRIBUTES = 10_000


def _name(file: BinaryIO) -> bytes:
    at = file.tell()
    name = file.read(256).partition(b"\0")[0]
    file.seek(at + len(name) + 1)
    return name


def _attributes(file: BinaryIO) -> dict[bytes, bytes]:
    """The library's own reader gives neither the pixel types nor where the pixels start."""
    return {name: value for name, _, value in _typed_attributes(file)}


def _typed_attributes(file: BinaryIO) -> Iterator[tuple[bytes, bytes, bytes]]:
    for _ in range(_MOST_ATTRIBUTES):
        if not (name := _name(file)):
            return
        kind = _name(file)
        yield name, kind, read_exactly(file, int.from_bytes(read_exactly(file, 4), "little"))
    raise ValueError("no end to the header")


def _channel_types(listing: bytes) -> list[np.dtype]:
    types, at = [], 0
    while listing[at]:
        at = listing.index(b"\0", at) + 1
        number, *sampling = struct.unpack_from("<i4xii", listing, at)
        if sampling != [1, 1]:
            raise Unsupported("OpenEXR with reduced chroma is not supported; save it as RGB")
        types.append(np.dtype(_TYPES[number]))
        at += 16
    return types


def _size(window: bytes) -> tuple[int, int]:
    left, top, right, bottom = struct.unpack("<4i", window)
    return right - left + 1, bottom - top + 1


def _pixel_span(file: BinaryIO, flags: int, is_tiled: bool) -> Span:
    """From the table of offsets, which ends where the first block of pixels starts."""
    table_at = last = file.tell()
    first = file_size = file.seek(0, 2)
    file.seek(table_at)
    while file.tell() < first:
        offset = int.from_bytes(read_exactly(file, 8), "little")
        if not table_at < offset < file_size:
            raise EOFError
        first, last = min(first, offset), max(last, offset)
    size_at = last + (16 if is_tiled else 4) + (4 if flags & _MULTIPART else 0)
    return first, size_at + 4 + int.from_bytes(read_span(file, (size_at, 4)), "little") - first


def inspect(file: BinaryIO, notices: Notices) -> tuple[Storage, Metadata]:
    flags = int.from_bytes(read_span(file, (4, 4)), "little")
    if flags & _DEEP:
        raise Unsupported("deep OpenEXR is not supported; flatten it first")
    attributes = _attributes(file)
    if flags & _MULTIPART and _attributes(file):
        raise Unsupported("OpenEXR with several parts is not supported; save the picture as one")
    span = _pixel_span(file, flags, is_tiled=b"tiles" in attributes)
    types = _channel_types(attributes[b"channels"])
    width, height = _size(attributes[b"displayWindow"])
    data_width, data_height = _size(attributes[b"dataWindow"])
    if not 0 < data_width * data_height <= 4 * width * height:
        raise ValueError("the data window does not fit the picture")
    compression = attributes[b"compression"][0]
    has_levels = attributes.get(b"tiles", bytes(9))[8] & 15
    storage = Storage(
        Format.EXR,
        width,
        height,
        len(types),
        max(types, key=lambda dtype: dtype.itemsize),
        (span,),
        orientation=1,
        premultiplied=True,
        compression=compression if compression in _LOSSLESS else None,
        beside_pixels=("mipmap levels",) if has_levels else (),
    )
    colours = attributes.get(b"chromaticities", b"")
    return storage, Metadata(
        xmp=blocks.checked_xmp(attributes.get(b"xmp", b""), notices),
        chromaticities=struct.unpack("<8f", colours) if len(colours) == 32 else None,
    )


def decode(
    file: BinaryIO, storage: Storage, metadata: Metadata, min_width: int, notices: Notices
) -> tuple[list[Layer], Metadata]:
    file.seek(8)
    mixed_types = len(set(_channel_types(_attributes(file)[b"channels"]))) > 1
    readable, texts = _with_plain_text(file)
    image = OpenEXR.File(readable, separate_channels=mixed_types)
    header = {**image.header(), **texts}
    planes = {
        name: _on_display_window(np.atleast_3d(channel.pixels), header)
        for name, channel in image.channels().items()
    }
    extras = tuple(_extra(*pair) for pair in header.items() if pair[0] not in _STRUCTURE)
    return _layers(planes), replace(metadata, extras=extras)


def _with_plain_text(file: BinaryIO) -> tuple[BinaryIO, dict[str, str | list[str]]]:
    """The library fails on text that is not UTF-8. It gets a copy with that masked, and the
    attributes that were masked come with it."""
    file.seek(8)
    header, texts = bytearray(), dict[str, str | list[str]]()
    for name, kind, value in _typed_attributes(file):
        name = _masked(name)
        parts = _strings(value) if kind == b"stringvector" else [value] * (kind == b"string")
        if any(part != _masked(part) for part in parts):
            decoded = [as_text(part) for part in parts]
            texts[name.decode()] = decoded[0] if kind == b"string" else decoded
        if kind == b"stringvector":
            value = b"".join(len(part).to_bytes(4, "little") + _masked(part) for part in parts)
        elif kind in (b"string", b"chlist"):
            value = _masked(value)
        header += b"\0".join([name, kind, len(value).to_bytes(4, "little") + value])
    if header != read_span(file, (8, len(header))):
        file = io.BytesIO(read_all(file))
        file.seek(8)
        file.write(header)
    file.seek(0)
    return file, texts


def _masked(text: bytes) -> bytes:
    return text.decode(errors="surrogateescape").encode(errors="replace")


def _strings(vector: bytes) -> list[bytes]:
    file, parts = io.BytesIO(vector), []
    while size := file.read(4):
        parts.append(read_exactly(file, int.from_bytes(size, "little")))
    return parts


def _extra(attribute: str, value: object) -> Extra:
    name = "" if attribute in _REQUIRED else f"attribute {attribute!r}"
    if isinstance(value, str | bytes):
        text = value.decode() if isinstance(value, bytes) else value
        return Extra(name, (attribute, text), None, text.encode(), partial(_extra, attribute))
    name = blocks.PREVIEW if attribute == "preview" else name
    return Extra(name, (attribute, value), is_technical=isinstance(value, int | float))


def _on_display_window(pixels: np.ndarray, header: dict[str, Any]) -> np.ndarray:
    """Stitchers store only the rectangle that has data."""
    (data_low, data_high), (low, high) = header["dataWindow"], header["displayWindow"]
    if (data_low == low).all() and (data_high == high).all():
        return pixels
    out = np.zeros((*(high - low + 1)[::-1], pixels.shape[2]), pixels.dtype)
    (x, y), (right, bottom) = np.maximum(low, data_low), np.minimum(high, data_high) + 1
    shared = pixels[y - data_low[1] : bottom - data_low[1], x - data_low[0] : right - data_low[0]]
    out[y - low[1] : bottom - low[1], x - low[0] : right - low[0]] = shared
    return out


def _layers(planes: dict[str, np.ndarray]) -> list[Layer]:
    for names in (("R", "G", "B", "A"), ("R", "G", "B"), ("Y", "A"), ("Y",)):
        if set(names) <= planes.keys() and len({planes[name].dtype for name in names}) == 1:
            main = Layer(np.concatenate([planes.pop(name) for name in names], axis=2))
            break
    else:
        name = max(planes, key=lambda name: (name in ("RGB", "RGBA"), planes[name].shape[2]))
        main = Layer(planes.pop(name), "" if name in ("RGB", "RGBA") else name)
    if main.pixels.dtype.kind != "f":
        raise Unsupported("this OpenEXR file holds whole numbers, not a picture")
    return [main, *(Layer(pixels, name) for name, pixels in planes.items())]


def encode(
    file: BinaryIO, layers: list[Layer], storage: Storage, metadata: Metadata, feedback: Feedback
) -> None:
    channels = {}
    for layer in layers:
        pixels, count = layer.pixels, layer.pixels.shape[2]
        if count > 2:
            channels[layer.name or "RGBA"[:count]] = np.ascontiguousarray(pixels)
        else:
            for number, name in enumerate([layer.name] if layer.name else "YA"[:count]):
                channels[name] = np.ascontiguousarray(pixels[..., number])
    header = dict(extra.value for extra in metadata.extras)
    header["type"] = OpenEXR.scanlineimage
    header["compression"] = OpenEXR.Compression(storage.compression or 3)
    header["xmp"] = metadata.xmp.to_bytes().decode()
    if metadata.chromaticities and len(metadata.chromaticities) == 8:
        header["chromaticities"] = metadata.chromaticities
    data = io.BytesIO()  # the library would hide the cause of a failed write
    OpenEXR.File(header, channels).write(data)
    file.write(data.getbuffer())
