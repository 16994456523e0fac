"""TIFF: pixels through tifffile. Its descriptive tags travel as an EXIF block."""

from __future__ import annotations

import logging
import shutil
from contextlib import suppress
from typing import BinaryIO

import cv2
import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from upright360.engine.files.codecs import Feedback, read_span
from upright360.engine.files.formats import Format
from upright360.engine.files.metadata import blocks, exif, ifd, photoshop
from upright360.engine.files.metadata.blocks import Extra, Metadata, Notices, costs_only
from upright360.engine.files.metadata.ifd import Directory, Field, IfdFile
from upright360.engine.files.storage import Layer, Storage, Unsupported, colour_count, has_alpha
from upright360.engine.sphere.samples import rescaled

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # damage is reported once, by us

_XMP, _IPTC, _PHOTOSHOP, _ICC, _LAYERS, _DNG, _CFA = 700, 33723, 34377, 34675, 37724, 50706, 33422
_CREDENTIALS = 52545
_BLOCKS = {_XMP, _IPTC, _PHOTOSHOP, _ICC, _CREDENTIALS}
# Tags that describe how the pixels are stored, or hold further pixels.
_STRUCTURE = {*range(254, 268), 273, *range(277, 282), 284, 288, 289, 292, 293, 297, 317, _LAYERS}
_STRUCTURE |= {*range(320, 326), 330, 332, *range(338, 342), 347, *range(512, 522)}
_STRUCTURE |= {*range(529, 533), 32997, 32998, 50341}
_LOSSLESS = (
    *(COMPRESSION.NONE, COMPRESSION.LZW, COMPRESSION.PACKBITS),
    *(COMPRESSION.ADOBE_DEFLATE, COMPRESSION.ZSTD, COMPRESSION.LZMA),
)
_MOST_PAGES = 256
_CLASSIC_LIMIT = 2**32 * 2 // 3  # LZW can grow noise by nearly a half


def inspect(file: BinaryIO, notices: Notices) -> tuple[Storage, Metadata]:
    structure = IfdFile(file)
    first = structure.first()
    fields = first.fields
    is_preview = int(structure.number(first, 254) or 0) & 1
    if _DNG in fields or _CFA in fields or is_preview or read_span(file, (8, 2)) == b"CR":
        raise Unsupported("this is a RAW file; develop and stitch it first")
    file.seek(0)
    with tifffile.TiffFile(file) as tiff:
        page = tiff.pages.first
    directories = _directories(structure)
    beside = ["further pages"] * any(one.fields.keys() - {_CREDENTIALS} for one in directories[1:])
    is_signed = any(_CREDENTIALS in one.fields for one in directories)
    beside += ["Photoshop layers"] * (_LAYERS in fields) + ["smaller copies"] * (330 in fields)
    storage = Storage(
        Format.TIFF,
        page.imagewidth,
        page.imagelength,
        3 if page.photometric == PHOTOMETRIC.PALETTE else page.samplesperpixel,
        _sample_type(page),
        tuple(zip(page.dataoffsets, page.databytecounts, strict=True)),
        premultiplied=page.extrasamples[:1] == (EXTRASAMPLE.ASSOCALPHA,),
        compression=page.compression if page.compression in _LOSSLESS else None,
        beside_pixels=tuple(beside),
    )
    xmp, iptc, resources, icc = (
        structure.data(fields[tag]) if tag in fields else b""
        for tag in (_XMP, _IPTC, _PHOTOSHOP, _ICC)
    )
    descriptive = {tag: fields[tag] for tag in fields.keys() - _STRUCTURE - _BLOCKS}
    if page.is_shaped:  # tifffile's own note of the array's shape
        descriptive.pop(270, None)
    block = b""
    with costs_only("EXIF block", notices):
        block = exif.block_from(structure, descriptive)
    return storage, Metadata(
        blocks.checked_exif(block, notices),
        blocks.checked_xmp(xmp, notices),
        icc,
        blocks.checked_photoshop(resources, iptc, notices),
        extras=(Extra(blocks.SIGNATURE, None),) * is_signed,
    )


def _directories(structure: IfdFile) -> list[Directory]:
    found = {(last := structure.first()).at: last}
    with suppress(ValueError):  # the last link is 0, which is no directory
        while (at := structure.link(last.link_at)) not in found and len(found) < _MOST_PAGES:
            found[at] = last = structure.directory(at)
    return list(found.values())


def _sample_type(page: tifffile.TiffPage) -> np.dtype:
    is_jpeg = page.photometric == PHOTOMETRIC.YCBCR and page.compression == COMPRESSION.JPEG
    if page.photometric > PHOTOMETRIC.PALETTE and not is_jpeg:
        raise Unsupported("only RGB and grey TIFF is supported, not CMYK or Lab")
    if page.dtype not in ("u1", "u2", "f2", "f4", "f8") or page.imagedepth != 1:
        raise Unsupported("only 8-bit, 16-bit and float TIFF is supported")
    return np.dtype(page.dtype)


def decode(
    file: BinaryIO, storage: Storage, metadata: Metadata, min_width: int, notices: Notices
) -> tuple[list[Layer], Metadata]:
    file.seek(0)
    with tifffile.TiffFile(file) as tiff:
        page = tiff.pages.first
        if len(page.dataoffsets) < np.prod(page.chunked) or not any(page.databytecounts):
            raise EOFError  # tifffile would fill in black
        planes = page.asarray(squeeze=False, maxworkers=cv2.getNumThreads())[:, 0]
    pixels = planes[0] if len(planes) == 1 else np.concatenate(planes, axis=2)
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        return [Layer((page.colormap.T >> 8).astype(np.uint8)[pixels[..., 0]])], metadata
    if pixels.dtype.kind == "u" and page.bitspersample < 8 * pixels.itemsize:
        pixels = rescaled(pixels, page.bitspersample, 8 * pixels.itemsize)
    if page.photometric == PHOTOMETRIC.MINISWHITE and pixels.dtype.kind == "u":
        pixels[..., 0] = ~pixels[..., 0]
    colours = 1 if page.photometric < PHOTOMETRIC.RGB else 3
    # An extra sample that is not declared to be alpha is a mask, and must not weight the colours.
    is_alpha = bool(page.extrasamples) and page.extrasamples[0] != EXTRASAMPLE.UNSPECIFIED
    is_alpha |= not page.extrasamples and pixels.shape[2] == colours + 1
    main = colours + is_alpha
    others = [Layer(pixels[..., [n]], f"channel {n + 1}") for n in range(main, pixels.shape[2])]
    return [Layer(np.ascontiguousarray(pixels[..., :main])), *others], metadata


def encode(
    file: BinaryIO, layers: list[Layer], storage: Storage, metadata: Metadata, feedback: Feedback
) -> None:
    main = layers[0].pixels
    pixels = np.concatenate([layer.pixels for layer in layers], 2) if layers[1:] else main
    alpha = EXTRASAMPLE.ASSOCALPHA if storage.premultiplied else EXTRASAMPLE.UNASSALPHA
    extras = [alpha] * has_alpha(main)
    extras += [EXTRASAMPLE.UNSPECIFIED] * (pixels.shape[2] - main.shape[2])
    # Not `or`: tifffile makes COMPRESSION.NONE false.
    compression = COMPRESSION.ADOBE_DEFLATE if storage.compression is None else storage.compression
    tifffile.imwrite(
        file,
        pixels if pixels.shape[2] > 1 else pixels[..., 0],
        bigtiff=pixels.nbytes > _CLASSIC_LIMIT,
        byteorder=">" if metadata.exif.startswith(b"MM") else "<",  # maker notes cannot be swapped
        photometric="rgb" if colour_count(main) == 3 else "minisblack",
        planarconfig="contig" if pixels.shape[2] > 1 else None,
        extrasamples=extras,
        compression=compression,
        compressionargs={"level": 1} if compression == COMPRESSION.ADOBE_DEFLATE else None,
        predictor=compression not in (COMPRESSION.NONE, COMPRESSION.PACKBITS),
        rowsperstrip=max(1, 2**19 // pixels[0].nbytes),
        maxworkers=cv2.getNumThreads(),
        buffersize=2**24,
        metadata=None,
        software=False,
    )
    _describe(file, metadata, feedback.notices)


def retag(source: BinaryIO, file: BinaryIO, metadata: Metadata, feedback: Feedback) -> None:
    source.seek(0)
    shutil.copyfileobj(source, file)
    structure = IfdFile(file)
    directories = _directories(structure)
    if old := directories[0].fields.get(_XMP):
        structure.wipe(old)  # some programs find XMP by scanning for it
    if directories[1:] and directories[-1].fields.keys() == {_CREDENTIALS}:
        structure.set_link(directories[-2].link_at, 0)
    for directory in directories:
        structure.edit(directory, {_CREDENTIALS: None})
    _describe(file, metadata, feedback.notices)


def _describe(file: BinaryIO, metadata: Metadata, notices: Notices) -> None:
    """Give a finished file a new first directory, with the metadata in it."""
    target = IfdFile(file)
    first = target.first()
    fields = {tag: field for tag, field in first.fields.items() if tag not in _BLOCKS}
    if metadata.exif:
        with costs_only("EXIF block", notices):
            source = exif.Exif(metadata.exif)
            if source.file.order != target.order:
                raise ValueError("this block did not come from this file")
            wanted = source.main.fields.keys() - _STRUCTURE - _BLOCKS
            descriptive = {tag: source.main.fields[tag] for tag in wanted}
            fields |= exif.copy_fields(source.file, descriptive, target)
    iptc = photoshop.iptc_of(metadata.photoshop)
    for tag, field_type, data in (
        (_XMP, ifd.BYTE, metadata.xmp.to_bytes()),
        (_IPTC, ifd.LONG, iptc + bytes(-len(iptc) % 4)),
        (_PHOTOSHOP, ifd.BYTE, photoshop.without_iptc(metadata.photoshop)),
        (_ICC, ifd.UNDEFINED, metadata.icc),
    ):
        if data:
            fields[tag] = Field(field_type, len(data) // ifd.type_size(field_type), data)
    target.replace_first(fields, target.link(first.link_at))
