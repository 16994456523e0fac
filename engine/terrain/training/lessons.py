"""All that the network learns from, and one small file that carries it to another machine.

Reading that file needs neither GDAL nor the photo codecs, which GPU machines seldom have.
"""

from __future__ import annotations

import json
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from upright360.engine.errors import UprightError
from upright360.engine.files.output import atomic_output
from upright360.engine.sphere.position import Position
from upright360.engine.sphere.projection import Equirect
from upright360.engine.terrain.ground import Ground
from upright360.engine.terrain.network.geometry import pose_of
from upright360.engine.terrain.network.inputs import in_a_square
from upright360.engine.terrain.training.scenery import Scenery
from upright360.engine.terrain.training.synthetic import Region

if TYPE_CHECKING:
    from upright360.engine.terrain.training.posed import PosedSet

PACK_VERSION = 1
_REAL_PHOTO_PX = 384
_REAL_PANORAMA = Equirect(2880, 1440)


@dataclass(frozen=True)
class RealPair:
    name: str
    pose: list[float]
    photo: np.ndarray
    """In a square."""
    panorama: np.ndarray
    """The whole sphere, shaded."""

    @classmethod
    def all_in(cls, posed: PosedSet) -> list[RealPair]:
        pairs = []
        for photo in posed.photos:
            pixels, ground = photo.pixels(), posed.dem.around(photo.position)
            pose = pose_of(photo.truth, *pixels.shape[1::-1])
            pictures = in_a_square(pixels, _REAL_PHOTO_PX), ground.relief(_REAL_PANORAMA).shaded()
            pairs.append(cls(photo.path.name, pose, *pictures))
        return pairs


@dataclass(frozen=True)
class Lessons:
    regions: list[Region]
    scenery: Scenery | None
    real: list[RealPair]

    def pack(self, path: Path) -> None:
        arrays: dict[str, np.ndarray] = {}
        stacks = vars(self.scenery) if self.scenery else {}
        for number, region in enumerate(self.regions):
            arrays |= {f"land{number}.{i}": np.asarray(p) for i, p in enumerate(region.ground.land)}
        stacks = stacks | {
            "photos": [pair.photo for pair in self.real],
            "panoramas": [pair.panorama for pair in self.real],
        }
        for name, pictures in stacks.items():
            for number, picture in enumerate(pictures):
                quality = cv2.IMWRITE_WEBP_QUALITY, 92
                arrays[f"{name}{number}"] = cv2.imencode(".webp", picture, quality)[1]
        facts = {
            "version": PACK_VERSION,
            "regions": [(region.name, region.half_width_m) for region in self.regions],
            "real": [(pair.name, pair.pose) for pair in self.real],
            "counts": {name: len(pictures) for name, pictures in stacks.items()},
        }
        with atomic_output(path, overwrite=False) as file:
            np.savez_compressed(file, allow_pickle=False, facts=json.dumps(facts), **arrays)

    @classmethod
    def unpack(cls, path: Path) -> Lessons:
        try:
            with np.load(path) as arrays:
                facts = json.loads(str(arrays["facts"]))
                if facts["version"] > PACK_VERSION:
                    raise UprightError(f"{path} was written by a newer upright360; please upgrade.")
                regions = []
                for number, (name, half_width_m) in enumerate(facts["regions"]):
                    cells, table, polynomial, top = (arrays[f"land{number}.{i}"] for i in range(4))
                    ground = Ground(Position(0, 0), (cells, table, polynomial, float(top)))
                    regions.append(Region(name, path, ground, half_width_m))
                stacks = {
                    name: [_decoded(arrays[f"{name}{i}"], name) for i in range(count)]
                    for name, count in facts["counts"].items()
                }
        except (OSError, EOFError, ValueError, KeyError, TypeError, zipfile.BadZipFile) as error:
            raise UprightError(f"{path} is damaged, or is not a training pack.") from error
        pictures = zip(facts["real"], stacks.pop("photos"), stacks.pop("panoramas"), strict=True)
        real = [RealPair(name, pose, *pair) for (name, pose), *pair in pictures]
        return cls(regions, Scenery(*map(np.array, stacks.values())) if stacks else None, real)


def _decoded(data: np.ndarray, stack: str) -> np.ndarray:
    picture = np.asarray(cv2.imdecode(data, cv2.IMREAD_UNCHANGED))
    # WebP drops a fourth channel that is opaque throughout.
    return cv2.cvtColor(picture, cv2.COLOR_RGB2RGBA) if stack == "outlines" else picture
