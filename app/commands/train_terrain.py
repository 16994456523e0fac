"""`upright360 train-terrain`."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from upright360.app import options
from upright360.engine.errors import UprightError
from upright360.engine.terrain.network.config import RECIPES

if TYPE_CHECKING:
    from upright360.engine.terrain.training.lessons import Lessons
    from upright360.engine.terrain.training.posed import PosedSet
    from upright360.engine.terrain.training.scenery import Scenery
    from upright360.engine.terrain.training.synthetic import Region

_RECIPE = "light"
_STEPS = {"edges": 4000, "network": 2400, "pack": 0}


def add_arguments(parser: ArgumentParser) -> None:
    add, count = parser.add_argument, options.positive_int
    add(
        "model",
        choices=tuple(_STEPS),
        help="the skyline search's edge weights, the network, or a pack of all that it learns from",
    )
    add("--dem", type=Path, nargs="+", metavar="PATH", help="for synthetic views")
    add("--panoramas", type=Path, metavar="FOLDER", help="level ones, for real skies and ground")
    add("--photos", type=Path, metavar="FOLDER", help="real photos, with poses in manifest.jsonl")
    add("--photos-dem", type=Path, metavar="PATH", help="covers them (default: the first --dem)")
    add(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="FILE",
        help="NAME.safetensors, with checkpoints beside it to resume from; for a pack, NAME.npz",
    )
    add("--steps", type=count)
    options.add_seed(parser)
    options.add_device(parser)

    add = parser.add_argument_group("edges").add_argument
    add("--views", type=count, default=350, help="how many synthetic views")
    add("--folds", type=count, default=0, help="also write weights that each leave out some places")

    add = parser.add_argument_group("network").add_argument
    add("--recipe", choices=tuple(RECIPES), help=f"default: {_RECIPE}")
    add("--pack", type=Path, metavar="FILE", help="learn from this, in place of the folders")
    add("--start", type=Path, metavar="FILE", help="go on from these weights, with their recipe")
    add("--viewpoints", type=count, default=1, metavar="N", help="in each step")
    add("--batch", type=count, default=16, metavar="N", help="photos from each viewpoint; even")
    add("--encoder", metavar="TIMM_MODEL")
    add("--encoder-stage", type=count, metavar="N", help="the index of its feature map to use")
    add("--photo-px", type=count)
    add("--tile-px", type=count)
    add("--zoom-px", type=count)
    add("--no-weather", action="store_true", help="no augmentation: one light, nothing in the way")
    add("--from-scratch", action="store_true", help="do not download the encoder's weights")


def check_arguments(arguments: Namespace) -> None:
    suffix = ".npz" if arguments.model == "pack" else ".safetensors"
    if arguments.output.suffix != suffix:
        raise UprightError(f"The name of the output ends in {suffix}.")
    if arguments.folds and not (arguments.photos and arguments.model == "edges"):
        raise UprightError("--folds is for training edges with --photos.")
    if arguments.pack and (arguments.model != "network" or arguments.panoramas or arguments.photos):
        raise UprightError("--pack is for the network, in place of the folders that it holds.")
    if bool(arguments.pack) == bool(arguments.dem):
        raise UprightError("Give either --dem or --pack.")
    if arguments.start and (_sizes(arguments) or arguments.from_scratch):
        raise UprightError("The weights of --start have their own encoder and sizes.")
    if arguments.batch % 2:
        raise UprightError("--batch takes an even number.")


def run(arguments: Namespace) -> int:
    steps = arguments.steps or _STEPS[arguments.model]
    if arguments.model == "pack":
        _lessons(arguments).pack(arguments.output)
        print(f"Wrote {arguments.output}. Use it with --pack.")
        return 0
    written = (_train_edges if arguments.model == "edges" else _train_network)(arguments, steps)
    print(f"Wrote {', '.join(map(str, written))}. Use it with --weights.")
    return 0


def _train_edges(arguments: Namespace, steps: int) -> list[Path]:
    from upright360.engine.terrain.training.train import EdgeTraining

    regions, scenery, posed = _folders(arguments)
    training = EdgeTraining(regions, arguments.output, scenery, posed, arguments.seed)
    return training.edges(arguments.views, steps, arguments.folds)


def _train_network(arguments: Namespace, steps: int) -> list[Path]:
    from upright360.engine.nets.device import choose_device
    from upright360.engine.terrain.network.predict import load_network
    from upright360.engine.terrain.training import version_1
    from upright360.engine.terrain.training.network import Teaching, fresh_network, train_network

    device = choose_device(arguments.device)
    if arguments.start:
        network = load_network(arguments.start)
    else:
        usual = version_1.RECIPE if version_1.plan_beside(arguments.output) else _RECIPE
        config = replace(RECIPES[arguments.recipe or usual], **_sizes(arguments))
        network = fresh_network(config, arguments.seed, pretrained=not arguments.from_scratch)
    teaching = Teaching(steps, arguments.viewpoints, arguments.batch, not arguments.no_weather)
    train_network(network, _lessons(arguments), teaching, arguments.output, arguments.seed, device)
    return [arguments.output]


def _sizes(arguments: Namespace) -> dict[str, Any]:
    names = "encoder", "encoder_stage", "photo_px", "tile_px", "zoom_px"
    return {name: value for name in names if (value := getattr(arguments, name))}


def _lessons(arguments: Namespace) -> "Lessons":
    from upright360.engine.terrain.training.lessons import Lessons, RealPair

    if arguments.pack:
        return Lessons.unpack(arguments.pack)
    regions, scenery, posed = _folders(arguments)
    return Lessons(regions, scenery, RealPair.all_in(posed) if posed else [])


def _folders(arguments: Namespace) -> tuple[list["Region"], "Scenery | None", "PosedSet | None"]:
    from upright360.engine.terrain.training.posed import PosedSet
    from upright360.engine.terrain.training.scenery import Scenery
    from upright360.engine.terrain.training.synthetic import Region

    photos_dem = arguments.photos_dem or arguments.dem[0]
    posed = arguments.photos and PosedSet.read(arguments.photos, photos_dem)
    scenery = arguments.panoramas and Scenery.gather(arguments.panoramas)
    return Region.all_in(arguments.dem), scenery, posed
