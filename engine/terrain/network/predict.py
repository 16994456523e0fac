"""Runs the network in its two stages."""

from __future__ import annotations

from dataclasses import asdict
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
from upright360.engine.terrain.network.geometry import orientation_of, wrapped
from upright360.engine.terrain.network.inputs import Tiles, as_batch, in_a_square, panorama_grid
from upright360.engine.terrain.network.model import (
    CLASSES_DEG,
    OrientationNetwork,
    Output,
    circular_mean,
)
from upright360.engine.terrain.network.second_stage import best_of_first, sharpened
from upright360.engine.terrain.orientation import Orientation

_KIND = "terrain network"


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
        start, best = best_of_first(network, pixels, panorama, tiles, output)
        poses = start, sharpened(network, photo, ground, best, output.importance[0])
        first, second = (orientation_of(pose, *photo.shape[1::-1]) for pose in poses)
    else:
        first = _decode(output, tiles, config)
        near = Tiles.cut(panorama, config, panorama.new_tensor([first.heading_deg]), near=True)
        second = _decode(network(encoded, near), near, config, first.heading_deg)
    cells = (output.attention[0].exp() * output.importance[0, ..., None, None]).sum((0, 1))
    attention = cv2.resize((cells / cells.max()).cpu().numpy(), (grid.width, grid.height))
    return NetworkAnswer(second, first, attention, grid)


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
