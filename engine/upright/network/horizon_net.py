"""Scores each place in a strip for how much it looks like the true horizon."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from upright360.engine.upright.network.upright_network import to_batch

FEATURES = 24


def _layer(inputs: int, outputs: int, stride: int | tuple[int, int] = 1, gap: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, gap, gap, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(True))


class HorizonNet(nn.Module):
    """A thin branch keeps every row, for the edge; a coarse one tells sea from fence."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(
            nn.Conv2d(3, 16, (5, 4), (1, 4), (2, 0)), nn.ReLU(True), _layer(16, 16)
        )
        self.coarse = nn.Sequential(_layer(16, 32, 2), _layer(32, 48, 2))
        self.context = nn.ModuleList(_layer(48, 48, gap=gap) for gap in (1, 2, 4))
        self.back = nn.Conv2d(48, 16, 1)
        self.score = nn.Sequential(
            nn.ReLU(True), _layer(16, FEATURES, (1, 2)), nn.Conv2d(FEATURES, 1, (3, 1), 1, (1, 0))
        )

    def forward(self, strips: Tensor) -> Tensor:
        """From (batch, 3, rows, columns) to (batch, rows, columns / 8)."""
        return self.scores(self.features(strips))

    def scores(self, features: Tensor) -> Tensor:
        return 0.1 * self.score[-1](features)[:, 0].float()

    def features(self, strips: Tensor) -> Tensor:
        fine = self.fine((strips - 0.45) * 4)
        coarse = self.coarse(fine)
        for layer in self.context:
            coarse = coarse + layer(coarse)
        context = functional.interpolate(self.back(coarse), fine.shape[2:], mode="bilinear")
        return self.score[:-1](fine + context)

    @torch.inference_mode()
    def judge(self, strip: np.ndarray) -> np.ndarray:
        return self(to_batch([strip], torch.device("cpu")))[0].numpy()
