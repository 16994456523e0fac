"""`upright360 evaluate-terrain`."""

import json
import sys
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from upright360.app import options
from upright360.engine.errors import UprightError

if TYPE_CHECKING:
    from upright360.engine.terrain.training.evaluate import Summary


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--dem", type=Path, nargs="+", required=True, metavar="PATH")
    add("--photos", type=Path, metavar="FOLDER", help="real photos, with poses in manifest.jsonl")
    add("--views", type=options.positive_int, default=20, help="else so many synthetic ones a tile")
    add("--spheres", action="store_true", help="make the synthetic views 360° panoramas")
    add("--panoramas", type=Path, metavar="FOLDER", help="level ones, for real skies and ground")
    add("--method", choices=("skyline", "network"), default="skyline")
    add("--first-stage", action="store_true", help="the network without its second stage")
    add("--shift", type=options.positive_int, default=0, metavar="M", help="move each position")
    add(
        "--weights",
        type=Path,
        nargs="+",
        metavar="FILE",
        help="of several edge weights, each photo gets one that never saw its place",
    )
    add("--plot", type=Path, metavar="FILE.png", help="draw the error curve")
    add("--json", action="store_true", help="print one JSON object a region")
    options.add_seed(parser)
    options.add_device(parser)


def check_arguments(arguments: Namespace) -> None:
    if arguments.photos and len(arguments.dem) > 1:
        raise UprightError("With --photos, --dem takes one file or folder.")
    if arguments.spheres and (arguments.photos or arguments.method == "network"):
        raise UprightError("--spheres is for the skyline search on synthetic views.")
    if arguments.first_stage and arguments.method != "network":
        raise UprightError("--first-stage needs --method network.")


def run(arguments: Namespace) -> int:
    import numpy as np
    from tqdm import tqdm

    from upright360.engine.terrain.orienter import SHIPPED_NETWORK
    from upright360.engine.terrain.skyline.weights import SHIPPED
    from upright360.engine.terrain.training import evaluate
    from upright360.engine.terrain.training.posed import PosedSet
    from upright360.engine.terrain.training.scenery import Scenery
    from upright360.engine.terrain.training.synthetic import Region

    if arguments.plot:
        from upright360.app.error_curve import plot_error_curves, prepare_plot

        prepare_plot(arguments.plot)
    leaks: list[None] = []
    if arguments.method == "skyline":
        method = evaluate.skyline_method(arguments.weights or [SHIPPED], lambda: leaks.append(None))
    else:
        path = arguments.weights[0] if arguments.weights else SHIPPED_NETWORK
        method = evaluate.network_method(path, arguments.device, first_stage=arguments.first_stage)
    for_views, for_shifts = np.random.default_rng(arguments.seed).spawn(2)
    if arguments.photos:
        cases = evaluate.real_cases(PosedSet.read(arguments.photos, arguments.dem[0]))
    else:
        regions = Region.all_in(arguments.dem)
        scenery = arguments.panoramas and Scenery.gather(arguments.panoramas)
        cases = evaluate.synthetic_cases(
            regions, arguments.views, scenery, for_views, spheres=arguments.spheres
        )
    trials = list(
        tqdm(evaluate.run_trials(cases, method, arguments.shift, for_shifts), disable=None)
    )

    groups = {t.region: [other for other in trials if other.region == t.region] for t in trials}
    if len(groups) > 1:
        groups["all"] = trials
    for summary in map(evaluate.Summary.of, groups, groups.values()):
        print(json.dumps(asdict(summary)) if arguments.json else _as_text(summary))
    if leaks:
        print(f"The weights were trained on the places of {len(leaks)} photos.", file=sys.stderr)
    if arguments.plot:
        errors = {name: [trial.error_deg for trial in group] for name, group in groups.items()}
        plot_error_curves(arguments.plot, errors, 5 if arguments.method == "skyline" else 180)
    return 0


def _as_text(summary: "Summary") -> str:
    within = ", ".join(f"{limit:g}°: {count}" for limit, count in summary.within.items())
    return (
        f"{summary.region}, {summary.count} pictures\n"
        f"  error: mean {summary.mean_deg:.2f}°, median {summary.median_deg:.2f}°, median in "
        f"heading {summary.median_heading_deg:.2f}°, area under the curve {summary.area:.3f}\n"
        f"  within {within}\n"
        f"  not marked for review: {summary.accepted}, of which over 2° off: "
        f"{summary.accepted_over_2_deg}\n"
        f"  within the stated uncertainty: {summary.within_uncertainty}\n"
        f"  seconds: median {summary.median_seconds:.2f}, most {summary.most_seconds:.2f}"
    )
