"""The parts of maker notes that matter here: tilt, compass, and offsets that break on a move."""

from __future__ import annotations

import struct
from dataclasses import dataclass

from upright360.engine.files.metadata.ifd import Directory, Field, IfdFile, type_size
from upright360.engine.sphere.tilt import Tilt

_RICOH_HEADER = 8
_RICOH_THETA = 0x4001  # points to the THETA's own directory
_RICOH_TILT, _RICOH_COMPASS = 0x0003, 0x0004  # roll from 0 to 360, then pitch
_SAMSUNG_POSE = 0x0011  # yaw, pitch, roll
_SAMSUNG_PLACE_NAMES = (0x0030, 0x0031)
_HEADER_SIZES = (0, 8, 12)  # Canon and Samsung; Ricoh; Sony and Panasonic


@dataclass(frozen=True)
class PoseRecord:
    """Where a maker note keeps the camera's pose."""

    file: IfdFile
    directory: Directory
    is_ricoh: bool

    @property
    def tilt(self) -> Tilt | None:
        values = self.file.numbers(self.directory, _RICOH_TILT if self.is_ricoh else _SAMSUNG_POSE)
        if len(values) != (2 if self.is_ricoh else 3):
            return None
        pitch, roll = values[::-1] if self.is_ricoh else values[1:]
        return Tilt.from_angles(pitch, roll) if pitch or roll else None

    @property
    def compass_deg(self) -> float | None:
        return self.file.number(self.directory, _RICOH_COMPASS) if self.is_ricoh else None

    def set_tilt(self, tilt: Tilt) -> None:
        if self.is_ricoh:
            self.file.patch(self.directory, _RICOH_TILT, [tilt.roll_deg % 360, tilt.pitch_deg])
        else:
            self.file.patch(self.directory, _SAMSUNG_POSE, [tilt.pitch_deg, tilt.roll_deg], skip=1)

    def wipe_place_names(self) -> None:
        for tag in () if self.is_ricoh else self.directory.fields.keys() & _SAMSUNG_PLACE_NAMES:
            self.file.wipe(self.directory.fields[tag])

    def set_compass(self, bearing_deg: float) -> None:
        if self.is_ricoh:
            self.file.patch(self.directory, _RICOH_COMPASS, [bearing_deg])


def pose_record(file: IfdFile, note: Field | None, make: str, model: str) -> PoseRecord | None:
    if note is None or not isinstance(note.value, int):
        return None
    if file.data(note)[:_RICOH_HEADER].lower() == b"ricoh\0\0\0":
        file = _in_own_order(file, note.value + _RICOH_HEADER)
        outer = file.directory(note.value + _RICOH_HEADER)
        return PoseRecord(file, file.child(outer, _RICOH_THETA), is_ricoh=True)
    if make.lower().startswith("samsung") and model.startswith(("SM-C200", "SM-R210", "GEAR 360")):
        file = _in_own_order(file, note.value)
        # The Gear 360's offsets count from the file or from the note, by firmware.
        for base in (0, note.value):
            directory = file.directory(note.value, base)
            pose = directory.fields.get(_SAMSUNG_POSE)
            if pose and isinstance(pose.value, int) and 0 < pose.value - note.value < note.size:
                return PoseRecord(file, directory, is_ricoh=False)
    return None


def _order(count: bytes) -> str:
    """A program that rewrites EXIF in another byte order leaves the note as it was."""
    return "<" if int.from_bytes(count, "little") < int.from_bytes(count) else ">"


def _in_own_order(file: IfdFile, directory_at: int) -> IfdFile:
    return IfdFile(file.file, _order(file.read(directory_at, 2)))


def moved(note: bytes, old_at: int, new_at: int) -> bytes:
    """The note as it must be at a new place. One with only relative offsets stays as it is."""
    for start in _HEADER_SIZES:
        order = _order(note[start : start + 2])
        if places := _absolute_offsets(note, order, start, old_at):
            result = bytearray(note)
            for place in places:
                (offset,) = struct.unpack_from(order + "I", note, place)
                struct.pack_into(order + "I", result, place, (offset + new_at - old_at) % 2**32)
            return bytes(result)
    return note


def _absolute_offsets(note: bytes, order: str, start: int, at: int, top: bool = True) -> list[int]:
    """Where a directory at `start` stores offsets, provided that all point into the note."""
    count = struct.unpack_from(order + "H", note, start)[0] if start + 2 <= len(note) else 0
    end = start + 2 + 12 * count
    if end > len(note):
        return []
    places = []
    for entry in range(start + 2, end, 12):
        tag, field_type, values, offset = struct.unpack_from(order + "HHII", note, entry)
        size = type_size(field_type) * values
        is_link = top and tag == _RICOH_THETA and note[:5].lower() == b"ricoh"
        if size > 4 or is_link:
            if not 0 <= offset - at <= len(note) - size:
                return []
            places.append(entry + 8)
        if is_link:
            places += _absolute_offsets(note, order, offset - at, at, top=False)
            top = False
    return places
