"""The losses of the voting L2M and of the published method."""

import torch
from torch import Tensor
from torch.nn import functional

from upright360.engine.upright import cmmatrix
from upright360.engine.upright.config import COARSE_HEIGHT
from upright360.engine.upright.l2m import Votes


def voting_loss(votes: Votes, up: Tensor) -> Tensor:
    """The joint answer's error, each vote's error, and how well each vote knows its own."""
    # Square roots, so that a degree gained near zero counts for more than one gained at 40°.
    joint = (cmmatrix.angle_between(votes.up, up) + 0.004).sqrt()
    error = (votes.local_up - torch.einsum("aihw,bi->bahw", votes.frames, up)).abs()
    area = votes.frames[1, 2] / votes.frames[1, 2].mean()
    each = (error * area).mean((1, 2, 3))
    each = (each + 0.004).sqrt() + 0.7 * each  # the plain term is what mends a flipped answer
    surprise = error.detach() * votes.log_precision.exp() - votes.log_precision
    return joint.mean() + each.mean() + 0.02 * (surprise.clamp(max=20) * area).mean()


def grid_loss(coarse: Tensor, up: Tensor) -> Tensor:
    """L1 between the coarse matrix and the true one."""
    truth = cmmatrix.from_up(up, COARSE_HEIGHT)
    return functional.l1_loss(coarse, truth if coarse.shape[1] == 3 else cmmatrix.to_2d(truth))


def image_loss(levels: list[Tensor], images: Tensor, up: Tensor) -> Tensor:
    """L1 between the picture that each level draws and the truly upright one, summed."""
    total = images.new_zeros(())
    for matrix in levels:
        source = functional.adaptive_avg_pool2d(images, (matrix.shape[2], matrix.shape[3]))
        upright = cmmatrix.apply(cmmatrix.from_up(up, matrix.shape[2]), source)
        total = total + functional.l1_loss(cmmatrix.apply(matrix, source), upright)
    return total
