"""A flat view that is edited in another program, and what comes back of it."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from upright360.engine.finish.blend import resized, spread
from upright360.engine.finish.decal import Decal, Look
from upright360.engine.finish.stored import Pixels
from upright360.engine.sphere.projection import Perspective
from upright360.engine.sphere.samples import from_working, full_scale, to_working

_NOTICED = 0.003  # editors round 16 bits to 15, and floats to half of theirs
_BORDER_PX = 2  # around a change, so that it is whole wherever a resampling cuts it
_SAMPLES = 48  # across the view, to recognise the exposure that it was made on


@dataclass(frozen=True)
class Retouch:
    """What an editor changed. It lies in the source's frame, whatever the tilt may become."""

    pixels: Pixels
    loan: str
    """Names the saved view that it was made on."""

    def decal(self, look: Look, is_colour: bool) -> Decal:
        """`look` may show another eye or exposure. What is not colour is only smoothed over."""
        arrays = self.pixels.arrays()
        frame, hfov_deg, mask = arrays["frame"], float(arrays["hfov_deg"]), arrays["mask"]
        grid = Perspective(mask.shape[1], len(mask), hfov_deg)
        if not is_colour:
            return Decal(_smoothed_over(look(frame, grid), mask), mask, frame, hfov_deg)
        now = look(frame, _coarse(grid))
        return Decal(_toned(arrays["edited"], arrays["before"], now), mask, frame, hfov_deg)


@dataclass(frozen=True)
class Loan:
    """A view as it was saved for an editor, kept to tell what the editor changed."""

    name: str
    """Of the file, without its suffix."""
    size: tuple[int, int]
    pixels: Pixels

    @classmethod
    def of(cls, name: str, view: np.ndarray, look: Look, frame: np.ndarray, fov_deg: float) -> Loan:
        height, width = view.shape[:2]
        before = look(frame, _coarse(Perspective(width, height, fov_deg)))
        place = {"frame": frame, "hfov_deg": np.array(fov_deg), "before": before}
        return cls(name, (width, height), Pixels.of(view=view, **place))

    def returned(self, edited: np.ndarray) -> Retouch:
        """`edited` has the view's size. A `ValueError` says why it is no edit of the view."""
        arrays = self.pixels.arrays()
        view = arrays.pop("view")
        if (edited.dtype.kind == "f") != (view.dtype.kind == "f"):
            kind = "floating-point" if view.dtype.kind == "f" else "8 or 16-bit"
            raise ValueError(f"the view had {kind} values, and must be saved with those again")
        edited = _shaped_like(edited, view)
        old, new = to_working(view), to_working(edited)
        noticed = _NOTICED * (np.abs(old) if view.dtype.kind == "f" else full_scale(view.dtype))
        changed = (np.abs(new - old) > noticed).any(axis=2)
        if not changed.any():
            raise ValueError("nothing in it was changed")
        mask = cv2.dilate(changed.view(np.uint8), np.ones((2 * _BORDER_PX + 1,) * 2, np.uint8))
        # The rest is left black, which packs to nothing. A small export averages this far.
        near = cv2.dilate(mask, np.ones((65, 65), np.uint8))[..., None]
        pixels = Pixels.of(edited=edited * near.astype(view.dtype), mask=mask, **arrays)
        return Retouch(pixels, self.pixels.digest[:16])


def _coarse(grid: Perspective) -> Perspective:
    height = max(1, round(_SAMPLES * grid.height / grid.width))
    return Perspective(_SAMPLES, height, grid.hfov_deg)


def _shaped_like(edited: np.ndarray, view: np.ndarray) -> np.ndarray:
    """Editors add or drop an alpha channel, and save grey as colour or in another depth."""
    values = np.nan_to_num(to_working(edited)) * (full_scale(view.dtype) / full_scale(edited.dtype))
    had, has = (3 if one.shape[2] >= 3 else 1 for one in (view, edited))
    out = to_working(view).copy()
    colours = values[..., :has] if has <= had else values[..., :has].mean(axis=2, keepdims=True)
    if edited.shape[2] > has and view.shape[2] == had:  # an erased part is left as it was
        out += (colours - out) * (values[..., -1:] / full_scale(view.dtype))
    else:
        out[..., :had] = colours
        if edited.shape[2] > has:
            out[..., -1] = values[..., -1]
    return from_working(out, view.dtype)


def _toned(edited: np.ndarray, before: np.ndarray, now: np.ndarray) -> np.ndarray:
    """`edited` as it would be in the exposure that turned `before` into `now`."""
    if before.shape == now.shape and before.dtype == now.dtype:
        old, new = to_working(before), to_working(now)
        if np.abs(np.median(new - old, axis=(0, 1))).max() <= 0.02 * np.abs(old).mean():
            return edited
    shares = np.linspace(0.02, 0.98, 13)
    out = np.full((*edited.shape[:2], now.shape[2]), full_scale(now.dtype), np.float32)
    for channel in range(3 if now.shape[2] >= 3 else 1):
        own = channel if edited.shape[2] >= 3 else 0
        old, new = (
            np.quantile(to_working(one[..., at]), shares)
            for one, at in ((before, own), (now, channel))
        )
        far = 1e6 / max(old[-1], 1e-9)  # brighter than anything there, the ratio holds
        out[..., channel] = np.interp(
            edited[..., own], [0, *old, old[-1] * far], [0, *new, new[-1] * far]
        )
    return from_working(out, now.dtype)


def _smoothed_over(view: np.ndarray, mask: np.ndarray) -> np.ndarray:
    if view.dtype == np.uint32:  # object numbers cannot be mixed
        beside = view[mask == 0]
        return np.full_like(view, beside[len(beside) // 2] if len(beside) else 0)
    size = max(1, view.shape[1] // 4), max(1, len(view) // 4)
    known = resized(mask.astype(np.float32), *size)[..., 0] == 0
    fill = spread(resized(np.nan_to_num(to_working(view)), *size), known)
    return from_working(resized(fill, *view.shape[1::-1]), view.dtype)
