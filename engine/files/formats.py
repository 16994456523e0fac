"""The file formats, and what each can hold."""

from __future__ import annotations

from enum import StrEnum
from pathlib import PurePath


class Format(StrEnum):
    JPEG = "jpeg"
    PNG = "png"
    TIFF = "tiff"
    WEBP = "webp"
    AVIF = "avif"
    HDR = "hdr"
    EXR = "exr"
    HEIC = "heic"

    @property
    def label(self) -> str:
        return _LABELS.get(self, self.name)

    @property
    def suffixes(self) -> tuple[str, ...]:
        """The usual one comes first."""
        return _SUFFIXES.get(self, (f".{self}",))

    @property
    def usual_quality(self) -> int | None:
        """For lossy pixels whose own quality is not known. None for a lossless format."""
        return _QUALITIES.get(self)

    def limit_passed(self, width: int, height: int) -> str:
        """In words; empty if a picture of this size can be read and written."""
        side = _LONGEST_SIDES.get(self, _LONGEST_SIDE)
        area = _AVIF_PIXELS if self is Format.AVIF else _MOST_PIXELS
        if width * height > area:
            return f"{area:,} pixels"
        return f"{side:,} pixels on a side" if max(width, height) > side else ""

    @classmethod
    def of_name(cls, path: PurePath) -> Format | None:
        return next((format for format in cls if path.suffix.lower() in format.suffixes), None)

    @classmethod
    def of_content(cls, start: bytes) -> Format | None:
        """From the first 64 bytes of a file."""
        if start[4:8] == b"ftyp":
            brands = start[8 : int.from_bytes(start[:4])]
            is_heic = b"heic" in brands or b"heix" in brands
            return cls.AVIF if b"avif" in brands else cls.HEIC if is_heic else None
        if start.startswith(b"RIFF") and start[8:12] == b"WEBP":
            return cls.WEBP
        return next((format for format, magic in _MAGIC.items() if start.startswith(magic)), None)


_MOST_PIXELS = 2**30
_LONGEST_SIDE = 2**17

_LABELS = {Format.WEBP: "WebP", Format.HDR: "Radiance HDR", Format.EXR: "OpenEXR"}
_SUFFIXES = {
    Format.JPEG: (".jpg", ".jpeg", ".jpe", ".jfif"),
    Format.TIFF: (".tif", ".tiff"),
    Format.HDR: (".hdr", ".rgbe"),
    Format.HEIC: (".heic", ".heif", ".hif"),
}
_MAGIC = {
    Format.JPEG: (b"\xff\xd8\xff",),
    Format.PNG: (b"\x89PNG\r\n\x1a\n",),
    Format.TIFF: (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
    Format.HDR: (b"#?",),  # then the name of the program that wrote it
    Format.EXR: (b"v/1\x01",),
}
_QUALITIES = {Format.JPEG: 95, Format.WEBP: 95, Format.AVIF: 90}
# AVIF's limits are those up to which libavif, and so most programs, will read it back.
_LONGEST_SIDES = {Format.JPEG: 65_500, Format.WEBP: 16_383, Format.AVIF: 32_768}
_AVIF_PIXELS = 16_384**2

WRITABLE = tuple(format for format in Format if format is not Format.HEIC)
IMAGE_SUFFIXES = tuple(suffix for format in Format for suffix in format.suffixes)
RAW_SUFFIXES = (
    *(".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dng", ".gpr", ".iiq", ".nef", ".nrw"),
    *(".orf", ".pef", ".raf", ".raw", ".rw2", ".rwl", ".sr2", ".srw", ".x3f"),
)
VIDEO_SUFFIXES = (
    *(".360", ".avi", ".insv", ".lrf", ".lrv", ".m4v", ".mkv", ".mov", ".mp4", ".mts"),
    *(".osv", ".webm"),
)
