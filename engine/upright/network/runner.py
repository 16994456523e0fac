"""Runs the network on a batch of views, in the way that suits its device."""

from contextlib import nullcontext

import numpy as np
import torch

from upright360.engine.nets.device import CPU, Placed
from upright360.engine.upright.network.l2m import Coarse, joined
from upright360.engine.upright.network.upright_network import UprightNetwork, to_batch


class Runner(Placed[UprightNetwork]):
    def __init__(self, network: UprightNetwork, device: torch.device) -> None:
        super().__init__(network.to(memory_format=torch.channels_last), device)
        self.config = network.config

    @torch.inference_mode()
    def __call__(self, views: list[np.ndarray]) -> Coarse:
        return self.run(lambda network, device: _predict(network, to_batch(views, device)))


def _predict(network: UprightNetwork, batch: torch.Tensor) -> Coarse:
    if batch.device == CPU:
        # One view at a time: a larger batch falls out of the cache.
        return joined([network.coarse(part) for part in batch.split(1)])
    with torch.autocast("cuda", torch.float16) if batch.is_cuda else nullcontext():
        coarse = joined([network.coarse(batch)])
    if not coarse.matrix.isfinite().all():
        raise RuntimeError("its answer was not a number")
    return coarse
