"""The lines and colours that the sphere draws, as plain arrays in the camera's frame."""

from enum import Enum

import cv2
import numpy as np

from upright360.engine.sphere.projection import Equirect

_LINE_ROWS = 8


class Colouring(Enum):
    PLAIN = "Plain cells"
    XYZ = "By x, y and z"
    X = "By x"
    Y = "By y"
    Z = "By z"
    WEIGHT = "By how much each counted"


def unrotated(height: int) -> np.ndarray:
    """The CMMatrix of no rotation, (height, 2·height, 3)."""
    return Equirect(2 * height, height).all_directions()


def lattice_segments(cells: np.ndarray) -> np.ndarray:
    """Pairs of points that join the cells (h, 2h, 3) along some of their rows and columns."""
    step = len(cells) // _LINE_ROWS
    rows, columns = cells[step // 2 :: step], cells[:, step // 2 :: step]
    across = np.stack([rows, np.roll(rows, -1, axis=1)], -2)
    down = np.stack([columns[:-1], columns[1:]], -2)
    return np.concatenate([across.reshape(-1, 3), down.reshape(-1, 3)])


def heat(values: np.ndarray) -> np.ndarray:
    """8-bit RGB for values from 0 to 1: black, through purple and orange, to pale yellow."""
    levels = (np.clip(values, 0, 1) * 255).astype(np.uint8)
    return cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO)[..., ::-1]


def cell_colours(cells: np.ndarray, weights: np.ndarray, colouring: Colouring) -> np.ndarray:
    """RGB from 0 to 1 for each cell; `weights` is the coarse grid of the network's votes."""
    if colouring is Colouring.XYZ:
        return (cells + 1) / 2
    if colouring is Colouring.WEIGHT:
        size = cells.shape[1], cells.shape[0]
        shares = cv2.resize(weights / weights.max(), size, interpolation=cv2.INTER_NEAREST)
        return heat(np.sqrt(shares)) / 255
    return heat((cells[..., "XYZ".index(colouring.name)] + 1) / 2) / 255


def hit(origin: np.ndarray, ray: np.ndarray) -> np.ndarray | None:
    """Where a ray from outside first meets the unit sphere."""
    ray = ray / np.linalg.norm(ray)
    nearest = origin - (origin @ ray) * ray
    depth = 1 - nearest @ nearest
    return nearest - np.sqrt(depth) * ray if depth >= 0 else None
