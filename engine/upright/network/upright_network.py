"""The levelling network: border expansion, encoder, L2M and decoders."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from upright360.engine.upright.network import cmmatrix
from upright360.engine.upright.network.config import NetworkConfig
from upright360.engine.upright.network.decoder import Decoder
from upright360.engine.upright.network.encoder import Encoder, from_timm, to_be_filled
from upright360.engine.upright.network.l2m import Coarse, VotingL2M

_IMAGENET_MEAN, _IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def to_batch(images: list[np.ndarray], device: torch.device) -> Tensor:
    """8-bit RGB images as a channels-last tensor of values from 0 to 1."""
    return torch.from_numpy(np.stack(images)).to(device).permute(0, 3, 1, 2).float() / 255


def _l2m(config: NetworkConfig, channels: list[int]) -> nn.Module:
    if config.l2m == "voting":
        return VotingL2M(config, channels)
    from upright360.engine.upright.paper.pooled import PooledL2M

    return PooledL2M(config, channels)


class UprightNetwork(nn.Module):
    def __init__(self, config: NetworkConfig, pretrained: bool = False) -> None:
        super().__init__()
        self.config = config
        self.encoder, channels = self._new_encoder(pretrained)
        self.row_channels = sum(channels)
        self.l2m = _l2m(config, channels)
        self.decoder = Decoder(config)
        self.baseline_decoder = Decoder(replace(config, matrix="2d"))

    def _new_encoder(self, pretrained: bool) -> Encoder:
        return from_timm(self.config.encoder, pretrained)

    def coarse(self, images: Tensor) -> Coarse:
        """The 16×32 CMMatrix. This is the only part that runs in mixed precision."""
        mean, std = (images.new_tensor(v).view(3, 1, 1) for v in (_IMAGENET_MEAN, _IMAGENET_STD))
        config = self.config
        expanded = cmmatrix.expand_border(images, config.expansion_px, config.expand_poles)
        inputs = ((expanded - mean) / std).contiguous(memory_format=torch.channels_last)
        features = self.encoder(inputs)
        fine, wide = (level.mean(3, dtype=torch.float32) for level in features)
        rows = torch.cat([fine, wide.repeat_interleave(2, 2)], 1)
        return replace(self.l2m(features), rows=rows)

    def forward(self, images: Tensor) -> tuple[list[Tensor], Tensor]:
        """The CMMatrix at its five levels, and the upright image that the finest draws."""
        levels = self.decoder(self.coarse(images).matrix)
        return levels, cmmatrix.apply(levels[-1], images)


class EstimatingNetwork(UprightNetwork):
    """Quick to make, and of use only once it is filled from a weights file."""

    def _new_encoder(self, pretrained: bool) -> Encoder:
        return to_be_filled(self.config.encoder)
