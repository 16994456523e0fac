import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from tests.oracles import exiftool, needs
from tests.terrains import HOME, save_tagged, shoot, write_mountains
from upright360.app.cli import main
from upright360.engine.files.read import read_header, read_picture
from upright360.engine.sphere.tilt import Tilt
from upright360.engine.terrain.orientation import Orientation, Sweep

POSE = Orientation(123, Tilt.from_angles(18, -4), 45)
AT_HOME = ["--lat", str(HOME.latitude), "--lon", str(HOME.longitude)]


@pytest.fixture(scope="module")
def dem(tmp_path_factory):
    return write_mountains(tmp_path_factory.mktemp("dem"))


@pytest.fixture
def photo(dem, tmp_path):
    """Stored on its side, with its position in EXIF, as a phone does."""
    exif = Image.Exif()
    exif[0x0112] = 6
    exif[0x8825] = {1: "N", 2: (46.0, 30.0, 0.0), 3: "E", 4: (8.0, 30.0, 0.0)}
    Image.fromarray(np.rot90(shoot(dem, POSE))).save(tmp_path / "Piz Ö.jpg", exif=exif, quality=95)
    return tmp_path / "Piz Ö.jpg"


def orient(capsys, dem, *words):
    status = main(["orient", "--dem", str(dem), "--json", *map(str, words)])
    out, err = capsys.readouterr()
    return status, [json.loads(line) for line in out.splitlines()], err


def test_each_file_gets_an_answer_or_an_error(capsys, dem, photo, tmp_path):
    Image.new("RGB", (40, 30)).save(tmp_path / "bare.png")
    status, (bare, good), _ = orient(capsys, dem, tmp_path / "bare.png", photo)
    assert status == 1
    assert set(bare) == {"file", "error"}
    assert "no position" in bare["error"]
    assert good.pop("file") == str(photo)
    assert good.pop("needs_review") is False
    assert good.pop("span") is None
    assert 0.1 < good.pop("uncertainty") < 2
    assert good == pytest.approx({"yaw": 123, "pitch": 18, "roll": -4, "fov": 45}, abs=0.3)


@needs("exiftool")
def test_the_copy_holds_the_direction_and_the_same_pixels(capsys, dem, photo, tmp_path):
    out = tmp_path / "out"
    status, _, _ = orient(capsys, dem, photo, "--fov", 45, "-o", out, "--overlay", out)
    tags = exiftool(out / photo.name)
    assert status == 0
    assert tags["GPS:GPSImgDirection"] == pytest.approx(123, abs=0.3)
    assert tags["GPS:GPSImgDirectionRef"] == "T"
    with Image.open(photo) as source, Image.open(out / photo.name) as copy:
        assert np.array_equal(source, copy)
    with Image.open(out / "Piz Ö_overlay.jpg") as overlay:
        assert overlay.size == (512, 384)


def test_a_copy_in_a_folder_keeps_a_heic_name(capsys, dem, photo, tmp_path):
    """Only exports turn HEIC into JPEG; a tagged copy keeps its format."""
    heic = photo.rename(tmp_path / "IMG_1.HEIC")
    assert orient(capsys, dem, heic, "--fov", 45, "-o", tmp_path / "out")[0] == 0
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["IMG_1.HEIC"]


def test_a_file_name_cannot_control_the_terminal(capsys, dem):
    assert main(["orient", "--dem", str(dem), "a\x1b[2J.jpg"]) == 1
    assert "a\\x1b[2J.jpg" in capsys.readouterr().err


@pytest.mark.parametrize("flag", ["-o", "--overlay"])
def test_an_input_is_never_replaced(capsys, dem, photo, flag):
    before = photo.read_bytes()
    status, (row,), _ = orient(capsys, dem, photo, "--fov", 45, flag, photo, "--overwrite")
    assert (status, photo.read_bytes()) == (1, before)
    assert "never replaced" in row["error"]


def test_an_unsure_answer_is_written_only_on_request(capsys, dem, photo, tmp_path):
    words = photo, "--method", "network", "--device", "cpu", "-o", tmp_path / "copy.jpg"
    status, (row,), err = orient(capsys, dem, *words)
    assert (status, row["needs_review"], row["uncertainty"]) == (1, True, 180)
    assert row["fov"] > 0
    assert "--write-unsure" in err
    assert not (tmp_path / "copy.jpg").exists()
    assert orient(capsys, dem, *words, "--write-unsure")[0] == 0
    assert (tmp_path / "copy.jpg").exists()


def test_a_panorama_has_angles_and_no_field_of_view(capsys, dem, tmp_path):
    Image.fromarray(shoot(dem, Orientation(40, POSE.tilt), (1536, 768))).save(tmp_path / "360.jpg")
    _, (row,), err = orient(capsys, dem, tmp_path / "360.jpg", "--position", "46°30'N 8°30'E")
    assert (row["yaw"], row["pitch"], row["roll"]) == pytest.approx((40, 18, -4), abs=0.3)
    assert row["fov"] is None
    assert "it needs more of tile N46E008;" in err


def test_a_sweep_gets_its_span_and_its_copy_is_placed_by_it(capsys, dem, tmp_path):
    """Its lens suggests another span, and it was held looking up."""
    truth = Orientation(200, Tilt.from_angles(1, -2), sweep=Sweep(160, 0.7))
    pixels, copy = shoot(dem, truth, (1200, 400)), tmp_path / "copy.jpg"
    sweep = save_tagged(tmp_path / "sweep.jpg", pixels, photo_tags={0xA401: 6, 0xA405: 32})
    _, (row,), _ = orient(capsys, dem, sweep, "-o", copy, "--overlay", tmp_path / "lines.png")
    assert (row["yaw"], row["pitch"], row["roll"], row["span"]) == pytest.approx(
        (200, 1, -2, 160), abs=0.4
    )
    assert not row["needs_review"]
    placed = read_picture(copy)
    assert not placed.span_is_guess
    assert (placed.crop.width * 360, placed.grid.horizon) == pytest.approx((160, 0.7), rel=0.02)
    with Image.open(tmp_path / "lines.png") as overlay:
        assert overlay.size == (1200, 400)


def test_a_photo_shaped_like_a_panorama_is_not_tagged_as_one(capsys, dem, tmp_path):
    wide, copy = tmp_path / "18 by 9.jpg", tmp_path / "copy.jpg"
    Image.fromarray(shoot(dem, POSE, (720, 360))).save(wide)
    _, (row,), _ = orient(capsys, dem, wide, *AT_HOME, "--flat", "--fov", 45, "-o", copy)
    assert row["yaw"] == pytest.approx(123, abs=0.3)
    assert b"equirectangular" not in copy.read_bytes()
    tags = read_header(copy).tags
    assert (tags.latitude, tags.longitude) == pytest.approx((HOME.latitude, HOME.longitude))


@pytest.mark.parametrize(
    ("words", "wanted", "cause"),
    [
        (["--lat", "46.5"], 2, "together"),
        (["--lat", "146.5", "--lon", "8"], 2, "latitude"),
        (["--span", "400"], 2, "span"),
        (["--sweep", "--fov", "50"], 2, "for sweeps"),
        (["--fov", "200"], 2, "field of view"),
        (["-o", "x/same.jpg", "--overlay", "x/../x/Same.jpg", "--overwrite"], 2, "cannot both"),
        (["--lat", "-32,6", "--lon", "-70.1"], 1, "S33W071"),
    ],
)
def test_bad_options_name_the_cause(capsys, dem, photo, monkeypatch, words, wanted, cause):
    monkeypatch.chdir(photo.parent)
    status, rows, err = orient(capsys, dem, photo, *words)
    assert status == wanted
    assert cause in err + str(rows)


def test_the_default_method_does_not_load_torch(dem, photo):
    words = ["orient", str(photo), "--dem", str(dem), "--fov", "45", *AT_HOME]
    code = (
        "import sys; from upright360.app.cli import main; "
        f"sys.exit(main({words!a}) or 'torch' in sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-X", "utf8", "-c", code], capture_output=True, check=True
    )
    assert b"heading 12" in done.stdout
