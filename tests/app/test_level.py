import csv
import json
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import OpenEXR
import pytest
from PIL import Image

from tests import stitching
from tests.cameras import CORRECTION, TILT, FixedLeveller, error, load, save, scene, theta
from upright360.app import process
from upright360.app.cli import main
from upright360.engine.files.ahead import ReadAhead
from upright360.engine.files.codecs import jpeg
from upright360.engine.files.read import read_header, read_picture
from upright360.engine.jobs.job import run_task
from upright360.engine.jobs.loader import LevellerFactory
from upright360.engine.jobs.task import Task

ANGLES = ["--pitch", "10", "--roll", "-6"]
NAMES = ("in/a.jpg", "in/b.jpg")
FIRST_HEADING = "file,output,status,pitch,roll,yaw,uncertainty,needs_review,message,report_version"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return {row["file"].replace("\\", "/"): row for row in csv.DictReader(file)}


def test_one_file_with_given_angles_imports_nothing_heavy(tmp_path):
    theta(tmp_path / "a.jpg")
    heavy = {"torch", "PySide6", "PIL", "imagecodecs", "tifffile", "OpenEXR", "tqdm"}
    script = "import sys\nfrom upright360.app.cli import main\nassert main() == 0\n"
    script += f"assert not {heavy} & set(sys.modules)"
    words = ["level", "a.jpg", "-o", "b.png.jpg", *ANGLES, "--yaw", "90"]
    subprocess.run([sys.executable, "-c", script, *words], check=True, capture_output=True)
    assert error(load(tmp_path / "b.png.jpg"), np.roll(scene(), -32, axis=1)) < 3


def test_a_file_that_is_read_during_the_start_is_not_decoded_again(tmp_path, monkeypatch):
    calls, decode = [], jpeg.decode
    monkeypatch.setattr(jpeg, "decode", lambda *a: calls.append(a) or decode(*a))
    save(tmp_path / "a.jpg")
    assert main(["level", "a.jpg", "-o", "b.jpg", *ANGLES]) == 0 and len(calls) == 1
    early = ReadAhead(tmp_path / "a.jpg")
    save(tmp_path / "a.jpg", scene(256))
    run_task(Task("a.jpg", "c.jpg", CORRECTION, ahead=early))
    assert read_header("c.jpg").width == 256


def test_a_folder_of_50_with_one_broken_file(tmp_path, capsys):
    for number in range(50):
        path = theta(tmp_path / "in" / f"R{number:02}.JPG")
    path.write_bytes(path.read_bytes()[:-900])
    assert main(["level", "in", "-o", "out", *ANGLES]) == 1
    said = capsys.readouterr()
    assert said.err.count("\n") == 1 and "R49.JPG: this JPEG file is truncated" in said.err
    assert "[50/50]" in said.out or "[49/50]" in said.out
    assert "49 exported, 1 failed." in said.out
    tags = [read_header(path).tags for path in (tmp_path / "out").iterdir()]
    assert [(t.latitude, t.taken.year, t.compass_deg) for t in tags] == [(-47.5, 2024, 350)] * 49


def test_a_tree_with_a_report_and_a_second_run(tmp_path, capsys, monkeypatch):
    stand_in = FixedLeveller(needs_review=True)
    monkeypatch.setattr(process, "QuickFactory", partial(LevellerFactory, made=stand_in))
    save(tmp_path / "=1+1, Ö.jpg")
    save(tmp_path / "day" / "a.png")
    save(tmp_path / "flat" / "b.jpg", scene()[:, :80])
    for name in ("a.dng", "b.dng", "c.mp4"):
        (tmp_path / name).touch()
    for status in ("exported", "already done"):
        assert main(["level", ".", "-o", "out", "--recursive", "--report", "r.csv"]) == 0
        said, aside = capsys.readouterr()
        assert "Skipped 2 RAW files and 1 video.\n" in said and f"2 {status}, 1 skipped." in said
        assert "Estimating on the CPU." in aside or status == "already done"
        assert "a.png" in said.partition("to review")[2]
        assert "; check this one" in said.partition("to review")[0]
        report = rows(tmp_path / "r.csv")
        statuses = {name: row["status"] for name, row in report.items()}
        assert statuses == {"'=1+1, Ö.jpg": status, "day/a.png": status, "flat/b.jpg": "skipped"}
        assert [report["day/a.png"][key] for key in ("pitch", "roll")] == ["10.000", "-6.000"]
    assert len(stand_in.seen) == 2
    assert sorted(path.name for path in (tmp_path / "out").rglob("*")) == [
        "=1+1, Ö.jpg",
        "a.png",
        "day",
    ]


def test_outcomes_count_photos_and_not_cube_faces(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(process, "QuickFactory", partial(LevellerFactory, made=FixedLeveller()))
    save(tmp_path / "in" / "a.jpg")
    assert main(["level", "in", "-o", "out", "--cube"]) == 0
    assert "6 exported.\nOutcomes: 1 levelled." in capsys.readouterr().out


def test_the_tolerance_changes_each_outcome_and_no_angle(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(process, "QuickFactory", partial(LevellerFactory, made=FixedLeveller()))
    save(tmp_path / "in" / "a.jpg")
    flat = load(save(tmp_path / "in" / "b.jpg", scene(), quality=70))
    (tmp_path / "r.csv").write_bytes(FIRST_HEADING.encode() + b"\r\n")
    for words, outcomes, summary in (
        ("-o loose", ["levelled", "level"], "1 levelled, 1 measured level."),
        ("-o strict --tolerance 0,3", ["check", "left"], "1 left as shot, 1 to check."),
    ):
        for _ in ("exported", "already done"):
            assert main(["level", "in", "--report", "r.csv", *words.split()]) == 0
            said, (a, b) = capsys.readouterr().out, map(rows(tmp_path / "r.csv").get, NAMES)
            assert ",".join(a) == f"{FIRST_HEADING},outcome,reason" and a["report_version"] == "2"
            assert [a["outcome"], b["outcome"], a["pitch"]] == [*outcomes, "10.000"]
            assert summary in said and all(
                row["reason"] and row["reason"] in said for row in (a, b)
            )
            assert (load(b["output"]) == flat).all()
        assert main(["estimate", "--json", "in", *words.split()[2:]]) == 0
        lines = capsys.readouterr().out.splitlines()
        assert [json.loads(line)["outcome"] for line in lines] == outcomes
    assert main(["level", "in", "-o", "strict"]) == 1
    assert "other settings" in capsys.readouterr().err


def test_format_size_suffix_and_horizon(tmp_path):
    save(tmp_path / "a.png", scene(256, TILT)[24:84])
    words = ["--format", "tif", "--width", "128", "--suffix=-level", "--horizon", "66.7"]
    assert main(["level", "a.png", "-o", "out/", "--pitch", "0", "--roll", "0", *words]) == 0
    picture = read_picture(tmp_path / "out" / "a-level.tif")
    assert (picture.width, picture.height, picture.crop.top) == (128, 30, 24 / 128)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("empty -o out", "no panorama was found"),
        ("flat -o out", "no panorama was found"),
        ("flat/b.jpg -o out.jpg", "not a 360° panorama"),
        ("missing.jpg -o out.jpg", "no such file"),
        ("missing -o out", "no such file"),
        ("a.jpg -o a.jpg --overwrite", "inputs are never replaced"),
        ("a.jpg -o out.jpg --report a.jpg --overwrite", "inputs are never replaced"),
        ("a.jpg -o out.jpg --report notes.csv", "already exists"),
    ],
)
def test_refusals_name_the_cause_and_change_nothing(tmp_path, capsys, words, cause):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    save(tmp_path / "a.jpg")
    save(tmp_path / "flat" / "b.jpg", scene()[:, :80])
    (tmp_path / "empty").mkdir()
    (tmp_path / "notes.csv").write_text("mine")
    before = contents()
    assert main(["level", *words.split(), *ANGLES]) == 1
    assert cause in capsys.readouterr().err and contents() == before


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("a.jpg -o b.jpg --pitch 5", "both --pitch and --roll"),
        ("a.jpg -o b.jpg --width 1", "at least 16"),
        ("a.jpg -o b.jpg --quality 101", "from 1 to 100"),
        ("a.jpg -o b.jpg --metadata-only --width 64", "leaves the pixels alone"),
        ("a.jpg -o b.jpg --metadata-only --yaw 5", "moves pixels"),
        ("a.jpg -o b.jpg --horizon 150", "from 0 to 100"),
        ("a.jpg -o b.jpg --suffix x", "is for an output folder"),
        ("a.jpg -o b.jpg --format png", "does not fit"),
        ("a.jpg -o out/ --suffix a/b", "part of a file name"),
        ("a.jpg -o out", "add a slash"),
        (". -o . --overwrite", "this folder is an input"),
    ],
)
def test_a_mistake_in_the_command_has_status_2(tmp_path, capsys, words, cause):
    source = save(tmp_path / "a.jpg")
    assert main(["level", *words.split()]) == 2
    assert cause in capsys.readouterr().err and list(tmp_path.iterdir()) == [source]


def test_angles_take_a_decimal_comma_and_are_all_shown(tmp_path, capsys):
    save(tmp_path / "a.jpg")
    angles = ["--pitch", "2,5", "--roll", "-1,5", "--yaw", "90"]
    assert main(["level", "a.jpg", "-o", "b.jpg", *angles]) == 0
    assert "pitch 2.50°, roll -1.50°, yaw 90.00°" in capsys.readouterr().out


@pytest.mark.skipif(sys.platform != "linux", reason="sends signals, and writes to /dev/full")
@pytest.mark.parametrize("cause", ["SIGINT " * 4, "SIGTERM", "SIGHUP", "full"])
def test_any_stop_leaves_only_whole_files_and_a_report_of_them_all(tmp_path, cause):
    data = save(tmp_path / "in" / "a.jpg", scene(512)).read_bytes()
    for number in range(300):
        (tmp_path / "in" / f"{number}.jpg").write_bytes(data)
    script = "import signal as s, sys\n[s.signal(n, s.SIG_DFL) for n in (s.SIGINT, s.SIGHUP)]\n"
    script += "from upright360.app.cli import main\nsys.exit(main())"
    command = [
        sys.executable,
        "-c",
        script,
        *["level", "in", "-o", "out", "--report", "r.csv"],
        *ANGLES,
    ]
    with Path("/dev/full").open("w") as full:
        out = full if cause == "full" else subprocess.PIPE
        child = subprocess.Popen(command, stdout=out, stderr=subprocess.PIPE, text=True)
    if cause != "full":
        child.stdout.readline()
        for name in cause.split():
            child.send_signal(getattr(signal, name))
            time.sleep(0.01)
    (said,) = child.communicate()[1].splitlines()
    assert said.startswith("Stopped") and child.returncode == (1 if cause == "full" else 130)
    exports = [load(path) for path in (tmp_path / "out").iterdir()]
    assert 0 < len(rows(tmp_path / "r.csv")) == len(exports) < 300


def test_a_pattern_is_expanded_where_the_shell_has_not(tmp_path):
    for name in ("a.jpg", "b.jpg", "c.png"):
        save(tmp_path / "[2024]" / name)
    assert main(["level", "[2024]/*.jpg", "-o", "out", *ANGLES]) == 0
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["a.jpg", "b.jpg"]


@pytest.mark.skipif(sys.platform == "win32", reason="makes links")
def test_a_link_loop_is_named_and_unstitched_shots_are_counted(tmp_path, capsys):
    save(tmp_path / "card" / "a.jpg")
    (tmp_path / "card" / "b.INSP").touch()
    (tmp_path / "card" / "loop").symlink_to("loop")
    assert main(["level", "card", "-o", "out", *ANGLES]) == 1
    said = capsys.readouterr()
    assert "loop: it cannot be read" in said.err and "Skipped 1 unstitched shot." in said.out
    assert (tmp_path / "out" / "a.jpg").is_file()


@pytest.mark.parametrize(
    ("words", "unused"),
    [
        ("--horizon 30", "horizon"),
        ("--quality 50", "quality"),
        ("--interpolation linear --pitch 0 --roll 0", "interpolation"),
        ("--same-rotation", "--same-rotation"),
        ("--no-brackets", "--no-brackets"),
        ("--weights mine.safetensors", "--weights"),
        ("--tolerance 2", "--tolerance"),
        ("--device cpu", "--device"),
        ("-r", "--recursive"),
    ],
)
def test_no_option_is_ignored_in_silence(tmp_path, capsys, words, unused):
    save(tmp_path / "a.png")
    assert main(["level", "a.png", "-o", "b.png", *ANGLES, *words.split()]) == 0
    (said,) = capsys.readouterr().err.splitlines()
    assert f"{unused} was not used" in said or f"{unused} is not used" in said


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_names_that_a_terminal_would_obey_or_cannot_show(tmp_path, capsys):
    save(tmp_path / "in" / "\x1b[2J\udcff.jpg")
    assert main(["level", "in", "-o", "out", "--report", "r.csv", *ANGLES]) == 0
    assert r"\x1b[2J\udcff.jpg" in capsys.readouterr().out
    assert main(["level", "in/\x1b[2J\udcff.jpg", "-o", "\x1b[2J", *ANGLES]) == 2
    assert capsys.readouterr().err.splitlines()[-1].startswith(r"\x1b[2J: add a slash")


def test_a_library_prints_nothing_among_the_results(tmp_path, capsys):
    OpenEXR.File({}, {"RGB": scene(dtype="f4").copy()}).write(str(bad := tmp_path / "bad.exr"))
    bad.write_bytes(bad.read_bytes()[:-50] + bytes(50))
    assert main(["level", "bad.exr", "-o", "out.exr", *ANGLES]) == 1
    said = capsys.readouterr()
    assert not said.out and said.err.endswith("this OpenEXR file is truncated or damaged.\n")


def test_a_picture_with_a_stitching_fault_is_named_and_still_succeeds(tmp_path, capsys):
    Image.fromarray(stitching.broken_sea([(40, 1)], 1024)).save("bad.jpg", quality=95)
    Image.fromarray(stitching.sea(1024)).save("good.jpg", quality=95)
    words = ["level", "bad.jpg", "good.jpg", "-o", "out", "--pitch", "3", "--roll", "-2"]
    assert main([*words, "--check-stitching", "--cube"]) == 0
    said = capsys.readouterr()
    assert said.out.endswith("may be a stitching fault:\n  bad.jpg\n")
    assert said.err.count("step in the horizon") == 1
