"""One training sample: a panorama at a random tilt, disguised."""

import math
from functools import cache
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
import torch
from PIL import Image
from torch import Tensor

from upright360.engine.sphere.projection import Equirect
from upright360.engine.sphere.tilt import Tilt, heading_matrix
from upright360.engine.upright.training.panoramas import Panorama, draw
from upright360.engine.upright.view import SPHERE_WIDTH, halved_to, normalise_exposure, turned_view

Tilts = Literal["uniform", "any", "small"]


def random_tilt(rng: np.random.Generator, tilts: Tilts) -> Tilt:
    """`uniform` is the paper's ±90°; `any` adds upside-down and small tilts to it."""
    if tilts == "small":
        return Tilt.from_angles(*rng.normal(0, rng.choice([0.8, 2, 4]), 2))
    if tilts == "any":
        if rng.random() < 0.5:
            # Level and upside down look most alike, so both are shown often.
            pitch, roll = rng.normal(0, rng.choice([3, 12]), 2)
            return Tilt.from_angles(pitch, roll + 180 * rng.integers(2))
        if rng.random() < 0.7:
            return Tilt.from_vector(rng.normal(size=3))
    return Tilt.from_angles(*rng.uniform(-90, 90, 2))


def tilted_sample(
    rng: np.random.Generator,
    image: np.ndarray,
    lean: Tilt,
    tilt: Tilt,
    grid: Equirect,
    disguise: bool,
) -> np.ndarray:
    """`image`, whose own small tilt is `lean`, as a camera at `tilt` would have seen it."""
    # A taller or flatter world has the same verticals and horizon, but is not the scene to learn
    # by heart.
    stretch = np.diag([rng.choice([-1, 1]), 1, np.exp(rng.uniform(-0.3, 0.3) * disguise)])
    matrix = lean.matrix.T @ stretch @ heading_matrix(rng.uniform(0, 360)) @ tilt.matrix
    view = turned_view(image, matrix, grid)
    if not disguise:
        return normalise_exposure(view)
    view = disguised(rng, _relight(rng, view, grid, tilt))
    _paint_caps(rng, view, grid, tilt)
    return view


def open_image(path: Path) -> np.ndarray:
    """One of the training's own copies."""
    with Image.open(path) as image:
        return np.asarray(image)


def tilted_batch(
    rng: np.random.Generator,
    data: list[Panorama],
    pictures: int,
    views: int,
    grid: Equirect,
    tilts: Tilts,
) -> tuple[Tensor, Tensor, Tensor]:
    """Disguised 8-bit images, channels last; the true up of each; and its label's error."""
    images, ups, labels_deg = [], [], []
    for one in draw(rng, data, pictures):
        image = halved_to(open_image(one.path), SPHERE_WIDTH)
        for tilt in [random_tilt(rng, tilts) for _ in range(views)]:
            images.append(tilted_sample(rng, image, one.tilt, tilt, grid, True))
            ups.append(tilt.up)
            labels_deg.append(one.label_deg)
    batch = torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2)
    return batch, torch.tensor(ups), torch.tensor(labels_deg)


def disguised(rng: np.random.Generator, view: np.ndarray, negatives: bool = True) -> np.ndarray:
    return _recolour(rng, _degrade(rng, view), negatives)


def _relight(rng: np.random.Generator, view: np.ndarray, grid: Equirect, tilt: Tilt) -> np.ndarray:
    """Snow, a studio's white floor, a black sky, and less often the reverse of each.

    Otherwise the bright half would always be the top. The paint's rim is not quite level.
    """
    for chance, white in ((0.3, True), (0.15, False)):
        if rng.random() > chance * grid.crop.height**0.7:
            continue
        side = (-1 if white else 1) * rng.choice([1, -1], p=[0.8, 0.2])
        axis = Tilt.from_vector(side * tilt.vector + rng.normal(0, 0.04, 3)).vector
        height = (axis.astype(np.float32) @ _directions(grid)).reshape(view.shape[:2])
        rim, softness = rng.uniform(-0.03, 0.3) * rng.random(), math.exp(rng.uniform(-5, -1.2))
        amount = ((height - rim) / softness).clip(0, 1)
        kept = rng.uniform(0, 0.55) ** 1.3
        grey = np.full((3, 3), kept / 3) if white and rng.random() < 0.7 else kept * np.eye(3)
        lift = (rng.uniform(195, 255) - 130 * kept + rng.normal(0, 4, 3)) if white else np.ones(3)
        view = cv2.blendLinear(view, cv2.transform(view, np.c_[grey, lift]), 1 - amount, amount)
    return view


def _degrade(rng: np.random.Generator, view: np.ndarray) -> np.ndarray:
    """Blur, sharpening, haze, darkness, noise and JPEG blocks."""
    if rng.random() < 0.15:
        view = cv2.GaussianBlur(view, (0, 0), rng.uniform(0.4, 0.9))
    elif rng.random() < 0.15:
        amount = rng.uniform(0.3, 1.2)
        view = cv2.addWeighted(view, 1 + amount, cv2.GaussianBlur(view, (0, 0), 0.8), -amount, 0)
    if rng.random() < 0.08:
        contrast = rng.uniform(0.1, 0.7)
        view = cv2.convertScaleAbs(
            view, alpha=contrast, beta=(1 - contrast) * rng.uniform(120, 230)
        )
    if rng.random() < 0.15:
        view = cv2.convertScaleAbs(view, alpha=rng.uniform(0.15, 0.6))
    if rng.random() < 0.6:
        reach = int(rng.integers(1, 5))
        noise = rng.integers(-reach, reach + 1, view.shape, dtype=np.int8)
        view = cv2.add(view, noise, dtype=cv2.CV_8U)
    if rng.random() < 0.25:
        encoded = cv2.imencode(".jpg", view, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 95))])
        view = np.asarray(cv2.imdecode(encoded[1], cv2.IMREAD_COLOR))
    return view


def _recolour(rng: np.random.Generator, view: np.ndarray, negatives: bool) -> np.ndarray:
    saturation = 0.0 if rng.random() < 0.07 else rng.uniform(0.5, 1.4)
    colour = saturation * np.eye(3) + (1 - saturation) / 3 + rng.normal(0, 0.04, (3, 3))
    curve = (np.arange(256) / 255) ** np.exp(rng.normal(0, 0.2)) * rng.uniform(215, 280)
    view = normalise_exposure(cv2.transform(view, colour))
    if negatives and rng.random() < 0.05:
        # A negative has a dark top and a bright floor, like a studio or a snowy night.
        negative = 255 - 2 * view.mean(2, np.float32, keepdims=True) + view
        view = normalise_exposure(negative.clip(0, 255).astype(np.uint8))
    return cv2.LUT(view, curve.clip(0, 255).astype(np.uint8))


@cache
def _directions(grid: Equirect) -> np.ndarray:
    return np.ascontiguousarray(grid.all_directions().reshape(-1, 3).T, np.float32)


def _paint_caps(rng: np.random.Generator, view: np.ndarray, grid: Equirect, tilt: Tilt) -> None:
    """Logos, missing sky and missing ground, none of them centred on true up.

    A tripod marks the camera's nadir in a real tilted shot but true down in a synthetic one.
    """

    def near(axis: np.ndarray, spread_deg: float) -> np.ndarray:
        return Tilt.from_vector(axis + rng.normal(0, np.radians(spread_deg), 3)).vector

    def paint(axis: np.ndarray, radius_deg: float, logo: bool) -> None:
        closeness = (axis.astype(np.float32) @ _directions(grid)).reshape(view.shape[:2])
        for ring in (1.0, 0.75, 0.4)[: rng.integers(1, 4) if logo else 1]:
            inside = (closeness > math.cos(math.radians(radius_deg * ring))).view(np.uint8)
            colour = rng.uniform(0, 255, 3) * logo
            cv2.add(np.zeros_like(view), colour, view, inside)

    if rng.random() < 0.55:
        paint(near(-tilt.vector, 6), rng.uniform(15, 35), rng.random() < 0.7)
    if rng.random() < 0.3:
        paint(near(tilt.vector, 6), rng.uniform(15, 35), rng.random() < 0.7)
    if rng.random() < 0.2:
        paint(near(np.array([0, 0, -1.0]), 8), rng.uniform(8, 28), True)
    if rng.random() < 0.17:
        axis = near(tilt.vector, 6) * rng.choice([-1, 1])
        paint(axis, rng.triangular(10, 55, 68), False)
        if rng.random() < 0.75:
            paint(-axis, rng.triangular(10, 55, 68), False)
    for _ in range(rng.poisson(0.4)):
        paint(near(np.zeros(3), 1), rng.uniform(15, 60), rng.random() < 0.5)
