"""Trains the edge weights, from folders to weights files."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn
from tqdm import tqdm

from upright360.engine.nets.learning import Run
from upright360.engine.nets.weights import save_weights
from upright360.engine.terrain.skyline.weights import KIND
from upright360.engine.terrain.training import edges
from upright360.engine.terrain.training.posed import PosedSet
from upright360.engine.terrain.training.scenery import Scenery
from upright360.engine.terrain.training.synthetic import Region


@dataclass(frozen=True)
class EdgeTraining:
    """What to learn from. Checkpoints go beside `output`, and a second call resumes from them."""

    regions: list[Region]
    output: Path
    scenery: Scenery | None = None
    posed: PosedSet | None = None
    seed: int = 1

    def edges(self, views: int, steps: int, folds: int = 0) -> list[Path]:
        """Returns the files written: the weights, then one for each fold, which lacks the places
        of that fold."""
        run, rng = self._run(steps, views=views), np.random.default_rng(self.seed)
        synthetic = edges.Examples.join(
            [
                edges.synthetic_examples(self.regions[view % len(self.regions)], self.scenery, rng)
                for view in tqdm(range(views), "synthetic views", mininterval=2)
            ]
        )
        base = edges.learn(run, "synthetic", [synthetic], steps)
        if self.posed is None:
            return [self._save_edges(self.output, base, steps, [])]
        judge, photos = edges.as_weights(base), self.posed.photos
        real = {
            photo: edges.real_examples(photo, self.posed.dem, judge, rng)
            for photo in tqdm(photos, "photos", mininterval=2)
        }
        places, written = list(dict.fromkeys(photo.place for photo in photos)), []
        for fold in (None, *range(folds)):
            left_out = [] if fold is None else places[fold::folds]
            kept = [photo for photo in photos if photo.place not in left_out]
            sources = (
                [synthetic, edges.Examples.join([real[p] for p in kept])] if kept else [synthetic]
            )
            stage = "real" if fold is None else f"fold{fold + 1}of{folds}"
            model = edges.learn(run, stage, sources, steps // 2 + 1, base)
            path = self.output if fold is None else self.output.with_suffix(f".{stage}.safetensors")
            written.append(self._save_edges(path, model, steps, [p.path.name for p in kept]))
        return written

    def _run(self, steps: int, **choices: Any) -> Run:
        plan = self._facts(steps, self._photo_names) | {"scenery": self.scenery is not None}
        return Run.beside(self.output, self.seed, plan | choices)

    @property
    def _photo_names(self) -> list[str]:
        return [photo.path.name for photo in self.posed.photos] if self.posed else []

    def _facts(self, steps: int, photos: list[str]) -> dict[str, Any]:
        return {
            "steps": steps,
            "seed": self.seed,
            "regions": [region.name for region in self.regions],
            "photos": photos,
        }

    def _save_edges(self, path: Path, model: nn.Sequential, steps: int, photos: list[str]) -> Path:
        save_weights(path, KIND, model, self._facts(steps, photos))
        return path
