"""Turns a request for a view into pixels, with the resampler that exports use."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
from PySide6.QtGui import QImage

from upright360.app.window.model.preview import Source, Touches
from upright360.engine.sphere.projection import Crop, Equirect, Projection
from upright360.engine.sphere.resample import resample

_QUICK_PIXELS = 700_000


def to_qimage(pixels: np.ndarray) -> QImage:
    """A copy of 8-bit RGB, in the format that Qt paints fastest."""
    height, width = pixels.shape[:2]
    pixels = np.ascontiguousarray(pixels)
    image = QImage(pixels.data, width, height, 3 * width, QImage.Format.Format_RGB888)
    return image.convertToFormat(QImage.Format.Format_RGB32)


def _scaled(target: Projection, factor: float) -> Projection:
    width, height = (max(1, round(size * factor)) for size in (target.width, target.height))
    return replace(target, width=width, height=height)


def _amplified(pixels: np.ndarray) -> np.ndarray:
    """Each pixel's difference from its surroundings, eight times over, on grey."""
    return cv2.addWeighted(pixels, 8, cv2.GaussianBlur(pixels, (0, 0), 3), -8, 128)


@dataclass(frozen=True)
class Shot:
    """Everything that decides a frame's pixels, so equal shots need drawing only once."""

    source: Source
    crop: Crop
    rotation: tuple[float, ...]
    """Row by row, the matrix that takes the target's directions to the source's."""
    target: Projection
    amplify: bool = False
    touches: Touches | None = None

    @property
    def wanted_width(self) -> float:
        """How wide the source must be for one of its pixels to match one of the target's."""
        target = self.target
        if isinstance(target, Equirect):
            return target.width / target.crop.width * self.crop.width - 0.01
        return math.tau * target.focal_px * self.crop.width - 0.01

    def draw(self, sharp: bool) -> QImage:
        matrix, target = np.reshape(self.rotation, (3, 3)), self.target
        source = (self.touches and self.touches.mended) or self.source
        if sharp:
            level = source.level(self.wanted_width)
            # Sampling a finer source at the target's spacing would show jagged edges.
            finer = _scaled(target, 2) if level.shape[1] > 1.2 * self.wanted_width else target
            pixels = resample(level, matrix, finer, crop=self.crop, interpolation="cubic")
            if finer != target:
                size = target.width, target.height
                pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
        else:
            factor = min(1.0, math.sqrt(_QUICK_PIXELS / (target.width * target.height)))
            level = source.level(0.7 * factor * self.wanted_width)
            coarser = _scaled(target, factor)
            pixels = resample(level, matrix, coarser, crop=self.crop, interpolation="linear")
        for decal in self.touches.decals if self.touches else ():
            decal.paint(pixels, replace(target, width=pixels.shape[1], height=len(pixels)), matrix)
        return to_qimage(_amplified(pixels) if self.amplify else pixels)
