"""Where the horizon lies in a 360° strip that has no tags to place it."""

import numpy as np
import torch
from torch import Tensor, nn

from upright360.engine.files.picture import strip_crop
from upright360.engine.sphere.projection import Crop
from upright360.engine.upright.network.runner import Runner
from upright360.engine.upright.view import FULL_VIEW, Scene, reduce_to

_ROUNDS = 3


class StripHead(nn.Module):
    """Each row of features says how far below its true place it lies; the surest rows win."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.BatchNorm1d(channels),
            nn.Dropout(0.2),
            nn.Conv1d(channels, 48, 3, padding=1),
            nn.GELU(),
            nn.Conv1d(48, 2, 3, padding=1),
        )

    def forward(self, rows: Tensor) -> Tensor:
        """In degrees, (batch,)."""
        drop, sureness = self.layers(rows).unbind(1)
        return 10 * (drop * sureness.softmax(1)).sum(1)


def strip_view(strip: np.ndarray, crop: Crop) -> np.ndarray:
    return reduce_to(Scene(strip, crop).sphere, FULL_VIEW.width)


def row_features(runner: Runner, views: list[np.ndarray]) -> Tensor:
    rows = runner(views).rows
    assert rows is not None
    return rows


@torch.inference_mode()
def find_horizon(runner: Runner, head: StripHead, strip: np.ndarray) -> float:
    """As a share of the strip's height, from its top."""
    horizon = 0.5
    for _ in range(_ROUNDS):
        crop = strip_crop(strip.shape[1], strip.shape[0], horizon)
        drop_deg = head(row_features(runner, [strip_view(strip, crop)])).item()
        horizon = min(max((0.5 + drop_deg / 180 - crop.top) / crop.height, 0), 1)
    return horizon
