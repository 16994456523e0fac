"""The options that finish an export, and those that choose its form."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from upright360.app import options
from upright360.engine.files.formats import WRITABLE, Format
from upright360.engine.files.options import ExportOptions

if TYPE_CHECKING:
    from upright360.engine.finish.finishing import Finishing

PLACE, VIEW = "HEADING,PITCH", "HEADING,PITCH,FOV"


def angles(names: str) -> Callable[[str], tuple[float, ...]]:
    def parse(text: str) -> tuple[float, ...]:
        if text.count(",") != names.count(","):
            raise ArgumentTypeError(f"'{text}' is not {names} in degrees")
        return tuple(map(options.number, text.split(",")))

    return parse


def _format(text: str) -> str:
    return Format.of_name(Path(f"name.{text}")) or text


def add_form(add: Callable[..., object]) -> None:
    add("--format", type=_format, choices=[str(format) for format in WRITABLE])
    add("--quality", type=options.positive_int, metavar="1-100", help="for JPEG, WebP and AVIF")
    add("--width", type=options.positive_int, metavar="PIXELS", help="reduce to at most this width")
    add(
        "--interpolation",
        choices=("nearest", "linear", "cubic", "lanczos"),
        help="cubic; linear for HDR; nearest invents no values",
    )
    add("--metadata-only", action="store_true", help="write pose tags; leave the pixels alone")


def add_finishing(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("finishing (all off by default)").add_argument
    degrees = {"type": options.number, "metavar": "DEG"}
    place, view = ({"type": angles(names), "metavar": names} for names in (PLACE, VIEW))
    flag = {"action": "store_true", "default": None}
    for name, how, text in (
        ("--nadir", {"metavar": "floor|blur|none|FILE"}, "hide the tripod; FILE is a logo"),
        ("--nadir-size", degrees, "the patch's diameter (40)"),
        ("--nadir-turn", degrees, "turn the logo clockwise"),
        ("--nadir-at", place, "the patch's place in the original (under the camera)"),
        ("--nadir-from", place, "the floor to copy, in the original (searched for)"),
        ("--mend-seam", {"action": BooleanOptionalAction}, "blend away a step at the 180° edge"),
        ("--view", view, "where viewers open, from the export's centre"),
        ("--heading", degrees, "the bearing of the export's centre"),
        ("--square", flag, "turn the centre square to the nearest wall"),
        ("--cube", flag, "write six faces in place of the sphere"),
        ("--perspective", view, "write one ordinary photo in place of the sphere"),
        ("--no-location", flag, "remove the position"),
        (
            "--keep-location",
            {"action": "store_false", "dest": "no_location", "default": None},
            "keep it, though a preset or the window removes it",
        ),
    ):
        add(name, help=text, **how)


def export_options(arguments: Namespace, overwrite: bool = False) -> ExportOptions:
    form = arguments.format, arguments.quality, arguments.width, arguments.interpolation
    return ExportOptions(*form, overwrite, arguments.metadata_only)


def finishing(arguments: Namespace) -> Finishing:
    """Reads the logo, if one is named."""
    from upright360.engine.finish.finishing import Finishing
    from upright360.engine.finish.view import View

    return Finishing(
        nadir=arguments.nadir,
        nadir_size_deg=arguments.nadir_size,
        nadir_turn_deg=arguments.nadir_turn,
        nadir_at=arguments.nadir_at,
        nadir_from=arguments.nadir_from,
        mend_seam=arguments.mend_seam,
        view=arguments.view and View(*arguments.view),
        heading_deg=arguments.heading,
        square=arguments.square,
        no_location=arguments.no_location,
        cube=arguments.cube,
        perspective=arguments.perspective and View(*arguments.perspective),
    )


def unused(finishing: Finishing) -> Iterator[str]:
    """For options that only adjust a patch which is not asked for."""
    is_logo = finishing.has_patch and not isinstance(finishing.nadir, str)
    for name, value, is_used, needed in (
        ("size", finishing.nadir_size_deg, finishing.has_patch, "--nadir"),
        ("at", finishing.nadir_at, finishing.has_patch, "--nadir"),
        ("turn", finishing.nadir_turn_deg, is_logo, "--nadir FILE"),
        ("from", finishing.nadir_from, finishing.nadir == "floor", "--nadir floor"),
    ):
        if value is not None and not is_used:
            yield f"--nadir-{name} is not used without {needed}."
