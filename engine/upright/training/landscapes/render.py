"""Whole landscapes, and a folder of them as training pictures."""

import math
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from upright360.engine.files.output import atomic_output, prepare_folder
from upright360.engine.nets.feed import for_all
from upright360.engine.sphere.resample import resample
from upright360.engine.sphere.tilt import Tilt, heading_matrix
from upright360.engine.upright.training.landscapes import ground, trees
from upright360.engine.upright.training.landscapes.canvas import log_uniform
from upright360.engine.upright.training.landscapes.decoys import draw_decoys
from upright360.engine.upright.training.landscapes.sky import draw_sky, random_sun
from upright360.engine.upright.training.panoramas import Panorama


def landscape(rng: np.random.Generator, tilt: Tilt) -> np.ndarray:
    """A new scene as a camera at `tilt` sees it, in 8-bit RGB, 1,536 px wide."""
    sun, land = random_sun(rng), ground.random_land(rng)
    visibility_m = (
        log_uniform(rng, 2000, 40_000) if rng.random() < 0.9 else log_uniform(rng, 80, 2000)
    )
    sky, haze = draw_sky(rng, sun)
    image, distance, wet = ground.draw_land(rng, land, sky, sun, visibility_m)
    bare = cv2.convertScaleAbs(image)
    image, light = bare.copy(), min(1.0, float(haze.mean()) / 190)
    things = sorted(trees.plant(rng, land), key=lambda thing: -thing.distance_m)
    for shell, within in groupby(things, lambda thing: math.floor(2 * math.log2(thing.distance_m))):
        for thing in within:
            trees.draw_thing(image, thing, light, haze, visibility_m)
        cv2.copyTo(
            bare, (distance < 2 ** (shell / 2)).view(np.uint8), image
        )  # nearer land hides them
    if wet.any():
        open_water = wet * (image[..., 1] == bare[..., 1])
        image = cv2.convertScaleAbs(ground.reflect(rng, image.astype(np.float32), open_water))
    draw_decoys(rng, image, distance, light)
    turn = heading_matrix(rng.uniform(0, 360)) @ tilt.matrix
    return resample(image, turn)


def write_landscapes(folder: Path, count: int, seed: int) -> list[Panorama]:
    """Draw those that the folder lacks.

    They are compressed while they lean, so their blocks teach that blocks say nothing of up.
    """

    def write(number: int) -> Panorama:
        rng, path = np.random.default_rng([seed, number]), folder / f"{number}.jpg"
        lean = Tilt.from_angles(*rng.normal(0, 3, 2))
        if not path.exists():
            picture = Image.fromarray(landscape(rng, lean))
            with atomic_output(path, overwrite=False) as file:
                picture.save(file, "JPEG", quality=int(rng.integers(70, 95)))
        return Panorama(path, lean, label_deg=0)

    prepare_folder(folder)
    return for_all(write, range(count), "drawing landscapes")
