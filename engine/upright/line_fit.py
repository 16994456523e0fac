"""The robust fit of a small tilt to line constraints, with a learned trust in each line."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from upright360.engine.upright.constraints import FEATURES, UNKNOWNS, Constraints

_SLACK_DEG = (3.0, 1.5, 0.7, 0.0, 0.0)
"""Extra tolerance in each round, so that the fit first finds the crowd and then its centre."""


class Belief(NamedTuple):
    """The x and y of true up in degrees, (batch, 2), and their covariance, (batch, 2, 2)."""

    mean: Tensor
    covariance: Tensor

    def surprise(self, truth: Tensor, noise_deg: Tensor | float) -> Tensor:
        """Minus the log-likelihood of a noisy label, under Student's t with heavy tails."""
        covariance = self.covariance + noise_deg**2 * torch.eye(2)
        miss = self.mean - truth
        distance = (miss * torch.linalg.solve(covariance, miss)).sum(1)
        return 0.5 * covariance.logdet() + 3 * torch.log1p(distance / 4)


def stack(constraints: list[Constraints]) -> list[Tensor]:
    return [torch.from_numpy(np.stack(part)) for part in zip(*constraints, strict=True)]


class LineFit(nn.Module):
    """Runs on the CPU: it is a few hundred rows."""

    def __init__(self) -> None:
        super().__init__()
        self.trust = nn.Sequential(
            nn.Linear(FEATURES, 32), nn.GELU(), nn.Linear(32, 32), nn.GELU(), nn.Linear(32, 2)
        )
        self.log_shared_deg = nn.Parameter(torch.tensor(-1.5))
        """The error that all lines share, from stitching or a leaning building."""

    def forward(self, constraints: list[Tensor], prior: Tensor, gain: Tensor | float = 1) -> Belief:
        """Join the lines with a prior at zero whose covariance is `prior`."""
        slopes, offsets, features, used = constraints
        log_length = features[..., 0]
        # Bounded, so that no one line can outvote the rest, however unusual it looks.
        log_weight, log_tolerance = self.trust(features).unbind(-1)
        log_weight = 2.2 * torch.tanh(log_weight / 2.2) - 1
        weight = (log_weight + log_length - 2).exp() * used * gain
        tolerance = 0.5 + 5 * (log_tolerance - 0.3 * log_length - 1.5).sigmoid()
        shared = (2 * self.log_shared_deg).exp() * torch.eye(2)
        loose = prior + shared
        precision = torch.eye(UNKNOWNS).repeat(len(prior), 1, 1) * 0.05
        precision[:, :2, :2] = loose.inverse()
        unknowns = offsets.new_zeros(len(prior), UNKNOWNS, 1)
        for slack in _SLACK_DEG:
            misses = (slopes @ unknowns)[..., 0] + offsets
            robust = weight / (1 + misses.square() / (tolerance.square() + slack**2)).square()
            weighted = (slopes * robust[..., None]).mT
            covariance = (weighted @ slopes + precision).inverse()
            unknowns = -covariance @ weighted @ offsets[..., None]
        # The unknowns are the lines' up, which is the true one plus the shared error.
        share = prior @ loose.inverse()
        return Belief(
            (share @ unknowns[:, :2])[..., 0],
            prior - share @ prior + share @ covariance[:, :2, :2] @ share.mT,
        )
