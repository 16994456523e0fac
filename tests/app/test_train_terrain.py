"""Both trainings and their evaluation, end to end at a tiny size."""

import json
from unittest.mock import Mock

import pytest
import torch
from PIL import Image

from tests.terrains import HOME, shoot, write_mountains
from upright360.app.cli import main
from upright360.engine.errors import UprightError
from upright360.engine.sphere.projection import Equirect
from upright360.engine.sphere.tilt import Tilt
from upright360.engine.terrain.network.predict import load_network
from upright360.engine.terrain.orientation import Orientation
from upright360.engine.terrain.skyline.weights import EdgeWeights
from upright360.engine.terrain.training.lessons import Lessons


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    dem, rows = write_mountains(folder), []
    for place, yaw in enumerate((40, 123)):
        pixels = shoot(dem, Orientation(yaw, Tilt.from_angles(15, 2), 50))
        Image.fromarray(pixels).save(folder / f"{place}.png")
        pose = {"yaw": yaw, "pitch": 15, "roll": 2, "hfov": 50, "place": place}
        rows.append({"file": f"{place}.png", "lat": HOME.latitude, "lon": HOME.longitude, **pose})
    (folder / "manifest.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (folder / "panoramas").mkdir()
    field = Image.new("RGB", (512, 256), "skyblue")
    field.paste("olive", (0, 128, 512, 256))
    field.save(folder / "panoramas" / "a.png")
    return folder, dem


def run(*words):
    assert main(list(map(str, words))) == 0


def test_edge_weights_are_cross_validated_by_place(data, tmp_path, capsys, qapp):
    folder, dem = data
    common = "--dem", dem, "--photos", folder
    sizes = "--views", 4, "--steps", 120, "--folds", 2, "--panoramas", folder / "panoramas"
    run("train-terrain", "edges", *common, *sizes, "-o", tmp_path / "e.safetensors")
    folds = sorted(tmp_path.glob("e.fold*.safetensors"))
    assert [EdgeWeights.load(path).photos for path in folds] == [{"1.png"}, {"0.png"}]
    capsys.readouterr()
    run("evaluate-terrain", *common, "--json", "--plot", tmp_path / "p.png", "--weights", *folds)
    out, err = capsys.readouterr()
    assert json.loads(out)["within"]["1"] == 2
    assert "trained on" not in err
    assert (tmp_path / "p.png").stat().st_size > 1000


def test_the_network_trains_on_made_and_real_pairs_and_goes_on_from_a_pack(
    data, tmp_path, capsys, monkeypatch
):
    monkeypatch.setattr("upright360.engine.terrain.training.network._REAL_SHARE", 1)
    monkeypatch.setattr(
        "upright360.engine.terrain.training.lessons._REAL_PANORAMA", Equirect(288, 144)
    )
    folder, dem = data
    folders = "--dem", dem, "--photos", folder, "--panoramas", folder / "panoramas"
    small = (
        "--recipe",
        "light",
        "--photo-px",
        32,
        "--tile-px",
        32,
        "--zoom-px",
        32,
        "--from-scratch",
    )
    paths, pack = [tmp_path / f"{name}.safetensors" for name in "ab"], tmp_path / "lessons.npz"
    run(
        "train-terrain", "network", "--dem", dem, *small, "--steps", 1, "--batch", 2, "-o", paths[0]
    )
    run("train-terrain", "pack", *folders, "-o", pack)
    lessons = Lessons.unpack(pack)
    assert [pair.pose for pair in lessons.real] == [
        pytest.approx([yaw, 15, 2, 50]) for yaw in (40, 123)
    ]
    assert lessons.scenery.outlines[0, [0, -1], 0, 3].tolist() == [0, 255]
    more = "--start", paths[0], "--steps", 2, "--viewpoints", 2, "--batch", 2
    run("train-terrain", "network", "--pack", pack, *more, "-o", paths[1])
    first, later = map(load_network, paths)
    assert later.config.photo_px == 32
    assert torch.equal(first.encoder.conv1.weight, later.encoder.conv1.weight)
    assert not torch.equal(first.zoomed.weight, later.zoomed.weight)
    capsys.readouterr()
    run(
        "evaluate-terrain", "--method", "network", "--dem", dem, "--views", 1, "--weights", paths[1]
    )
    assert "mountains0, 1 pictures" in capsys.readouterr().out


def test_the_papers_second_stage_trains_too(data, tmp_path):
    small = "--recipe", "small", "--photo-px", 32, "--tile-px", 32, "--from-scratch", "--no-weather"
    run(
        "train-terrain",
        "network",
        "--dem",
        data[1],
        *small,
        "--steps",
        1,
        "-o",
        tmp_path / "a.safetensors",
    )
    assert load_network(tmp_path / "a.safetensors").config.zoom_px == 0


def test_a_run_that_version_1_began_is_resumed(data, tmp_path, capsys):
    output, plan = tmp_path / "a.safetensors", tmp_path / "a.checkpoints/plan.json"
    words = "train-terrain", "network", "--dem", data[1], "--photo-px", 32, "--tile-px", 32
    words += "--from-scratch", "-o", output
    run(*words, "--steps", 1, "--recipe", "small", "--batch", 2)
    learnt = load_network(output).embed[1].weight
    output.unlink()
    config = (
        "NetworkConfig(encoder='resnet18.a1_in1k', encoder_stage=3, frozen=('conv1', 'bn1', "
        "'layer1'), photo_px=32, tile_px=32, tile_columns=6, tile_rows=1, top_deg=42.0, "
        "width=128, heads=4, votes=True, decode_within_deg=15.0)"
    )
    former = {"steps": 1, "seed": 1, "regions": ["mountains0"], "photos": [], "scenery": False}
    plan.write_text(json.dumps(former | {"config": config, "weather": True, "pretrained": False}))
    assert main([*map(str, words), "--steps", "2"]) == 1
    assert "a different training" in capsys.readouterr().err
    run(*words, "--steps", 1)
    assert torch.equal(load_network(output).embed[1].weight, learnt)


def test_a_pack_that_is_none_is_named(data, tmp_path):
    with pytest.raises(UprightError, match="not a training pack"):
        Lessons.unpack(data[1])


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ("train-terrain edges --folds 2", 2, "--photos"),
        ("train-terrain network --from-scratch --encoder none", 1, "no encoder none"),
        ("train-terrain network --from-scratch --encoder-stage 9", 1, "feature map 9"),
        ("train-terrain network --pack a.npz", 2, "either"),
        ("train-terrain network --start a --photo-px 9", 2, "their own"),
        ("train-terrain pack", 2, ".npz"),
        ("evaluate-terrain --spheres --photos a", 2, "synthetic"),
        ("evaluate-terrain --spheres --method network", 2, "skyline"),
        ("evaluate-terrain --first-stage", 2, "--method network"),
    ],
)
def test_options_that_cannot_apply_are_refused(data, tmp_path, capsys, words, status, cause):
    output = ["-o", str(tmp_path / "a.safetensors")] * words.startswith("train")
    assert main([*words.split(), "--dem", str(data[1]), *output]) == status
    assert cause in capsys.readouterr().err


def test_an_encoder_that_cannot_be_downloaded(data, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("timm.create_model", Mock(side_effect=FileNotFoundError))
    words = "train-terrain", "network", "--dem", data[1], "-o", tmp_path / "a.safetensors"
    assert main(list(map(str, words))) == 1
    assert "could not be downloaded" in capsys.readouterr().err
