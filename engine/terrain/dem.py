"""Reads the ground in sight of a position, joined across tiles and coarser with distance."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import rasterio
from rasterio.crs import CRS
from rasterio.transform import Affine
from rasterio.warp import Resampling, reproject, transform, transform_bounds

from upright360.engine.errors import CancelCheck, UprightError, stop_if
from upright360.engine.sphere.position import Position
from upright360.engine.terrain.ground import Ground, Layer, polynomial_terms
from upright360.engine.terrain.heights import impostor, lowest_surface_m
from upright360.engine.terrain.rays import SIGHT_M
from upright360.engine.terrain.tiles import (
    Tile,
    find_tiles,
    open_raster,
    require_intact,
    what_to_add,
)

_RINGS_M = ((6_000.0, 7.0), (30_000.0, 20.0), (SIGHT_M, 55.0))
"""How far each ring reaches, and the smallest cell that is worth reading for it."""
_MAX_LATITUDE_DEG = 84.0
_METRES_PER_DEGREE = 111_000.0
_FILL_OCTAVES = 7  # voids up to about 2**7 cells across are bridged
_SHORE_M = 15
_USUAL_VOID = -32768


class Dem:
    """An elevation model: one .hgt, zip or GeoTIFF file, or a folder of them."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.tiles, self.problems = find_tiles(self.path)

    def covers(self, position: Position) -> bool:
        return any(tile.holds(position) for tile in self.tiles)

    def require(self, position: Position) -> None:
        if abs(position.latitude) > _MAX_LATITUDE_DEG:
            raise UprightError(f"{position} is within 6° of a pole, which is not supported.")
        if not self.covers(position):
            skipped = f" ({self.problems[0].rstrip('.')})" if self.problems else ""
            raise UprightError(
                f"{position} is outside the elevation model{skipped}: "
                f"{what_to_add(self.tiles, [position])}."
            )

    def around(self, position: Position, cancelled: CancelCheck | None = None) -> Ground:
        """Read what can be seen from a position, on the grid of the finest tile that holds it."""
        self.require(position)
        grids = [_Grid.of(tile, position) for tile in self.tiles if tile.holds(position)]
        grid = min(grids, key=lambda grid: grid.cell_m)
        # An odd stride keeps cell centres on the source's own.
        reaches = {math.ceil(cell_m / grid.cell_m) | 1: reach_m for reach_m, cell_m in _RINGS_M}
        layers = [
            layer
            for stride, reach_m in reaches.items()
            if (layer := self._layer(grid, position, stride, reach_m, cancelled))
        ]
        ground = Ground.pack(position, grid.polynomial, layers) if layers else None
        if ground is None or math.isnan(ground.height_m(0, 0)):
            raise UprightError(f"The elevation model has no heights at {position}.")
        return ground

    def _layer(
        self,
        grid: _Grid,
        position: Position,
        stride: int,
        reach_m: float,
        cancelled: CancelCheck | None,
    ) -> Layer | None:
        reach_deg = reach_m / _METRES_PER_DEGREE
        across_deg = reach_deg / math.cos(math.radians(abs(position.latitude) + reach_deg))
        turn = np.linspace(0, math.tau, 64)
        rim = grid.polynomial @ polynomial_terms(reach_m * np.sin(turn), reach_m * np.cos(turn))
        low, high = rim.min(axis=1) / stride - 4, rim.max(axis=1) / stride + 4
        pieces = []
        for tile in self.tiles:
            if tile.is_within(position, reach_deg, across_deg):
                stop_if(cancelled)
                require_intact(tile.source)
                # Both ends of a raster of the whole world can be in sight.
                for turns in (0, -1, 1) if tile.east - tile.west > 180 else (0,):
                    if piece := grid.read(tile, position, turns, stride, low, high):
                        pieces.append(piece)
        if not pieces:  # a projected tile does not fill its bounds in degrees
            return None
        start = np.min([piece.corner for piece in pieces], axis=0)
        end = np.max([piece.corner + piece.heights.shape[::-1] for piece in pieces], axis=0)
        heights = np.full((end - start)[::-1], np.nan, np.float32)
        covered = np.zeros(heights.shape, bool)
        for piece in sorted(pieces, key=lambda piece: -piece.source_cell):
            (x, y), (rows, columns) = piece.corner - start, piece.heights.shape
            window = np.s_[y : y + rows, x : x + columns]
            wrong = impostor(heights[window], piece.heights)
            if wrong is not piece.heights:
                takes = True if wrong is not None else ~np.isnan(piece.heights)
                np.copyto(heights[window], piece.heights, where=takes)
                covered[window] = True
        if (voids := covered & np.isnan(heights)).any():
            heights[_sea_among(voids, heights)] = 0
            heights[voids] = _bridged(heights, _FILL_OCTAVES)[voids]
        heights = np.maximum(heights, np.float32(lowest_surface_m(position)))
        return Layer(heights, int(start[0]), int(start[1]), stride, grid.cell_m * stride, reach_m)


@dataclass(frozen=True)
class _Piece:
    corner: np.ndarray
    heights: np.ndarray
    source_cell: float


@dataclass(frozen=True)
class _Grid:
    """One tile's pixel grid, continued beyond its edges."""

    crs: CRS
    affine: Affine
    polynomial: np.ndarray
    """Takes the terms of metres east and north to column and row, counted from a corner."""
    cell_m: float

    @classmethod
    def of(cls, tile: Tile, position: Position) -> _Grid:
        with open_raster(tile.source) as raster:
            crs, affine = raster.crs, _unwrapped(raster, position)
        # Distances and bearings from the centre of this projection are true, so the fit also
        # takes up the angle between grid north and true north.
        local = CRS.from_dict(
            proj="aeqd", lat_0=position.latitude, lon_0=position.longitude, datum="WGS84"
        )
        steps = SIGHT_M * np.linspace(-1, 1, 9) ** 3
        east, north = (axis.ravel() for axis in np.meshgrid(steps, steps))
        x, y = np.array(transform(local, crs, east, north))
        if crs.is_geographic:
            x -= 360 * np.rint((x - position.longitude) / 360)
        trust = 1 / (np.hypot(east, north) + 1000)  # what counts is the error as an angle
        pixels = np.array(~affine @ (x, y))
        fit = np.linalg.lstsq((polynomial_terms(east, north) * trust).T, (pixels * trust).T)[0].T
        cell_m = SIGHT_M / math.sqrt(abs(np.linalg.det(fit[:, 1:3])))
        return cls(crs, affine, np.ascontiguousarray(fit), cell_m)

    def read(
        self,
        tile: Tile,
        position: Position,
        turns: int,
        stride: int,
        low: np.ndarray,
        high: np.ndarray,
    ) -> _Piece | None:
        """The tile's heights on every `stride`-th cell between two corners."""
        affine = self.affine @ Affine.scale(stride)
        with open_raster(tile.source) as raster:
            own = Affine.translation(360 * turns, 0) @ _unwrapped(raster, position)
            x, y = own @ (np.array([0, 0, 1, 1]) * raster.width, np.tile([0, raster.height], 2))
            cells = raster.width * raster.height
            if raster.crs != self.crs and raster.crs.is_geographic:
                # A local projection cannot hold the whole world.
                area, across = np.ptp(x) * np.ptp(y), 2 / math.cos(math.radians(position.latitude))
                x = np.clip(x, position.longitude - across, position.longitude + across)
                y = np.clip(y, position.latitude - 2, position.latitude + 2)
                if not (cells := cells * np.ptp(x) * np.ptp(y) / area):
                    return None
            if raster.crs != self.crs:
                box = transform_bounds(raster.crs, self.crs, min(x), min(y), max(x), max(y))
                x, y = np.array(box)[[0, 0, 2, 2]], np.array(box)[[1, 3, 1, 3]]
            corners = np.array(~affine @ (x, y))
            start = np.rint(np.maximum(corners.min(axis=1), low)).astype(int)
            end = np.rint(np.minimum(corners.max(axis=1), high)).astype(int)
            if (end <= start).any():
                return None
            cell = math.sqrt(np.ptp(corners, axis=1).prod() / cells)
            relative = ~self.affine @ own
            aligned = raster.crs == self.crs and relative.almost_equals(
                Affine.translation(round(relative.c), round(relative.f)), 1e-4
            )
            heights = np.full((end - start)[::-1], np.nan, np.float32)
            unwrap = Affine.translation(raster.transform.c - own.c, 0)
            # A void that is resampled as a height leaves pits and spikes around it.
            undeclared = raster.nodata is None and np.can_cast(np.int16, raster.dtypes[0])
            reproject(
                rasterio.band(raster, 1),
                heights,
                src_nodata=_USUAL_VOID if undeclared else raster.nodata,
                dst_transform=(unwrap if raster.crs == self.crs else Affine.identity())
                @ affine
                @ Affine.translation(*start),
                dst_crs=self.crs,
                dst_nodata=np.nan,
                resampling=Resampling.nearest if aligned or cell < 0.4 else Resampling.cubic,
            )
            heights = (heights * raster.scales[0] + raster.offsets[0]) * _metres_per_unit(raster)
        heights[~(np.abs(heights) < 9_000)] = np.nan  # other voids that are not declared
        return _Piece(start, heights, cell)


def _unwrapped(raster: rasterio.DatasetReader, position: Position) -> Affine:
    """The raster's transform, moved by whole turns to the position's side of the date line."""
    middle = (raster.bounds.left + raster.bounds.right) / 2
    turns = round((position.longitude - middle) / 360) if raster.crs.is_geographic else 0
    return Affine.translation(360 * turns, 0) @ raster.transform


def _metres_per_unit(raster: rasterio.DatasetReader) -> float:
    unit = (raster.units[0] or "").lower()
    if not unit and raster.crs.is_projected and raster.crs.linear_units_factor[1] != 1:
        raise UprightError(
            f"{Path(raster.name).name} is laid out in feet and does not say whether its heights "
            "are in feet or metres; set the band's unit, as with gdal_edit -units ft."
        )
    return 0.3048 if any(word in unit for word in ("ft", "foot", "feet")) else 1.0


def _sea_among(voids: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """Many models store the sea as a void. It is one with much of its rim at sea level."""
    count, labels = cv2.connectedComponents(voids.view(np.uint8))
    beside = cv2.dilate(labels.astype(np.float32), np.ones((3, 3), np.uint8))
    rim = (beside > 0) & ~np.isnan(heights)
    shore = np.where(np.abs(heights[rim]) < _SHORE_M, 3, -1)  # a quarter of the rim is enough
    return (np.bincount(beside[rim].astype(int), shore, count) > 0).take(labels.astype(int))


def _bridged(heights: np.ndarray, octaves: int) -> np.ndarray:
    """Fill NaN smoothly from ever coarser averages of what is known."""
    known = ~np.isnan(heights)
    if octaves == 0 or known.all() or min(heights.shape) < 3:
        return heights
    weight = cv2.pyrDown(known.astype(np.float32))
    total = cv2.pyrDown(np.where(known, heights, 0))
    coarse = _bridged(total / np.where(weight > 0.05, weight, np.nan), octaves - 1)
    return np.where(known, heights, cv2.pyrUp(coarse, dstsize=heights.shape[::-1]))
