"""Trains the orientation network on pairs made from elevation models, and on real photos."""

from __future__ import annotations

import zlib
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from upright360.engine.errors import UprightError
from upright360.engine.nets.learning import Run, training_precision
from upright360.engine.terrain.network.config import OrientationConfig
from upright360.engine.terrain.network.geometry import (
    in_square,
    nearness,
    sight_lines,
    square,
    wrapped,
)
from upright360.engine.terrain.network.inputs import Tiles, as_batch, panorama_grid
from upright360.engine.terrain.network.model import (
    CLASSES_DEG,
    OrientationNetwork,
    Output,
    circular_mean,
    voted_pitches,
    voted_pose,
)
from upright360.engine.terrain.network.predict import save_network
from upright360.engine.terrain.training import version_1
from upright360.engine.terrain.training.lessons import Lessons, RealPair
from upright360.engine.terrain.training.studio import Shoot, Studio
from upright360.engine.terrain.training.synthetic import Rng
from upright360.engine.terrain.training.viewpoints import Viewpoints

_REAL_SHARE = 0.03
_ZOOMED_ONE_IN = 2
_DECOY_SHARE = 0.35
_BESIDE_THE_LAND = 0.2
"""What a cell of sky or foreground counts in the attention's loss, against one of terrain."""


@dataclass(frozen=True)
class Pairs:
    """Consecutive photos share a panorama."""

    photos: Tensor
    weights: Tensor
    """(photos, 1, y, x): how much each pixel can tell."""
    poses: Tensor
    panoramas: Tensor


@dataclass(frozen=True)
class Teaching:
    steps: int
    viewpoints: int = 1
    """For each step."""
    batch: int = 16
    """Photos from each viewpoint."""
    weather: bool = True


class PairMaker:
    def __init__(
        self,
        config: OrientationConfig,
        lessons: Lessons,
        teaching: Teaching,
        seed: int,
        device: torch.device,
    ) -> None:
        self._config, self._teaching, self._device = config, teaching, device
        self._viewpoints = Viewpoints(lessons.regions, config, seed, device)
        self._studio = Studio(lessons.scenery, device)
        self._real = [self._placed(pair) for pair in lessons.real]

    def close(self) -> None:
        self._viewpoints.close()

    def draw(self, step: int, rng: Rng) -> Pairs:
        config, teaching = self._config, self._teaching
        views = self._viewpoints.draw(step, teaching.viewpoints, rng)
        aims = zip(*(view.aim(config, teaching.batch, rng) for view in views), strict=True)
        poses, shapes = (self._tensor(np.concatenate(parts)) for parts in aims)
        shoot = Shoot(self._studio, config, poses, int(rng.integers(2**62)))
        maps = torch.stack([view.maps for view in views]).float()
        photos, shown = shoot.weathered(maps) if teaching.weather else shoot.plain(maps)
        panoramas = torch.stack([view.shaded for view in views]) / 255
        if self._real and rng.random() < _REAL_SHARE * teaching.viewpoints:
            first = slice(teaching.batch)
            photos[first], poses[first], panoramas[0] = self._crops(rng)
            shown[first] = photos[first].amax(1, keepdim=True) > 0
            photos[first] = shoot.developed(photos)[first]
        x, y = square(config.photo_px, self._device)
        width, height = shapes.T[..., None, None, None]
        frame = (x.abs() < width) & (y.abs() < height)
        return Pairs(photos * frame, (shown + _BESIDE_THE_LAND) * frame, poses, panoramas)

    def _placed(self, pair: RealPair) -> tuple[Tensor, np.ndarray, Tensor]:
        grid = panorama_grid(self._config)
        top, height = (round(len(pair.panorama) * s) for s in (grid.crop.top, grid.crop.height))
        band = cv2.resize(pair.panorama[top : top + height], (grid.width, grid.height))
        return as_batch(pair.photo, self._device), np.array(pair.pose), as_batch(band, self._device)

    def _crops(self, rng: Rng) -> tuple[Tensor, Tensor, Tensor]:
        """Longer lenses pointed into one real photo, with their poses and the panorama."""
        (photo, pose, panorama), count = (
            self._real[rng.integers(len(self._real))],
            self._teaching.batch,
        )
        if rng.random() < 0.5:
            photo, pose, panorama = photo.flip(3), pose * (-1, 1, -1, 1), panorama.flip(3)
        share = rng.uniform(0.45, 1, (count, 1))
        turns = rng.uniform(-1, 1, (count, 4)) * (
            (1 - share) * pose[3] * (0.4, 0.12, 0, 0) + (0, 0, 4, 0)
        )
        poses = self._tensor((pose + turns) * share ** np.array([0, 0, 0, 1]))
        places = in_square(self._tensor(pose[None]), *sight_lines(poses, self._config.photo_px))
        crops = functional.grid_sample(photo.expand(count, -1, -1, -1), places, align_corners=False)
        return crops, poses, panorama[0]

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).float().to(self._device, non_blocking=True)


def circular_huber(predicted_deg: Tensor, true_deg: Tensor, delta_deg: float = 3.0) -> Tensor:
    error = wrapped(predicted_deg - true_deg)
    return functional.huber_loss(error, torch.zeros_like(error), delta=delta_deg)


def _pose_loss(output: Output, tiles: Tiles, poses: Tensor, config: OrientationConfig) -> Tensor:
    headings = poses[:, 0] - tiles.left_deg.repeat_interleave(len(poses) // len(tiles.left_deg))
    loss, targets = poses.new_zeros(()), []
    for logits, classes, true, share in zip(
        output.logits, CLASSES_DEG, (headings, *poses.T[1:3]), (1.0, 0.3, 0.3), strict=True
    ):
        # The mean of a flat distribution has no direction, so cross-entropy does the early work.
        classes = classes.to(poses.device, non_blocking=True)
        targets.append(functional.normalize(nearness(true, classes, 3.0), p=1))
        huber = circular_huber(circular_mean(logits.softmax(1), classes), true)
        loss = loss + share * functional.cross_entropy(logits, targets[-1]) + 0.0003 * huber
    if output.votes is not None:
        fovs = torch.tensor(config.voted_fovs_deg).to(poses, non_blocking=True)
        lens = (-(((poses[:, 3:] / fovs).log() / 0.15) ** 2)).softmax(1)
        pitch = nearness(
            poses[:, 1], voted_pitches(config, poses.device), config.voted_pitch_step_deg
        )
        chances = output.votes.flatten(1).log_softmax(1).view_as(output.votes)
        target = lens[..., None, None] * pitch[:, None, :, None] * targets[0][:, None, None]
        loss = loss - 0.5 * (chances * target).sum() / len(poses)
    return loss


def _attention_loss(
    attention: Tensor, tiles: Tiles, poses: Tensor, weights: Tensor, elsewhere: Tensor | None = None
) -> Tensor:
    """Each cell of a photo should attend to the cell of the panorama that it shows."""
    side, each = attention.shape[1], len(poses) // len(tiles.left_deg)
    bearing, elevation = sight_lines(poses, side)
    elevations, bearings, step = (
        part.repeat_interleave(each, 0)[:, None, None] for part in tiles.cells(*attention.shape[3:])
    )
    rows, columns = nearness(elevation, elevations, step), nearness(bearing, bearings, step)
    gain = (attention * rows[..., None] * columns[..., None, :]).sum((3, 4))
    if elsewhere is not None:
        gain = gain + elsewhere * (1 - rows.sum(3) * columns.sum(3))
    weights = functional.adaptive_avg_pool2d(weights, side)[:, 0]
    return -(gain * weights).sum() / weights.sum()


def _loss(network: OrientationNetwork, pairs: Pairs, rng: Rng) -> tuple[Tensor, Tensor]:
    """The loss of both stages, and the first one's median error in heading."""
    config, poses, device = network.config, pairs.poses, pairs.poses.device
    generator = torch.Generator(device).manual_seed(int(rng.integers(2**62)))
    luck = torch.rand(len(poses), 6, device=device, generator=generator) * 2 - 1
    tiles = Tiles.cut(pairs.panoramas, config, luck[: len(pairs.panoramas), 5] * 180)
    with training_precision(device):
        encoded = network.encode(pairs.photos)
        output = network(encoded, tiles)
    loss = _pose_loss(output, tiles, poses, config)
    loss = loss + _attention_loss(output.attention, tiles, poses, pairs.weights)
    bearings = torch.arange(360.0, device=device) + tiles.left_deg[:, None]
    off = wrapped(bearings.repeat_interleave(len(poses) // len(bearings), 0) - poses[:, :1]).abs()
    error = off.gather(1, output.logits[0].argmax(1, keepdim=True)).median()

    if not config.zoom_px:
        some = slice(None, None, len(poses) // len(pairs.panoramas))
        centres = poses[some, 0] + luck[some, 0] * config.tile_deg / 2
        near = Tiles.cut(pairs.panoramas, config, centres, near=True)
        with training_precision(device):
            output = network(encoded[some], near)
        again = _attention_loss(output.attention, near, poses[some], pairs.weights[some])
        return loss + 0.12 * (again + _pose_loss(output, near, poses[some], config)), error
    # The second stage also learns to refuse the first one's likeliest mistake.
    mistakes = output.logits[0].masked_fill(off < poses[:, 3:] / 2, -torch.inf).argmax(1)
    guesses = poses + luck[:, :4] * poses[:, 3:] * 0.14 * (1 + luck[:, 5:].relu())
    is_decoy = luck[:, 4:5].abs() < _DECOY_SHARE
    guesses = torch.where(is_decoy, voted_pose(config, output, tiles, mistakes), guesses)
    some = slice(None, None, _ZOOMED_ONE_IN)
    close = Tiles.zoomed(pairs.panoramas, config, guesses[some])
    with training_precision(device):
        attention, elsewhere = network.zoom(encoded[some], close.pixels.flatten(0, 2))
    return loss + _attention_loss(
        attention, close, poses[some], pairs.weights[some], elsewhere
    ), error


def fresh_network(config: OrientationConfig, seed: int, *, pretrained: bool) -> OrientationNetwork:
    torch.manual_seed(seed)
    try:
        return OrientationNetwork(config, pretrained)
    except OSError as error:
        raise UprightError(
            f"The weights of {config.encoder} could not be downloaded; connect to the "
            "internet, or train from scratch."
        ) from error
    except (RuntimeError, LookupError, AssertionError) as error:
        raise UprightError(
            f"timm has no encoder {config.encoder} with a feature map {config.encoder_stage}."
        ) from error


def train_network(
    network: OrientationNetwork,
    lessons: Lessons,
    teaching: Teaching,
    output: Path,
    seed: int,
    device: torch.device,
) -> None:
    """Checkpoints go beside `output`, and a second call resumes from them."""
    facts = asdict(teaching) | {
        "seed": seed,
        "regions": [region.name for region in lessons.regions],
        "photos": [pair.name for pair in lessons.real],
        "scenery": lessons.scenery is not None,
    }
    start = zlib.crc32(b"".join(part.detach().numpy().tobytes() for part in network.parameters()))
    plan = facts | {"config": repr(network.config), "start": start}
    run = Run.beside(output, seed, version_1.plan_if_same(output, facts, network.config) or plan)
    network.to(device)
    encoder = [part for part in network.encoder.parameters() if part.requires_grad]
    rest = [part for name, part in network.named_parameters() if not name.startswith("encoder.")]
    # A transformer forgets what it knew at the rate that suits convolutions.
    rate = 5e-5 if network.config.encoder.startswith("vit") else 5e-4
    groups = [{"params": encoder, "lr": rate}, {"params": rest, "lr": 8e-4}]
    with closing(PairMaker(network.config, lessons, teaching, run.seed, device)) as maker:

        def step(number: int, rng: Rng) -> tuple[Tensor, float]:
            loss, error = _loss(network, maker.draw(number, rng), rng)
            return loss, float(error)

        optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
        run.optimise("network", network, optimiser, teaching.steps, step)
    save_network(output, network, facts)
