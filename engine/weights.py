"""Weights on disk: half-precision safetensors that carry their own facts and a version."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import nn

from upright360.engine.errors import UprightError

FORMAT_VERSION = 1

Model = TypeVar("Model", bound=nn.Module)


def save_weights(path: Path, kind: str, model: nn.Module, facts: dict[str, Any]) -> None:
    """`facts` is JSON: what is needed to build the model again, and how it was trained."""
    tensors = {
        name: (value.half() if value.is_floating_point() else value).cpu().contiguous()
        for name, value in model.state_dict().items()
    }
    header = {"kind": kind, "format_version": str(FORMAT_VERSION), "facts": json.dumps(facts)}
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.write_bytes(save(tensors, header))
        partial.replace(path)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise UprightError(f"{path} cannot be written: {error.strerror}.") from error


def load_weights(path: Path, kind: str, build: Callable[[dict[str, Any]], Model]) -> Model:
    """Build a model from the file's facts and fill it. Every key must match."""
    if not path.is_file():
        raise UprightError(f"{path} is not a weights file: there is no such file.")
    try:
        with safe_open(path, "pt") as file:
            header = file.metadata() or {}
            if header.get("kind") != kind:
                raise UprightError(f"{path} does not hold upright360 {kind} weights.")
            if int(header["format_version"]) > FORMAT_VERSION:
                raise UprightError(f"{path} was written by a newer upright360; please upgrade.")
            model = build(json.loads(header["facts"]))
            model.load_state_dict({name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
    except (SafetensorError, OSError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise UprightError(f"{path} is damaged, or is not a weights file.") from error
    return model.eval()
