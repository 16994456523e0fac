"""Pixels that are a user's work, held by their content so that no file needs to stay in place."""

from __future__ import annotations

import hashlib
import io
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Pixels:
    """Named arrays as one NumPy `.npz` file. Two are equal if their content is."""

    digest: str
    read: Callable[[], bytes] = field(repr=False, compare=False)
    """The store hands them out unread, since most runs only compare them."""

    @classmethod
    def of(cls, **arrays: np.ndarray) -> Pixels:
        digest, file = hashlib.sha256(), io.BytesIO()
        for name, array in arrays.items():
            digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
            digest.update(np.ascontiguousarray(array).data)
        np.savez_compressed(file, allow_pickle=False, **arrays)
        return cls(digest.hexdigest(), file.getvalue)

    def arrays(self) -> dict[str, np.ndarray]:
        with np.load(io.BytesIO(self.read())) as file:
            return dict(file)
