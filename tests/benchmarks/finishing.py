"""Times finishing against a plain export, and cube faces against nona and ffmpeg.

python -m tests.benchmarks.finishing [steps] [cube]
"""

import math
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
import simplejpeg

from tests import peers
from tests.benchmarks.export import (
    ANGLES,
    PITCH,
    ROLL,
    USUAL,
    camera_file,
    measure,
    ours,
    size,
    table,
)
from tests.cameras import error, load
from tests.floors import floor, logo, with_tripod
from upright360.engine.sphere.tilt import Tilt


def tripod_file(folder):
    """The usual file, with a tripod on tiles and a step of 10% at its edge: each step has work."""
    pixels = simplejpeg.decode_jpeg(camera_file(folder, USUAL).read_bytes())
    ground = slice(2 * len(pixels) // 3, None)
    tiles = cv2.resize(floor(1024, tilt=Tilt.from_angles(PITCH, ROLL)), pixels.shape[1::-1])
    pixels[ground] = cv2.addWeighted(tiles[ground], 0.8, pixels[ground], 0.2, 0)
    ramp = np.linspace(1, 0.9, USUAL, dtype=np.float32)[:, None]
    pixels = (with_tripod(pixels) * ramp).astype(np.uint8)
    (path := folder / "tripod.jpg").write_bytes(simplejpeg.encode_jpeg(pixels, 95, "RGB", "420"))
    return path


def steps(folder):
    source = tripod_file(folder)
    jobs = {
        "Plain": (),
        "Floor patch and mended seam": ("--nadir=floor", "--mend-seam"),
        "Floor patch": ("--nadir=floor",),
        "Blur": ("--nadir=blur",),
        "Logo": (f"--nadir={logo(folder / 'logo.png')}",),
        "Mended seam": ("--mend-seam",),
        "View, heading, no location": ("--view=0,0,90", "--heading=5", "--no-location"),
        "Square to a wall": ("--square",),
        "Perspective, 90°": ("--perspective=0,0,90",),
    }
    # In turns, so that a busy moment falls on all alike.
    rounds = [
        [ours(source, folder / "out.jpg", *ANGLES, *job) for job in jobs.values()] for _ in range(7)
    ]
    costs = [min(runs) for runs in zip(*rounds, strict=True)]
    table(
        (f"{size(USUAL)}, angles given", "Time", "Against plain", "Peak memory"),
        (
            (
                name,
                f"{one.seconds:.2f} s",
                f"{one.seconds / costs[0].seconds:.2f}×",
                f"{one.megabytes:.0f} MB",
            )
            for name, one in zip(jobs, costs, strict=True)
        ),
    )


def cube(folder):
    source, side = camera_file(folder, USUAL), round(USUAL / math.pi)
    own = ours(source, folder / "own.jpg", *ANGLES, "--cube", repeats=5).seconds
    commands = {
        "nona": peers.nona_cube_commands(
            source, folder / "nona.jpg", (USUAL, USUAL // 2), side, PITCH, ROLL
        ),
        "ffmpeg": [peers.ffmpeg_cube_command(source, folder / "ffmpeg.jpg", side, PITCH, ROLL)],
    }

    def row(name):
        seconds = sum(measure(command, repeats=2).seconds for command in commands[name])
        pairs = ((folder / f"{who}_{face}.jpg" for who in ("own", name)) for face in peers.FACES)
        apart = max(error(*map(load, pair)) for pair in pairs)
        return name, f"{seconds:.1f} s", f"{own:.2f} s", f"{seconds / own:.1f}×", f"{apart:.1f}"

    heading = (f"Six faces of {side:,} px", "Peer", "upright360", "Speed-up", "Levels apart")
    table(heading, map(row, commands))


def main():
    parts = {part.__name__: part for part in (steps, cube)}
    if not set(names := sys.argv[1:] or parts) <= set(parts):
        raise SystemExit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        for name in names:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
