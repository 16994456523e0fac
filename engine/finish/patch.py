"""Draws the round patch that hides a tripod: copied floor, a blur or a logo."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import cv2
import numpy as np

from upright360.engine.finish.blend import blurred, radii_px, resized, smoothstep, spread, widened
from upright360.engine.finish.decal import LONGEST_SIDE, Decal, Look
from upright360.engine.finish.floor import CORE, Clone
from upright360.engine.finish.ground import MARGIN, Piece
from upright360.engine.sphere.projection import Perspective
from upright360.engine.sphere.samples import from_working, full_scale, to_working

_SMALL_PX = 160  # light varies slowly, so it is worked out at this size
_CRISP_PX = 1.2
_MOST_HUE, _QUILT_HUE = 0.12, 0.03  # in grass, a step in hue is a plant and not the light
_MOST_STEP = 0.35  # in log brightness; more than that is a thing on the floor, and not light
_FEATHER = 0.06  # of the radius


@dataclass(frozen=True, eq=False)
class Patch:
    look: Look
    frame: np.ndarray
    """Takes a direction in the flat picture, whose middle is the patch's, to the source."""
    size_deg: float
    pixels_per_radian: float

    @cached_property
    def grid(self) -> Perspective:
        radius_px = self.pixels_per_radian * math.tan(math.radians(self.size_deg / 2))
        side = min(max(math.ceil(2 * MARGIN * radius_px), 64), LONGEST_SIDE // 2)
        return Perspective(side, side, widened(self.size_deg, MARGIN))

    @property
    def diameter_px(self) -> int:
        return round(self.grid.width / MARGIN)

    def floor(self, clone: Clone) -> Decal:
        under = self.look(self.frame, self.grid)
        if under.dtype == np.uint32:  # object numbers cannot be mixed
            copy = self.look(clone.homography @ self.frame, self.grid)
            return self._decal(copy, self._radii(len(copy)) < 1)
        around = _floats(under)
        if clone.is_quilt:
            values = self._large(light := self._membrane(around))
        else:
            values = _floats(self.look(clone.homography @ self.frame, self.grid))
            light = self._small(values)
        for piece in clone.pieces:
            self._lay(piece, values, light, whole=clone.is_quilt)
        carry = partial(self._carried_in, _QUILT_HUE if clone.is_quilt else _MOST_HUE)
        values = self._relit(values, self._small(around), self._small(values), carry)
        if not clone.is_quilt:
            values = self._as_crisp_as(around, values)
        turns = np.linspace(0, 1, len(clone.join), endpoint=False)
        join = np.interp(_turns(_SMALL_PX), turns, clone.join, period=1).astype(np.float32)
        inside = (join - self._radii(_SMALL_PX)) / _FEATHER + 0.5
        return self._mixed(under, values, smoothstep(self._large(inside)[..., 0]))

    def blur(self, share: np.ndarray | None = None) -> Decal:
        """Only the surroundings are blurred into it, so no trace of the tripod can stay."""
        under = self.look(self.frame, self.grid)
        if share is None:
            share = smoothstep((1 - self._radii(len(under))) / (1 - CORE))
        if under.dtype == np.uint32:
            return self._decal(np.full_like(under, under[0, len(under) // 2]), share > 0)
        return self._mixed(under, self._large(self._membrane(_floats(under))), share)

    def logo(self, colours: np.ndarray, opacity: np.ndarray) -> Decal:
        """`colours` (n, n, C) are in the picture's own values, and `opacity` is from `fitted`."""
        under = self.look(self.frame, self.grid)
        opaque = np.full(
            (*opacity.shape, under.shape[2] - colours.shape[2]), full_scale(under.dtype), "f4"
        )
        return self._mixed(under, np.dstack([colours, opaque]), opacity)

    def fitted(self, logo: np.ndarray, turn_deg: float) -> tuple[np.ndarray, np.ndarray]:
        """Colours and opacity, from 0 to 1, of an RGBA logo as large as the patch holds it.

        A round logo fills the patch, and an oblong one touches its edge with its corners.
        """
        values = to_working(logo, straight_alpha=True) / np.float32(full_scale(logo.dtype))
        height, width = logo.shape[:2]
        rows, columns = np.nonzero(values[..., 3] > 0.02)
        reach = np.hypot(rows - (height - 1) / 2, columns - (width - 1) / 2).max(initial=0) + 0.5
        if width == height:  # a square picture is cut round, as nadir caps are
            reach = min(reach, width / 2) if values[..., 3].min() > 0.98 else reach
        scale = self.diameter_px / max(2 * reach, width, height)
        values = resized(values, max(1, round(width * scale)), max(1, round(height * scale)))
        middle, side = (np.array(values.shape[1::-1]) - 1) / 2, self.grid.width
        placing = cv2.getRotationMatrix2D(middle.tolist(), -turn_deg, 1)
        placing[:, 2] += (side - 1) / 2 - middle
        values = cv2.warpAffine(values, placing, (side, side))
        edge = (self.diameter_px / 2 - 1.5 - radii_px(side)).clip(0, 1)
        colours = values[..., :3] / np.maximum(values[..., 3:], 1e-6)
        return colours.clip(0, 1), values[..., 3].clip(0, 1) * edge

    def _membrane(self, around: np.ndarray) -> np.ndarray:
        outside = self._radii(_SMALL_PX) > 1
        return blurred(spread(self._small(around), outside), _SMALL_PX / 30)

    def _lay(self, piece: Piece, values: np.ndarray, light: np.ndarray, whole: bool) -> None:
        """It takes the `light` that is `whole` under it, or else the light along its edge."""
        grid, share = self.grid, self._large(piece.mask)[..., 0]
        left, top, width, height = cv2.boundingRect((share > 0).view(np.uint8))
        part = slice(top, top + height), slice(left, left + width)
        aside = np.eye(3)  # a view of just that part
        aside[0, 1] = (left + (width - grid.width) / 2) / grid.focal_px
        aside[2, 1] = -(top + (height - grid.height) / 2) / grid.focal_px
        view = Perspective(width, height, widened(grid.hfov_deg, width / grid.width))
        copy = _floats(self.look(piece.homography @ self.frame @ aside, view))
        scale = _SMALL_PX / grid.width
        small = tuple(slice(int(one.start * scale), math.ceil(one.stop * scale)) for one in part)
        wanted, within = light[small], self._radii(_SMALL_PX)[small][..., None] < 1
        found, mask = (resized(one, *wanted.shape[1::-1]) for one in (copy, share[part]))
        known = (mask if whole else (mask > 0.01) & (mask < 0.3)) * within + np.float32(1e-6)
        if whole:
            found = blurred(found * known, _SMALL_PX / 12) / blurred(known, _SMALL_PX / 12)

        def carry(steps: np.ndarray) -> np.ndarray:
            if whole:
                return steps - _hue(steps) + _hue(steps).clip(-_QUILT_HUE, _QUILT_HUE)
            return np.median(steps[known[..., 0] >= known.max() / 2], axis=0)[None, None]

        copy, share = self._relit(copy, wanted, found, carry), share[part]
        values[part] = np.atleast_3d(cv2.blendLinear(copy, values[part], share, 1 - share))

    def _relit(
        self,
        values: np.ndarray,
        wanted: np.ndarray,
        found: np.ndarray,
        carry: Callable[[np.ndarray], np.ndarray],
    ) -> np.ndarray:
        """`found` is a small copy of `values`. `carry` spreads its steps from where they hold."""
        size = values.shape[1::-1]
        if np.percentile(wanted, 10) < 0:  # such as normals, which have no ratio
            return values + resized(carry(wanted - found), *size)
        toe = np.float32(0.05 * max(np.median(wanted[::4, ::4]), np.median(found[::4, ::4])) + 1e-9)
        gain = np.exp(carry(np.log((wanted.clip(0) + toe) / (found.clip(0) + toe))))
        values += toe
        values *= resized(gain, *size)
        values -= toe
        return values.clip(0, out=values)

    def _carried_in(self, most_hue: float, steps: np.ndarray) -> np.ndarray:
        """The steps at the patch's edge, spread over it.

        A median along the edge leaves out what only crosses it, such as a leg or a joint.
        Light changes a floor's brightness far more than its hue, so the hue is held.
        """
        angles = np.linspace(0, math.tau, 180, endpoint=False)[:, None]
        reach = np.linspace(CORE + 0.04, 1.08, 8) * (_SMALL_PX / 2 / MARGIN)
        x, y = (((_SMALL_PX - 1) / 2 + f(angles) * reach).astype("f4") for f in (np.cos, np.sin))
        steps = np.atleast_3d(cv2.remap(steps, x, y, cv2.INTER_LINEAR)).mean(axis=1)
        steps = np.median([np.roll(steps, by, axis=0) for by in range(-5, 6)], axis=0)
        hue = _hue(steps) - np.median(_hue(steps), axis=0)
        steps -= hue - hue.clip(-most_hue, most_hue)
        trust = 1 / (1 + (np.abs(steps - np.median(steps, axis=0)).mean(axis=1) / _MOST_STEP) ** 6)
        spoke = (_turns(_SMALL_PX) * len(steps)).round().astype(int) % len(steps)
        return blurred(spread(steps[spoke], trust[spoke] * (self._radii(_SMALL_PX) > 0.96)), 1.5)

    def _as_crisp_as(self, under: np.ndarray, copy: np.ndarray) -> np.ndarray:
        """Floor that lay further off has fewer pixels, and would show as a soft disc."""
        inside = (self._radii(len(under)) < 1).view(np.uint8)
        soft = blurred(copy, _CRISP_PX)
        wanted = cv2.norm(under, blurred(under, _CRISP_PX), cv2.NORM_L1, 1 - inside)
        found = cv2.norm(copy, soft, cv2.NORM_L1, inside) * (1 / inside.mean() - 1)
        amount = min(wanted / max(found, 1e-12) - 1, 0.7)
        if amount <= 0:
            return copy
        crisp = cv2.addWeighted(copy, 1 + amount, soft, -amount, 0).reshape(copy.shape)
        return np.maximum(crisp, copy - np.abs(copy) / 2, out=crisp)  # no dark ring beside a glint

    def _mixed(self, under: np.ndarray, over: np.ndarray, share: np.ndarray) -> Decal:
        mixed = cv2.blendLinear(over, _floats(under), share, 1 - share)
        return self._decal(from_working(np.atleast_3d(mixed), under.dtype), share > 0)

    def _decal(self, pixels: np.ndarray, used: np.ndarray) -> Decal:
        # A pixel short of the edge, since a result's pixel takes the nearest one here.
        within = radii_px(len(pixels)) < self.grid.width / 2 / MARGIN - 0.75
        return Decal(pixels, (used & within).view(np.uint8), self.frame, self.grid.hfov_deg)

    def _radii(self, side: int) -> np.ndarray:
        return radii_px(side) * np.float32(2 * MARGIN / side)

    def _small(self, values: np.ndarray) -> np.ndarray:
        return resized(values, _SMALL_PX, _SMALL_PX)

    def _large(self, values: np.ndarray) -> np.ndarray:
        return resized(values, self.grid.width, self.grid.height)


def _floats(pixels: np.ndarray) -> np.ndarray:
    return pixels.astype(np.float32)


def _turns(side: int) -> np.ndarray:
    """Each pixel's angle about the middle of a square, from 0 to 1."""
    steps = np.arange(side) - (side - 1) / 2
    return np.arctan2(steps[:, None], steps) / math.tau % 1


def _hue(steps: np.ndarray) -> np.ndarray:
    """What is left of steps (..., C) in colour once their brightness is taken away."""
    hue = np.zeros_like(steps)
    if steps.shape[-1] >= 3:
        hue[..., :3] = steps[..., :3] - steps[..., :3].mean(axis=-1, keepdims=True)
    return hue
