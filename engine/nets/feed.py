"""Draws numbered batches ahead of a training, in worker processes where there are cores for it."""

import multiprocessing
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, TypeVar

import cv2
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

Item = TypeVar("Item")
Drawn = TypeVar("Drawn")

_FEWEST_CORES, _FEWEST_ITEMS, _MOST_WORKERS = 4, 32, 24


class _Calls(Dataset):
    def __init__(self, work: Callable[[Any], Any]) -> None:
        self._work = work

    def __getitem__(self, item: Any) -> Any:
        return self._work(item)


def _in_order(work: Callable[[Item], Drawn], items: Sequence[Item]) -> Iterator[Drawn]:
    cores = multiprocessing.cpu_count()
    # Forked workers share what is loaded already, and only Linux forks safely.
    if sys.platform != "linux" or cores < _FEWEST_CORES or len(items) < _FEWEST_ITEMS:
        return map(work, items)
    loader = DataLoader(
        _Calls(work),
        batch_size=None,
        sampler=items,
        num_workers=min(cores - 1, _MOST_WORKERS),
        collate_fn=lambda drawn: drawn,
        multiprocessing_context="fork",
    )
    threads = cv2.getNumThreads()
    cv2.setNumThreads(0)  # its pool does not survive a fork
    try:
        return iter(loader)
    finally:
        cv2.setNumThreads(threads)


def for_all(work: Callable[[Item], Drawn], items: Sequence[Item], doing: str) -> list[Drawn]:
    """`work` must not use the GPU."""
    return list(tqdm(_in_order(work, items), doing, len(items), mininterval=2))


class Feed(Generic[Drawn]):
    """`feed(number)` is `draw(number)`. Ask in order, from any first number.

    `draw` must not use the GPU. Tensors come back through shared memory, and arrays by copy.
    """

    def __init__(self, draw: Callable[[int], Drawn], steps: int) -> None:
        self._draw, self._steps = draw, steps
        self._batches: Iterator[Drawn] | None = None

    def __call__(self, number: int) -> Drawn:
        if self._batches is None:
            self._batches = _in_order(self._draw, range(number, self._steps))
        return next(self._batches)
