"""Radiance HDR. Header lines, EXPOSURE among them, pass through, so values keep their meaning."""

from __future__ import annotations

import base64
import re
from typing import BinaryIO

import imagecodecs
import numpy as np

from upright360.engine.files.codecs import Feedback, read_span
from upright360.engine.files.formats import Format
from upright360.engine.files.metadata import blocks
from upright360.engine.files.metadata.blocks import Extra, Metadata, Notices, costs_only
from upright360.engine.files.storage import Layer, Storage, Unsupported
from upright360.engine.sphere.parallel import for_each
from upright360.engine.sphere.samples import row_bands

_FORMAT = b"FORMAT=32-bit_rle_rgbe"
_XMP = b"# xmp-base64 "  # in short lines, since some readers have a 128-byte buffer
_FACTORS = (b"EXPOSURE=", b"COLORCORR=")
_LONGEST_HEADER = 2**22
_ORIENTATIONS = {b"-Y+X": 1, b"-Y-X": 2, b"+Y-X": 3, b"+Y+X": 4}
_ORIENTATIONS |= {b"+X-Y": 5, b"-X-Y": 6, b"-X+Y": 7, b"+X+Y": 8}


def inspect(file: BinaryIO, notices: Notices) -> tuple[Storage, Metadata]:
    file.seek(0)
    lines = []
    while line := file.readline(_LONGEST_HEADER).rstrip(b"\r\n"):
        lines.append(line)
        if file.tell() > _LONGEST_HEADER:
            raise ValueError("no end to the header")
    size = re.match(rb"([-+][XY]) +(\d+) +([-+][XY]) +(\d+)", file.readline(100))
    if size is None:
        raise EOFError
    if any(line.startswith(b"FORMAT=") and line.strip() != _FORMAT for line in lines):
        raise Unsupported("only RGB Radiance files are supported, not XYZ")
    at = file.tell()
    spans = ((at, file.seek(0, 2) - at),)
    orientation = _ORIENTATIONS[size[1] + size[3]]
    storage = Storage(Format.HDR, int(size[4]), int(size[2]), 3, np.dtype("f4"), spans, orientation)
    packet, chromaticities = b"", None
    with costs_only("XMP block", notices):
        packet = base64.b64decode(b"".join(n[len(_XMP) :] for n in lines if n.startswith(_XMP)))
    for line in lines:
        if line.startswith(b"PRIMARIES="):
            with costs_only("PRIMARIES line", notices):
                chromaticities = tuple(map(float, line.partition(b"=")[2].split()))
    kept = [line for line in lines[1:] if not line.startswith((_XMP, b"FORMAT="))]
    # VIEW gives the camera's old direction.
    extras = [_line(line) for line in kept if not line.startswith(b"VIEW=")]
    xmp = blocks.checked_xmp(packet, notices)
    return storage, Metadata(
        xmp=xmp,
        chromaticities=chromaticities,
        extras=tuple(extras),
        exposure=_exposure(kept, notices),
    )


def _line(text: bytes) -> Extra:
    name = "" if text.startswith((*_FACTORS, b"PRIMARIES=")) else "header text"
    return Extra(name, b" ".join(text.splitlines()) or b"#", text=text, with_text=_line)


def _exposure(lines: list[bytes], notices: Notices) -> tuple[float, ...] | None:
    """Each program that scales the values adds a line."""
    product = np.ones(3)
    for line in lines:
        if line.startswith(_FACTORS):
            with costs_only("exposure", notices):
                factor = np.array(line.partition(b"=")[2].split(), float)
                if not ((factor > 1e-30) & (factor < 1e30)).all():
                    raise ValueError("no factor")
                product = (product * factor).clip(1e-30, 1e30)
    return None if (product == 1).all() else tuple(product.tolist())


def decode(
    file: BinaryIO, storage: Storage, metadata: Metadata, min_width: int, notices: Notices
) -> tuple[list[Layer], Metadata]:
    plain = _header([], storage.width, storage.height) + read_span(file, storage.spans[0])
    return [Layer(imagecodecs.rgbe_decode(plain))], metadata


def _header(lines: list[bytes], width: int, height: int) -> bytes:
    return b"\n".join([b"#?RADIANCE", *lines, _FORMAT, b"", b"-Y %d +X %d\n" % (height, width)])


def encode(
    file: BinaryIO, layers: list[Layer], storage: Storage, metadata: Metadata, feedback: Feedback
) -> None:
    pixels = layers[0].pixels
    lines = [extra.value for extra in metadata.extras]
    if metadata.chromaticities and not any(line.startswith(b"PRIMARIES=") for line in lines):
        lines.append(b"PRIMARIES=" + b" ".join(b"%.5f" % v for v in metadata.chromaticities))
    lines += [_XMP + line for line in base64.encodebytes(metadata.xmp.to_bytes()).split()]
    bands = row_bands(pixels, 100_000)
    coded = [b""] * len(bands)

    def encode_band(number: int) -> None:
        band = _rounded(pixels[bands[number]])
        data = bytes(
            imagecodecs.rgbe_encode(band, header=True, rle=True, out=2 * band.nbytes + 200)
        )
        coded[number] = data[data.index(b"\n", data.index(b"\n\n") + 2) + 1 :]

    for_each(
        encode_band, range(len(bands)), pixels.size // 3, feedback.progress, feedback.cancelled
    )
    file.writelines([_header(lines, pixels.shape[1], len(pixels)), *coded])


def _rounded(pixels: np.ndarray) -> np.ndarray:
    """The encoder cuts off fractions, which would lose light: add half a step first."""
    pixels = np.clip(pixels, 0, 1e38, dtype=np.float32)
    largest = np.maximum(np.maximum(pixels[..., 0], pixels[..., 1]), pixels[..., 2])
    power_of_two = (largest.view(np.uint32) & 0x7F800000).view(np.float32)
    pixels += (power_of_two * (0.499 / 128))[..., None]
    return pixels
