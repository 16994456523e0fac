"""The magnified second stage: it chooses among the first one's poses, and sharpens the best."""

from __future__ import annotations

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from upright360.engine.sphere.projection import Perspective
from upright360.engine.sphere.resample import resample
from upright360.engine.terrain.ground import Ground
from upright360.engine.terrain.network.fit import Attended, fit_pose, in_view, on_tiles
from upright360.engine.terrain.network.geometry import orientation_of, wrapped
from upright360.engine.terrain.network.inputs import Tiles, as_batch, in_a_square
from upright360.engine.terrain.network.model import (
    CLASSES_DEG,
    OrientationNetwork,
    Output,
    voted_pose,
)

_CANDIDATES = 8
_APART_DEG = 8.0
_FIRST_STAGE_SAY = 0.3
_SIDES_CELLS = 12, 18, 24
"""Of the photo, in each close look. The network only compares cells, so it takes any size."""


def best_of_first(
    network: OrientationNetwork, pixels: Tensor, panorama: Tensor, tiles: Tiles, output: Output
) -> tuple[Tensor, Tensor]:
    """The first stage's pose, and the best of its likeliest few after a look at each."""
    config, importance, left = network.config, output.importance[0], output.logits[0]
    placing, starts = on_tiles(tiles, output.attention.shape), []
    wide = Attended(output.attention[0], importance, placing)
    for _ in range(_CANDIDATES):
        heading = left.argmax(1)
        starts.append(fit_pose(voted_pose(config, output, tiles, heading)[0], [wide])[0])
        beside = wrapped(CLASSES_DEG[0].to(left) - heading).abs() < _APART_DEG
        left = left.masked_fill(beside, -torch.inf)
    close = Tiles.zoomed(panorama, config, torch.stack(starts))
    looks = _attention(network, pixels, close.pixels.flatten(0, 2))
    faint = Attended(wide.attention, importance, placing, _FIRST_STAGE_SAY)
    fits = (
        fit_pose(start, [faint, Attended(look, importance, on_tiles(close, look.shape, cut))])
        for cut, (start, look) in enumerate(zip(starts, looks, strict=True))
    )
    return starts[0], max(fits, key=lambda fit: fit[1])[0]


def sharpened(
    network: OrientationNetwork, photo: np.ndarray, ground: Ground, pose: Tensor, importance: Tensor
) -> Tensor:
    """The photo is compared, ever larger, with what a camera at the latest pose would see."""
    margin_px = network.config.zoom_px - network.config.photo_px
    cell_px = network.config.photo_px // len(importance)
    for side_px in (cells * cell_px for cells in _SIDES_CELLS):
        view_px, view = side_px + margin_px, pose.clone()
        half = math.tan(math.radians(pose[3]) / 2) * view_px / side_px
        view[3] = fov_deg = 2 * math.degrees(math.atan(half))
        camera, facing = Perspective(view_px, view_px, fov_deg), orientation_of(view, 1, 1)
        relief = ground.relief_for(camera, facing)
        seen = resample(relief.shaded(), facing.matrix, camera, crop=relief.grid.crop)
        pair = (as_batch(image, pose.device) for image in (in_a_square(photo, side_px), seen))
        look = _attention(network, *pair)[0]
        weights = functional.interpolate(importance[None, None], look.shape[:2], mode="bilinear")
        attended = Attended(look, weights[0, 0] / weights.sum(), in_view(view, look.shape[2]))
        pose, _ = fit_pose(pose, [attended])
    return pose


def _attention(network: OrientationNetwork, photo: Tensor, views: Tensor) -> Tensor:
    """Of one photo to each view: the mean of the pair as it is, and mirrored."""

    def look(photo: Tensor, views: Tensor) -> Tensor:
        return network.zoom(network.encode(photo).expand(len(views), -1, -1, -1), views)[0]

    return (look(photo, views) + look(photo.flip(3), views.flip(3)).flip(2, 4)) / 2
