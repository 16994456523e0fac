import json
import subprocess
import sys

import cv2
import numpy as np
import OpenEXR
import pytest
from PIL import Image

from tests import scenes
from tests.cameras import FixedLeveller, save, scene
from upright360.app.cli import COMMANDS, main
from upright360.engine.sphere.tilt import Tilt
from upright360.resources import SAMPLE


def test_json_has_one_object_a_file_and_goes_on_after_a_failure(tmp_path):
    (tmp_path / "empty.jpg").touch()
    Image.new("RGB", (400, 300)).save(tmp_path / "flat 图.png")
    OpenEXR.File({}, {"RGB": scenes.smooth(128)}).write(str(tmp_path / "bad.exr"))
    (tmp_path / "bad.exr").write_bytes((tmp_path / "bad.exr").read_bytes()[:-50] + bytes(50))
    files = ["./empty.jpg", str(SAMPLE), "flat 图.png", "bad.exr"]
    command = [sys.executable, "-m", "upright360.app", "estimate", "--json", *files]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    empty, sample, flat, bad = rows = [json.loads(line) for line in done.stdout.splitlines()]
    assert (done.returncode, [row["file"] for row in rows]) == (1, files)
    assert list(empty) == list(flat) == list(bad) == ["file", "error"]
    assert "is empty" in empty["error"] and "panorama" in flat["error"]
    assert list(sample) == [
        "file",
        "pitch",
        "roll",
        "uncertainty",
        "needs_review",
        "outcome",
        "reason",
        "evidence",
    ]
    found = Tilt.from_angles(sample["pitch"], sample["roll"])
    assert (
        found.angle_to(scenes.SAMPLE_TILT) - scenes.SAMPLE_LABEL_DEG < sample["uncertainty"] < 0.5
    )
    assert done.stderr.startswith("Estimating on the ") and "Traceback" not in done.stderr


def test_a_folder_is_taken_as_level_takes_it(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("upright360.engine.upright.leveller.Leveller", lambda *_: FixedLeveller())
    paths = [save(tmp_path / name) for name in ("a.jpg", "day/b.png")]
    save(tmp_path / "flat.jpg", scene()[:, :80])
    (tmp_path / "a.dng").touch()
    assert main(["estimate", "--json", "-r", str(tmp_path)]) == 0
    said = capsys.readouterr()
    assert [json.loads(line)["file"] for line in said.out.splitlines()] == list(map(str, paths))
    assert "Skipped 1 RAW file." in said.err and "flat.jpg: this is not a 360°" in said.err
    (tmp_path / "empty").mkdir()
    assert main(["estimate", str(tmp_path / "empty")]) == 1
    assert "no panorama was found" in capsys.readouterr().err


def test_the_matrix_is_saved_and_not_replaced_unasked(tmp_path, capsys):
    words = ["estimate", str(SAMPLE), "--cmmatrix", str(tmp_path / "m.npy")]
    assert main(words) == 0
    matrix = np.load(tmp_path / "m.npy")
    assert matrix.shape == (3, 256, 512)
    assert Tilt.from_vector(matrix[:, 0].mean(1)).angle_to(scenes.SAMPLE_TILT) < 2
    assert main(words) == 1
    assert "already exists" in capsys.readouterr().err


def test_a_room_shot_upside_down_is_righted_with_its_reason(tmp_path, capsys):
    Image.fromarray(scenes.room(1024, Tilt.from_angles(0, 178))).save(tmp_path / "over.png")
    assert main(["estimate", str(tmp_path / "over.png")]) == 0
    line = capsys.readouterr().out
    assert float(line.split("roll ")[1].split("°")[0]) == pytest.approx(178, abs=0.1)
    assert line.endswith("was turned over, which is worth a glance.\n")


def test_stereo_and_hdr_copies_get_the_same_answer(tmp_path, capsys):
    image = scenes.photograph(Tilt.from_angles(-7, 5))
    Image.fromarray(image).save(tmp_path / "plain.png")
    Image.fromarray(np.vstack([image, np.roll(image, 2, 1)])).save(tmp_path / "stereo.png")
    cv2.imwrite(str(tmp_path / "linear.hdr"), (image[..., ::-1] / np.float32(255)) ** 2.2 * 40)
    assert main(["estimate", "--json", *map(str, tmp_path.iterdir())]) == 0
    rows = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert np.ptp([(row["pitch"], row["roll"]) for row in rows], axis=0).max() < 0.25


@pytest.mark.parametrize("command", [[], *([name] for name in COMMANDS)])
def test_help_loads_no_heavy_library(command):
    words = [sys.executable, "-X", "importtime", "-P", "-m", "upright360.app", *command, "--help"]
    done = subprocess.run(words, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.stdout.startswith("usage: upright360")
    assert "argparse" in loaded and not loaded & {"numpy", "torch", "cv2", "PySide6"}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_names_that_a_terminal_would_obey_or_cannot_show(tmp_path, capsys):
    (path := tmp_path / "\x1b[2J\udcff.jpg").write_bytes(SAMPLE.read_bytes())
    assert main(["estimate", str(path)]) == 0
    assert r"\x1b[2J\udcff.jpg: pitch" in capsys.readouterr().out


def test_a_guess_at_the_kind_is_told(tmp_path, capfd):
    eyes = np.tile(scenes.photograph()[::2, 256:768:2], (1, 2, 1))
    assert main(["estimate", "--json", str(save(tmp_path / "a.jpg", eyes))]) == 0
    out, err = capfd.readouterr()
    assert "pitch" in json.loads(out) and "taken for VR180" in err
