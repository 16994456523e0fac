"""Runs the examples of docs/python-api.md as they are printed."""

import os
import re
import shutil
import signal
import threading
import time
from pathlib import Path

import pytest
from PIL import Image

from tests import scenes, terrains
from tests.estimates import estimate_of
from upright360 import engine
from upright360.resources import SAMPLE

PAGE = (Path(__file__).resolve().parents[1] / "docs" / "python-api.md").read_text("utf-8")
EXAMPLES = dict(re.findall(r"^## ([^\n]+)\n.*?```python\n(.*?)```", PAGE, re.MULTILINE | re.DOTALL))


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(SAMPLE, "tilted.jpg")

    def example(title, **names):
        exec(EXAMPLES[title], names)
        return names

    return example


def test_every_public_name_resolves_and_every_example_is_run():
    assert all(getattr(engine, name).__name__ == name for name in engine.__all__)
    source = Path(__file__).read_text("utf-8")
    assert len(EXAMPLES) == PAGE.count("```python")
    assert [title for title in EXAMPLES if f'run("{title}"' not in source] == []


def test_one_file(run):
    result = run("Level one file")["result"]
    assert result.correction.tilt.angle_to(scenes.SAMPLE_TILT) < 1.5
    assert engine.read_picture("level.jpg").tags.levelled_here
    assert engine.read_picture("small.webp").width == 512


def test_estimate(run):
    assert run("Estimate, and get the CMMatrix")["found"].tilt.angle_to(scenes.SAMPLE_TILT) < 1.5


def test_folder(run, capsys):
    Path("shoot/day 2").mkdir(parents=True)
    shutil.copy(SAMPLE, "shoot/day 2/a.jpg")
    Path("shoot/broken.jpg").touch()
    run("Level a folder")
    assert "broken.jpg" in capsys.readouterr().out
    assert list(Path("levelled").rglob("*.*")) == [Path("levelled/day 2/a.jpg")]


def test_finishing(run, store_path, monkeypatch):
    monkeypatch.setattr(
        engine.Leveller, "estimate", lambda *_: estimate_of(scenes.SAMPLE_TILT, 0.2)
    )
    run("Finish a picture")
    assert engine.read_picture("finished.jpg").metadata.xmp.has("GPano:InitialView")
    assert len(list(Path().glob("face_*.png"))) == 6
    assert sorted(Path("out").rglob("*.*")) == [
        Path("out/master/tilted.tif"),
        Path("out/web/tilted.jpg"),
    ]


def test_networks(run, monkeypatch):
    monkeypatch.setattr(
        engine.Leveller, "estimate", lambda *_: estimate_of(scenes.SAMPLE_TILT, 0.2)
    )

    def segment(rgb):
        return rgb[..., 1] // 64

    truth = segment(engine.read_picture("tilted.jpg").display(512))
    Image.fromarray(truth).save("truth.png")
    names = run("Depth and segmentation networks", segment=segment)
    assert (names["labels"] == truth).mean() < 0.7 and (names["in_camera"] == truth).mean() > 0.9
    assert (engine.read_picture("level_truth.png").pixels[..., 0] == names["labels"]).mean() > 0.9


def test_orientation(run):
    Path("dem").mkdir()
    truth = engine.Orientation(123, engine.Tilt.from_angles(6, -2), 50)
    exif = Image.Exif()
    exif[0x8825] = {1: "N", 2: (46.0, 30.0, 0.0), 3: "E", 4: (8.0, 30.0, 0.0)}
    photo = terrains.shoot(terrains.write_mountains(Path("dem")), truth)
    Image.fromarray(photo).save("peak.jpg", exif=exif, quality=92)
    run("Orient a mountain photo")
    assert engine.read_picture("peak-tagged.jpg").tags.compass_deg == pytest.approx(123, abs=0.5)


def test_a_cluster_loses_no_file_when_a_worker_is_killed(run, capsys):
    from dask.distributed import Client, LocalCluster

    Path("frames").mkdir()
    names = [f"{number}.jpg" for number in range(8)]
    for name in names:
        shutil.copy(SAMPLE, Path("frames", name))
    done_at_kill = []

    def kill_midway(pid):
        deadline = time.monotonic() + 120
        while not list(Path("level").glob("*.jpg")) and time.monotonic() < deadline:
            time.sleep(0.01)
        os.kill(pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        done_at_kill.append(len(list(Path("level").glob("*.jpg"))))

    local = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        Client(cluster) as client,
    ):
        killer = threading.Thread(target=kill_midway, args=(min(client.run(os.getpid).values()),))
        killer.start()
        run("More than one machine", client=client)
        killer.join()
    assert 0 < done_at_kill[0] < len(names)
    assert capsys.readouterr().out == ""
    assert sorted(path.name for path in Path("level").glob("*.jpg")) == names
    assert all(engine.read_picture(Path("level", name)).tags.levelled_here for name in names)
