"""A panorama as another camera would have saved it: at another tilt, size and compression."""

import io
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from upright360.engine.files.output import atomic_output, prepare_folder
from upright360.engine.nets.feed import for_all
from upright360.engine.sphere.projection import Equirect
from upright360.engine.sphere.resample import resample
from upright360.engine.sphere.tilt import Tilt, heading_matrix
from upright360.engine.upright.training.panoramas import Panorama
from upright360.engine.upright.view import SPHERE_WIDTH, halved_to, reduce_to

_COPIES = 4
_WIDEST = 2048


def turned(image: np.ndarray, own: Tilt, tilt: Tilt, heading_deg: float, width: int) -> np.ndarray:
    """`image`, whose tilt is `own`, as a camera at `tilt` sees it."""
    matrix = own.matrix.T @ heading_matrix(heading_deg) @ tilt.matrix
    return reduce_to(resample(halved_to(image, 1.5 * width), matrix), width)


def encoded(image: np.ndarray, quality: int, format: str = "JPEG") -> bytes:
    file = io.BytesIO()
    Image.fromarray(image).save(file, format, quality=quality, method=1)
    return file.getvalue()


def compressed(image: np.ndarray, quality: int) -> np.ndarray:
    return np.array(Image.open(io.BytesIO(encoded(image, quality))))


def false_tilt(rng: np.random.Generator) -> Tilt:
    return Tilt.from_angles(*rng.normal(0, rng.choice([1.5, 3, 6]), 2))


def restaged(panoramas: list[Panorama], folder: Path, seed: int) -> list[Panorama]:
    """Copies that are each compressed at a false tilt, written where the folder lacks them.

    A level picture's compression blocks line up with its label, and a network would read them.
    The first copy keeps the picture's size, up to 2,048 px, and the last is small and coarse.
    """
    prepare_folder(folder)

    def copies_of(index: int) -> list[Panorama]:
        one, copies, image = panoramas[index], [], None
        for copy in range(_COPIES):
            rng = np.random.default_rng([seed, index, copy])
            tilt, format = false_tilt(rng), "WEBP" if copy == 1 else "JPEG"
            path = folder / f"{index}-{copy}.{format.lower()}"
            if not path.exists():
                image = one.load(_WIDEST) if image is None else image
                small = 2 * int(rng.integers(200, 450))
                width = (max(image.shape[1], SPHERE_WIDTH), SPHERE_WIDTH, SPHERE_WIDTH, small)[copy]
                shot = turned(image, one.tilt, tilt, rng.uniform(0, 360), width)
                _hide_black_caps(rng, shot, tilt)
                with atomic_output(path, overwrite=True) as file:
                    file.write(encoded(shot, int(rng.integers(45, 92)), format))
            copies.append(
                replace(one, path=path, tilt=tilt, share=one.share * (1, 1, 1, 0.5)[copy])
            )
        return copies

    return [
        one for copies in for_all(copies_of, range(len(panoramas)), "copying") for one in copies
    ]


def _hide_black_caps(rng: np.random.Generator, image: np.ndarray, tilt: Tilt) -> None:
    """Missing sky or ground is centred on true up, so a wider patch covers it, off centre."""
    level = resample(image, tilt.matrix.T, Equirect(120, 60), interpolation="nearest")
    is_black = level.max((1, 2)) < 12
    for side, rows in ((1, is_black), (-1, is_black[::-1])):
        if radius_deg := 3 * int(rows[:24].cumprod().sum()):
            bearing, off_deg = rng.uniform(0, math.tau), rng.uniform(0, 10)
            aside = Tilt.from_angles(off_deg * math.sin(bearing), off_deg * math.cos(bearing))
            rays = Equirect(image.shape[1], len(image)).all_directions()
            closeness = rays @ (side * aside.vector @ tilt.matrix)
            image[closeness > math.cos(math.radians(radius_deg + 13))] = 0
