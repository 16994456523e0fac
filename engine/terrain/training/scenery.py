"""Real skies and foregrounds, cut from level outdoor panoramas, to dress synthetic views."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from upright360.engine.errors import UprightError

_WIDTH = 1024
_SKY_ROWS = slice(70, 205)  # from 65° to 18° above the horizon
_GROUND_ROWS = slice(262, 400)
_OUTLINE_ROWS = slice(110, 366)


@dataclass(frozen=True)
class Scenery:
    """Stacks of 8-bit RGB patches."""

    skies: np.ndarray
    grounds: np.ndarray
    outlines: np.ndarray
    """Trees and houses, with a fourth channel that is 0 where the sky was."""

    @classmethod
    def gather(cls, folder: Path) -> Scenery:
        """Cut patches from each quarter of a panorama that shows open sky."""
        # Not at the top: a machine that trains from a pack needs none of the codecs.
        from upright360.engine.files.read import read_picture
        from upright360.engine.files.scan import scan

        skies, grounds, outlines = [], [], []
        for found in scan([folder], recursive=True).found:
            shown = read_picture(found.path, min_width=_WIDTH).display(_WIDTH)
            image = cv2.resize(shown, (_WIDTH, _WIDTH // 2), interpolation=cv2.INTER_AREA)
            for quarter in np.hsplit(image, 4):
                if _is_sky(quarter[_SKY_ROWS]):
                    skies.append(quarter[_SKY_ROWS].copy())
                    grounds.append(quarter[_GROUND_ROWS].copy())
                if _is_sky(quarter[_SKY_ROWS][:60]):
                    outlines.append(_cut_out(quarter[_OUTLINE_ROWS]))
        if not skies:
            raise UprightError(f"{folder} holds no panorama with open sky.")
        return cls(np.array(skies), np.array(grounds), np.array(outlines))


def _is_sky(patch: np.ndarray) -> bool:
    """Bright, on the blue side of grey, and without a sharp edge."""
    red, _, blue = cv2.split(patch.astype(np.float32))
    sharpest = np.abs(cv2.Laplacian(cv2.GaussianBlur(blue, (3, 3), 0), cv2.CV_32F)).max()
    return bool(blue.min() > 90 and (blue - red).mean() > 8 and sharpest < 22)


def _cut_out(patch: np.ndarray) -> np.ndarray:
    """The sky is what a flood from the top reaches, above the horizon, without crossing an edge."""
    height, width = patch.shape[:2]
    mask = np.zeros((height + 2, width + 2), np.uint8)
    mask[_WIDTH // 4 - _OUTLINE_ROWS.start :] = 1
    mask[1:-1, 1:-1] |= patch[..., 2] < 90
    flags = cv2.FLOODFILL_MASK_ONLY | 2 << 8 | 4
    cv2.floodFill(patch.copy(), mask, (width // 2, 0), (0,), (5, 5, 5), (5, 5, 5), flags)
    sky = cv2.dilate((mask[1:-1, 1:-1] == 2).astype(np.uint8), np.ones((3, 3), np.uint8))
    return np.dstack([patch, 255 - 255 * sky])
