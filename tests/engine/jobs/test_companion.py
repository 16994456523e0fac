import numpy as np
import OpenEXR
import pytest

from tests import cameras
from tests.cameras import TILT, error, load, save, scene, theta
from upright360.engine import Correction, ExportOptions, Finishing, Like, UprightError, View, level
from upright360.engine.files.read import read_picture

TURN = Correction(TILT, 40)
NEAREST = ExportOptions(interpolation="nearest")


@pytest.fixture
def export(tmp_path):
    finishing = Finishing(nadir="blur", heading_deg=7)
    source = theta(tmp_path / "a.jpg")
    return level(source, tmp_path / "e.jpg", correction=TURN, finishing=finishing).destination


def test_a_companion_of_any_size_gets_the_rotation_and_nothing_else(tmp_path, export):
    other = save(tmp_path / "b.png", scene(256, TILT))
    level(other, tmp_path / "like.png", like=export)
    level(other, tmp_path / "given.png", correction=TURN)
    assert (load(tmp_path / "like.png") == load(tmp_path / "given.png")).all()
    assert level(other, tmp_path / "like.png", like=export).already_done
    with pytest.raises(UprightError, match="other settings"):
        level(other, tmp_path / "like.png", like=export, inverse=True)


@pytest.mark.parametrize("width", [None, 50])
def test_nearest_invents_no_label(tmp_path, export, width):
    labels = np.random.default_rng(0).choice(np.array([3, 700, 65535], "u2"), (64, 128))
    options = ExportOptions(interpolation="nearest", width=width)
    level(save(tmp_path / "m.png", labels), tmp_path / "n.png", like=export, options=options)
    assert np.unique(load(tmp_path / "n.png")).tolist() == [3, 700, 65535]


@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_nearest_keeps_every_depth_and_the_endless_sky(tmp_path, export, dtype):
    depth = np.random.default_rng(0).choice(np.array([0.5, 9, 6e4, np.inf], dtype), (64, 128))
    OpenEXR.File({}, {"Z": depth}).write(str(tmp_path / "d.exr"))
    level(tmp_path / "d.exr", tmp_path / "n.exr", like=export, options=NEAREST)
    assert (np.unique(read_picture(tmp_path / "n.exr").pixels) == np.unique(depth)).all()


def test_the_inverse_returns_to_the_frame_and_the_tags_of_the_camera(tmp_path):
    source = theta(tmp_path / "a.png", scene(256, TILT))
    export = level(source, tmp_path / "e.png", correction=TURN).destination
    level(export, tmp_path / "back.png", like=export, inverse=True)
    back = read_picture(tmp_path / "back.png")
    assert error(back.pixels, scene(256, TILT)) < 1
    assert back.tags.sensor_tilt.angle_to(TILT) < 0.01
    assert back.tags.compass_deg == pytest.approx(350, abs=0.01)
    assert not back.tags.levelled_here


def test_a_companion_of_a_partial_panorama_needs_no_tags(tmp_path):
    part = scene(256, TILT)[30:90, 60:200]
    source = save(tmp_path / "a.jpg", part, xmp=cameras.crop_xmp(256, 140, 60, 60, 30))
    export = level(source, tmp_path / "e.png", correction=TURN).destination
    level(save(tmp_path / "m.png", part), tmp_path / "n.png", like=export)
    assert error(load(tmp_path / "n.png"), load(export)) < 1
    level(save(tmp_path / "r.png", load(export)), tmp_path / "back.png", like=export, inverse=True)
    assert error(load(tmp_path / "back.png")[3:-3, 3:-3], part[3:-3, 3:-3]) < 2


def test_arrays_of_any_type_and_depth_go_there_and_back(export):
    level_, camera = Like.read(export), Like.read(export, inverse=True)
    classes = (scene(256, TILT)[..., 0] // 64).astype("i8") - 2
    there = level_.apply(classes)
    assert there.dtype == classes.dtype
    assert (camera.apply(there) == classes).mean() > 0.95
    scores = np.tile(scene(128, TILT, "f4"), 3)
    assert np.abs(camera.apply(level_.apply(scores, "cubic"), "cubic") - scores).mean() < 0.01


def test_what_cannot_be_a_model_or_a_companion_is_named(tmp_path, export):
    source, out = tmp_path / "a.jpg", tmp_path / "out.jpg"
    level(
        source,
        tmp_path / "t.jpg",
        correction=Correction(TILT),
        options=ExportOptions(metadata_only=True),
    )
    level(source, tmp_path / "f.jpg", correction=TURN, finishing=Finishing(perspective=View()))
    for name, cause in (("a", "no mark"), ("t", "only its tags"), ("f", "flat view")):
        with pytest.raises(UprightError, match=cause):
            level(source, out, like=tmp_path / f"{name}.jpg")
    with pytest.raises(UprightError, match="64×64 it has not the shape"):
        level(save(tmp_path / "s.png", np.zeros((64, 64), "u1")), out, like=export)
    before = export.read_bytes()
    with pytest.raises(UprightError):
        level(source, export, like=export, options=ExportOptions(overwrite=True))
    assert export.read_bytes() == before
