"""The floor around a patch, seen from above, and how well each part of it would fill a hole."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from upright360.engine.finish.blend import blurred, radii_px, resized, widened
from upright360.engine.finish.decal import Look
from upright360.engine.sphere.projection import Perspective
from upright360.engine.sphere.tilt import Tilt

MARGIN = 1.12
"""A patch's flat picture reaches this many radii, to see the light around it."""

COARSE_PX = 40  # a patch's radius
RIM = 1.3  # the floor out to this many radii must continue
_REACH = 3.6  # how many radii away a source may lie
_STEEPEST_DEG = 70  # from straight down; beyond that the floor is too foreshortened to use
_SNAP = 0.1  # how far, in radii, a source that the user chose may move to fit the pattern
NEVER = 1e6  # the cost of a source that shows the tripod
_FOREIGN = 2.5  # a strangeness that the same floor seldom reaches
_MOST_REPAIRS = 3


@dataclass(frozen=True, eq=False)
class Piece:
    """Some floor that is copied into a part of the patch."""

    homography: np.ndarray
    mask: np.ndarray
    """Where it goes: floats from 0 to 1, on a small square that reaches `MARGIN` radii."""


class Ground:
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
        self._unit = radius / COARSE_PX
        self._frame, self._size_deg = frame, size_deg
        self._side, self._most = 2 * round(COARSE_PX * RIM) + 1, round(COARSE_PX * _REACH)
        self._middle = self._square(self._most, self._most)
        whole = self._side + 2 * self._most
        fov_deg = 2 * math.degrees(math.atan(whole / 2 * self._unit))
        self._grid = Perspective(whole, whole, fov_deg)
        steps = np.arange(self._side) + self._most
        rays = self._grid.directions(steps, steps[:, None]) @ self._matrix.T @ frame
        radii = np.hypot(rays[..., 0], rays[..., 2]) / rays[..., 1].clip(1e-6) / math.tan(half)
        self._hole, self._ring = radii < 1, (radii >= 1) & (radii < RIM)
        self._drawn = radii < MARGIN
        self._tripod = np.zeros((whole, whole), np.float32)
        self._tripod[self._middle] = radii < 0.97
        floor = logs(averaged(look, self._matrix, self._grid, 2))
        seen = 1 - self._tripod
        light = brightness(floor)
        self._detail = (light - local_mean(light, seen, COARSE_PX * 0.6)) * seen
        self._light = local_mean(light, seen, 5)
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
        away = np.hypot(steps - right, steps[:, None] + forward) + 1e4 * (costs >= NEVER)
        return np.where(away <= away.min() + _SNAP * COARSE_PX, costs, np.float32(NEVER))

    @property
    def is_loose(self) -> bool:
        """Whether it is grass, gravel or carpet, with no joints or borders to continue."""
        away = radii_px(len(self._detail)) / COARSE_PX
        detail, near = blurred(self._detail, 0.8), (away > 1.1) & (away < 2)
        slopes = cv2.Sobel(detail, -1, 1, 0)[near] + 1j * cv2.Sobel(detail, -1, 0, 1)[near]
        weights = np.minimum(np.abs(slopes), np.percentile(np.abs(slopes), 90)) + 1e-9
        # Joints run in one direction or in two at right angles: the same, once it is quadrupled.
        order = abs(np.average(np.exp(4j * np.angle(slopes)), weights=weights))
        return order < 0.07 and cv2.blur(self._light, (9, 9))[self._middle][self._ring].std() < 0.25

    def unfitness(self, directions: np.ndarray) -> np.ndarray:
        """Of the floor along directions (h, w, 3) in the source, as something to copy."""
        rays = directions @ np.linalg.inv(self._matrix).T
        x, y = (np.nan_to_num(at, nan=-9).astype(np.float32) for at in self._grid.pixels(rays))
        costs = self._strange + NEVER * self._tripod
        return cv2.remap(costs, x, y, cv2.INTER_NEAREST, borderValue=16)

    def costs(self) -> np.ndarray:
        """How badly each shift would fill the patch."""
        return self._costs(self._middle, self._hole, self._ring)

    def repairs(self, x: int, y: int) -> tuple[Piece, ...]:
        """In a small room no piece of floor is as large as the patch, and a wall comes along."""
        square = self._square(x, y)
        if correlation(*(self._detail[one][self._ring] for one in (self._middle, square))) > 0.5:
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
            if costs[new_y, new_x] < NEVER and strange < self._strange[square][blob].mean() / 2:
                repairs.append(Piece(self.shift_to(new_x, new_y), self._on_patch(blob)))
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
        blur = 0.45 * np.log1p((away * self._unit) ** 2) + 0.02 * away / COARSE_PX
        costs += mean((self._strange + blur).astype(np.float32), hole)
        return np.where(mean(self._tripod, hole) * hole.sum() > 0.5, np.float32(NEVER), costs)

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
    light = brightness(soft)[..., None]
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


def averaged(look: Look, matrix: np.ndarray, grid: Perspective, times: int) -> np.ndarray:
    large = Perspective(grid.width * times, grid.height * times, grid.hfov_deg)
    return resized(look(matrix, large), grid.width, grid.height)


def logs(values: np.ndarray) -> np.ndarray:
    return np.log(values + np.float32(0.04))


def brightness(colours: np.ndarray) -> np.ndarray:
    return cv2.transform(colours, np.full((1, 3), 1 / 3))


def local_mean(values: np.ndarray, seen: np.ndarray, width: float) -> np.ndarray:
    size = (int(width) | 1,) * 2
    return cv2.blur(values * seen, size) / np.maximum(cv2.blur(seen, size), 1e-3)


def _grown(mask: np.ndarray, radius: int) -> np.ndarray:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)
    return cv2.dilate(mask.view(np.uint8), disc).view(bool)


def correlation(first: np.ndarray, second: np.ndarray) -> float:
    return float(first @ second / math.sqrt(float((first @ first) * (second @ second)) + 1e-12))
