"""The lines and colours that the sphere draws, as plain arrays in the camera's frame."""

import math
from enum import Enum

import cv2
import numpy as np

from upright360.engine.sphere.projection import Equirect
from upright360.engine.sphere.tilt import Tilt
from upright360.engine.upright.cloud import apart_deg, ups_at
from upright360.engine.upright.cues.cue import Cue
from upright360.engine.upright.estimate import Estimate

VOTE_GRADES_DEG = 1.5, 4.0
_LINE_ROWS = 8
_NINE_IN_TEN = math.sqrt(-2 * math.log(0.1))
"""The standard deviations that hold nine tenths of a bell in two dimensions."""


class Colouring(Enum):
    VOTES = "What each cell voted"
    PLAIN = "The matrix, in plain cells"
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


def vote_places(estimate: Estimate) -> np.ndarray:
    """Where in the source each voting cell lies, (512, 3)."""
    return unrotated(len(estimate.votes.weights)).reshape(-1, 3) @ estimate.votes.tilt.matrix


def vote_misses_deg(estimate: Estimate) -> np.ndarray:
    return apart_deg(np.moveaxis(estimate.votes.ups, 0, -1), estimate.posterior.tilt.vector)


def vote_grades(estimate: Estimate) -> np.ndarray:
    return np.searchsorted(VOTE_GRADES_DEG, vote_misses_deg(estimate))


def vote_sizes(estimate: Estimate) -> np.ndarray:
    """Diameters from 0 to 1, so that a dot's area is its say."""
    return np.sqrt(estimate.votes.weights / estimate.votes.weights.max())


def ellipse(centre: Tilt, covariance: np.ndarray) -> np.ndarray:
    """Directions around `centre` that hold nine tenths of a bell with this covariance."""
    variances, axes = np.linalg.eigh(covariance)
    turn = np.linspace(0, math.tau, 97)
    radii = (_NINE_IN_TEN * np.sqrt(variances.clip(0))).clip(max=90)
    return ups_at(np.stack([np.cos(turn), np.sin(turn)], 1) * radii @ axes.T, centre)


def doubt_outline(estimate: Estimate) -> np.ndarray:
    return ellipse(estimate.posterior.tilt, estimate.posterior.covariance)


def telling_cues(estimate: Estimate) -> list[Cue]:
    """One of each name, by how much it counted. Those with next to nothing to say are left out."""
    shares = estimate.posterior.shares
    best = {cue.name: cue for cue in sorted(estimate.cues, key=lambda cue: cue.share)}
    ranked = sorted(best.values(), key=lambda cue: -shares.get(cue.name, 0))
    return [cue for cue in ranked if not cue.local or shares.get(cue.name, 0) > 0.02]


def hit(origin: np.ndarray, ray: np.ndarray) -> np.ndarray | None:
    """Where a ray from outside first meets the unit sphere."""
    ray = ray / np.linalg.norm(ray)
    nearest = origin - (origin @ ray) * ray
    depth = 1 - nearest @ nearest
    return nearest - np.sqrt(depth) * ray if depth >= 0 else None
