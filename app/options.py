"""Options that several commands share."""

import glob
import math
import os
from argparse import Action, ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import Any


class Expand(Action):
    """Expands * and ? in names, which Windows shells leave to the program."""

    def __call__(self, _: object, arguments: Namespace, names: Any, __: object = None) -> None:
        setattr(arguments, self.dest, [one for name in names for one in _matches(name)])


def _matches(name: str | Path) -> list[str | Path]:
    pattern = os.fspath(name).replace("[", "[[]")  # "[2024]" is a common name, and no pattern there
    found = [] if os.path.lexists(name) else sorted(glob.glob(pattern))  # noqa: PTH207
    return [type(name)(one) for one in found] or [name]


def add_inputs(parser: ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", action=Expand, metavar="FILE|FOLDER")
    parser.add_argument("-r", "--recursive", action="store_true", help="include subfolders")


def number(text: str) -> float:
    try:
        if math.isfinite(value := float(text.replace(",", "."))):
            return value
    except ValueError:
        pass
    raise ArgumentTypeError(f"'{text}' is not a number")


def positive_float(text: str) -> float:
    if (value := number(text)) <= 0:
        raise ArgumentTypeError(f"'{text}' is not above zero")
    return value


def positive_int(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"'{text}' is not a whole number above zero")
    return int(text)


def add_device(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--device", default="auto", help="auto (the default), cpu, cuda, cuda:N or mps"
    )


def add_weights(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--weights",
        type=Path,
        metavar="FILE",
        help="your own trained weights, not the shipped ones",
    )


def add_tolerance(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--tolerance",
        type=positive_float,
        metavar="DEG",
        help="the largest uncertainty that passes unchecked (default 1); it changes no angle",
    )


def add_kind(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--kind",
        choices=("sphere", "strip", "cylinder", "stereo", "stereo-sbs", "vr180"),
        help="treat the files as this kind of panorama, whatever their shape and tags say",
    )
    parser.add_argument(
        "--span",
        type=_span,
        metavar="DEG",
        help="how far round a sweep or a strip reaches; on its own, it means --kind cylinder",
    )


def _span(text: str) -> float:
    if not 1 <= (degrees := number(text)) <= 360:
        raise ArgumentTypeError("a span is from 1 to 360 degrees")
    return degrees


def add_seed(parser: ArgumentParser) -> None:
    parser.add_argument("--seed", type=positive_int, default=1, help="for every random choice")


def _weights_name(text: str) -> Path:
    if Path(text).suffix != ".safetensors":
        raise ArgumentTypeError("the name of a weights file ends in .safetensors")
    return Path(text)


def add_weights_output(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        type=_weights_name,
        required=True,
        metavar="FILE.safetensors",
        help="checkpoints go beside it, and the same command resumes from them",
    )
