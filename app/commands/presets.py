"""`upright360 presets`: lists, saves and removes export presets."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from upright360.app.commands import finish_options
from upright360.app.terminal import say
from upright360.engine.errors import UprightError


def add_arguments(parser: ArgumentParser) -> None:
    which = parser.add_mutually_exclusive_group().add_argument
    which("--save", metavar="NAME", help="keep the options below under this name")
    which("--remove", metavar="NAME", help="forget a preset that was saved")
    finish_options.add_form(parser.add_argument_group("output").add_argument)
    finish_options.add_finishing(parser)


def run(arguments: Namespace) -> int:
    from upright360.engine.jobs.presets import Preset, presets, remove_preset

    options = finish_options.export_options(arguments)
    finishing = finish_options.finishing(arguments)
    if arguments.save is not None:
        Preset(arguments.save, options, finishing).save()
        for remark in finish_options.unused(finishing):
            say(remark)
    elif finishing.given or any(vars(options).values()):
        raise UprightError("Add --save NAME to keep these options as a preset.")
    elif arguments.remove is not None:
        remove_preset(arguments.remove)
    known = presets()
    width = max(len(preset.name) for preset in known)
    for preset in known:
        print(f"{preset.name:{width}}  {preset.summary}")
    return 0
