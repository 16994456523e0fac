"""Weights on disk: half-precision safetensors that carry their own facts and a version."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from upright360.engine.errors import UprightError
from upright360.engine.files.output import atomic_output

if TYPE_CHECKING:
    from torch import nn

FORMAT_VERSIONS = {"levelling": 2, "terrain network": 2}
"""By kind, where it is not 1."""

Facts = dict[str, Any]
"""JSON: what is needed to build the model again, and how it was trained. When they are read,
they include the file's `format_version`."""
Built = TypeVar("Built")
Model = TypeVar("Model", bound="nn.Module")


def save_weights(path: Path, kind: str, model: nn.Module, facts: Facts) -> None:
    arrays = {
        name: (value.half() if value.is_floating_point() else value).cpu().contiguous().numpy()
        for name, value in model.state_dict().items()
    }
    version = FORMAT_VERSIONS.get(kind, 1)
    header = {"kind": kind, "format_version": str(version), "facts": json.dumps(facts)}
    with atomic_output(path, overwrite=True) as file:
        file.write(save(arrays, header))


def read_weights(
    path: Path,
    kind: str,
    framework: Literal["np", "pt"],
    build: Callable[[Facts, dict[str, Any]], Built],
) -> Built:
    """Hand the facts and the tensors, by name, to `build`. With `np`, torch is not loaded."""
    if not path.is_file():
        raise UprightError(f"{path} is not a weights file: there is no such file.")
    try:
        with safe_open(path, framework) as file:
            header = file.metadata() or {}
            if header.get("kind") != kind:
                raise UprightError(f"{path} does not hold upright360 {kind} weights.")
            if (version := int(header["format_version"])) > FORMAT_VERSIONS.get(kind, 1):
                raise UprightError(f"{path} was written by a newer upright360; please upgrade.")
            facts, names = json.loads(header["facts"]) | {"format_version": version}, file.keys()
            return build(facts, {name: file.get_tensor(name) for name in names})
    except (SafetensorError, OSError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise UprightError(f"{path} is damaged, or is not a weights file.") from error


def load_weights(path: Path, kind: str, build: Callable[[Facts], Model]) -> Model:
    """Build a model from the file's facts and fill it. Every key must match."""

    def filled(facts: Facts, tensors: dict[str, Any]) -> Model:
        model = build(facts)
        model.load_state_dict(tensors)
        return model.eval()

    return read_weights(path, kind, "pt", filled)


def require_plain_encoder(name: str) -> None:
    """timm reads a name with a colon as a place to download from, which a file may not ask."""
    if ":" in name:
        raise ValueError(name)
