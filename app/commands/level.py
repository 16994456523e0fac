"""`upright360 level`: exports level copies of files and folders."""

from __future__ import annotations

import os
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from upright360.app import options, process
from upright360.app.commands import finish_options
from upright360.app.terminal import results_only, say
from upright360.engine.errors import UprightError
from upright360.engine.files.formats import Format
from upright360.engine.files.options import ExportOptions

if TYPE_CHECKING:
    from upright360.engine.files.ahead import ReadAhead
    from upright360.engine.files.scan import Scan
    from upright360.engine.jobs.companion import Like
    from upright360.engine.jobs.elevation import Elevation
    from upright360.engine.jobs.task import Task


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    options.add_inputs(parser)
    add("-o", "--output", required=True, metavar="OUT", help="a file for one file, else a folder")
    add("--overwrite", action="store_true", help="replace existing outputs (never an input)")
    add("--report", type=Path, metavar="FILE", help="write a CSV row for each file")
    add(
        "--check-stitching",
        action=BooleanOptionalAction,
        help="name pictures with a stitching fault (by default, if their tilt is estimated)",
    )

    add = parser.add_argument_group("rotation").add_argument
    add(
        "--pitch",
        type=options.number,
        metavar="DEG",
        help="the camera's pitch, in place of the estimate",
    )
    add(
        "--roll",
        type=options.number,
        metavar="DEG",
        help="the camera's roll, in place of the estimate",
    )
    add(
        "--yaw",
        type=options.number,
        metavar="DEG",
        help="turn the centre to the right",
    )
    add(
        "--dem", type=Path, metavar="PATH", help="an elevation model, so that the skyline has a say"
    )
    add("--north", action="store_true", help="with --dem: put true north in the middle")
    add("--like", type=Path, metavar="EXPORT", help="apply the rotation that this export records")
    add("--inverse", action="store_true", help="with --like: turn back into the camera's frame")
    add("--adjusted", action="store_true", help="use what the window stored; given options win")
    add("--same-rotation", action="store_true", help="give all the files one rotation")
    add("--no-brackets", action="store_true", help="estimate each frame of a bracket by itself")
    add(
        "--horizon",
        type=options.number,
        metavar="PERCENT",
        help="for strips and cylinders: how far down the horizon is",
    )

    add = parser.add_argument_group("output (by default, as the source came)").add_argument
    add("--preset", action="append", metavar="NAME", help="several go to OUT/NAME/ each")
    finish_options.add_form(add)
    add("--suffix", default="", metavar="TEXT", help="add this to each name in the output folder")
    finish_options.add_finishing(parser)
    options.add_tolerance(parser)
    options.add_kind(parser)
    options.add_device(parser)
    options.add_weights(parser)


def check_arguments(arguments: Namespace) -> None:
    with process.collector_paused():  # NumPy and OpenCV load here
        arguments.ahead = _read_ahead(arguments)
        from upright360.engine.files.inputs import same_folder
        from upright360.engine.jobs.plan import check_suffix
        from upright360.engine.jobs.presets import preset_named

    out = Path(arguments.output)
    if (arguments.pitch is None) != (arguments.roll is None):
        raise UprightError("Give both --pitch and --roll, or neither.")
    if not 0 <= (arguments.horizon or 0) <= 100:
        raise UprightError("--horizon is a percentage of the height, from 0 to 100.")
    if _export_options(arguments).metadata_only and arguments.yaw:
        raise UprightError("--yaw moves pixels, so --metadata-only cannot apply it.")
    if arguments.square and arguments.yaw is not None:
        raise UprightError("Give --square or --yaw, but not both.")
    if arguments.north and not arguments.dem:
        raise UprightError("--north needs an elevation model; give one with --dem.")
    for name in ("yaw", "square", "heading", "metadata_only") if arguments.north else ():
        if (value := getattr(arguments, name)) is not None and value is not False:
            raise UprightError(
                f"--north turns the pixels, so it takes no --{name.replace('_', '-')}."
            )
    if arguments.inverse and not arguments.like:
        raise UprightError("--inverse undoes the rotation of an export, which --like must name.")
    others = ("pitch", "yaw", "square", "adjusted", "same_rotation", "horizon", "kind", "span")
    for name in (*others, "dem") if arguments.like else ():
        if (value := getattr(arguments, name)) is not None and value is not False:
            option = name.replace("_", "-")
            raise UprightError(
                f"--like gives the rotation and the kind, so it takes no --{option}."
            )
    arguments.finishing = finish_options.finishing(arguments)
    arguments.presets = [preset_named(name) for name in arguments.preset or ()]
    check_suffix(arguments.suffix)
    if any(same_folder(out, one) for one in filter(os.path.isdir, arguments.inputs)):
        raise UprightError(f"{out}: this folder is an input; choose another for the exports.")
    if _is_to_folder(arguments):
        return
    if Format.of_name(Path(arguments.inputs[0])) and not Format.of_name(out):
        raise UprightError(f"{out}: add a slash for a folder, or a suffix such as .jpg for a file.")
    if len(arguments.presets) > 1:
        raise UprightError(f"{out}: several presets go to a folder each, and this names a file.")
    if arguments.suffix:
        raise UprightError(f"--suffix is for an output folder, and {out} names a file.")
    if arguments.format and Format.of_name(out) not in (None, arguments.format):
        raise UprightError(f"{out}: the name does not fit --format {arguments.format}.")


def _read_ahead(arguments: Namespace) -> ReadAhead | None:
    """One file with given angles takes so little time that the imports are a third of it."""
    from upright360.engine.files.ahead import ReadAhead

    first, *others = arguments.inputs
    is_plain = arguments.pitch is not None and not (others or arguments.kind or arguments.span)
    may_be_done = os.path.lexists(arguments.output) and not arguments.overwrite
    is_wanted = is_plain and not may_be_done and os.path.isfile(first)  # noqa: PTH113
    return ReadAhead(Path(first)) if is_wanted else None


def _is_to_folder(arguments: Namespace) -> bool:
    out, inputs = arguments.output, arguments.inputs
    if (len(arguments.presets) > 1 or arguments.cube) and not Format.of_name(Path(out)):
        return True
    return len(inputs) > 1 or out.endswith(("/", os.sep)) or any(map(os.path.isdir, [out, *inputs]))


def _export_options(arguments: Namespace) -> ExportOptions:
    chosen = finish_options.export_options(arguments, arguments.overwrite)
    return replace(chosen, check_stitching=arguments.check_stitching)


def _unused(arguments: Namespace) -> Iterator[str]:
    """What depends on a file, such as --horizon or --quality, gets its notice from the job."""
    of_the_estimate = {
        "--same-rotation": arguments.same_rotation,
        "--no-brackets": arguments.no_brackets,
        "--device": arguments.device != "auto",
        "--weights": arguments.weights,
        "--tolerance": arguments.tolerance,
        "--dem": arguments.dem and not arguments.north,
    }
    if arguments.pitch is not None or arguments.like:
        for name in filter(of_the_estimate.get, of_the_estimate):
            yield f"{name} is not used, as the rotation is given and not estimated."
    elif arguments.same_rotation and arguments.no_brackets:
        yield "--no-brackets is not used, as --same-rotation makes one set of all the files."
    if not (arguments.adjusted or any(one.finishing.has_patch for one in arguments.presets)):
        yield from finish_options.unused(arguments.finishing)
    if arguments.recursive and not any(map(os.path.isdir, arguments.inputs)):
        yield "--recursive is not used, as no input is a folder."


def run(arguments: Namespace) -> int:
    from upright360.app.commands.level_output import Narrator, none_found
    from upright360.engine.files.scan import scan
    from upright360.engine.jobs.batch import level_many

    for remark in _unused(arguments):
        say(remark)
    export = _export_options(arguments)
    found = scan(arguments.inputs, arguments.recursive, ignore=Path(arguments.output))
    tasks = _tasks(arguments, found, export)

    factory = process.QuickFactory(arguments.device, arguments.weights)
    with process.polled_stop() as cancelled, ExitStack() as stack:
        results = stack.enter_context(results_only())
        narrator = stack.enter_context(Narrator(found, len(tasks), factory, results))
        listeners = [narrator.add]
        if arguments.report:
            from upright360.engine.jobs.report import csv_report

            _check_report(arguments.report, tasks)
            listeners.append(stack.enter_context(csv_report(arguments.report, export.overwrite)))
        finished = level_many(
            tasks,
            options=export,
            leveller=factory,
            tolerance_deg=arguments.tolerance,
            same_rotation=arguments.same_rotation,
            find_sets=not arguments.no_brackets,
            adjusted=arguments.adjusted,
            mention_adjusted=True,
            cancelled=cancelled,
        )
        for result in stack.enter_context(closing(finished)):
            for listener in listeners:
                listener(result)
    if not narrator.panoramas and not narrator.failures:
        raise none_found(arguments.inputs, arguments.recursive)
    return 1 if narrator.failures else 0


def _tasks(arguments: Namespace, found: Scan, export: ExportOptions) -> list[Task]:
    from upright360.engine.jobs.companion import Like
    from upright360.engine.jobs.elevation import Elevation
    from upright360.engine.jobs.finishing import with_faces
    from upright360.engine.jobs.presets import preset_tasks

    like = arguments.like and Like.read(arguments.like, inverse=arguments.inverse)
    elevation = arguments.dem and Elevation(arguments.dem)
    plan, out = partial(_planned, arguments, found, like, elevation), Path(arguments.output)
    if not arguments.presets:
        return with_faces(plan(out, export))
    if not _is_to_folder(arguments) and not export.metadata_only:  # a file's name gives its format
        export = replace(export, format=Format.of_name(out))
    return with_faces(preset_tasks(arguments.presets, plan, out, export))


def _planned(
    arguments: Namespace,
    found: Scan,
    like: Like | None,
    elevation: Elevation | None,
    out: Path,
    export: ExportOptions,
) -> list[Task]:
    from upright360.engine.files.picture import Kind
    from upright360.engine.jobs.plan import plan_tasks
    from upright360.engine.jobs.task import Task
    from upright360.engine.sphere.tilt import Correction, Tilt

    if _is_to_folder(arguments):
        tasks = plan_tasks(
            found.found,
            out,
            format=export.format,
            suffix=arguments.suffix,
            metadata_only=export.metadata_only,
        )
    else:
        tasks = [Task(found.found[0].path, out)]
    given = arguments.pitch is not None
    settings = {
        "correction": Correction(Tilt.from_angles(arguments.pitch, arguments.roll))
        if given
        else None,
        "yaw_deg": arguments.yaw,
        "kind": arguments.kind and Kind(arguments.kind),
        "span_deg": arguments.span,
        "finishing": arguments.finishing,
        "like": like,
        "ahead": arguments.ahead,
        "elevation": elevation,
        "north": arguments.north,
        "horizon": None if arguments.horizon is None else arguments.horizon / 100,
    }
    return [replace(task, **settings) for task in tasks]


def _check_report(report: Path, tasks: list[Task]) -> None:
    from upright360.engine.files.inputs import Inputs
    from upright360.engine.files.sidecar import sidecars

    Inputs(path for task in tasks for path in (task.source, *sidecars(task.source))).refuse(report)
    if Format.of_name(report) or report.suffix.lower() == ".xmp":
        raise UprightError(f"{report}: a report is CSV, and this name could be that of an export.")
