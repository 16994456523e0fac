"""Makes the pixel steps of one picture: for each of its eyes, layers and embedded pictures."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from upright360.engine.errors import UprightError
from upright360.engine.files import colour
from upright360.engine.files.metadata.record import read_record
from upright360.engine.files.picture import Picture
from upright360.engine.files.storage import colour_count, has_alpha
from upright360.engine.finish import seam
from upright360.engine.finish.decal import Decal, Look, with_decals
from upright360.engine.finish.finishing import Finishing
from upright360.engine.finish.floor import Clone, find_clone
from upright360.engine.finish.logo import Logo
from upright360.engine.finish.patch import Patch
from upright360.engine.finish.view import View, frame_towards
from upright360.engine.sphere.projection import WHOLE, Crop, Equirect, Panoramic, Perspective
from upright360.engine.sphere.resample import Interpolation, resample
from upright360.engine.sphere.samples import full_scale
from upright360.engine.sphere.tilt import Correction

_DOWN, _FORWARD = np.array([0.0, 0, -1]), np.array([0.0, 1, 0])


@dataclass(frozen=True, eq=False)
class Finisher:
    """It keeps what it makes, so that the exports of one picture share that."""

    picture: Picture
    correction: Correction
    finishing: Finishing
    shared_clone: Callable[[], Clone] | None = None
    """Gives the floor that was chosen for all the frames of a bracket."""
    _decals: dict[tuple[int, int], tuple[np.ndarray, list[Decal]]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require_nadir(self.picture, self.finishing)

    @cached_property
    def mended(self) -> Picture:
        """The same object, if there is no step to mend."""
        picture = self.picture
        if not (self.finishing.mend_seam and math.isclose(picture.crop.width, 1)):
            return picture
        main, *others = picture.layers
        pixels = main.pixels
        for number, eye in enumerate(picture.eyes(main.pixels)):
            if step := seam.find_step(eye, colour_count(eye), picture.crop.top < 0.05):
                pixels = pixels.copy() if pixels is main.pixels else pixels
                step.remove_from(picture.eyes(pixels)[number])
        if pixels is main.pixels:
            return picture
        return replace(picture, layers=(replace(main, pixels=pixels), *others))

    @cached_property
    def clone(self) -> Clone:
        if self.shared_clone:
            return self.shared_clone()
        picture, place = self.mended, self.finishing.nadir_from
        pixels, look = picture.pixels, self._look(picture.pixels, "linear")
        is_hdr = colour.is_hdr(pixels, picture.metadata)
        to_srgb = is_hdr and colour.srgb_converter(pixels, picture.metadata, np.dtype("u2"))

        def as_seen(matrix: np.ndarray, grid: Perspective) -> np.ndarray:
            view = look(matrix, grid)[..., : colour_count(pixels)]
            if to_srgb or view.shape[2] == 1:
                view = to_srgb(view) if to_srgb else view.repeat(3, axis=2)
            return view * np.float32(1 / full_scale(view.dtype))

        frame = frame_towards(patch_centre(picture, self.finishing), _FORWARD)
        near = View(*place).matrix[:, 1] if place else None
        up = self.correction.tilt.vector
        return find_clone(as_seen, frame, self.finishing.size_deg, up, near)

    def decals(self, pixels: np.ndarray, eye: int, is_colour: bool) -> list[Decal]:
        """For an array that is laid out like the picture, in the order in which to paint them.

        One that is not colour, such as a gain map, is smoothed under a logo or a retouch.
        """
        if (key := (id(pixels), eye)) not in self._decals:
            made = self._made(self.picture.eyes(pixels)[eye], is_colour)
            self._decals[key] = pixels, made  # while the array is held, no other has its id
        return self._decals[key][1]

    def look(self, interpolation: Interpolation | None = None) -> Look:
        """The first eye with all its steps."""
        picture = self.mended
        decals = self.decals(picture.layers[0].pixels, 0, is_colour=True)
        return with_decals(self._look(picture.pixels, interpolation), decals)

    def _made(self, eye: np.ndarray, is_colour: bool) -> list[Decal]:
        finishing, decals = self.finishing, list[Decal]()
        look = with_decals(self._look(eye), decals)  # it sees each one that is added
        centre, size_deg = patch_centre(self.picture, finishing), finishing.size_deg
        density = pixels_per_radian(self._grid(eye))
        patch = Patch(look, frame_towards(centre, _FORWARD), size_deg, density)
        if finishing.nadir == "floor":
            decals.append(patch.floor(self.clone))
        elif finishing.nadir == "blur":
            decals.append(patch.blur())
        for retouch in finishing.retouches or ():
            decals.append(retouch.decal(look, is_colour))
        if isinstance(logo := finishing.nadir, Logo):
            frame = frame_towards(centre, self.correction.matrix[:, 1])
            patch = Patch(look, frame, size_deg, density * 1.5)  # lettering needs the finer grid
            srgb, opacity = patch.fitted(logo.rgba, finishing.nadir_turn_deg or 0)
            if is_colour:
                colours = colour.from_srgb(srgb, self.picture.pixels, self.picture.metadata)
                decals.append(patch.logo(colours, opacity))
            else:
                decals.append(patch.blur(opacity))
        return decals

    def _grid(self, eye: np.ndarray) -> Panoramic:
        return replace(self.picture.grid, width=eye.shape[1], height=len(eye))

    def _look(self, eye: np.ndarray, interpolation: Interpolation | None = None) -> Look:
        source, is_float = self._grid(eye), eye.dtype.kind == "f"
        if eye.dtype == np.uint32:
            interpolation = "nearest"
        straight_alpha = has_alpha(eye) and not self.picture.header.storage.premultiplied
        eye = np.ascontiguousarray(eye)

        def look(matrix: np.ndarray, grid: Perspective) -> np.ndarray:
            view = resample(
                eye,
                matrix,
                grid,
                crop=source.crop,
                projection=type(source),
                interpolation=interpolation or ("linear" if is_float else "cubic"),
                straight_alpha=straight_alpha and interpolation != "nearest",
            )
            return np.nan_to_num(view, copy=False, posinf=0, neginf=0) if is_float else view

        return look


def pixels_per_radian(grid: Panoramic) -> float:
    return grid.width / grid.crop.width / math.tau


def patch_centre(picture: Picture, finishing: Finishing) -> np.ndarray:
    """Unless it is given, where the mount is: under the camera, however that was tilted."""
    if finishing.nadir_at:
        return View(*finishing.nadir_at).matrix[:, 1]
    record = read_record(picture.metadata.xmp)
    return _DOWN @ record.correction.matrix if record and record.levelled else _DOWN


def patch_rim(centre: np.ndarray, size_deg: float) -> np.ndarray:
    """Directions once round its edge."""
    turns, half = np.linspace(0, math.tau, 73), math.radians(size_deg / 2)
    rim = np.column_stack([np.cos(turns), np.full_like(turns, 1 / math.tan(half)), np.sin(turns)])
    return rim @ frame_towards(centre, _FORWARD).T * math.sin(half)


def covers_patch(crop: Crop, finishing: Finishing, centre: np.ndarray | None = None) -> bool:
    """Whether a panorama has pixels wherever the patch would be."""
    if crop == WHOLE:
        return True
    if centre is None:
        centre = View(*finishing.nadir_at).matrix[:, 1] if finishing.nadir_at else _DOWN
    grid = Equirect(1000, 1000, crop)
    x, y = grid.pixels(np.vstack([patch_rim(centre, finishing.size_deg), centre]))
    return bool(((x > -1) & (x < grid.width) & (y > -3) & (y < grid.height + 2)).all())


def require_nadir(picture: Picture, finishing: Finishing) -> None:
    centre = patch_centre(picture, finishing) if finishing.has_patch else None
    if centre is not None and not covers_patch(picture.crop, finishing, centre):
        where = "the place given for the patch" if finishing.nadir_at else "the nadir"
        raise UprightError(
            f"{picture.path}: this partial panorama does not cover {where}, "
            "so there is nothing to patch."
        )
