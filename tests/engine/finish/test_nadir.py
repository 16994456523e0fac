import io

import cv2
import imagecodecs
import numpy as np
import OpenEXR
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from tests import cameras
from tests.cameras import error, save
from tests.floors import (
    DOWN,
    LEVELLING,
    TILT,
    degrees_from,
    floor,
    logo,
    tripod_pixels,
    with_tripod,
)
from upright360.engine import (
    Correction,
    ExportOptions,
    Finishing,
    Logo,
    Task,
    Tilt,
    UprightError,
    View,
    level,
    level_many,
    read_picture,
)
from upright360.engine.finish.finisher import Finisher
from upright360.engine.finish.rotation import Finished
from upright360.engine.sphere.projection import Perspective
from upright360.engine.sphere.resample import resample


@pytest.fixture
def source(tmp_path):
    return save(tmp_path / "a.png", with_tripod(floor()))


def from_above(pixels, correction=LEVELLING):
    """The patch of an export, with the top of the view towards its centre."""
    centre = DOWN @ correction.matrix
    right = np.cross(centre, [0, 1, 0])
    right /= np.linalg.norm(right)
    frame = np.column_stack([right, centre, np.cross(right, centre)])
    return resample(pixels, frame, Perspective(64, 64, 40))


@pytest.mark.parametrize("pattern", ["tiles", "boards"])
def test_the_floor_runs_on_under_the_tripod(tmp_path, export, pattern):
    truth = export(save(tmp_path / "clean.png", floor(pattern=pattern))).pixels
    source = save(tmp_path / "a.png", with_tripod(floor(pattern=pattern)))
    copied, blurred = (export(source, nadir=fill).pixels for fill in ("floor", "blur"))
    assert error(from_above(copied), from_above(truth)) < 4
    assert error(from_above(blurred), from_above(truth)) > 8


@pytest.mark.parametrize("fill", ["floor", "blur", "logo"])
@pytest.mark.parametrize("width", [None, 200])
def test_only_the_patch_changes_and_it_is_where_the_tripod_is(source, export, fill, width):
    fill = logo(source.with_name("logo.png")) if fill == "logo" else fill
    plain = export(source, options={"width": width}).pixels
    patched = export(source, options={"width": width}, nadir=fill, nadir_size_deg=38).pixels
    outside = degrees_from(DOWN, plain) > 19
    assert (patched[outside] == plain[outside]).all()
    assert tripod_pixels(plain) > 100
    assert tripod_pixels(patched) == 0


@settings(max_examples=12)
@given(
    st.floats(-90, 90),
    st.floats(-180, 180),
    st.tuples(st.floats(-180, 180), st.floats(-90, 90)),
    st.floats(16, 140),
)
def test_a_patch_anywhere_fills_its_disc_and_no_more(tmp_path_factory, pitch, roll, place, size):
    noise, centre = (
        np.random.default_rng(0).integers(90, 130, (96, 192, 3), "u1"),
        View(*place).matrix[:, 1],
    )
    noise[degrees_from(centre, noise, Correction()) < 0.43 * size - 4] = 255
    picture = read_picture(save(tmp_path_factory.mktemp("p") / "a.png", noise), kind="sphere")
    correction = Correction(Tilt.from_angles(pitch, roll))
    finishing = Finishing(nadir="blur", nadir_at=place, nadir_size_deg=size)
    rotation = Finished.of(Finisher(picture, correction, finishing), ExportOptions())
    plain, patched = (one.layers([], None)[0].pixels for one in (rotation.plain, rotation))
    away = degrees_from(centre, plain, correction)
    assert (patched == plain)[away > size / 2].all()
    assert patched.max() < 150 < plain.max()


@pytest.mark.parametrize("place", [(90, -50), (-30, -45), (0, -85)])
def test_the_source_that_the_user_chose_is_copied_but_never_the_tripod(source, export, place):
    finishing = Finishing(nadir="floor", nadir_from=place)
    copied = Finisher(read_picture(source), LEVELLING, finishing).clone.source_of(DOWN)
    if place[1] > -60:
        assert Tilt.from_vector(copied).angle_to(Tilt.from_vector(View(*place).matrix[:, 1])) < 2.5
    assert tripod_pixels(export(source, nadir="floor", nadir_from=place).pixels) == 0


def test_gravel_is_filled_in_as_sharp_as_it_is_around(tmp_path, export):
    ground = np.random.default_rng(3).integers(60, 200, (128, 256, 1), "u1").repeat(3, 2)
    # Turned, so that the noise is not pinched at the nadir.
    gravel = resample(cv2.resize(ground, (512, 256)), View(0, 90).matrix)
    source, level_ = save(tmp_path / "a.png", with_tripod(gravel)), Correction()

    def grain(pixels):
        return np.abs(np.diff(from_above(pixels, level_)[16:48, 16:48].astype(int), axis=0)).mean()

    filled = export(source, level_, nadir="floor").pixels
    assert tripod_pixels(filled) == 0
    assert grain(filled) == pytest.approx(grain(gravel), rel=0.15)


def test_a_wall_is_not_copied_in_a_room_that_is_smaller_than_the_patch_needs(tmp_path, export):
    rng = np.random.default_rng(1)
    carpet = rng.normal(0, 8, (256, 512, 1)) + np.array([150, 110, 70])
    carpet = carpet.clip(0, 255).astype("u1")
    is_wall = degrees_from(DOWN, carpet, Correction()) > 42
    source = save(tmp_path / "a.png", with_tripod(np.where(is_wall[..., None], 240, carpet)))
    patch = from_above(export(source, Correction(), nadir="floor").pixels, Correction())
    assert patch[..., 2].max() < 120


def test_a_logo_stands_towards_the_centre_and_turns_clockwise(source, export):
    file = logo(source.with_name("logo.png"))
    upright = from_above(export(source, nadir=file).pixels)
    turned = from_above(export(source, nadir=file, nadir_turn_deg=90).pixels)
    assert upright[16, 32].tolist() == turned[32, 48].tolist() == [200, 30, 30]
    assert upright[48, 32].tolist() == turned[32, 16].tolist() == [30, 160, 160]


def test_a_logo_takes_the_depth_and_the_colours_of_the_picture(tmp_path, export):
    wide = imagecodecs.cms_profile("adobergb")
    pixels = floor(256).astype("u2") * 257
    tifffile.imwrite(tmp_path / "a.tif", pixels, photometric="rgb", iccprofile=wide)
    result = export(tmp_path / "a.tif", nadir=logo(tmp_path / "logo.png"))
    assert result.pixels.dtype == np.uint16
    assert result.metadata.icc == wide
    assert np.abs(from_above(result.display())[16, 32] - np.array([200, 30, 30])).max() <= 2


@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_hdr_keeps_its_range_in_and_around_the_patch(tmp_path, export, dtype):
    light = (with_tripod(floor(256)) / 255) ** 2.2 * 40
    light[20, 100] = 30_000
    depth = np.where(light[..., 1] == 0, 0.1, 1.5).astype("f4")
    channels = {"RGB": light.astype(dtype), "Z": depth.astype(dtype)}
    OpenEXR.File({}, channels).write(str(tmp_path / "a.exr"))
    plain, patched = export(tmp_path / "a.exr"), export(tmp_path / "a.exr", nadir="floor")
    outside = degrees_from(DOWN, plain.pixels) > 20
    assert (patched.pixels[outside] == plain.pixels[outside]).all()
    assert patched.pixels.dtype == dtype
    assert tripod_pixels(patched.pixels) == 0
    assert 10 < np.median(from_above(patched.pixels)[..., 0]) < 22
    assert patched.layers[1].pixels.min() == pytest.approx(1.5, abs=0.05)


def test_doubles_are_patched_too(tmp_path, export):
    tifffile.imwrite(tmp_path / "a.tif", with_tripod(floor(256)) / 7, photometric="rgb")
    pixels = export(tmp_path / "a.tif", nadir="floor").pixels
    assert (pixels.dtype, tripod_pixels(pixels)) == (np.float64, 0)


def test_a_patch_fills_a_transparent_hole(tmp_path, export):
    rgba = np.dstack([floor(256), np.full((128, 256), 255, "u1")])
    source = save(tmp_path / "a.png", with_tripod(rgba, 0))
    for fill in ("floor", "blur", logo(tmp_path / "logo.png")):
        assert export(source, nadir=fill).pixels[..., 3].min() >= 254


@pytest.mark.parametrize("axis", [0, 1])
def test_both_eyes_are_patched_alike(tmp_path, axis):
    eye = with_tripod(floor(256))
    source = save(tmp_path / "a.png", np.concatenate([eye, eye], axis))
    how = {"correction": LEVELLING, "kind": ("stereo", "stereo-sbs")[axis]}
    level(source, tmp_path / "b.png", finishing=Finishing(nadir="floor"), **how)
    first, second = np.split(cameras.load(tmp_path / "b.png"), 2, axis)
    assert tripod_pixels(first) == 0
    assert (first == second).all()


@pytest.mark.parametrize("fill", ["floor", "logo"])
def test_no_gain_map_thumbnail_or_preview_shows_the_tripod(tmp_path, export, fill):
    pixels = with_tripod(floor(256))
    says = cameras.xmp(attributes='xmlns:h="http://ns.adobe.com/hdr-gain-map/1.0/" h:Version="1.0"')
    gain = cameras.jpeg(
        with_tripod(np.full((64, 128), 100, "u1"), 255),
        xmp=says.replace(b"h:V", b'h:GainMapMax="3" h:V'),
    )
    main = cameras.jpeg(
        pixels, xmp=says, exif=cameras.exif(thumbnail=cameras.jpeg(pixels[::4, ::4]))
    )
    (tmp_path / "a.jpg").write_bytes(cameras.with_second_image(main, gain))
    (tmp_path / "b.jpg").write_bytes(cameras.with_second_image(main, cameras.jpeg(pixels), 0x10001))
    fill = logo(tmp_path / "logo.png") if fill == "logo" else fill
    result = export(tmp_path / "a.jpg", Correction(), nadir=fill)  # with nothing to rotate
    assert cameras.load(io.BytesIO(result.metadata.attachments[0].data)).max() < 115
    exif = result.metadata.exif
    thumbnail = cameras.load(io.BytesIO(exif[exif.index(b"\xff\xd8\xff") :]))
    assert tripod_pixels(thumbnail) < 20
    assert not export(tmp_path / "b.jpg", Correction(), nadir=fill).metadata.attachments


def test_the_frames_of_a_bracket_copy_the_same_floor(tmp_path):
    rng = np.random.default_rng(2)
    gravel = np.asarray(Image.fromarray(rng.integers(40, 120, (64, 128), "u1")).resize((256, 128)))
    for number, gain in enumerate((0.3, 1, 2)):
        noisy = (gravel * gain + rng.normal(0, 0.7, gravel.shape)).round().astype("u1")
        exif = cameras.exif(seconds=0.01 * 4**number, second=number)
        save(tmp_path / f"{number}.png", noisy, exif=exif)
    floor_ = Finishing(nadir="floor")
    tasks = [
        Task(tmp_path / f"{n}.png", tmp_path / f"out/{n}.png", LEVELLING, finishing=floor_)
        for n in range(3)
    ]
    calls = []
    with pytest.MonkeyPatch.context() as patch:
        from upright360.engine.finish import finisher

        real = finisher.find_clone
        patch.setattr(finisher, "find_clone", lambda *given: calls.append(1) or real(*given))
        results = list(level_many(tasks))
    patches = [from_above(cameras.load(one.destination)).ravel() for one in results]
    assert np.corrcoef(patches).min() > 0.9
    assert len(calls) == 1


def test_an_earlier_export_knows_where_its_tripod_went(source, export):
    again = export(export(source).path, Correction(), nadir="blur", nadir_size_deg=36)
    assert tripod_pixels(again.pixels) == 0


def test_a_partial_panorama_without_a_nadir_is_refused_before_the_estimate(tmp_path):
    source = save(tmp_path / "a.jpg", floor()[40:200], xmp=cameras.crop_xmp(512, 512, 160, 0, 40))
    leveller = cameras.FixedLeveller()
    with pytest.raises(UprightError, match="does not cover the nadir"):
        level(source, tmp_path / "b.jpg", finishing=Finishing(nadir="blur"), leveller=leveller)
    assert not leveller.seen
    assert not (tmp_path / "b.jpg").exists()


def test_a_drone_panorama_without_sky_is_patched(tmp_path, export):
    pixels = with_tripod(floor())[90:]
    source = save(tmp_path / "a.jpg", pixels, xmp=cameras.crop_xmp(512, 512, 166, 0, 90))
    assert tripod_pixels(export(source, Correction(TILT), nadir="floor").pixels) == 0


def test_each_bad_logo_gets_its_sentence(tmp_path):
    (tmp_path / "text.png").write_text("no picture")
    Image.new("L", (9000, 2)).save(tmp_path / "huge.png")
    Image.new("RGBA", (8, 8)).save(tmp_path / "empty.png")
    causes = {
        "gone": "no such file",
        "text": "not an image",
        "huge": "too large",
        "empty": "transp",
    }
    for name, cause in causes.items():
        with pytest.raises(UprightError, match=f"{name}.png: .*{cause}"):
            Logo.read(tmp_path / f"{name}.png")
