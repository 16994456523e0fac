"""The seeded, resumable optimisation loop that every network here trains with."""

import json
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import Any, Self
from zlib import crc32

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from upright360.engine.errors import UprightError
from upright360.engine.files.output import prepare_folder

CHECKPOINT_VERSION = 1
_SECONDS_BETWEEN_CHECKPOINTS = 60

Step = Callable[[int, np.random.Generator], tuple[Tensor, float]]
"""Given the step's number and its own generator, returns the loss and an error to show."""


def warm_hold_decay(done: float) -> float:
    """A rate schedule over the share done."""
    return min(0.05 + done / 0.02, 1.0, (1 - done) / 0.5 + 0.01)


def training_precision(device: torch.device) -> AbstractContextManager[Any]:
    """bfloat16 where the hardware has it; elsewhere emulating it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


@dataclass(frozen=True)
class Run:
    """A folder of checkpoints, one for each stage of a training."""

    folder: Path
    seed: int = 0

    @classmethod
    def beside(cls, output: Path, seed: int, plan: dict[str, Any]) -> Self:
        """The run that makes `output`. `plan` is JSON that tells it from any other training."""
        folder = output.with_suffix(".checkpoints")
        record, text = folder / "plan.json", json.dumps({**plan, "seed": seed}).encode()
        if not (record.is_file() and record.read_bytes() == text):
            if any(folder.glob("*.checkpoint")):
                raise UprightError(
                    f"{folder} holds a different training, with other options or data; "
                    "choose another output."
                )
            if output.exists():
                raise UprightError(f"{output} already exists; choose another output.")
            prepare_folder(folder)
            record.write_bytes(text)
        return cls(folder, seed)

    def generator(self, stage: str, number: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, crc32(stage.encode()), number])

    def optimise(
        self,
        stage: str,
        model: nn.Module,
        optimiser: torch.optim.Optimizer,
        steps: int,
        step: Step,
        schedule: Callable[[float], float] = warm_hold_decay,
    ) -> None:
        """Run the steps that the stage's checkpoint has not done yet.

        Each step's generator is seeded from its number, so a resumed run equals an unbroken one.
        """
        path = self.folder / f"{stage}.checkpoint"
        rates = [group["lr"] for group in optimiser.param_groups]
        start = self._restore(path, model, optimiser) if path.exists() else 0
        saved_at = monotonic()
        errors: deque[float] = deque(maxlen=200)
        bar = tqdm(range(start, steps), stage, initial=start, total=steps, mininterval=2)
        model.train()
        for number in bar:
            for group, rate in zip(optimiser.param_groups, rates, strict=True):
                group["lr"] = rate * schedule(number / steps)
            loss, error = step(number, self.generator(stage, number))
            optimiser.zero_grad()
            loss.backward()
            if nn.utils.clip_grad_norm_(model.parameters(), 1.0).isfinite():
                optimiser.step()
            errors.append(error)
            bar.set_postfix_str(f"error {np.median(errors):.3g}", refresh=False)
            if number + 1 == steps or monotonic() - saved_at > _SECONDS_BETWEEN_CHECKPOINTS:
                self._save(path, model, optimiser, number + 1)
                saved_at = monotonic()
        model.eval()

    def _save(
        self, path: Path, model: nn.Module, optimiser: torch.optim.Optimizer, done: int
    ) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        state = {
            "version": CHECKPOINT_VERSION,
            "done": done,
            "model": model.state_dict(),
            "optimiser": optimiser.state_dict(),
        }
        torch.save(state, path.with_suffix(".partial"))
        path.with_suffix(".partial").replace(path)

    def _restore(self, path: Path, model: nn.Module, optimiser: torch.optim.Optimizer) -> int:
        try:
            state = torch.load(path, map_location="cpu")
            if state["version"] != CHECKPOINT_VERSION:
                raise UprightError(f"{path} was written by a newer upright360.")
            model.load_state_dict(state["model"])
            optimiser.load_state_dict(state["optimiser"])
        except UprightError:
            raise
        except Exception as error:
            raise UprightError(f"{path} is damaged or belongs to another network.") from error
        return state["done"]
