"""The Fréchet distance between two sets of pictures, on Inception features."""

import timm
import torch
from torch import Tensor
from torch.nn import functional

from upright360.engine.errors import UprightError

_INCEPTION = "inception_v3.tv_in1k"


class InceptionFeatures:
    def __init__(self) -> None:
        try:
            self._model = timm.create_model(_INCEPTION, pretrained=True, num_classes=0).eval()
        except Exception as error:  # the hub's client raises many kinds
            raise UprightError(
                f"FID needs timm/{_INCEPTION}, which could not be loaded."
            ) from error

    def __call__(self, images: Tensor) -> Tensor:
        resized = functional.interpolate(images, (299, 299), mode="bilinear", antialias=True)
        return self._model(resized * 2 - 1)


def frechet_distance(first: Tensor, second: Tensor) -> float:
    """Between the Gaussians that fit two sets of features, each (count, width)."""
    sets = first.double(), second.double()
    a, b = ((rows - rows.mean(0)) / (len(rows) - 1) ** 0.5 for rows in sets)
    # tr √(Σa·Σb) is the sum of the singular values of a·bᵀ; QR keeps that matrix small.
    a, b = (torch.linalg.qr(rows, mode="r").R for rows in (a, b))
    shared = torch.linalg.svdvals(a @ b.T).sum()
    gap = (sets[0].mean(0) - sets[1].mean(0)).square().sum()
    return float(gap + a.square().sum() + b.square().sum() - 2 * shared)
