"""One module for each format, loaded on first need. Any exception from them means damage."""

from __future__ import annotations

from dataclasses import dataclass, field
from importlib import import_module
from typing import BinaryIO, Protocol, cast

from upright360.engine.errors import CancelCheck, Progress
from upright360.engine.files.formats import Format
from upright360.engine.files.metadata.blocks import Metadata, Notices
from upright360.engine.files.storage import Layer, Span, Storage


@dataclass(frozen=True)
class Feedback:
    """What a codec may report to, and be stopped by."""

    notices: Notices = field(default_factory=list)
    progress: Progress | None = None
    cancelled: CancelCheck | None = None


class Codec(Protocol):
    def inspect(self, file: BinaryIO, notices: Notices) -> tuple[Storage, Metadata]:
        """Read what can be known without decoding."""

    def decode(
        self, file: BinaryIO, storage: Storage, metadata: Metadata, min_width: int, notices: Notices
    ) -> tuple[list[Layer], Metadata]:
        """The pixels as stored, at least `min_width` wide, and the complete metadata."""

    def encode(
        self,
        file: BinaryIO,
        layers: list[Layer],
        storage: Storage,
        metadata: Metadata,
        feedback: Feedback,
    ) -> None: ...

    def retag(
        self, source: BinaryIO, file: BinaryIO, metadata: Metadata, feedback: Feedback
    ) -> None:
        """Copy the encoded pixels under new metadata. Only the formats in `RETAGGED` can."""


RETAGGED = (Format.JPEG, Format.PNG, Format.WEBP, Format.AVIF, Format.HEIC, Format.TIFF)


def codec_for(format: Format) -> Codec:
    name = "heif" if format in (Format.AVIF, Format.HEIC) else format.value
    return cast(Codec, import_module(f"{__name__}.{name}"))


def read_exactly(file: BinaryIO, size: int) -> bytes:
    """Checks first, so that a false size allocates nothing."""
    at = file.tell()
    if size < 0 or (size > 65_536 and at + size > file.seek(0, 2)):
        raise EOFError
    file.seek(at)
    data = file.read(size)
    if len(data) < size:
        raise EOFError
    return data


def read_span(file: BinaryIO, span: Span) -> bytes:
    file.seek(span[0])
    return read_exactly(file, span[1])


def read_all(file: BinaryIO) -> bytes:
    file.seek(0)
    return file.read()


def read_trailer(file: BinaryIO, at: int) -> bytes:
    """What follows the image, unless it is only padding."""
    file.seek(at)
    return unless_padding(file.read())


def unless_padding(data: bytes) -> bytes:
    return data if data.strip(b"\0\xff\r\n") else b""
