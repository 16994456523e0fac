"""A small network that tells a stitching fault from a step that was there in the scene.

It runs in NumPy, since an export must not wait for torch.
"""

from __future__ import annotations

from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from upright360.engine.nets.weights import Facts, read_weights
from upright360.resources import STITCH_WEIGHTS

KIND = "stitch judge"
CELL = 4
"""The side of a square of pixels that enters the network as one vector."""
LAYERS = ((32, 2, 1), (48, 3, 2), (48, 3, 1), (48, 3, 1), (64, 3, 1), (1, 1, 1))
"""The channels, kernel and stride of each convolution."""

_LEVELS = np.arange(256, dtype=np.float32)[None, :, None] - 128
_SOFTENED = _LEVELS / (np.abs(_LEVELS) + np.array([8, 8, 40], np.float32))
_BATCH = 32  # stays in the processor's cache
_MOST_PRODUCTS = 500_000


def inputs(patches: np.ndarray) -> np.ndarray:
    """(count, rows, columns, 3 · CELL²): the change across and down, and the tone, softened."""
    count, side = len(patches), patches.shape[1] - 1
    middle = patches[:, 20:45, 24:41].mean((1, 2)).astype(np.uint8)
    tone = np.broadcast_to(middle[:, None, None], (count, side, side))
    own, *others = (
        np.ascontiguousarray(part).reshape(-1, side)
        for part in (patches[:, 1:, 1:], patches[:, 1:, :-1], patches[:, :-1, 1:], tone)
    )
    changes = cv2.merge([cv2.addWeighted(own, 1, other, -1, 128) for other in others])
    cells = side // CELL
    # As opaque runs of bytes, a cell's rows are moved many times faster.
    runs = changes.reshape(-1).view(f"V{3 * CELL}").reshape(-1, CELL, cells).swapaxes(1, 2)
    packed = np.ascontiguousarray(runs).view(np.uint8).reshape(count, -1, 3)
    return cv2.LUT(packed, _SOFTENED).reshape(count, cells, cells, -1)


def log_odds(patches: np.ndarray) -> np.ndarray:
    """That each patch shows a fault."""
    odds = np.empty(len(patches), np.float32)
    for first in range(0, len(patches), _BATCH):
        values = inputs(patches[first : first + _BATCH])
        for (_, kernel, stride), (weight, bias) in zip(LAYERS, _weights(), strict=True):
            windows = sliding_window_view(values, (kernel, kernel), (1, 2))[:, ::stride, ::stride]
            sums = _product(np.moveaxis(windows, 3, -1), weight) + bias
            values = np.maximum(sums, 0)
        odds[first : first + _BATCH] = sums.ravel()
    return odds


def _product(windows: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """In pieces too small for BLAS to start threads, which on a busy machine cost tenfold."""
    places, most = windows.size // len(weight), min(_MOST_PRODUCTS // weight.size, 64)
    rows = max(rows for rows in range(1, most + 1) if places % rows == 0)
    return (windows.reshape(-1, rows, len(weight)) @ weight).reshape(*windows.shape[:3], -1)


@cache
def _weights() -> list[tuple[np.ndarray, np.ndarray]]:
    def build(facts: Facts, tensors: dict[str, Any]) -> list[tuple[np.ndarray, np.ndarray]]:
        return [
            (
                tensors[f"{index}.weight"]
                .transpose(2, 3, 1, 0)
                .reshape(-1, size)
                .astype("f4", "C"),
                tensors[f"{index}.bias"].astype("f4"),
            )
            for index, (size, _, _) in enumerate(LAYERS)
        ]

    return read_weights(STITCH_WEIGHTS, KIND, "np", build)
