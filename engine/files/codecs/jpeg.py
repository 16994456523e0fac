"""JPEG, through libjpeg-turbo."""

from __future__ import annotations

import io
import struct
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import BinaryIO

import numpy as np
import simplejpeg

from upright360.engine.files.codecs import Feedback, mpf, read_all
from upright360.engine.files.codecs import jpeg_segments as segments
from upright360.engine.files.codecs.jpeg_segments import END, START, Segment
from upright360.engine.files.formats import Format
from upright360.engine.files.metadata.blocks import Metadata, Notices
from upright360.engine.files.storage import Layer, Storage, Unsupported
from upright360.engine.sphere.parallel import for_each

_BASELINE, _PROGRESSIVE, _TABLES, _RESTART_INTERVAL = 0xC0, 0xC2, 0xDB, 0xDD
_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_BLOCK_SIZES = {"444": (8, 8), "422": (16, 8), "420": (16, 16), "440": (8, 16), "411": (32, 8)}
_LEAST_QUALITY = 90  # encoding again at a low quality would add as much loss again
_BAND_ROWS = 64  # even the widest band's blocks fit a 16-bit restart interval
# Oddities of some writers, after which libjpeg decodes every pixel rightly.
_HARMLESS = ("extraneous bytes", "Invalid SOS parameters", "JFIF revision", "Adobe color transform")


def inspect(file: BinaryIO, notices: Notices) -> tuple[Storage, Metadata]:
    head = segments.read_head(file)
    frame = _frame(head).payload
    bits, height, width, channels = struct.unpack_from(">BHHB", frame)
    if bits != 8 or channels not in (1, 3):
        kind = "CMYK" if channels == 4 else f"{bits}-bit, {channels}-channel"
        raise Unsupported(f"{kind} JPEG is not supported; save it as 8-bit RGB")
    luma, *chroma = ((8 * (factors >> 4), 8 * (factors & 15)) for factors in frame[7::3])
    matches = (name for name, size in _BLOCK_SIZES.items() if size == luma)
    subsampling = next(matches, "444") if chroma == [(8, 8)] * 2 else "444"
    storage = Storage(
        Format.JPEG,
        width,
        height,
        channels,
        np.dtype("u1"),
        quality=_quality(_tables(head)),
        subsampling=subsampling,
    )
    return storage, segments.read_metadata(head, notices)


def _frame(head: list[Segment]) -> Segment:
    return next(segment for segment in head if segment.marker in _FRAMES)


def _tables(head: list[Segment]) -> tuple[tuple[int, ...], ...]:
    """The quantisation steps of each channel."""
    tables = {}
    data = b"".join(segment.payload for segment in head if segment.marker == _TABLES)
    at = 0
    while at < len(data):
        layout = ">64H" if data[at] >> 4 else "64B"
        tables[data[at] & 15] = struct.unpack_from(layout, data, at + 1)
        at += 1 + struct.calcsize(layout)
    return tuple(tables.get(number, (1,) * 64) for number in _frame(head).payload[8::3])


@cache
def _standard_tables(quality: int) -> np.ndarray:
    sample = simplejpeg.encode_jpeg(np.zeros((8, 8, 3), np.uint8), quality)
    return np.array(_tables(segments.read_head(io.BytesIO(sample))))


def _quality(tables: tuple[tuple[int, ...], ...]) -> int:
    """The lowest quality at which no step is coarser than the source's."""
    qualities = range(_LEAST_QUALITY, 100)
    used = len(tables[:3])
    return next((q for q in qualities if (_standard_tables(q)[:used] <= tables[:3]).all()), 100)


def _split(data: bytes) -> tuple[list[Segment], list[bytes | memoryview], bytes]:
    """A file's segments, the parts that code its pixels, and what follows the image."""
    file = io.BytesIO(data)
    head = segments.read_head(file)
    end, has_marker = segments.end_of_image(data, file.tell())
    # Without its end marker a file may still be whole, but only the strict decoder would know.
    if not has_marker and (_frame(head).marker == _PROGRESSIVE or _is_unusual(head)):
        raise EOFError
    tables = b"".join(segment.to_bytes() for segment in head if segment.codes_pixels)
    scans = memoryview(data)[file.tell() : end]
    return head, [tables, scans] if has_marker else [tables, scans, END], data[end:]


def _is_unusual(head: list[Segment]) -> bool:
    """Whether its chroma is sampled in a way that libjpeg-turbo's quick interface refuses."""
    try:
        simplejpeg.decode_jpeg_header(
            b"".join([START, *(s.to_bytes() for s in head if s.codes_pixels), END])
        )
    except (ValueError, KeyError) as error:
        return isinstance(error, KeyError) or "subsampling" in str(error)
    return False


def coded_pixels(file: BinaryIO) -> list[bytes | memoryview]:
    return _split(read_all(file))[1]


def decode(
    file: BinaryIO, storage: Storage, metadata: Metadata, min_width: int, notices: Notices
) -> tuple[list[Layer], Metadata]:
    head, coded, tail = _split(read_all(file))
    jfif = [segment.to_bytes() for segment in head if segment.is_a(segments.APP0, segments.JFIF)]
    data = b"".join([START, *jfif, *coded])
    del coded
    attachments, trailer = mpf.split_tail(head, tail)
    metadata = replace(metadata, attachments=attachments, trailer=trailer)
    if _is_unusual(head):
        import imagecodecs

        return [Layer(np.atleast_3d(imagecodecs.jpeg8_decode(data)))], metadata
    # Only these reductions are fast, and only a size that they divide keeps the geometry exact.
    factor = next(
        factor
        for factor in (8, 4, 2, 1)
        if factor == 1
        or (storage.width >= factor * min_width and not (storage.width | storage.height) % factor)
    )
    options = {
        "colorspace": "RGB" if storage.channels == 3 else "GRAY",
        "min_width": storage.width // factor,
        "min_height": storage.height // factor,
    }
    try:
        pixels = simplejpeg.decode_jpeg(data, **options)
    except ValueError as error:
        if not any(words in str(error) for words in _HARMLESS):
            raise
        pixels = simplejpeg.decode_jpeg(data, strict=False, **options)
        if "extraneous" in str(error):
            notices.append("There are stray bytes among the pixels; check the picture for damage.")
    return [Layer(pixels)], metadata


def encode(
    file: BinaryIO, layers: list[Layer], storage: Storage, metadata: Metadata, feedback: Feedback
) -> None:
    """Bands are encoded side by side, and joined with restart markers into one baseline image."""
    pixels = layers[0].pixels
    height, width, channels = pixels.shape
    colours = ("RGB", storage.subsampling) if channels == 3 else ("GRAY", "Gray")
    bands = [b""] * -(-height // _BAND_ROWS)

    def encode_band(number: int) -> None:
        band = np.ascontiguousarray(pixels[number * _BAND_ROWS :][:_BAND_ROWS])
        bands[number] = simplejpeg.encode_jpeg(band, storage.quality, *colours, fastdct=False)

    for_each(encode_band, range(len(bands)), height * width, feedback.progress, feedback.cancelled)
    first = io.BytesIO(bands[0])
    head = [segment for segment in segments.read_head(first) if segment.codes_pixels]
    frame = _frame(head)
    taller = frame.payload[:1] + height.to_bytes(2) + frame.payload[3:]
    head[head.index(frame)] = Segment(_BASELINE, taller)
    block_width, block_height = _BLOCK_SIZES.get(colours[1], (8, 8))
    interval = -(-width // block_width) * (_BAND_ROWS // block_height)
    head.insert(-1, Segment(_RESTART_INTERVAL, interval.to_bytes(2)))
    coded: list[bytes | memoryview] = [b"".join(segment.to_bytes() for segment in head)]
    for number, band in enumerate(bands):
        coded += [memoryview(band)[first.tell() : -len(END)], bytes([0xFF, 0xD0 + number % 8])]
    _write(file, [*coded[:-1], END], metadata, feedback.notices)


def retag(source: BinaryIO, file: BinaryIO, metadata: Metadata, feedback: Feedback) -> None:
    _write(file, coded_pixels(source), metadata, feedback.notices)


def _write(
    file: BinaryIO, coded: Sequence[bytes | memoryview], metadata: Metadata, notices: Notices
) -> None:
    head = START + b"".join(s.to_bytes() for s in segments.metadata_segments(metadata, notices))
    if attachments := metadata.attachments:
        index_size = len(mpf.index(attachments, 0, 0).to_bytes())
        main_size = len(head) + index_size + sum(map(len, coded))
        head += mpf.index(attachments, len(head), main_size).to_bytes()
    file.writelines([head, *coded, *(one.data for one in attachments), metadata.trailer])
