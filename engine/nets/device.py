"""Which processor runs the networks."""

import logging
from collections.abc import Callable
from copy import deepcopy
from threading import Lock
from typing import Generic, TypeVar

import torch

from upright360.engine.errors import UprightError

Model = TypeVar("Model", bound=torch.nn.Module)
Result = TypeVar("Result")

CPU = torch.device("cpu")


def choose_device(name: str = "auto") -> torch.device:
    """`auto` takes CUDA, then Apple's MPS, then the CPU."""
    present = {"cpu"}
    # The count alone will not do: it includes cards whose driver is too old for this torch.
    if name != "cpu" and torch.cuda.is_available():
        present |= {"cuda", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))}
    if torch.backends.mps.is_available():
        present.add("mps")
    if name == "auto":
        name = next(choice for choice in ("cuda", "mps", "cpu") if choice in present)
    if name not in present:
        choices = ", ".join(sorted(present))
        raise UprightError(f"There is no device '{name}' here; choose auto or one of: {choices}.")
    return torch.device(name)


def describe_device(device: torch.device) -> str:
    if device.type == "cuda":
        return f"GPU ({torch.cuda.get_device_name(device)})"
    return "GPU (Apple MPS)" if device.type == "mps" else "CPU"


class Placed(Generic[Model]):
    """A network on its device, which carries on with the CPU if that device fails."""

    def __init__(self, model: Model, device: torch.device) -> None:
        # The CPU keeps its own copy: after a CUDA error, nothing can be read back from the GPU.
        self._model = model
        self._device = device
        self._on_device: Model | None = None
        self._lock = Lock()
        self.device_name = describe_device(device)

    def run(self, work: Callable[[Model, torch.device], Result]) -> Result:
        """One piece of work at a time, from any thread."""
        with self._lock:
            if self._device != CPU:
                try:
                    if self._on_device is None:
                        self._on_device = deepcopy(self._model).to(self._device)
                    return work(self._on_device, self._device)
                except RuntimeError as error:  # running out of memory is one of these
                    cause = str(error).partition("\n")[0].partition(". ")[0]
                    message = "The %s failed (%s), so the work goes on with the CPU."
                    logging.getLogger(__name__).warning(message, self.device_name, cause)
                    self._device, self._on_device = CPU, None
                    self.device_name = "CPU (the GPU failed)"
            return work(self._model, CPU)
