"""The published measures: one pass of the network, from a tilted image to an upright one."""

from dataclasses import dataclass

import torch
from torch import Tensor

from upright360.engine.sphere.tilt import Tilt
from upright360.engine.upright.network import cmmatrix
from upright360.engine.upright.paper.angle_head import WholeNetwork

_SEAM_REACH = 4 / 256  # four pixels to each side, in coordinates from -1 to 1


@dataclass(frozen=True)
class PassScore:
    matrix_error_deg: float
    """Of the rotation fitted to the coarse matrix."""
    angle_head_error_deg: float
    nrmse: float
    """The upright image's root mean square error, over the true image's root mean square."""
    nmae: float
    seam_error_deg: float
    """How far the finest matrix strays from its own best rotation, along the source's edge."""


@torch.inference_mode()
def score_pass(network: WholeNetwork, image: Tensor, tilt: Tilt) -> tuple[PassScore, Tensor]:
    """For one (1, 3, 256, 512) image. Also returns the upright and the true image, as a batch."""
    levels, upright = network(image)
    height = image.shape[2]
    truth = cmmatrix.apply(cmmatrix.from_up(image.new_tensor([tilt.up]), height), image)
    fitted = cmmatrix.fit_up(levels[0].cpu())
    rigid = cmmatrix.from_up(fitted, height)
    strays = cmmatrix.angle_between(cmmatrix.to_3d(levels[-1]).cpu(), rigid)
    on_seam = cmmatrix.to_2d(rigid)[:, 0].abs() > 1 - _SEAM_REACH
    pitch, roll = (180 * network.angle_head(levels[0])[0] - 90).tolist()
    score = PassScore(
        matrix_error_deg=Tilt.from_vector(fitted[0].tolist()).angle_to(tilt),
        angle_head_error_deg=Tilt.from_angles(pitch, roll).angle_to(tilt),
        nrmse=((upright - truth).norm() / truth.norm().clamp(min=1e-6)).item(),
        nmae=((upright - truth).abs().sum() / truth.sum().clamp(min=1e-6)).item(),
        seam_error_deg=strays[on_seam].mean().rad2deg().item(),
    )
    return score, torch.cat([upright, truth]).cpu()
