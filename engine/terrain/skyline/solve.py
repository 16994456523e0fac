"""Decides how far to search, and turns what it then believes into an answer."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from upright360.engine.errors import CancelCheck, Progress, UprightError
from upright360.engine.sphere.projection import WHOLE, Crop, Equirect
from upright360.engine.sphere.resample import resample
from upright360.engine.sphere.tilt import LEVEL, Tilt, heading_matrix
from upright360.engine.terrain.answer import Answer, Candidate
from upright360.engine.terrain.cue import Skyline
from upright360.engine.terrain.ground import Ground, Horizon
from upright360.engine.terrain.orientation import AS_STATED, Eye
from upright360.engine.terrain.skyline.belief import RIVAL_DEG, Belief, log_odds
from upright360.engine.terrain.skyline.coarse import Slide, even_ups, lens_slides, panorama_slides
from upright360.engine.terrain.skyline.edges import find_edges
from upright360.engine.terrain.skyline.evidence import EdgePoints, Surface
from upright360.engine.terrain.skyline.fit import Fit
from upright360.engine.terrain.skyline.priors import NO_HINTS, Hints, Priors
from upright360.engine.terrain.skyline.search import Search
from upright360.engine.terrain.skyline.weights import EdgeWeights

PANORAMA_PX = 2048
_BAND = Crop(0, 0.1875, 1, 0.5625)  # from 56° up to 45° down
_CANDIDATES = 5
_LEAST_SKYLINE_PX = 40
_FLAT_RAD = math.radians(0.05)
_RING_M = 200.0
_HAZY_SIGHT_M = 12_000.0
_SAME_LOOK_DEG = 15.0
_WORTH_A_LOOK = 0.2
_RIVALS = 12
_CLEAR = 0.9999
"""With this confidence, no other lens, position or side up is searched in full. It is so high
because from a wrong position, where the right fit is absent, a chance one can stand out."""


class NoMatch(UprightError):
    """The land offers nothing to match, which more of the elevation model might change."""


@dataclass(frozen=True)
class Solver:
    ground: Ground
    weights: EdgeWeights
    hints: Hints = NO_HINTS
    progress: Progress = lambda _: None
    cancelled: CancelCheck | None = None

    def photo(self, pixels: np.ndarray, surface: Surface = Surface.PLANE) -> Answer:
        """`pixels` are 8-bit RGB, upright, of any size."""
        zooms, horizon = self.hints.zooms(surface), self._horizon()
        likely_deg = self.hints.fov_deg or self.hints.likely_fov_deg
        evidence = _with_skyline(EdgePoints.of_photo(pixels, self.weights, surface, likely_deg))
        search = Search(evidence, self.ground, Priors(self.hints, surface), self.cancelled)
        lenses = [each for each in (self.hints.likely_zooms(surface), zooms) if each]
        stages = (lens_slides(evidence, each, horizon) for each in lenses)
        return _answer(search, self._believe(search, horizon, stages), np.eye(3))

    def panorama(self, pixels: np.ndarray, crop: Crop = WHOLE, near: Tilt | None = None) -> Answer:
        """Edges are judged with the sky on top, so a rough look first finds which way is up.

        With a tilt that it is `near`, the search is brief, as it will often be in vain.
        """
        horizon, looks, ups = self._horizon(), [], even_ups()
        if near:
            ups = np.array([near.vector, ups[0]][: 1 + (near.angle_to(LEVEL) > _SAME_LOOK_DEG)])
        for up in ups:
            frame = Tilt.from_vector(up).matrix
            search = self._levelled(pixels, crop, frame, PANORAMA_PX // 2)
            fits = search.everywhere(AS_STATED, horizon, panorama_slides(search.evidence))
            looks += [replace(fit, matrix=fit.matrix @ frame) for fit in fits]
            if (belief := _belief(search, looks)).confidence > _CLEAR:
                break
        if near and belief.confidence < _WORTH_A_LOOK:
            raise NoMatch(
                "Little of the skyline matches: it may be hidden, or the position may be wrong."
            )
        frame = Tilt.from_vector(belief.best.matrix[2]).matrix if looks else np.eye(3)
        search = self._levelled(pixels, crop, frame, PANORAMA_PX)
        stages = [panorama_slides(_with_skyline(search.evidence))]
        return _answer(search, self._believe(search, horizon, stages), frame)

    def _levelled(self, pixels: np.ndarray, crop: Crop, frame: np.ndarray, width: int) -> Search:
        scale = width * crop.width / pixels.shape[1]
        if scale < 1:
            size = [max(1, round(side * scale)) for side in pixels.shape[1::-1]]
            pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
        band = Equirect(width, round(width / 2 * _BAND.height), _BAND)
        valid = None
        if crop != WHOLE:
            ones = np.ones(pixels.shape[:2], np.uint8)
            valid = resample(ones, frame.T, band, crop=crop, interpolation="nearest")
        edges = find_edges(resample(pixels, frame.T, band, crop=crop), valid)
        evidence = EdgePoints.of_edges(edges, band, self.weights, Surface.SPHERE)
        return Search(evidence, self.ground, Priors(NO_HINTS, Surface.SPHERE), self.cancelled)

    def _horizon(self) -> Horizon:
        horizon, where = self.ground.horizon(), self.ground.position
        skyline = horizon.skyline_rad[np.isfinite(horizon.skyline_rad)]
        if not len(skyline):
            raise NoMatch(f"The elevation model ends within 300 m of {where}.")
        if skyline.std() < _FLAT_RAD:
            raise NoMatch(f"The land around {where} is flat: there is no skyline to match.")
        return horizon

    def _believe(self, search: Search, horizon: Horizon, stages: Iterable[list[Slide]]) -> Belief:
        """Looks further, through each stage's lenses and then from elsewhere, until it is clear."""
        self.progress(0.1)
        views = {AS_STATED: horizon} | {
            eye: self.ground.horizon(eye) for eye in self._raised_eyes()
        }
        found, tried, followed = [], [], 1
        for slides in stages:
            tried.append(slides)
            for eye, seen in views.items():
                found += search.everywhere(eye, seen, slides)
            if _belief(search, found).confidence > _CLEAR:
                break
        else:
            hazy = self.ground.horizon(sight_m=_HAZY_SIGHT_M)
            found += search.everywhere(AS_STATED, hazy, tried[0])
            for number, eye in enumerate(self._ring_eyes()):
                self.progress(0.25 + 0.1 * number)
                found += search.everywhere(eye, self.ground.horizon(eye), tried[0])
            followed = 3
        self.progress(0.7)
        belief = _belief(search, found)
        if not (rivals := belief.fits):
            raise NoMatch("Nothing in the picture matches the terrain's skyline.")
        places = [fit for rival in rivals[:followed] for fit in search.nearby(rival)]
        self.progress(1.0)
        return replace(belief, fits=[*places, *rivals[followed:]])

    def _raised_eyes(self) -> list[Eye]:
        """A drone, a tower or a cable car. Smaller differences are the error of the altitude."""
        above_m = (self.hints.altitude_m or -math.inf) - self.ground.height_m(0, 0)
        return [Eye(above_ground_m=above_m)] if 50 < above_m < 15_000 else []

    def _ring_eyes(self) -> list[Eye]:
        side = _RING_M / math.sqrt(2)
        eyes = [Eye(east, north) for east in (-side, side) for north in (-side, side)]
        return [eye for eye in eyes if math.isfinite(self.ground.height_m(eye.east_m, eye.north_m))]


def _belief(search: Search, fits: list[Fit]) -> Belief:
    rivals = search.distinct(fits, RIVAL_DEG, _RIVALS)
    usual_score = float(np.median([fit.score for fit in rivals[1:]] or 0))
    return Belief(rivals, search.priors, search.evidence, usual_score)


def _answer(search: Search, belief: Belief, frame: np.ndarray) -> Answer:
    best, *others = search.distinct(belief.fits, RIVAL_DEG, _CANDIDATES)
    candidates = tuple(
        Candidate(
            replace(fit, matrix=fit.matrix @ frame).orientation(search.evidence),
            math.exp(log_odds(rank, search.priors) - log_odds(best, search.priors)),
        )
        for fit, rank in zip([search.polished(best), *others], [best, *others], strict=True)
    )
    found, cue = candidates[0].orientation, None
    if found.hfov_deg is None and not belief.doubts:
        turn = heading_matrix(found.heading_deg)[:2, :2]
        cue = Skyline(found.tilt.vector, turn.T @ belief.tilt_covariance @ turn, found.heading_deg)
    return Answer(candidates, belief.confidence, belief.doubts, (), belief.uncertainty_deg, cue)


def _with_skyline(evidence: EdgePoints) -> EdgePoints:
    if evidence.skyline_px < _LEAST_SKYLINE_PX:
        raise UprightError("No skyline is visible in the picture.")
    return evidence
