"""Trains the edge weights: first on synthetic views, then on those and real photos together."""

from __future__ import annotations

import copy
import itertools
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from upright360.engine.nets.learning import Run
from upright360.engine.sphere.projection import Equirect, Perspective, Projection
from upright360.engine.terrain.dem import Dem
from upright360.engine.terrain.orientation import Orientation, bearing_and_elevation
from upright360.engine.terrain.skyline.edges import Edges, find_edges
from upright360.engine.terrain.skyline.evidence import PHOTO_PX, working_size
from upright360.engine.terrain.skyline.weights import EdgeWeights
from upright360.engine.terrain.training.posed import PosedPhoto
from upright360.engine.terrain.training.scenery import Scenery
from upright360.engine.terrain.training.synthetic import (
    Region,
    Rng,
    aim,
    before_clouds,
    photograph,
    random_camera,
)

OTHER, SKYLINE, RIDGE, UNSURE = 0, 1, 2, -1
_HIDDEN_WIDTHS = 96, 48
_BATCH = 1024


@dataclass(frozen=True)
class Examples:
    """A sample of edges. Each one stands for `counts` like it, so that chances stay true."""

    features: np.ndarray
    labels: np.ndarray
    counts: np.ndarray

    @classmethod
    def sample(cls, edges: Edges, labels: np.ndarray, others: int, rng: Rng) -> Examples:
        # Edges with something smooth above them are the ones that can be taken for a skyline.
        need = 1 / np.clip(edges.roughness_above, 5, 50)
        chance = np.minimum(others * need / max(need[labels == OTHER].sum(), 1), 1)
        chance = np.select([labels == OTHER, labels == UNSURE], [chance, 0], 1)
        kept = rng.random(len(labels)) < chance
        return cls(edges.features[kept].astype(np.float16), labels[kept], 1 / chance[kept])

    @classmethod
    def join(cls, parts: list[Examples]) -> Examples:
        return cls(*map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True)))

    def loss(self, model: nn.Module, rng: Rng) -> Tensor:
        rows = rng.integers(len(self.labels), size=_BATCH)
        logits = model(torch.from_numpy(self.features[rows]).float())
        losses = nn.functional.cross_entropy(
            logits, torch.from_numpy(self.labels[rows]), reduction="none"
        )
        return (losses * torch.from_numpy(self.counts[rows])).mean()


def synthetic_examples(region: Region, scenery: Scenery | None, rng: Rng) -> Examples:
    eye, horizon = region.viewpoint(rng)
    lens = random_camera(PHOTO_PX, (12, 90), rng)
    pose = aim(eye, horizon, lens, rng.uniform(0, 360), rng)
    camera: Projection = Equirect(1024, 512) if rng.random() < 0.04 else lens
    shot = photograph(region.ground.relief_for(camera, pose), camera, pose, rng, scenery)
    if rng.random() < 0.5:
        shot = before_clouds(shot, rng)
    pixels = cv2.GaussianBlur(shot.pixels, (3, 3), rng.uniform(0.2, 0.8))
    edges = find_edges(_compressed(pixels, rng))
    near = np.ones((5, 5))
    nearest, farthest = cv2.erode(shot.distance_m, near), cv2.dilate(shot.distance_m, near)
    is_skyline = (nearest == 0) & (farthest > 0)
    labels = np.select([is_skyline, farthest > 1.4 * nearest], [SKYLINE, RIDGE], OTHER)
    labels[cv2.dilate(shot.hidden.astype(np.uint8), near) > 0] = OTHER
    at = np.rint(edges.y).astype(int), np.rint(edges.x).astype(int)
    return Examples.sample(edges, labels[at], 1500, rng)


def real_examples(photo: PosedPhoto, dem: Dem, judge: EdgeWeights, rng: Rng) -> Examples:
    """From the photo as it is, and from copies that are mirrored and recoloured."""
    image, crests = working_size(photo.pixels()), dem.around(photo.position).horizon().crests
    parts = []
    for copy_number in range(4):
        is_mirrored = copy_number % 2 == 1
        changed = _recoloured(image, rng) if copy_number else image
        edges = find_edges(cv2.flip(changed, 1) if is_mirrored else changed)
        labels = _labels(edges, image, is_mirrored, photo.truth, crests, judge)
        parts.append(Examples.sample(edges, labels, 3000, rng))
    return Examples.join(parts)


def _labels(
    edges: Edges,
    image: np.ndarray,
    is_mirrored: bool,
    truth: Orientation,
    crests: np.ndarray,
    judge: EdgeWeights,
) -> np.ndarray:
    """A known pose places each crest only to within some pixels. In each column of that band,
    the edge that `judge` likes best is taken for the crest."""
    camera = Perspective(image.shape[1], image.shape[0], truth.hfov_deg or 0)
    x = camera.width - 1 - edges.x if is_mirrored else edges.x
    bearing, elevation = bearing_and_elevation(camera.directions(x, edges.y) @ truth.matrix.T)
    height, slope, distance = crests[np.rint(bearing / np.pi / 2 * len(crests)).astype(int)].T
    off = (
        np.abs(elevation - height)
        / np.hypot(1, slope)
        / np.hypot(3 / camera.focal_px, 20 / distance)
    )
    rise = edges.angle_rad * (1 if is_mirrored else -1) - np.radians(truth.tilt.roll_deg)
    match = np.nan_to_num(np.exp(-(off**2) / 2 - 2 * np.sin(rise - np.arctan(slope)) ** 2))
    chances, columns = judge(edges.features), np.rint(x).astype(int)
    labels = np.full(len(x), OTHER)
    for label, fits, liking in (
        (RIDGE, match[1:].max(axis=0), chances.sum(axis=1) + edges.strength / 100),
        (SKYLINE, match[0], chances @ [1, 0.5] + 0.003),
    ):
        merit, best = fits * liking, np.zeros(camera.width)
        np.maximum.at(best, columns, merit)
        is_best = merit > 0.5 * best[columns]
        labels[is_best & (fits > 0.1)] = UNSURE
        labels[is_best & (fits > 0.3) & (liking > (0.01 if label == SKYLINE else 0.06))] = label
    return labels


def _recoloured(image: np.ndarray, rng: Rng) -> np.ndarray:
    colour = image.astype(np.float32) / 255
    grey = colour.mean(axis=2, keepdims=True)
    colour = np.clip(grey + (colour - grey) * rng.uniform(0.1, 1.2), 0, 1) ** rng.uniform(0.7, 1.4)
    colour = colour * rng.uniform(0.7, 1.15) * rng.uniform(0.9, 1.1, 3)
    return _compressed(np.clip(colour * 255, 0, 255).astype(np.uint8), rng)


def _compressed(image: np.ndarray, rng: Rng) -> np.ndarray:
    _, data = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(85, 101))])
    return np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR))


def learn(
    run: Run, stage: str, sources: list[Examples], steps: int, start: nn.Sequential | None = None
) -> nn.Sequential:
    """Each source counts equally, however many edges it holds."""
    torch.manual_seed(run.seed)
    widths = sources[0].features.shape[1], *_HIDDEN_WIDTHS, 3
    layers = [part for pair in itertools.pairwise(widths) for part in (nn.Linear(*pair), nn.ReLU())]
    model = copy.deepcopy(start) if start else nn.Sequential(*layers[:-1])

    def step(_: int, rng: Rng) -> tuple[Tensor, float]:
        loss = torch.stack([source.loss(model, rng) for source in sources]).mean()
        return loss, loss.item()

    optimiser = torch.optim.AdamW(model.parameters(), 4e-3, weight_decay=0.05, fused=True)
    run.optimise(stage, model, optimiser, steps, step)
    return model


def as_weights(model: nn.Sequential) -> EdgeWeights:
    linear = [layer for layer in model if isinstance(layer, nn.Linear)]
    return EdgeWeights(tuple((p.weight.detach().numpy(), p.bias.detach().numpy()) for p in linear))
