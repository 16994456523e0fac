"""The learned weight of an edge: a small perceptron, run in NumPy."""

from __future__ import annotations

import json
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open

from upright360.engine.errors import UprightError

KIND = "terrain edge"
_FORMAT_VERSION = 1
SHIPPED = Path(str(files("upright360.resources") / "terrain_edges.safetensors"))


@dataclass(frozen=True)
class EdgeWeights:
    layers: tuple[tuple[np.ndarray, np.ndarray], ...]
    """Weight (out, in) and bias of each linear layer."""
    photos: frozenset[str] = frozenset()
    """The file names of the real photos that it learnt from."""

    @classmethod
    def load(cls, path: Path = SHIPPED) -> EdgeWeights:
        """Reads what `save_weights` wrote, without loading torch."""
        try:
            with safe_open(path, "np") as file:
                header = file.metadata() or {}
                if header.get("kind") != KIND:
                    raise UprightError(f"{path} does not hold upright360 {KIND} weights.")
                if int(header["format_version"]) > _FORMAT_VERSION:
                    raise UprightError(f"{path} was written by a newer upright360; please upgrade.")
                layers = [
                    [file.get_tensor(f"{2 * i}.{part}") for part in ("weight", "bias")]
                    for i in range(len(file.keys()) // 2)
                ]
                photos = frozenset(json.loads(header["facts"])["photos"])
        except (SafetensorError, OSError, KeyError, ValueError) as error:
            raise UprightError(f"{path} is missing, damaged, or not a weights file.") from error
        return cls(tuple((w.astype(np.float32), b.astype(np.float32)) for w, b in layers), photos)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """For each edge, the chance that it is the skyline, and that it is a ridge: (edges, 2)."""
        values = features
        for number, (weight, bias) in enumerate(self.layers):
            values = (np.maximum(values, 0) if number else values) @ weight.T + bias
        odds = np.exp(values - values.max(axis=1, keepdims=True))
        return odds[:, 1:] / odds.sum(axis=1, keepdims=True)
