"""Real skies and foregrounds, cut from level outdoor panoramas, to dress synthetic views."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from upright360.engine.errors import UprightError
from upright360.engine.files.read import read_picture
from upright360.engine.files.scan import scan

_WIDTH = 1024
_SKY_ROWS = slice(70, 205)  # from 65° to 18° above the horizon
_GROUND_ROWS = slice(262, 400)


@dataclass(frozen=True)
class Scenery:
    """Stacks of 8-bit RGB patches."""

    skies: np.ndarray
    grounds: np.ndarray

    @classmethod
    def gather(cls, folder: Path) -> Scenery:
        """Cut patches from each quarter of a panorama that shows open sky."""
        skies, grounds = [], []
        for found in scan([folder], recursive=True).found:
            shown = read_picture(found.path, min_width=_WIDTH).display(_WIDTH)
            image = cv2.resize(shown, (_WIDTH, _WIDTH // 2), interpolation=cv2.INTER_AREA)
            for quarter in np.hsplit(image, 4):
                if _is_sky(quarter[_SKY_ROWS]):
                    skies.append(quarter[_SKY_ROWS].copy())
                    grounds.append(quarter[_GROUND_ROWS].copy())
        if not skies:
            raise UprightError(f"{folder} holds no panorama with open sky.")
        return cls(np.array(skies), np.array(grounds))


def _is_sky(patch: np.ndarray) -> bool:
    """Bright, on the blue side of grey, and without a sharp edge."""
    red, _, blue = cv2.split(patch.astype(np.float32))
    sharpest = np.abs(cv2.Laplacian(cv2.GaussianBlur(blue, (3, 3), 0), cv2.CV_32F)).max()
    return bool(blue.min() > 90 and (blue - red).mean() > 8 and sharpest < 22)
