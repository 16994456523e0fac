"""`upright360 estimate`."""

import json
import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from upright360.app import options, process
from upright360.app.terminal import results_only, say
from upright360.app.wording import skipped
from upright360.engine.errors import UprightError
from upright360.engine.files.scan import scan

if TYPE_CHECKING:
    from upright360.engine.upright.estimate import Estimate


def add_arguments(parser: ArgumentParser) -> None:
    options.add_inputs(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object a line")
    parser.add_argument(
        "--cmmatrix",
        type=Path,
        metavar="FILE.npy",
        help="save the network's 3×256×512 matrix for one panorama",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace an existing FILE.npy")
    parser.add_argument(
        "--dem", type=Path, metavar="PATH", help="an elevation model, so that the skyline has a say"
    )
    options.add_tolerance(parser)
    options.add_kind(parser)
    options.add_device(parser)
    options.add_weights(parser)


def check_arguments(arguments: Namespace) -> None:
    is_one = len(arguments.inputs) == 1 and not os.path.isdir(arguments.inputs[0])  # noqa: PTH112
    if arguments.cmmatrix and not (is_one and arguments.cmmatrix.suffix == ".npy"):
        raise UprightError("--cmmatrix takes one panorama, and a name that ends in .npy.")


def run(arguments: Namespace) -> int:
    with process.collector_paused():
        import numpy as np

        from upright360.app.commands.level_output import none_found
        from upright360.engine.files.output import atomic_output, prepare_folder
        from upright360.engine.files.picture import Kind
        from upright360.engine.files.read import NotAPanorama
        from upright360.engine.jobs.elevation import Elevation
        from upright360.engine.jobs.job import estimate as estimate_file

    if arguments.cmmatrix:
        prepare_folder(arguments.cmmatrix.parent)
    elif arguments.overwrite:
        say("--overwrite is not used, as only --cmmatrix writes a file.")
    dem = arguments.dem and Elevation(arguments.dem)
    faults: list[str] = []
    files = list(_files(arguments, faults))
    factory = process.QuickFactory(arguments.device, arguments.weights)
    if files:
        say(f"Estimating on the {factory().device_name}.")
    kind, span_deg, estimated = arguments.kind and Kind(arguments.kind), arguments.span, 0
    with results_only() as results:
        for file, named in files:
            notices: list[str] = []
            try:
                estimate = estimate_file(
                    file,
                    kind=kind,
                    span_deg=span_deg,
                    tolerance_deg=arguments.tolerance,
                    dem=dem,
                    leveller=factory(),
                    notices=notices,
                )
                for notice in notices:
                    say(f"{file}: {notice}")
                if arguments.cmmatrix:
                    with atomic_output(arguments.cmmatrix, overwrite=arguments.overwrite) as out:
                        np.save(out, factory().mappings(estimate).levels[-1])
            except UprightError as error:
                if isinstance(error, NotAPanorama) and not named:
                    say(f"Skipped {error}")
                    continue
                faults.append(file)
                if arguments.json:
                    say(json.dumps({"file": file, "error": str(error)}), results)
                else:
                    say(str(error))
            else:
                estimated += 1
                say((_as_json if arguments.json else _as_text)(file, estimate), results)
    if not estimated and not faults:
        raise none_found(arguments.inputs, arguments.recursive)
    return 1 if faults else 0


def _files(arguments: Namespace, faults: list[str]) -> Iterator[tuple[str, bool]]:
    """Each, and whether it was named. One that was keeps its spelling, and gets a result."""
    for name in arguments.inputs:
        if not os.path.isdir(name):  # noqa: PTH112 (Path.is_dir raises on some errors)
            yield name, True
            continue
        found = scan(name, arguments.recursive)
        faults += found.unreadable
        for remark in filter(None, (*found.unreadable, skipped(found))):
            say(remark)
        yield from ((str(one.path), False) for one in found.found)


def _as_json(file: str, estimate: "Estimate") -> str:
    return json.dumps(
        {
            "file": file,
            "pitch": round(estimate.pitch_deg, 3),
            "roll": round(estimate.roll_deg, 3),
            "uncertainty": round(estimate.uncertainty_deg, 3),
            "needs_review": estimate.needs_review,
            "outcome": estimate.outcome,
            "reason": estimate.reason,
            "evidence": estimate.evidence,
        }
    )


def _as_text(file: str, estimate: "Estimate") -> str:
    from upright360.engine.upright.decide import doubt_text

    doubt = doubt_text(estimate.uncertainty_deg)
    angles = f"pitch {estimate.pitch_deg:+.2f}°, roll {estimate.roll_deg:+.2f}°"
    finding = {"level": "already level", "left": "left as shot"}.get(estimate.outcome, angles)
    advice = "; check this one" if estimate.needs_review else ""
    return f"{file}: {finding} (within {doubt}){advice}. {estimate.reason}"
