"""Pictures inside a picture's metadata: a gain map, a second eye, previews and the thumbnail."""

from __future__ import annotations

import base64
import io
from dataclasses import replace

import numpy as np
import simplejpeg

from upright360.engine.errors import Cancelled
from upright360.engine.files.codecs import Feedback, jpeg, jpeg_segments, mpf
from upright360.engine.files.display import glance
from upright360.engine.files.formats import Format
from upright360.engine.files.metadata.blocks import Attachment, Metadata, Notices
from upright360.engine.files.read import upright
from upright360.engine.files.rotate import Rotation
from upright360.engine.files.storage import Layer
from upright360.engine.sphere.resample import Interpolation

_SECOND_EYE = "GImage:Data"
_MOTION = ("GCamera:MotionPhoto", "GCamera:MicroVideo", "Container:")
_DYNAMIC_DEPTH = ("Device:", "XdmDevice:")
_THUMBNAIL_WIDTH = 160


def rotated_with(
    metadata: Metadata, rotation: Rotation | None, format: Format, notices: Notices
) -> Metadata:
    """Rotate what can be, and remove the rest with its tags. No rotation means none is needed."""
    metadata = _with_gain_map(without_appended(metadata, notices), rotation, format, notices)
    if rotation and (text := metadata.xmp.text(_SECOND_EYE)):
        try:
            # Cardboard Camera leaves off the padding.
            eye = _rotated_jpeg(base64.b64decode(text + "=="), rotation, None)
            xmp = metadata.xmp.updated({_SECOND_EYE: base64.b64encode(eye).decode()})
        except Cancelled:
            raise
        except Exception:
            notices.append("The second eye could not be read, so it was removed.")
            xmp = metadata.xmp.without("GImage:")
        metadata = replace(metadata, xmp=xmp)
    return metadata


def without_appended(metadata: Metadata, notices: Notices, keep_images: bool = False) -> Metadata:
    """Without what follows the picture, and the tags that point to it. A gain map stays."""
    kept = tuple(one for one in metadata.attachments if keep_images or one.is_gain_map)
    if kept != metadata.attachments:
        notices.append("The embedded previews or further images were removed.")
    if metadata.trailer:
        notices.append("The data after the image (motion, video or maker's records) was removed.")
    if metadata.xmp.has(*_DYNAMIC_DEPTH):
        notices.append("The depth map was removed, with its tags.")
    xmp = metadata.xmp.without(*_MOTION, *_DYNAMIC_DEPTH)
    return replace(metadata, xmp=xmp, attachments=kept, trailer=b"")


def _with_gain_map(
    metadata: Metadata, rotation: Rotation | None, format: Format, notices: Notices
) -> Metadata:
    gain_map = next((one for one in metadata.attachments if one.is_gain_map), None)
    is_announced = metadata.xmp.has("hdrgm:Version")
    if gain_map and format is not Format.JPEG:
        notices.append(f"The gain map cannot go into {format.label}, so it was removed.")
    elif gain_map:
        try:
            if rotation:
                # Its values are exponents, so the overshoot of a sharper kernel would be huge.
                data = _rotated_jpeg(gain_map.data, rotation, "linear")
                gain_map = Attachment(data, gain_map.attributes, is_gain_map=True)
            xmp = mpf.with_directory(metadata.xmp, gain_map) if is_announced else metadata.xmp
            return replace(metadata, xmp=xmp, attachments=(gain_map,))
        except Cancelled:
            raise
        except Exception:
            notices.append("The gain map could not be read, so it was removed.")
    elif is_announced:
        notices.append("The tags announce a gain map that is not there, so they were removed.")
    extras = tuple(extra for extra in metadata.extras if not _announces_gain_map(extra.value))
    return replace(metadata, xmp=metadata.xmp.without("hdrgm:"), attachments=(), extras=extras)


def _announces_gain_map(value: object) -> bool:
    is_segment = isinstance(value, jpeg_segments.Segment)
    return is_segment and value.is_a(jpeg_segments.APP2, jpeg_segments.ISO_GAIN_MAP)  # type: ignore[attr-defined]


def _rotated_jpeg(data: bytes, rotation: Rotation, interpolation: Interpolation | None) -> bytes:
    """Any exception means that it is damaged."""
    source, feedback = io.BytesIO(data), Feedback(cancelled=rotation.cancelled)
    storage, metadata = jpeg.inspect(source, feedback.notices)
    header = rotation.picture.header
    if storage.width * storage.height > 4 * header.width * header.height:
        raise ValueError("far larger than the picture that it belongs to")
    (layer,), _ = jpeg.decode(source, storage, metadata, storage.width, feedback.notices)
    pixels = rotation.apply(upright(layer.pixels, header.orientation), interpolation=interpolation)
    result = io.BytesIO()
    # Its own EXIF would hold the old orientation, pose and thumbnail.
    jpeg.encode(result, [Layer(pixels)], storage, replace(metadata, exif=b""), feedback)
    return result.getvalue()


def thumbnail(
    pixels: np.ndarray, metadata: Metadata, premultiplied: bool, most_bytes: int
) -> bytes | None:
    """The best JPEG of at most that size, if there is one."""
    for width, quality in (
        (2 * _THUMBNAIL_WIDTH, 80),
        (_THUMBNAIL_WIDTH, 80),
        (_THUMBNAIL_WIDTH, 30),
    ):
        small = np.ascontiguousarray(glance(pixels, metadata, premultiplied, width))
        coded = io.BytesIO(simplejpeg.encode_jpeg(small, quality, colorsubsampling="422"))
        # EXIF allows no APP segment in a thumbnail, and the encoder writes JFIF's.
        data = b"".join([jpeg_segments.START, *jpeg.coded_pixels(coded)])
        if len(data) <= most_bytes:
            return data
    return None
