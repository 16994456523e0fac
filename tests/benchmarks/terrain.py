"""Times `orient` on generated terrain: python -m tests.benchmarks.terrain"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import cv2
from PIL import Image

from tests.terrains import HOME, mountain_heights, shoot, write_mountains
from upright360.engine.files.read import read_picture
from upright360.engine.sphere.tilt import Tilt
from upright360.engine.terrain.orientation import Eye, Orientation
from upright360.engine.terrain.orienter import ORIENT_WIDTH, Orienter
from upright360.engine.terrain.scene import camera_for

POSE = Orientation(123, Tilt.from_angles(18, -4), 45)


def timed(label, work):
    start = perf_counter()
    result = work()
    print(f"{label:58}{perf_counter() - start:7.3f} s", flush=True)
    return result


def save(path, pixels, width):
    Image.fromarray(cv2.resize(pixels, (width, width * len(pixels) // pixels.shape[1]))).save(path)
    return path


def main(folder):
    dem = write_mountains(folder)
    photo = save(folder / "photo.jpg", shoot(dem, POSE), 1024)
    command = [sys.executable, "-c", "from upright360.app.cli import main; main()", "orient"]
    command += [photo, "--dem", dem, "--position", "46.5, 8.5"]
    fresh = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    for label in ("command, first run after installing", "command, later runs"):
        timed(label, lambda: subprocess.run(command, env=fresh, check=True, capture_output=True))

    def orient(path, where=dem):
        return Orienter(where).orient(read_picture(path, min_width=ORIENT_WIDTH), HOME)

    orient(photo)
    moved = Orientation(123, POSE.tilt, 45, Eye(150, 200))
    sphere = shoot(dem, Orientation(123, POSE.tilt), (2048, 1024))
    for label, path in (
        ("photo, 1 MP", photo),
        ("photo, 48 MP", save(folder / "large.jpg", shoot(dem, POSE), 8000)),
        ("photo, position 250 m off", save(folder / "moved.jpg", shoot(dem, moved), 1024)),
        ("360° panorama, 32 MP", save(folder / "sphere.jpg", sphere, 8000)),
    ):
        timed(label, lambda path=path: orient(path))

    scene, camera = Orienter(dem).scene(HOME), camera_for(POSE, 1600, 1200)
    timed("rendered panorama, 2880 px", lambda: scene.panorama().shaded())
    scene.lines(POSE, camera)
    timed("skyline and ridges for a new orientation", lambda: scene.lines(POSE, camera))

    (tiles := folder / "tiles").mkdir()
    heights = cv2.resize(mountain_heights(), (3601, 3601)).astype(">i2")
    for north in range(45, 48):
        for east in range(6, 11):
            heights.tofile(tiles / f"N{north}E{east:03d}.hgt")
    timed("reading 15 one-second tiles (390 MB)", lambda: Orienter(tiles).scene(HOME))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
