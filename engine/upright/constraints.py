"""What each line segment would say about the tilt, under each reading of it.

A segment may be a vertical, a piece of the horizon, or a horizontal that runs to a vanishing
point. Near level, each reading is a linear equation in the unknowns: the x and y of true up,
and a correction to the bearing of each vanishing point, all in degrees.
"""

from typing import NamedTuple

import numpy as np

from upright360.engine.upright.segments import APPEARANCE_FEATURES, Segments

VANISHING_POINTS = 3
UNKNOWNS = 2 + VANISHING_POINTS
FEATURES = APPEARANCE_FEATURES + 10
MOST = 400
_FURTHEST_DEG = 8.0


class Constraints(NamedTuple):
    """Rows of `slopes · unknowns + offsets = 0`, padded to MOST with rows that are not `used`."""

    slopes: np.ndarray
    offsets: np.ndarray
    features: np.ndarray
    used: np.ndarray


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _lever(middles: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Dividing by this turns a line's miss of a point into the angle by which it leans."""
    return np.sqrt(1.01 - np.square(middles @ points.T))


def _vanishing_points(
    normals: np.ndarray, middles: np.ndarray, lengths: np.ndarray
) -> list[tuple[np.ndarray, float]]:
    """The points on the horizon that most segments run to, with the length that supports each."""
    bearings = np.radians(np.arange(0, 180, 1.0))
    points = np.stack([np.cos(bearings), np.sin(bearings), np.zeros_like(bearings)], 1)
    agreement = np.exp(-np.square(normals @ points.T / _lever(middles, points) / 0.035))
    # Verticals run to no such point, and segments on the horizon run to all of them.
    weights = lengths * (np.abs(normals[:, 2]) > 0.15) * (np.abs(normals[:, 2]) < 0.995)
    found = []
    for _ in range(VANISHING_POINTS):
        support = weights @ agreement
        best = support.argmax()
        found.append((points[best], float(support[best])))
        weights = weights * (agreement[:, best] < 0.02)
    return found


def constraints_of(segments: Segments) -> Constraints:
    """`segments` must be in a frame that is level to within a few degrees."""
    middles = _unit(segments.starts + segments.ends)
    chords = segments.ends - segments.starts
    lengths = np.degrees(np.linalg.norm(chords, axis=1))
    tangents = _unit(chords)
    normals = np.cross(middles, tangents)
    zenith = np.array([0.0, 0.0, 1.0])
    everywhere, blank = np.ones(len(middles), bool), np.zeros((len(middles), VANISHING_POINTS))
    on_horizon = (np.abs(middles[:, 2]) < 0.1) & (np.abs(tangents[:, 2]) < 0.1)
    upright = np.abs(normals[:, 2]) < 0.1
    rows = []

    def add(
        kind: int,
        slopes: np.ndarray,
        offsets: np.ndarray,
        lever: np.ndarray | float,
        support: float,
        allowed: np.ndarray,
    ) -> None:
        offsets = np.degrees(offsets / lever)
        context = [
            np.log(lengths / 8),
            2 * np.abs(middles[:, 2]) * (kind != 2),  # for that reading it is the answer itself
            2 * middles[:, 2] * (kind in (0, 3)),
            np.log(lever),
            np.log((support + 10) / 200),
            np.log((support + 10) / (lengths.sum() + 10)) + 2,
            *np.eye(4)[kind],
        ]
        columns = np.broadcast_arrays(offsets, *(slopes.T / lever), *context)
        table = np.column_stack([*columns, segments.appearance])
        rows.append(table[allowed & (np.abs(offsets) < _FURTHEST_DEG)])

    lever = _lever(middles, zenith)
    add(0, np.c_[normals[:, :2], blank], normals[:, 2], lever, lengths @ upright, everywhere)
    for kind, level in ((1, tangents), (2, middles)):
        allowed = on_horizon & (lengths > 6)
        add(kind, np.c_[level[:, :2], blank], level[:, 2], 1.0, lengths @ on_horizon, allowed)
    for index, (point, support) in enumerate(_vanishing_points(normals, middles, lengths)):
        swing = np.outer(normals @ np.cross(zenith, point), np.eye(VANISHING_POINTS)[index])
        slopes = np.c_[-np.outer(normals[:, 2], point[:2]), swing]
        add(3, slopes, normals @ point, _lever(middles, point), support, ~upright)

    table = np.concatenate(rows)
    table = table[np.argsort(-table[:, 1 + UNKNOWNS], kind="stable")[:MOST]]  # longest first
    used = np.arange(MOST) < len(table)
    table = np.pad(table, ((0, MOST - len(table)), (0, 0))).astype(np.float32)
    return Constraints(table[:, 1 : 1 + UNKNOWNS], table[:, 0], table[:, 1 + UNKNOWNS :], used)
