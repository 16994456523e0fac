"""A folder of real photos whose poses are known."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from upright360.engine.errors import UprightError
from upright360.engine.files.read import read_picture
from upright360.engine.nets.manifest import read_manifest
from upright360.engine.sphere.position import Position
from upright360.engine.sphere.tilt import Tilt
from upright360.engine.terrain.dem import Dem
from upright360.engine.terrain.orientation import Orientation


@dataclass(frozen=True)
class PosedPhoto:
    path: Path
    position: Position
    truth: Orientation
    place: str
    """Photos of one place stay together when a set is split."""

    def pixels(self) -> np.ndarray:
        return read_picture(self.path, min_width=1024).display(1024)


@dataclass(frozen=True)
class PosedSet:
    photos: list[PosedPhoto]
    dem: Dem

    @classmethod
    def read(cls, folder: Path, dem_path: Path) -> PosedSet:
        manifest, needs = folder / "manifest.jsonl", "file, lat, lon, yaw, pitch, roll and hfov"
        if not (photos := read_manifest(manifest, partial(_posed_photo, folder), needs)):
            raise UprightError(f"{manifest} lists no photos.")
        posed = cls(photos, Dem(dem_path))
        for photo in posed.photos:
            posed.dem.require(photo.position)
        return posed


def _posed_photo(folder: Path, row: dict[str, Any]) -> PosedPhoto:
    position = Position(float(row["lat"]), float(row["lon"]))
    tilt = Tilt.from_angles(float(row["pitch"]), float(row["roll"]))
    truth = Orientation(float(row["yaw"]), tilt, float(row["hfov"]))
    if not (0 < float(row["hfov"]) < 180 and np.isfinite(truth.matrix).all()):
        raise ValueError(row)
    place = row.get("place", f"{position.latitude:.2f} {position.longitude:.2f}")
    return PosedPhoto(folder / row["file"], position, truth, str(place).removesuffix(".0"))
