import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tests import scenes
from upright360.engine.sphere.projection import Equirect
from upright360.engine.sphere.tilt import Tilt
from upright360.engine.upright.network import cmmatrix

tilts = st.builds(Tilt.from_angles, st.floats(-89, 89), st.floats(-180, 180))


def as_batch(image):
    return torch.from_numpy(image).permute(2, 0, 1)[None]


@given(tilts)
def test_the_matrix_is_the_rotation_that_the_export_applies(tilt):
    matrix = cmmatrix.from_up(torch.tensor([tilt.up]), 8)[0].permute(1, 2, 0)
    assert matrix.numpy() == pytest.approx(Equirect(16, 8).all_directions() @ tilt.matrix, abs=1e-5)


@given(tilts, st.booleans())
def test_the_fit_finds_the_rotation_in_a_noisy_matrix(tilt, flat):
    noise = torch.randn(1, 3, 16, 32, generator=torch.Generator().manual_seed(0))
    matrix = cmmatrix.from_up(torch.tensor([tilt.up]), 16) + 0.03 * noise
    found = cmmatrix.fit_up(cmmatrix.to_2d(matrix) if flat else matrix)
    assert Tilt.from_vector(found[0].tolist()).angle_to(tilt) < 0.4


@given(tilts)
def test_mapping_levels_the_picture_across_the_edge_and_the_poles(tilt):
    matrix = cmmatrix.from_up(torch.tensor([tilt.up]), 128)
    upright = cmmatrix.apply(matrix, as_batch(scenes.smooth(256, tilt)))
    assert (upright - as_batch(scenes.smooth(256))).abs().max() < 0.015


def test_the_expansion_holds_what_lies_beyond_each_edge():
    grid = Equirect(32, 16)
    expanded = cmmatrix.expand_border(as_batch(grid.all_directions()), 3)
    beyond = grid.directions(np.arange(-3, 35), np.arange(-3, 19)[:, None])
    assert expanded.numpy() == pytest.approx(as_batch(beyond).numpy())


def test_gradients_are_finite_at_the_poles():
    poles = torch.tensor([[0.0, 0, 1], [0, 0, -1]]).T.reshape(1, 3, 1, 2).requires_grad_()
    cmmatrix.apply(poles, as_batch(scenes.smooth(32))).sum().backward()
    assert poles.grad.isfinite().all()
