"""`upright360 retouch`: lends a flat view to another editor, and takes it back."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from upright360.app import options, process
from upright360.app.commands.finish_options import VIEW, angles
from upright360.app.terminal import say
from upright360.app.wording import count
from upright360.engine.errors import UprightError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", type=Path, metavar="FILE", help="the original panorama")
    add = parser.add_mutually_exclusive_group(required=True).add_argument
    add("-o", "--output", type=Path, metavar="FLAT", help="save the nadir as .png or .tif")
    add("--take", type=Path, metavar="FLAT", help="store what was changed in that file")
    add("--forget", action="store_true", help="drop the picture's retouches")
    add = parser.add_argument
    add("--view", type=angles(VIEW), metavar=VIEW, help="save this view of the level picture")
    add("--overwrite", action="store_true", help="replace FLAT if it exists")
    options.add_device(parser)
    options.add_weights(parser)


def check_arguments(arguments: Namespace) -> None:
    if not arguments.output and (arguments.view or arguments.overwrite):
        raise UprightError("--view and --overwrite are for saving a view with -o.")


def run(arguments: Namespace) -> int:
    from upright360.engine.finish.view import View
    from upright360.engine.jobs import retouching

    if arguments.forget:
        say(f"{count(retouching.forget_retouches(arguments.input), 'retouched view')} dropped.")
    elif arguments.take:
        retouching.take_back(arguments.input, arguments.take)
        say("The retouch is stored: the window shows it, and `level --adjusted` exports it.")
    else:
        retouching.save_view(
            arguments.input,
            arguments.output,
            arguments.view and View(*arguments.view),
            overwrite=arguments.overwrite,
            leveller=process.QuickFactory(arguments.device, arguments.weights),
        )
        say(f"Edit {arguments.output} without cropping it, then run this again with --take.")
    return 0
