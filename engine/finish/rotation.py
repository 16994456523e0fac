"""The rotation of an export, with its finishing painted on, as a panorama or as a flat view."""

from __future__ import annotations

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from upright360.engine.errors import CancelCheck, Progress
from upright360.engine.files.metadata.blocks import Notices
from upright360.engine.files.options import ExportOptions
from upright360.engine.files.rotate import Rotation, scaled
from upright360.engine.files.storage import Layer
from upright360.engine.finish.finisher import Finisher, pixels_per_radian
from upright360.engine.finish.view import View
from upright360.engine.sphere.projection import Perspective, Projection
from upright360.engine.sphere.resample import Interpolation, resample
from upright360.engine.sphere.shrink import shrink


@dataclass(frozen=True, kw_only=True)
class Finished(Rotation):
    """`plain` draws the picture. So what no decal covers is exactly a plain export."""

    plain: Rotation
    finisher: Finisher

    @classmethod
    def of(
        cls,
        finisher: Finisher,
        options: ExportOptions,
        view: View | None = None,
        cancelled: CancelCheck | None = None,
    ) -> Finished:
        picture, correction = finisher.mended, finisher.correction
        how = picture, correction, options.width, options.interpolation, cancelled
        if view:
            view = view.in_export(correction)
            return Flattened(*how, plain=Rotation(*how), finisher=finisher, view=view)
        return cls(*how, plain=Rotation(*how), finisher=finisher)

    @property
    def changes_pixels(self) -> bool:
        finisher = self.finisher
        has_decals = bool(finisher.finishing.has_patch or finisher.finishing.retouches)
        return self.plain.changes_pixels or has_decals or finisher.mended is not finisher.picture

    def layers(self, notices: Notices, progress: Progress | None) -> list[Layer]:
        if self.finisher.finishing.mend_seam and not math.isclose(self.picture.crop.width, 1):
            notices.append("It does not go all the way round, so it has no seam to mend.")
        return super().layers(notices, progress)

    def apply(
        self,
        pixels: np.ndarray,
        straight_alpha: bool = False,
        *,
        is_light: bool = False,
        interpolation: Interpolation | None = None,
        progress: Progress | None = None,
    ) -> np.ndarray:
        eyes = range(len(self._eyes_of(pixels)))
        with ThreadPoolExecutor(1) as aside:  # the search for a floor keeps only one core busy
            made = [aside.submit(self.finisher.decals, pixels, eye, is_light) for eye in eyes]
            result = self._drawn(pixels, straight_alpha, is_light, interpolation, progress)
        for number in eyes:
            for decal in made[number].result():
                result = result.copy() if result is pixels else result
                out = self._eyes_of(result)[number]
                grid = replace(self._grid, width=out.shape[1], height=len(out))
                decal.paint(out, grid, self._matrix)
        return result

    @property
    def _grid(self) -> Projection:
        return self.target

    @property
    def _matrix(self) -> np.ndarray:
        return self.correction.matrix

    def _eyes_of(self, result: np.ndarray) -> list[np.ndarray]:
        return self.picture.eyes(result)

    def _drawn(
        self,
        pixels: np.ndarray,
        straight_alpha: bool,
        is_light: bool,
        interpolation: Interpolation | None,
        progress: Progress | None,
    ) -> np.ndarray:
        return self.plain.apply(
            pixels,
            straight_alpha,
            is_light=is_light,
            interpolation=interpolation,
            progress=progress,
        )


@dataclass(frozen=True, kw_only=True)
class Flattened(Finished):
    """One flat view of the first eye."""

    view: View

    @property
    def changes_pixels(self) -> bool:
        return True

    @property
    def file_size(self) -> tuple[int, int]:
        return self._grid.width, self._grid.height

    def layers(self, notices: Notices, progress: Progress | None) -> list[Layer]:
        if self.picture.kind.eyes != (1, 1):
            notices.append("A flat view shows only the first eye.")
        return super().layers(notices, progress)

    def _losses(self) -> Notices:
        return []

    @cached_property
    def _finest(self) -> Perspective:
        grid = self.picture.grid
        return self.view.grid(pixels_per_radian(grid), grid.width / grid.crop.width)

    @property
    def _grid(self) -> Perspective:
        return scaled(self._finest, min(1, (self.max_width or np.inf) / self._finest.width))

    @property
    def _matrix(self) -> np.ndarray:
        return self.correction.matrix @ self.view.matrix

    def _eyes_of(self, result: np.ndarray) -> list[np.ndarray]:
        return [result]

    def _drawn(
        self,
        pixels: np.ndarray,
        straight_alpha: bool,
        is_light: bool,
        interpolation: Interpolation | None,
        progress: Progress | None,
    ) -> np.ndarray:
        source, eye = self.picture.grid, self.picture.eyes(pixels)[0]
        full, grid = (
            scaled(one, eye.shape[1] / source.width) for one in (self._finest, self._grid)
        )
        interpolation = self.interpolation_for(pixels, interpolation)
        drawn = resample(
            eye,
            self._matrix,
            grid if interpolation == "nearest" else full,
            crop=source.crop,
            projection=type(source),
            interpolation=interpolation,
            straight_alpha=straight_alpha,
            progress=progress,
            cancelled=self.cancelled,
        )
        if drawn.shape[1] == grid.width:
            return drawn
        out = np.empty((grid.height, grid.width, drawn.shape[2]), drawn.dtype)
        shrink(drawn, out, wraps=False, straight_alpha=straight_alpha, cancelled=self.cancelled)
        return out
