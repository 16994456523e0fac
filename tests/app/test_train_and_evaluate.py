import json
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from PIL import Image

from tests import scenes
from upright360.app.cli import main
from upright360.engine.upright.model import load_model
from upright360.engine.upright.network.config import NetworkConfig
from upright360.resources import LEVELLING_WEIGHTS, SAMPLE


@pytest.fixture(scope="module")
def rooms(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rooms")
    for seed in range(2):
        Image.fromarray(scenes.room(1024, seed=seed)).save(folder / f"room{seed}.png")
    return str(folder)


def train(rooms, output, *words):
    start = ["--start-from", str(LEVELLING_WEIGHTS), "--steps", "1", "--device", "cpu"]
    return main(["train", rooms, "-o", str(output), *start, *words])


def test_training_writes_weights_that_estimate_and_guards_them(rooms, tmp_path, capsys):
    output = tmp_path / "mine.safetensors"
    assert train(rooms, output) == 0
    mine, shipped = (
        load_model(path).network.l2m.mix.weight for path in (output, LEVELLING_WEIGHTS)
    )
    assert not torch.equal(mine, shipped)
    capsys.readouterr()
    assert main(["estimate", str(SAMPLE), "--json", "--weights", str(output)]) == 0
    assert json.loads(capsys.readouterr().out)["roll"] == pytest.approx(-17, abs=2)
    assert train(rooms, output, "--seed", "2") == 1
    assert "holds a different training" in capsys.readouterr().err


def test_the_paper_recipe_takes_the_ablation_switches(rooms, tmp_path):
    output, base = tmp_path / "paper.safetensors", NetworkConfig()
    switches = [
        "--matrix",
        "2d",
        "--no-expansion",
        "--no-grouping",
        "--no-pyramid",
        "--no-grid-loss",
    ]
    assert train(rooms, output, "--recipe", "paper", "--encoder", base.encoder, *switches) == 0
    assert load_model(output).network.config == replace(
        base,
        l2m="pooled",
        band_view=False,
        expand_poles=True,
        matrix="2d",
        expansion_px=0,
        grouped=False,
    )


def test_what_cannot_be_trained_is_refused_first(rooms, tmp_path, capsys):
    (tmp_path / "taken.safetensors").write_text("precious")
    assert train(rooms, tmp_path / "taken.safetensors") == 1
    assert train(str(tmp_path), tmp_path / "new.safetensors") == 1
    first, second = capsys.readouterr().err.splitlines()
    assert "already exists" in first and "holds no pictures" in second
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


def test_evaluation_scores_against_the_true_tilt(rooms, tmp_path, capsys, qapp):
    plot = tmp_path / "curve.png"
    words = ["--match", "*0.png", "--shots", "2", "--no-fid", "--json", "--plot", str(plot)]
    assert main(["evaluate", rooms, *words]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["errors"]["estimate"]["percent_within"] == dict.fromkeys(
        ["1", "2", "3", "4", "5", "12"], 100
    )
    assert report["errors"]["angle head"]["median_deg"] < 12
    assert 0 < report["figures"]["nmae"] < report["figures"]["nrmse"] < 0.3
    assert 0 < report["figures"]["seam_error_deg"] < 0.5
    with Image.open(plot) as picture:
        assert picture.size == (640, 380)

    Image.fromarray(scenes.room(1024, scenes.SAMPLE_TILT)).save(tmp_path / "leaning.png")
    assert main(["evaluate", str(tmp_path), "--match", "lean*", "--shots", "1", "--no-fid"]) == 0
    assert float(capsys.readouterr().out.splitlines()[-1].split("°")[0]) == pytest.approx(
        20.7, abs=0.5
    )


def test_a_plot_never_replaces_a_file(rooms, capsys):
    picture = Path(rooms, "room0.png")
    before = picture.read_bytes()
    assert main(["evaluate", rooms, "--no-fid", "--plot", str(picture)]) == 1
    assert "already exists" in capsys.readouterr().err
    assert picture.read_bytes() == before


def test_a_false_start_does_not_block_the_output(rooms, tmp_path, capsys):
    for name in ("first", "second"):
        assert train(rooms, tmp_path / "w.safetensors", "--start-from", name) == 1
        assert f"{name} is not a weights file" in capsys.readouterr().err
    assert train(rooms + "-typo", tmp_path / "w.safetensors") == 1
    assert "no such folder" in capsys.readouterr().err
    with pytest.raises(SystemExit):
        train(rooms, ".")
