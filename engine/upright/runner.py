"""Runs the network on the chosen device, and carries on with the CPU if that fails."""

import logging
from contextlib import nullcontext
from copy import deepcopy
from threading import Lock

import numpy as np
import torch

from upright360.engine.device import describe_device
from upright360.engine.upright.l2m import Coarse, joined
from upright360.engine.upright.network import UprightNetwork, to_batch

_CPU = torch.device("cpu")


class Runner:
    def __init__(self, network: UprightNetwork, device: torch.device) -> None:
        # The CPU keeps its own copy: after a CUDA error, nothing can be read back from the GPU.
        self._network = network.to(memory_format=torch.channels_last)
        self._device = device
        self._on_device: UprightNetwork | None = None
        self._lock = Lock()
        self.device_name = describe_device(device)

    @torch.inference_mode()
    def __call__(self, views: list[np.ndarray]) -> Coarse:
        with self._lock:
            if self._device != _CPU:
                try:
                    return self._accelerated(views)
                except RuntimeError as error:  # running out of memory is one of these
                    cause = str(error).partition("\n")[0].partition(". ")[0]
                    message = "The %s failed (%s), so the work goes on with the CPU."
                    logging.getLogger(__name__).warning(message, self.device_name, cause)
                    self._device, self._on_device = _CPU, None
                    self.device_name = "CPU (the GPU failed)"
            # One view for each core at a time: a larger batch falls out of the cache.
            batches = to_batch(views, _CPU).split(torch.get_num_threads())
            return joined([self._network.coarse(batch) for batch in batches])

    def _accelerated(self, views: list[np.ndarray]) -> Coarse:
        if self._on_device is None:
            self._on_device = deepcopy(self._network).to(self._device)
        with (
            torch.autocast("cuda", torch.float16) if self._device.type == "cuda" else nullcontext()
        ):
            coarse = joined([self._on_device.coarse(to_batch(views, self._device))])
        if not coarse.matrix.isfinite().all():
            raise RuntimeError("its answer was not a number")
        return coarse
