"""WebP: pixels through libwebp, and the RIFF chunks around them."""

from __future__ import annotations

import io
import struct
from collections.abc import Iterator
from dataclasses import replace
from typing import BinaryIO

import imagecodecs
import numpy as np

from upright360.engine.files.codecs import Feedback, read_span, read_trailer
from upright360.engine.files.formats import Format
from upright360.engine.files.metadata import blocks
from upright360.engine.files.metadata.blocks import Extra, Metadata, Notices
from upright360.engine.files.storage import Layer, Span, Storage, Unsupported

_PIXEL_CHUNKS = (b"ALPH", b"VP8 ", b"VP8L")
_HAS_ICC, _HAS_ALPHA, _HAS_EXIF, _HAS_XMP = 0x20, 0x10, 0x08, 0x04


def _end(file: BinaryIO) -> int:
    return 8 + int.from_bytes(read_span(file, (4, 4)), "little")


def _chunks(file: BinaryIO) -> Iterator[tuple[bytes, Span]]:
    at, end = 12, _end(file)
    while at + 8 <= end:
        kind, size = struct.unpack("<4sI", read_span(file, (at, 8)))
        if not kind.strip().isalnum():
            raise ValueError("not a chunk")
        yield kind, (at + 8, size)
        at += 8 + size + size % 2


def _chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack("<4sI", kind, len(data)) + data + bytes(len(data) % 2)


def _storage(file: BinaryIO, chunks: dict[bytes, Span]) -> Storage:
    if b"ANIM" in chunks:
        raise Unsupported("an animated WebP is not a photograph")
    if lossless := b"VP8L" in chunks:
        bits = int.from_bytes(read_span(file, (chunks[b"VP8L"][0] + 1, 4)), "little")
        width, height, alpha = (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1, bits >> 28 & 1
    else:
        sizes = struct.unpack("<HH", read_span(file, (chunks[b"VP8 "][0] + 6, 4)))
        width, height, alpha = sizes[0] & 0x3FFF, sizes[1] & 0x3FFF, b"ALPH" in chunks
    spans = tuple(chunks[kind] for kind in _PIXEL_CHUNKS if kind in chunks)
    quality = None if lossless else Format.WEBP.usual_quality  # the file does not record its own
    return Storage(Format.WEBP, width, height, 3 + alpha, np.dtype("u1"), spans, quality=quality)


def inspect(file: BinaryIO, notices: Notices) -> tuple[Storage, Metadata]:
    chunks = dict(_chunks(file))
    others = {k: read_span(file, span) for k, span in chunks.items() if k not in _PIXEL_CHUNKS}
    others.pop(b"VP8X", None)
    exif, xmp, icc = (others.pop(kind, b"") for kind in (b"EXIF", b"XMP ", b"ICCP"))
    extras = tuple(
        Extra(blocks.SIGNATURE if kind == b"C2PA" else f"{kind.decode()} chunk", _chunk(kind, data))
        for kind, data in others.items()
    )
    return _storage(file, chunks), Metadata(
        blocks.checked_exif(exif, notices), blocks.checked_xmp(xmp, notices), icc, extras=extras
    )


def decode(
    file: BinaryIO, storage: Storage, metadata: Metadata, min_width: int, notices: Notices
) -> tuple[list[Layer], Metadata]:
    plain = io.BytesIO()
    retag(file, plain, Metadata(), Feedback())
    pixels = imagecodecs.webp_decode(plain.getvalue(), hasalpha=storage.channels == 4)
    return [Layer(pixels)], replace(metadata, trailer=read_trailer(file, _end(file)))


def encode(
    file: BinaryIO, layers: list[Layer], storage: Storage, metadata: Metadata, feedback: Feedback
) -> None:
    from PIL import Image  # imagecodecs stops a pixel short of the format's limit

    lossless, data = storage.quality is None, io.BytesIO()
    Image.fromarray(layers[0].pixels).save(
        data,
        "WEBP",
        lossless=lossless,
        quality=storage.quality or 10,  # in lossless mode, the effort
        exact=lossless,
        # The quicker lossy methods take no care that the blocks' headers fit the format's 512 KB.
        method=1 if lossless else 2,
    )
    retag(data, file, metadata, feedback)


def retag(source: BinaryIO, file: BinaryIO, metadata: Metadata, feedback: Feedback) -> None:
    chunks = dict(_chunks(source))
    storage = _storage(source, chunks)
    flags = _HAS_XMP | _HAS_ALPHA * (storage.channels == 4)
    flags |= _HAS_ICC * bool(metadata.icc) | _HAS_EXIF * bool(metadata.exif)
    canvas = b"".join((side - 1).to_bytes(3, "little") for side in (storage.width, storage.height))
    contents = [(b"VP8X", flags.to_bytes(4, "little") + canvas), (b"ICCP", metadata.icc)]
    contents += [
        (kind, read_span(source, chunks[kind])) for kind in _PIXEL_CHUNKS if kind in chunks
    ]
    contents += [(b"EXIF", metadata.exif), (b"XMP ", metadata.xmp.to_bytes())]
    parts = [_chunk(kind, data) for kind, data in contents if data]
    parts += [extra.value for extra in metadata.extras]
    file.writelines([struct.pack("<4sI4s", b"RIFF", 4 + sum(map(len, parts)), b"WEBP"), *parts])
    file.write(metadata.trailer)
