"""Finds the elevation files under a path, and where each one lies."""

from __future__ import annotations

import math
import re
import threading
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import rasterio
from rasterio._err import CPLE_BaseError
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.warp import transform_bounds

from upright360.engine.errors import UprightError
from upright360.engine.files.source import Stamp, stamp_of
from upright360.engine.sphere.position import Position

_WHERE_PUBLISHED = (
    "free tiles are published at viewfinderpanoramas.org, earthexplorer.usgs.gov and "
    "opentopography.org"
)
# The warning filters are shared by all threads, and rasterio changes them too.
_READING = threading.RLock()
_DRIVERS = {".hgt": "SRTMHGT", ".tif": "GTiff", ".tiff": "GTiff"}
_OVERHANG_DEG = 0.01  # one-degree tiles reach a few cells into their neighbours
_HGT_NAME = re.compile(r"([NS])(\d\d)([EW])(\d\d\d)", re.IGNORECASE)
_NOT_HEIGHTS = re.compile(r"(_HEM|_NUM|_STK|(^|[\W_])(SLOPE|ASPECT|HILLSHADE))$", re.IGNORECASE)
"""How the names end of what is published, or saved, beside an elevation model."""
_IN_ZIP = re.compile(r"/vsizip/\{(.*)\}/(.*)")


@dataclass(frozen=True)
class Tile:
    """One raster, with its bounds in WGS 84 degrees."""

    source: str
    west: float
    south: float
    east: float
    north: float

    def holds(self, position: Position) -> bool:
        return self.is_within(position, 0, 0)

    def is_within(self, position: Position, latitude_deg: float, longitude_deg: float) -> bool:
        span = self.east - self.west + (360 if self.east < self.west else 0)
        return (
            self.south - latitude_deg <= position.latitude <= self.north + latitude_deg
            and (position.longitude - self.west + longitude_deg) % 360 <= span + 2 * longitude_deg
        )


def what_to_add(tiles: list[Tile], missing: Iterable[Position]) -> str:
    """The end of a sentence on what a model lacks to cover some positions."""
    absent, partial = set[str](), set[str]()
    for position in missing:
        south, west = math.floor(position.latitude), math.floor(position.longitude)
        middle = Position(min(south, 89) + 0.5, min(west, 179) + 0.5)
        inner_deg = 0.5 - _OVERHANG_DEG
        is_begun = any(tile.is_within(middle, inner_deg, inner_deg) for tile in tiles)
        (partial if is_begun else absent).add(position.tile_name)
    needs = [
        f"{part}{'tiles' if len(names) > 1 else 'tile'} {', '.join(sorted(names))}"
        for part, names in (("", absent), ("more of ", partial))
        if names
    ]
    return f"it needs {' and '.join(needs)}; {_WHERE_PUBLISHED}"


@contextmanager
def open_raster(source: str) -> Iterator[rasterio.DatasetReader]:
    # Naming the driver keeps a file from posing as a format that can point at other files.
    driver = _DRIVERS[Path(source).suffix.lower()]
    try:
        with (
            _READING,
            warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
            rasterio.open(source, driver=driver) as raster,
        ):
            yield raster
    except (RasterioError, CPLE_BaseError) as error:
        raise UprightError(f"{Path(source).name} is damaged or not an elevation model.") from error


def require_intact(source: str) -> None:
    """GDAL reads from a zip without checking its checksum."""
    if member := _IN_ZIP.fullmatch(source):
        _check_member(Path(member[1]), member[2], stamp_of(Path(member[1])))


@lru_cache(256)
def _check_member(file: Path, name: str, _: Stamp | None) -> None:
    try:
        with zipfile.ZipFile(file) as archive, archive.open(name) as member:
            while member.read(1 << 20):
                pass
    except NotImplementedError:  # a compression that only GDAL reads
        pass
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, KeyError) as error:
        raise UprightError(f"{name} in {file.name} is damaged; download it again.") from error


def find_tiles(path: Path) -> tuple[list[Tile], list[str]]:
    """The usable tiles in a file or folder, and a sentence on each unusable one."""
    if not path.exists():
        raise UprightError(f"The elevation model {path} does not exist.")
    tiles, problems = [], []
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        try:
            for source in _rasters_in(file, path.is_dir() or file.suffix.lower() == ".zip"):
                tiles.append(_locate(source))
        except UprightError as error:
            problems.append(str(error))
    if not tiles:
        nothing = f"{path} holds no .hgt or GeoTIFF elevation data; {_WHERE_PUBLISHED}."
        raise UprightError(problems[0] if problems else nothing)
    return tiles, problems


def _rasters_in(file: Path, among_others: bool) -> list[str]:
    def is_raster(name: Path) -> bool:
        is_other = name.name.startswith(".") or (among_others and _NOT_HEIGHTS.search(name.stem))
        return name.suffix.lower() in _DRIVERS and not is_other

    if not file.is_file():
        return []
    if file.suffix.lower() != ".zip":
        return [str(file.resolve())] if is_raster(file) else []
    try:
        with zipfile.ZipFile(file) as archive:
            names = archive.namelist()
    except (zipfile.BadZipFile, OSError) as error:
        raise UprightError(f"{file.name} is not a readable zip archive.") from error
    return [f"/vsizip/{{{file.resolve()}}}/{name}" for name in names if is_raster(Path(name))]


def _locate(source: str) -> Tile:
    name = Path(source).name
    if name.lower().endswith(".hgt"):
        # The name alone places it, so a folder of thousands opens at once.
        if not (match := _HGT_NAME.match(name)):
            raise UprightError(f"{name} cannot be placed: .hgt files are named like N27E086.hgt.")
        south = int(match[2]) * (-1 if match[1] in "Ss" else 1)
        west = int(match[4]) * (-1 if match[3] in "Ww" else 1)
        return Tile(source, west, south, west + 1, south + 1)
    with open_raster(source) as raster:
        if raster.count > 2 or raster.dtypes[0] == "uint8":
            raise UprightError(f"{name} holds a picture, not heights.")
        crs = raster.crs
        if not crs or not (crs.is_geographic or crs.is_projected) or raster.transform.is_identity:
            raise UprightError(f"{name} is in an unknown projection, so it cannot be placed.")
        west, south, east, north = transform_bounds(crs, "EPSG:4326", *raster.bounds)
        return Tile(source, west, min(south, north), east, max(south, north))
