"""A flat picture that is stuck onto the sphere. Every patch, logo and retouch ends as one.

It lies in the source's frame, and is painted over a finished resampling of any shape, so the
pixels beside it are never touched.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from upright360.engine.sphere.parallel import for_each
from upright360.engine.sphere.projection import Perspective, Projection
from upright360.engine.sphere.samples import from_working, to_working

Look = Callable[[np.ndarray, Perspective], np.ndarray]
"""Draws a flat view (h, w, C) of a panorama, given the matrix from the view to the source."""

LONGEST_SIDE = 8192
_STEP = 32  # pixels between the probes that find where a decal lands
_TILE_WIDTH = 2048


@dataclass(frozen=True, eq=False)
class Decal:
    pixels: np.ndarray
    """(h, w, C) of the picture's own type, already blended with what lies under them."""
    mask: np.ndarray
    """(h, w) of bytes: where it replaces the picture."""
    frame: np.ndarray
    """Takes a direction in the flat picture to the source."""
    hfov_deg: float

    @property
    def grid(self) -> Perspective:
        return Perspective(self.mask.shape[1], len(self.mask), self.hfov_deg)

    def paint(self, out: np.ndarray, target: Projection, matrix: np.ndarray) -> None:
        """`out` (H, W, C) was drawn on `target`, with `matrix` from there to the source."""
        grid, to_flat = self.grid, np.linalg.solve(self.frame, matrix)
        pixels = self._reduced(_pixels_per_radian(target) / grid.focal_px)
        scale_x, scale_y = pixels.shape[1] / grid.width, len(pixels) / grid.height
        flag = {"f": cv2.INTER_LINEAR, "u": cv2.INTER_CUBIC}[out.dtype.kind]
        if out.dtype == np.uint32:
            flag = cv2.INTER_NEAREST
        a, b = target.column_terms(np.arange(target.width, dtype=np.float64))
        across = (to_flat[:, :2] @ np.stack([a, b])).astype(np.float32)[:, None, :]
        scale, z = target.row_terms(np.arange(target.height, dtype=np.float64))
        scale = scale.astype(np.float32)[:, None]
        lift = np.outer(to_flat[:, 2], z).astype(np.float32)[:, :, None]

        def draw(tile: tuple[slice, slice]) -> None:
            rows, columns = tile
            right, depth, up = across[:, :, columns] * scale[rows] + lift[:, rows]
            # What lies behind the flat picture lands far outside it.
            zoom = np.float32(grid.focal_px) / np.maximum(depth, np.float32(0.01))
            x, y = right * zoom + (grid.width - 1) / 2, (grid.height - 1) / 2 - up * zoom
            inside = cv2.remap(self.mask, x, y, cv2.INTER_NEAREST)
            if not inside.any():
                return
            if pixels.shape[:2] != self.mask.shape:
                x, y = (x + 0.5) * scale_x - 0.5, (y + 0.5) * scale_y - 0.5
            values = cv2.remap(pixels, x, y, flag, borderMode=cv2.BORDER_REPLICATE)
            values = values.reshape(*x.shape, -1)
            if values.dtype != out.dtype:
                values = from_working(values, out.dtype)
            if inside.all():
                out[tile] = values
            else:  # as bytes, OpenCV copies any type, and far faster than NumPy
                kept = np.ascontiguousarray(out[tile]).view(np.uint8)
                out[tile] = np.atleast_3d(cv2.copyTo(values.view(np.uint8), inside, kept)).view(
                    out.dtype
                )

        tiles = self._tiles(target, to_flat)
        for_each(draw, tiles, len(tiles) * _STEP * min(_TILE_WIDTH, target.width))

    def _reduced(self, scale: float) -> np.ndarray:
        """In a type that OpenCV can sample, and no finer than the result can show."""
        pixels = self.pixels
        if pixels.dtype not in ("u1", "u2"):
            pixels = to_working(pixels)
        if scale > 0.8 or self.pixels.dtype == np.uint32:
            return pixels
        size = [max(1, round(side * scale * 1.2)) for side in self.mask.shape[::-1]]
        return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)

    def _tiles(self, target: Projection, to_flat: np.ndarray) -> list[tuple[slice, slice]]:
        """The parts of the target that it may reach."""
        left, top, width, height = cv2.boundingRect(self.mask)
        if not width:
            return []
        corners = self.grid.directions([left - 1, left + width], [[top - 1], [top + height]])
        middle = self.grid.directions(left + width / 2, top + height / 2)
        reach = math.acos(float((corners @ middle).min())) + _STEP / _pixels_per_radian(target)
        xs, ys = (np.arange(0, side, _STEP) for side in (target.width, target.height))
        probes = target.directions(xs + _STEP / 2, ys[:, None] + _STEP / 2) @ to_flat.T
        near = probes @ middle >= math.cos(min(reach, math.pi))
        tiles = []
        for y, row in zip(ys.tolist(), near, strict=True):
            runs = np.flatnonzero(np.diff(row, prepend=False, append=False)).reshape(-1, 2) * _STEP
            for start, stop in runs.tolist():
                tiles += [
                    (slice(y, y + _STEP), slice(x, min(x + _TILE_WIDTH, stop)))
                    for x in range(start, stop, _TILE_WIDTH)
                ]
        return tiles


def with_decals(look: Look, decals: Sequence[Decal]) -> Look:
    """The panorama as it is with these on it."""

    def painted(matrix: np.ndarray, grid: Perspective) -> np.ndarray:
        out = look(matrix, grid)
        for decal in decals:
            decal.paint(out, grid, matrix)
        return out

    return painted


def _pixels_per_radian(grid: Projection) -> float:
    """In the middle of a flat view, where they are largest."""
    x, y = (grid.width - 1) / 2, (grid.height - 1) / 2
    return 1 / float(np.linalg.norm(grid.directions(x, y + 0.5) - grid.directions(x, y - 0.5)))
