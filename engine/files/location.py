"""Removes where a picture was taken from everything in its metadata.

What cannot be read cannot be vouched for, so it goes too, with a notice.
"""

from __future__ import annotations

import base64
import io
import re
import struct
from dataclasses import replace
from typing import Any

from upright360.engine.files import embedded
from upright360.engine.files.codecs import Feedback, jpeg, jpeg_segments, mpf
from upright360.engine.files.metadata import blocks, photoshop
from upright360.engine.files.metadata.blocks import Extra, Metadata, Notices, costs_only
from upright360.engine.files.metadata.comments import TECHNICAL_XMP, edit_comments, in_json
from upright360.engine.files.metadata.exif import MAKER_NOTE, Exif
from upright360.engine.files.metadata.xmp import Xmp
from upright360.engine.files.tags import read_tags

_PLACE = re.compile(
    r"gps(?!ImgDirection|(Time|Date)Stamp)|latitude|longt?itude|altitude"
    r"|(?<!subject)(?<!al)location"
    r"|coordinate|geo(tag|hash|json|metry)|earthpos|landmark|address$|^rtk|^(geo|loc|coverage)$"
    r"|^(lat|lon|lng|long|alt|ele|coords?|lat_?(lon|lng|long)|position|place)$"
    r"|^(city|(province)?state|province|country(code|name)?)$",
    re.IGNORECASE,
)
_STRUCTURE = ("rdf:", "xml:", *TECHNICAL_XMP)
_UNREADABLE_XMP = ("xmp:Thumbnails", "GCamera:HdrPlusMakernote", "GCamera:hdrp_makernote")
_PICTURES_IN_XMP = ("GImage:Data", "GDepth:Data", "GDepth:Confidence")
# Coordinates in prose: a machine tag or a name before a number, a pair, or degrees and minutes.
_IN_PROSE = re.compile(
    r"\b(geo:|gps|lat(itude)?|lon(g|gitude)?|lng)\W{0,3}[-+]?\d{1,3}[.,°]\s?\d"
    r"|(?<![\d.])\d{1,2}\.\d{4,}°?\s?[NS]?(,\s?|\s?[-+]|\s)[-+]?\d{1,3}\.\d{4,}"
    r"|(?<!\d)\d{1,2}\s?(°|deg)\s?\d{1,2}[^NS\n]{1,12}[NS]\b",
    re.IGNORECASE,
)
_GOPRO_POSITION = re.compile(rb"(?:GPS[59]|GLPI|GPRI)(.)(.)(..)", re.DOTALL)
_TEXT_IN_BYTES = re.compile(rb"[ -~]{8,}")


def without_location(metadata: Metadata, notices: Notices) -> Metadata:
    """For a picture or a sidecar. The time, and the way that the picture faces, stay."""
    place = _Place(metadata)
    metadata = embedded.without_appended(metadata, notices, keep_images=True)
    metadata = blocks.edit_exif(metadata, lambda exif: _clean_exif(exif, place, notices), notices)
    resources = b""
    with costs_only("IPTC block", notices):
        resources = photoshop.without_places(metadata.photoshop, place.removed_from)
    extras = (_clean_extra(extra, notices) for extra in metadata.extras)
    metadata = replace(
        metadata,
        xmp=_clean_xmp(metadata.xmp, notices),
        photoshop=resources,
        extras=tuple(filter(None, extras)),
        is_complete=True,
    )
    return _clean_attachments(edit_comments(metadata, place.removed_from, notices), notices)


class _Place:
    """Finds a position in text: any that looks like one, and the picture's own in any words."""

    def __init__(self, metadata: Metadata) -> None:
        tags = read_tags(metadata, 1, 1)
        self._degrees = [abs(value) for value in (tags.latitude, tags.longitude) if value]

    def is_in(self, text: str) -> bool:
        if _IN_PROSE.search(text):
            return True
        numbers = [float(n) for n in re.findall(r"(?<![\d.])\d{1,3}\.\d+", text)]
        return bool(self._degrees) and all(
            any(abs(number - degrees) < 0.01 for number in numbers) for degrees in self._degrees
        )

    def removed_from(self, text: str) -> str:
        """JSON loses those of its fields, and prose those of its lines."""
        text = in_json(self._clean_object)(text)
        if not self.is_in(text):
            return text
        text = "\n".join(line for line in text.splitlines() if not self.is_in(line))
        return "" if self.is_in(text) else text

    def _clean_object(self, values: dict[str, Any]) -> dict[str, Any]:
        return {
            key: self.removed_from(value) if isinstance(value, str) else value
            for key, value in values.items()
            if not _PLACE.search(key)
        }


def _clean_exif(exif: Exif, place: _Place, notices: Notices) -> None:
    note = exif.photo.fields.get(MAKER_NOTE)
    words = b"\n".join(_TEXT_IN_BYTES.findall(exif.file.data(note))) if note else b""
    # The notes of the THETA and the Gear 360 are known. Others can hold a position in any form.
    is_known = bool(exif.pose and exif.pose.directory.fields) and not place.is_in(words.decode())
    if exif.pose:
        exif.pose.wipe_place_names()
    if note and not is_known:
        notices.append("The maker note may hold the location, so it was removed.")
    try:
        thumbnail = jpeg_segments.START + b"".join(jpeg.coded_pixels(io.BytesIO(exif.thumbnail)))
    except (ValueError, EOFError, StopIteration):
        thumbnail = b""
    if thumbnail != exif.thumbnail:
        exif.rebuild_thumbnail(lambda room: thumbnail if 0 < len(thumbnail) <= room else None)
    exif.remove_position(is_known)


def _clean_xmp(xmp: Xmp, notices: Notices) -> Xmp:
    def keep(name: str, text: str) -> str | None:
        is_place = not name.startswith(_STRUCTURE) and _PLACE.search(name.rpartition(":")[2])
        return None if is_place else text

    xmp = xmp.without(*_UNREADABLE_XMP).rewritten(keep)
    for name in (*_PICTURES_IN_XMP, "GAudio:Data"):
        if text := xmp.text(name):
            try:
                data = _clean_media(base64.b64decode(text + "=="), notices)
                xmp = xmp.updated({name: base64.b64encode(data).decode()})
            except (ValueError, EOFError, StopIteration, struct.error):
                notices.append(f"{name} may hold the location, so it was removed.")
                xmp = xmp.without(name.partition(":")[0] + ":")
    return xmp


def _clean_media(data: bytes, notices: Notices) -> bytes:
    """A picture or sound inside the metadata. Raises ValueError if it cannot be cleaned."""
    if not data.startswith(jpeg_segments.START):
        # The names under which PNG and MP4 keep tags, or a place.
        if re.search(
            rb"eXIf|[tzi]TXt|tEXt|\xa9xyz|loci|ISO6709|GPS", data[: 2**16] + data[-(2**16) :]
        ):
            raise ValueError("it has tags of its own")
        return data
    source, out = io.BytesIO(data), io.BytesIO()
    own = jpeg_segments.read_metadata(jpeg_segments.read_head(source), [])
    own = replace(own, xmp=own.xmp.without(*_PICTURES_IN_XMP))
    jpeg.retag(source, out, without_location(own, notices), Feedback(notices))
    return out.getvalue()


def _clean_attachments(metadata: Metadata, notices: Notices) -> Metadata:
    kept = []
    for one in metadata.attachments:
        try:
            kept.append(replace(one, data=_clean_media(one.data, notices)))
        except (ValueError, EOFError, StopIteration, struct.error):
            notices.append("An embedded image could not be read, so it was removed.")
    xmp, gain_map = metadata.xmp, next((one for one in kept if one.is_gain_map), None)
    if gain_map and xmp.has("hdrgm:Version"):
        xmp = mpf.with_directory(xmp, gain_map)
    return replace(metadata, xmp=xmp, attachments=tuple(kept))


def _clean_extra(extra: Extra, notices: Notices) -> Extra | None:
    """Free text is cleaned later, with all the rest."""
    if extra.name == blocks.GOPRO:
        return replace(extra, value=replace(extra.value, payload=_clean_gpmf(extra.value.payload)))
    if (keyword := re.search(r"'(?:.*:)?(.*)'", extra.name)) and _PLACE.search(keyword[1]):
        return None
    if extra.with_text or extra.is_technical or extra.name in ("", blocks.SIGNATURE):
        return extra  # every write removes a signature, and says so
    notices.append(f"The {extra.name} may hold the location, so it was removed.")
    return None


def _clean_gpmf(records: bytes) -> bytes:
    """Each record of positions becomes free space of the same size."""
    cleaned = bytearray(records)
    for found in _GOPRO_POSITION.finditer(records):
        end = min(found.end() + found[2][0] * int.from_bytes(found[3]), len(records))
        cleaned[found.start() : end] = (b"FREEB" + found[2] + found[3]).ljust(
            end - found.start(), b"\0"
        )
    return bytes(cleaned)
