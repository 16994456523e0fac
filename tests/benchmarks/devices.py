"""One pass of the network, one estimate and an automatic folder, on each device that is here.

python -m tests.benchmarks.devices PANORAMA [FILES]
"""

import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import torch
from PIL import Image

from upright360.engine import Failed, Leveller, level_many, plan_tasks, read_picture, scan
from upright360.engine.sphere.resample import resample
from upright360.engine.sphere.tilt import Tilt
from upright360.engine.upright.model import load_model
from upright360.engine.upright.network.runner import Runner
from upright360.engine.upright.view import FULL_VIEW, reduce_to
from upright360.resources import LEVELLING_WEIGHTS


def milliseconds(work, runs):
    """The first run, and the median of the rest."""
    times = []
    for _ in range(runs + 1):
        start = perf_counter()
        work()
        times.append(1000 * (perf_counter() - start))
    return times[0], median(times[1:])


def main(panorama, files=12):
    image = reduce_to(read_picture(panorama).display(), 7296)
    view = reduce_to(image, FULL_VIEW.width)
    print("| Device | First pass | A pass | An estimate | A file of a folder |\n|" + "---|" * 5)
    with TemporaryDirectory() as folder:
        card = Path(folder, "card")
        card.mkdir()
        for number in range(int(files)):
            shot = resample(image, Tilt.from_angles(1 + number / 9, -1).matrix)
            Image.fromarray(shot).save(card / f"{number}.jpg", quality=92)
        picture = read_picture(card / "0.jpg")
        for device in ("cpu", "cuda")[: 1 + torch.cuda.is_available()]:
            runner = Runner(load_model(LEVELLING_WEIGHTS).network, torch.device(device))
            first, a_pass = milliseconds(lambda runner=runner: runner([view]), 30)
            leveller = Leveller(device)
            estimate = milliseconds(lambda own=leveller: own.estimate(picture), 7)[1]
            start = perf_counter()
            tasks = plan_tasks(scan([card]).found, Path(folder, device))
            results = list(level_many(tasks, leveller=leveller))
            assert not any(isinstance(result, Failed) for result in results)
            a_file = 1000 * (perf_counter() - start) / len(results)
            times = " | ".join(f"{ms:.1f} ms" for ms in (first, a_pass, estimate, a_file))
            print(f"| {leveller.device_name} | {times} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
