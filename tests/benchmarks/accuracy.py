"""Every row of the accuracy page, by the same code as `upright360 evaluate`.

python -m tests.benchmarks.accuracy DATA [ROW...]

DATA holds `sharp/validation` and `panoramas/validation`. A ROW is the start of a row's name.
"""

import json
import sys
from dataclasses import replace
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from tests import scenes
from upright360.engine.sphere.tilt import LEVEL
from upright360.engine.upright.training.evaluate import Evaluation, evaluate
from upright360.engine.upright.training.landscapes.ground import RINGS_M, random_land
from upright360.engine.upright.training.landscapes.render import landscape, write_landscapes
from upright360.engine.upright.training.landscapes.sky import random_sun
from upright360.engine.upright.training.panoramas import Panorama, in_folder
from upright360.engine.upright.training.scenarios import Scenario
from upright360.resources import LEVELLING_WEIGHTS

SLIGHT = 0.3, 3
SUN360_LABEL_DEG = 0.6
ROWS = {
    "plumb, slight": ("plumb*", Scenario(shots=2, between_deg=SLIGHT)),
    "sea, slight": ("sea*", Scenario(shots=4, between_deg=SLIGHT)),
    "haven, level": ("haven*", Scenario(0, shots=2)),
    "haven, 2° to 5°": ("haven*", Scenario(shots=2, between_deg=(2, 5))),
    "haven, ±10°": ("haven*", Scenario(10, shots=2)),
    "haven, slight": ("haven*", Scenario(shots=1, between_deg=SLIGHT)),
    "plumb, small": ("plumb*", Scenario(0, "small", 2, between_deg=(3, 6))),
    "snow": ("[hs]*", Scenario(0, "snow", 1)),
    "studio": ("[hp]*", Scenario(0, "studio", 1)),
    "sun360, ±90°": ("sun360*", Scenario(shots=2)),
    "sun360, upside down": ("sun360*", Scenario(10, "upside-down", 1)),
    "drawn rooms, slight": ("rooms", Scenario(shots=2, between_deg=SLIGHT)),
    "drawn landscapes, slight": ("landscapes", Scenario(shots=1, between_deg=SLIGHT)),
    "drawn seas, slight": ("seas", Scenario(shots=1, between_deg=SLIGHT)),
}


def pictures(data, pattern, scratch):
    if pattern == "landscapes":
        return write_landscapes(scratch, 40, seed=360)
    if pattern == "seas":
        return list(islice(seas(scratch), 20))
    if pattern == "rooms":
        for seed in range(6):
            Image.fromarray(scenes.room(2048, seed=seed)).save(scratch / f"{seed}.png")
        return [Panorama(scratch / f"{seed}.png", label_deg=0) for seed in range(6)]
    if pattern == "sun360*":
        rooms = in_folder(data / "panoramas/validation", [pattern])
        return [replace(room, label_deg=SUN360_LABEL_DEG) for room in rooms]
    return in_folder(data / "sharp/validation", [pattern])


def seas(scratch):
    """Landscapes in which open water reaches a third of the way round, if no land hides it."""
    for seed in count(3600):
        rng = np.random.default_rng(seed)
        random_sun(rng)  # as `landscape` does first
        land = random_land(rng)
        is_hidden = np.arctan2(land.heights, RINGS_M).max(0) > 0
        if (land.wet[-1] & ~is_hidden).mean() > 1 / 3:
            path = scratch / f"{seed}.png"
            Image.fromarray(landscape(np.random.default_rng(seed), LEVEL)).save(path)
            yield Panorama(path, label_deg=0)


def report(name, answers):
    errors = np.array([answer.error_deg for answer in answers])
    figures = Evaluation(answers, "", None).figures | {
        "shots": len(answers),
        "median_deg": np.median(errors),
        "worst_deg": errors.max(),
        "percent_within_1_deg": 100 * np.mean(errors <= 1),
        "percent_within_5_deg": 100 * np.mean(errors <= 5),
        "turned_over_20_deg": sum(answer.moved_deg > 20 for answer in answers),
    }
    print(name, json.dumps({k: round(float(v), 3) for k, v in figures.items() if v is not None}))


def main(data, *chosen):
    rows = (Path(data) / "sharp/manifest.jsonl").read_text("utf-8").splitlines()
    nature = {Path(row["file"]).name for row in map(json.loads, rows) if not row["lines"]}
    for name, (pattern, scenario) in ROWS.items():
        if chosen and not name.startswith(chosen):
            continue
        with TemporaryDirectory() as scratch:
            found = pictures(Path(data), pattern, Path(scratch))
            answers = evaluate(found, scenario, LEVELLING_WEIGHTS).answers
        report(name, answers)
        if pattern == "haven*":
            report(f"{name}, with no lines", [a for a in answers if a.panorama.path.name in nature])


if __name__ == "__main__":
    main(*sys.argv[1:])
