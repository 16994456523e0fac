"""Files as cameras and editors save them, made without the engine's own writers."""

import io
import struct
from functools import cache

import numpy as np
from PIL import Image, ImageCms

from tests.scenes import smooth
from upright360.engine.sphere.tilt import LEVEL, Correction, Tilt

TILT = Tilt.from_angles(10, -6)
CORRECTION = Correction(TILT)
GPANO = "http://ns.google.com/photos/1.0/panorama/"
NOTE_TEXT = b"serial 00123456\0"


@cache
def scene(width=128, tilt=LEVEL, dtype="u1"):
    values = smooth(width, tilt)
    if np.dtype(dtype).kind == "u":
        values = np.rint(values * np.iinfo(dtype).max)
    values = values.astype(dtype)
    values.flags.writeable = False
    return values


def error(pixels, expected):
    """The mean difference, in 8-bit levels."""
    a, b = (p / (np.iinfo(p.dtype).max if p.dtype.kind == "u" else 1) for p in (pixels, expected))
    assert a.shape == b.shape
    return float(np.abs(a.astype(float) - b).mean() * 255)


@cache
def profile():
    return ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def jpeg(pixels, **settings):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", **{"quality": 97, "subsampling": 0, **settings})
    return file.getvalue()


def save(path, pixels=None, **settings):
    """Through Pillow, in the format of the suffix. By default, the tilted scene."""
    path.parent.mkdir(parents=True, exist_ok=True)
    pixels = scene(tilt=TILT) if pixels is None else pixels
    if path.suffix.lower() == ".jpg":
        path.write_bytes(jpeg(pixels, **settings))
    else:
        Image.fromarray(pixels).save(path, **settings)
    return path


def load(path):
    with Image.open(path) as image:
        return np.asarray(image)


def segment(marker, payload):
    return struct.pack(">BBH", 0xFF, marker, len(payload) + 2) + payload


def with_segments(data, *segments):
    return data[:2] + b"".join(segments) + data[2:]


def xmp(body="", attributes="", **gpano):
    tags = "".join(f"<G:{name}>{value}</G:{name}>" for name, value in gpano.items())
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        f'<rdf:Description xmlns:G="{GPANO}" xmlns:xmp="http://ns.adobe.com/xap/1.0/" '
        f'xmlns:dc="http://purl.org/dc/elements/1.1/" {attributes}>{tags}{body}'
        "</rdf:Description></rdf:RDF></x:xmpmeta>"
    ).encode()


def crop_xmp(full_width, width, height, left, top):
    return xmp(
        ProjectionType="equirectangular",
        FullPanoWidthPixels=full_width,
        FullPanoHeightPixels=full_width // 2,
        CroppedAreaImageWidthPixels=width,
        CroppedAreaImageHeightPixels=height,
        CroppedAreaLeftPixels=left,
        CroppedAreaTopPixels=top,
        LargestValidInteriorRectWidth=width,
    )


THETA_XMP = xmp(
    "<dc:subject><rdf:Bag><rdf:li>Öland</rdf:li><rdf:li>a &lt; b</rdf:li></rdf:Bag></dc:subject>",
    'xmp:Rating="4" xmp:Label="two&#10;lines"',
    PosePitchDegrees=10,
    PoseRollDegrees=-6,
    PoseHeadingDegrees=350,
    InitialViewHeadingDegrees=40,
)


def _directory(at, fields, following=0):
    """Big-endian, with long values straight after it. A value may be a function of its place."""
    values_at = at + 2 + 12 * len(fields) + 4
    table, values = struct.pack(">H", len(fields)), b""
    for tag, (kind, value) in sorted(fields.items()):
        value = value(values_at + len(values)) if callable(value) else value
        count = len(value) // {3: 2, 4: 4, 5: 8, 10: 8}.get(kind, 1)
        place = value.ljust(4, b"\0") if len(value) <= 4 else (values_at + len(values)).to_bytes(4)
        table += struct.pack(">HHI", tag, kind, count) + place
        values += value + bytes(len(value) % 2) if len(value) > 4 else b""
    return table + following.to_bytes(4) + values


def _fractions(*values):
    return b"".join(struct.pack(">ii", round(value * 1000), 1000) for value in values)


def _ricoh_note(at):
    inner = _directory(at + 80, {3: (10, _fractions(354, 10)), 4: (5, _fractions(350))})
    outer = _directory(at + 8, {5: (7, NOTE_TEXT), 0x4001: (4, (at + 80).to_bytes(4))})
    return (b"Ricoh\0\0\0" + outer).ljust(80, b"\0") + inner


def _samsung_note(at):
    return _directory(at, {1: (7, b"0100"), 0x11: (10, _fractions(20, 10, -6))})


def exif(*, gear_360=False, heading=350, orientation=1, seconds=0.008, second=0, thumbnail=None):
    """A THETA's block: time, place, copyright, the tilt in a maker note, and a thumbnail."""
    thumbnail = thumbnail or jpeg(scene(64, TILT))
    make, model = (b"SAMSUNG\0", b"SM-C200\0") if gear_360 else (b"RICOH\0", b"RICOH THETA V\0")
    main = {0x10F: (2, make), 0x110: (2, model), 0x112: (3, orientation.to_bytes(2))}
    main |= {
        0x8298: (2, b"CC0 test\0"),
        0x8769: (4, (200).to_bytes(4)),
        0x8825: (4, (600).to_bytes(4)),
    }
    photo = {
        0x829A: (5, _fractions(seconds)),
        0x9003: (2, b"2024:05:06 07:%02d:%02d\0" % divmod(second, 60)),
        0x927C: (7, _samsung_note if gear_360 else _ricoh_note),
    }
    gps = {
        1: (2, b"S\0"),
        2: (5, _fractions(47, 30, 0)),
        3: (2, b"E\0"),
        4: (5, _fractions(8, 15, 0)),
    }
    gps |= {0x11: (5, _fractions(heading)), 6: (5, _fractions(420))}
    preview = {
        0x103: (3, b"\0\6"),
        0x201: (4, (900).to_bytes(4)),
        0x202: (4, len(thumbnail).to_bytes(4)),
    }
    block = (b"MM\0*\0\0\0\x08" + _directory(8, main, 800)).ljust(200, b"\0")
    for at, end, fields in ((200, 600, photo), (600, 800, gps), (800, 900, preview)):
        block = (block + _directory(at, fields)).ljust(end, b"\0")
    return b"Exif\0\0" + block + thumbnail


def theta(path, pixels=None, **tags):
    return save(path, pixels, exif=exif(**tags), xmp=THETA_XMP, icc_profile=profile())


def with_second_image(main, second, attributes=0):
    """Two JPEGs under an MPF index, little-endian as phones write it."""
    size = len(main) + 90
    index = b"MPF\0II*\0\x08\0\0\0\x03\0" + struct.pack("<HHI4s", 0xB000, 7, 4, b"0100")
    index += struct.pack("<HHIIHHIII", 0xB001, 4, 1, 2, 0xB002, 7, 32, 50, 0)
    index += struct.pack("<3I4x3I4x", 0x30000, size, 0, attributes, len(second), size - 10)
    return with_segments(main, segment(0xE2, index)) + second


def ultra_hdr():
    announcement = xmp(attributes='xmlns:h="http://ns.adobe.com/hdr-gain-map/1.0/" h:Version="1.0"')
    gain = jpeg(scene(64, TILT)[..., 0], xmp=announcement.replace(b"h:V", b'h:GainMapMax="3" h:V'))
    return with_second_image(jpeg(scene(tilt=TILT), xmp=announcement), gain)


class FixedLeveller:
    """Stands in for the network where a test is about the job: it reads the tilt off `scene`."""

    device_name = "CPU"

    def __init__(self, needs_review=False):
        self.seen = []
        self._needs_review = needs_review

    def estimate(self, picture, cancelled=None):
        from tests.estimates import estimate_of

        self.seen.append(picture.path.name)
        tilt = min((LEVEL, TILT), key=lambda one: error(picture.display(64), scene(64, one)))
        return estimate_of(tilt, 1.5 if self._needs_review else 0.5, picture.crop)
