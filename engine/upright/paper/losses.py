"""The losses of the published method."""

from torch import Tensor
from torch.nn import functional

from upright360.engine.upright.network import cmmatrix
from upright360.engine.upright.network.config import COARSE_HEIGHT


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
