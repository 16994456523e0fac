"""Files as real cameras and programs write them, which a plain reading gets wrong."""

import io
import json
import struct

import cv2
import imagecodecs
import numpy as np
import OpenEXR
import pytest
import tifffile

from tests import cameras
from tests.cameras import TILT, error, jpeg, load, save, scene, segment, with_segments, xmp
from tests.engine.files.containers import C2PA, box, heic, with_chunks
from tests.oracles import exiftool, needs, tag
from upright360.engine.errors import UprightError
from upright360.engine.files.codecs.heif_items import Property, read_container, write_container
from upright360.engine.files.metadata.xmp import parse_xmp
from upright360.engine.files.picture import Kind
from upright360.engine.files.read import read_picture
from upright360.engine.jobs.job import write_direction
from upright360.engine.sphere.tilt import Correction, Tilt

CLIP = box(b"ftyp", b"mp42") + box(b"mdat", b"VIDEO \xff\xc1\xff\xd9" * 9)
MOTION = xmp(attributes='xmlns:C="http://ns.google.com/photos/1.0/camera/" C:MotionPhoto="1"')
PLAIN = Correction()


def written(path, data):
    path.write_bytes(data)
    return path


@pytest.mark.parametrize(
    ("raw", "text"),
    [
        (b"\xa9 M\xfcller \x96 \xc3\x96", "© Müller – Ö"),
        (b"Tom & Jerry, R&D &amp; &nbsp;", "Tom & Jerry, R&D & &nbsp;"),
        (b"a\x01b\x00c", "abc"),
        (b"1 < 2", "1 < 2"),
    ],
)
@pytest.mark.parametrize("suffix", [".jpg", ".webp"])
def test_a_slip_in_xmp_costs_nothing(tmp_path, export, raw, text, suffix):
    packet = xmp("<xmp:Nickname>@</xmp:Nickname>", 'xmp:Label="@"', PoseHeadingDegrees=285)
    (tmp_path / "a.xmp").write_bytes(packet := packet.replace(b"@", raw))
    result = export(save(tmp_path / f"a{suffix}", xmp=packet))
    sidecar = parse_xmp((tmp_path / "out/a.xmp").read_bytes())
    for kept in (read_picture(result.destination).metadata.xmp, sidecar):
        assert kept.text("xmp:Label") == kept.text("xmp:Nickname") == text
        assert kept.number("GPano:PoseHeadingDegrees") == 285 and not result.notices


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_xmp_in_any_encoding(encoding):
    text = f'<?xml version="1.0" encoding="{encoding}"?>' + cameras.THETA_XMP.decode()
    assert parse_xmp(text.encode(encoding)).to_bytes() == parse_xmp(cameras.THETA_XMP).to_bytes()


@pytest.mark.parametrize("body", ["<q:x>1</q:x>", "<dc:title><rdf:Alt></dc:title>"])
def test_broken_xmp_keeps_what_can_be_read_and_says_so(tmp_path, export, body):
    (tmp_path / "a.xmp").write_bytes(packet := xmp(body, 'xmp:Rating="5"'))
    result = export(save(tmp_path / "a.jpg", xmp=packet))
    again = read_picture(result.destination)
    assert again.metadata.xmp.text("xmp:Rating") == "5" and not again.notices
    assert "XMP is damaged" in result.notices[0] and "a.xmp is damaged" in result.notices[1]


@needs("ffmpeg", "exiftool")
def test_a_retagged_heic_keeps_its_clip_and_its_exif_head_but_no_signature(tmp_path, export):
    pointer = box(b"sefd", b"mpv2" + bytes(4) + len(CLIP).to_bytes(4))
    tail = box(b"uuid", C2PA + b"MANIFEST") + box(b"mpvd", CLIP) + pointer
    source = heic(tmp_path / "a.heic", cameras.exif(), MOTION, tail=tail)
    result = export(source, metadata_only=True)
    data = result.destination.read_bytes()
    assert data[int.from_bytes(data[-8:-4]) :].startswith(CLIP) and b"MANIFEST" not in data
    assert b"\0\0\0\6Exif\0\0MM" in data and "Content Credentials" in result.notices[0]
    assert exiftool(result.destination)["XMP-GCamera:MotionPhoto"] == 1
    levelled = export(source, ".jpg")
    assert b"MotionPhoto" not in levelled.destination.read_bytes()
    assert "motion" in " ".join(levelled.notices)


@pytest.mark.parametrize("suffix", [".avif", ".png", ".webp", ".jpg"])
def test_a_clip_is_kept_or_else_removed_with_its_tags_and_a_notice(tmp_path, export, suffix):
    data = save(tmp_path / f"a{suffix}", xmp=MOTION).read_bytes()
    source = written(tmp_path / f"a{suffix}", data + box(b"mpvd", CLIP))
    assert export(source, metadata_only=True).destination.read_bytes().endswith(CLIP)
    for correction in (PLAIN, cameras.CORRECTION):
        result = export(source, correction=correction)
        data = result.destination.read_bytes()
        assert b"VIDEO" not in data and b"MotionPhoto" not in data and "motion" in result.notices[0]


@pytest.mark.parametrize("how", [{}, {"suffix": ".jpg"}, {"metadata_only": True}])
def test_a_tiffs_credentials_never_outlive_a_change(tmp_path, export, how):
    remote = xmp(attributes='xmlns:t="http://purl.org/dc/terms/" t:provenance="MANIFEST"')
    tags = [(52545, 7, 8, b"MANIFEST"), (700, 1, len(remote), remote)]
    tifffile.imwrite(tmp_path / "a.tif", scene(), extratags=tags)
    result = export(tmp_path / "a.tif", **how)
    assert b"MANIFEST" not in result.destination.read_bytes()
    assert len(result.notices) == 1 and "Content Credentials" in result.notices[0]
    assert load(result.destination).shape == scene().shape


def test_dynamic_depth_goes_with_its_tags(tmp_path, export):
    device = '<D:Container xmlns:D="http://ns.google.com/photos/dd/1.0/device/">android/depthmap'
    data = jpeg(scene(), xmp=xmp(device + "</D:Container>")) + jpeg(scene(32))
    result = export(written(tmp_path / "a.jpg", data))
    assert b"depthmap" not in result.destination.read_bytes()
    assert "depth map" in " ".join(result.notices)


@needs("exiftool")
@pytest.mark.parametrize("suffix", [".jpg", ".tif"])
@pytest.mark.parametrize("gear_360", [False, True])
def test_a_maker_note_in_the_other_byte_order(tmp_path, export, gear_360, suffix):
    camera = save(tmp_path / "camera.jpg", exif=cameras.exif(gear_360=gear_360))
    source = save(tmp_path / "a.jpg")
    tag(source, "-tagsFromFile", camera, "-Make", "-Model", "-MakerNotes", "-ExifByteOrder=II")
    assert b"Exif\0\0II" in source.read_bytes()
    assert read_picture(source).tags.sensor_tilt.angle_to(TILT) < 0.01
    result = export(source, suffix)
    tags = exiftool(result.destination)
    assert tags["Samsung:PitchAngle" if gear_360 else "Ricoh:Accelerometer"] in (0, "0 0")
    assert not result.notices


@pytest.mark.parametrize(("heading", "view"), [(None, 50), (0, 50), (100, 90), (340, 90)])
def test_the_opening_view_stays_on_its_subject(tmp_path, export, heading, view):
    pose = {} if heading is None else {"PoseHeadingDegrees": heading}
    source = save(tmp_path / "a.jpg", xmp=xmp(InitialViewHeadingDegrees=90, **pose))
    tags = read_picture(export(source, correction=Correction(yaw_deg=40)).destination).metadata.xmp
    assert tags.number("GPano:InitialViewHeadingDegrees") == view


@needs("exiftool")
def test_a_yaw_reaches_mapillarys_heading_in_every_comment(tmp_path, export):
    text = json.dumps({"MAPCompassHeading": {"TrueHeading": 300.0, "MagneticHeading": 98}, "a": 1})
    places = ["IFD0:ImageDescription", "ExifIFD:UserComment", "File:Comment", "XMP-dc:Description"]
    bearings = ["-GPSImgDirection=300", "-GPSDestBearing=300"]
    source = tag(save(tmp_path / "a.jpg"), *(f"-{name}={text}" for name in places), *bearings)
    tags = exiftool(export(source, correction=Correction(yaw_deg=90)).destination)
    turned = {"MAPCompassHeading": {"TrueHeading": 30, "MagneticHeading": 188}, "a": 1}
    assert [json.loads(tags[name]) for name in places] == [turned] * 4
    assert tags["GPS:GPSDestBearing"] == 30


def test_gopros_sensor_records_are_named_once_they_are_stale(tmp_path, export):
    records = segment(0xE6, b"GoPro\0GRAVf\x0c\0\1" + bytes(12) + b"CORIf\x10\0\1" + bytes(16))
    source = written(tmp_path / "a.jpg", with_segments(jpeg(scene()), records))
    assert "(GRAV, CORI)" in export(source).notices[0]
    assert not export(source, correction=PLAIN).notices


@pytest.mark.parametrize(("kind", "pitch"), [(Kind.FLAT, 92), (Kind.SPHERE, 2)])
def test_pix4d_counts_a_flat_photos_pitch_from_straight_down(tmp_path, kind, pitch):
    camera = xmp(attributes='xmlns:Camera="http://pix4d.com/camera/1.0/" Camera:Pitch="90"')
    source = save(tmp_path / "a.jpg", xmp=camera)
    write_direction(source, tmp_path / "b.jpg", 10, Tilt.from_angles(2, 1), kind=kind)
    assert read_picture(tmp_path / "b.jpg").metadata.xmp.number("Camera:Pitch") == pitch


@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_narrow_range_png_keeps_its_colours(tmp_path, export, dtype):
    full = scene(dtype=dtype)
    white = np.iinfo(dtype).max
    narrow = np.rint((full / white * 219 + 16) * (white + 1) / 256).astype(dtype)
    data = with_chunks(imagecodecs.png_encode(narrow), b"cICP\x09\x10\0\0")
    source = written(tmp_path / "a.png", data)
    for yaw_deg, flag, values in ((0, b"\0", narrow), (180, b"\1", np.roll(full, 64, 1))):
        out = export(source, correction=Correction(yaw_deg=yaw_deg)).destination.read_bytes()
        assert b"cICP\x09\x10\0" + flag in out and error(imagecodecs.png_decode(out), values) < 0.4


def test_a_linear_png_keeps_its_colours_in_another_format(tmp_path, export):
    data = imagecodecs.png_encode(np.full((32, 64, 3), 55, np.uint8))
    source = written(tmp_path / "a.png", with_chunks(data, b"gAMA" + (100_000).to_bytes(4)))
    shown = read_picture(export(source, ".jpg").destination).display()
    assert shown.mean() == pytest.approx(128, abs=1.5)


@needs("ffmpeg")
def test_premultiplied_heic_keeps_its_colours(tmp_path, export):
    stored = read_picture(heic(tmp_path / "plain.heic")).pixels
    source = heic(tmp_path / "a.heic", premultiplied=True)
    assert error(load(export(source, ".jpg", PLAIN, quality=100).destination), stored) < 4
    straight = load(export(source, ".png", PLAIN).destination).astype(float)
    assert np.abs(straight[..., :3] * straight[..., 3:] / 255 - stored).mean() < 0.6


@pytest.mark.parametrize("program", [b"RADIANCE", b"AUTOPANO"])
@pytest.mark.parametrize("suffix", [".exr", ".tif"])
def test_radiance_exposure_is_undone_for_formats_without_one(tmp_path, export, program, suffix):
    data = bytes(imagecodecs.rgbe_encode(np.full((16, 32, 3), 8, "f4"), header=True, rle=True))
    head = b"#?" + program + b"\nEXPOSURE=2\nEXPOSURE= 2.0\nCOLORCORR=1 1 2"
    source = written(tmp_path / "a.hdr", head + data[data.index(b"\n") :])
    light = read_picture(export(source, suffix).destination).pixels
    assert light.mean(axis=(0, 1)) == pytest.approx([2, 2, 1], rel=0.01)


def samsung_trailer(clip):
    record = b"\0\0\xe1\x08" + struct.pack("<I", 8) + b"Panorama" + clip
    index = b"SEFH" + struct.pack("<IIHHII", 106, 1, 0, 0x8E1, len(record), len(record))
    return record + index + struct.pack("<I", len(index)) + b"SEFT"


@pytest.mark.parametrize("tail", [samsung_trailer(CLIP), samsung_trailer(b"x\xff\xd9"), CLIP])
def test_a_jpeg_whose_trailer_follows_with_no_end_marker(tmp_path, export, tail):
    data = jpeg(scene())
    picture = read_picture(source := written(tmp_path / "a.jpg", data[:-2] + tail))
    assert (picture.pixels == load(io.BytesIO(data))).all() and not picture.notices
    assert export(source, metadata_only=True).destination.read_bytes().endswith(data[-99:] + tail)
    with pytest.raises(UprightError, match="truncated"):
        read_picture(written(source, data[:-900] + tail))


@pytest.mark.parametrize("factors", [0x421111, 0x141111, 0x311111, 0x222111, 0x112222])
def test_jpeg_with_unusual_chroma_sampling(tmp_path, factors):
    # Every block of a flat grey picture is coded alike, so only their number has to fit.
    data = jpeg(np.full((48, 96, 3), 128, np.uint8))
    at, scan_at = data.index(b"\xff\xc0") + 11, data.index(b"\xff\xda") + 14
    head, sizes = bytearray(data[:scan_at]), [divmod(n, 16) for n in factors.to_bytes(3)]
    head[at : at + 7 : 3] = factors.to_bytes(3)
    luma, *chroma = (across * down for across, down in sizes)
    units = -(-12 // max(a for a, _ in sizes)) * -(-6 // max(d for _, d in sizes))
    bits = ("001010" * luma + "0000" * sum(chroma)) * units
    scan = int(bits + "1" * (-len(bits) % 8), 2).to_bytes(-(-len(bits) // 8))
    source = written(tmp_path / "a.jpg", head + scan + b"\xff\xd9")
    assert (read_picture(source).pixels == np.full((48, 96, 3), 128)).all()
    with pytest.raises(UprightError, match="truncated"):
        read_picture(written(source, head + scan[:20]))


def test_exr_text_that_is_not_utf8(tmp_path, export):
    header = {"type": OpenEXR.scanlineimage, "owner": "M#ller", "views": ["M#ller"], "M#ller": 1}
    plane, file = scene(dtype="f2"), io.BytesIO()
    OpenEXR.File(header, {"RGB": plane.copy(), "M#ller": plane[..., 0].copy()}).write(file)
    source = written(tmp_path / "a.exr", file.getvalue().replace(b"M#ller", b"M\xfcller"))
    result = OpenEXR.File(str(export(source, correction=PLAIN).destination))
    assert (result.header()["owner"], result.header()["views"]) == ("Müller", ["Müller"])
    assert (result.channels()["RGB"].pixels == plane).all() and len(result.channels()) == 2


@pytest.mark.parametrize(("pad", "offset"), [((0, 16), -8), ((16, 0), 8), ((8, 8), 0)])
def test_an_avif_is_cut_to_its_clean_aperture(tmp_path, export, pad, offset):
    padded = np.pad(scene(tilt=TILT), (pad, (0, 0), (0, 0)))
    container = read_container(coded := io.BytesIO(imagecodecs.avif_encode(padded, 100, speed=10)))
    aperture = Property(b"clap", struct.pack(">8i", 128, 1, 64, 1, 0, 1, offset, 1), True)
    container.items[container.primary].properties.append(aperture)
    with (source := tmp_path / "a.avif").open("wb") as file:
        write_container(container, coded, file)
    assert error(read_picture(export(source).destination).pixels, scene()) < 2
    assert (
        error(read_picture(export(source, correction=PLAIN).destination).pixels, scene(tilt=TILT))
        < 1
    )


def test_webp_is_written_at_its_limit(tmp_path, export):
    source = save(tmp_path / "a.png", cv2.resize(scene(), (16_383, 16)))
    assert load(export(source, ".webp", PLAIN).destination).shape == (16, 16_383, 3)
