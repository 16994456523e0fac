"""An EXIF block, carried as bytes and patched in place."""

from __future__ import annotations

import io
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace

from upright360.engine.files.metadata import ifd, maker_note
from upright360.engine.files.metadata.ifd import NO_DIRECTORY, Directory, Field, IfdFile
from upright360.engine.files.metadata.text import as_text
from upright360.engine.sphere.tilt import Tilt

PREFIX = b"Exif\0\0"
JPEG_LIMIT = 65_533 - len(PREFIX)

ORIENTATION, MAKE, MODEL = 0x0112, 0x010F, 0x0110
PHOTO, GPS, INTEROPERABILITY, MAKER_NOTE = 0x8769, 0x8825, 0xA005, 0x927C
_GPS_VERSION, LATITUDE, LONGITUDE, GPS_DIRECTION = 0x0000, 0x0002, 0x0004, 0x0011
X_RESOLUTION, Y_RESOLUTION, _RESOLUTION_UNIT = 0x011A, 0x011B, 0x0128
_GPS_PITCH, _GPS_ROLL = 0xD000, 0xD001  # private tags that street-level tools write
_ELEVATION_ANGLE, _GPS_DESTINATION_BEARING = 0x9405, 0x0018
# The version, the time and date, the direction with its reference, and the tilt.
_GPS_BUT_NO_PLACE = {_GPS_VERSION, 0x0007, 0x001D, 0x0010, GPS_DIRECTION, _GPS_PITCH, _GPS_ROLL}
_BLOCK_COPIES = (700, 33723, 34377, 50740)  # XMP, IPTC, Photoshop's block, and DNG's of a note
_USER_COMMENT, _WINDOWS_TEXTS = 0x9286, range(0x9C9B, 0x9CA0)
_WIDTH, _HEIGHT, _PIXEL_WIDTH, _PIXEL_HEIGHT = 0x0100, 0x0101, 0xA002, 0xA003
_THUMBNAIL_AT, _THUMBNAIL_SIZE, _STRIP_AT, _STRIP_SIZE = 0x0201, 0x0202, 0x0111, 0x0117


class Exif:
    """Raises ValueError if the first directory is unreadable; lesser damage is in `damaged`."""

    def __init__(self, block: bytes) -> None:
        self.file = file = IfdFile(io.BytesIO(block))
        self.main = file.first()
        self.damaged: list[str] = []
        self.photo = self._part("camera settings", lambda: file.child(self.main, PHOTO))
        self.gps = self._part("GPS", lambda: file.child(self.main, GPS))
        self._preview = NO_DIRECTORY
        with suppress(ValueError):  # many writers end the block without a link
            self._preview = file.directory(file.link(self.main.link_at))
        self.pose = None
        try:
            note = self.photo.fields.get(MAKER_NOTE)
            make, model = file.text(self.main, MAKE), file.text(self.main, MODEL)
            self.pose = maker_note.pose_record(file, note, make, model)
        except ValueError:
            self.damaged.append("maker note")

    @classmethod
    def blank(cls) -> Exif:
        file = IfdFile.blank()
        file.replace_first({ORIENTATION: file.field(ifd.SHORT, [1])})
        return cls(file.to_bytes())

    def _part(self, name: str, read: Callable[[], Directory]) -> Directory:
        try:
            return read()
        except ValueError:
            self.damaged.append(name)
            return NO_DIRECTORY

    @property
    def orientation(self) -> int:
        value = self.file.number(self.main, ORIENTATION) or 1
        return int(value) if value in range(1, 9) else 1

    def set_upright_size(self, width: int, height: int) -> None:
        for directory in (self.main, self._preview):
            self.file.patch(directory, ORIENTATION, [1])
        for directory, across, down in (
            (self.main, _WIDTH, _HEIGHT),
            (self.photo, _PIXEL_WIDTH, _PIXEL_HEIGHT),
        ):
            self.file.patch(directory, across, [width])
            self.file.patch(directory, down, [height])

    def set_tilt(self, tilt: Tilt) -> None:
        """In every field that holds one."""
        self.file.patch(self.photo, _ELEVATION_ANGLE, [tilt.pitch_deg])
        self.file.patch(self.gps, _GPS_PITCH, [tilt.pitch_deg])
        self.file.patch(self.gps, _GPS_ROLL, [tilt.roll_deg])
        if self.pose:
            self.pose.set_tilt(tilt)

    def change_bearings(self, change: Callable[[float], float]) -> None:
        if (bearing := self.file.number(self.gps, GPS_DIRECTION)) is not None:
            self.file.patch(self.gps, GPS_DIRECTION, [change(bearing)])
            # Phones repeat the direction here. Any other value is a real destination's.
            if self.file.number(self.gps, _GPS_DESTINATION_BEARING) == bearing:
                self.file.patch(self.gps, _GPS_DESTINATION_BEARING, [change(bearing)])
        if self.pose and (bearing := self.pose.compass_deg) is not None:
            self.pose.set_compass(change(bearing))

    def edit_texts(self, edit: Callable[[str], str]) -> None:
        for directory in (self.main, self.photo, self._preview):
            changes = {}
            for tag, field in directory.fields.items():
                head, encoding = b"", "utf-16-le" if tag in _WINDOWS_TEXTS else "utf-8"
                if tag == _USER_COMMENT:
                    head = self.file.data(field)[:8]
                    if head.startswith(b"UNICODE"):
                        encoding = "utf-16-le" if self.file.order == "<" else "utf-16-be"
                elif field.type not in ifd.TEXTS and tag not in _WINDOWS_TEXTS:
                    continue
                old = as_text(self.file.data(field)[len(head) :], encoding).strip("\0")
                if (new := edit(old)) != old:
                    data = head + (new if head else new + "\0").encode(encoding)
                    changes[tag] = Field(ifd.UNDEFINED if head else field.type, len(data), data)
            self.file.edit(directory, changes)

    def remove_position(self, keep_maker_note: bool) -> None:
        """Its bytes are wiped, and so are copies of them that earlier editors left behind."""
        file = self.file
        for directory in (self.main, self.photo, self._preview):
            unwanted = {*_BLOCK_COPIES, *[MAKER_NOTE] * (not keep_maker_note)}
            try:
                gps = file.child(directory, GPS)
            except ValueError:
                gps = NO_DIRECTORY
            for tag in gps.fields.keys() & {LATITUDE, LONGITUDE}:
                if len(value := file.data(gps.fields[tag])) >= 24 and any(value):
                    file.write(0, file.to_bytes().replace(value, bytes(len(value))))
            file.edit(gps, dict.fromkeys(gps.fields.keys() - _GPS_BUT_NO_PLACE))
            if not gps.fields.keys() & _GPS_BUT_NO_PLACE - {_GPS_VERSION}:
                unwanted.add(GPS)
            file.edit(directory, dict.fromkeys(unwanted))

    @property
    def thumbnail(self) -> bytes:
        at, size = self._span(_THUMBNAIL_AT, _THUMBNAIL_SIZE)
        return self.file.read(at, size)

    def with_true_bearing(self, bearing_deg: float) -> Exif:
        return self._with_gps(GPS_DIRECTION, "T", [bearing_deg])

    def with_position(self, latitude: float, longitude: float) -> Exif:
        exif = self
        for tag, sides, value in ((LATITUDE, "NS", latitude), (LONGITUDE, "EW", longitude)):
            minutes, seconds = divmod(round(abs(value) * 3600, 4), 60)
            exif = exif._with_gps(tag, sides[value < 0], [*divmod(minutes, 60), seconds])
        return exif

    def with_dpi(self, across: float, down: float) -> Exif:
        field = self.file.field
        return self._with_main(
            {
                X_RESOLUTION: field(ifd.RATIONAL, [across]),
                Y_RESOLUTION: field(ifd.RATIONAL, [down]),
                _RESOLUTION_UNIT: field(ifd.SHORT, [2]),
            }
        )

    def _with_gps(self, tag: int, reference: str, values: list[float]) -> Exif:
        """The tag before each holds the letter that its values are counted from."""
        copy = Exif(self.file.to_bytes())
        file = copy.file
        gps = {_GPS_VERSION: file.field(ifd.BYTE, [2, 3, 0, 0]), **self.gps.fields}
        gps[tag - 1] = Field(ifd.ASCII, 2, f"{reference}\0".encode())
        gps[tag] = file.field(ifd.RATIONAL, values)
        return copy._with_main({GPS: file.pointer(file.append_directory(gps))})

    def _with_main(self, fields: Mapping[int, Field]) -> Exif:
        file = IfdFile(io.BytesIO(self.file.to_bytes()))
        following = file.link(self.main.link_at) if self._preview.fields else 0
        file.replace_first({**self.main.fields, **fields}, following)
        return Exif(file.to_bytes())

    def rebuild_thumbnail(self, draw: Callable[[int], bytes | None]) -> None:
        """`draw(most_bytes)` gives a JPEG, or None if none is that small. The old one is wiped."""
        if not self._preview.fields:
            return
        self._wipe(_STRIP_AT, _STRIP_SIZE)
        at, size = self._wipe(_THUMBNAIL_AT, _THUMBNAIL_SIZE)
        is_last = size > 0 and at + size >= self.file.size - 3
        if is_last:
            self.file.truncate(at)
        spare = JPEG_LIMIT - self.file.end
        thumbnail = draw(spare if is_last else max(size, spare)) if size else None
        if thumbnail is None:
            self.file.set_link(self.main.link_at, 0)
            return
        if len(thumbnail) <= size and not is_last:
            self.file.write(at, thumbnail)
        else:
            at = self.file.append(thumbnail)
        self.file.patch(self._preview, _THUMBNAIL_AT, [at])
        self.file.patch(self._preview, _THUMBNAIL_SIZE, [len(thumbnail)])

    def _wipe(self, at_tag: int, size_tag: int) -> tuple[int, int]:
        at, size = self._span(at_tag, size_tag)
        self.file.write(at, bytes(size))
        return at, size

    def _span(self, at_tag: int, size_tag: int) -> tuple[int, int]:
        at, size = (int(self.file.number(self._preview, tag) or 0) for tag in (at_tag, size_tag))
        if not 8 <= at < self.file.size or size <= 0:
            return 0, 0
        if at_tag == _THUMBNAIL_AT and self.file.read(at, 1) != b"\xff":
            return 0, 0  # a stale offset, which may point at other tags
        return at, min(size, self.file.size - at)

    def compacted(self, leave_out: frozenset[int] = frozenset()) -> bytes:
        """A new block with no gaps and no thumbnail."""
        return block_from(self.file, self.main.fields, leave_out)


def block_from(
    source: IfdFile, fields: Mapping[int, Field], leave_out: frozenset[int] = frozenset()
) -> bytes:
    """An EXIF block whose first directory holds these fields of `source`."""
    target = IfdFile.blank(source.order)
    target.replace_first(copy_fields(source, fields, target, leave_out))
    return target.to_bytes()


def copy_fields(
    source: IfdFile,
    fields: Mapping[int, Field],
    target: IfdFile,
    leave_out: frozenset[int] = frozenset(),
) -> dict[int, Field]:
    """Fields for a directory of `target`, with those that they point to copied there.

    Both files must have the same byte order.
    """
    if sum(field.size for field in fields.values()) > source.size:
        raise ValueError("fields overlap")
    copies = {}
    for tag, field in fields.items():
        if tag in leave_out:
            continue
        if tag in (PHOTO, GPS, INTEROPERABILITY):
            with suppress(ValueError):  # a pointer to nothing is dropped
                child = source.child(Directory(fields), tag).fields
                child = copy_fields(source, child, target, leave_out | {tag})
                copies[tag] = target.pointer(target.append_directory(child))
        elif tag == MAKER_NOTE and isinstance(field.value, int):
            note = maker_note.moved(source.data(field), field.value, target.end)
            copies[tag] = replace(field, value=target.append(note))
        else:
            copies[tag] = replace(field, value=source.data(field))
    return copies
