"""Finds the piece of floor that best continues the floor around a tripod.

Seen from above, one piece of a floor is another one shifted. So the search is a correlation in
that view, and its result is one homography on directions, which any layer of the picture can use.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from upright360.engine.finish.blend import blurred, radii_px, widened
from upright360.engine.finish.decal import Look
from upright360.engine.finish.ground import (
    COARSE_PX,
    NEVER,
    RIM,
    Ground,
    Piece,
    averaged,
    brightness,
    correlation,
    local_mean,
    logs,
)
from upright360.engine.finish.quilt import quilt
from upright360.engine.sphere.projection import Perspective

CORE = 0.88
"""The share of a patch's radius that is always replaced. The join runs outside it."""


_FINE_PX = 96  # a patch's radius in the alignment


_CANDIDATES = 4
_LARGEST_QUILT_DEG = 60  # a larger one's wedges would come from near the horizon
_SPOKES = 360


@dataclass(frozen=True, eq=False)
class Clone:
    homography: np.ndarray
    """Takes a direction in the patch to the one to copy, both in the source's frame."""
    join: np.ndarray
    """The radius at which the copy takes over, as a share of the patch's, once round."""
    pieces: tuple[Piece, ...]
    """They go over the copy, in this order."""
    is_quilt: bool = False
    """The pieces cover it all, so `homography` only says where a single copy would come from."""

    def source_of(self, centre: np.ndarray) -> np.ndarray:
        direction = self.homography @ centre
        return direction / np.linalg.norm(direction)


def find_clone(
    look: Look, frame: np.ndarray, size_deg: float, up: np.ndarray, near: np.ndarray | None = None
) -> Clone:
    """`look` gives RGB floats from 0 to 1 that are even to the eye, such as sRGB values.

    The patch is centred on `frame`'s forward axis. `near` is where the user wants the source.
    """
    ground = Ground(look, frame, size_deg, up)
    costs = ground.costs() if near is None else ground.only_near(ground.costs(), near)
    if near is None and size_deg <= _LARGEST_QUILT_DEG and ground.is_loose:
        single, join = ground.shift_to(*cv2.minMaxLoc(costs)[2]), np.full(1, (CORE + 1) / 2)
        return Clone(single, join, quilt(ground, frame, size_deg), is_quilt=True)
    side = round(2 * _FINE_PX * RIM)
    grid = Perspective(side, side, widened(size_deg, RIM))
    around = logs(averaged(look, frame, grid, 2))
    tries: list[tuple[float, float, tuple[int, int], np.ndarray]] = []
    for _ in range(_CANDIDATES):
        cost, _, (x, y), _ = cv2.minMaxLoc(costs)
        if tries and cost > tries[0][1] + 0.2:
            break
        cv2.circle(costs, (x, y), COARSE_PX // 5, NEVER, -1)
        homography, gained = _aligned(look, ground.shift_to(x, y), frame, grid, around)
        tries.append((cost - gained, cost, (x, y), homography))
    _, _, place, homography = min(tries, key=lambda one: one[0])
    copy = logs(averaged(look, homography @ frame, grid, 2))
    return Clone(homography, _cheapest_join(around, copy), ground.repairs(*place))


def _aligned(
    look: Look, homography: np.ndarray, frame: np.ndarray, grid: Perspective, around: np.ndarray
) -> tuple[np.ndarray, float]:
    """Corrects a shift for a floor that slopes, and says how much correlation that gained."""
    radii = radii_px(grid.width) / _FINE_PX
    ring = (radii > CORE) & (radii < RIM - 0.05)
    outside = (radii > CORE).astype(np.float32)
    wanted, copy = (
        (light - local_mean(light, outside, _FINE_PX * 0.4)) * outside
        for light in map(brightness, (around, logs(look(homography @ frame, grid))))
    )
    before = correlation(wanted[ring], copy[ring])
    if before < 0.15:  # grass or gravel: there is nothing to line up
        return homography, 0.0
    warp: np.ndarray = np.eye(3, dtype=np.float32)
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 1e-3)
    try:
        for blur in (13, 5):
            _, warp = cv2.findTransformECC(
                copy, wanted, warp, cv2.MOTION_HOMOGRAPHY, stop, ring.astype(np.uint8), blur
            )
    except cv2.error:  # it did not converge
        return homography, 0.0
    moved = cv2.warpPerspective(copy, warp, copy.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    gained = correlation(wanted[ring], moved[ring]) - before
    rim = np.argwhere(ring)[::50, None, ::-1].astype(np.float32)
    if gained < 0.03 or np.abs(cv2.perspectiveTransform(rim, warp) - rim).max() > 0.1 * _FINE_PX:
        return homography, 0.0
    middle = (grid.width - 1) / 2
    lens = np.array([[grid.focal_px, middle, 0], [0, middle, -grid.focal_px], [0, 1, 0]])
    return homography @ frame @ np.linalg.solve(warp @ lens, lens) @ frame.T, gained


def _cheapest_join(around: np.ndarray, copy: np.ndarray) -> np.ndarray:
    """The closed path between the core and the edge along which the two differ least."""
    difference = around - copy
    difference = np.abs(difference - blurred(difference, _FINE_PX / 12)).sum(axis=2)
    shares = np.arange(round(_FINE_PX * (CORE + 0.03)), round(_FINE_PX * 0.97) + 1) / _FINE_PX
    angles = np.arange(_SPOKES)[:, None] * (math.tau / _SPOKES)
    x, y = (
        ((len(around) - 1) / 2 + part(angles) * shares * _FINE_PX).astype(np.float32)
        for part in (np.cos, np.sin)
    )
    costs = cv2.remap(blurred(difference, 1.0), x, y, cv2.INTER_LINEAR)
    # Going round twice lets the path forget its start, so that its middle lap all but closes.
    totals = np.pad(np.tile(costs, (2, 1)), ((0, 0), (1, 1)), constant_values=np.inf)
    for last, row in pairwise(totals):
        row[1:-1] += np.minimum(np.minimum(last[:-2], last[2:]), last[1:-1])
    path = [int(totals[-1].argmin())]
    for row in totals[-2::-1]:
        path.append(path[-1] - 1 + int(row[path[-1] - 1 : path[-1] + 2].argmin()))
    lap = np.array(path[::-1][_SPOKES // 2 : _SPOKES // 2 + _SPOKES])
    return shares[np.roll(lap, _SPOKES // 2) - 1]
