import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import scenes
from upright360.engine.errors import UprightError
from upright360.engine.sphere.projection import Equirect
from upright360.engine.sphere.tilt import LEVEL, Tilt
from upright360.engine.upright.training.augment import random_tilt, tilted_sample
from upright360.engine.upright.training.panoramas import Panoramas
from upright360.engine.upright.training.scenarios import Scenario

LEAN = Tilt.from_angles(4, -3)


def bright_way(image):
    rays = Equirect(image.shape[1], len(image)).all_directions()
    weights = image[..., 0] * np.hypot(rays[..., 0], rays[..., 1])
    return Tilt.from_vector(np.einsum("hw,hwi->i", weights, rays))


def white_sky(tilt):
    return np.repeat(scenes.world_directions(256, tilt)[..., 2:] > 0, 3, 2).astype("u1") * 255


@given(st.integers(0, 999), st.sampled_from(["uniform", "any", "mostly_small"]))
def test_a_sample_has_the_tilt_of_its_label(seed, tilts):
    rng = np.random.default_rng(seed)
    tilt = random_tilt(rng, tilts)
    assert (
        bright_way(tilted_sample(rng, white_sky(LEAN), LEAN, tilt, 64, False)).angle_to(tilt) < 0.5
    )


@pytest.mark.parametrize("condition", ["plain", "upside-down", "dark"])
def test_a_shot_has_the_tilt_that_it_is_scored_against(condition):
    for shot in Scenario(30, condition).shoot("a.jpg", white_sky(LEVEL)):
        assert bright_way(shot.image).angle_to(shot.tilt) < 0.5
        assert (shot.tilt.up[2] < 0) == (condition == "upside-down")


def test_a_source_is_held_out_whole(tmp_path):
    names = [f"train/{tour}_{view}.jpg" for tour in range(40) for view in range(5)]
    rows = [json.dumps({"file": name, "repo": name.split("_")[0]}) for name in names]
    (tmp_path / "manifest.jsonl").write_text("\r\n\r\n".join(rows), "utf-8-sig")
    kept, held = Panoramas([tmp_path / name for name in names]).split()
    tours = [{path.name.split("_")[0] for path in part.paths} for part in (kept, held)]
    assert tours[0] and tours[1] and not tours[0] & tours[1]
    assert len(kept.paths) + len(held.paths) == len(names)

    (tmp_path / "manifest.jsonl").write_text("file,repo")
    with pytest.raises(UprightError, match="each line must be a JSON object"):
        kept.split()
