"""Fitting each cue's doubt, so that together they give the labels their greatest likelihood."""

from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from upright360.engine.sphere.tilt import Tilt
from upright360.engine.upright.cloud import cloud, offsets_deg, ups_at
from upright360.engine.upright.cues.cue import Cue, Doubt, student
from upright360.engine.upright.cues.vanishing import Vanishing
from upright360.engine.upright.cues.verticals import Verticals
from upright360.engine.upright.edges import find_edges
from upright360.engine.upright.gather import Gathering
from upright360.engine.upright.model import LevellingModel
from upright360.engine.upright.network.runner import Runner
from upright360.engine.upright.solve import FAR_DEG
from upright360.engine.upright.training.panoramas import Panorama
from upright360.engine.upright.training.reshoot import compressed, false_tilt, turned
from upright360.engine.upright.view import SHARPEST_WIDTH, Scene

_FINE_LABEL_DEG = 0.3
_WORST_UNSEEN_DEG, _WORST_SEEN_DEG = (0.5, 1.0), (_FINE_LABEL_DEG, 0.5)
"""The labels that serve, in a room and outdoors. A coarser one cannot judge so fine an answer."""
_LABEL_TAIL = 8
"""One label in ten is twice as far off as the usual one. A heavier tail would excuse the cues."""
_START = np.array(Doubt(formal=1.5, floor_deg=0.15, tail=7, astray=0.02, wild=0.7))
_LEAST = np.array(Doubt(0.02, 0.8, 0.02, 0.05, 6, 0.002, 0.05))
"""Labels are too coarse to show the last twentieth of a degree, which stitching alone can cost.
Heavier tails would only fit the labels' own outliers, and pull a large tilt back towards level."""
_MOST = np.array(Doubt(200, 4, 10, 3, 12, 0.15, 10))
_STIFFNESS = 0.7
"""How firmly the numbers are held to their start, which matters where pictures are few."""
_DITHER_DEG = 1.0
_REACH_DEG, _POINTS = 15, 240


@dataclass(frozen=True)
class Trial:
    cues: list[Cue]
    label: Tilt
    label_spread_deg: float
    start: Tilt | None = None
    """Where the edges were sought, if no other cue tells of it. They get no credit for that."""


def run_trials(
    model: LevellingModel, runner: Runner, seen: list[Panorama], unseen: list[Panorama], seed: int
) -> list[Trial]:
    """Good labels are scarce, so those that the networks have `seen` serve too, for edges alone."""
    rng, trials = np.random.default_rng(seed), []
    chosen = [one for one in unseen if one.label_deg <= _WORST_UNSEEN_DEG[one.outdoor]]
    chosen += [one for one in seen if one.label_deg <= _WORST_SEEN_DEG[one.outdoor]]
    for one in tqdm(chosen, "held-out pictures", mininterval=2):
        image = one.load(SHARPEST_WIDTH)
        for width in (image.shape[1], 512)[: 1 + (0 < one.label_deg <= _FINE_LABEL_DEG)]:
            tilt = false_tilt(rng)
            shot = turned(image, one.tilt, tilt, rng.uniform(0, 360), width)
            scene = Scene(compressed(shot, int(rng.integers(78, 95))))
            gathering = Gathering(model, runner, scene, [])
            cues = [gathering.cues for _ in gathering][-1]
            # Edges that only echo their start must not get the credit for the network's answer.
            cues = [cue for cue in cues if not isinstance(cue, Verticals | Vanishing)]
            start = Tilt.from_vector(ups_at(rng.normal(0, _DITHER_DEG, 2), cues[0].measure.centre))
            edges = Verticals.of(find_edges(scene, start), model.trust.judge)
            cues += map(gathering.weighed, (edges, Vanishing.of(scene, start)))
            if start.angle_to(tilt) > FAR_DEG:
                continue
            if one in unseen:
                trials.append(Trial(cues, tilt, one.label_spread_deg))
            else:
                trials.append(Trial(cues[-2:], tilt, one.label_spread_deg, start))
    return trials


class _Readings:
    """One cue in all the trials that have it."""

    def __init__(self, name: str, trials: list[Trial], ups: np.ndarray) -> None:
        cues = {i: cue for i, trial in enumerate(trials) for cue in trial.cues if cue.name == name}
        self.rows = list(cues)
        self._shares = np.array([[cue.share] for cue in cues.values()])
        measures = [cue.measure for cue in cues.values()]
        self._offsets = np.array(
            [offsets_deg(ups[i], cue.measure.centre) for i, cue in cues.items()]
        )
        self._formal = np.array([measure.formal for measure in measures])
        self._scatter = np.array([measure.scatter for measure in measures])
        self._wildness = np.array([cue.wildness for cue in cues.values()])

    def doubt(self, values: np.ndarray) -> Doubt:
        """In the search, `formal` is the gain at the typical variance, whatever the power."""
        doubt, typical = Doubt(*values.tolist()), np.median(np.linalg.eigvalsh(self._formal))
        return doubt._replace(formal=float(doubt.formal * typical ** (1 - doubt.power)))

    def log_likelihood(self, values: np.ndarray) -> np.ndarray:
        doubt = self.doubt(values)
        return self._shares * doubt.log_density(
            self._offsets, doubt.shape(self._formal, self._scatter, self._wildness)
        )


def fit_doubts(trials: list[Trial]) -> dict[str, Doubt]:
    """Each label's own error is in the likelihood, so it is not blamed on the cues."""
    if not trials:
        return {}
    clouds = [_cloud_for(trial) for trial in trials]
    ups, areas = (np.array(part) for part in zip(*clouds, strict=True))
    misses = np.array([offsets_deg(each, t.label) for each, t in zip(ups, trials, strict=True)])
    variances = np.array([trial.label_spread_deg**2 + 1e-4 for trial in trials])
    label = np.exp(student(misses, variances[:, None, None] * np.eye(2), _LABEL_TAIL))
    names = sorted({cue.name for trial in trials for cue in trial.cues})
    readings = {name: _Readings(name, trials, ups) for name in names}
    values = dict.fromkeys(names, _START)
    total = np.log(areas)
    for row, trial in enumerate(trials):
        if trial.start:
            total[row] -= np.square(offsets_deg(ups[row], trial.start) / _DITHER_DEG).sum(1) / 2
    for cue in readings.values():
        total[cue.rows] += cue.log_likelihood(_START)

    def cost(cue: _Readings, others: np.ndarray, tried: np.ndarray) -> float:
        weights = np.exp(others + cue.log_likelihood(tried))
        chances = (weights * label[cue.rows]).sum(1) / weights.sum(1)
        return _STIFFNESS * np.square(np.log(tried / _START)).sum() - np.log(chances).sum()

    for factor in (3, 2, 2, 2, 1.5, 1.5, 1.5, 1.25, 1.25, 1.1, 1.1):
        for name, cue in readings.items():
            others = total[cue.rows] - cue.log_likelihood(values[name])
            for unit in np.eye(len(_START)):
                tries = [
                    (values[name] * factor ** (way * unit)).clip(_LEAST, _MOST)
                    for way in (0, 1, -1)
                ]
                values[name] = tries[np.argmin([cost(cue, others, tried) for tried in tries])]
            total[cue.rows] = others + cue.log_likelihood(values[name])
    return {name: readings[name].doubt(values[name]) for name in names}


def _cloud_for(trial: Trial) -> tuple[np.ndarray, np.ndarray]:
    firmest = sorted(trial.cues, key=lambda cue: np.trace(cue.shape))
    return cloud(
        [trial.label, *(cue.measure.centre for cue in (firmest * 2)[:2])], _POINTS, _REACH_DEG
    )
