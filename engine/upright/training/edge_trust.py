"""Learning how far to trust each upright edge, and using that to straighten the labels."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from upright360.engine.nets.feed import for_all
from upright360.engine.nets.learning import Run
from upright360.engine.sphere.tilt import Tilt, heading_matrix
from upright360.engine.upright.cloud import offsets_deg, ups_at
from upright360.engine.upright.cues.cue import Doubt
from upright360.engine.upright.cues.verticals import Verticals, densities, leans_deg
from upright360.engine.upright.edges import Edges, find_edges
from upright360.engine.upright.network.trust import EdgeTrust
from upright360.engine.upright.training.panoramas import Panorama
from upright360.engine.upright.training.reshoot import compressed, false_tilt, turned
from upright360.engine.upright.view import SHARPEST_WIDTH, Scene

_ROUNDS, _BATCH = 4, 4096
_CAUTION = Doubt(formal=12, power=1.15, floor_deg=0.06)
"""How edges are doubted while they move a label."""


def collect_edges(panoramas: list[Panorama], seed: int, smaller: bool) -> list[list[Edges]]:
    """Each picture's edges in its own frame: at its full size, and then at `smaller` ones.

    It is shot afresh at a false tilt, so that no edge is helped by lying on the pixel grid.
    """

    def edges_of(index: int) -> list[Edges]:
        one, rng = panoramas[index], np.random.default_rng([seed, index])
        image = one.load(SHARPEST_WIDTH)
        found: list[Edges] = []
        width = image.shape[1]
        while not found or (smaller and width >= 400):
            tilt, heading_deg = false_tilt(rng), rng.uniform(0, 360)
            shot = turned(image, one.tilt, tilt, heading_deg, width)
            shot = compressed(shot, int(rng.integers(50 if found else 75, 96)))
            start = Tilt.from_vector(ups_at(rng.normal(0, 1, 2), tilt))
            edges = find_edges(Scene(shot), start)
            back = one.tilt.matrix.T @ heading_matrix(heading_deg) @ tilt.matrix
            found.append(
                Edges(Tilt.from_vector(back @ start.vector), edges.ends @ back.T, edges.features)
            )
            width = 2 * int(width * rng.uniform(0.2, 0.3))
        return found

    return for_all(edges_of, range(len(panoramas)), "tracing edges")


def straightened(one: Panorama, edges: Edges, trust: EdgeTrust) -> Panorama:
    """With its label moved as far as its edges justify, and drawn as often as it has to teach.

    That is most where edges cannot do the network's work for it, and the label is good.
    """
    cue = replace(Verticals.of(edges, trust.judge), doubt=_CAUTION)
    label = (one.label_spread_deg**2 + 1e-6) * np.eye(2)
    gain = label @ np.linalg.inv(label + cue.shape)
    tilt = Tilt.from_vector(
        ups_at(gain @ offsets_deg(cue.measure.centre.vector, one.tilt), one.tilt)
    )
    label_deg = 1.2 * float(np.sqrt(np.trace(label - gain @ label) / 2))
    need = np.trace(cue.shape) / (np.trace(cue.shape) + 0.3)
    return replace(one, tilt=tilt, label_deg=label_deg, share=(0.12 + need) / (0.3 + label_deg**2))


def train_trust(
    run: Run, trust: EdgeTrust, panoramas: list[Panorama], edges: list[list[Edges]], steps: int
) -> None:
    """By expectation and maximisation: the labels are coarser than the edges, so each round
    straightens them with the trust that the last round learnt."""
    features = torch.from_numpy(
        np.concatenate([shot.features for shots in edges for shot in shots])
    )
    if not len(features):
        return
    labels = panoramas
    for round_ in range(_ROUNDS):
        rows = [
            np.broadcast_arrays(
                leans_deg(shot.ends, one.tilt.vector),
                leans_deg(shot.ends, shot.start.vector),
                one.label_spread_deg,
            )
            for one, shots in zip(labels, edges, strict=True)
            for shot in shots
        ]
        table = torch.from_numpy(np.concatenate(rows, 1)).float()

        def step(_: int, rng: np.random.Generator, table: Tensor = table) -> tuple[Tensor, float]:
            chosen = torch.from_numpy(rng.integers(len(features), size=_BATCH))
            (miss, lean, noise), (chance, spread) = table[:, chosen], trust(features[chosen]).T
            loss = -torch.add(*densities(miss, lean, chance, spread.hypot(noise))).log().mean()
            return loss, loss.item()

        optimiser = torch.optim.AdamW(trust.parameters(), 5e-3, weight_decay=0.05)
        run.optimise(f"edges-{round_}", trust, optimiser, steps, step)
        labels = [
            straightened(one, shots[0], trust) for one, shots in zip(panoramas, edges, strict=True)
        ]
