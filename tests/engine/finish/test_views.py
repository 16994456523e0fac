import subprocess

import numpy as np
import OpenEXR
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tests import cameras, peers
from tests.cameras import TILT, error, load, save, scene, theta
from tests.floors import floor, tripod_pixels, with_tripod
from tests.oracles import exiftool, needs
from upright360.engine import Correction, Finishing, Tilt, UprightError, View, level, read_picture
from upright360.engine.finish.view import CUBE
from upright360.engine.sphere.projection import Perspective
from upright360.engine.sphere.resample import resample

LEVELLING = Correction(TILT)


def cube(source, folder, **finishing):
    finishing = Finishing(cube=True, **finishing)
    level(source, folder / f"c{source.suffix}", correction=LEVELLING, finishing=finishing)
    return {name: folder / f"c_{name}{source.suffix}" for name in CUBE}


@needs("nona", "ffmpeg")
def test_cube_faces_agree_with_nona_and_ffmpeg(tmp_path):
    source = save(tmp_path / "a.png", scene(512, TILT))
    faces = {name: load(path) for name, path in cube(source, tmp_path).items()}
    side = len(faces["front"])
    assert side == round(512 / np.pi)
    angles = TILT.pitch_deg, TILT.roll_deg
    commands = peers.nona_cube_commands(source, tmp_path / "n.png", (512, 256), side, *angles)
    for command in (
        *commands,
        peers.ffmpeg_cube_command(source, tmp_path / "f.png", side, *angles),
    ):
        subprocess.run(command, check=True, capture_output=True)
    for name, face in faces.items():
        assert error(face, load(tmp_path / f"n_{name}.png")[..., :3]) < 1
        assert error(face, load(tmp_path / f"f_{name}.png")) < 4  # its sphere is a pixel narrower


def test_a_perspective_view_has_that_horizontal_field(tmp_path, export):
    source = save(tmp_path / "a.png", scene(256, TILT))
    result = export(source, Correction(TILT, 20), perspective=View(30, -20, 70)).pixels
    assert result.shape[:2] == (38, 57)
    expected = resample(scene(512), View(50, -20).matrix, Perspective(57, 38, 70))
    assert error(result, expected) < 1
    small = export(source, LEVELLING, {"width": 30}, perspective=View(50, -20, 70)).pixels
    assert error(small, resample(scene(512), View(50, -20).matrix, Perspective(30, 20, 70))) < 2


@needs("exiftool")
def test_flat_pictures_keep_the_other_tags_and_have_none_of_a_sphere(tmp_path):
    source = theta(tmp_path / "a.jpg", heading=350)
    (tmp_path / "a.xmp").write_bytes(cameras.crop_xmp(128, 128, 64, 0, 0))
    right = cube(source, tmp_path)["right"]
    for path in (right, right.with_suffix(".xmp")):
        assert not [name for name in exiftool(path) if "GPano" in name or "Spherical" in name]
    tags = exiftool(right)
    assert tags["GPS:GPSImgDirection"] == pytest.approx(80)
    assert (tags["IFD0:Copyright"], tags["GPS:GPSLatitude"]) == ("CC0 test", 47.5)
    assert read_picture(right).metadata.icc == read_picture(source).metadata.icc


def test_a_photo_has_the_lens_of_its_view(tmp_path, export):
    exif = Image.Exif()
    exif[0x8769] = {0xA405: 6}
    photo = export(save(tmp_path / "a.jpg", exif=exif), perspective=View(0, 0, 54))
    assert photo.tags.hfov_deg == pytest.approx(54, abs=1)


def test_the_down_face_has_the_patch_and_hdr_faces_their_range(tmp_path):
    light = with_tripod(floor(256)).astype("f4") * 10
    OpenEXR.File({"envmap": OpenEXR.ENVMAP_LATLONG}, {"RGB": light}).write(str(tmp_path / "a.exr"))
    down = cube(tmp_path / "a.exr", tmp_path, nadir="blur")["down"]
    pixels = read_picture(down).pixels
    assert tripod_pixels(pixels) == 0
    assert pixels.max() > 1500
    assert b"envmap" not in down.read_bytes()


def test_the_faces_of_a_tone_mapped_cube_share_one_exposure(tmp_path, export):
    light = floor(256).astype("f4")
    light[:50] *= 30
    OpenEXR.File({}, {"RGB": light}).write(str(tmp_path / "a.exr"))
    source = tmp_path / "a.exr"
    sphere = export(source, LEVELLING, suffix=".png").pixels
    for name in ("up", "down"):
        face = export(source, LEVELLING, suffix=".png", perspective=CUBE[name]).pixels
        assert error(face, resample(sphere, CUBE[name].matrix, Perspective(81, 81, 90))) < 3


@needs("exiftool")
def test_the_opening_view_counts_from_north(tmp_path, export):
    source, turn = theta(tmp_path / "a.jpg", heading=350), Correction(TILT, 30)
    view = View(100, -12, 75)
    for finishing, bearing in (
        ({}, 20),
        ({"heading_deg": 300}, 300),
        ({"camera_heading_deg": 5}, 35),
    ):
        tags = exiftool(export(source, turn, view=view, **finishing).path)
        assert tags["XMP-GPano:PoseHeadingDegrees"] == tags["GPS:GPSImgDirection"] == bearing
        assert tags["XMP-GPano:InitialViewHeadingDegrees"] == (bearing + 100) % 360
        assert tags["XMP-GPano:InitialViewPitchDegrees"] == -12
        assert tags["XMP-GPano:InitialHorizontalFOVDegrees"] == 75


def test_steps_in_the_tags_leave_the_coded_pixels_alone(tmp_path, export):
    source = theta(tmp_path / "a.jpg")
    steps = {"view": View(), "heading_deg": 10, "no_location": True, "mend_seam": True}
    result = export(source, Correction(), **steps)
    assert (result.pixels == read_picture(source).pixels).all()
    assert result.tags.position is None
    with pytest.raises(UprightError, match="metadata alone"):
        export(source, options={"metadata_only": True}, correction=LEVELLING, **steps)


@given(st.floats(-90, 90), st.floats(-180, 180), st.floats(-180, 180), st.floats(-89, 89))
def test_a_view_of_the_original_stays_on_its_subject(pitch, roll, yaw, height):
    correction, view = Correction(Tilt.from_angles(pitch, roll), yaw), View(40, height)
    stored = view.in_original(correction)
    assert stored.matrix[:, 1] == pytest.approx(correction.matrix @ view.matrix[:, 1], abs=1e-9)
    assert stored.in_export(correction).matrix == pytest.approx(view.matrix, abs=1e-6)
    assert correction.inverse.matrix == pytest.approx(correction.matrix.T, abs=1e-6)
