"""Measures either method on real photos or on synthetic views."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from time import perf_counter

import numpy as np

from upright360.engine.errors import UprightError
from upright360.engine.sphere.position import Position
from upright360.engine.sphere.projection import Equirect, Projection
from upright360.engine.sphere.tilt import Tilt
from upright360.engine.terrain.answer import Answer
from upright360.engine.terrain.dem import Dem
from upright360.engine.terrain.ground import Ground
from upright360.engine.terrain.orientation import AS_STATED, Orientation
from upright360.engine.terrain.skyline.evidence import PHOTO_PX
from upright360.engine.terrain.skyline.solve import PANORAMA_PX, Solver
from upright360.engine.terrain.skyline.weights import EdgeWeights
from upright360.engine.terrain.training import synthetic
from upright360.engine.terrain.training.posed import PosedSet
from upright360.engine.terrain.training.scenery import Scenery
from upright360.engine.terrain.training.synthetic import Region, Rng

LIMITS_DEG = (0.3, 1, 2, 5, 10, 20)


@dataclass(frozen=True)
class Case:
    region: str
    pixels: np.ndarray
    dem: Dem
    position: Position
    truth: Orientation
    place_mates: frozenset[str] = frozenset()
    """The file names of the real photos from the same place, itself included."""


Method = Callable[[Case, Ground], Answer]


@dataclass(frozen=True)
class Trial:
    region: str
    error_deg: float
    """180 where there was no answer."""
    heading_error_deg: float
    is_accepted: bool
    uncertainty_deg: float
    seconds: float


@dataclass(frozen=True)
class Summary:
    region: str
    count: int
    mean_deg: float
    median_deg: float
    median_heading_deg: float
    area: float
    """Under the curve of the share within each error, from 0° to 180°."""
    within: dict[float, int]
    accepted: int
    """How many were not marked for review."""
    accepted_over_2_deg: int
    within_uncertainty: int
    median_seconds: float
    most_seconds: float

    @classmethod
    def of(cls, region: str, trials: list[Trial]) -> Summary:
        errors, seconds = np.array([(trial.error_deg, trial.seconds) for trial in trials]).T
        return cls(
            region,
            len(trials),
            float(errors.mean()),
            float(np.median(errors)),
            float(np.median([trial.heading_error_deg for trial in trials])),
            float(1 - errors.mean() / 180),
            {limit: int((errors <= limit).sum()) for limit in LIMITS_DEG},
            sum(trial.is_accepted for trial in trials),
            sum(trial.is_accepted and trial.error_deg > 2 for trial in trials),
            sum(trial.error_deg <= trial.uncertainty_deg for trial in trials),
            float(np.median(seconds)),
            float(seconds.max()),
        )


def real_cases(posed: PosedSet) -> Iterator[Case]:
    """Pixels and position only: no field of view, compass or altitude."""
    for photo in posed.photos:
        mates = frozenset(other.path.name for other in posed.photos if other.place == photo.place)
        position = photo.position
        yield Case(position.tile_name, photo.pixels(), posed.dem, position, photo.truth, mates)


def synthetic_cases(
    regions: list[Region], views: int, scenery: Scenery | None, rng: Rng, *, spheres: bool = False
) -> Iterator[Case]:
    for region in regions:
        dem = Dem(region.source)
        for _ in range(views):
            eye, horizon = region.viewpoint(rng)
            position = region.ground.position.moved(eye.east_m, eye.north_m)
            ground = dem.around(position)
            lens = synthetic.random_camera(PHOTO_PX, synthetic.MEASURED_FOV_DEG, rng)
            truth = synthetic.aim(AS_STATED, horizon, lens, rng.uniform(0, 360), rng)
            camera: Projection = lens
            if spheres:
                camera = Equirect(PANORAMA_PX, PANORAMA_PX // 2)
                truth = replace(
                    truth, tilt=Tilt.from_angles(*rng.uniform(-25, 25, 2)), hfov_deg=None
                )
            relief = ground.relief_for(camera, truth)
            shot = synthetic.photograph(relief, camera, truth, rng, scenery)
            if spheres:
                directions = camera.all_directions() @ truth.matrix.T
                shot = synthetic.among_trees(synthetic.before_clouds(shot, rng), directions, rng)
            yield Case(region.name, shot.pixels, dem, position, truth)


def skyline_method(paths: list[Path], on_leak: Callable[[], None]) -> Method:
    """Each photo gets the first weights that never saw its place; else `on_leak` is called."""
    choices = [EdgeWeights.load(path) for path in paths]

    def answer(case: Case, ground: Ground) -> Answer:
        fresh = [weights for weights in choices if not weights.photos & case.place_mates]
        if not fresh:
            on_leak()
        solver = Solver(ground, (fresh or choices)[0])
        return (solver.photo if case.truth.hfov_deg else solver.panorama)(case.pixels)

    return answer


def network_method(path: Path, device: str, *, first_stage: bool = False) -> Method:
    from upright360.engine.terrain.network.predict import Predictor

    predict = Predictor(path, device)

    def answer(case: Case, ground: Ground) -> Answer:
        found = predict(case.pixels, ground)
        return found.as_answer(found.first_stage if first_stage else found.orientation)

    return answer


def run_trials(cases: Iterable[Case], method: Method, shift_m: float, rng: Rng) -> Iterator[Trial]:
    for case in cases:
        position = shifted(case, shift_m, rng) if shift_m else case.position
        start = perf_counter()
        try:
            answer = method(case, case.dem.around(position))
        except UprightError:
            yield Trial(case.region, 180, 180, False, 180, perf_counter() - start)
            continue
        best, seconds = answer.orientation, perf_counter() - start
        turn_deg = abs(math.remainder(best.heading_deg - case.truth.heading_deg, 360))
        error_deg, is_accepted = best.angle_to(case.truth), not answer.needs_review
        yield Trial(case.region, error_deg, turn_deg, is_accepted, answer.uncertainty_deg, seconds)


def shifted(case: Case, shift_m: float, rng: Rng) -> Position:
    """That far off in a random direction, but inside the elevation model."""
    for bearing in rng.uniform(0, math.tau, 100):
        position = case.position.moved(shift_m * math.sin(bearing), shift_m * math.cos(bearing))
        if case.dem.covers(position):
            return position
    raise UprightError(f"The elevation model does not reach {shift_m:g} m from {case.position}.")
