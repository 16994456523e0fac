"""Rotates a picture's layers: each eye, with the care that its kind of pixels needs."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from upright360.engine.errors import CancelCheck, Progress
from upright360.engine.files.metadata.blocks import Notices
from upright360.engine.files.picture import Picture
from upright360.engine.files.storage import Layer, colour_count, has_alpha
from upright360.engine.sphere.coverage import covering
from upright360.engine.sphere.light import draw_keeping_light
from upright360.engine.sphere.projection import Equirect
from upright360.engine.sphere.resample import Interpolation, resample
from upright360.engine.sphere.samples import full_scale, row_bands
from upright360.engine.sphere.shrink import shrink
from upright360.engine.sphere.tilt import Correction


@dataclass(frozen=True)
class Rotation:
    picture: Picture
    correction: Correction
    max_width: int | None = None
    interpolation: Interpolation | None = None
    cancelled: CancelCheck | None = None

    @cached_property
    def _source(self) -> Equirect:
        return Equirect(self.picture.width, self.picture.height, self.picture.crop)

    @cached_property
    def _full(self) -> Equirect:
        """The result before any reduction."""
        if self.correction.is_identity:
            return self._source
        return covering(self._source, self.correction.matrix)

    @property
    def target(self) -> Equirect:
        """The grid of one eye of the result."""
        return _scaled(self._full, min(1, (self.max_width or np.inf) / self._full.width))

    @property
    def changes_pixels(self) -> bool:
        return not self.correction.is_identity or self.target != self._source

    @property
    def moves_stored_pixels(self) -> bool:
        return self.changes_pixels or self.picture.header.orientation != 1

    def layers(self, notices: Notices, progress: Progress | None) -> list[Layer]:
        if not self.changes_pixels:
            return list(self.picture.layers)
        main, *others = self.picture.layers
        straight_alpha = not self.picture.header.storage.premultiplied and _is_see_through(
            main.pixels
        )
        pixels = self.apply(
            _finite(main, notices), straight_alpha, is_light=True, progress=progress
        )
        return [
            Layer(pixels, main.name),
            *(Layer(self.apply(_finite(layer, notices)), layer.name) for layer in others),
        ]

    def apply(
        self,
        pixels: np.ndarray,
        straight_alpha: bool = False,
        *,
        is_light: bool = False,
        interpolation: Interpolation | None = None,
        progress: Progress | None = None,
    ) -> np.ndarray:
        """Rotate any array that is laid out like the picture, at its own resolution."""
        if not self.changes_pixels:
            return pixels
        eyes = self.picture.eyes(pixels)
        source = Equirect(pixels.shape[1], len(eyes[0]), self.picture.crop)
        scale = source.width / self._source.width
        full = source if self._full == self._source else _scaled(self._full, scale)
        target = full if self.target == self._full else _scaled(self.target, scale)
        is_float = pixels.dtype.kind == "f"
        interpolation = interpolation or self.interpolation or ("linear" if is_float else "cubic")
        if pixels.dtype == np.uint32:  # object numbers: a blend of two would name a third
            interpolation, full = "nearest", target
        result = np.empty((target.height * len(eyes), target.width, pixels.shape[2]), pixels.dtype)
        matrix = self.correction.matrix
        for number, (eye, out) in enumerate(zip(eyes, self.picture.eyes(result), strict=True)):

            def draw(eye: np.ndarray, out: np.ndarray = out, number: int = number) -> None:
                if full == target or not self.correction.is_identity:
                    eye = resample(
                        eye,
                        matrix,
                        full,
                        crop=source.crop,
                        interpolation=interpolation,
                        straight_alpha=straight_alpha,
                        out=out if full == target else None,
                        progress=progress and (lambda done: progress((number + done) / len(eyes))),
                        cancelled=self.cancelled,
                    )
                if full != target:
                    wraps = full.crop.width == 1
                    shrink(
                        eye,
                        out,
                        wraps=wraps,
                        straight_alpha=straight_alpha,
                        cancelled=self.cancelled,
                    )

            if is_float and is_light and not straight_alpha:
                draw_keeping_light(draw, eye, source, matrix, out, target, colour_count(pixels))
            else:
                draw(eye)
        return result


def _scaled(grid: Equirect, scale: float) -> Equirect:
    if scale == 1:
        return grid
    return Equirect(
        max(1, round(grid.width * scale)), max(1, round(grid.height * scale)), grid.crop
    )


def _is_see_through(pixels: np.ndarray) -> bool:
    return has_alpha(pixels) and bool(pixels[..., -1].min() != full_scale(pixels.dtype))


def _finite(layer: Layer, notices: Notices) -> np.ndarray:
    """Filters would spread NaN and infinity, so each takes the value of a finite neighbour."""
    pixels = layer.pixels
    if pixels.dtype.kind != "f":
        return pixels
    bands = [rows for rows in row_bands(pixels) if not np.isfinite(pixels[rows]).all()]
    if not bands:
        return pixels
    pixels, count = pixels.copy(), 0
    for rows in bands:
        band = pixels[rows]
        bad = ~np.isfinite(band)
        count += int(bad.any(axis=2).sum())
        finite = np.where(bad, 0, band)
        beside = np.maximum(np.roll(finite, 1, axis=1), np.roll(finite, -1, axis=1))
        # Infinity is a sun that overflowed, or the depth of the sky: it stays the largest.
        band[bad] = np.where(band == np.inf, finite.max(axis=(0, 1)), beside)[bad]
    where = f" of {layer.name!r}" if layer.name else ""
    notices.append(f"NaN or infinity in {count:,} pixels{where} was replaced with finite values.")
    return pixels
