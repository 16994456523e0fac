"""Differentiable operations on coordinate mapping matrices, (batch, 3, height, 2·height).

A CMMatrix holds, for each pixel of the upright picture, the direction to sample in the input.
"""

import math
from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

from upright360.engine.sphere.projection import Equirect


@cache
def lattice(height: int, device: torch.device) -> Tensor:
    """The CMMatrix of no rotation, (3, height, 2·height)."""
    directions = Equirect(2 * height, height).all_directions().transpose(2, 0, 1)
    with torch.inference_mode(False):  # the cached tensor also serves training
        return torch.tensor(directions, dtype=torch.float32, device=device)


def from_up(up: Tensor, height: int) -> Tensor:
    """The exact CMMatrix of unit up vectors (batch, 3), keeping the centre's bearing."""
    x, _, z = up.unbind(1)
    right = functional.normalize(torch.stack([z, torch.zeros_like(z), -x], 1), dim=1)
    rotation = torch.stack([right, torch.linalg.cross(up, right), up], 1)
    return torch.einsum("bij,ihw->bjhw", rotation, lattice(height, up.device))


def to_2d(matrix: Tensor) -> Tensor:
    """Directions as image coordinates from -1 to 1: the 2D CMMatrix, which jumps at the edge."""
    x, y, z = matrix.unbind(1)
    # atan2, since the gradient of acos is infinite at the poles.
    lat = torch.atan2(z, torch.sqrt(x * x + y * y + 1e-12))
    return torch.stack([torch.atan2(x, y) / math.pi, lat * (-2 / math.pi)], 1)


def to_3d(matrix: Tensor) -> Tensor:
    """A matrix of either kind as unit directions."""
    if matrix.shape[1] == 3:
        return matrix
    lon, lat = matrix[:, 0] * math.pi, matrix[:, 1] * (-math.pi / 2)
    return torch.stack([lat.cos() * lon.sin(), lat.cos() * lon.cos(), lat.sin()], 1)


def expand_border(image: Tensor, size: int, poles: bool = True) -> Tensor:
    """Surround an equirectangular tensor with what lies beyond each edge on the sphere."""
    if size == 0:
        return image
    if poles:
        # Beyond a pole lies the strip flipped and shifted by half the width.
        half = image.shape[3] // 2
        top, bottom = (s.flip(2).roll(half, 3) for s in (image[:, :, :size], image[:, :, -size:]))
        image = torch.cat([top, image, bottom], 2)
    return torch.cat([image[..., -size:], image, image[..., :size]], 3)


def apply(matrix: Tensor, image: Tensor) -> Tensor:
    """The upright image that a matrix of either kind draws from `image`."""
    height, width = image.shape[2:]
    grid = to_2d(to_3d(matrix)).permute(0, 2, 3, 1)
    shrink = grid.new_tensor([width / (width + 2), height / (height + 2)])
    return functional.grid_sample(expand_border(image, 1), grid * shrink, align_corners=False)


def angle_between(a: Tensor, b: Tensor) -> Tensor:
    """Radians between vectors along dimension 1, with a finite gradient at zero."""
    sine = (torch.linalg.cross(a, b, dim=1).square().sum(1) + 1e-12).sqrt()
    return torch.atan2(sine, (a * b).sum(1))


def fit_up(matrix: Tensor) -> Tensor:
    """The up vectors (batch, 3) of the rotations that best fit matrices of either kind."""
    level = lattice(matrix.shape[2], matrix.device)
    area = level[:2].norm(dim=0)
    left, _, right = torch.linalg.svd(torch.einsum("ihw,bjhw->bij", level * area, to_3d(matrix)))
    left[:, :, 2] *= torch.linalg.det(left @ right)[:, None]  # a rotation, never a reflection
    return (left @ right)[:, 2]
