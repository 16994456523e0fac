"""The network of Kubička, Camera Orientation Estimation using Vision Transformers."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from upright360.engine.terrain.network.config import OrientationConfig
from upright360.engine.terrain.network.geometry import nearness
from upright360.engine.terrain.network.inputs import Tiles

CLASSES_DEG = (torch.arange(360.0), torch.arange(-90.0, 90.0), torch.arange(-180.0, 180.0))
"""The angle of each class of heading, pitch and roll."""


@dataclass(frozen=True)
class Output:
    logits: tuple[Tensor, ...]
    """Heading (from the tiles' left edge), pitch and roll, each (photos, classes)."""
    attention: Tensor
    """Log probabilities (photos, y, x, panorama row, panorama column), from the photo's cells."""
    importance: Tensor
    """How much each of the photo's cells counts, (photos, y, x)."""
    votes: Tensor | None
    """Logits (photos, field of view, pitch, heading)."""


def circular_mean(probabilities: Tensor, classes_deg: Tensor) -> Tensor:
    angles = classes_deg.to(probabilities).deg2rad()
    return torch.atan2(probabilities @ angles.sin(), probabilities @ angles.cos()).rad2deg()


def voted_pitches(config: OrientationConfig, device: torch.device) -> Tensor:
    return torch.arange(-20.0, 51.0, config.voted_pitch_step_deg, device=device)


def voted_pose(config: OrientationConfig, output: Output, tiles: Tiles, headings: Tensor) -> Tensor:
    """Each photo's likeliest pose, without roll, at one class of heading."""
    assert output.votes is not None
    table = output.votes[torch.arange(len(headings), device=headings.device), :, :, headings]
    best = table.flatten(1).argmax(1)
    fovs = torch.tensor(config.voted_fovs_deg).to(table, non_blocking=True)[best // table.shape[2]]
    pitches = voted_pitches(config, table.device)[best % table.shape[2]]
    bearings = (headings.view(len(tiles.left_deg), -1) + tiles.left_deg[:, None]).flatten()
    return torch.stack([bearings, pitches, torch.zeros_like(fovs), fovs], 1)


def _sinusoids(count: int, like: Tensor) -> Tensor:
    half = like.shape[-1] // 2
    places, rates = (torch.arange(size, device=like.device) for size in (count, half))
    phases = places[:, None] * 1000.0 ** (-rates / half)
    return torch.cat([phases.sin(), phases.cos()], dim=1).to(like)


class CrossAttention(nn.Module):
    """One layer, used in both directions."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(width)
        self.query, self.key, self.value, self.out = (nn.Linear(width, width) for _ in range(4))
        self.key.load_state_dict(self.query.state_dict())  # so it starts by attending to likeness

    def forward(self, tokens: Tensor, context: Tensor) -> Tensor:
        normal = self.norm(context)
        split = (
            part.unflatten(2, (self.heads, -1)).transpose(1, 2)
            for part in (self.query(self.norm(tokens)), self.key(normal), self.value(normal))
        )
        mixed = functional.scaled_dot_product_attention(*split).transpose(1, 2).flatten(2)
        return tokens + self.out(mixed)

    def logits(self, tokens: Tensor, context: Tensor) -> Tensor:
        """Of the tokens' attention to the context, summed over the heads."""
        query, key = self.query(self.norm(tokens)), self.key(self.norm(context))
        return query / math.sqrt(query.shape[-1] / self.heads) @ key.mT


class Residual(nn.Sequential):
    """Two convolutions that start by changing nothing."""

    def __init__(self, channels: int) -> None:
        last = nn.Conv2d(channels, channels, 3, padding=1)
        for parameter in last.parameters():
            nn.init.zeros_(parameter)
        first = nn.Conv2d(channels, channels, 3, padding=1)
        super().__init__(nn.GroupNorm(1, channels), first, nn.GELU(), last)

    def forward(self, input: Tensor) -> Tensor:
        return input + super().forward(input)


class OrientationNetwork(nn.Module):
    """Compares photos with panoramas. Consecutive photos share one, which is encoded once."""

    def __init__(self, config: OrientationConfig, pretrained: bool = False) -> None:
        super().__init__()
        self.config, width = config, config.width
        encoder: Any = timm.create_model(
            config.encoder,
            pretrained=pretrained,
            features_only=True,
            out_indices=(config.encoder_stage,),
            # A transformer otherwise takes only the size that it was trained at.
            dynamic_img_size=config.encoder.startswith("vit") or None,
        )
        self.encoder = encoder
        for name, parameter in encoder.named_parameters():
            parameter.requires_grad_(not name.startswith(config.frozen))
        channels = encoder.feature_info.channels()[0]
        self.blocks = nn.Sequential(*(Residual(channels) for _ in range(config.blocks)))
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
        if config.zoom_px:
            self.zoomed = nn.Linear(width, width)
            self.elsewhere = nn.Parameter(0.02 * torch.randn(1, 1, width))
        colours = torch.tensor([encoder.pretrained_cfg[key] for key in ("mean", "std")])
        self.colours = nn.Buffer(colours[..., None, None], persistent=False)
        for part in (self.encoder, self.blocks):
            part.to(memory_format=torch.channels_last)

    def train(self, mode: bool = True) -> OrientationNetwork:
        super().train(mode)
        self.encoder.eval()  # one panorama's tiles would give poor batch statistics
        return self

    def encode(self, images: Tensor) -> Tensor:
        """The cells (images, y, x, width) of pictures (images, 3, y, x) with values from 0 to 1."""
        normal = (images - self.colours[0]) / self.colours[1]
        maps = self.blocks(self.encoder(normal.contiguous(memory_format=torch.channels_last))[0])
        return self.embed(maps.permute(0, 2, 3, 1))

    def forward(self, photos: Tensor, tiles: Tiles) -> Output:
        """`photos` are encoded."""
        cells = self.encode(tiles.pixels.flatten(0, 2)).unflatten(0, tiles.pixels.shape[:3])
        cells = cells + self.tile_encoding[:, : cells.shape[2]]
        panoramas = cells.transpose(2, 3).flatten(1, 2).flatten(2, 3)
        ours, theirs = (
            tokens + self.position_gain * _sinusoids(tokens.shape[1], tokens)
            for tokens in (photos.flatten(1, 2), panoramas.flatten(1, 2))
        )
        together = ours.view(len(theirs), -1, ours.shape[-1])
        attention = self.fusion.logits(together, theirs).float().log_softmax(2)
        attention = attention.view(*photos.shape[:3], *panoramas.shape[1:3])
        # Under votes the heads matter less, and a sample of a large panorama's cells serves them.
        sample = theirs[:, :: theirs.shape[1] // 512 + 1] if self.config.votes else theirs
        fused = (
            self.fusion(together, theirs).view_as(ours),
            self.fusion(sample.repeat_interleave(len(ours) // len(theirs), 0), ours),
        )
        weights = [self.pool(tokens).float().softmax(1) for tokens in fused]
        pooled = torch.cat(
            [(w * tokens).sum(1) for w, tokens in zip(weights, fused, strict=True)], 1
        )
        logits = [head(pooled).float() for head in self.heads]
        importance, votes = weights[0].view(photos.shape[:3]), None
        if self.config.votes:
            votes = self._votes(attention, importance)
            step, device = self.config.voted_pitch_step_deg, votes.device
            classes = torch.arange(-90.0, 90.0, device=device)
            spread = nearness(classes, voted_pitches(self.config, device), step)
            logits[0] = logits[0] + votes.logsumexp((1, 2))
            logits[1] = logits[1] + (votes.logsumexp((1, 3)).softmax(1) @ spread.T + 1e-4).log()
        return Output(tuple(logits), attention, importance, votes)

    def zoom(self, photos: Tensor, views: Tensor) -> tuple[Tensor, Tensor]:
        """Each encoded photo's attention to its own magnified view, laid out as in `Output`, and
        for each of its cells the log probability that it lies elsewhere."""
        cells = self.encode(views)
        theirs = torch.cat([cells.flatten(1, 2), self.elsewhere.expand(len(cells), -1, -1)], 1)
        ours = photos.flatten(1, 2)
        logits = self.fusion.logits(self.fusion(ours + self.zoomed(ours), theirs), theirs)
        chances = logits.float().log_softmax(2).unflatten(1, photos.shape[1:3])
        return chances[..., :-1].unflatten(3, cells.shape[1:3]), chances[..., -1]

    def _votes(self, attention: Tensor, importance: Tensor) -> Tensor:
        """For each field of view, pitch and heading, add up the attention that the photo's cells
        pay to where they would then lie."""
        side, (rows, columns), device = attention.shape[1], attention.shape[3:], attention.device
        step = self.config.tile_rows * self.config.tile_deg / rows
        elevations = self.config.top_deg - (torch.arange(rows, device=device) + 0.5) * step
        bearings = (torch.arange(columns, device=device) + 0.5) * step
        fovs = torch.tensor(self.config.voted_fovs_deg).to(attention, non_blocking=True)
        across = (torch.arange(side, device=device) + 0.5) / side * 2 - 1
        offsets = ((fovs / 2).deg2rad().tan()[:, None] * across).atan().rad2deg()
        pitches, headings = voted_pitches(self.config, device), torch.arange(360.0, device=device)
        down = nearness(pitches[:, None] - offsets[:, None], elevations, step)
        along = nearness(headings + offsets[..., None], bearings, step)
        # The floor keeps a hidden cell from ruling a pose out.
        support = (attention.exp() * (0.95 * rows * columns) + 0.05).log()
        support = support * (importance * 6 * self.vote_gain.exp())[..., None, None]
        by_pitch = torch.einsum("byxrc,fpyr->fbpxc", support, down)
        return torch.einsum("fbpxc,fxhc->bfph", by_pitch, along).float()
