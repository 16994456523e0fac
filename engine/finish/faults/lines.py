"""Steps in the horizon and in other long lines."""

from __future__ import annotations

import math

import cv2
import numpy as np

from upright360.engine.finish.faults.fault import Fault, FaultKind
from upright360.engine.finish.faults.jogs import centred, find_jogs, patches
from upright360.engine.finish.faults.judge import log_odds
from upright360.engine.sphere.projection import Equirect
from upright360.engine.sphere.tilt import Tilt

MOST_LATITUDE_DEG = 72
_LEAST_SCORE = 9.9
_SAME_PLACE_DEG = 5.0
_MARGIN_PX = 64  # repeated from the other side of the ±180° edge
_SECOND_LOOKS = 24


def line_faults(grey: np.ndarray, grid: Equirect) -> list[Fault]:
    """`grey` is 8-bit and lies on `grid`."""
    faults: list[Fault] = []
    for score, fault in sorted(suspects(grey, grid), key=lambda pair: -pair[0]):
        nearness = max((np.dot(fault.direction, other.direction) for other in faults), default=0)
        if score > _LEAST_SCORE and nearness < math.cos(math.radians(_SAME_PLACE_DEG)):
            faults.append(fault)
    return faults


def suspects(grey: np.ndarray, grid: Equirect) -> list[tuple[float, Fault]]:
    """The likeliest few, with their scores. Half the size shows the large and the blurred."""
    half = Equirect(grid.width // 2, grid.height // 2, grid.crop)
    small = cv2.resize(grey, (half.width, half.height), interpolation=cv2.INTER_AREA)
    coarse = _suspects(small, half, 40)
    return _suspects(grey, grid, 160) + [pair for pair in coarse if pair[1].size > 0.55]


def _suspects(grey: np.ndarray, grid: Equirect, most: int) -> list[tuple[float, Fault]]:
    heights = grid.row_terms(np.arange(grid.height))[1]
    rows = np.flatnonzero(np.abs(heights) < math.sin(math.radians(MOST_LATITUDE_DEG)))
    if min(len(rows), grid.width) < _MARGIN_PX // 2:
        return []
    margin = _MARGIN_PX if math.isclose(grid.crop.width, 1) else 0
    upright = cv2.copyMakeBorder(
        grey[rows[0] : rows[-1] + 1], 0, 0, margin, margin, cv2.BORDER_WRAP
    )
    images = upright, cv2.transpose(upright)
    found = [find_jogs(image, most) for image in images]
    least_merit = np.sort(np.concatenate(found)["merit"])[-most:][:1].sum()
    scored = []
    for image, jogs in zip(images, found, strict=True):
        jogs = jogs[jogs["merit"] >= least_merit]
        for jog, score in zip(*_best(image, jogs), strict=True):
            row, column, slope, step, *_ = jog.tolist()
            # The middle, a point further along, and the other side of the step.
            points = np.array([[column, column + slope, column + step], [row, row + 1, row]])
            x, y = points if image is upright else points[::-1]
            middle, further, aside = grid.directions(x - margin, y + rows[0])
            normal = Tilt.from_vector(np.cross(middle, further))
            size_deg = math.degrees(abs(aside @ normal.vector))
            scored.append(
                (score, Fault(FaultKind.LINE, Tilt.from_vector(middle).up, size_deg, normal.up))
            )
    return scored


def _best(image: np.ndarray, jogs: np.ndarray) -> tuple[np.ndarray, list[float]]:
    shown = patches(image, jogs)
    odds = log_odds(shown)
    best = np.argsort(-odds)[: _SECOND_LOOKS // 2]
    odds[best] = (odds[best] + log_odds(shown[best, ::-1, ::-1])) / 2
    rows, columns, steps = jogs["row"], jogs["column"], jogs["step"]
    down, across = np.abs(rows[best, None] - rows), np.abs(columns[best, None] - columns)
    # A cut breaks every line that crosses it, by the same amount.
    alike = np.abs(steps[best, None] - steps) < 0.35 * np.abs(steps) + 0.2
    on_cut = alike & (across > 1.5) & (down < 6 + 0.7 * across)
    company = np.minimum((on_cut * np.exp(-across / 80)) @ (odds + 1).clip(0, 5), 10)
    # Scenes have steps of their own, but mostly on short, crooked edges.
    length = np.log(np.clip(jogs["length"][best] / 8, 1, 16))
    scores = odds[best] + 0.3 * company + 2 * np.log(jogs["merit"][best]) + length
    return centred(jogs[best], shown[best]), scores.tolist()
