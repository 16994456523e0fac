"""`upright360 orient`."""

import json
import os
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from upright360.app import options, terminal
from upright360.engine.errors import UprightError
from upright360.engine.files.source import Stamp, stamp_of
from upright360.engine.sphere.position import Position, parse_degrees, parse_position

if TYPE_CHECKING:
    from upright360.engine.files.picture import Kind
    from upright360.engine.terrain.answer import Answer
    from upright360.engine.terrain.orienter import Orienter


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "photos",
        nargs="+",
        action=options.Expand,
        metavar="PHOTO",
        help="ordinary photos or 360° panoramas",
    )
    add("--dem", type=Path, required=True, metavar="PATH", help=".hgt, zip or GeoTIFF, or a folder")
    add("--lat", metavar="DEG", help="with --lon, replaces the position in the tags")
    add("--lon", metavar="DEG")
    add("--position", metavar="TEXT", help="both at once, as pasted from a map")
    add(
        "--altitude",
        type=options.number,
        metavar="M",
        help="above sea level; helps with drone photos",
    )
    add("--fov", type=options.number, metavar="DEG", help="across the upright photo, from 3 to 120")
    add("--span", type=options.number, metavar="DEG", help="they are sweeps, and so wide")
    add("--flat", action="store_true", help="they are ordinary photos, even if shaped 2:1")
    add("--sweep", action="store_true", help="they are sweep panoramas, even if no tag says so")
    add("--method", choices=("skyline", "network"), default="skyline")
    add("--json", action="store_true", help="print one JSON object a line")
    add(
        "-o",
        "--output",
        metavar="OUT",
        help="write a copy with the direction in its tags: a file, or a folder for several",
    )
    add("--write-unsure", action="store_true", help="write the copy even if it needs review")
    add("--overlay", metavar="OUT", help="draw the skyline over the photo: a file or a folder")
    add("--overwrite", action="store_true", help="replace existing outputs, but never an input")
    options.add_device(parser)
    options.add_weights(parser)


def check_arguments(arguments: Namespace) -> None:
    from upright360.engine.files.inputs import name_key
    from upright360.engine.terrain.skyline.priors import Hints

    _given_position(arguments)
    if (arguments.sweep or arguments.span is not None) and (arguments.flat or arguments.fov):
        raise UprightError("--flat and --fov are for photos, and --sweep and --span for sweeps.")
    if arguments.span is not None and not 0 < arguments.span <= 360:
        raise UprightError(f"A span lies between 0° and 360°, not at {arguments.span:g}°.")
    Hints(arguments.fov).zooms()
    copies = _destinations(arguments.photos, arguments.output, is_overlay=False)
    taken = {name_key(Path(os.path.realpath(path))) for path in copies.values()}
    for path in _destinations(arguments.photos, arguments.overlay, is_overlay=True).values():
        if name_key(Path(os.path.realpath(path))) in taken:
            raise UprightError(f"{path}: a copy and an overlay cannot both have this name.")


def run(arguments: Namespace) -> int:
    from upright360.engine.terrain.orienter import Orienter

    if arguments.method == "network":
        orienter = Orienter(
            arguments.dem, network_weights=arguments.weights, device=arguments.device
        )
    else:
        orienter = Orienter(arguments.dem, edge_weights=arguments.weights)
    copies = _destinations(arguments.photos, arguments.output, is_overlay=False)
    overlays = _destinations(arguments.photos, arguments.overlay, is_overlay=True)
    status = 0
    with terminal.results_only() as results:
        for file in arguments.photos:
            try:
                stamp = stamp_of(Path(file))
                answer = _orient(file, orienter, arguments, overlays.get(file))
                remarks = [*answer.doubts, *answer.notes]
                if file in copies and answer.needs_review and not arguments.write_unsure:
                    status = 1
                    remarks.append("No copy was written; add --write-unsure to write it anyway.")
                elif file in copies:
                    remarks += _write_copy(file, stamp, copies[file], answer, arguments)
            except UprightError as error:
                status = 1
                if arguments.json:
                    terminal.say(json.dumps({"file": file, "error": str(error)}), results)
                else:
                    named = str(error).startswith(str(Path(file)))
                    terminal.say(str(error) if named else f"{file}: {error}")
            else:
                terminal.say((_as_json if arguments.json else _as_text)(file, answer), results)
                for remark in remarks:
                    terminal.say(f"{file}: {remark}")
    return status


def _kind(arguments: Namespace) -> "Kind | None":
    from upright360.engine.files.picture import Kind

    return (
        Kind.FLAT
        if arguments.flat
        else Kind.CYLINDER
        if arguments.sweep or arguments.span
        else None
    )


def _given_position(arguments: Namespace) -> Position | None:
    pair = arguments.lat, arguments.lon
    if pair == (None, None):
        return None if arguments.position is None else parse_position(arguments.position)
    if None in pair or arguments.position:
        raise UprightError("Give --lat and --lon together, or --position alone.")
    return Position(parse_degrees(arguments.lat, "NS"), parse_degrees(arguments.lon, "EW"))


def _destinations(photos: list[str], out: str | None, *, is_overlay: bool) -> dict[str, Path]:
    from upright360.engine.files.formats import Format
    from upright360.engine.jobs.plan import plan_tasks

    if out is None:
        return {}
    if Path(out).suffix and not Path(out).is_dir() and not out.endswith(("/", "\\")):
        if len(photos) > 1:
            raise UprightError(f"{out} names one file; give a folder for several photos.")
        return {photos[0]: Path(out)}
    if is_overlay:
        tasks = plan_tasks(photos, out, format=Format.JPEG, suffix="_overlay")
    else:
        tasks = plan_tasks(photos, out, metadata_only=True)
    return {photo: task.destination for photo, task in zip(photos, tasks, strict=True)}


def _orient(
    file: str, orienter: "Orienter", arguments: Namespace, overlay_path: Path | None
) -> "Answer":
    from upright360.engine.files.inputs import Inputs
    from upright360.engine.files.output import prepare_folder
    from upright360.engine.files.picture import Kind
    from upright360.engine.files.read import read_picture
    from upright360.engine.terrain.orienter import ORIENT_WIDTH, as_shot, position_of
    from upright360.engine.terrain.overlay import draw_overlay, save_overlay

    kind = _kind(arguments)
    picture = read_picture(Path(file), kind=kind, min_width=ORIENT_WIDTH, span_deg=arguments.span)
    position = position_of(picture, _given_position(arguments))
    if arguments.altitude is not None:
        position = replace(position, altitude_m=arguments.altitude)
    answer = orienter.orient(picture, position, fov_deg=arguments.fov, method=arguments.method)
    if overlay_path:
        best = answer.orientation
        if picture.kind is Kind.FLAT and best.hfov_deg is None:
            raise UprightError("These weights give no field of view; an overlay needs --fov.")
        Inputs(arguments.photos).refuse(overlay_path)
        prepare_folder(overlay_path.parent)
        scene = orienter.scene(position, best.eye)
        overlay = draw_overlay(as_shot(picture, 2 * ORIENT_WIDTH), best, scene, picture.crop)
        save_overlay(overlay_path, overlay, overwrite=arguments.overwrite, source=Path(file))
    return answer


def _write_copy(
    file: str, stamp: Stamp | None, copy: Path, answer: "Answer", arguments: Namespace
) -> tuple[str, ...]:
    from upright360.engine.files.direction import Facing
    from upright360.engine.jobs.job import ExportOptions, run_task
    from upright360.engine.jobs.task import Task

    best, kind = answer.orientation, _kind(arguments)
    facing = Facing(best.heading_deg, best.tilt, _given_position(arguments))
    task = Task(Path(file), copy, kind=kind, facing=facing, stamp=stamp)
    if best.sweep:
        task = replace(task, span_deg=best.sweep.span_deg, horizon=best.sweep.horizon)
    export = ExportOptions(overwrite=arguments.overwrite)
    return run_task(task, options=export, protected=arguments.photos).notices


def _as_json(file: str, answer: "Answer") -> str:
    best = answer.orientation
    return json.dumps(
        {
            "file": file,
            "yaw": round(best.heading_deg, 3) % 360,
            "pitch": round(best.tilt.pitch_deg, 3),
            "roll": round(best.tilt.roll_deg, 3),
            "fov": best.hfov_deg and round(best.hfov_deg, 3),
            "span": best.sweep and round(best.sweep.span_deg, 3),
            "uncertainty": round(answer.uncertainty_deg, 3),
            "needs_review": answer.needs_review,
        }
    )


def _as_text(file: str, answer: "Answer") -> str:
    from upright360.engine.upright.decide import doubt_text

    best = answer.orientation
    lens = f", field of view {best.hfov_deg:.1f}°" if best.hfov_deg else ""
    lens += f", span {best.sweep.span_deg:.1f}°" if best.sweep else ""
    is_guess = answer.uncertainty_deg >= 180
    doubt = "a guess" if is_guess else f"within {doubt_text(answer.uncertainty_deg)}"
    advice = "; check this one" * answer.needs_review
    return (
        f"{file}: heading {best.heading_deg:.2f}°, pitch {best.tilt.pitch_deg:+.2f}°, "
        f"roll {best.tilt.roll_deg:+.2f}° ({doubt}){lens}{advice}"
    )
