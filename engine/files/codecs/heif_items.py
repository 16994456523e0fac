"""The items of a HEIF container (ISO/IEC 23008-12), which AVIF and HEIC both use.

No library at hand both keeps 10-bit pixels and writes metadata, or changes tags without
encoding again.
"""

from __future__ import annotations

import io
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import BinaryIO

from upright360.engine.files.codecs import read_exactly, read_span
from upright360.engine.files.storage import Span

_LARGEST_INDEX = 2**24
_MOST_EXTENTS = 100_000
_OWN = (b"ftyp", b"meta", b"mdat", b"free", b"skip")
_REBUILT = (b"pitm", b"iloc", b"iinf", b"iref", b"iprp", b"idat")


@dataclass(frozen=True)
class Property:
    kind: bytes
    data: bytes
    essential: bool = False


@dataclass
class Item:
    kind: bytes
    description: bytes = b"\0"
    """Its name and, for the kind `mime`, its content type; each ends with a zero byte."""
    hidden: bool = False
    content: list[Span | bytes] = field(default_factory=list)
    properties: list[Property] = field(default_factory=list)
    references: list[tuple[bytes, list[int]]] = field(default_factory=list)

    def find(self, kind: bytes, start: bytes = b"") -> bytes | None:
        matches = (p.data for p in self.properties if p.kind == kind and p.data.startswith(start))
        return next(matches, None)

    def targets(self, kind: bytes) -> list[int]:
        return [number for name, numbers in self.references if name == kind for number in numbers]

    def read(self, file: BinaryIO) -> bytes:
        return b"".join(p if isinstance(p, bytes) else read_span(file, p) for p in self.content)


@dataclass
class Container:
    brands: bytes
    primary: int
    items: dict[int, Item]
    other_boxes: list[bytes]


def _boxes(file: BinaryIO, at: int = 0) -> Iterator[tuple[bytes, Span]]:
    end = file.seek(0, 2)
    while at + 8 <= end:
        size, kind = struct.unpack(">I4s", read_span(file, (at, 8)))
        size, head = (_number(file, 8), 16) if size == 1 else (size or end - at, 8)
        if size < head:
            raise ValueError("not a box")
        yield kind, (at + head, size - head)
        at += size


def _children(data: bytes, at: int = 0) -> list[tuple[bytes, bytes]]:
    file = io.BytesIO(data)
    return [(kind, read_span(file, span)) for kind, span in _boxes(file, at)]


def _number(file: BinaryIO, size: int) -> int:
    return int.from_bytes(read_exactly(file, size))


def _box(kind: bytes, *parts: bytes) -> bytes:
    return (8 + sum(map(len, parts))).to_bytes(4) + kind + b"".join(parts)


def read_container(file: BinaryIO) -> Container:
    top: dict[bytes, Span] = {}
    for kind, span in _boxes(file):
        top.setdefault(kind, span)
        if kind == b"meta":
            break
    if top[b"meta"][1] > _LARGEST_INDEX:
        raise ValueError("the index is too large")
    children = _children(read_span(file, top[b"meta"]), 4)
    boxes = dict(children)
    items = {}
    for _, entry in _children(boxes[b"iinf"], 8 if boxes[b"iinf"][0] else 6):
        at = 8 if entry[0] == 3 else 6
        item = Item(entry[at + 2 : at + 6], entry[at + 6 :], hidden=bool(entry[3] & 1))
        items[int.from_bytes(entry[4:at])] = item
    _read_locations(boxes[b"iloc"], boxes.get(b"idat", b""), items, file.seek(0, 2))
    _read_properties(boxes[b"iprp"], items)
    references = boxes.get(b"iref", bytes(4))
    size = 4 if references[0] else 2
    for kind, data in _children(references, 4):
        targets = [int.from_bytes(data[at : at + size]) for at in range(size + 2, len(data), size)]
        items[int.from_bytes(data[:size])].references.append((kind, targets))
    others = [_box(kind, data) for kind, data in children if kind not in _REBUILT]
    return Container(
        read_span(file, top[b"ftyp"]), int.from_bytes(boxes[b"pitm"][4:]), items, others
    )


def outer_boxes(file: BinaryIO) -> list[tuple[bytes, Span]]:
    """Those besides the items' own, heads included. What is no box comes last, with no kind."""
    found, at, end = [], 0, file.seek(0, 2)
    with suppress(ValueError, EOFError):
        for kind, (start, size) in _boxes(file):
            if start + size > end and kind != b"mdat":
                break
            if kind not in _OWN:
                found.append((kind, (at, start + size - at)))
            at = start + size
    return [*found, (b"", (at, end - at))] if at < end else found


def _read_locations(box: bytes, inline: bytes, items: dict[int, Item], file_size: int) -> None:
    version, file = box[0], io.BytesIO(box[6:])
    offset_size, length_size = divmod(box[4], 16)
    base_size, index_size = divmod(box[5], 16)
    id_size = 4 if version == 2 else 2
    extents = total = 0
    for _ in range(_number(file, id_size)):
        item = items[_number(file, id_size)]
        is_inline = version > 0 and _number(file, 2) & 15 == 1
        _number(file, 2)
        base = _number(file, base_size)
        for _ in range(_number(file, 2)):
            _number(file, index_size if version else 0)
            at, size = base + _number(file, offset_size), _number(file, length_size)
            extents, total = extents + 1, total + size
            if extents > _MOST_EXTENTS or total > 4 * file_size:
                raise EOFError
            item.content.append(
                inline[at : at + size] if is_inline else (at, size or file_size - at)
            )


def _read_properties(box: bytes, items: dict[int, Item]) -> None:
    children = _children(box)
    pool = _children(dict(children)[b"ipco"])
    for kind, data in children:
        if kind != b"ipma":
            continue
        file, size = io.BytesIO(data[4:]), 2 if data[3] & 1 else 1
        for _ in range(_number(file, 4)):
            item = items[_number(file, 4 if data[0] else 2)]
            for _ in range(_number(file, 1)):
                essential, place = divmod(_number(file, size), 1 << (8 * size - 1))
                if place:
                    item.properties.append(Property(*pool[place - 1], bool(essential)))


def write_container(container: Container, source: BinaryIO, file: BinaryIO) -> None:
    """`source` is the file that the items' spans refer to."""
    contents = {number: item.read(source) for number, item in container.items.items()}
    # Tags first, so that a reader of a stream has them before the pixels.
    contents = dict(sorted(contents.items(), key=lambda pair: len(pair[1])))
    brands = _box(b"ftyp", container.brands)
    start = len(brands) + len(_index(container, contents, 0)) + 8
    file.writelines([brands, _index(container, contents, start), _box(b"mdat", *contents.values())])


def _index(container: Container, contents: dict[int, bytes], at: int) -> bytes:
    items = sorted(container.items.items())
    pool: dict[bytes, int] = {}
    offsets = {}
    for number, content in contents.items():
        offsets[number], at = at, at + len(content)
    locations, entries, references, associations = [], [], [], []
    for number, item in items:
        locations.append(
            struct.pack(">HHHII", number, 0, 1, offsets[number], len(contents[number]))
        )
        head = struct.pack(">BxxBHH", 2, item.hidden, number, 0)
        entries.append(_box(b"infe", head, item.kind, item.description))
        for kind, targets in item.references:
            layout = f">{2 + len(targets)}H"
            references.append(_box(kind, struct.pack(layout, number, len(targets), *targets)))
        if places := [
            pool.setdefault(_box(one.kind, one.data), len(pool) + 1) | one.essential << 15
            for one in item.properties
        ]:
            associations.append(struct.pack(f">HB{len(places)}H", number, len(places), *places))
    count = len(items).to_bytes(2)
    links = _box(b"ipma", b"\0\0\0\1", len(associations).to_bytes(4), *associations)
    return _box(
        b"meta",
        bytes(4),
        *container.other_boxes[:1],  # the handler, which must come first
        _box(b"pitm", bytes(4), container.primary.to_bytes(2)),
        _box(b"iloc", bytes(4), b"\x44\0", count, *locations),
        _box(b"iinf", bytes(4), count, *entries),
        _box(b"iref", bytes(4), *references),
        _box(b"iprp", _box(b"ipco", *pool), links),
        *container.other_boxes[1:],
    )
