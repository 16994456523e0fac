"""Reads a picture's cues, cheapest first."""

from collections.abc import Iterator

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

_STALE_DEG = 1.0
"""Edges are sought again once the answer has moved this far from where they were sought."""
_WILDEST = 2.0
"""A forest's. Beyond it the network's own variance says enough, and too few pictures say more."""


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
        self.survey = Survey(runner, scene, cancelled)
        self._given = given
        self._cues: dict[str, Cue] = {}

    @property
    def cues(self) -> list[Cue]:
        return [*self._given, *map(self.weighed, self._cues.values())]

    def weighed(self, cue: Cue) -> Cue:
        """With its calibration, and the say that it has in this scene. Noise has edges too."""
        return cue.weighed(
            doubt=self._model.doubts.get(cue.name, cue.doubt),
            share=self.survey.texture if cue.local else 1.0,
            wildness=min(self.survey.variance, _WILDEST),
        )

    def __iter__(self) -> Iterator[Posterior]:
        scene, survey, model = self._scene, self.survey, self._model
        likeliest = self._add(survey.votes).tilt
        survey.prefer(likeliest)

        def rough() -> Tilt:
            # Among branches, any search finds edges that vouch for its start. So the network alone
            # sets that, or the edges would lead each other further and further off.
            own = min(survey.votes.peaks, key=likeliest.angle_to)
            return own if survey.unanimous or own.angle_to(likeliest) < FAR_DEG else likeliest

        def verticals() -> Verticals:
            return Verticals.of(find_edges(scene, rough()), model.trust.judge)

        first = rough()
        yield self._add(survey.votes, verticals())
        survey.sharpen(first, 2)
        again = [verticals()] if rough().angle_to(first) > _STALE_DEG else []
        horizon = Horizon.of(scene.medium, scene.crop, rough(), model.horizon.judge)
        yield self._add(survey.votes, horizon, *again)
        survey.sharpen(rough(), 3)
        yield self._add(survey.votes, Vanishing.of(scene, rough()))

    def _add(self, *cues: Cue) -> Posterior:
        stop_if(self._cancelled)
        self._cues |= {cue.name: cue for cue in cues}
        return solve(self.cues, self._scene.crop != WHOLE)
