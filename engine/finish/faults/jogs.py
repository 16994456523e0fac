"""Places where a straight edge ends and its like goes on a little to one side.

Every image here is 8-bit grey, and the edges that count run down it, within about 50° of its
columns. Its transpose gives the others.
"""

from __future__ import annotations

import cv2
import numpy as np

_FIELDS = "row", "column", "slope", "step", "merit", "length"
JOG = np.dtype([(name, "f4") for name in _FIELDS])
"""`slope` is in columns a row. `step` is how many columns the lower part lies to the right.
`length` is how many rows the shorter part runs on smoothly."""
PATCH = 65
"""The side of the square around a jog by which it is judged."""

_MOST_STEP_PX = 11
_STRIDE = 4  # rows from one point of an edge to the next
_RUN = 5  # points on either side of a jog
_SPAN = _RUN + 2  # points from the start of one run to the next: a blend hides those between
_LEAST_STRENGTH = 20  # a clean edge of 3 levels
_ACROSS = np.array([[-1, -2, 0, 2, 1]], np.float32)
_SMOOTH = np.array([[1, 4, 6, 4, 1]], np.float32)


def find_jogs(grey: np.ndarray, most: int) -> np.ndarray:
    """The straightest and strongest jogs, best first."""
    places, slopes, strengths = _edge_points(grey)
    sides = (strengths > 0, strengths < 0)
    jogs = np.concatenate(
        [_jogs(places[side], slopes[side], strengths[side], grey.shape[1]) for side in sides]
    )
    jogs = jogs[np.argsort(-jogs["merit"])[: 3 * most]]
    rows, columns, slopes = (np.ascontiguousarray(jogs[name]) for name in _FIELDS[:3])
    down, right = rows[:, None] - rows, columns[:, None] - columns
    repeats = (np.abs(down) < 3.2 * _STRIDE) & (np.abs(right - down * slopes) < 2.5)
    return jogs[~np.tril(repeats, -1).any(1)][:most]


def patches(grey: np.ndarray, jogs: np.ndarray) -> np.ndarray:
    """(count, PATCH, PATCH), sheared and mirrored so that each edge runs down and steps right.

    The samples spread out towards the rim, to tell a long line from a short one at no extra cost.
    """
    if not len(jogs):
        return np.empty((0, PATCH, PATCH), np.uint8)
    reach = np.arange(PATCH, dtype=np.float32) - PATCH // 2
    row, column, slope, step = (jogs[name][:, None, None] for name in _FIELDS[:4])
    down, across = (reach + more * reach**3 / reach[-1] ** 2 for more in (0.8, 0.4))
    x = (column + slope * down[:, None]) + np.sign(step) * across
    y = np.broadcast_to(np.rint(row) + down[:, None], x.shape)
    x, y = (values.reshape(len(jogs), -1) for values in (x, y))
    found = cv2.remap(grey, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return found.reshape(-1, PATCH, PATCH)


def centred(jogs: np.ndarray, shown: np.ndarray) -> np.ndarray:
    """The jogs, moved along their edges to the row where each changes sides in its patch."""
    middle, reach = PATCH // 2, 3 * _STRIDE
    slopes = np.gradient(shown[:, middle - reach : middle + reach].astype(np.float32), axis=2)
    aside = np.ceil(np.abs(jogs["step"]) / 2).astype(int)
    old, new = (slopes[np.arange(len(jogs)), :, middle + side * aside] for side in (-1, 1))
    down = np.cumsum(np.abs(old) - np.abs(new), 1).argmax(1) - reach + 0.5
    moved = jogs.copy()
    moved["row"] += down
    moved["column"] += down * jogs["slope"]
    return moved


def _edge_points(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Place, slope and signed strength of each edge on every `_STRIDE`th row.

    A place is its line's number times the width, plus its column. So places are in order, and
    the nearest to any point is found by bisection.
    """
    last = len(grey) // _STRIDE * _STRIDE
    upper, lower = grey[1:last:_STRIDE], grey[2:last:_STRIDE]
    across = cv2.filter2D(cv2.add(upper, lower, dtype=cv2.CV_16S), -1, _ACROSS).ravel()
    down = cv2.filter2D(cv2.subtract(lower, upper, dtype=cv2.CV_16S), -1, _SMOOTH).ravel()
    size = np.abs(across)
    peaks = (size[1:-1] > np.maximum(size[:-2], _LEAST_STRENGTH)) & (size[1:-1] >= size[2:])
    at = np.flatnonzero(peaks) + 1
    at = at[np.abs(down[at]) < 1.4 * size[at]]
    left, peak, right = (size[at + shift].astype(np.float32) for shift in (-1, 0, 1))
    strengths = across[at].astype(np.float32)
    return at + (left - right) / (2 * (left + right - 2 * peak)), -down[at] / strengths, strengths


def _nearest(places: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    return np.searchsorted((places[1:] + places[:-1]) / 2, wanted)


def _runs(places: np.ndarray, slopes: np.ndarray, width: int) -> tuple[np.ndarray, ...]:
    """Indices (_RUN, count) of points that follow one another without a bend; and for each run,
    how many points its edge has up to its middle, and from there on."""
    expected = places + width + slopes * _STRIDE
    following = _nearest(places, expected)
    moves = places[following] - places
    bends = np.where(np.abs(places[following] - expected) < 2, np.abs(moves[following] - moves), 9)
    goes_on = bends < 1.5
    runs = [np.flatnonzero(goes_on)]
    for _ in range(_RUN - 1):
        runs.append(following[runs[-1]])
    whole = np.compress(goes_on[runs[1:-2]].all(0), runs, axis=1)
    ahead, end = (
        (bends < 0.5).astype(np.int16),
        np.where(bends < 0.5, following, np.arange(len(bends))),
    )
    for _ in range(6):  # each round doubles how far `end` looks
        ahead, end = ahead + ahead[end], end[end]
    middle = whole[_RUN // 2]
    behind = np.bincount(end)[end[middle]] - ahead[middle]
    return whole, np.where(ahead[middle] == 2**6, 2**6, behind), ahead[middle]


def _jogs(places: np.ndarray, slopes: np.ndarray, strengths: np.ndarray, width: int) -> np.ndarray:
    """Pair each run with the one that carries it on. All are lighter on the same side."""
    runs, behind, ahead = _runs(places, slopes, width)
    along = np.arange(_RUN) - _RUN // 2
    starts, points = places[runs[0]], places[runs] - width * along[:, None]
    middle = points.mean(0)
    lean = along @ (points - middle) / (along @ along)
    wobble = (points - middle - along[:, None] * lean).std(0)
    strength = np.log(np.abs(strengths[runs]).mean(0))
    other = _nearest(starts, middle + (width + lean) * (_SPAN - _RUN // 2))
    # By the mean of the two leans, an edge that curves evenly has no step.
    slope = (lean + lean[other]) / 2
    step = middle[other] - middle - (width + slope) * _SPAN
    bend, change = np.abs(lean - lean[other]), np.abs(strength - strength[other])
    doubt = np.hypot(wobble, wobble[other]) + bend + 0.3 * change + 0.3
    merit = np.minimum(np.abs(step), 1.6) * (strength - 2) / doubt
    line, column = np.divmod(middle, width)
    row = (line + _SPAN / 2) * _STRIDE + 1.5
    length = np.minimum(behind, ahead[other] + 2) * _STRIDE
    fields = row, column + (slope * _SPAN + step) / 2, slope / _STRIDE, step, merit, length
    keep = (np.abs(step) > 0.8) & (np.abs(step) < _MOST_STEP_PX) & (bend < 1) & (change < 0.8)
    return np.rec.fromarrays([field[keep] for field in fields], JOG).view(np.ndarray)
