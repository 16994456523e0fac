import base64
import io
import json
import re
import struct

import numpy as np
import OpenEXR
import pytest

from tests import cameras
from tests.cameras import CORRECTION, jpeg, save, scene, segment, with_segments, xmp
from tests.engine.files.containers import box, heic, with_chunks
from tests.oracles import exiftool, needs, tag
from upright360.engine.files import export
from upright360.engine.files.codecs import Feedback
from upright360.engine.files.codecs.heif_items import Item
from upright360.engine.files.location import without_location
from upright360.engine.files.metadata import pose
from upright360.engine.files.metadata.blocks import Metadata
from upright360.engine.files.metadata.xmp import parse_xmp
from upright360.engine.files.read import read_picture
from upright360.engine.files.rotate import Rotation
from upright360.engine.files.source import SourceFile
from upright360.engine.sphere.tilt import Correction

pytestmark = needs("exiftool")

RATIONALS = struct.pack(">6i", 47_000, 1000, 30_000, 1000, 0, 1000)  # the fixtures' latitude
JSON = json.dumps({"MAPLatitude": -47.5, "pose": {"lon": 8.25, "yaw": 3}, "by": "Ann"})
TAGS = [
    *("-XMP-exif:GPSLatitude=47.5S", "-XMP-exif:GPSLongitude=8.25", "-XMP-photoshop:City=Nowhere"),
    *("-XMP-iptcExt:LocationShownCity=Nowhere", "-XMP-drone-dji:GPSLongtitude=8.25"),
    *("-IPTC:City=Nowhere", "-IPTC:Keywords=lake", "-IPTC:Keywords=geo:lat=-47.5"),
    *("-XMP-dc:Subject=geo:lon=8.25", "-XMP-dc:Subject=lake", "-GPSAreaInformation=Nowhere"),
    *(f"-ImageDescription={JSON}", "-UserComment=Dawn\nSeen from 47.5 south, 8.25 east"),
]


def private(source, correction=None):
    """The path of a copy without the location, and the notices. No correction means a retag."""
    picture, feedback = read_picture(SourceFile.read(source)), Feedback()
    metadata, format = without_location(picture.metadata, feedback.notices), picture.header.format
    with (out := source.with_stem("out")).open("w+b") as file:
        if correction is None:
            export.write_retagged(picture, metadata, file, feedback)
        else:
            export.write_levelled(
                Rotation(picture, correction), metadata, file, format, None, feedback
            )
    data = out.read_bytes()
    assert RATIONALS not in data and not re.search(rb"Nowhere|47\.5|8\.25|47,30", data)
    return out, feedback.notices


@pytest.mark.parametrize("correction", [None, CORRECTION], ids=["retagged", "levelled"])
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".avif"])
def test_no_tag_and_no_stray_byte_keeps_the_place(tmp_path, suffix, correction):
    source = save(tmp_path / f"a{suffix}", exif=cameras.exif(), xmp=cameras.THETA_XMP)
    out, _ = private(tag(source, *TAGS), correction)
    tags = exiftool(out)
    assert not [name for name in tags if re.search("itude|City|Location|GPSPosition|AreaInf", name)]
    assert json.loads(tags["IFD0:ImageDescription"]) == {"pose": {"yaw": 3}, "by": "Ann"}
    assert tags["ExifIFD:UserComment"] == "Dawn" and "lake" in tags["XMP-dc:Subject"]
    assert tags["GPS:GPSImgDirection"] == 350 and tags["IFD0:Copyright"] == "CC0 test"
    assert tags.get("IPTC:Keywords", "lake") == "lake"
    assert suffix != ".jpg" or (tags["Ricoh:Compass"] == 350 and "IPTC:Keywords" in tags)


def test_embedded_pictures_trailers_and_unknown_records_lose_it_too(tmp_path):
    small = jpeg(scene(32), exif=cameras.exif())
    coded = base64.b64encode(small).decode()
    eye = f'xmlns:I="http://ns.google.com/photos/1.0/image/" I:Data="{coded}"'
    main = jpeg(scene(), exif=cameras.exif(thumbnail=small), xmp=xmp(attributes=eye))
    gopro = b"GoPro\0GPS5l\x18\0\1" + RATIONALS + b"CASNc\1\0\4C123"
    records = [
        segment(0xE6, gopro),
        segment(0xE7, b"DJI" + RATIONALS),
        segment(0xFE, JSON.encode()),
    ]
    source = tmp_path / "a.jpg"
    source.write_bytes(cameras.with_second_image(with_segments(main, *records), small) + RATIONALS)
    out, notices = private(source)
    assert "APP7 segment" in " ".join(notices) and "after the image" in " ".join(notices)
    tags, picture = exiftool(out), read_picture(out)
    assert tags["GoPro:CameraSerialNumber"] == "C123" and "Ann" in tags["File:Comment"]
    assert "IFD1:ThumbnailImage" in tags and len(picture.metadata.attachments) == 1
    eye = base64.b64decode(picture.metadata.xmp.text("GImage:Data"))
    assert RATIONALS not in eye and cameras.load(io.BytesIO(eye)).shape == (16, 32, 3)


def test_a_maker_note_that_is_not_known_goes(tmp_path):
    block = cameras.exif().replace(b"Ricoh\0\0\0", b"Nowhere\0")
    _, notices = private(save(tmp_path / "a.jpg", exif=block))
    assert notices == ["The maker note may hold the location, so it was removed."]


def test_a_gain_map_still_works(tmp_path):
    (source := tmp_path / "a.jpg").write_bytes(cameras.ultra_hdr())
    metadata = read_picture(private(source)[0]).metadata
    (gain_map,) = metadata.attachments
    assert gain_map.is_gain_map and b'Length="%d"' % len(gain_map.data) in metadata.xmp.to_bytes()


def test_png_text_and_exr_attributes(tmp_path):
    texts = b"tEXtexif:GPSLatitude\x0047/1,30/1", b"tEXtComment\0" + JSON.encode(), b"tEXtTitle\0A"
    source = save(tmp_path / "a.png")
    source.write_bytes(with_chunks(source.read_bytes(), *texts))
    out, _ = private(source)
    assert b"47/1" not in out.read_bytes() and exiftool(out)["PNG:Title"] == "A"
    header = {"type": OpenEXR.scanlineimage, "latitude": 47.5, "comments": JSON, "expTime": 2.0}
    OpenEXR.File(header, {"RGB": np.ones((8, 16, 3), "f2")}).write(str(tmp_path / "a.exr"))
    header = dict(OpenEXR.File(str(private(tmp_path / "a.exr", Correction())[0])).header())
    assert "latitude" not in header and header["expTime"] == 2 and "Ann" in header["comments"]


@needs("ffmpeg")
def test_the_tags_of_a_heics_further_images_and_its_clip(tmp_path):
    other = Item(b"Exif", content=[b"\0\0\0\6" + cameras.exif()], references=[(b"cdsc", [4])])
    clip = box(b"mpvd", b"-47.5+8.25/")
    source = heic(tmp_path / "a.heic", cameras.exif(), premultiplied=True, more=[other], tail=clip)
    assert read_picture(private(source)[0]).tags.taken


def test_numbers_that_are_no_place_stay():
    settings = 'xmlns:crs="http://ns.adobe.com/camera-raw-settings/1.0/" crs:Up="1.00000,0.01234"'
    packet = parse_xmp(xmp("<dc:title>f/2.8, 1.5 m, 20°C, flat 3.5</dc:title>", settings))
    assert without_location(Metadata(xmp=packet), []).xmp.to_bytes() == packet.to_bytes()


def test_an_opening_view_counts_from_north_whichever_is_set_first():
    first = pose.with_heading(pose.with_opening_view(Metadata(), -30, 10.2, 75), 20, [])
    second = pose.with_opening_view(pose.with_heading(Metadata(), 20, []), -30, 10.2, 75)
    for tags in (first.xmp, second.xmp):
        assert tags.text("GPano:InitialViewHeadingDegrees") == "350"
        assert tags.text("GPano:InitialViewPitchDegrees") == "10"
        assert tags.number("GPano:InitialHorizontalFOVDegrees") == 75
