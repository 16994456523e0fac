"""`upright360 estimate`."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from upright360.app import options, process
from upright360.app.terminal import results_only, say
from upright360.engine.errors import UprightError

if TYPE_CHECKING:
    from upright360.engine.upright.estimate import Estimate


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE")
    parser.add_argument("--json", action="store_true", help="print one JSON object a line")
    parser.add_argument(
        "--cmmatrix",
        type=Path,
        metavar="FILE.npy",
        help="save the network's 3×256×512 matrix for one panorama",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace an existing FILE.npy")
    options.add_kind(parser)
    options.add_device(parser)
    options.add_weights(parser)


def check_arguments(arguments: Namespace) -> None:
    if arguments.cmmatrix and (len(arguments.files) > 1 or arguments.cmmatrix.suffix != ".npy"):
        raise UprightError("--cmmatrix takes one panorama, and a name that ends in .npy.")


def run(arguments: Namespace) -> int:
    import numpy as np

    from upright360.engine.files.output import atomic_output, prepare_folder
    from upright360.engine.files.picture import Kind
    from upright360.engine.jobs.job import estimate as estimate_file

    if arguments.cmmatrix:
        prepare_folder(arguments.cmmatrix.parent)
    leveller = process.QuickFactory(arguments.device, arguments.weights)()
    say(f"Estimating on the {leveller.device_name}.")
    kind, status = arguments.kind and Kind(arguments.kind), 0
    with results_only() as results:
        for file in arguments.files:
            try:
                estimate = estimate_file(
                    file, kind=kind, span_deg=arguments.span, leveller=leveller
                )
                if arguments.cmmatrix:
                    with atomic_output(arguments.cmmatrix, overwrite=arguments.overwrite) as out:
                        np.save(out, leveller.mappings(estimate).levels[-1])
            except UprightError as error:
                status = 1
                if arguments.json:
                    say(json.dumps({"file": file, "error": str(error)}), results)
                else:
                    say(str(error))
            else:
                say((_as_json if arguments.json else _as_text)(file, estimate), results)
    return status


def _as_json(file: str, estimate: "Estimate") -> str:
    return json.dumps(
        {
            "file": file,
            "pitch": round(estimate.pitch_deg, 3),
            "roll": round(estimate.roll_deg, 3),
            "uncertainty": round(estimate.uncertainty_deg, 3),
            "needs_review": estimate.needs_review,
        }
    )


def _as_text(file: str, estimate: "Estimate") -> str:
    angles = f"pitch {estimate.pitch_deg:+.2f}°, roll {estimate.roll_deg:+.2f}°"
    finding = "already level" if estimate.already_level else angles
    doubt = "that it is upside down" if estimate.turns_over else "this one"
    advice = f"; check {doubt}" if estimate.needs_review else ""
    return f"{file}: {finding} (within {estimate.uncertainty_deg:.1f}°){advice}"
