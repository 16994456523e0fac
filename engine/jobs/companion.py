"""Gives a depth map, a mask or another exposure the rotation that an export records."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from upright360.engine.errors import CancelCheck, UprightError
from upright360.engine.files.metadata.record import read_record
from upright360.engine.files.options import ExportOptions
from upright360.engine.files.picture import Kind, Picture
from upright360.engine.files.read import AnyPath, read_header, read_picture
from upright360.engine.files.rotate import Rotation
from upright360.engine.sphere.projection import WHOLE, Crop, Cylinder, Equirect, Panoramic
from upright360.engine.sphere.resample import Interpolation, resample
from upright360.engine.sphere.tilt import Correction

_CHANNELS = 4  # at a time, which is all that OpenCV samples well


@dataclass(frozen=True)
class Like:
    """The rotation of an export, and where its pixels and its source's lie on the sphere."""

    correction: Correction
    kind: Kind
    level: Panoramic
    """One eye of the export."""
    camera_crop: Crop
    export: Path
    inverse: bool = False
    """From the level frame back to the camera's."""

    @classmethod
    def read(cls, export: AnyPath, *, inverse: bool = False) -> Like:
        """Raises `UprightError` unless upright360 rotated that file."""
        record = read_record(read_header(export).metadata.xmp)
        if record is None or not record.levelled:
            why = "only its tags were changed" if record else "it has no mark of upright360"
            raise UprightError(f"{export}: it records no rotation, as {why}.")
        picture = read_picture(export, min_width=64)
        if "perspective=" in record.settings or picture.kind is Kind.FLAT:
            raise UprightError(f"{export}: this is a flat view; name an export of the panorama.")
        camera_crop = record.source_crop or WHOLE
        if record.source_crop is None and picture.crop != WHOLE:
            raise UprightError(
                f"{export}: its mark does not say what part of the sphere its source covers; "
                "export it again."
            )
        return cls(
            record.correction, picture.kind, picture.grid, camera_crop, Path(export), inverse
        )

    def apply(self, array: np.ndarray, interpolation: Interpolation = "nearest") -> np.ndarray:
        """Rotate one eye's values (H, W[, C]), of any size and type, such as a network's output."""
        projection = type(self.level)
        onto = self._onto(projection(array.shape[1], len(array), self._from))
        if interpolation == "nearest":  # moving their places moves values of any type
            places = np.arange(1, array.shape[0] * array.shape[1] + 1, dtype=np.float64)
            moved = self._resampled(places.reshape(array.shape[:2]), onto, interpolation)
            values = array.reshape(-1, *array.shape[2:])
            return np.concatenate([np.zeros_like(values[:1]), values])[moved.astype(np.intp)]
        values = np.atleast_3d(array).astype(np.float32)
        parts = np.split(values, range(_CHANNELS, values.shape[2], _CHANNELS), axis=2)
        result = np.dstack([self._resampled(part, onto, interpolation) for part in parts])
        return result.reshape(*result.shape[:2], *array.shape[2:])

    @property
    def applied(self) -> Correction:
        return self.correction.inverse if self.inverse else self.correction

    def placed(self, picture: Picture) -> Picture:
        """A companion has no tags of its own, and its edges need not look as if they join."""
        picture = replace(picture, kind=self.kind, crop=self._from)
        wanted = self._onto(self.level, self._from)
        if abs(picture.width / picture.height * wanted.height / wanted.width - 1) > 0.02:
            width, height = picture.file_size(wanted)
            raise UprightError(
                f"{picture.path}: at {picture.header.width}×{picture.header.height} it has not "
                f"the shape of the picture that it belongs to, which is {width}×{height}."
            )
        return picture

    def rotation(
        self, picture: Picture, options: ExportOptions, cancelled: CancelCheck | None
    ) -> Rotation:
        onto = None if self._from == self._to == WHOLE else self._onto(picture.grid)
        return Rotation(
            picture, self.applied, options.width, options.interpolation, cancelled, onto
        )

    @property
    def _from(self) -> Crop:
        return self.level.crop if self.inverse else self.camera_crop

    @property
    def _to(self) -> Crop:
        return self.camera_crop if self.inverse else self.level.crop

    def _onto(self, grid: Panoramic, crop: Crop | None = None) -> Panoramic:
        """The grid that covers another crop with pixels of the same size."""
        crop = crop or self._to
        width = grid.width * crop.width / grid.crop.width
        height = grid.height * _height(type(grid), crop) / _height(type(grid), grid.crop)
        return replace(grid, width=max(1, round(width)), height=max(1, round(height)), crop=crop)

    def _resampled(self, values: np.ndarray, onto: Panoramic, how: Interpolation) -> np.ndarray:
        return resample(
            values,
            self.applied.matrix,
            onto,
            crop=self._from,
            projection=type(onto),
            interpolation=how,
        )


def _height(projection: type[Equirect | Cylinder], crop: Crop) -> float:
    if projection is Equirect:
        return crop.height
    return float(-np.diff(np.tan((0.5 - crop.top - np.array([0, crop.height])) * np.pi))[0])
