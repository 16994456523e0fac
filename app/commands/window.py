"""`upright360 [FILE...]`: the window."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from upright360.app import options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="*",
        action=options.Expand,
        type=Path,
        metavar="FILE",
        help="pictures or folders to open",
    )
    options.add_device(parser)
    options.add_weights(parser)


def run(arguments: Namespace) -> int:
    from upright360.app.window.application import launch

    return launch(arguments.files, arguments.device, arguments.weights)
