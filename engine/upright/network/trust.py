"""How far to trust each nearly upright edge."""

import numpy as np
import torch
from torch import Tensor, nn

from upright360.engine.upright.edges import FEATURES


class EdgeTrust(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(FEATURES, 48), nn.GELU(), nn.Linear(48, 48), nn.GELU(), nn.Linear(48, 2)
        )

    def forward(self, features: Tensor) -> Tensor:
        """(count, 2): the chance that each is upright, and its spread in degrees if it is."""
        odds, spread = self.layers(features.clamp(-6, 6)).unbind(1)
        # Bounded, so that no one edge can outvote the rest, however unusual it looks.
        return torch.stack([0.98 * odds.sigmoid(), 0.08 + 2.5 * (spread - 1.5).sigmoid()], 1)

    @torch.inference_mode()
    def judge(self, features: np.ndarray) -> np.ndarray:
        return self(torch.from_numpy(features)).numpy()
