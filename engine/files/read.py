"""Opens pictures. Whatever is wrong with a file becomes one sentence here."""

from __future__ import annotations

import errno
import hashlib
import io
import os
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np

from upright360.engine.errors import UprightError
from upright360.engine.files import formats, kinds
from upright360.engine.files.codecs import codec_for, jpeg, read_span
from upright360.engine.files.formats import Format
from upright360.engine.files.memory import require_memory
from upright360.engine.files.metadata.blocks import Notices
from upright360.engine.files.metadata.exif import Exif
from upright360.engine.files.metadata.gpano import nearly
from upright360.engine.files.picture import Header, Kind, Picture
from upright360.engine.files.source import SourceFile, open_file
from upright360.engine.files.storage import Layer, Unsupported
from upright360.engine.files.tags import read_tags

AnyPath = str | PathLike[str]

_SLIPS = (AssertionError, AttributeError, ImportError, NameError, TypeError)


class NotAPanorama(UprightError):
    """A sound picture, but a flat one."""


def read_header(source: AnyPath | SourceFile) -> Header:
    """Size, format and tags, without decoding the pixels."""
    with _opened(source) as (path, file):
        return _header(path, file)


def read_picture(
    source: AnyPath | SourceFile,
    *,
    kind: Kind | None = None,
    span_deg: float | None = None,
    min_width: int | None = None,
) -> Picture:
    """`min_width` permits a faster decode, reduced to no less than that width.

    `span_deg` is the width of a cylinder or a strip, in place of what the file suggests.
    """
    with _opened(source) as (path, file):
        header = _header(path, file)
        storage, notices = header.storage, list(header.notices)
        least = -(-(min_width or header.width) * storage.width // header.width)
        require_memory(path, header.decoded_bytes)
        codec = codec_for(header.format)
        with _parsing(header.format):
            layers, metadata = codec.decode(file, storage, header.metadata, least, notices)
            _, width, channels = layers[0].pixels.shape
            if width < min(least, storage.width) or channels > 4:
                raise ValueError("the pixels are not what the header says")
        layers = [Layer(upright(one.pixels, header.orientation), one.name) for one in layers]
        header = replace(header, metadata=metadata, notices=tuple(notices))
        picture = kinds.placed_picture(header, layers, kind, span_deg)
    return replace(picture, encoded=source.data) if isinstance(source, SourceFile) else picture


def require_panorama(picture: Picture) -> None:
    if picture.kind is Kind.FLAT:
        size = f"{picture.width}×{picture.height}"
        is_wide = picture.width > 2 * picture.height or nearly(picture.width, 2 * picture.height)
        shape = "its edges do not join" if is_wide else "it is not 2:1"
        raise NotAPanorama(
            f"{picture.path}: this is not a 360° panorama; at {size} {shape}, "
            "and no tags place it on a sphere "
            f"(if it is one, or a sweep, say so with {kinds.HOW_TO_CHOOSE})."
        )


def pixel_key(source: AnyPath | SourceFile) -> str:
    """Names the picture in a file: the same after a move or a tag edit, and new for an export."""
    with _opened(source) as (path, file):
        header = _header(path, file)
        # An export with no rotation has its source's pixels, and only its mark tells it apart.
        mark = [header.metadata.xmp.text(f"upright360:{n}") for n in ("SourceSHA256", "Settings")]
        digest = hashlib.sha256(
            repr((header.width, header.height, header.orientation, mark)).encode()
        )
        with _parsing(header.format):
            if header.format is Format.JPEG:
                digest.update(jpeg.coded_pixels(file)[1])
            for at, size in header.storage.spans:
                for start in range(at, at + size, 2**22):
                    digest.update(read_span(file, (start, min(2**22, at + size - start))))
    return digest.hexdigest()


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Undo an EXIF orientation."""
    if orientation == 1:
        return pixels
    # OpenCV only moves the values, and is ten times as fast as NumPy at it.
    plain = pixels.view({1: "u1", 2: "u2", 4: "i4", 8: "f8"}[pixels.itemsize])
    if orientation > 4:
        plain = cv2.transpose(plain)
    if (axes := {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}.get(orientation)) is not None:
        plain = cv2.flip(plain, axes)
    return np.atleast_3d(plain).view(pixels.dtype)


@contextmanager
def _opened(source: AnyPath | SourceFile) -> Iterator[tuple[Path, BinaryIO]]:
    path = source.path if isinstance(source, SourceFile) else Path(source)
    try:
        with io.BytesIO(source.data) if isinstance(source, SourceFile) else open_file(path) as file:
            yield path, file
    except Unsupported as error:
        raise UprightError(f"{path}: {error}.") from error.__cause__
    except MemoryError:
        raise UprightError(f"{path}: there is not enough memory to read it.") from None


@contextmanager
def _parsing(format: Format) -> Iterator[None]:
    """Only what a codec makes of the file's bytes counts as damage. Our own slips stay bugs."""
    try:
        yield
    except (Unsupported, UprightError, MemoryError):
        raise
    except Exception as error:  # each codec library has its own ways to report damage
        is_the_disk = isinstance(error, OSError) and error.errno not in (None, errno.EINVAL)
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        is_ours = frame.f_globals.get("__name__", "").startswith("upright360.")
        if is_the_disk or (is_ours and isinstance(error, _SLIPS)):
            raise
        raise Unsupported(f"this {format.label} file is truncated or damaged") from error


def _format(path: Path, start: bytes) -> Format:
    if not start:
        raise Unsupported("the file is empty")
    if path.suffix.lower() in formats.RAW_SUFFIXES:
        raise Unsupported("this is a RAW file; develop and stitch it first")
    if format := Format.of_content(start):
        return format
    if path.suffix.lower() in formats.VIDEO_SUFFIXES:
        raise Unsupported("this is a video, and only photos can be levelled")
    raise Unsupported("this is not an image in any format that can be read")


def _header(path: Path, file: BinaryIO) -> Header:
    notices: Notices = []
    codec = codec_for(format := _format(path, file.read(64)))
    with _parsing(format):
        storage, metadata = codec.inspect(file, notices)
        width, height = storage.width, storage.height
        if limit := format.limit_passed(width, height):
            raise Unsupported(f"at {width}×{height} it is beyond the limit of {limit}")
        file_size = file.seek(0, os.SEEK_END)
        if min(width, height) < 1 or any(at + size > file_size for at, size in storage.spans):
            raise EOFError
    orientation = storage.orientation or (Exif(metadata.exif).orientation if metadata.exif else 1)
    if orientation > 4:
        width, height = height, width
    tags = read_tags(metadata, width, height)
    return Header(path, width, height, orientation, storage, metadata, tags, tuple(notices))
