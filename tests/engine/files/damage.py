"""Puts damaged copies of the files in a folder through the whole job, under a memory cap.

python -m tests.engine.files.damage FOLDER COPIES

Any outcome but an export or an `UprightError` ends it with a traceback.
"""

import random
import resource
import sys
from collections import Counter
from pathlib import Path

import psutil

from tests.cameras import CORRECTION
from upright360.engine.errors import UprightError
from upright360.engine.files.formats import WRITABLE
from upright360.engine.files.location import without_location
from upright360.engine.files.picture import Kind
from upright360.engine.files.read import read_picture
from upright360.engine.jobs.job import ExportOptions, level
from upright360.engine.sphere.tilt import Correction

SPARE_BYTES = 2**30


def damaged(data, rng):
    if rng.random() < 0.15:
        return data[: rng.randrange(len(data))]
    data = bytearray(data)
    for _ in range(rng.choice((1, 1, 3, 10))):
        # Headers and tags lie at the ends.
        at = rng.choice((rng.randrange(200), rng.randrange(1500), -rng.randrange(5, 1500))) % len(
            data
        )
        patch = rng.choice((rng.randbytes(1), b"\xff\xff", b"\0\0", b"\x7f\xff\xff\xff"))
        data[at : at + len(patch)] = patch
    return data


def export(source, destination, rng):
    """By a way of writing, and as a kind, that are chosen at random."""
    way = rng.choice(("level", "level", "copy", "retag", "convert"))
    if way == "convert" or (source.suffix == ".heic" and way != "retag"):
        destination = destination.with_suffix(rng.choice(WRITABLE).suffixes[0])
    without_location(read_picture(source).metadata, [])
    level(
        source,
        destination,
        correction=Correction() if way == "copy" else CORRECTION,
        kind=rng.choice(list(Kind)) if rng.random() < 0.2 else None,
        options=ExportOptions(overwrite=True, metadata_only=way == "retag"),
    )


def main(folder, copies):
    cap = psutil.Process().memory_info().vms + SPARE_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    outcomes = Counter()
    for original in sorted(folder.glob("*.*")):
        rng, data = random.Random(original.name), original.read_bytes()
        source, destination = (folder / name / original.name for name in ("in", "out"))
        source.parent.mkdir(exist_ok=True)
        for _ in range(copies):
            source.write_bytes(damaged(data, rng))
            try:
                export(source, destination, rng)
                outcomes["exported"] += 1
            except UprightError as error:
                assert str(error).startswith(
                    (f"{source}: ", f"{destination}: ")
                ) and "\n" not in str(error), error
                outcomes["refused"] += 1
    print(outcomes["exported"], outcomes["refused"])


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
