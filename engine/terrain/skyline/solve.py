"""Decides how far to search, which fit to believe, and whether to doubt it."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from upright360.engine.errors import CancelCheck, Progress, UprightError
from upright360.engine.sphere.projection import WHOLE, Crop, Equirect
from upright360.engine.sphere.resample import resample
from upright360.engine.sphere.tilt import Tilt
from upright360.engine.terrain.answer import Answer, Candidate
from upright360.engine.terrain.ground import Ground, Horizon
from upright360.engine.terrain.orientation import AS_STATED, MAX_FOV_DEG, MIN_FOV_DEG, Eye
from upright360.engine.terrain.skyline.coarse import Sweep, even_ups, panorama_sweeps, photo_sweeps
from upright360.engine.terrain.skyline.edges import find_edges
from upright360.engine.terrain.skyline.evidence import EdgePoints
from upright360.engine.terrain.skyline.fit import Fit, zoom_of
from upright360.engine.terrain.skyline.search import RIVAL_DEG, Search, distinct
from upright360.engine.terrain.skyline.weights import EdgeWeights

PANORAMA_PX = 2048
_BAND = Crop(0, 0.1875, 1, 0.5625)  # from 56° up to 45° down
_CANDIDATES = 5
_LEAST_SKYLINE_PX = 40
_FLAT_RAD = math.radians(0.05)
_RING_M = 200.0
_EDGE_OF_SEARCH_M = 300.0
_CLEAR = 0.27
"""With this confidence at the stated position, no other position is searched in full."""
_SURE = 0.2
_GOOD_SCORE = 0.36
_WORTH_MOVING = 1.25
"""Errors of the elevation model alone can make a wrong position score a fifth better."""
_HINT_BONUS = 1.1


@dataclass(frozen=True)
class Hints:
    """Only `fov_deg` binds. The rest come from tags, which cropping or a magnet can make wrong."""

    fov_deg: float | None = None
    likely_fov_deg: float | None = None
    compass_deg: float | None = None
    altitude_m: float | None = None

    def zooms(self) -> tuple[float, float]:
        if self.fov_deg is None:
            return zoom_of(MAX_FOV_DEG), zoom_of(MIN_FOV_DEG)
        if not MIN_FOV_DEG <= self.fov_deg <= MAX_FOV_DEG:
            raise UprightError(
                f"A field of view lies between {MIN_FOV_DEG:g}° and {MAX_FOV_DEG:g}°, "
                f"not at {self.fov_deg:g}°."
            )
        return zoom_of(self.fov_deg), zoom_of(self.fov_deg)

    def agrees_with_lens(self, fit: Fit) -> bool:
        likely = self.fov_deg or self.likely_fov_deg
        return likely is not None and abs(fit.zoom / zoom_of(likely) - 1) < 0.08

    def prior(self, fit: Fit) -> float:
        # A long lens has so many places to look that one of them often matches by chance.
        lens = _HINT_BONUS if self.agrees_with_lens(fit) else min(1, (10 / fit.zoom) ** 0.15)
        if self.compass_deg is None:
            return lens
        off_deg = math.remainder(fit.orientation(False).heading_deg - self.compass_deg, 360)
        return lens * (_HINT_BONUS if abs(off_deg) < 20 else 1)


NO_HINTS = Hints()


@dataclass(frozen=True)
class Solver:
    ground: Ground
    weights: EdgeWeights
    hints: Hints = NO_HINTS
    progress: Progress = lambda _: None
    cancelled: CancelCheck | None = None

    def photo(self, pixels: np.ndarray) -> Answer:
        """`pixels` are 8-bit RGB, upright, of any size."""
        zooms, horizon = self.hints.zooms(), self._horizon()
        evidence = _with_skyline(EdgePoints.of_photo(pixels, self.weights))
        search = Search(evidence, self.ground, zooms, self.cancelled)
        return self._solve(search, horizon, photo_sweeps(evidence, zooms, horizon), np.eye(3))

    def panorama(self, pixels: np.ndarray, crop: Crop = WHOLE) -> Answer:
        """Edges are judged with the sky on top, so a rough look first finds which way is up."""
        horizon, looks = self._horizon(), []
        for up in even_ups():
            frame = Tilt.from_vector(up).matrix
            search = self._levelled(pixels, crop, frame, PANORAMA_PX // 2)
            fits = search.everywhere(AS_STATED, horizon, panorama_sweeps(search.evidence))
            looks += [replace(fit, matrix=fit.matrix @ frame) for fit in fits]
            if _is_clear(distinct(looks, RIVAL_DEG, 2)):
                break
        frame = Tilt.from_vector(distinct(looks, 0, 1)[0].matrix[2]).matrix if looks else np.eye(3)
        search = self._levelled(pixels, crop, frame, PANORAMA_PX)
        _with_skyline(search.evidence)
        solver = replace(self, hints=Hints(altitude_m=self.hints.altitude_m))
        return solver._solve(search, horizon, panorama_sweeps(search.evidence), frame)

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
        evidence = EdgePoints.of_edges(edges, band, self.weights)
        return Search(evidence, self.ground, (1.0, 1.0), self.cancelled)

    def _horizon(self) -> Horizon:
        horizon, where = self.ground.horizon(), self.ground.position
        skyline = horizon.skyline_rad[np.isfinite(horizon.skyline_rad)]
        if not len(skyline):
            raise UprightError(f"The elevation model ends within 300 m of {where}.")
        if skyline.std() < _FLAT_RAD:
            raise UprightError(f"The land around {where} is flat: there is no skyline to match.")
        return horizon

    def _solve(
        self, search: Search, horizon: Horizon, sweeps: list[Sweep], frame: np.ndarray
    ) -> Answer:
        self.progress(0.1)
        found = search.everywhere(AS_STATED, horizon, sweeps)
        for eye in self._raised_eyes():
            found += search.everywhere(eye, self.ground.horizon(eye), sweeps)
        fits, followed = self._ranked(found), 1
        if not _is_clear(fits):
            for number, eye in enumerate(self._ring_eyes()):
                self.progress(0.25 + 0.1 * number)
                found += search.everywhere(eye, self.ground.horizon(eye), sweeps)
            fits, followed = self._ranked(found), 3
        self.progress(0.7)
        fits = self._ranked([*(_placed(search, fit) for fit in fits[:followed]), *fits[followed:]])
        if not fits:
            raise UprightError("Nothing in the picture matches the terrain's skyline.")
        confidence = _lead([self._merit(fit) for fit in fits])
        doubts = _doubts(fits[0], confidence)
        fits[0] = search.polished(fits[0])
        self.progress(1.0)
        candidates = tuple(
            Candidate(
                replace(fit, matrix=fit.matrix @ frame).orientation(search.evidence.is_photo),
                self._merit(fit),
            )
            for fit in fits
        )
        return Answer(candidates, confidence, doubts)

    def _merit(self, fit: Fit) -> float:
        return fit.score * self.hints.prior(fit)

    def _ranked(self, fits: list[Fit]) -> list[Fit]:
        return distinct(fits, RIVAL_DEG, _CANDIDATES, self._merit)

    def _raised_eyes(self) -> list[Eye]:
        """A drone, a tower or a cable car. Smaller differences are the error of the altitude."""
        above_m = (self.hints.altitude_m or -math.inf) - self.ground.height_m(0, 0)
        return [Eye(above_ground_m=above_m)] if 50 < above_m < 15_000 else []

    def _ring_eyes(self) -> list[Eye]:
        side = _RING_M / math.sqrt(2)
        eyes = [Eye(east, north) for east in (-side, side) for north in (-side, side)]
        return [eye for eye in eyes if math.isfinite(self.ground.height_m(eye.east_m, eye.north_m))]


def _placed(search: Search, fit: Fit) -> Fit:
    """The fit from the stated position, unless another one nearby explains much more."""
    around = search.nearby(fit)
    best = max(around, key=lambda f: f.score * (1 - (f.eye.shift_m / 1500) ** 2))
    stated = [f for f in around if not f.eye.shift_m and f.score * _WORTH_MOVING >= best.score]
    # Even where the stated position is kept: a gain that the edge cut short can be of any size.
    peaks_at_edge = best.eye.shift_m >= _EDGE_OF_SEARCH_M
    return replace(max(stated, key=lambda f: f.score, default=best), peaks_at_edge=peaks_at_edge)


def _with_skyline(evidence: EdgePoints) -> EdgePoints:
    if evidence.skyline_px < _LEAST_SKYLINE_PX:
        raise UprightError("No skyline is visible in the picture.")
    return evidence


def _lead(scores: list[float]) -> float:
    if len(scores) < 2 or scores[0] <= 0:
        return 0.0
    return min(max(1 - scores[1] / scores[0], 0.0), 1.0)


def _is_clear(fits: list[Fit]) -> bool:
    lead = _lead([fit.score for fit in fits])
    return lead > _CLEAR and _matches_enough(fits[0], lead)


def _matches_enough(best: Fit, lead: float) -> bool:
    """Half as much will do where nothing else comes near, as in a partly hidden panorama."""
    return best.score > _GOOD_SCORE * (0.5 if lead > 0.5 else 1)


def _doubts(best: Fit, confidence: float) -> tuple[str, ...]:
    if not _matches_enough(best, confidence):
        return ("Little of the skyline matches: it may be hidden, or the position may be wrong.",)
    if confidence < _SURE:
        return ("Another direction fits almost as well; check the position, and the overlay.",)
    if best.peaks_at_edge:
        return ("The position may be off by 300 m or more; check it.",)
    return ()
