"""Turns photos and rendered panoramas into what the network takes."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from upright360.engine.sphere.projection import Crop, Equirect
from upright360.engine.terrain.network.config import OrientationConfig


def panorama_grid(config: OrientationConfig) -> Equirect:
    crop = Crop(0, 0.5 - config.top_deg / 180, 1, config.tile_rows * config.tile_deg / 180)
    side = round(config.tile_px * config.detail)
    return Equirect(config.tile_columns * side, config.tile_rows * side, crop)


def look_up(
    panoramas: Tensor, config: OrientationConfig, bearing_deg: Tensor, elevation_deg: Tensor
) -> Tensor:
    """Pictures (n, channels, y, x) of directions (n, y, x). Consecutive ones share a panorama."""
    x = bearing_deg / 180 - 2 * (bearing_deg / 360).round()
    y = (config.top_deg - elevation_deg) * (2 / config.tile_rows / config.tile_deg) - 1
    places = torch.stack(torch.broadcast_tensors(x, y), -1)
    stacked = places.view(len(panoramas), -1, *places.shape[2:])
    seen = functional.grid_sample(panoramas, stacked, padding_mode="border", align_corners=False)
    return seen.unflatten(2, (-1, places.shape[1])).transpose(1, 2).flatten(0, 1)


@dataclass(frozen=True)
class Tiles:
    """Several cuts from panoramas, each a grid of square tiles."""

    pixels: Tensor
    """(cuts, rows, columns, 3, side, side)."""
    left_deg: Tensor
    """The bearing of each cut's left edge. The network's headings count from here."""
    top_deg: Tensor
    height_deg: Tensor

    @classmethod
    def cut(
        cls,
        panoramas: Tensor,
        config: OrientationConfig,
        centres_deg: Tensor,
        *,
        near: bool = False,
    ) -> Tiles:
        """All the way round, or for the paper's second stage three columns `near` a bearing."""
        columns, per_degree = 3 if near else config.tile_columns, config.tile_px / config.tile_deg
        left = ((centres_deg - columns * config.tile_deg / 2) * per_degree).round() / per_degree
        top, height = (
            torch.full_like(left, degrees)
            for degrees in (config.top_deg, config.tile_rows * config.tile_deg)
        )
        return cls._of(
            panoramas, config, left, top, height, config.tile_rows, columns, config.tile_px
        )

    @classmethod
    def zoomed(cls, panoramas: Tensor, config: OrientationConfig, poses: Tensor) -> Tiles:
        """One tile for each pose, around what it would show and at its scale."""
        span = poses[:, 3] * (config.zoom_px / config.photo_px)
        left, top = poses[:, 0] - span / 2, poses[:, 1] + span / 2
        return cls._of(panoramas, config, left, top, span, 1, 1, config.zoom_px)

    @classmethod
    def _of(
        cls,
        panoramas: Tensor,
        config: OrientationConfig,
        left: Tensor,
        top: Tensor,
        height: Tensor,
        rows: int,
        columns: int,
        side: int,
    ) -> Tiles:
        elevations, bearings, _ = cls(panoramas, left, top, height).cells(
            rows * side, columns * side
        )
        strips = look_up(panoramas, config, bearings[:, None], elevations[..., None])
        pixels = strips.unflatten(3, (columns, side)).unflatten(2, (rows, side))
        return cls(pixels.permute(0, 2, 4, 1, 3, 5), left, top, height)

    def cells(self, rows: int, columns: int) -> tuple[Tensor, Tensor, Tensor]:
        """Each cut's elevations (cuts, rows), bearings (cuts, columns) and their step (cuts, 1)."""
        step = self.height_deg[:, None] / rows
        down, along = (torch.arange(n, device=step.device) + 0.5 for n in (rows, columns))
        return self.top_deg[:, None] - down * step, self.left_deg[:, None] + along * step, step


def in_a_square(photo: np.ndarray, side: int) -> np.ndarray:
    """The photo keeps its shape, in the middle of a black square."""
    height, width = (max(1, round(n * side / max(photo.shape[:2]))) for n in photo.shape[:2])
    top, left = (side - height) // 2, (side - width) // 2
    padded = np.zeros((side, side, 3), np.uint8)
    small = cv2.resize(photo, (width, height), interpolation=cv2.INTER_AREA)
    padded[top : top + height, left : left + width] = small
    return padded


def as_batch(image: np.ndarray, device: torch.device) -> Tensor:
    """(1, 3, y, x) from 0 to 1, for an 8-bit picture."""
    return torch.from_numpy(np.ascontiguousarray(image)).to(device).permute(2, 0, 1)[None] / 255
