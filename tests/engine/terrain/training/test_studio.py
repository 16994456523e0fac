from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import torch

from upright360.engine.terrain.network.config import RECIPES
from upright360.engine.terrain.network.geometry import sight_lines
from upright360.engine.terrain.network.inputs import look_up
from upright360.engine.terrain.training.lessons import Lessons
from upright360.engine.terrain.training.network import PairMaker, Teaching
from upright360.engine.terrain.training.synthetic import Region

CONFIG = replace(RECIPES["light"], photo_px=48, tile_px=64)


@pytest.fixture(scope="module")
def lessons(mountains):
    return Lessons(Region.all_in([mountains]), None, [])


def drawn(lessons, step, *, weather):
    teaching = Teaching(9, 2, 6, weather)
    with closing(PairMaker(CONFIG, lessons, teaching, 1, torch.device("cpu"))) as maker:
        return maker.draw(step, np.random.default_rng(step))


def test_each_photo_shows_the_land_that_its_pose_sees_in_its_panorama(lessons):
    pairs = drawn(lessons, 3, weather=False)
    seen = look_up(pairs.panoramas, CONFIG, *sight_lines(pairs.poses, 48))
    in_frame, is_land = pairs.weights[:, 0] > 0, pairs.weights[:, 0] > 0.7
    assert 0.3 < is_land[in_frame].float().mean() < 0.9
    assert ((seen[:, 1] < 0.85) == is_land)[in_frame].float().mean() > 0.97


def test_a_step_follows_from_its_number(lessons):
    one, again, other = (drawn(lessons, step, weather=True).photos for step in (1, 1, 2))
    assert torch.equal(one, again)
    assert not torch.equal(one, other)
    assert one.isfinite().all()
