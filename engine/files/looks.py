"""What a glance at the pixels says about their layout."""

from __future__ import annotations

from functools import cached_property

import cv2
import numpy as np

from upright360.engine.files.display import glance
from upright360.engine.files.picture import Header

_GLANCE_WIDTH = 128
_DARK = 40  # the corners around a fisheye's disc, with flare and noise, stay below this
_SAME_VIEW = 0.65  # the correlation of the detail in two views of one thing
_PARALLAX = range(-3, 4)  # in pixels of a glance


class Looks:
    def __init__(self, header: Header, pixels: np.ndarray) -> None:
        self._header, self._pixels = header, pixels

    def _grey(self, part: np.ndarray) -> np.ndarray:
        header = self._header
        small = glance(part, header.metadata, header.storage.premultiplied, _GLANCE_WIDTH)
        return small.mean(axis=2, dtype=np.float32)

    @cached_property
    def _whole(self) -> np.ndarray:
        return self._grey(self._pixels)

    @property
    def is_dual_fisheye(self) -> bool:
        return _shows_two_discs(self._whole) or _shows_two_discs(self._whole.T)

    def halves_match(self, across: int, down: int) -> bool:
        height, width = len(self._whole) // down, self._whole.shape[1] // across
        if min(height, width) < 4:
            return False
        first, second = map(_detail, (self._whole[:height, :width], self._whole[-height:, -width:]))
        return any(_correlation(first, np.roll(second, n, 1)) > _SAME_VIEW for n in _PARALLAX)

    @cached_property
    def edges_join(self) -> bool:
        """The edges differ as neighbouring columns do, or only by a step in exposure."""
        width = self._pixels.shape[1]
        if width < 16:
            return False
        reach = max(1, width // 500)
        others = [width * eighth // 8 for eighth in range(1, 8)]
        columns = self._grey(self._pixels[:, [0, -1, reach, -1 - reach, *others]])
        columns = cv2.blur(columns, (1, max(1, len(columns) // 64)))
        first, last, second, next_to_last, *strangers = columns.T
        step = np.abs(first - last).mean()
        near = (np.abs(first - second).mean() + np.abs(last - next_to_last).mean()) / 2
        far = np.mean([np.abs(first - column).mean() for column in strangers])
        if step <= max(2 * near + 0.5, 0.35 * far) and step <= 0.7 * far + 0.5:
            return True
        first, last, _, _, *strangers = _detail(columns.T, rows=1)
        alike = _correlation(first, last)
        return alike > max(_SAME_VIEW, 0.3 + max(_correlation(first, one) for one in strangers))

    @cached_property
    def poles(self) -> list[bool]:
        """Whether the rows close to a point at the top, and at the bottom. Black is padding."""
        height, width = self._pixels.shape[:2]
        inward = [height * percent // 100 for percent in (0, 4, 8)]
        rows = self._pixels[[*inward, *(-1 - row for row in inward)], :: max(1, width // 128)]
        rows = self._grey(rows.swapaxes(0, 1)).T
        # Differences over a sixteenth of a turn, which a step at the edge does not reach.
        step = max(1, rows.shape[1] // 16)
        spreads = np.abs(rows[:, step:] - rows[:, :-step]).sum(axis=1) / rows.shape[1]
        ends = zip(spreads.reshape(2, 3), np.median(rows[::3], axis=1), strict=True)
        return [bool(end[0] + 0.2 < 0.4 * end[1:].min() and grey > 8) for end, grey in ends]


def _detail(grey: np.ndarray, rows: int = 3) -> np.ndarray:
    """What changes along the rows. Sky above ground is the same in any two halves."""
    detail = cv2.blur(grey, (3, rows)) - cv2.blur(grey, (11, rows))
    return np.sign(detail) * np.sqrt(np.abs(detail))  # or one bright window would decide


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    power = (first**2).mean() / 2 + (second**2).mean() / 2 + 0.1  # over a blank picture's noise
    return float((first * second).mean() / power)


def _shows_two_discs(grey: np.ndarray) -> bool:
    """Black outside two discs, and lit inside them at the very same heights.

    A night sky or a black polar band is dark right across, so it fails the second test.
    """
    height, width = grey.shape
    if not 1.7 < width / height < 2.1 or width < 32:
        return False
    radius = width / 4
    x = (np.arange(width) + 0.5) % (2 * radius) / radius - 1
    # In 16:9 frames the discs are at the top or in the middle.
    for middle in {radius, height / 2}:
        y = (np.arange(height)[:, None] + 0.5 - middle) / radius
        distance = np.hypot(x, y)
        outside = np.sort(grey[distance > 1.15])
        floor = outside[int(0.95 * len(outside))]
        inside = (distance < 0.92) & (np.abs(y) > 0.6)
        halves = np.arange(width) < width / 2
        lobes = [
            grey[inside & (y * side > 0) & (halves == left)] for side in (1, -1) for left in (0, 1)
        ]
        if floor < _DARK and sum((lobe > floor + 8).mean() > 0.8 for lobe in lobes) >= 2:
            return True
    return False
