"""The learned weight of an edge: a small perceptron, run in NumPy."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from upright360.engine.nets.weights import Facts, read_weights
from upright360.resources import FOLDER

KIND = "terrain edge"
SHIPPED = FOLDER / "terrain_edges.safetensors"


@dataclass(frozen=True)
class EdgeWeights:
    layers: tuple[tuple[np.ndarray, np.ndarray], ...]
    """Weight (out, in) and bias of each linear layer."""
    photos: frozenset[str] = frozenset()
    """The file names of the real photos that it learnt from."""

    @classmethod
    def load(cls, path: Path = SHIPPED) -> EdgeWeights:
        def build(facts: Facts, arrays: dict[str, np.ndarray]) -> EdgeWeights:
            layers = tuple(
                (arrays[f"{i}.weight"].astype(np.float32), arrays[f"{i}.bias"].astype(np.float32))
                for i in range(0, len(arrays), 2)
            )
            return cls(layers, frozenset(facts["photos"]))

        return read_weights(path, KIND, "np", build)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """For each edge, the chance that it is the skyline, and that it is a ridge: (edges, 2)."""
        values = features
        for number, (weight, bias) in enumerate(self.layers):
            values = (np.maximum(values, 0) if number else values) @ weight.T + bias
        odds = np.exp(values - values.max(axis=1, keepdims=True))
        return odds[:, 1:] / odds.sum(axis=1, keepdims=True)
