"""Exposure brackets: frames of one view, close in time, that must all get the same rotation."""

from __future__ import annotations

import hashlib
import os
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np

from upright360.engine.errors import CancelCheck, UprightError, stop_if
from upright360.engine.files.picture import Kind, Picture
from upright360.engine.files.read import read_header, read_picture, require_panorama
from upright360.engine.files.tags import Tags
from upright360.engine.upright.estimate import ESTIMATE_WIDTH, Estimate, join

if TYPE_CHECKING:
    from upright360.engine.upright.leveller import Leveller

ViewOf = Callable[[Path], np.ndarray]
"""Gives an 8-bit sRGB copy, 256 px wide or more. It may raise `UprightError`."""

_LONGEST_PAUSE_S = 30  # 360° cameras take seconds to stitch each frame
_LEAST_STEP_EV = 0.25
_VIEW_WIDTH = 256
_LEAST_LIKENESS = 0.6
_FRAMES_COMPARED = 4
_FRAMES_JUDGED = 24
_FRAMES_ESTIMATED = 3


@dataclass(frozen=True, slots=True)
class Shot:
    path: Path
    tags: Tags
    size: tuple[int, int]


class _Frame(NamedTuple):
    folder: str
    size: tuple[int, int]
    taken: datetime
    path: Path
    exposure_ev: float
    exposure_s: float

    def follows(self, other: _Frame) -> bool:
        # Noise reduction doubles the time that a long exposure takes.
        longest_s = _LONGEST_PAUSE_S + 2 * max(self.exposure_s, other.exposure_s)
        return (
            (self.folder, self.size) == (other.folder, other.size)
            and (self.taken - other.taken).total_seconds() <= longest_s
            and abs(self.exposure_ev - other.exposure_ev) >= _LEAST_STEP_EV
        )


class ExposureSet:
    """Files that get one rotation. Any thread may ask for its estimate, which is made once."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self.paths = tuple(sorted(paths))
        self._estimate: Estimate | None = None
        self._estimating = threading.Lock()

    @cached_property
    def name(self) -> str:
        """The same for the same set."""
        names = b"/".join(sorted(os.fsencode(path.name) for path in self.paths))
        return hashlib.sha256(names).hexdigest()[:12]

    def estimate(
        self,
        leveller: Leveller,
        kind: Kind | None,
        span_deg: float | None,
        cancelled: CancelCheck | None,
    ) -> Estimate:
        read = partial(read_picture, kind=kind, span_deg=span_deg)
        with self._estimating:
            self._estimate = self._estimate or _estimate(self.paths, leveller, read, cancelled)
            return self._estimate


def brackets_among(shots: Iterable[Shot], view_of: ViewOf) -> list[tuple[Path, ...]]:
    return [frames for run in _runs(shots) for frames in _split_by_view(run, view_of)]


def _runs(shots: Iterable[Shot]) -> list[tuple[Path, ...]]:
    """Runs of frames that follow closely, each exposed unlike the one before. Reads no files."""
    frames = sorted(
        _Frame(str(shot.path.parent), shot.size, tags.taken, shot.path, ev, tags.exposure_s or 0)
        for shot in shots
        if (tags := shot.tags).taken and (ev := tags.exposure_ev) is not None
        if not tags.levelled_here
    )
    runs: list[list[_Frame]] = []
    for frame in frames:
        if not runs or not frame.follows(runs[-1][-1]):
            runs.append([])
        runs[-1].append(frame)
    return [tuple(frame.path for frame in run) for run in runs if len(run) > 1]


def _split_by_view(paths: Sequence[Path], view_of: ViewOf) -> list[tuple[Path, ...]]:
    """The sets of two or more, within a run, that show the same view in the same pose."""
    sets: list[list[Path]] = []
    recent: list[np.ndarray] = []
    for path in paths:
        try:
            grey = _grey(view_of(path))
        except UprightError:
            continue
        verdicts = [_same_view(grey, other) for other in recent]
        # A frame that is all black or white shares nothing to judge by; its tags decide.
        if not recent or (False in verdicts and True not in verdicts):
            sets.append([])
            recent = []
        sets[-1].append(path)
        recent = [*recent, grey][-_FRAMES_COMPARED:]
    return [tuple(frames) for frames in sets if len(frames) > 1]


def _best_exposed(paths: Sequence[Path], view_of: ViewOf) -> list[Path]:
    """The few frames with the most mid-tones, best first."""
    scores = {}
    for path in paths[:: -(-len(paths) // _FRAMES_JUDGED)]:
        with suppress(UprightError):
            scores[path] = float(np.exp(-(((_grey(view_of(path)) - 120) / 70) ** 2)).mean())
    best = sorted(scores, key=lambda path: -scores[path])[:_FRAMES_ESTIMATED]
    return [path for path in best if scores[path] >= 0.8 * scores[best[0]]]


def find_brackets(
    paths: Iterable[Path], cancelled: CancelCheck | None = None
) -> list[tuple[Path, ...]]:
    """Files that cannot be read are in no set."""

    def shots() -> Iterable[Shot]:
        for path in paths:
            stop_if(cancelled)
            with suppress(UprightError):
                header = read_header(path)
                yield Shot(path, header.tags, (header.width, header.height))

    return brackets_among(shots(), _views(read_picture, cancelled))


def _estimate(
    paths: Sequence[Path],
    leveller: Leveller,
    read: Callable[..., Picture],
    cancelled: CancelCheck | None,
) -> Estimate:
    """The best-exposed frames, joined. An export no longer shows the tilt."""
    paths = [path for path in paths if _is_original(path)] or paths
    frames = _best_exposed(paths, _views(read, cancelled)) or paths[:1]
    pictures = (read(path, min_width=ESTIMATE_WIDTH) for path in frames)
    return join([leveller.estimate(picture, cancelled) for picture in pictures])


def best_frames(
    paths: Sequence[Path], kind: Kind | None, span_deg: float | None
) -> dict[Path, Path]:
    """For each file, the best exposed of those that show its view. A set may hold several views."""
    view_of = _views(partial(read_picture, kind=kind, span_deg=span_deg), None)
    best = {path: path for path in paths}
    for frames in _split_by_view(paths, view_of):
        best |= dict.fromkeys(frames, (_best_exposed(frames, view_of) or frames)[0])
    return best


def _is_original(path: Path) -> bool:
    with suppress(UprightError):
        return not read_header(path).tags.levelled_here
    return False


def _views(read: Callable[..., Picture], cancelled: CancelCheck | None) -> ViewOf:
    def view_of(path: Path) -> np.ndarray:
        stop_if(cancelled)
        picture = read(path, min_width=_VIEW_WIDTH)
        require_panorama(picture)
        return picture.display(_VIEW_WIDTH)

    return view_of


def _grey(view: np.ndarray) -> np.ndarray:
    small = cv2.resize(view, (_VIEW_WIDTH, _VIEW_WIDTH // 2), interpolation=cv2.INTER_AREA)
    return small.mean(axis=2, dtype=np.float32)


def _same_view(first: np.ndarray, second: np.ndarray) -> bool | None:
    """Compares fine detail where both are well exposed; None if there is too little of that."""
    usable = (np.minimum(first, second) > 6) & (np.maximum(first, second) < 245)
    usable = cv2.erode(usable.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
    usable[-len(usable) // 5 :] = False  # the tripod, or the car, is the same in every view
    if usable.mean() < 0.02:
        return None
    # Exposure scales the values, so the detail of their logarithm stays. The limit keeps one
    # strong edge, such as the horizon, from outweighing everything else.
    a, b = (cv2.Laplacian(np.log(grey + 4), -1)[usable].clip(-0.3, 0.3) for grey in (first, second))
    return bool(a @ b > _LEAST_LIKENESS * np.linalg.norm(a) * np.linalg.norm(b))
