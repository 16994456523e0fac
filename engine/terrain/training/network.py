"""Trains the orientation network on pairs made from elevation models, and on real photos."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from upright360.engine.errors import UprightError
from upright360.engine.nets.learning import Run, training_precision
from upright360.engine.sphere.projection import Crop, Equirect, Perspective
from upright360.engine.terrain.ground import Relief
from upright360.engine.terrain.network.config import NetworkConfig
from upright360.engine.terrain.network.inputs import Tiles, panorama_grid, photo_batch
from upright360.engine.terrain.network.model import (
    CLASSES_DEG,
    OrientationNetwork,
    Output,
    cell_angles,
    circular_mean,
    nearness,
    wrapped,
)
from upright360.engine.terrain.orientation import Orientation, bearing_and_elevation
from upright360.engine.terrain.training.posed import PosedSet
from upright360.engine.terrain.training.scenery import Scenery
from upright360.engine.terrain.training.synthetic import (
    NETWORK_FOV_DEG,
    Region,
    Rng,
    aim,
    photograph,
    random_camera,
)

_SECOND_STAGE_SHARE = 0.12
_REAL_SHARE = 0.25


@dataclass(frozen=True)
class Pairs:
    """Photos from one viewpoint, with tiles of its panorama."""

    photos: list[np.ndarray]
    truths: list[Orientation]
    tiles: Tiles


@dataclass(frozen=True)
class PairMaker:
    config: NetworkConfig
    regions: list[Region]
    scenery: Scenery | None = None
    real: PosedSet | None = None
    batch: int = 16
    weather: bool = True

    def draw(self, rng: Rng) -> Pairs:
        near = rng.random() < _SECOND_STAGE_SHARE
        if self.real and rng.random() < _REAL_SHARE:
            return self._real(self.real, near, rng)
        region = self.regions[rng.integers(len(self.regions))]
        eye, horizon = region.viewpoint(rng)
        grid = panorama_grid(self.config)
        panorama = region.ground.relief(grid, eye).shaded()
        relief = region.ground.relief(_photographed(self.config), eye)
        centre_deg, spread_deg = rng.uniform(0, 360), self.config.tile_deg / 2 if near else 180
        photos, truths = [], []
        for _ in range(self.batch):
            camera = random_camera(self.config.photo_px, NETWORK_FOV_DEG, rng)
            truths.append(
                aim(eye, horizon, camera, centre_deg + rng.uniform(-1, 1) * spread_deg, rng)
            )
            photos.append(self._shoot(relief, camera, truths[-1], rng))
        return Pairs(photos, truths, Tiles.cut(panorama, self.config, centre_deg, near=near))

    def _shoot(
        self, relief: Relief, camera: Perspective, pose: Orientation, rng: Rng
    ) -> np.ndarray:
        return photograph(relief, camera, pose, rng, self.scenery, weather=self.weather).pixels

    def _real(self, posed: PosedSet, near: bool, rng: Rng) -> Pairs:
        photo = posed.photos[rng.integers(len(posed.photos))]
        panorama = posed.dem.around(photo.position).relief(panorama_grid(self.config)).shaded()
        spread_deg = self.config.tile_deg / 2 if near else 180
        centre_deg = photo.truth.heading_deg + rng.uniform(-1, 1) * spread_deg
        pixels = cv2.convertScaleAbs(photo.pixels(), alpha=rng.uniform(0.75, 1.2))
        return Pairs(
            [pixels], [photo.truth], Tiles.cut(panorama, self.config, centre_deg, near=near)
        )


def _photographed(config: NetworkConfig) -> Equirect:
    """The band that synthetic photos are cut from, about as fine as they are."""
    width = config.photo_px * 10
    return Equirect(width, round(width * 0.26), Crop(0, 0.2, 1, 0.52))


def circular_huber(predicted_deg: Tensor, true_deg: Tensor, delta_deg: float = 3.0) -> Tensor:
    error = wrapped(predicted_deg - true_deg)
    return functional.huber_loss(error, torch.zeros_like(error), delta=delta_deg)


def pair_loss(output: Output, pairs: Pairs, config: NetworkConfig) -> tuple[Tensor, float]:
    """The loss, and the median error in heading."""
    truths = output.attention.new_tensor(
        [
            (truth.heading_deg - pairs.tiles.left_deg, truth.tilt.pitch_deg, truth.tilt.roll_deg)
            for truth in pairs.truths
        ]
    )
    loss = _attention_loss(output.attention, pairs, config)
    for logits, classes, true, share in zip(
        output.logits, CLASSES_DEG, truths.T, (1.0, 0.3, 0.3), strict=True
    ):
        # The mean of a flat distribution has no direction, so cross-entropy does the early work.
        target = functional.normalize(nearness(true, classes, 4.0), p=1)
        huber = circular_huber(circular_mean(logits.softmax(1), classes), true)
        loss = loss + share * functional.cross_entropy(logits, target) + 0.0003 * huber
    return loss, float(wrapped(output.logits[0].argmax(1) - truths[:, 0]).abs().median())


def _attention_loss(attention: Tensor, pairs: Pairs, config: NetworkConfig) -> Tensor:
    """Each cell of a photo should attend to the cell of the panorama that it shows."""
    side = attention.shape[1]
    angles, inside = [], []
    for photo, truth in zip(pairs.photos, pairs.truths, strict=True):
        height, width = photo.shape[:2]
        steps = ((np.arange(side) + 0.5) / side - 0.5) * max(height, width)
        camera = Perspective(width, height, truth.hfov_deg or 0)
        rays = camera.directions(steps + (width - 1) / 2, steps[:, None] + (height - 1) / 2)
        angles.append(np.degrees(bearing_and_elevation(rays @ truth.matrix.T)))
        inside.append((np.abs(steps) < width / 2) & (np.abs(steps)[:, None] < height / 2))
    bearing, elevation = attention.new_tensor(np.array(angles)).unbind(1)
    elevations, bearings, step = cell_angles(config, *attention.shape[3:])
    rows = nearness(elevation, elevations, step) * attention.new_tensor(np.array(inside))[..., None]
    columns = nearness(bearing - pairs.tiles.left_deg, bearings, step)
    target = rows[..., None] * columns[..., None, :]
    return -(target * attention).sum() / target.sum().clamp(min=1)


def train_network(
    maker: PairMaker, run: Run, steps: int, device: torch.device, *, pretrained: bool = True
) -> OrientationNetwork:
    torch.manual_seed(run.seed)
    try:
        network = OrientationNetwork(maker.config, pretrained)
    except OSError as error:
        raise UprightError(
            f"The weights of {maker.config.encoder} could not be downloaded; connect to the "
            "internet, or train from scratch."
        ) from error
    except (RuntimeError, LookupError, AssertionError) as error:
        raise UprightError(
            f"timm has no encoder {maker.config.encoder} with a feature map "
            f"{maker.config.encoder_stage}."
        ) from error
    network.to(device)
    encoder = [part for part in network.encoder.parameters() if part.requires_grad]
    rest = [part for name, part in network.named_parameters() if not name.startswith("encoder.")]
    groups = [{"params": encoder, "lr": 5e-4}, {"params": rest, "lr": 1e-3}]

    def step(_: int, rng: Rng) -> tuple[Tensor, float]:
        pairs = maker.draw(rng)
        with training_precision(device):
            output = network(photo_batch(pairs.photos, maker.config), pairs.tiles)
        return pair_loss(output, pairs, maker.config)

    run.optimise("network", network, torch.optim.AdamW(groups, fused=True), steps, step)
    return network
