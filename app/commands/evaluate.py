"""`upright360 evaluate`."""

import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from statistics import median
from typing import Any

from upright360.app import options
from upright360.engine.errors import UprightError
from upright360.resources import LEVELLING_WEIGHTS

_WORST_SHOWN = 20
_CONDITIONS = "plain", "upside-down", "logo", "dark", "partial", "snow", "studio", "small"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="FOLDER", help="level or labelled panoramas, not trained on")
    add("--match", nargs="+", default=["*"], metavar="PATTERN", help="only files named like this")
    tilts = parser.add_mutually_exclusive_group().add_argument
    tilts(
        "--tilt",
        type=int,
        choices=range(91),
        default=90,
        metavar="DEG",
        help="pitch and roll are uniform within this (default: 90)",
    )
    tilts(
        "--between",
        nargs=2,
        type=options.positive_float,
        metavar="DEG",
        help="the tilt is log-uniform between these, in any direction",
    )
    tilts(
        "--slight",
        dest="between",
        action="store_const",
        const=(0.3, 3.0),
        help="the same as --between 0.3 3",
    )
    add("--shots", type=options.positive_int, default=3, help="tilts a picture (default: 3)")
    add("--condition", choices=_CONDITIONS, default="plain")
    add("--plot", type=Path, metavar="FILE", help="draw the error curve, as PNG, SVG or PDF")
    add("--no-fid", action="store_true", help="skip FID, which downloads Inception's weights")
    add("--json", action="store_true", help="print one JSON object")
    options.add_seed(parser)
    options.add_device(parser)
    options.add_weights(parser)


def run(arguments: Namespace) -> int:
    from upright360.engine.upright.paper.fid import InceptionFeatures
    from upright360.engine.upright.training import evaluate
    from upright360.engine.upright.training.panoramas import in_folder
    from upright360.engine.upright.training.scenarios import Scenario

    panoramas = in_folder(arguments.folder, arguments.match)
    if arguments.plot:
        from upright360.app.error_curve import plot_error_curves, prepare_plot

        prepare_plot(arguments.plot)
    inception = None
    try:
        inception = None if arguments.no_fid else InceptionFeatures()
    except UprightError as error:
        print(error, file=sys.stderr)
    scenario = Scenario(
        arguments.tilt, arguments.condition, arguments.shots, arguments.seed, arguments.between
    )
    weights = arguments.weights or LEVELLING_WEIGHTS
    result = evaluate.evaluate(panoramas, scenario, weights, arguments.device, inception)
    worst: dict[str, float] = {}
    for answer in sorted(result.answers, key=lambda answer: -answer.error_deg):
        worst.setdefault(answer.panorama.path.name, answer.error_deg)
    report = {
        "pictures": len(panoramas),
        "device": result.device_name,
        "errors": {
            stage: {"median_deg": median(errors), "percent_within": evaluate.percent_within(errors)}
            for stage, errors in result.errors_deg.items()
        },
        "figures": {**result.figures, "weights_mb": weights.stat().st_size / 1e6},
        "worst_deg": dict(list(worst.items())[:_WORST_SHOWN]),
    }
    print(json.dumps(report) if arguments.json else _as_text(report))
    if arguments.plot:
        plot_error_curves(arguments.plot, result.errors_deg, largest_deg=5)
    return 0


def _as_text(report: dict[str, Any]) -> str:
    limits = report["errors"]["estimate"]["percent_within"]
    lines = [
        f"{report['pictures']} pictures, on the {report['device']}\n",
        f"{'% within':20}{''.join(f'{limit:>6}°' for limit in limits)}  median",
    ]
    for stage, row in report["errors"].items():
        shares = "".join(f"{share:7.1f}" for share in row["percent_within"].values())
        lines.append(f"{stage:20}{shares}{row['median_deg']:7.2f}°")
    lines.append("")
    for name, value in report["figures"].items():
        lines.append(
            f"{name.replace('_', ' '):46}{'not measured' if value is None else f'{value:.4g}'}"
        )
    lines.append("\nworst pictures")
    lines += [f"{error:7.2f}°  {name}" for name, error in report["worst_deg"].items()]
    return "\n".join(lines)
