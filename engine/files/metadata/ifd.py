"""TIFF's directory structure, which EXIF and MPF also use.

Values are read on demand and changed where they lie. Nothing moves, because maker notes hold
offsets that no one else knows about. What does not fit is appended.
"""

from __future__ import annotations

import io
import struct
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO

BYTE, ASCII, SHORT, LONG, RATIONAL, UNDEFINED, SIGNED_RATIONAL = 1, 2, 3, 4, 5, 7, 10
TEXTS = (ASCII, 129)  # Exif 3.0 adds UTF-8
_LONG8 = 16
_CODES = {1: "B", 2: "B", 3: "H", 4: "I", 5: "II", 6: "b", 7: "B", 8: "h", 9: "i", 10: "ii"}
_CODES |= {11: "f", 12: "d", 13: "I", 16: "Q", 17: "q", 18: "Q", 129: "B"}
_MOST_FIELDS = 4096
_MOST_NUMBERS = 16
_DENOMINATOR = 10_000


def type_size(field_type: int) -> int:
    """Bytes in one value; zero for an unknown type."""
    return struct.calcsize("<" + _CODES.get(field_type, ""))


@dataclass(frozen=True)
class Field:
    type: int
    count: int
    value: int | bytes
    """Where the value lies in the file or, for a field that is not yet written, the value."""

    @property
    def size(self) -> int:
        return type_size(self.type) * self.count


@dataclass(frozen=True)
class Directory:
    fields: Mapping[int, Field]
    link_at: int = 0
    """Where the offset of the next directory is stored."""
    at: int = 0


NO_DIRECTORY = Directory({})


class IfdFile:
    """A TIFF structure that starts at the beginning of `file`. Damage raises ValueError."""

    def __init__(self, file: BinaryIO, order: str | None = None) -> None:
        """`order` overrules the header's: a maker note keeps its camera's in any file."""
        self.file = file
        self.size = file.seek(0, io.SEEK_END)
        magic = self.read(0, 4)
        if magic not in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"):
            raise ValueError("no TIFF header")
        self.order = order or ("<" if magic.startswith(b"II") else ">")
        big = b"+" in magic
        self.pointer_type = _LONG8 if big else LONG
        self._offset = struct.Struct(self.order + ("Q" if big else "I"))
        self._count = struct.Struct(self.order + ("Q" if big else "H"))
        self._entry = struct.Struct(self.order + ("HHQ" if big else "HHI"))
        self.first_link_at = self._offset.size

    @classmethod
    def blank(cls, order: str = "<") -> IfdFile:
        return cls(io.BytesIO((b"II*\0" if order == "<" else b"MM\0*") + bytes(4)))

    def read(self, at: int, size: int) -> bytes:
        if at < 0 or at + size > self.size:
            raise ValueError("an offset points past the end")
        self.file.seek(at)
        return self.file.read(size)

    def write(self, at: int, data: bytes) -> None:
        self.file.seek(at)
        self.file.write(data)
        self.size = max(self.size, at + len(data))

    def truncate(self, size: int) -> None:
        self.size = self.file.truncate(size)

    def link(self, at: int) -> int:
        return self._offset.unpack(self.read(at, self._offset.size))[0]

    def set_link(self, at: int, offset: int) -> None:
        self.write(at, self._offset.pack(offset))

    def first(self) -> Directory:
        return self.directory(self.link(self.first_link_at))

    def directory(self, offset: int, base: int = 0) -> Directory:
        """Fields whose values lie outside the file are left out."""
        (count,) = self._count.unpack(self.read(offset, self._count.size))
        if offset < 8 or count > _MOST_FIELDS:
            raise ValueError("not a directory")
        stride = self._entry.size + self._offset.size
        start = offset + self._count.size
        table = self.read(start, count * stride)
        fields = {}
        for place in range(0, len(table), stride):
            tag, field_type, values = self._entry.unpack_from(table, place)
            size, at = type_size(field_type) * values, start + place + self._entry.size
            if size > self._offset.size:
                at = base + self._offset.unpack_from(table, place + self._entry.size)[0]
            if size and at + size <= self.size:
                fields[tag] = Field(field_type, values, at)
        return Directory(fields, start + len(table), offset)

    def child(self, parent: Directory, tag: int) -> Directory:
        """The directory that a field points to; an empty one if there is no such field."""
        offset = self.number(parent, tag)
        return self.directory(int(offset)) if offset else NO_DIRECTORY

    def data(self, field: Field) -> bytes:
        return field.value if isinstance(field.value, bytes) else self.read(field.value, field.size)

    def text(self, directory: Directory, tag: int) -> str:
        field = directory.fields.get(tag)
        return self.data(field).split(b"\0")[0].decode("latin-1").strip() if field else ""

    def numbers(self, directory: Directory, tag: int) -> list[float]:
        """Empty if the field is missing or holds an unknown value, such as 0/0."""
        field = directory.fields.get(tag)
        if field is None or field.count > _MOST_NUMBERS:
            return []
        values = struct.unpack(self.order + _CODES[field.type] * field.count, self.data(field))
        if field.type in (RATIONAL, SIGNED_RATIONAL):
            pairs = zip(values[::2], values[1::2], strict=True)
            return [top / bottom for top, bottom in pairs] if all(values[1::2]) else []
        return list(values) if all(abs(value) < 2**64 for value in values) else []

    def number(self, directory: Directory, tag: int) -> float | None:
        return next(iter(self.numbers(directory, tag)), None)

    def field(self, field_type: int, values: Sequence[float]) -> Field:
        code = _CODES[field_type]
        if len(code) == 2:
            parts: list[float] = [
                n for v in values for n in (round(v * _DENOMINATOR), _DENOMINATOR)
            ]
        else:
            parts = [value if code in "fd" else round(value) for value in values]
        return Field(field_type, len(values), struct.pack(self.order + code * len(values), *parts))

    def patch(self, directory: Directory, tag: int, values: Sequence[float], skip: int = 0) -> None:
        """Overwrite values of a field, from the `skip`-th on, if it is there and can hold them."""
        field = directory.fields.get(tag)
        if field and isinstance(field.value, int) and field.count >= skip + len(values):
            at = field.value + skip * type_size(field.type)
            with suppress(struct.error):  # too large, or negative, for the field's type
                self.write(at, self.data(self.field(field.type, values)))

    def wipe(self, field: Field) -> None:
        if isinstance(field.value, int):
            self.write(field.value, bytes(field.size))

    def edit(self, directory: Directory, changes: Mapping[int, Field | None]) -> None:
        """Replace fields, or with None remove them. The directory stays where it is."""
        old = directory.fields
        if not changes.keys() & old.keys():
            return
        fields = {tag: new for tag in old if (new := changes.get(tag, old[tag]))}
        try:
            following = self.link(directory.link_at)
        except ValueError:  # many writers end the block without a link
            self.set_link(directory.link_at, following := 0)
        table = self._table(fields, following)
        for tag in changes.keys() & old.keys():
            self.wipe(old[tag])
        self.write(directory.at, table.ljust(directory.link_at - directory.at, b"\0"))

    @property
    def end(self) -> int:
        """Where `append` will write: values start on even offsets."""
        return self.size + self.size % 2

    def append(self, data: bytes) -> int:
        at = self.end
        self.write(self.size, bytes(at - self.size) + data)
        return at

    def append_directory(self, fields: Mapping[int, Field], following: int = 0) -> int:
        """Write a directory at the end. Values that are already in the file stay where they are."""
        return self.append(self._table(fields, following))

    def _table(self, fields: Mapping[int, Field], following: int) -> bytes:
        table = [self._count.pack(len(fields))]
        for tag, field in sorted(fields.items()):
            if field.size <= self._offset.size:
                value = self.data(field).ljust(self._offset.size, b"\0")
            elif isinstance(field.value, bytes):
                value = self._offset.pack(self.append(field.value))
            else:
                value = self._offset.pack(field.value)
            table.append(self._entry.pack(tag, field.type, field.count) + value)
        return b"".join(table) + self._offset.pack(following)

    def replace_first(self, fields: Mapping[int, Field], following: int = 0) -> None:
        self.set_link(self.first_link_at, self.append_directory(fields, following))

    def pointer(self, offset: int) -> Field:
        return self.field(self.pointer_type, [offset])

    def to_bytes(self) -> bytes:
        return self.read(0, self.size)
