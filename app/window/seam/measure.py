"""How large the step across a seam is, against the steps between the columns beside it."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from upright360.app.window.views.pane import meridian
from upright360.engine.sphere.projection import Crop, Equirect
from upright360.engine.sphere.resample import sample_directions

PLACES = 128
_SAMPLES = 16  # for each place
_OFFSETS_PX = np.array([-4.5, -1.5, 1.5, 4.5])
_VISIBLE_LEVELS = 6.0


@dataclass(frozen=True, eq=False)
class Profile:
    """Mean differences in 8-bit levels, at places from one end of the seam to the other."""

    across: np.ndarray
    beside: np.ndarray

    @property
    def excess(self) -> np.ndarray:
        """What is left of each step after allowing for the picture's own texture.

        It is averaged along the seam, since an edge that only crosses it makes a short spike.
        """
        return np.convolve(self.across - 2 * self.beside, np.array([1, 2, 3, 2, 1]) / 9, "same")

    @property
    def worst(self) -> int:
        return int(self.excess.argmax())

    def shows_at(self, place: int) -> bool:
        return bool(self.excess[place] > _VISIBLE_LEVELS)


def profile(pixels: np.ndarray, crop: Crop, seam: np.ndarray, grid: np.ndarray) -> Profile:
    """Measure along the ±180° edge of one frame, in the pixels of another.

    `seam` and `grid` take each frame's directions to the source's. The values compared are
    those that an export rotated by `grid` holds.
    """
    width = round(pixels.shape[1] / crop.width)
    frame = Equirect(width, width // 2)
    along = meridian(180, PLACES * _SAMPLES)[:, None]
    # Towards the poles the columns narrow, so the offsets are angles rather than columns.
    sideways = np.outer(_OFFSETS_PX * math.tau / width, [1, 0, 0])
    x, y = frame.pixels((along + sideways) @ seam.T @ grid)
    centres = frame.directions(np.rint(x), np.clip(np.rint(y), 0, frame.height - 1)) @ grid.T
    values = sample_directions(pixels, centres, crop=crop, interpolation="cubic")
    steps = np.abs(np.diff(values.astype(np.float32), axis=1)).mean(2)
    left, across, right = steps.reshape(PLACES, _SAMPLES, 3).mean(1).T
    return Profile(across, (left + right) / 2)


def verdict(result: Profile, source: Profile) -> str:
    """`source` is the same line, measured in the source's own pixels."""
    worst = result.worst
    if not result.shows_at(worst):
        return "At the ±180° edge, the step in brightness is like those beside it."
    across, beside = result.across[worst], result.beside[worst]
    step = f"At the ±180° edge, a step of {across:.0f} levels, against {beside:.0f} beside it."
    had_it = source.excess[worst] > result.excess[worst] / 2
    return f"{step} The source {'already had it' if had_it else 'does not have it'}."
