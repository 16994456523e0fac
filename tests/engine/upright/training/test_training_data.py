import json
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tests import scenes
from upright360.engine.errors import UprightError
from upright360.engine.sphere.projection import Equirect
from upright360.engine.sphere.tilt import LEVEL, Tilt
from upright360.engine.upright.edges import find_edges
from upright360.engine.upright.model import load_model
from upright360.engine.upright.training import augment
from upright360.engine.upright.training.augment import open_image, random_tilt, tilted_sample
from upright360.engine.upright.training.edge_trust import straightened
from upright360.engine.upright.training.panoramas import Panorama, in_folder, mixed, split
from upright360.engine.upright.training.reshoot import restaged
from upright360.engine.upright.training.scenarios import Scenario
from upright360.engine.upright.view import BAND_VIEW, Scene
from upright360.resources import LEVELLING_WEIGHTS

LEAN = Tilt.from_angles(4, -3)


def bright_way(image):
    rays = Equirect(image.shape[1], len(image)).all_directions()
    weights = image[..., 0] * np.hypot(rays[..., 0], rays[..., 1])
    return Tilt.from_vector(np.einsum("hw,hwi->i", weights, rays))


def unchanged(rng, view, *_):
    return view


def white_sky(tilt):
    return np.repeat(scenes.world_directions(256, tilt)[..., 2:] > 0, 3, 2).astype("u1") * 255


@given(st.integers(0, 999), st.sampled_from(["uniform", "any", "small"]))
def test_a_sample_has_the_tilt_of_its_label(seed, tilts):
    rng = np.random.default_rng(seed)
    tilt = random_tilt(rng, tilts)
    sample = tilted_sample(rng, white_sky(LEAN), LEAN, tilt, Equirect(128, 64), False)
    assert bright_way(sample).angle_to(tilt) < 0.5


@given(st.integers(0, 999))
def test_a_stretched_band_keeps_the_horizon_of_its_label(seed):
    rng = np.random.default_rng(seed)
    tilt = random_tilt(rng, "small")
    with patch.multiple(augment, disguised=unchanged, _relight=unchanged, _paint_caps=unchanged):
        band = tilted_sample(rng, white_sky(LEAN), LEAN, tilt, BAND_VIEW, True)
    rows = band[..., 0].sum(0) / 255 - 0.5
    heights = BAND_VIEW.directions(np.arange(BAND_VIEW.width), rows) @ tilt.vector
    assert np.degrees(np.abs(heights).mean()) < 0.6


def test_added_pictures_make_up_their_part_of_the_draws():
    real, drawn = [Panorama("a", share=5), Panorama("b")], [Panorama("c", LEAN), Panorama("d")]
    both = mixed((real, 0.75), (drawn, 0.25))
    assert [8 * one.share for one in both] == pytest.approx([5, 1, 1, 1])
    assert both[2].tilt == LEAN


def test_edges_straighten_a_label_and_make_its_picture_rarer():
    lean, trust = Tilt.from_angles(0.8, -0.9), load_model(LEVELLING_WEIGHTS).trust
    blank = np.full((512, 1024, 3), 90, np.uint8)
    room, fog, good_fog = (
        straightened(Panorama("", label_deg=label_deg), find_edges(Scene(image), LEVEL), trust)
        for image, label_deg in ((scenes.room(1024, lean), 0.9), (blank, 0.9), (blank, 0.3))
    )
    assert room.tilt.angle_to(lean) < 0.2 and room.label_deg < 0.3
    assert fog.tilt.angle_to(LEVEL) < 1e-6
    assert room.share < fog.share < good_fog.share


def test_copies_are_compressed_at_false_tilts_and_hide_a_black_cap(tmp_path):
    image = np.maximum(white_sky(LEAN), 60)
    Image.fromarray(image).save(tmp_path / "sky.png")
    image[scenes.world_directions(256, LEAN)[..., 2] < -0.85] = 0
    Image.fromarray(image).save(tmp_path / "car.png")
    sources = [Panorama(tmp_path / name, LEAN) for name in ("sky.png", "car.png")]
    copies = restaged(sources, tmp_path / "copies", seed=1)
    assert len({one.tilt for one in copies}) == 8
    for one in copies[:4]:
        assert bright_way(open_image(one.path)).angle_to(one.tilt) < 0.5
    caps = [(open_image(one.path).max(2, keepdims=True) > 20, one.tilt) for one in copies[4:]]
    assert np.mean([bright_way(lit).angle_to(tilt) for lit, tilt in caps]) > 2


@pytest.mark.parametrize("condition", ["plain", "upside-down", "dark", "small"])
def test_a_shot_has_the_tilt_that_it_is_scored_against(condition):
    for shot in Scenario(30, condition).shoot("a.jpg", white_sky(LEAN), LEAN):
        assert bright_way(shot.image).angle_to(shot.tilt) < 0.5
        assert (shot.tilt.up[2] < 0) == (condition == "upside-down")


def test_slight_tilts_are_log_uniform():
    shots = Scenario(shots=200, between_deg=(0.3, 3)).shoot("a", np.zeros((8, 16, 3), "u1"))
    angles = [shot.tilt.angle_to(LEVEL) for shot in shots]
    assert np.quantile(angles, [0, 0.5, 1]) == pytest.approx([0.3, 0.95, 3], rel=0.15)


def folder_of(root, rows):
    (root / "train").mkdir(parents=True)
    for row in rows:
        (root / row["file"]).touch()
    (root / "manifest.jsonl").write_text("\r\n\r\n".join(map(json.dumps, rows)), "utf-8-sig")
    return root / "train"


def test_the_manifest_gives_each_tilt_and_label(tmp_path):
    rows = [{"file": "train/a.jpg", "pitch": 4, "roll": -3, "label_deg": 0.1}]
    folder = folder_of(tmp_path, [*rows, {"file": "train/b.jpg"}, {"file": "train/c.jpg"}])
    found = [(one.tilt, one.label_deg) for one in in_folder(folder, trusted=["b*"])]
    assert found == [(LEAN, 0.1), (LEVEL, 0.5), (LEVEL, 0.9)]
    for text in ("file,repo", '{"file": "a", "pitch": "up"}', '{"file": "a", "roll": NaN}', "[]"):
        (tmp_path / "manifest.jsonl").write_text("\n" + text)
        with pytest.raises(UprightError, match="line 2: each line must be a JSON object"):
            in_folder(folder)


def test_a_picture_is_outdoors_unless_the_manifest_says_not(tmp_path):
    rows = [{"file": "train/a.jpg", "outdoor": False}, {"file": "train/b.jpg", "outdoor": None}]
    folder = folder_of(tmp_path, [*rows, {"file": "train/c.jpg"}])
    assert [one.outdoor for one in in_folder(folder)] == [False, True, True]


def test_a_source_is_held_out_whole_and_a_better_copy_follows_it(tmp_path):
    names = [f"train/{tour}_{view}.jpg" for tour in range(40) for view in range(5)]
    tours = folder_of(tmp_path / "a", [{"file": n, "repo": n.split("_")[0]} for n in names])
    copies = [{"file": n.replace("_", "_sharp"), "same_as": n} for n in names[::5]]
    kept, held = split([in_folder(tours), in_folder(folder_of(tmp_path / "b", copies))])
    sources = [{one.path.name.split("_")[0] for one in part} for part in (kept, held)]
    assert sources[0] and sources[1] and not sources[0] & sources[1]
    assert len(kept) + len(held) == len(names)
