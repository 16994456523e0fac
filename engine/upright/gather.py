"""Reads a picture's cues, cheapest first."""

from collections.abc import Iterator
from dataclasses import replace

from upright360.engine.errors import CancelCheck, stop_if
from upright360.engine.sphere.projection import WHOLE
from upright360.engine.sphere.tilt import Tilt
from upright360.engine.upright.cues.cue import Cue
from upright360.engine.upright.cues.horizon import Horizon
from upright360.engine.upright.cues.vanishing import Vanishing
from upright360.engine.upright.cues.verticals import Verticals
from upright360.engine.upright.edges import find_edges
from upright360.engine.upright.model import LevellingModel
from upright360.engine.upright.network.runner import Runner
from upright360.engine.upright.network.survey import Survey
from upright360.engine.upright.solve import FAR_DEG, Posterior, solve
from upright360.engine.upright.view import Scene

_STALE_DEG = 1.5
"""Edges are sought again once the answer has moved this far from where they were sought."""


class Gathering:
    """Iterating gives the posterior after each round of work. Stop when it is firm enough."""

    def __init__(
        self,
        model: LevellingModel,
        runner: Runner,
        scene: Scene,
        given: list[Cue],
        cancelled: CancelCheck | None = None,
    ) -> None:
        self._model, self._scene, self._cancelled = model, scene, cancelled
        self.survey = Survey(runner, scene.sphere, cancelled)
        self._cues = {cue.name: cue for cue in given}

    @property
    def cues(self) -> list[Cue]:
        return list(self._cues.values())

    def __iter__(self) -> Iterator[Posterior]:
        scene, survey = self._scene, self.survey
        likeliest = self._add(survey.votes).tilt
        start = survey.prefer(likeliest)
        if start.angle_to(likeliest) > FAR_DEG:
            start = likeliest
        yield (posterior := self._with_verticals(start, survey.votes))
        survey.sharpen(self._rough(start, posterior), 2)
        start = self._rough(start, self._add(survey.votes))
        horizon = Horizon.of(scene.medium, scene.crop, start, self._model.horizon.judge)
        yield (posterior := self._with_verticals(start, horizon))
        start = self._rough(start, posterior)
        survey.sharpen(start, 3)
        yield self._with_verticals(start, survey.votes, Vanishing.of(scene, start))

    def _rough(self, start: Tilt, posterior: Posterior) -> Tilt:
        return posterior.tilt if posterior.tilt.angle_to(start) < FAR_DEG else start

    def _with_verticals(self, start: Tilt, *cues: Cue) -> Posterior:
        for _ in range(2):
            old = self._cues.get(Verticals.name)
            if (
                not isinstance(old, Verticals)
                or Tilt.from_vector(old.start).angle_to(start) > _STALE_DEG
            ):
                cues = (
                    *cues,
                    Verticals.of(find_edges(self._scene, start), self._model.trust.judge),
                )
            if cues:
                posterior, cues = self._add(*cues), ()
                start = self._rough(start, posterior)
        return posterior

    def _add(self, *cues: Cue) -> Posterior:
        stop_if(self._cancelled)
        for cue in cues:
            self._cues[cue.name] = replace(cue, doubt=self._model.doubts.get(cue.name, cue.doubt))
        return solve(self.cues, self._scene.crop != WHOLE)
