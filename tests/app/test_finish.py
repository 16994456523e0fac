from pathlib import Path

import numpy as np
import pytest

from tests.cameras import TILT, load, save, theta, xmp
from tests.floors import floor, logo, tripod_pixels, with_tripod
from tests.scenes import room
from upright360.app.cli import main
from upright360.engine import Correction, Finishing, read_picture
from upright360.engine.files.codecs import jpeg
from upright360.engine.files.metadata.record import read_record
from upright360.engine.files.read import pixel_key
from upright360.engine.jobs.store import Store
from upright360.engine.sphere.resample import resample

A = ["--pitch", "10", "--roll", "-6"]


@pytest.fixture(autouse=True)
def source(tmp_path, monkeypatch, store_path):
    monkeypatch.chdir(tmp_path)
    return theta(tmp_path / "a.jpg", with_tripod(floor(256)))


def level(*words):
    return main(["level", "a.jpg", *A, *words])


def files(folder):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("*.*"))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("", "--nadir blur"),
        ("--nadir blur", "--nadir blur --nadir-size 41"),
        ("--nadir blur", "--nadir blur --nadir-at 0,-80"),
        ("--nadir logo.png", "--nadir logo.png --nadir-turn 5"),
        ("--nadir logo.png", "--nadir a.jpg"),
        ("", "--mend-seam"),
        ("", "--heading 0"),
        ("", "--no-location"),
        ("--view -20,5,60", "--view -20,5,61"),
        ("--perspective 0,0,60", "--perspective 1,0,60"),
    ],
)
def test_a_rerun_tells_finished_work_from_changed_settings(capsys, first, second):
    logo(Path("logo.png"))
    assert level("-o", "b.jpg", *first.split()) == level("-o", "b.jpg", *first.split()) == 0
    assert "already done" in capsys.readouterr().out
    assert level("-o", "b.jpg", *second.split()) == 1
    assert "other settings" in capsys.readouterr().err


def test_what_is_off_leaves_the_mark_as_it_was_before_finishing_existed():
    assert level("-o", "b.jpg", "--nadir", "none", "--no-mend-seam", "--keep-location") == 0
    record = read_record(read_picture("b.jpg").metadata.xmp)
    assert record.settings == "tilt=10.000000,-6.000000 format=jpeg"


def test_several_presets_and_a_cube_decode_once(monkeypatch, capsys):
    decoded, real = [], jpeg.decode
    monkeypatch.setattr(jpeg, "decode", lambda *a, **k: decoded.append(1) or real(*a, **k))
    assert main(["presets", "--save", "Faces", "--cube", "--format", "png", "--width", "32"]) == 0
    assert "Faces        PNG, at most 32 px wide, cube faces" in capsys.readouterr().out
    names = ["master", "Street View", "web", "faces"]
    assert level("-o", "out", "--nadir", "blur", *(f"--preset={name}" for name in names)) == 0
    faces = [f"Faces/a_{face}.png" for face in ("back", "down", "front", "left", "right", "up")]
    assert files("out") == [*faces, "master/a.tif", "street-view/a.jpg", "web/a.jpg"]
    assert len(decoded) == 1
    assert "9 exported" in capsys.readouterr().out
    assert not any(tripod_pixels(load(Path("out", name))) for name in files("out"))
    assert load("out/Faces/a_up.png").shape == (32, 32, 3)
    assert read_picture("out/street-view/a.jpg").tags.position
    assert not read_picture("out/web/a.jpg").tags.position


def test_given_options_win_over_a_preset_and_that_over_the_store(source, store_path):
    store = Store(store_path)
    kept = Finishing(nadir="floor", nadir_size_deg=50, mend_seam=True, no_location=True)
    store.save({pixel_key(source): {"finishing": kept}})
    store.close()
    saved = ["--nadir", "blur", "--nadir-size", "45", "--quality", "50", "--width", "200"]
    assert main(["presets", "--save", "mine", *saved]) == 0
    given = ["--nadir-size", "42", "--width", "100", "--keep-location"]
    assert level("-o", "b.jpg", "--adjusted", "--preset", "mine", *given) == 0
    settings = read_record(read_picture("b.jpg").metadata.xmp).settings
    assert settings.endswith("quality=50 width=100 nadir=blur nadir_size=42 mend_seam=True")


def test_a_saved_preset_keeps_its_logo_and_can_be_removed(capsys):
    assert main(["presets", "--save", "web", "--nadir", str(logo(Path("logo.png")))]) == 0
    Path("logo.png").unlink()
    assert level("-o", "b.png", "--preset", "web") == 0
    assert tripod_pixels(load("b.png")) == 0
    assert main(["presets", "--remove", "WEB"]) == 0
    assert "quality 85" in capsys.readouterr().out
    assert main(["presets", "--remove", "web"]) == 1


def test_square_turns_the_centre_to_the_nearest_wall(capsys):
    turned = resample(room(1024), np.linalg.inv(Correction(TILT, 25).matrix))
    assert main(["level", str(save(Path("r.png"), turned)), "-o", "b.png", "--square", *A]) == 0
    record = read_record(read_picture("b.png").metadata.xmp)
    assert record.correction.yaw_deg == pytest.approx(25, abs=0.3)
    blank = save(Path("s.png"), np.full((128, 256, 3), 99, "u1"))
    assert main(["level", str(blank), "-o", "c.png", "--square", *A]) == 0
    assert "No walls" in capsys.readouterr().err


def test_no_location_reaches_the_sidecar():
    position = (
        b'<exif:GPSLatitude xmlns:exif="http://ns.adobe.com/exif/1.0/">47,30.0S</exif:GPSLatitude>'
    )
    Path("a.xmp").write_bytes(xmp(position.decode()))
    assert level("-o", "b.jpg", "--no-location", "--metadata-only") == 0
    assert b"47,30" not in Path("b.xmp").read_bytes()
    assert read_picture("b.jpg").tags.position is None


def test_retouching_and_companions_from_the_command_line():
    assert main(["retouch", "a.jpg", "-o", "flat.png"]) == 0
    save(Path("flat.png"), np.full_like(load("flat.png"), 77))
    assert main(["retouch", "a.jpg", "--take", "flat.png"]) == 0
    assert level("-o", "b.png", "--adjusted") == 0
    assert (load("b.png")[-1] == 77).all()
    assert main(["retouch", "a.jpg", "--forget"]) == level("-o", "c.png", "--adjusted") == 0
    assert main(["level", "a.jpg", "-o", "d.png", "--like", "b.png"]) == 0
    assert (load("c.png") == load("d.png")).all()
    assert tripod_pixels(load("c.png")) > 100


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--square --yaw 0", "--square or --yaw"),
        ("--nadir flor", "flor: there is no such file; give floor, blur, none"),
        ("--nadir blur --nadir-size 200", "from 2 to 140"),
        ("--cube --perspective 0,0,90", "not both"),
        ("--view 0,100,90", "pitch from -90 to 90"),
        ("--perspective 0,0,180", "from 1 to 160"),
        ("--inverse", "--like must name"),
        ("--like a.jpg", "takes no --pitch"),
        ("--preset nope", "there are master, web, street-view"),
        ("--nadir blur --metadata-only", "metadata alone"),
    ],
)
def test_a_wish_that_cannot_be_met_gets_one_sentence_and_no_file(capsys, words, cause):
    assert level("-o", "out/", *words.split()) != 0
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not Path("out").exists()


def test_an_option_for_a_patch_that_is_not_there_is_named(capsys):
    assert level("-o", "b.jpg", "--nadir-size", "30") == 0
    assert "--nadir-size is not used without --nadir" in capsys.readouterr().err
