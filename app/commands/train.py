"""`upright360 train`."""

from argparse import ArgumentParser, Namespace
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from upright360.app import options
from upright360.engine.upright.training.recipe import PARTS, RECIPES


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folders", type=Path, nargs="+", metavar="FOLDER", help="level or labelled 360° panoramas")
    options.add_weights_output(parser)
    add("--recipe", choices=("default", "paper"), default="default")
    add("--steps", type=options.positive_int, help="of the main stage; lesser ones shrink with it")
    add("--start-from", type=Path, metavar="WEIGHTS", help="begin with these weights")
    add("--batch", type=options.positive_int, help="pictures a step (default: 8; 48 suits a GPU)")
    add(
        "--parts",
        nargs="+",
        choices=PARTS,
        metavar="PART",
        help=f"train only these, and keep the rest from --start-from: {', '.join(PARTS)}",
    )
    add(
        "--trusted",
        nargs="+",
        default=["*"],
        metavar="PATTERN",
        help="names of the pictures that are surely level, where no manifest says (default: all)",
    )
    options.add_seed(parser)
    options.add_device(parser)

    add = parser.add_argument_group("changes to the recipe").add_argument
    add("--encoder", metavar="TIMM_MODEL")
    add("--l2m", choices=("voting", "pooled"))
    add("--matrix", choices=("3d", "2d"))
    for flag, name, value, meaning in (
        ("--no-expansion", "expansion_px", 0, "no border expansion"),
        ("--no-grouping", "grouped", False, "the decoder mixes x, y and z"),
        ("--no-pyramid", "pyramid", False, "paper recipe: the image loss at full size only"),
        ("--no-grid-loss", "grid_loss", False, "paper recipe: an image loss in its place"),
    ):
        add(flag, dest=name, action="store_const", const=value, help=meaning)


def _changed(settings: Any, arguments: Namespace) -> Any:
    given = {field.name: getattr(arguments, field.name, None) for field in fields(settings)}
    return replace(settings, **{name: value for name, value in given.items() if value is not None})


def run(arguments: Namespace) -> int:
    from upright360.engine.nets.device import choose_device, describe_device
    from upright360.engine.upright.training.train import train

    recipe = _changed(RECIPES[arguments.recipe], arguments)
    recipe = replace(recipe, network=_changed(recipe.network, arguments))
    device = choose_device(arguments.device)
    print(f"Training on the {describe_device(device)}.", flush=True)
    train(
        arguments.folders,
        arguments.output,
        recipe,
        device,
        trusted=arguments.trusted,
        start_from=arguments.start_from,
    )
    print(f"Wrote {arguments.output}. Use it with --weights.")
    return 0
