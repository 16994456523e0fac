"""One automatic `level` from a cold start, against Hugin's whole chain.

python -m tests.benchmarks.start [ROUNDS]

Needs Linux and Hugin's tools.
"""

import shlex
import sys
import tempfile
from functools import partial
from pathlib import Path

from tests.benchmarks.export import PITCH, ROLL, USUAL, camera_file, measure, size, table
from tests.peers import hugin_steps, nona_command
from tests.scenes import photograph, room

WITHOUT_AVX_512 = "env", "ONEDNN_MAX_CPU_ISA=AVX2", "ATEN_CPU_CAPABILITY=avx2"
IMPORT_TORCH = "import gc, os; gc.disable(); import torch; os._exit(0)"
SCENES = {"A room": partial(room, 1824), "A soft courtyard": photograph}


def race(folder, scene, rounds):
    source, out = camera_file(folder, USUAL, scene=SCENES[scene]), folder / "out.jpg"
    # nona gets the true angles, so it runs even where linefind finds nothing.
    chain = (
        *hugin_steps(source, folder / "lines.pto"),
        nona_command(source, out, (USUAL, USUAL // 2), PITCH, ROLL),
    )
    ours = Path(sys.executable).with_name("upright360"), "level", source, "-o", out, "--overwrite"
    commands = {
        "Hugin: `pto_gen` to `nona`": ("sh", "-c", "; ".join(map(shlex.join, chain))),
        "upright360": ours,
        "upright360, with torch held to AVX2": (*WITHOUT_AVX_512, *ours),
        "Importing torch, and nothing else": (sys.executable, "-c", IMPORT_TORCH),
    }
    # In turns, so that a busy spell costs all alike.
    runs = [[measure(command) for command in commands.values()] for _ in range(rounds)]
    best = [min(costs) for costs in zip(*runs, strict=True)]
    table(
        (f"{scene}, {size(USUAL)}", "Time", "Speed-up", "Peak memory"),
        (
            (
                name,
                f"{cost.seconds:.2f} s",
                f"{best[0].seconds / cost.seconds:.1f}×",
                f"{cost.megabytes:,.0f} MB",
            )
            for name, cost in zip(commands, best, strict=True)
        ),
    )


if __name__ == "__main__":
    for scene in SCENES:
        with tempfile.TemporaryDirectory() as folder:
            race(Path(folder), scene, int(sys.argv[1]) if sys.argv[1:] else 5)
