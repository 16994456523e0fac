"""Training examples for the judge: jogs in pictures that were cut and joined again badly."""

from __future__ import annotations

import cv2
import numpy as np

from upright360.engine.finish.faults.jogs import find_jogs, patches
from upright360.engine.sphere.projection import Equirect
from upright360.engine.sphere.resample import resample
from upright360.engine.sphere.tilt import Tilt, heading_matrix

_STRIP = 176  # rows, with one cut across them
_JOGS = 160


def examples(grey: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Patches from one damaged copy of a whole sphere, and whether each shows a cut."""
    scale = min(rng.uniform(1500, 2600) / grey.shape[1], rng.uniform(1, 1.3))
    lean = Tilt.from_angles(*rng.normal(0, 6, 2)).matrix @ heading_matrix(rng.uniform(0, 360))
    grey = resample(grey, lean, Equirect(2 * (height := round(len(grey) * scale)), height))
    grey = grey[len(grey) // 10 + rng.integers(32) : -len(grey) // 10]
    grey = grey.T if rng.random() < 0.65 else grey
    grey = np.ascontiguousarray(grey[:: rng.choice([-1, 1])][rng.integers(_STRIP // 2) :])
    strips = [_cut(grey, top, rng) for top in range(0, len(grey) - _STRIP + 1, _STRIP)]
    damaged, cuts, slips = (np.stack(part) for part in zip(*strips, strict=True))
    damaged = damaged.reshape(-1, grey.shape[1])
    if rng.random() < 0.6:
        options = cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(70, 98))
        saved = cv2.imencode(".jpg", damaged, options)[1]
        damaged = np.asarray(cv2.imdecode(saved, cv2.IMREAD_GRAYSCALE))
    jogs = find_jogs(damaged, _JOGS)
    strip, row = np.divmod(np.clip(jogs["row"], 0, len(damaged) - 1), _STRIP)
    at = strip.astype(int), np.clip(jogs["column"], 0, grey.shape[1] - 1).astype(int)
    away, slip = np.abs(row - cuts[at]), slips[at]
    is_fault = (away < 7) & (np.abs(slip) > 1.2) & (slip * jogs["step"] > 0)
    is_clear = is_fault | (away > 14) | (np.abs(slip) < 0.3)
    return patches(damaged, jogs[is_clear]), is_fault[is_clear]


def _cut(
    grey: np.ndarray, top: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A strip, the row of the cut in each column, and how far the lower side slipped there.

    The whole strip is resampled alike, so softness does not give the cut away.
    """
    width = grey.shape[1]

    def wander(length_px: float) -> np.ndarray:
        knots = rng.uniform(-1, 1, (1, int(width / length_px) + 2)).astype(np.float32)
        return cv2.resize(knots, (width, 1), interpolation=cv2.INTER_LINEAR)[0]

    cut = _STRIP / 2 + wander(90) * rng.choice([0, 8, 30, 36]) + wander(12) * rng.choice([0, 0, 3])
    size = rng.uniform(1.4, 2.4) if rng.random() < 0.45 else 2.4 * 4.4 ** rng.random()
    slip = size * np.clip(wander(rng.choice([60, 150, 400]) * max(size / 3, 1)) * 5, -1, 1)
    gap = np.gradient(cut) * slip + wander(100) * rng.choice([0, 0.5]) * size
    x, y = np.arange(width, dtype=np.float32), np.arange(_STRIP, dtype=np.float32)[:, None]
    # Nothing slips at the strip's rims, which must meet their neighbours.
    hold = np.sin(np.pi * (y + 0.5) / _STRIP) ** 2
    drift_x, drift_y = wander(50) * 0.5, wander(50) * 0.5
    sides = [
        cv2.remap(
            grey,
            (x + hold * (drift_x + side * slip)).astype(np.float32),
            (y + top + hold * (drift_y + side * gap)).astype(np.float32),
            cv2.INTER_CUBIC,
            borderMode=cv2.BORDER_REFLECT,
        )
        * (1 + hold * side * rng.choice([0, 0, 0, rng.normal(0, 0.03)]))
        for side in (0.5, -0.5)
    ]
    blend_px = rng.choice([1, rng.uniform(1, 6), rng.uniform(3, 10)])
    lower = np.clip(0.5 + (y - cut) / blend_px, 0, 1)
    return cv2.convertScaleAbs(sides[0] + (sides[1] - sides[0]) * lower), cut, slip
