import base64
import io
import struct
import subprocess

import numpy as np
import pytest
from PIL import Image

from tests import cameras
from tests.cameras import TILT, error, jpeg, load, save, scene, segment, theta, with_segments, xmp
from tests.oracles import exiftool, needs, tag
from upright360.engine.errors import UprightError
from upright360.engine.files.picture import Kind
from upright360.engine.files.read import pixel_key, read_header, read_picture
from upright360.engine.jobs.job import write_direction
from upright360.engine.sphere.position import Position
from upright360.engine.sphere.tilt import Correction, Tilt

pytestmark = needs("exiftool")

KEPT = {
    "ExifIFD:DateTimeOriginal": "2024:05:06 07:00:00",
    "GPS:GPSLatitude": 47.5,
    "GPS:GPSLongitude": 8.25,
    "IFD0:Copyright": "CC0 test",
    "XMP-xmp:Rating": 4,
    "XMP-xmp:Label": "two\nlines",
    "XMP-dc:Subject": ["Öland", "a < b"],
    "XMP-GPano:InitialViewHeadingDegrees": 40,
}
ZEROED = {
    "XMP-GPano:PosePitchDegrees": 0,
    "XMP-GPano:PoseRollDegrees": 0,
    "Ricoh:Accelerometer": "0 0",
}
BEARINGS = ("XMP-GPano:PoseHeadingDegrees", "GPS:GPSImgDirection", "Ricoh:Compass")


def embedded(path, name):
    return subprocess.run(["exiftool", "-b", f"-{name}", path], capture_output=True).stdout


def test_tags_are_read(tmp_path):
    tags = read_header(theta(tmp_path / "a.jpg")).tags
    assert tags.sensor_tilt.angle_to(TILT) < 1e-6 and not tags.levelled_here
    assert (tags.latitude, tags.longitude, tags.altitude_m) == (-47.5, 8.25, 420)
    assert (tags.compass_deg, tags.taken.year) == (350, 2024)
    for gear_360 in (False, True):
        path = save(tmp_path / "b.jpg", exif=cameras.exif(gear_360=gear_360))
        assert read_header(path).tags.sensor_tilt.angle_to(TILT) < 1e-6
    assert read_header(tag(path, "-FocalLengthIn35mmFormat=19")).tags.hfov_deg == pytest.approx(
        84.7, 0.01
    )


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".avif"])
def test_everything_survives_two_exports_and_every_tilt_is_zeroed(tmp_path, export, suffix):
    first = export(theta(tmp_path / "a.jpg"), suffix, Correction(TILT, 15))
    second = export(first.destination.rename(tmp_path / f"b{suffix}"), None, Correction(TILT, 15))
    expected = KEPT | ZEROED | dict.fromkeys(BEARINGS, 20)
    tags = exiftool(second.destination)
    assert {name: tags.get(name) for name in expected} == expected
    assert "ExifTool:Warning" not in tags and not first.notices + second.notices
    assert cameras.NOTE_TEXT in second.destination.read_bytes()
    with Image.open(second.destination) as image:
        assert image.info["icc_profile"] == cameras.profile()


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".avif"])
def test_tags_that_another_program_wrote(tmp_path, export, suffix):
    source = save(tmp_path / f"a{suffix}")
    key = pixel_key(source)
    tag(source, "-EXIF:Artist=A", "-XMP:PoseRollDegrees=3", "-GPSLatitude=12", "-IPTC:Keywords=k")
    source = source.rename(source.with_stem("moved"))
    assert pixel_key(source) == key
    tags = exiftool(export(source).destination)
    assert (tags["IFD0:Artist"], tags["GPS:GPSLatitude"]) == ("A", 12)
    assert tags["XMP-GPano:PoseRollDegrees"] == 0
    assert tags.get("IPTC:Keywords") == exiftool(source).get("IPTC:Keywords")


def test_other_makers_tilt_records_are_zeroed(tmp_path, export):
    camera = 'xmlns:Camera="http://pix4d.com/camera/1.0/" Camera:Pitch="8" Camera:Roll="2"'
    source = save(tmp_path / "a.jpg", exif=cameras.exif(gear_360=True), xmp=xmp(attributes=camera))
    source.write_bytes(source.read_bytes() + b"gyro records 8db42d694ccc418790edff439fe026bf")
    result = export(source)
    tags, written = exiftool(result.destination), result.destination.read_bytes()
    assert (tags["XMP-Camera:Pitch"], tags["XMP-Camera:Roll"]) == (0, 0)
    assert struct.pack(">ii", 20_000, 1000) + struct.pack(">ii", 0, 10_000) * 2 in written
    assert b"gyro" not in written and "after the image" in result.notices[0]


def test_a_yaw_invents_no_bearing(tmp_path, export):
    source = save(tmp_path / "a.jpg", exif=cameras.exif(heading=0), xmp=xmp(PosePitchDegrees=1))
    tags = exiftool(export(source, correction=Correction(TILT, 30)).destination)
    assert tags["GPS:GPSImgDirection"] == 0 and "XMP-GPano:PoseHeadingDegrees" not in tags


def test_a_file_with_no_metadata_gains_all_the_panorama_tags(tmp_path, export):
    destination = export(save(tmp_path / "a.jpg")).destination
    tags = exiftool(destination)
    sizes = [f"FullPano{n}" for n in ("Width", "Height")]
    sizes += [f"CroppedArea{n}" for n in ("ImageWidth", "ImageHeight", "Left", "Top")]
    assert [tags[f"XMP-GPano:{name}Pixels"] for name in sizes] == [128, 64, 128, 64, 0, 0]
    assert b'GPano:ProjectionType="equirectangular"' in destination.read_bytes()


def test_the_thumbnail_is_rebuilt_and_the_preview_removed(tmp_path, export):
    source = theta(tmp_path / "a.jpg")
    source.write_bytes(
        cameras.with_second_image(source.read_bytes(), jpeg(scene(64, TILT)), 0x10001)
    )
    result = export(source)
    thumbnail = embedded(result.destination, "ThumbnailImage")
    assert error(load(io.BytesIO(thumbnail)), scene()) < 9
    assert thumbnail.startswith(b"\xff\xd8\xff\xdb")  # tables, with no APP segment before them
    assert jpeg(scene(64, TILT))[-200:] not in result.destination.read_bytes()
    assert "MPF0:NumberOfImages" not in exiftool(result.destination)
    assert "previews" in result.notices[0]


def test_an_exif_block_that_fills_its_segment_still_fits(tmp_path, export):
    block = cameras.exif(thumbnail=jpeg(scene(16)))
    source = save(tmp_path / "a.jpg", exif=block.ljust(65_533, b"\x01"))
    assert exiftool(export(source).destination)["Ricoh:Accelerometer"] == "0 0"


def test_a_gain_map_is_rotated_or_removed_with_its_tags(tmp_path, export):
    (source := tmp_path / "a.jpg").write_bytes(cameras.ultra_hdr())
    result = export(source)
    gain_map = embedded(result.destination, "MPImage2")
    assert error(load(io.BytesIO(gain_map)), scene(64)[..., 0]) < 8 and b'Max="3"' in gain_map
    assert b'Item:Length="%d"' % len(gain_map) in result.destination.read_bytes()
    assert result.destination.read_bytes().endswith(gain_map) and not result.notices
    png = export(source, ".png")
    assert b"hdrgm" not in png.destination.read_bytes() and "gain map" in png.notices[0]


@pytest.mark.parametrize("gap", [b"\0" * 9, b"\xff" * 9, b"maker's records"])
def test_a_gain_map_is_found_after_a_gap(tmp_path, export, gap):
    data = cameras.ultra_hdr()
    at = data.rindex(b"\xff\xd8\xff")
    (source := tmp_path / "a.jpg").write_bytes(data[:at] + gap + data[at:])
    gain_map = embedded(export(source).destination, "MPImage2")
    assert error(load(io.BytesIO(gain_map)), scene(64)[..., 0]) < 8


def test_a_jpeg_within_a_trailer_stays_in_it(tmp_path, export):
    trailer = b"maker's records" + jpeg(scene(64)) + b"and their index"
    (source := tmp_path / "a.jpg").write_bytes(jpeg(scene()) + trailer)
    assert export(source, metadata_only=True).destination.read_bytes().endswith(trailer)


@pytest.mark.parametrize(("reference", "altitude_m"), [(0, 420), (1, -420), (2, 420), (3, -420)])
def test_the_altitude_has_the_sign_of_its_reference(tmp_path, reference, altitude_m):
    path = tag(theta(tmp_path / "a.jpg"), f"-GPSAltitudeRef#={reference}")
    assert read_header(path).tags.altitude_m == altitude_m


def test_a_field_that_cannot_hold_the_tilt_does_not_cost_the_block(tmp_path, export):
    block = Image.Exif()
    block[0x8298] = "CC0 test"
    block.get_ifd(0x8769)[0x9405] = 5  # the elevation angle, here unsigned
    downwards = Correction(Tilt.from_angles(-3, 0))
    result = export(save(tmp_path / "a.jpg", exif=block), correction=downwards, metadata_only=True)
    assert exiftool(result.destination)["IFD0:Copyright"] == "CC0 test" and not result.notices


def test_a_second_eye_in_extended_xmp_is_rotated_and_a_depth_map_removed(tmp_path, export):
    photos = "http://ns.google.com/photos/1.0"
    depth = f'xmlns:D="{photos}/depthmap/" D:Far="9"'
    eye = base64.b64encode(jpeg(scene(512, TILT), quality=100)).decode()
    more = xmp(attributes=f'xmlns:I="{photos}/image/" I:Data="{eye}" {depth}')
    head = b"http://ns.adobe.com/xmp/extension/\0" + b"A" * 32 + len(more).to_bytes(4)
    chunks = [
        segment(0xE1, head + at.to_bytes(4) + more[at:][:50_000])
        for at in range(0, len(more), 50_000)
    ]
    note = xmp(attributes=f'xmlns:n="http://ns.adobe.com/xmp/note/" n:HasExtendedXMP="{"A" * 32}"')
    (source := tmp_path / "a.jpg").write_bytes(
        with_segments(jpeg(scene(256), xmp=note), *chunks[::-1])
    )
    result = export(source)
    assert error(load(io.BytesIO(embedded(result.destination, "ImageData"))), scene(512)) < 2
    assert b"GDepth" not in result.destination.read_bytes() and "depth map" in result.notices[0]


def test_what_another_format_cannot_hold_is_named(tmp_path, export):
    source = tag(theta(tmp_path / "a.jpg"), "-Comment=hello", "-IPTC:Keywords=k")
    assert exiftool(export(source).destination)["File:Comment"] == "hello"
    assert export(source, ".webp").notices == ("Not carried into WebP: comment, IPTC block.",)
    result = export(source, ".exr")
    assert "EXIF block" in result.notices[-1]
    assert read_header(result.destination).metadata.xmp.text("xmp:Rating") == "4"


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".avif"])
def test_metadata_only_writes_the_pose_everywhere_and_no_pixel(tmp_path, export, suffix):
    source = export(theta(tmp_path / "a.jpg"), suffix).destination.rename(tmp_path / f"b{suffix}")
    result = export(source, correction=Correction(Tilt.from_angles(3, -4)), metadata_only=True)
    tags = exiftool(result.destination)
    assert [tags[name] for name in ZEROED] == [3, -4, "356 3"] and KEPT.items() <= tags.items()
    assert (load(result.destination) == load(source)).all()
    assert not read_header(result.destination).tags.levelled_here


def test_metadata_only_keeps_what_follows_the_image(tmp_path, export):
    preview = jpeg(scene(64))
    data = cameras.with_second_image(jpeg(scene()), preview, 0x40010001) + b"trailer"
    (source := tmp_path / "a.jpg").write_bytes(data)
    destination = export(source, metadata_only=True).destination
    assert embedded(destination, "PreviewImage") == preview
    assert destination.read_bytes().endswith(b"trailer")
    assert exiftool(destination)["MPImage1:MPImageFlags"] == 0b10100  # a parent, and the one shown


@pytest.mark.parametrize("name", ["bare.jpg", "theta.jpg", "bare.png", "bare.tif"])
def test_a_direction_is_written_to_a_flat_photo(tmp_path, name):
    pixels = scene()  # an 18:9 photo has a sphere's shape
    source = (theta if name == "theta.jpg" else save)(tmp_path / name, pixels)
    write_direction(
        source,
        destination := tmp_path / "out" / name,
        np.float64(123.4),
        Tilt.from_angles(2, 1),
        kind=Kind.FLAT,
    )
    tags = exiftool(destination)
    assert (tags["GPS:GPSImgDirection"], tags["GPS:GPSImgDirectionRef"]) == (123.4, "T")
    assert tags["XMP-GPano:PoseHeadingDegrees"] == 123.4
    assert tags["XMP-GPano:PosePitchDegrees"] == 2 and "XMP-GPano:ProjectionType" not in tags
    same_view = {"XMP-GPano:InitialViewHeadingDegrees": 173}  # still 50° right of the centre
    assert name != "theta.jpg" or (KEPT | same_view).items() <= tags.items()
    assert (read_picture(destination).pixels == read_picture(source).pixels).all()
    with pytest.raises(UprightError, match="inputs are never replaced"):
        write_direction(source, source, 0, TILT, overwrite=True)


def test_a_tiff_holds_its_iptc_once(tmp_path, export):
    source = save(tmp_path / "a.tif")
    tag(source, "-IPTC:Keywords=Matterhorn")
    result = export(source).destination
    assert result.read_bytes().count(b"Matterhorn") == 1
    assert exiftool(result)["IPTC:Keywords"] == "Matterhorn"


@pytest.mark.parametrize(("old", "new"), [(".png", ".jpg"), (".png", ".tif"), (".jpg", ".webp")])
def test_the_print_resolution_survives_a_change_of_format(tmp_path, export, old, new):
    source = save(tmp_path / f"a{old}", dpi=(300, 150))
    tags = exiftool(export(source, new).destination)
    names = ("XResolution", "YResolution", "ResolutionUnit")
    assert [tags[f"IFD0:{name}"] for name in names] == [300, 150, 2]


def test_png_text_that_is_lost_is_named(tmp_path, export):
    source = save(tmp_path / "a.png")
    tag(source, "-PNG:Title=Dawn")
    assert export(source, ".jpg").notices == ("Not carried into JPEG: text 'Title'.",)


@pytest.mark.parametrize("has_one", [False, True])
def test_a_given_position_is_written_only_where_there_is_none(tmp_path, has_one):
    source, copy = (theta if has_one else save)(tmp_path / "a.jpg"), tmp_path / "b.jpg"
    write_direction(source, copy, 10, TILT, position=Position(-32.653197, -70.011235))
    tags = exiftool(copy)
    place = [tags[f"GPS:GPS{name}"] for name in ("Latitude", "Longitude")]
    assert place == pytest.approx([47.5, 8.25] if has_one else [32.653197, 70.011235], abs=1e-6)
    assert has_one or (tags["GPS:GPSLatitudeRef"], tags["GPS:GPSLongitudeRef"]) == ("S", "W")
