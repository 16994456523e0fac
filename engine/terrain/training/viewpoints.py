"""A stream of rendered viewpoints, and the ways in which people would point a camera there."""

from __future__ import annotations

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch
from torch import Tensor

from upright360.engine.sphere.projection import Equirect
from upright360.engine.terrain.network.config import OrientationConfig
from upright360.engine.terrain.network.inputs import panorama_grid
from upright360.engine.terrain.training.synthetic import Region, Rng

_KEPT = 96
_STRETCH = (0.85, 1.6)
"""Of the heights, so that a few tiles stand for lower and for steeper ranges."""
_SHAPES = np.array([(1, 3 / 4), (3 / 4, 1), (1, 9 / 16), (1, 2 / 3), (9 / 16, 1), (1, 1)])
_SHAPE_SHARES = (0.42, 0.34, 0.1, 0.08, 0.03, 0.03)


@dataclass(frozen=True)
class Viewpoint:
    maps: Tensor
    """(5, y, x): 1 for land, log distance and height in km, rise to east and north."""
    shaded: Tensor
    """(3, y, x), 8-bit."""
    skyline_deg: np.ndarray
    appeal: np.ndarray
    """The chance that a photo faces each column."""

    def mirrored(self) -> Viewpoint:
        return Viewpoint(
            self.maps.flip(2), self.shaded.flip(2), self.skyline_deg[::-1], self.appeal[::-1]
        )

    def aim(self, config: OrientationConfig, count: int, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
        """Poses, and the shares of the square that each photo's width and height fill."""
        columns, shapes = len(self.appeal), rng.choice(_SHAPES, count, p=_SHAPE_SHARES)
        low, high = np.log(config.voted_fovs_deg)[[0, -1]]
        fov = np.exp(rng.uniform(low, high, count))
        at = rng.choice(columns, count, p=self.appeal)
        at = at + rng.normal(0, 0.2, count) * fov * shapes[:, 0] * columns / 360
        across = (
            at[:, None] + np.outer(fov * shapes[:, 0], np.linspace(-0.4, 0.4, 7)) * columns / 360
        )
        skyline = self.skyline_deg[across.astype(int) % columns]
        above = rng.uniform(-0.25, 0.75, count) * shapes[:, 1] * np.tan(np.radians(fov) / 2)
        pitch = (skyline.mean(axis=1) + skyline.max(axis=1)) / 2 - np.degrees(np.arctan(above))
        roll = rng.standard_t(4, count).clip(-6, 6) * 2.5
        return np.column_stack([at / columns * 360 - 180, pitch, roll, fov]), shapes


class Viewpoints:
    """Renders one more for each step, on threads that run ahead. Each follows from its number."""

    def __init__(
        self, regions: list[Region], config: OrientationConfig, seed: int, device: torch.device
    ) -> None:
        self._regions, self._config, self._seed, self._device = regions, config, seed, device
        self._threads = max(1, torch.get_num_threads() - 2)
        self._pool = ThreadPoolExecutor(self._threads)
        self._made: dict[int, Future[Viewpoint]] = {}

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def draw(self, step: int, count: int, rng: Rng) -> list[Viewpoint]:
        first, end = max(step - _KEPT, 0), step + count
        self._made = {
            number: self._made.get(number) or self._pool.submit(self._render, number)
            for number in range(first, end + 2 * self._threads)
        }
        drawn = [self._made[first + n].result() for n in rng.choice(end - first, count, False)]
        return [view.mirrored() if rng.random() < 0.5 else view for view in drawn]

    def _render(self, number: int) -> Viewpoint:
        rng, grid = np.random.default_rng([self._seed, number]), panorama_grid(self._config)
        region, stretch = self._regions[rng.integers(len(self._regions))], rng.uniform(*_STRETCH)
        cells, table, polynomial, top = region.ground.land
        land = cells * np.float32(stretch), table, polynomial, top * stretch
        region = replace(region, ground=replace(region.ground, land=land))
        relief = region.ground.relief(grid, region.viewpoint(rng)[0])
        distance, height, east, north = cv2.split(relief.maps)
        is_land = distance > 0
        log_km = np.log(np.maximum(distance, 1) / 1000) * is_land
        maps = np.stack([is_land, log_km, height / 1000, east, north], dtype=np.float32)
        return Viewpoint(
            torch.from_numpy(maps).to(self._device).half(),
            torch.from_numpy(relief.shaded()).to(self._device).permute(2, 0, 1),
            *_outline(is_land, distance, grid, self._config),
        )


def _outline(
    is_land: np.ndarray, distance_m: np.ndarray, grid: Equirect, config: OrientationConfig
) -> tuple[np.ndarray, np.ndarray]:
    """People face peaks that stand out, and seldom the slope next to them."""
    rows = np.minimum((~is_land).sum(axis=0), grid.height - 1)
    skyline_deg, reach = config.top_deg - rows * 360 / grid.width, grid.width // 24
    around = np.convolve(np.pad(skyline_deg, reach, "wrap"), np.ones(2 * reach + 1), "valid")
    stands_out = np.maximum(skyline_deg - around / (2 * reach + 1), 0)
    far = np.clip(distance_m[rows, np.arange(grid.width)] / 6000, 0.05, 1) ** 1.5
    appeal = far * (0.3 + stands_out) * (rows > 0) + 1e-6
    return skyline_deg, appeal / appeal.sum()
