import imagecodecs
import numpy as np
import pytest

from tests.cameras import CORRECTION, error
from tests.oracles import exiftool, needs
from upright360.engine.files.read import read_picture
from upright360.engine.sphere.light import total_light
from upright360.engine.sphere.projection import Equirect
from upright360.engine.sphere.resample import resample

pytestmark = [pytest.mark.real_files, needs("exiftool")]

KINDS = {
    "cardboard_style.vr.jpg": "partial",
    "google_photosphere_full.jpg": "sphere",
    "google_photosphere_partial.jpg": "partial",
    "latlong_mipmapped.exr": "sphere",
    "radiance.hdr": "sphere",
    "stereo_top_bottom.jpg": "stereo",
    "stitched_no_metadata.jpg": "sphere",
    "thetaV_R0010069.jpg": "sphere",
    "theta_v_levelled_in_camera.jpg": "sphere",
    "ultrahdr_gainmap.jpg": "sphere",
}


def lasting_tags(path):
    groups = (
        "IFD0:",
        "ExifIFD:",
        "GPS:",
        "Ricoh:",
        "IPTC:",
        "ICC",
        "XMP-xmp:",
        "XMP-GPano:PoseHeading",
    )
    changing = ("Width", "Height", "Orientation", "Accelerometer")
    return {
        k: v for k, v in exiftool(path).items() if k.startswith(groups) and not k.endswith(changing)
    }


@pytest.mark.parametrize("name", KINDS)
def test_every_camera_file_opens_and_exports(shared, export, name):
    source = shared / "camera_files" / name
    destination = export(source).destination
    before, after = (read_picture(path, min_width=512) for path in (source, destination))
    assert before.kind == after.kind == KINDS[name] and after.tags.sensor_tilt is None
    shown = after.display(512)
    grid = Equirect(*shown.shape[1::-1], after.crop)
    assert (
        error(shown, resample(before.display(512), CORRECTION.matrix, grid, crop=before.crop)) < 6
    )
    assert lasting_tags(destination) == lasting_tags(source)
    assert len(after.metadata.attachments) == len(before.metadata.attachments)
    if before.pixels.dtype.kind == "f":
        old, new = (total_light(one.pixels, Equirect(1024, 512)) for one in (before, after))
        assert np.allclose(new, old, rtol=0.005)


def test_a_thetas_maker_note_survives_a_trip_through_tiff(shared, export, tmp_path):
    source = shared / "camera_files" / "thetaV_R0010069.jpg"
    tiff = export(source, ".tif", width=256).destination.rename(tmp_path / "b.tif")
    before, after = (exiftool(path) for path in (source, export(tiff, ".jpg").destination))
    expected = {name: value for name, value in before.items() if name.startswith("Ricoh:")}
    assert (expected | {"Ricoh:Accelerometer": "0 0"}).items() <= after.items()


def test_googles_own_decoder_finds_the_sun_where_the_rotation_puts_it(shared, export):
    source = shared / "camera_files" / "ultrahdr_gainmap.jpg"

    def sun(path):
        light = imagecodecs.ultrahdr_decode(path.read_bytes())[..., 0].astype(np.float32)
        y, x = np.nonzero(light > 0.9 * light.max())
        assert light.max() > 10
        return Equirect(4096, 2048).directions(x, y).mean(axis=0)

    assert CORRECTION.matrix @ sun(export(source).destination) == pytest.approx(
        sun(source), abs=0.005
    )


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("cylindrical.jpg", "cylinder"),
        ("drone_strip_own_height.jpg", "strip"),
        ("hugin_crop.tif", "partial"),
        ("hugin_strip.tif", "partial"),
        ("stereo_vr180.jpg", "vr180"),
        ("tagged_sphere_16x9.jpg", "sphere"),
    ],
)
def test_one_square_in_each_layout_lies_where_its_sphere_has_it(shared, name, kind):
    sphere = read_picture(shared / "faults/resized_full_size_tags_only.jpg").display(512)
    picture = read_picture(shared / "faults" / name)
    shown = picture.display(round(256 * picture.crop.width))
    grid = Equirect(*shown.shape[1::-1], picture.crop)
    assert picture.kind == kind and error(shown, resample(sphere, np.eye(3), grid)) < 6
