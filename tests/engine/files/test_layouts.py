"""Panoramas other than one 2:1 sphere: each is levelled, keeps its layout, and gets right tags."""

import math
import subprocess

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from tests.cameras import CORRECTION, TILT, crop_xmp, error, load, save, scene, xmp
from tests.oracles import exiftool, needs
from tests.scenes import photograph
from upright360.app.cli import main
from upright360.engine.errors import UprightError
from upright360.engine.files.picture import Kind
from upright360.engine.files.read import NotAPanorama, read_picture
from upright360.engine.jobs.job import ExportOptions, level
from upright360.engine.sphere.projection import WHOLE, Crop
from upright360.engine.sphere.resample import sample_directions
from upright360.engine.sphere.tilt import LEVEL, Correction, Tilt

TAGS_ONLY = ExportOptions(metadata_only=True)
ANGLES = ["--pitch", "10", "--roll", "-6"]
SIZES = ("FullPanoWidth", "FullPanoHeight", "CroppedAreaImageWidth", "CroppedAreaImageHeight")
SIZES += ("CroppedAreaLeft", "CroppedAreaTop")


def sizes(path):
    tags = exiftool(path)
    return [tags[f"XMP-GPano:{name}Pixels"] for name in SIZES]


def cylinder(turn_px, width, height, left, above, tilt=LEVEL):
    """From the formula, without the engine's projection."""
    lon = ((left + np.arange(width) + 0.5) / turn_px - 0.5) * math.tau
    up = (above - np.arange(height)[:, None] - 0.5) * math.tau / turn_px
    directions = np.stack(np.broadcast_arrays(np.sin(lon), np.cos(lon), up), -1)
    return sample_directions(scene(512, tilt), directions)


def covered_error(pixels, expected):
    inside = cv2.erode((pixels[..., :3].max(axis=2) > 10).astype(np.uint8), np.ones((5, 5))) > 0
    assert inside.mean() > 0.3
    return error(pixels[inside][:, :3], expected[inside])


def phone(rendering=None, focal_mm=None):
    tags = Image.Exif()
    values = {0xA405: 26, 0xA401: rendering, 0x920A: focal_mm}
    tags.get_ifd(0x8769).update({tag: value for tag, value in values.items() if value})
    return tags


@needs("exiftool")
@pytest.mark.parametrize(
    ("kind", "eye", "tags"),
    [
        (Kind.STEREO_SBS, np.s_[:, :], [256, 128, 256, 128, 0, 0]),
        (Kind.VR180, np.s_[:, 64:192], [256, 128, 128, 128, 64, 0]),
    ],
)
def test_eyes_side_by_side_get_one_rotation_and_stay_so(tmp_path, export, kind, eye, tags):
    def eyes(tilt):
        one = scene(256, tilt)[eye]
        return np.hstack([one, one - 10])

    result = export(save(tmp_path / "a.png", eyes(TILT)))
    assert covered_error(load(result.destination), eyes(LEVEL)) < 1
    assert any("--kind sphere" in notice for notice in result.notices) == (kind is Kind.VR180)
    assert sizes(result.destination) == tags
    assert exiftool(result.destination)["XMP-GSpherical:StereoMode"] == "left-right"
    again = read_picture(result.destination)
    assert again.kind is kind and not again.notices
    assert covered_error(again.display(), scene(256)[eye]) < 1
    assert load(export(result.source, width=100).destination).shape[1] == 100


def test_sky_over_ground_does_not_make_two_halves_match(tmp_path):
    pixels = np.random.default_rng(0).normal(0, 4, (128, 256, 3)) + 200
    pixels[64:] -= 140
    assert read_picture(save(tmp_path / "a.jpg", pixels.astype("u1"))).kind is Kind.SPHERE


def test_tags_outrank_matching_halves_but_the_doubt_is_told(tmp_path):
    twice = np.tile(scene(256)[:, :128], (1, 2, 1))
    picture = read_picture(save(tmp_path / "a.jpg", twice, xmp=crop_xmp(256, 256, 128, 0, 0)))
    assert picture.kind is Kind.SPHERE and "--kind vr180" in picture.notices[0]


@needs("exiftool")
@pytest.mark.parametrize("from_horizon", [False, True], ids=["Facebook's top", "Google's top"])
@pytest.mark.parametrize(("width", "left"), [(256, 0), (120, 50)])
def test_a_tagged_cylinder_stays_a_cylinder(tmp_path, export, from_horizon, width, left):
    packet = crop_xmp(256, width, 70, left, -40 if from_horizon else 24)
    packet = packet.replace(b"equirectangular", b"cylindrical")
    source = save(tmp_path / "a.jpg", cylinder(256, width, 70, left, 40, TILT), xmp=packet)
    result = export(source, ".png")
    turn_px, full_height, width, height, left, top = sizes(result.destination)
    assert exiftool(result.destination)["XMP-GPano:ProjectionType"] == "cylindrical"
    assert turn_px == 256 and height > 70 and (top < 0) == from_horizon and not result.notices
    expected = cylinder(256, width, height, left, -top if from_horizon else full_height / 2 - top)
    assert covered_error(load(result.destination), expected) < 1.5


def test_a_cylinder_is_displayed_as_equirectangular_pixels(tmp_path):
    picture = read_picture(save(tmp_path / "a.png", cylinder(256, 128, 82, 64, 41)), span_deg=180)
    assert (picture.crop.top, picture.crop.height) == pytest.approx((0.25, 0.5), abs=0.003)
    assert error(picture.display(), scene(256)[32:96, 64:192]) < 1


@needs("nona")
def test_a_cylinder_is_levelled_as_nona_does_it(tmp_path):
    source = save(tmp_path / "a.png", cylinder(360, 200, 80, 80, 40, TILT))
    ours = level(source, tmp_path / "b.png", correction=CORRECTION, span_deg=200).destination
    (tmp_path / "a.pto").write_text(
        'p f1 w360 h240 v360 n"PNG"\nm i0\ni w200 h80 f1 v200 y0 p10 r-6 n"a.png"\n'
    )
    subprocess.run(["nona", "-o", "n", "a.pto"], cwd=tmp_path, check=True, capture_output=True)
    grid = read_picture(ours).grid
    top, left = 120 - round(grid.horizon * grid.height), round(grid.crop.left * 360)
    theirs = load(tmp_path / "n.png")[top:, left:][: grid.height, : grid.width, :3]
    assert covered_error(load(ours), theirs) < 1


@pytest.mark.parametrize("tags", [phone(rendering=6), phone(focal_mm=5.4)], ids=["Apple", "other"])
def test_a_phones_sweep_is_reckoned_from_its_lens_unless_a_span_is_given(tmp_path, tags):
    source = save(tmp_path / "a.jpg", cylinder(360, 200, 72, 80, 36, TILT), exif=tags)
    picture = read_picture(source)
    assert picture.kind is Kind.CYLINDER and picture.span_is_guess
    assert picture.crop.width * 360 == pytest.approx(200, rel=0.02)
    assert "--span" in picture.notices[0]
    assert main(["level", str(source), "-o", str(tmp_path / "b.png"), "--span=100", *ANGLES]) == 0
    assert read_picture(tmp_path / "b.png").metadata.xmp.number("GPano:FullPanoWidthPixels") == 720


def test_a_cylinder_turned_to_the_pole_ends_short_of_it(tmp_path):
    source = save(tmp_path / "a.png", cylinder(128, 128, 40, 0, 20))
    steep = Correction(Tilt.from_angles(80, 0))
    result = level(source, tmp_path / "b.png", correction=steep, kind=Kind.CYLINDER)
    assert len(load(result.destination)) < 160 and "75° from the horizon" in result.notices[0]


def test_a_span_fits_only_cylinders_and_strips(tmp_path):
    source = save(tmp_path / "a.png", scene(256)[32:96, 64:192])
    assert read_picture(source, kind=Kind.STRIP, span_deg=180).crop == Crop(0.25, 0.25, 0.5, 0.5)
    with pytest.raises(UprightError, match="only a cylinder or a strip takes a span"):
        read_picture(source, kind=Kind.SPHERE, span_deg=180)
    with pytest.raises(UprightError, match="from 1° to 360°"):
        read_picture(source, span_deg=math.nan)


@needs("exiftool")
@pytest.mark.parametrize("suffix", [".tif", ".jpg"])
@pytest.mark.parametrize("place", [(150, 70, 50, 25), (256, 30, 0, 45)], ids=["crop", "strip"])
def test_hugins_cropped_tiff_is_placed_by_its_position(tmp_path, export, place, suffix):
    width, height, left, top = place
    position = [(286, "2I", 1, (left, 150)), (287, "2I", 1, (top, 150))]
    tifffile.imwrite(
        tmp_path / "a.tif",
        scene(256, TILT)[top:, left:][:height, :width],
        resolution=(150, 150),
        extratags=[*position, (33300, "I", 1, 256), (33301, "I", 1, 128)],
    )
    result = export(tmp_path / "a.tif", suffix).destination
    tags, (*_, width, height, left, top) = exiftool(result), sizes(result)
    assert [round(tags[f"IFD0:{axis}Position"] * 150) for axis in "XY"] == [left, top]
    assert covered_error(load(result), scene(256)[top:, left:][:height, :width]) < 3
    smaller = export(tmp_path / "a.tif", suffix, width=width // 2).destination
    assert exiftool(smaller)["IFD0:ImageFullWidth"] == pytest.approx(128, abs=1)


@pytest.mark.parametrize("size", [(256, 144), (256, 192), (256, 256), (300, 100)])
def test_a_sphere_has_any_shape_that_its_tags_declare(tmp_path, export, size):
    names = (f"{name}Pixels" for name in SIZES)
    packet = xmp(ProjectionType="equirectangular", **dict(zip(names, size * 2, strict=False)))
    result = export(save(tmp_path / "a.jpg", cv2.resize(scene(512, TILT), size), xmp=packet))
    picture = read_picture(result.destination)
    assert error(picture.pixels, cv2.resize(scene(512), size)) < 2
    assert picture.kind is Kind.SPHERE and error(picture.display(128), scene(128)) < 2


@pytest.mark.parametrize(
    "packet",
    [
        xmp(FullPanoWidthPixels=6080, FullPanoHeightPixels=3040),
        xmp(FullPanoWidthPixels=6080, CroppedAreaLeftPixels=0, CroppedAreaTopPixels=0),
        xmp(ProjectionType="Spherical"),
    ],
)
def test_loose_tags_still_mean_a_whole_sphere(tmp_path, packet):
    picture = read_picture(save(tmp_path / "a.jpg", xmp=packet))
    assert (picture.kind, picture.crop, picture.notices) == (Kind.SPHERE, WHOLE, ())


def test_a_step_in_exposure_at_the_edge_does_not_make_a_flat_photo(tmp_path):
    pixels = (photograph() * np.linspace(0.55, 1, 1024)[:, None]).astype("u1")
    assert read_picture(save(tmp_path / "a.jpg", pixels, exif=phone())).kind is Kind.SPHERE
    assert read_picture(save(tmp_path / "b.jpg", pixels[100:400])).kind is Kind.STRIP


def test_every_refusal_of_a_kind_says_how_to_overrule_it(tmp_path, export):
    with pytest.raises(NotAPanorama, match=r"--kind.*Treat As"):
        export(save(tmp_path / "a.jpg", photograph()[:300, :400]))
    with pytest.raises(UprightError, match=r"'mercator'.*--kind.*Treat As"):
        export(save(tmp_path / "a.jpg", xmp=xmp(ProjectionType="mercator")))


def test_a_strip_that_gives_its_own_height_as_the_spheres_is_placed_by_its_horizon(tmp_path):
    packet = crop_xmp(256, 256, 90, 0, 0).replace(b">128<", b">90<")
    source, out = save(tmp_path / "a.jpg", scene(256, TILT)[38:], xmp=packet), tmp_path / "b.png"
    picture = read_picture(source)
    assert picture.crop_is_guess and picture.crop.top == 38 / 128  # it ends at the nadir
    assert main(["level", str(source), "-o", str(out), "--horizon=28.9", *ANGLES]) == 0
    assert covered_error(load(out), scene(256)[-len(load(out)) :]) < 1.5


@pytest.mark.parametrize("tilt", [LEVEL, TILT])
@pytest.mark.parametrize("rows", [128, 129, 150])
def test_a_padded_strip_can_be_set_at_any_height(tmp_path, capsys, rows, tilt):
    padded = np.pad(scene(256, tilt)[11:], ((0, rows - 117), (0, 0), (0, 0)))
    source, out = save(tmp_path / "a.png", padded), tmp_path / "b.png"
    angles = [f"--pitch={tilt.pitch_deg}", f"--roll={tilt.roll_deg}", f"--horizon={5300 / rows}"]
    assert main(["level", str(source), "-o", str(out), "--kind=strip", *angles]) == 0
    assert covered_error(load(out), scene(256)[-len(load(out)) :]) < 1.5
    placed = read_picture(source, kind=Kind.STRIP).with_horizon(53 / rows).crop
    with pytest.raises(UprightError, match="beyond a pole"):
        level(
            source,
            tmp_path / "c.png",
            correction=CORRECTION,
            crop=placed,
            kind=Kind.STRIP,
            options=TAGS_ONLY,
        )


def test_a_horizon_that_cannot_be_used_is_never_ignored_in_silence(tmp_path):
    assert "--kind strip" in read_picture(save(tmp_path / "a.jpg")).with_horizon(0.3).notices[0]
