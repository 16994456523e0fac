"""Runs the network in its two stages."""

from __future__ import annotations

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor

from upright360.engine.nets.device import Placed, choose_device
from upright360.engine.nets.weights import load_weights, require_plain_encoder, save_weights
from upright360.engine.sphere.tilt import Tilt
from upright360.engine.terrain.answer import NetworkAnswer
from upright360.engine.terrain.ground import Ground
from upright360.engine.terrain.network.config import OrientationConfig
from upright360.engine.terrain.network.fit import Attended, fit_pose
from upright360.engine.terrain.network.geometry import orientation_of, wrapped
from upright360.engine.terrain.network.inputs import Tiles, as_batch, in_a_square, panorama_grid
from upright360.engine.terrain.network.model import (
    CLASSES_DEG,
    OrientationNetwork,
    Output,
    circular_mean,
    voted_pose,
)
from upright360.engine.terrain.orientation import Orientation

_KIND = "terrain network"
_CANDIDATES = 8
_APART_DEG = 8.0
_FIRST_STAGE_SAY = 0.3
_LAST_LOOKS = torch.tensor([[0, 0, 0, 0], [0.04, 0.04, 0, 0], [-0.04, -0.04, 0, 0]])
"""Shifts in fields of view, so that the tile's cells fall differently each time."""


def save_network(path: Path, network: OrientationNetwork, training: dict[str, Any]) -> None:
    save_weights(path, _KIND, network, {"config": asdict(network.config), "training": training})


def load_network(path: Path) -> OrientationNetwork:
    def build(facts: dict[str, Any]) -> OrientationNetwork:
        require_plain_encoder(facts["config"]["encoder"])
        config: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in facts["config"].items()
        }
        return OrientationNetwork(OrientationConfig(**config))

    return load_weights(path, _KIND, build)


class Predictor:
    def __init__(self, path: Path, device: str) -> None:
        self._placed = Placed(load_network(path), choose_device(device))

    def __call__(self, photo: np.ndarray, ground: Ground) -> NetworkAnswer:
        return self._placed.run(lambda network, device: _predict(network, device, photo, ground))


@torch.inference_mode()
def _predict(
    network: OrientationNetwork, device: torch.device, photo: np.ndarray, ground: Ground
) -> NetworkAnswer:
    config = network.config
    grid = panorama_grid(config)
    panorama = as_batch(ground.relief(grid).shaded(), device)
    pixels = as_batch(in_a_square(photo, config.photo_px), device)
    encoded = network.encode(pixels)
    tiles = Tiles.cut(panorama, config, panorama.new_zeros(1))
    output = network(encoded, tiles)
    if config.zoom_px:
        poses = _zoom_in(network, pixels, panorama, tiles, output)
        first, second = (orientation_of(pose, *photo.shape[1::-1]) for pose in poses)
    else:
        first = _decode(output, tiles, config)
        near = Tiles.cut(panorama, config, panorama.new_tensor([first.heading_deg]), near=True)
        second = _decode(network(encoded, near), near, config, first.heading_deg)
    cells = (output.attention[0].exp() * output.importance[0, ..., None, None]).sum((0, 1))
    attention = cv2.resize((cells / cells.max()).cpu().numpy(), (grid.width, grid.height))
    return NetworkAnswer(second, first, attention, grid)


def _zoom_in(
    network: OrientationNetwork, pixels: Tensor, panorama: Tensor, tiles: Tiles, output: Output
) -> tuple[Tensor, Tensor]:
    """The first stage's pose, and the best of its likeliest few after a closer look at each."""
    config, importance = network.config, output.importance[0]
    wide, left, starts = Attended(output.attention[0], importance, tiles), output.logits[0], []
    for _ in range(_CANDIDATES):
        heading = left.argmax(1)
        starts.append(fit_pose(voted_pose(config, output, tiles, heading)[0], [wide])[0])
        beside = wrapped(CLASSES_DEG[0].to(left) - heading).abs() < _APART_DEG
        left = left.masked_fill(beside, -torch.inf)
    sides = network.encode(torch.cat([pixels, pixels.flip(3)])).split(1)

    def looks(poses: Tensor) -> list[Attended]:
        """The mean of the pairs as they are, and mirrored."""
        close = Tiles.zoomed(panorama, config, poses)
        plain, mirrored = (
            network.zoom(side.expand(len(poses), -1, -1, -1), each)[0]
            for side, each in zip(
                sides, (close, replace(close, pixels=close.pixels.flip(5))), strict=True
            )
        )
        attention = (plain + mirrored.flip(2, 4)) / 2
        return [Attended(attention[cut], importance, close, cut) for cut in range(len(poses))]

    faint = replace(wide, say=_FIRST_STAGE_SAY)
    fits = (
        fit_pose(start, [faint, look])
        for start, look in zip(starts, looks(torch.stack(starts)), strict=True)
    )
    best, _ = max(fits, key=lambda fit: fit[1])
    return starts[0], fit_pose(best, looks(best + _LAST_LOOKS.to(best) * best[3]))[0]


def _decode(
    output: Output, tiles: Tiles, config: OrientationConfig, near_deg: float | None = None
) -> Orientation:
    def angle(logits: Tensor, classes_deg: Tensor) -> float:
        beyond = (
            wrapped(classes_deg - classes_deg[logits.argmax()]).abs() > config.decode_within_deg
        )
        return float(circular_mean(logits.masked_fill(beyond, -torch.inf).softmax(0), classes_deg))

    heading, pitch, roll = (logits[0].cpu() for logits in output.logits)
    bearings = CLASSES_DEG[0] + float(tiles.left_deg)
    if near_deg is not None:
        outside = wrapped(bearings - near_deg).abs() > config.tile_deg / 2
        heading = heading.masked_fill(outside, -torch.inf)
    tilt = Tilt.from_angles(angle(pitch, CLASSES_DEG[1]), angle(roll, CLASSES_DEG[2]))
    return Orientation(angle(heading, bearings) % 360, tilt)
