"""The network of Kubička, Camera Orientation Estimation using Vision Transformers."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from upright360.engine.terrain.network.config import NetworkConfig
from upright360.engine.terrain.network.inputs import Tiles

CLASSES_DEG = (torch.arange(360.0), torch.arange(-90.0, 90.0), torch.arange(-180.0, 180.0))
"""The angle of each class of heading, pitch and roll."""
_VOTED_FOVS_DEG = (30.0, 40.0, 53.0, 70.0)
_VOTED_PITCHES_DEG = torch.arange(-20.0, 51.0, 5.0)


@dataclass(frozen=True)
class Output:
    logits: tuple[Tensor, ...]
    """Heading (from the tiles' left edge), pitch and roll, each (photos, classes)."""
    attention: Tensor
    """Log probabilities (photos, y, x, panorama row, panorama column), from the photo's cells."""
    importance: Tensor
    """How much each of the photo's cells counts, (photos, y, x)."""


def circular_mean(probabilities: Tensor, classes_deg: Tensor) -> Tensor:
    angles = classes_deg.to(probabilities).deg2rad()
    return torch.atan2(probabilities @ angles.sin(), probabilities @ angles.cos()).rad2deg()


def wrapped(degrees: Tensor) -> Tensor:
    return (degrees + 180) % 360 - 180


def nearness(degrees: Tensor, centres_deg: Tensor, step_deg: float) -> Tensor:
    """The weights (..., centres) of linear interpolation between evenly spaced angles."""
    return (1 - wrapped(degrees[..., None] - centres_deg.to(degrees)).abs() / step_deg).relu()


def cell_angles(config: NetworkConfig, rows: int, columns: int) -> tuple[Tensor, Tensor, float]:
    """The elevation of each row of panorama cells, the bearing of each column, and their step."""
    step = config.tile_rows * config.tile_deg / rows
    return (
        config.top_deg - (torch.arange(rows) + 0.5) * step,
        (torch.arange(columns) + 0.5) * step,
        step,
    )


def _sinusoids(count: int, like: Tensor) -> Tensor:
    half = like.shape[-1] // 2
    phases = torch.arange(count)[:, None] * 1000.0 ** (-torch.arange(half) / half)
    return torch.cat([phases.sin(), phases.cos()], dim=1).to(like)


class CrossAttention(nn.Module):
    """One layer, used in both directions."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(width)
        self.query, self.key, self.value, self.out = (nn.Linear(width, width) for _ in range(4))
        self.key.load_state_dict(self.query.state_dict())  # so it starts by attending to likeness

    def forward(self, tokens: Tensor, context: Tensor) -> tuple[Tensor, Tensor]:
        """The updated tokens, and the logits of their attention summed over the heads."""
        normal = self.norm(context)
        query, key, value = self.query(self.norm(tokens)), self.key(normal), self.value(normal)
        count = max(len(tokens), len(context))
        split = (
            part.expand(count, -1, -1).unflatten(2, (self.heads, -1)).transpose(1, 2)
            for part in (query, key, value)
        )
        mixed = functional.scaled_dot_product_attention(*split).transpose(1, 2).flatten(2)
        return tokens + self.out(mixed), query @ key.mT / math.sqrt(query.shape[-1] / self.heads)


class OrientationNetwork(nn.Module):
    """Compares several photos with one panorama, whose tiles are encoded once."""

    def __init__(self, config: NetworkConfig, pretrained: bool = False) -> None:
        super().__init__()
        self.config, width = config, config.width
        encoder: Any = timm.create_model(
            config.encoder,
            pretrained=pretrained,
            features_only=True,
            out_indices=(config.encoder_stage,),
            # A transformer otherwise takes only the size that it was trained at.
            dynamic_img_size=config.encoder.startswith("vit") or None,
        ).to(memory_format=torch.channels_last)
        self.encoder = encoder
        for name, parameter in encoder.named_parameters():
            parameter.requires_grad_(not name.startswith(config.frozen))
        channels = encoder.feature_info.channels()[0]
        self.embed = nn.Sequential(nn.LayerNorm(channels), nn.Linear(channels, width))
        tiles = config.tile_rows, config.tile_columns
        self.tile_encoding = nn.Parameter(0.02 * torch.randn(*tiles, 1, 1, width))
        self.position_gain = nn.Parameter(torch.tensor(0.1))
        self.fusion = CrossAttention(width, config.heads)
        self.pool = nn.Sequential(nn.Linear(width, width // 2), nn.Tanh(), nn.Linear(width // 2, 1))
        self.heads = nn.ModuleList(
            nn.Sequential(nn.Linear(2 * width, 2 * width), nn.GELU(), nn.Linear(2 * width, len(c)))
            for c in CLASSES_DEG
        )
        self.vote_gain = nn.Parameter(torch.tensor(0.0))

    def train(self, mode: bool = True) -> OrientationNetwork:
        super().train(mode)
        self.encoder.eval()  # one panorama's tiles would give poor batch statistics
        return self

    def forward(self, photos: Tensor, tiles: Tiles) -> Output:
        photo = self._encode(photos)
        cells = self._encode(tiles.pixels).unflatten(0, (-1, tiles.columns))
        cells = cells + self.tile_encoding[:, : tiles.columns]
        panorama = cells.transpose(1, 2).flatten(0, 1).flatten(1, 2)
        ours, theirs = (
            tokens + self.position_gain * _sinusoids(tokens.shape[1], tokens)
            for tokens in (photo.flatten(1, 2), panorama.flatten(0, 1)[None])
        )
        (ours, attention), (theirs, _) = self.fusion(ours, theirs), self.fusion(theirs, ours)
        weights = [self.pool(tokens).float().softmax(1) for tokens in (ours, theirs)]
        pooled = torch.cat([(weights[0] * ours).sum(1), (weights[1] * theirs).sum(1)], dim=1)
        logits = [head(pooled).float() for head in self.heads]
        with torch.autocast(pooled.device.type, enabled=False):
            attention = attention.float().log_softmax(2).view(*photo.shape[:3], *panorama.shape[:2])
            importance = weights[0].view(photo.shape[:3])
            if self.config.votes:
                heading, pitch = self._votes(attention, importance)
                logits[0], logits[1] = logits[0] + heading, logits[1] + pitch
        return Output(tuple(logits), attention, importance)

    def _encode(self, images: Tensor) -> Tensor:
        images, facts = images.to(self.position_gain.device), self.encoder.pretrained_cfg
        mean, spread = (images.new_tensor(facts[key])[:, None, None] for key in ("mean", "std"))
        return self.embed(self.encoder((images - mean) / spread)[0].permute(0, 2, 3, 1))

    def _votes(self, attention: Tensor, importance: Tensor) -> tuple[Tensor, Tensor]:
        """For each field of view, pitch and heading, add up the attention that the photo's cells
        pay to where they would then lie; return the logits of heading and of pitch."""
        side, (rows, columns) = attention.shape[1], attention.shape[3:]
        elevations, bearings, step = cell_angles(self.config, rows, columns)
        halves = (attention.new_tensor(_VOTED_FOVS_DEG) / 2).deg2rad().tan()
        across = (torch.arange(side).to(attention) + 0.5) / side * 2 - 1
        offsets = (halves[:, None] * across).atan().rad2deg()
        pitches, headings = _VOTED_PITCHES_DEG.to(attention), CLASSES_DEG[0].to(attention)
        down = nearness(pitches[:, None] - offsets[:, None], elevations, step)
        along = nearness(headings + offsets[..., None], bearings, step)
        # The floor keeps a hidden cell from ruling a pose out.
        support = (attention.exp() * (0.95 * rows * columns) + 0.05).log()
        support = support * importance[..., None, None] * (6 * self.vote_gain.exp())
        by_pitch = torch.einsum("byxrc,fpyr->bfpxc", support, down)
        votes = torch.einsum("bfpxc,fxhc->bfph", by_pitch, along)
        spread = nearness(CLASSES_DEG[1].to(attention), pitches, 5.0)
        return votes.logsumexp((1, 2)), (votes.logsumexp((1, 3)).softmax(1) @ spread.T + 1e-4).log()
