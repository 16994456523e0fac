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

from upright360.engine.finish.blend import blurred, radii_px, resized, widened
from upright360.engine.finish.decal import Look
from upright360.engine.sphere.projection import Perspective
from upright360.engine.sphere.tilt import Tilt

CORE = 0.88
"""The share of a patch's radius that is always replaced. The join runs outside it."""
MARGIN = 1.12
"""A patch's flat picture reaches this many radii, to see the light around it."""

_RIM = 1.3  # the floor out to this many radii must continue
_REACH = 3.6  # how many radii away a source may lie
_COARSE_PX, _FINE_PX = 40, 96  # a patch's radius in the search, and in the alignment
_STEEPEST_DEG = 70  # from straight down; beyond that the floor is too foreshortened to use
_SNAP = 0.1  # how far, in radii, a source that the user chose may move to fit the pattern
_CANDIDATES = 4
_SPOKES = 360
_NEVER = 1e6  # the cost of a source that shows the tripod
_FOREIGN = 2.5  # a strangeness that the same floor seldom reaches
_MOST_REPAIRS = 3


@dataclass(frozen=True, eq=False)
class Repair:
    """A second piece of floor, over something in the first that does not belong."""

    homography: np.ndarray
    mask: np.ndarray
    """Where it goes: floats from 0 to 1, on a small square that reaches `MARGIN` radii."""


@dataclass(frozen=True, eq=False)
class Clone:
    homography: np.ndarray
    """Takes a direction in the patch to the one to copy, both in the source's frame."""
    join: np.ndarray
    """The radius at which the copy takes over, as a share of the patch's, once round."""
    repairs: tuple[Repair, ...]

    def source_of(self, centre: np.ndarray) -> np.ndarray:
        direction = self.homography @ centre
        return direction / np.linalg.norm(direction)


def find_clone(
    look: Look, frame: np.ndarray, size_deg: float, up: np.ndarray, near: np.ndarray | None = None
) -> Clone:
    """`look` gives RGB floats from 0 to 1 that are even to the eye, such as sRGB values.

    The patch is centred on `frame`'s forward axis. `near` is where the user wants the source.
    """
    plan = _Plan(look, frame, size_deg, up)
    costs = plan.costs() if near is None else plan.only_near(plan.costs(), near)
    grid = Perspective(*[round(2 * _FINE_PX * _RIM)] * 2, widened(size_deg, _RIM))
    around = _log(_averaged(look, frame, grid, 2))
    tries: list[tuple[float, float, tuple[int, int], np.ndarray]] = []
    for _ in range(_CANDIDATES):
        cost, _, (x, y), _ = cv2.minMaxLoc(costs)
        if tries and cost > tries[0][1] + 0.2:
            break
        cv2.circle(costs, (x, y), _COARSE_PX // 5, _NEVER, -1)
        homography, gained = _aligned(look, plan.shift_to(x, y), frame, grid, around)
        tries.append((cost - gained, cost, (x, y), homography))
    _, _, place, homography = min(tries, key=lambda one: one[0])
    copy = _log(_averaged(look, homography @ frame, grid, 2))
    return Clone(homography, _cheapest_join(around, copy), plan.repairs(*place))


class _Plan:
    """The floor from above, with the patch in the middle.

    A shift is named by where it puts the top left corner of the square around the patch.
    """

    def __init__(self, look: Look, frame: np.ndarray, size_deg: float, up: np.ndarray) -> None:
        centre, half = frame[:, 1], math.radians(size_deg / 2)
        on_floor = -centre @ up > math.cos(max(math.radians(_STEEPEST_DEG) - half, 0))
        self._normal = -up if on_floor else centre  # elsewhere the surface faces the camera
        off = math.acos(min(centre @ self._normal, 1))
        radius = math.tan(off + half) - math.tan(off)  # the longest way, where it is an ellipse
        right, forward, _ = Tilt.from_vector(-self._normal).matrix
        self._matrix = np.column_stack([right, centre / (centre @ self._normal), forward])
        self._unit = radius / _COARSE_PX
        self._frame, self._size_deg = frame, size_deg
        self._side, self._most = 2 * round(_COARSE_PX * _RIM) + 1, round(_COARSE_PX * _REACH)
        self._middle = self._square(self._most, self._most)
        whole = self._side + 2 * self._most
        fov_deg = 2 * math.degrees(math.atan(whole / 2 * self._unit))
        self._grid = Perspective(whole, whole, fov_deg)
        steps = np.arange(self._side) + self._most
        rays = self._grid.directions(steps, steps[:, None]) @ self._matrix.T @ frame
        radii = np.hypot(rays[..., 0], rays[..., 2]) / rays[..., 1].clip(1e-6) / math.tan(half)
        self._hole, self._ring = radii < 1, (radii >= 1) & (radii < _RIM)
        self._drawn = radii < MARGIN
        self._tripod = np.zeros((whole, whole), np.float32)
        self._tripod[self._middle] = radii < 0.97
        floor = _log(_averaged(look, self._matrix, self._grid, 2))
        seen = 1 - self._tripod
        light = _brightness(floor)
        self._detail = (light - _local_mean(light, seen, _COARSE_PX * 0.6)) * seen
        self._light = _local_mean(light, seen, 5)
        beside = np.zeros((whole, whole), bool)
        beside[self._middle] = (radii >= 1) & (radii < 1.15)
        self._strange = _strangeness(floor, self._detail**2, beside)

    def shift_to(self, x: int, y: int) -> np.ndarray:
        shift = self._matrix @ [x - self._most, 0, self._most - y] * self._unit
        return np.eye(3) + np.outer(shift, self._normal)

    def only_near(self, costs: np.ndarray, direction: np.ndarray) -> np.ndarray:
        """Of the sources that do not show the tripod, those closest to a direction."""
        on_plane = direction / max(direction @ self._normal, 0.05)
        right, _, forward = np.linalg.solve(self._matrix, on_plane) / self._unit
        steps = np.arange(len(costs)) - self._most
        away = np.hypot(steps - right, steps[:, None] + forward) + 1e4 * (costs >= _NEVER)
        return np.where(away <= away.min() + _SNAP * _COARSE_PX, costs, np.float32(_NEVER))

    def costs(self) -> np.ndarray:
        """How badly each shift would fill the patch."""
        return self._costs(self._middle, self._hole, self._ring)

    def repairs(self, x: int, y: int) -> tuple[Repair, ...]:
        """In a small room no piece of floor is as large as the patch, and a wall comes along."""
        square = self._square(x, y)
        if _correlation(*(self._detail[one][self._ring] for one in (self._middle, square))) > 0.5:
            return ()  # the pattern repeats, so a tile of another colour is part of it
        foreign = (self._strange[square] > _FOREIGN) & self._drawn
        closed = ~_grown(~_grown(foreign, 10), 5)  # what an outline surrounds is foreign too
        count, blobs, sizes, _ = cv2.connectedComponentsWithStats(closed.view(np.uint8))
        largest = 1 + np.argsort(-sizes[1:count, cv2.CC_STAT_AREA])[:_MOST_REPAIRS]
        repairs = []
        for blob in (blobs == number for number in largest):
            ring = _grown(blob, 6) & (blobs == 0) & self._drawn
            if (blob & foreign & self._hole).sum() < 12 or not ring.any():
                continue
            costs = self._costs(square, blob, ring)
            _, _, (new_x, new_y), _ = cv2.minMaxLoc(costs)
            strange = self._strange[self._square(new_x, new_y)][blob].mean()
            if costs[new_y, new_x] < _NEVER and strange < self._strange[square][blob].mean() / 2:
                repairs.append(Repair(self.shift_to(new_x, new_y), self._on_patch(blob)))
        return tuple(repairs)

    def _costs(self, square: tuple[slice, slice], hole: np.ndarray, ring: np.ndarray) -> np.ndarray:
        def mean(values: np.ndarray, over: np.ndarray, times: np.ndarray | int = 1) -> np.ndarray:
            weights = (times * (over / over.sum())).astype(np.float32)
            return cv2.matchTemplate(values, weights, cv2.TM_CCORR)

        # The pattern: joints and grain should run on. Light is left out, since it is blended.
        detail, power = self._detail, self._detail**2
        own = float(power[square][ring].mean()) + 1e-5
        theirs = mean(power + own * self._tripod, ring).clip(0) + 1e-5
        costs = 1 - mean(detail, ring, detail[square]) / np.sqrt(own * theirs)
        # Larger shapes, such as a kerb: blending would smear whatever differs more than evenly.
        light = self._light - self._light[square][ring].mean()
        uneven = mean(light**2, ring) - mean(light, ring) ** 2
        uneven += light[square][ring].var() - 2 * mean(light, ring, light[square])
        costs += 1.7 * np.sqrt(uneven.clip(0))
        # The material: as rough as its surroundings, with nothing in it that they lack.
        costs += 0.15 * np.abs(np.log((mean(power, hole).clip(0) + 1e-5) / own))
        away = radii_px(len(power))
        blur = 0.45 * np.log1p((away * self._unit) ** 2) + 0.02 * away / _COARSE_PX
        costs += mean((self._strange + blur).astype(np.float32), hole)
        return np.where(mean(self._tripod, hole) * hole.sum() > 0.5, np.float32(_NEVER), costs)

    def _square(self, x: int, y: int) -> tuple[slice, slice]:
        return slice(y, y + self._side), slice(x, x + self._side)

    def _on_patch(self, mask: np.ndarray) -> np.ndarray:
        flat = Perspective(self._side, self._side, widened(self._size_deg, MARGIN))
        rays = flat.all_directions() @ np.linalg.solve(self._matrix, self._frame).T
        x, y = (np.nan_to_num(at - self._most).astype("f4") for at in self._grid.pixels(rays))
        return cv2.remap(blurred(mask.astype(np.float32), 1.2), x, y, cv2.INTER_LINEAR)


def _strangeness(floor: np.ndarray, power: np.ndarray, beside: np.ndarray) -> np.ndarray:
    """For each place, how far its colour, contrast and grain are from any `beside` the patch."""
    soft = blurred(floor, 1.0)
    light = _brightness(soft)[..., None]
    contrast = np.log(blurred(power, 2.0) + 3e-4)[..., None]
    dx, dy = (cv2.Sobel(light, -1, *order) for order in ((1, 0), (0, 1)))
    grain = blurred(np.dstack([dx * dx - dy * dy, 2 * dx * dy, dx * dx + dy * dy + 2e-3]), 2.5)
    soft, light, contrast, grain = (one[::2, ::2] for one in (soft, light, contrast, grain))
    grain = grain[..., :2] / grain[..., 2:]
    traits = np.dstack([light * 4, (soft - light) * 16, contrast * 0.7, grain * 1.5])
    known = traits[beside[::2, ::2]]
    known = known[:: max(1, len(known) // 128)]
    # |a - b|² is |a|² + |b|² - 2ab. A row at a time stays in the cache.
    own = (known * known).sum(axis=1)[:, None]
    squares = np.array([(own - (2 * known) @ row.T).min(axis=0) for row in traits])
    squares = (squares + (traits * traits).sum(axis=2)).clip(0, 16)
    return resized(squares, *floor.shape[1::-1])[..., 0]


def _aligned(
    look: Look, homography: np.ndarray, frame: np.ndarray, grid: Perspective, around: np.ndarray
) -> tuple[np.ndarray, float]:
    """Corrects a shift for a floor that slopes, and says how much correlation that gained."""
    radii = radii_px(grid.width) / _FINE_PX
    ring = (radii > CORE) & (radii < _RIM - 0.05)
    outside = (radii > CORE).astype(np.float32)
    wanted, copy = (
        (light - _local_mean(light, outside, _FINE_PX * 0.4)) * outside
        for light in map(_brightness, (around, _log(look(homography @ frame, grid))))
    )
    before = _correlation(wanted[ring], copy[ring])
    if before < 0.15:  # grass or gravel: there is nothing to line up
        return homography, 0.0
    warp = np.eye(3, dtype=np.float32)
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 1e-3)
    try:
        for blur in (13, 5):
            _, warp = cv2.findTransformECC(
                copy, wanted, warp, cv2.MOTION_HOMOGRAPHY, stop, ring.astype(np.uint8), blur
            )
    except cv2.error:  # it did not converge
        return homography, 0.0
    moved = cv2.warpPerspective(copy, warp, copy.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    gained = _correlation(wanted[ring], moved[ring]) - before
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


def _averaged(look: Look, matrix: np.ndarray, grid: Perspective, times: int) -> np.ndarray:
    large = Perspective(grid.width * times, grid.height * times, grid.hfov_deg)
    return resized(look(matrix, large), grid.width, grid.height)


def _log(values: np.ndarray) -> np.ndarray:
    return np.log(values + np.float32(0.04))


def _brightness(colours: np.ndarray) -> np.ndarray:
    return cv2.transform(colours, np.full((1, 3), 1 / 3))


def _local_mean(values: np.ndarray, seen: np.ndarray, width: float) -> np.ndarray:
    size = (int(width) | 1,) * 2
    return cv2.blur(values * seen, size) / np.maximum(cv2.blur(seen, size), 1e-3)


def _grown(mask: np.ndarray, radius: int) -> np.ndarray:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)
    return cv2.dilate(mask.view(np.uint8), disc).view(bool)


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    return float(first @ second / math.sqrt(float((first @ first) * (second @ second)) + 1e-12))
