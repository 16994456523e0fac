import cv2
import numpy as np
import pytest
from PIL import Image

from tests.cameras import TILT, crop_xmp, error, load, save, scene, xmp
from tests.scenes import photograph
from upright360.engine.errors import UprightError
from upright360.engine.files.picture import Kind, strip_crop
from upright360.engine.files.read import NotAPanorama, read_picture
from upright360.engine.jobs.job import level
from upright360.engine.sphere.projection import WHOLE, Crop
from upright360.engine.sphere.tilt import Correction, Tilt


def dual_fisheye(height=256):
    pixels = cv2.resize(photograph(), (512, 256))
    y, x = np.mgrid[:256, :512]
    pixels[np.hypot(x % 256 - 127.5, y - 127.5) > 125] = 6
    return np.pad(pixels, ((0, height - 256), (0, 0), (0, 0)))


def shown_error(picture):
    """Against the level scene, wherever the picture has pixels of its own."""
    crop = picture.crop
    expected = scene(256)[round(crop.top * 128) :, round(crop.left * 256) :]
    expected = expected[: picture.height, : picture.width]
    inside = cv2.erode((picture.pixels.max(axis=2) > 10).astype(np.uint8), np.ones((5, 5))) > 0
    return error(picture.pixels[inside], expected[inside])


@pytest.mark.parametrize("size", [(1024, 512), (1023, 512), (1026, 511), (1024, 514)])
def test_sizes_a_few_pixels_off_are_spheres(tmp_path, export, size):
    source = save(tmp_path / "a.jpg", cv2.resize(scene(512, TILT), size))
    result = read_picture(export(source).destination)
    assert (result.kind, result.crop) == (Kind.SPHERE, WHOLE)
    assert error(result.pixels, cv2.resize(scene(512), size)) < 2


@pytest.mark.parametrize("scale", [1, 7], ids=["fresh tags", "tags stale after a resize"])
@pytest.mark.parametrize("place", [(256, 60, 0, 20), (100, 50, 70, 45)])
def test_a_partial_panorama_is_placed_by_its_tags_and_grows(tmp_path, export, place, scale):
    width, height, left, top = place
    pixels = scene(256, TILT)[top : top + height, left : left + width]
    source = save(tmp_path / "a.jpg", pixels, xmp=crop_xmp(*(n * scale for n in (256, *place))))
    assert read_picture(source).crop == Crop(left / 256, top / 128, width / 256, height / 128)
    result = read_picture(export(source).destination)
    assert result.kind is Kind.PARTIAL and result.height > height and shown_error(result) < 2
    assert result.metadata.xmp.number("GPano:FullPanoWidthPixels") == 256
    assert not result.metadata.xmp.has("GPano:LargestValid")


@pytest.mark.parametrize(
    ("rows", "packet", "crop"),
    [
        (64, xmp(CroppedAreaLeftPixels=0, CroppedAreaTopPixels=0), WHOLE),
        (64, crop_xmp(4000, 4000, 900, 0, 300), WHOLE),
        (32, xmp(FullPanoWidthPixels=128, FullPanoHeightPixels=32), Crop(0, 0.25, 1, 0.5)),
    ],
    ids=["offsets without sizes", "tags of another shape", "the strip's height as the whole"],
)
def test_faulty_tags_never_stretch(tmp_path, rows, packet, crop):
    assert read_picture(save(tmp_path / "a.jpg", scene()[:rows], xmp=packet)).crop == crop


def test_a_phone_photo_of_18_to_9_is_told_from_a_sphere(tmp_path, export):
    lens = Image.Exif()
    lens.get_ifd(0x8769)[0xA405] = 26
    view = photograph()[192:320, 300:556]
    with pytest.raises(NotAPanorama, match="256×128 its edges do not join"):
        export(save(tmp_path / "a.jpg", view, exif=lens))
    for pixels, tags in (
        (photograph(), {"exif": lens}),
        (view, {"exif": lens, "xmp": xmp(ProjectionType="equirectangular")}),
        (view, {}),
    ):
        assert read_picture(save(tmp_path / "b.jpg", pixels, **tags)).kind is Kind.SPHERE


def test_a_strip_without_tags_is_placed_by_the_user(tmp_path):
    source = save(tmp_path / "a.png", scene(256, TILT)[24:84])
    picture = read_picture(source)
    assert picture.kind is Kind.STRIP and picture.crop_is_guess
    assert picture.crop.height == 60 / 128
    crop = strip_crop(256, 60, horizon=40 / 60)
    result = level(source, tmp_path / "b.png", correction=Correction(TILT), crop=crop)
    assert shown_error(read_picture(result.destination)) < 1 and not result.notices
    assert "horizon" in level(source, tmp_path / "c.png", correction=Correction(TILT)).notices[0]


@pytest.mark.parametrize("width", [None, 64])
def test_both_eyes_get_one_rotation_and_keep_their_order(tmp_path, export, width):
    def eyes(one):
        return np.vstack([one, one - 10])

    result = export(save(tmp_path / "a.png", eyes(scene(tilt=TILT))), width=width)
    assert error(load(result.destination), eyes(scene(width or 128))) < 2
    assert read_picture(result.destination).kind is Kind.STEREO


@pytest.mark.parametrize("part", [np.s_[:300, :400], np.s_[56:456, :400], np.s_[150:350, 100:800]])
def test_flat_photos_are_read_but_not_levelled(tmp_path, export, part):
    source = save(tmp_path / "a.jpg", photograph()[part])
    assert read_picture(source).kind is Kind.FLAT
    with pytest.raises(NotAPanorama, match=r"a\.jpg: this is not a 360° panorama"):
        export(source)
    assert read_picture(source, kind=Kind.SPHERE).kind is Kind.SPHERE


@pytest.mark.parametrize(
    "pixels", [dual_fisheye(), dual_fisheye(288), dual_fisheye().swapaxes(0, 1)]
)
def test_an_unstitched_shot_is_refused_whatever_its_tags(tmp_path, pixels):
    source = save(tmp_path / "a.jpg", pixels, xmp=crop_xmp(512, 512, 256, 0, 0))
    with pytest.raises(UprightError, match=r"dual-fisheye.*stitch it"):
        read_picture(source)


@pytest.mark.parametrize("pitch", [0, 30, 90])
@pytest.mark.parametrize(("sky", "ground"), [(40, 40), (64, 0), (20, 20), (128, 0)])
def test_night_skies_and_polar_bands_are_not_fisheyes(tmp_path, export, sky, ground, pitch):
    pixels = scene(256).copy()
    pixels[:sky] = pixels[128 - ground :] = 0
    tilted = export(
        save(tmp_path / "a.jpg", pixels), correction=Correction(Tilt.from_angles(pitch, 0))
    )
    assert read_picture(tilted.destination).kind is Kind.SPHERE
