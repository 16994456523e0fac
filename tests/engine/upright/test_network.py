import pytest
import torch

from upright360.engine.sphere.tilt import Tilt
from upright360.engine.upright.network import cmmatrix
from upright360.engine.upright.network.config import NetworkConfig
from upright360.engine.upright.network.decoder import Decoder
from upright360.engine.upright.network.l2m import Votes
from upright360.engine.upright.network.upright_network import UprightNetwork


@pytest.mark.parametrize(
    "config",
    [
        NetworkConfig(),
        NetworkConfig(expand_poles=True, matrix="2d"),
        NetworkConfig(l2m="pooled", expansion_px=0, grouped=False),
    ],
)
def test_every_configuration_gives_five_levels_and_an_upright_image(config):
    with torch.no_grad():
        levels, upright = UprightNetwork(config)(torch.rand(1, 3, 128, 256))
    assert [level.shape[1:] for level in levels] == [
        (config.coordinates, height, 2 * height) for height in (16, 32, 64, 128, 256)
    ]
    assert upright.shape == (1, 3, 256, 512)
    assert all(torch.allclose(cmmatrix.to_3d(m).norm(dim=1), torch.ones(1)) for m in levels)


@pytest.mark.parametrize("grouped", [True, False])
def test_grouping_keeps_the_coordinates_apart(grouped):
    decoder = Decoder(NetworkConfig(matrix="2d", grouped=grouped))
    for parameter in decoder.parameters():
        torch.nn.init.normal_(parameter, std=0.1)
    coarse = torch.rand(1, 2, 16, 32, requires_grad=True)
    decoder(coarse)[-1][:, 0].sum().backward()
    assert bool(coarse.grad[:, 1].any()) != grouped


def test_votes_on_one_axis_each_still_give_the_whole_answer():
    frames = UprightNetwork(NetworkConfig()).coarse(torch.rand(1, 3, 64, 128)).votes.frames
    up = torch.tensor([Tilt.from_angles(20, -130).up])
    local = torch.einsum("aihw,bi->bahw", frames, up)
    precision = torch.zeros_like(local)
    local[:, 2], precision[:, 2] = 5, -20
    assert Votes(frames, local, precision).up == pytest.approx(up, abs=1e-4)
