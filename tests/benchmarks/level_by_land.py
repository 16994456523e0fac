"""How well rendered 360° slopes are levelled without an elevation model, with it, and misplaced.

python -m tests.benchmarks.level_by_land VIEWS TILE...
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np

from tests.terrains import save_tagged
from upright360.engine import Elevation, Leveller, read_picture
from upright360.engine.terrain.training.evaluate import shifted, synthetic_cases
from upright360.engine.terrain.training.synthetic import Region


def main(views, tiles):
    rng, leveller, rows = np.random.default_rng(2), Leveller(), {}
    with TemporaryDirectory() as folder:
        for case in synthetic_cases(Region.all_in(tiles), views, None, rng, spheres=True):
            elevation, alone = Elevation(case.dem.path), None
            for name, position in (
                ("alone", None),
                ("placed", case.position),
                ("5 km off", shifted(case, 5000, rng)),
            ):
                picture = read_picture(save_tagged(Path(folder) / "a.jpg", case.pixels, position))
                start = perf_counter()
                alone = alone or leveller.estimate(picture)
                cue = elevation.match(picture, alone.tilt, None).cue
                found = alone.with_cue(cue) if cue else alone
                error = found.tilt.angle_to(case.truth.tilt)
                held = error <= found.uncertainty_deg
                rows.setdefault(name, []).append((error, bool(cue), held, perf_counter() - start))
    for name, values in rows.items():
        errors, matched, held, seconds = np.array(values).T
        print(
            f"{name}: median {np.median(errors):.2f}°, mean {errors.mean():.2f}°, most "
            f"{errors.max():.2f}°; of {len(errors)}, {(errors <= 0.2).sum()} within 0.2°, "
            f"{matched.sum():.0f} matched, {held.sum():.0f} within their uncertainty; "
            f"{np.median(seconds):.1f} s"
        )


if __name__ == "__main__":
    main(int(sys.argv[1]), list(map(Path, sys.argv[2:])))
