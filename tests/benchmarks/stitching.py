"""How many stitching faults are found, once they are put into real pictures.

python -m tests.benchmarks.stitching DATA [validation|held-out|speed|retrain OUTPUT]
"""

import json
import math
import sys
from collections import defaultdict
from pathlib import Path
from time import process_time

import cv2
import numpy as np

from tests import stitching
from tests.benchmarks.export import table
from upright360.engine.files.read import read_picture
from upright360.engine.finish.faults.fault import FaultKind
from upright360.engine.finish.faults.find import faults_in
from upright360.engine.sphere.projection import WHOLE, Perspective
from upright360.engine.sphere.resample import resample
from upright360.engine.sphere.tilt import Tilt, heading_matrix

LEAST_LINE_DEG = 12
FOUND_WITHIN_DEG = 5


def rows_of(folder, split):
    rows = map(json.loads, (folder / "manifest.jsonl").read_text("utf-8").splitlines())
    return sorted((row for row in rows if row["split"] == split), key=lambda row: row["file"])


def sharp_rows(data, split):
    return [row for row in rows_of(data / "sharp", split) if row["width"] >= 2000]


def held_out(data):
    """Training pictures that the judge does not see. The thresholds were set on them."""
    return sharp_rows(data, "train")[::3]


def retrain(data, output):
    from upright360.engine.finish.faults.training import collect, train

    held = held_out(data)
    copies = {row.get("same_as") for row in held}
    paths = [data / "sharp" / row["file"] for row in sharp_rows(data, "train") if row not in held]
    small = (row["file"] for row in rows_of(data / "panoramas", "train"))
    paths += [data / "panoramas" / name for name in small if name not in copies]
    train(*collect(paths), Path(output))


def long_lines(pixels):
    """By OpenCV's line segment detector, which the finder does not use."""
    small = cv2.resize(pixels, (2048, 1024), interpolation=cv2.INTER_AREA)
    grey, view = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY), Perspective(600, 720, 100.0)
    for turn in map(heading_matrix, (20, 110, 200, 290)):
        found = cv2.createLineSegmentDetector().detect(resample(grey, turn, view))[0]
        if found is not None:
            lines = view.directions(*found.reshape(-1, 2, 2).transpose(2, 0, 1)) @ turn.T
            yield from (ends for ends in lines if stitching.degrees_between(*ends) > LEAST_LINE_DEG)


def sites(pixels, row, rng):
    """Up to four places far apart, as (place, the line's normal, what it is)."""
    up, found = Tilt.from_angles(row["pitch"], row["roll"]).vector, []
    built = "other lines in rooms and streets" if row["lines"] else "other lines in nature"
    lines = [
        (ends, "the horizon" if row["outdoor"] and np.abs(ends @ up).max() < 0.02 else built)
        for ends in rng.permutation(list(long_lines(pixels)))
    ]
    for ends, name in sorted(lines, key=lambda line: line[1] == built):
        place = Tilt.from_vector(ends[0] + (ends[1] - ends[0]) * rng.uniform(0.4, 0.6)).vector
        if all(stitching.degrees_between(place, other[0]) > 50 for other in found):
            found.append((place, Tilt.from_vector(np.cross(*ends)).vector, name))
    return found[:4]


def search(pixels):
    """After a JPEG generation, as a camera would save it."""
    saved = cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 92])[1]
    return faults_in(cv2.imdecode(saved, cv2.IMREAD_COLOR_RGB), WHOLE).faults


def found_at(faults, place):
    lines = (fault for fault in faults if fault.kind is FaultKind.LINE)
    return any(stitching.degrees_between(f.direction, place) < FOUND_WITHIN_DEG for f in lines)


def with_steps(pixels, places, sizes_deg, rng):
    for (place, normal, _), size_deg in zip(places, sizes_deg, strict=False):
        slant = math.radians(rng.uniform(-30, 30))
        along = normal * math.cos(slant) + np.cross(normal, place) * math.sin(slant)
        slip_deg = rng.choice([-1, 1]) * size_deg / math.cos(slant)
        blend_deg, reach_deg = rng.choice([0, 0.5, 1]), rng.uniform(5, 20)
        pixels = stitching.slipped(pixels, place, along, slip_deg, blend_deg, reach_deg)
    return pixels


def trials(pixels, row, rng):
    """Each is a name, and whether it came true. What the clean picture shows is not a find."""
    clean, places = search(pixels), sites(pixels, row, rng)
    yield "Clean pictures with an alarm", bool(clean)
    places = [site for site in places if not found_at(clean, site[0])]
    for sizes_deg in ([0.3] * 4, rng.permutation([0.6, 0.6, 1.5, 1.5])) if places else ():
        faults = search(with_steps(pixels, places, sizes_deg, rng))
        for (place, _, name), size_deg in zip(places, sizes_deg, strict=False):
            yield f"Steps of {size_deg}° found", found_at(faults, place)
            if size_deg == 0.3:
                yield f"Steps of 0.3° found, in {name}", found_at(faults, place)
    camera = Tilt.from_angles(row["pitch"], row["roll"]).matrix.T
    for stops in (0.15, 0.3):
        axis = camera @ [0, rng.choice([-1, 1]), 0]
        faults = search(stitching.one_lens_brighter(pixels, axis, stops, rng.choice([0, 2, 4])))
        lenses = (fault for fault in faults if fault.kind is FaultKind.BRIGHTNESS)
        yield (
            f"{stops} stops between the lenses found",
            any(abs(axis @ f.normal) > 0.998 for f in lenses),
        )


def accuracy(data, rows):
    results, alarms = defaultdict(list), []
    for seed, row in enumerate(rows):
        pixels = read_picture(data / "sharp" / row["file"]).display()
        for name, came_true in trials(pixels, row, np.random.default_rng(seed)):
            results[name].append(came_true)
            alarms += [row["file"]] * (came_true and name.startswith("Clean"))
    shares = [(name, f"{sum(r)} of {len(r)}", f"{np.mean(r):.0%}") for name, r in results.items()]
    table(("", "Count", "Share"), sorted(shares))
    print("Alarms:", *alarms)


def speed(data):
    cv2.setNumThreads(1)
    seconds = []
    for row in held_out(data)[::5]:
        pixels = cv2.resize(read_picture(data / "sharp" / row["file"]).display(), (7296, 3648))
        start = process_time()
        faults_in(pixels, WHOLE)
        seconds.append(process_time() - start)
    first, usual = 1000 * seconds[0], 1000 * np.median(seconds)
    print(f"7,296 px: {usual:.0f} ms of processor time, and {first:.0f} ms for the first")


if __name__ == "__main__":
    folder, part, *more = Path(sys.argv[1]), *(sys.argv[2:] or ["validation"])
    {
        "validation": lambda: accuracy(folder, sharp_rows(folder, "validation")),
        "held-out": lambda: accuracy(folder, held_out(folder)),
        "speed": lambda: speed(folder),
        "retrain": lambda: retrain(folder, *more),
    }[part]()
