"""Hugin's automatic levelling beside ours, on the same tilted shots.

python -m tests.benchmarks.hugin FOLDER [--match PATTERN...] [--only hugin|ours]
"""

import re
import subprocess
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
from PIL import Image

from tests.peers import hugin_steps
from upright360.engine.sphere.tilt import Tilt
from upright360.engine.upright.leveller import Leveller
from upright360.engine.upright.training.panoramas import in_folder
from upright360.engine.upright.training.scenarios import Scenario

SCENARIOS = {"slight": Scenario(shots=1, between_deg=(0.3, 3)), "±10°": Scenario(10, shots=1)}


def hugin(image):
    """Where it finds no lines it leaves the picture alone, and that is its answer."""
    with TemporaryDirectory() as folder:
        Image.fromarray(image).save(Path(folder, "in.tif"))
        for step in hugin_steps("in.tif", "p.pto"):
            subprocess.run(step, cwd=folder, capture_output=True, check=False)
        line = re.search(r"^i .*", Path(folder, "p.pto").read_text(), re.MULTILINE)[0]
    return Tilt.from_angles(*(float(re.search(rf" {name}(\S+)", line)[1]) for name in "pr"))


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--match", nargs="+", default=["plumb*", "sea*", "haven*"])
    parser.add_argument("--only", choices=("hugin", "ours"))
    arguments = parser.parse_args()
    leveller = Leveller()
    tools = {"hugin": hugin, "ours": lambda image: leveller.estimate_pixels(image).tilt}
    print("| Set | Tilt | Tool | Misses over 1° | Median error | Median time |\n|" + "---|" * 6)
    for pattern in arguments.match:
        pictures = in_folder(arguments.folder, [pattern])
        for tilt, scenario in SCENARIOS.items():
            shots = [scenario.shoot(p.path.name, p.load(), p.tilt)[0] for p in pictures]
            for name in [arguments.only] if arguments.only else tools:
                errors, seconds = [], []
                for shot in shots:
                    start = perf_counter()
                    errors.append(tools[name](shot.image).angle_to(shot.tilt))
                    seconds.append(perf_counter() - start)
                print(
                    f"| `{pattern}` | {tilt} | {name} | {np.mean(np.array(errors) > 1):.0%} "
                    f"| {np.median(errors):.2f}° | {np.median(seconds):.2f} s |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
