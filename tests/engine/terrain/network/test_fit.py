import numpy as np
import pytest
import torch

from upright360.engine.sphere.projection import Perspective
from upright360.engine.terrain.network.config import RECIPES
from upright360.engine.terrain.network.fit import Attended, fit_pose, in_view, on_tiles
from upright360.engine.terrain.network.geometry import (
    in_square,
    nearness,
    orientation_of,
    pose_of,
    sight_lines,
    square,
    wrapped,
)
from upright360.engine.terrain.network.inputs import Tiles
from upright360.engine.terrain.orientation import bearing_and_elevation

POSES = np.random.default_rng(0).uniform((0, -10, -8, 14), (360, 25, 8, 70), (5, 4)).tolist()


@pytest.mark.parametrize("pose", POSES)
def test_poses_mean_what_orientations_do(pose):
    poses = torch.tensor([pose])
    orientation = orientation_of(poses[0], 6, 6)
    rays = Perspective(6, 6, orientation.hfov_deg).all_directions() @ orientation.matrix.T
    lines = sight_lines(poses, 6)
    for ours, theirs in zip(lines, np.degrees(bearing_and_elevation(rays)), strict=True):
        assert wrapped(ours[0] - torch.tensor(theirs)).abs().max() < 1e-3
    assert torch.allclose(in_square(poses, *lines)[0, 0, :, 0], square(6, "cpu")[0], atol=1e-4)
    assert pose_of(orientation_of(poses[0], 3, 4), 3, 4) == pytest.approx(pose, abs=1e-3)


@pytest.mark.parametrize("pose", POSES)
def test_a_pose_is_read_from_its_attention_more_finely_than_the_cells(pose):
    truth = torch.tensor(pose)
    start = truth + torch.tensor([0.08, -0.06, 0, 0.1]) * truth[3]
    start[2] = 0
    tiles = Tiles.zoomed(torch.zeros(1, 3, 8, 48), RECIPES["zoom"], start[None])
    (elevations,), (bearings,), (step,) = tiles.cells(16, 16)
    (bearing,), (elevation,) = sight_lines(truth[None], 12)
    rows, columns = nearness(elevation, elevations, step), nearness(bearing, bearings, step)
    attention = (rows[..., None] * columns[..., None, :] + 1e-9).log()
    found, _ = fit_pose(
        start,
        [Attended(attention, torch.full((12, 12), 1 / 144), on_tiles(tiles, attention.shape))],
    )
    assert orientation_of(found, 1, 1).angle_to(orientation_of(truth, 1, 1)) < 0.6
    assert found[3] == pytest.approx(pose[3], rel=0.03)


@pytest.mark.parametrize("pose", POSES)
def test_a_pose_is_read_from_its_attention_to_a_rolled_view(pose):
    truth = torch.tensor(pose)
    view = truth + torch.tensor([0.05 * pose[3], -0.03 * pose[3], 3, 0.3 * pose[3]])
    cameras = [orientation_of(each, 1, 1) for each in (truth, view)]
    rays = Perspective(12, 12, cameras[0].hfov_deg).all_directions() @ cameras[0].matrix.T
    right, ahead, up = np.moveaxis(rays @ cameras[1].matrix, -1, 0)
    focal = Perspective(16, 16, cameras[1].hfov_deg).focal_px
    rows, columns = (
        nearness(torch.tensor(7.5 + focal * part / ahead).float(), torch.arange(16.0), 1)
        for part in (-up, right)
    )
    attention = (rows[..., None] * columns[..., None, :] + 1e-9).log()
    attended = Attended(attention, torch.full((12, 12), 1 / 144), in_view(view, 16))
    found, _ = fit_pose(view * torch.tensor([1, 1, 1, 0.8]), [attended])
    assert orientation_of(found, 1, 1).angle_to(cameras[0]) < 0.6
