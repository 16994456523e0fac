"""The `upright360` entry point: picks a command, and turns errors into one line."""

import re
import sys
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from contextlib import nullcontext
from importlib import import_module

from upright360.app import process
from upright360.app.terminal import discard, say
from upright360.engine import __version__
from upright360.engine.errors import UprightError

COMMANDS = {
    "estimate": "Print the tilt of panoramas.",
    "level": "Export level copies of panoramas.",
    "retouch": "Save a flat view for another editor, or take it back.",
    "presets": "List, save or remove export presets.",
    "orient": "Find which way mountain photos face, from an elevation model.",
    "train": "Train the levelling network on a folder of level panoramas.",
    "evaluate": "Measure the levelling network on a folder of level panoramas.",
    "train-terrain": "Train the models behind orient.",
    "evaluate-terrain": "Measure the models behind orient.",
}


def _window_parser() -> ArgumentParser:
    listing = "\n".join(f"  {name:18}{summary}" for name, summary in COMMANDS.items())
    parser = ArgumentParser(
        "upright360",
        description="Level 360° photos. Without a command, opens the window.",
        epilog=f"commands (upright360 COMMAND --help tells more):\n{listing}",
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    return parser


def program() -> int:
    return process.with_quick_exit(main)


def main(argv: list[str] | None = None) -> int:
    """Without `argv` it is the whole program, and sets up the process as such."""
    if argv is None:
        process.take_over()
    words = sys.argv[1:] if argv is None else argv
    if words and words[0] in COMMANDS:
        name, words = words[0], words[1:]
        parser = ArgumentParser(f"upright360 {name}", description=COMMANDS[name])
    else:
        name, parser = "window", _window_parser()
    command = import_module(f"upright360.app.commands.{name.replace('-', '_')}")
    command.add_arguments(parser)
    # Before Python 3.14, argparse takes "-2,5" for the name of an option.
    parser._negative_number_matcher = re.compile(r"-\.?\d")
    arguments = parser.parse_args(words)
    status = 2  # until the arguments are known to make sense
    try:
        with process.stopped_by_signals() if argv is None and name != "window" else nullcontext():
            if hasattr(command, "check_arguments"):
                command.check_arguments(arguments)
            status = 1
            return command.run(arguments)
    except UprightError as error:
        say(str(error))
        return status
    except ImportError as error:
        if "PySide6" not in (error.path or ""):
            raise
        say(f"Qt needs a system library ({error}); docs/installing.md says which to install.")
        return 1
    except KeyboardInterrupt:
        say("Stopped.")
        return 130
    except BrokenPipeError:  # the reader left, as `head` does
        discard(sys.stdout)
        return 1
