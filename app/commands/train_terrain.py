"""`upright360 train-terrain`."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from upright360.app import options
from upright360.engine.errors import UprightError
from upright360.engine.terrain.network.config import RECIPES

_STEPS = {"edges": 4000, "network": 2400}


def add_arguments(parser: ArgumentParser) -> None:
    add, count = parser.add_argument, options.positive_int
    add("model", choices=tuple(_STEPS), help="the skyline search's edge weights, or the network")
    add("--dem", type=Path, nargs="+", required=True, metavar="PATH", help="for synthetic views")
    add("--panoramas", type=Path, metavar="FOLDER", help="level ones, for real skies and ground")
    add("--photos", type=Path, metavar="FOLDER", help="real photos, with poses in manifest.jsonl")
    add("--photos-dem", type=Path, metavar="PATH", help="covers them (default: the first --dem)")
    options.add_weights_output(parser)
    add("--steps", type=count)
    options.add_seed(parser)
    options.add_device(parser)

    add = parser.add_argument_group("edges").add_argument
    add("--views", type=count, default=350, help="how many synthetic views")
    add("--folds", type=count, default=0, help="also write weights that each leave out some places")

    add = parser.add_argument_group("network").add_argument
    add("--recipe", choices=tuple(RECIPES), default="small")
    add("--encoder", metavar="TIMM_MODEL")
    add("--encoder-stage", type=count, metavar="N", help="the index of its feature map to use")
    add("--photo-px", type=count)
    add("--tile-px", type=count)
    add("--no-weather", action="store_true", help="no augmentation: one light, nothing in the way")
    add("--from-scratch", action="store_true", help="do not download the encoder's weights")


def check_arguments(arguments: Namespace) -> None:
    if arguments.folds and not (arguments.photos and arguments.model == "edges"):
        raise UprightError("--folds is for training edges with --photos.")


def run(arguments: Namespace) -> int:
    from upright360.engine.nets.device import choose_device
    from upright360.engine.terrain.training.posed import PosedSet
    from upright360.engine.terrain.training.scenery import Scenery
    from upright360.engine.terrain.training.synthetic import Region
    from upright360.engine.terrain.training.train import Training

    device, steps = choose_device(arguments.device), arguments.steps or _STEPS[arguments.model]
    photos_dem = arguments.photos_dem or arguments.dem[0]
    posed = arguments.photos and PosedSet.read(arguments.photos, photos_dem)
    regions = Region.all_in(arguments.dem)
    scenery = arguments.panoramas and Scenery.gather(arguments.panoramas)
    training = Training(regions, arguments.output, scenery, posed, arguments.seed)
    if arguments.model == "edges":
        written = training.edges(arguments.views, steps, arguments.folds)
    else:
        names = "encoder", "encoder_stage", "photo_px", "tile_px"
        given = {name: value for name in names if (value := getattr(arguments, name))}
        config = replace(RECIPES[arguments.recipe], **given)
        weather, pretrained = not arguments.no_weather, not arguments.from_scratch
        training.network(config, steps, device, weather=weather, pretrained=pretrained)
        written = [arguments.output]
    print(f"Wrote {', '.join(map(str, written))}. Use it with --weights.")
    return 0
