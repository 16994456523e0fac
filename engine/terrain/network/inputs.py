"""Turns a photo and a rendered panorama into what the network takes."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor

from upright360.engine.sphere.projection import Crop, Equirect
from upright360.engine.terrain.network.config import NetworkConfig


def panorama_grid(config: NetworkConfig) -> Equirect:
    crop = Crop(0, 0.5 - config.top_deg / 180, 1, config.tile_rows * config.tile_deg / 180)
    return Equirect(config.tile_columns * config.tile_px, config.tile_rows * config.tile_px, crop)


@dataclass(frozen=True)
class Tiles:
    """Whole columns of tiles from one panorama."""

    pixels: Tensor
    """(rows · columns, 3, side, side), row by row."""
    columns: int
    left_deg: float
    """The bearing of the first tile's left edge. The network's headings count from here."""

    @classmethod
    def cut(
        cls, panorama: np.ndarray, config: NetworkConfig, centre_deg: float, *, near: bool = False
    ) -> Tiles:
        """All the way round, or for the second stage only the three columns `near` a bearing."""
        side, columns = config.tile_px, 3 if near else config.tile_columns
        per_degree = side / config.tile_deg
        left = round((centre_deg + 180) * per_degree - columns * side / 2)
        strip = panorama.take(np.arange(left, left + columns * side), axis=1, mode="wrap")
        tiles = strip.reshape(-1, side, columns, side, 3).swapaxes(1, 2).reshape(-1, side, side, 3)
        return cls(_tensor(tiles), columns, left / per_degree - 180)


def photo_batch(photos: list[np.ndarray], config: NetworkConfig) -> Tensor:
    """Each photo keeps its shape, in the middle of a black square."""
    side = config.photo_px
    batch = np.zeros((len(photos), side, side, 3), np.uint8)
    for square, photo in zip(batch, photos, strict=True):
        height, width = (max(1, round(n * side / max(photo.shape[:2]))) for n in photo.shape[:2])
        top, left = (side - height) // 2, (side - width) // 2
        small = cv2.resize(photo, (width, height), interpolation=cv2.INTER_AREA)
        square[top : top + height, left : left + width] = small
    return _tensor(batch)


def _tensor(images: np.ndarray) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(images)).permute(0, 3, 1, 2) / 255
