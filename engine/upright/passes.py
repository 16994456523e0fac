"""The network's answer for one panorama: look, level, and look again until it settles."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch

from upright360.engine.errors import CancelCheck, stop_if
from upright360.engine.sphere.projection import Equirect
from upright360.engine.sphere.resample import resample
from upright360.engine.sphere.tilt import LEVEL, Tilt, heading_matrix
from upright360.engine.upright import cmmatrix
from upright360.engine.upright.config import COARSE_HEIGHT, INPUT_HEIGHT
from upright360.engine.upright.l2m import Coarse, Votes
from upright360.engine.upright.view import reduce_to, turned_view

Predict = Callable[[list[np.ndarray]], Coarse]
"""Runs the network on a batch of views, and returns tensors on the CPU."""

_MIRROR = np.diag([-1.0, 1.0, 1.0])
_OVER = np.diag([1.0, -1.0, -1.0])
_FIRST_LOOKS = [Tilt.from_angles(*angles).matrix for angles in ((0, 0), (0, 180), (80, 0), (0, 90))]
_ROUGH_ROUNDS, _FINE_ROUNDS = 5, 3
_ROUGH_SETTLED_DEG, _FINE_SETTLED_DEG = 3.0, 0.6
_FINAL_VIEWS = 6
_FAR_DEG = 45
_SURE = 6000  # information; rooms and streets give over twice this, forests a fraction
_SECTORS = 8
_UPRIGHT_ODDS = 1.6  # cameras are more often held upright, which settles a near tie
_CELLS = Equirect(2 * COARSE_HEIGHT, COARSE_HEIGHT)


@dataclass(frozen=True)
class Opinion:
    """What some views say together. Its 2×2 matrices are over the x and y of `frame`."""

    tilt: Tilt
    frame: np.ndarray
    """Takes directions in the picture that `tilt` levels to the source."""
    information: np.ndarray
    """How firmly the votes hold each axis, by their own weights."""
    sector_scatter: np.ndarray
    """How much the sides of the scene disagree, in square degrees."""
    view_scatter: np.ndarray
    """How much the views disagree with each other and with the pass before, in square degrees."""
    dissent: float
    """The share of the views' say that takes the picture for the other way up."""
    cmmatrix: np.ndarray
    vote_weights: np.ndarray


def settle(predict: Predict, image: np.ndarray, cancelled: CancelCheck | None = None) -> Opinion:
    """`image` is a whole sphere with its exposure normalised."""
    small = reduce_to(image, 2 * INPUT_HEIGHT)
    light = _brightest_way(small)

    def look(source: np.ndarray, looks: list[np.ndarray], height: int) -> Opinion:
        stop_if(cancelled)
        return _look(predict, source, looks, height, light)

    rough = look(small, _FIRST_LOOKS, INPUT_HEIGHT // 2)
    for _ in range(_ROUGH_ROUNDS):
        # Upside down can look settled too, so each round also tries the other way up.
        before, both_ways = rough.tilt, [rough.frame, rough.frame @ _OVER]
        rough = look(small, both_ways, INPUT_HEIGHT // 2)
        if rough.tilt.angle_to(before) < _ROUGH_SETTLED_DEG:
            break
    fine = look(image, _around(rough.frame, 2), INPUT_HEIGHT)
    if fine.tilt.angle_to(LEVEL) > _FAR_DEG:
        # A wall can pass for the floor at half size, so the picture as shot gets a second hearing.
        as_shot = look(image, _around(np.eye(3), 1), INPUT_HEIGHT)
        if np.trace(as_shot.information) > max(_SURE, 2 * np.trace(fine.information)):
            fine = as_shot
    for _ in range(_FINE_ROUNDS):
        before, fine = fine.tilt, look(image, _around(fine.frame, _FINAL_VIEWS), INPUT_HEIGHT)
        if fine.tilt.angle_to(before) < _FINE_SETTLED_DEG:
            break
    return replace(fine, dissent=rough.dissent)


def _around(frame: np.ndarray, count: int) -> list[np.ndarray]:
    """Headings in odd steps, so that the feature cells fall differently; every other mirrored."""
    looks = [frame @ heading_matrix(index * (360 / count + 3.7)) for index in range(count)]
    return [look @ _MIRROR if index % 2 else look for index, look in enumerate(looks)]


def _brightest_way(image: np.ndarray) -> np.ndarray:
    rays = _CELLS.all_directions()
    brightness = reduce_to(image, _CELLS.width).mean(2) * np.hypot(rays[..., 0], rays[..., 1])
    return np.einsum("hw,hwi->i", brightness, rays)


def _facing(tilt: Tilt, light: np.ndarray) -> np.ndarray:
    """The level frame that faces the light: one scene gives the same views however it was shot."""
    x, y, _ = tilt.matrix @ light
    return tilt.matrix.T @ heading_matrix(math.degrees(math.atan2(x, y)))


def _look(
    predict: Predict, image: np.ndarray, looks: list[np.ndarray], height: int, light: np.ndarray
) -> Opinion:
    views = [turned_view(image, look, height) for look in looks]
    coarse, turns = predict(views), np.stack(looks)
    ups = np.einsum("bij,bj->bi", turns, cmmatrix.fit_up(coarse.matrix).numpy())
    votes = coarse.votes
    # A view whose votes are all unsure, as when it cannot tell up from down, counts for less.
    say = np.ones(len(ups)) if votes is None else votes.weights.sum((1, 2, 3)).numpy()
    say = say * _UPRIGHT_ODDS ** ups[:, 2]
    tilt = Tilt.from_vector(say @ ups)
    frame = _facing(tilt, light)
    misses = np.degrees((np.vstack([ups, turns[0, :, 2]]) @ frame)[:, :2])
    view_scatter = misses.T @ misses / len(misses)
    to_first_view = turns[0].T @ tilt.matrix.T
    if votes is None:
        information, sector_scatter = np.eye(2), np.zeros((2, 2))
        # This matrix need not be a rotation, so it is turned back cell by cell.
        cells = cmmatrix.to_3d(coarse.matrix)[0].permute(1, 2, 0).numpy() @ turns[0].T
        x, y, _ = to_first_view[:, 1]
        turned = resample(cells, heading_matrix(math.degrees(math.atan2(x, y))))
        matrix = (turned / np.linalg.norm(turned, axis=2, keepdims=True)).transpose(2, 0, 1)
        weights = np.ones((_CELLS.height, _CELLS.width))
    else:
        counted = votes.weights.numpy() * _texture(views, votes.weights.shape[2])[:, None]
        information, sector_scatter = _agreement(votes, counted, frame.T @ turns)
        matrix = cmmatrix.from_up(torch.tensor([tilt.up]), COARSE_HEIGHT)[0].numpy()
        weights = resample(counted[0].sum(0), to_first_view, _CELLS, interpolation="linear")
    return Opinion(
        tilt,
        frame,
        information,
        sector_scatter,
        view_scatter,
        float(say @ (ups @ tilt.vector < 0) / say.sum()),
        matrix.astype(np.float32),
        weights / weights.sum(),
    )


def _texture(views: list[np.ndarray], rows: int) -> np.ndarray:
    """From 0 to 1 for each cell. A blank one knows nothing, however sure its vote sounds."""
    amounts = []
    for view in views:
        grey = cv2.cvtColor(view, cv2.COLOR_RGB2GRAY).astype(np.float32)
        fine, broad = (
            reduce_to(np.square(image - cv2.blur(image, (5, 5))), 2 * rows)
            for image in (grey, reduce_to(grey, 8 * rows))
        )
        amounts.append(broad - 0.25 * fine)  # noise fades when it is averaged; a scene does not
    variance = np.stack(amounts).clip(0)
    return (variance / (variance + 4)) ** 2 + 1e-6


def _agreement(
    votes: Votes, weights: np.ndarray, turns: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The votes' information, and the scatter of their pull from one sector to the next."""
    axes = np.einsum("bij,ajhw->baihw", turns, votes.frames.numpy())
    across, weights = axes[:, :, :2], weights / weights[0, 0].size / len(weights)
    information = np.einsum("baihw,bajhw->ij", across * weights[:, :, None], across)
    misses = np.degrees(votes.local_up.numpy() - axes[:, :, 2])
    pulls = np.einsum("bahw,baihw->biw", weights * misses, across)
    pulls = np.linalg.solve(information, pulls.reshape(len(pulls), 2, _SECTORS, -1).sum(3))
    return information, np.einsum("bis,bjs->ij", pulls, pulls) * len(pulls)
