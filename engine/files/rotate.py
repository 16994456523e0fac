"""Rotates a picture's layers: each eye, with the care that its kind of pixels needs."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from upright360.engine.errors import CancelCheck, Progress
from upright360.engine.files.metadata.blocks import Notices
from upright360.engine.files.picture import Kind, Picture
from upright360.engine.files.storage import Layer, colour_count, has_alpha
from upright360.engine.sphere.coverage import STEEPEST_DEG, covering
from upright360.engine.sphere.light import draw_keeping_light
from upright360.engine.sphere.projection import Cylinder, Equirect, Panoramic, Perspective
from upright360.engine.sphere.resample import Interpolation, resample
from upright360.engine.sphere.samples import full_scale, row_bands
from upright360.engine.sphere.shrink import shrink
from upright360.engine.sphere.tilt import Correction

Grid = TypeVar("Grid", bound=Equirect | Cylinder | Perspective)


@dataclass(frozen=True)
class Rotation:
    picture: Picture
    correction: Correction
    max_width: int | None = None
    interpolation: Interpolation | None = None
    cancelled: CancelCheck | None = None
    onto: Panoramic | None = None
    """The grid to draw, in place of the smallest that holds the whole result."""

    @property
    def _source(self) -> Panoramic:
        return self.picture.grid

    @cached_property
    def _full(self) -> Panoramic:
        """The result before any reduction."""
        source = self._source
        if self.onto:
            return self.onto
        # VR180 players take each half of the file for a hemisphere, so it cannot grow.
        if not self._redraws or self.picture.kind is Kind.VR180:
            return source
        return covering(source, self.correction.matrix)

    @property
    def _redraws(self) -> bool:
        moves = not self.correction.is_identity or self.onto not in (None, self._source)
        return moves or self.picture.crop.passes_a_pole

    @property
    def target(self) -> Panoramic:
        """The grid of one eye of the result."""
        most = (self.max_width or 0) // self.picture.kind.eyes[0] or np.inf
        return scaled(self._full, min(1, most / self._full.width))

    @property
    def file_size(self) -> tuple[int, int]:
        return self.picture.file_size(self.target)

    @property
    def changes_pixels(self) -> bool:
        return self._redraws or self.target != self._source

    @property
    def moves_stored_pixels(self) -> bool:
        return self.changes_pixels or self.picture.header.orientation != 1

    def layers(self, notices: Notices, progress: Progress | None) -> list[Layer]:
        if not self.changes_pixels:
            return list(self.picture.layers)
        notices += self._losses()
        main, *others = self.picture.layers
        straight_alpha = not self.picture.header.storage.premultiplied and _is_see_through(
            main.pixels
        )

        def usable(layer: Layer) -> np.ndarray:
            return layer.pixels if self.interpolation == "nearest" else _finite(layer, notices)

        pixels = self.apply(usable(main), straight_alpha, is_light=True, progress=progress)
        return [
            Layer(pixels, main.name),
            *(Layer(self.apply(usable(layer)), layer.name) for layer in others),
        ]

    def interpolation_for(self, pixels: np.ndarray, asked: Interpolation | None) -> Interpolation:
        if pixels.dtype == np.uint32:  # object numbers: a blend of two would name a third
            return "nearest"
        return asked or self.interpolation or ("linear" if pixels.dtype.kind == "f" else "cubic")

    def _losses(self) -> Notices:
        kind, crop = self.picture.kind, self._full.crop
        if kind is Kind.VR180 and self._redraws:
            return ["Each eye stays 180° wide, so what turned beyond that was cut off."]
        steepest_deg = max(0.5 - crop.top, crop.top + crop.height - 0.5) * 180
        if kind is Kind.CYLINDER and self._redraws and steepest_deg >= STEEPEST_DEG:
            return [
                f"A cylinder has no poles, so this one ends {steepest_deg:.0f}° from the horizon."
            ]
        return []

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
        source = replace(self._source, width=eyes[0].shape[1], height=len(eyes[0]))
        scale = source.width / self._source.width
        full = source if self._full == self._source else scaled(self._full, scale)
        target = full if self.target == self._full else scaled(self.target, scale)
        interpolation = self.interpolation_for(pixels, interpolation)
        if interpolation == "nearest":  # every value stays one of the source's
            full, is_light = target, False
        result = np.empty((*self.picture.file_size(target)[::-1], pixels.shape[2]), pixels.dtype)
        matrix = self.correction.matrix
        # Light that is cut off is gone.
        cuts = bool(self._losses() or self.onto) or source.crop.passes_a_pole
        for number, (eye, out) in enumerate(zip(eyes, self.picture.eyes(result), strict=True)):

            def draw(eye: np.ndarray, out: np.ndarray = out, number: int = number) -> None:
                if full == target or self._redraws:
                    eye = resample(
                        eye,
                        matrix,
                        full,
                        crop=source.crop,
                        projection=type(source),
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

            if pixels.dtype.kind == "f" and is_light and not (straight_alpha or cuts):
                draw_keeping_light(draw, eye, source, matrix, out, target, colour_count(pixels))
            else:
                draw(eye)
        return result


def scaled(grid: Grid, scale: float) -> Grid:
    if scale == 1:
        return grid
    width, height = (max(1, round(side * scale)) for side in (grid.width, grid.height))
    return replace(grid, width=width, height=height)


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
