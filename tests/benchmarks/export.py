"""Times `upright360 level`, whole process against whole process, and prints Markdown tables.

python -m tests.benchmarks.export [PART...]

Needs Linux, nona and ffmpeg.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from argparse import ArgumentParser
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
import simplejpeg

from tests.peers import ffmpeg_command, nona_command
from tests.scenes import photograph
from upright360.engine.files.formats import Format
from upright360.engine.jobs.job import ExportOptions, level
from upright360.engine.sphere.tilt import Correction, Tilt

PITCH, ROLL = 7.3, -4.1
ANGLES = (f"--pitch={PITCH}", f"--roll={ROLL}")
USUAL = 7296
# A child's peak memory starts from its parent's, so a small process stands in between.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, use = os.wait4(child, 0)
print(time.perf_counter() - start, use.ru_maxrss * 1024 / 1e6)
sys.exit(bool(status))
"""


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    megabytes: float


def measure(command, repeats=1):
    """The fastest run. Python may cache its bytecode, as it does for users."""
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    launch = [sys.executable, "-S", "-c", LAUNCHER, *map(str, command)]
    runs = [subprocess.run(launch, env=environment, capture_output=True) for _ in range(repeats)]
    if failed := [run for run in runs if run.returncode]:
        raise SystemExit(f"{command[0]} failed: {failed[0].stderr.decode()}")
    return min(Cost(*map(float, run.stdout.split())) for run in runs)


def ours(source, destination, *options, repeats=1):
    program = Path(sys.executable).with_name("upright360")
    return measure([program, "level", source, "-o", destination, "--overwrite", *options], repeats)


def table(heading, rows):
    print(f"\n| {' | '.join(heading)} |\n|{'---|' * len(heading)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def size(width):
    return f"{width:,}×{width // 2:,}"


def tilt_of(number):
    return PITCH - number, ROLL + number / 2


@cache
def camera_file(folder, width, number=0, scene=photograph):
    """A scene, enlarged, with grain that gives it a camera's file size."""
    small = scene(Tilt.from_angles(*tilt_of(number)))
    pixels = cv2.resize(small, (width, width // 2))
    grain = np.random.default_rng(number).integers(0, 10, (251, width, 1), np.uint8).repeat(3, 2)
    for top in range(0, len(pixels), len(grain)):
        band = pixels[top : top + len(grain)]
        cv2.add(band, grain[: len(band)], dst=band)
    path = folder / str(width) / f"{number:02}.jpg"
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(simplejpeg.encode_jpeg(pixels, 95, colorsubsampling="420"))
    return path


def peer(name, folder, width, number=0, repeats=1):
    source, out = camera_file(folder, width, number), folder / "peer.jpg"
    if name == "nona":
        return measure(nona_command(source, out, (width, width // 2), *tilt_of(number)), repeats)
    return measure(ffmpeg_command(source, out, *tilt_of(number)), repeats)


@cache
def peers(folder, width):
    """The faster one runs again, so that a slow first run does not flatter us."""
    costs = {name: peer(name, folder, width) for name in ("nona", "ffmpeg")}
    faster = min(costs, key=costs.get)
    costs[faster] = min(costs[faster], peer(faster, folder, width))
    return costs


def single(folder):
    def row(width):
        cost = ours(camera_file(folder, width), folder / "out.jpg", *ANGLES, repeats=5)
        others = peers(folder, width).values()
        return (
            size(width),
            f"{cost.seconds:.2f} s",
            *(f"{other.seconds:.1f} s, {other.megabytes:,.0f} MB" for other in others),
            f"{min(others).seconds / cost.seconds:.1f}×",
            f"{cost.megabytes:.0f} MB",
        )

    heading = ("Angles given", "upright360", "nona", "ffmpeg", "Speed-up", "Peak memory")
    table(heading, map(row, (USUAL, 11_968)))


def automatic(folder, peer_files=20):
    costs = peers(folder, USUAL)
    faster = min(costs, key=costs.get)
    for number in range(20):
        camera_file(folder, USUAL, number)
    timed = [peer(faster, folder, USUAL, number).seconds for number in range(peer_files)]
    theirs = sum(timed) * 20 / peer_files
    batch = ours(folder / str(USUAL), folder / "out")

    def row(name, cost, seconds):
        speed_up = f"{seconds / cost.seconds:.1f}×"
        return (
            name,
            f"{cost.seconds:.1f} s",
            f"{seconds:.1f} s",
            speed_up,
            f"{cost.megabytes:,.0f} MB",
        )

    table(
        (
            f"Fully automatic, {size(USUAL)}",
            "upright360",
            f"{faster}, given the angles",
            "Speed-up",
            "Peak memory",
        ),
        [row("A folder of 20", batch, theirs)],
    )


def formats(folder):
    jpeg = camera_file(folder, USUAL)

    def converted(format):
        path = folder / f"source{format.suffixes[0]}"
        level(jpeg, path, correction=Correction(), options=ExportOptions(overwrite=True))
        return path

    def deep(suffix, *settings):
        pixels = cv2.imread(str(jpeg)).astype(np.uint16) * 256
        pixels += np.random.default_rng(0).integers(0, 256, (1, USUAL, 3), np.uint16)
        cv2.imwrite(str(path := folder / f"deep{suffix}"), pixels, settings)
        return path

    jobs = {
        "JPEG, no rotation": lambda: (jpeg, "--pitch=0", "--roll=0"),
        "JPEG, Lanczos": lambda: (jpeg, *ANGLES, "--interpolation=lanczos"),
        "JPEG, reduced to 2,048": lambda: (jpeg, *ANGLES, "--width=2048"),
        "PNG": lambda: (converted(Format.PNG), *ANGLES),
        "PNG, 16-bit": lambda: (deep(".png"), *ANGLES),
        "TIFF, deflate": lambda: (converted(Format.TIFF), *ANGLES),
        "TIFF, 16-bit, uncompressed": lambda: (
            deep(".tif", cv2.IMWRITE_TIFF_COMPRESSION, 1),
            *ANGLES,
        ),
        "WebP": lambda: (converted(Format.WEBP), *ANGLES),
        "AVIF": lambda: (converted(Format.AVIF), *ANGLES),
        "Radiance HDR": lambda: (converted(Format.HDR), *ANGLES),
        "OpenEXR, float, ZIP": lambda: (converted(Format.EXR), *ANGLES),
    }

    def row(name):
        source, *options = jobs[name]()
        cost = ours(source, folder / f"out{source.suffix}", *options)
        return name, f"{cost.seconds:.2f} s", f"{cost.megabytes:,.0f} MB"

    table((f"{size(USUAL)}, angles given", "Time", "Peak memory"), map(row, jobs))


def sizes(folder):
    def row(width):
        cost = ours(camera_file(folder, width), folder / "out.jpg", *ANGLES)
        megapixels = width * width / 2e6
        return (
            size(width),
            f"{megapixels:,.1f}",
            f"{cost.seconds:.2f} s",
            f"{cost.megabytes:,.0f} MB",
        )

    heading = ("JPEG, angles given", "Megapixels", "Time", "Peak memory")
    table(heading, map(row, (1024, 16_384, 23_072, 32_768)))


def scale(folder):
    def row(count):
        frames = folder / f"frames{count}"
        frames.mkdir()
        for number in range(count):
            shutil.copy(camera_file(folder, 256), frames / f"{number:05}.jpg")
        cost = ours(
            frames, folder / f"levelled{count}", *ANGLES, f"--report={folder / 'report.csv'}"
        )
        return f"{count:,}", f"{cost.seconds:.1f} s", f"{cost.megabytes:.0f} MB"

    table(
        (f"Files of {size(256)}, angles given", "Time", "Peak memory"),
        map(row, (100, 1000, 10_000)),
    )


PARTS = {part.__name__: part for part in (single, automatic, formats, sizes, scale)}


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}")
    parser.add_argument(
        "--peer-files", type=int, default=20, help="time the peer on fewer of the 20, and scale up"
    )
    arguments = parser.parse_args()
    names = arguments.parts or PARTS
    PARTS["automatic"] = partial(automatic, peer_files=arguments.peer_files)
    if unknown := set(names) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as folder:
        for name in names:
            PARTS[name](Path(folder))


if __name__ == "__main__":
    main()
