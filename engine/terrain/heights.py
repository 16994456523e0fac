"""Tells the ground's surface from other things that elevation files hold."""

from __future__ import annotations

import numpy as np

from upright360.engine.sphere.position import Position

_DEPRESSIONS = (
    (30.0, 35.0, 33.2, 36.2, -440),  # the Dead Sea and the Jordan
    (11.0, 39.5, 15.0, 42.8, -160),  # the Afar
    (42.0, 88.0, 43.5, 91.0, -160),  # Turpan
    (28.5, 19.0, 30.6, 31.5, -140),  # Qattara, Faiyum and their neighbours
    (42.5, 50.8, 44.0, 53.0, -135),  # Karagiye
    (40.0, 56.5, 42.5, 59.0, -85),  # Akjagaya
    (36.0, 44.0, 50.0, 55.5, -28),  # the Caspian, at its surface
    (-50.0, -69.5, -49.0, -68.0, -110),  # Laguna del Carbón
    (32.3, -117.6, 37.2, -115.0, -90),  # Death Valley and the Salton Sea
    (27.3, -13.1, 27.9, -12.5, -60),  # Sebkha Tah
    (18.3, -72.0, 18.7, -71.2, -50),  # Lake Enriquillo
    (33.5, 5.8, 34.7, 8.0, -45),  # the chotts
)
"""Where land lies far under the sea's level: south, west, north, east, and the lowest height."""
_AGREEING_M = 20.0


def lowest_surface_m(position: Position) -> float:
    """Whatever is lower than this near a position is the floor of a sea."""
    floors = (
        floor_m
        for south, west, north, east, floor_m in _DEPRESSIONS
        if south <= position.latitude <= north and west <= position.longitude <= east
    )
    return min(floors, default=0.0)


def impostor(one: np.ndarray, other: np.ndarray) -> np.ndarray | None:
    """Of two rasters of one place that cannot both be heights, the one that is not.

    Slopes, aspects and errors all change faster, for their range, than the heights they come from.
    """
    step = max(1, max(one.shape) // 200)
    ours, theirs = one[::step, ::step], other[::step, ::step]
    both = np.isfinite(ours + theirs)
    if not both.any():
        return None
    size_m = max(np.median(np.abs(ours[both])), np.median(np.abs(theirs[both])))
    if np.median(np.abs(ours - theirs)[both]) < max(size_m / 2, _AGREEING_M):
        return None
    return max(one, other, key=_roughness)


def _roughness(values: np.ndarray) -> float:
    steps, spread = np.abs(np.diff(values)), float(np.nanstd(values))
    return float(np.nansum(steps)) / np.isfinite(steps).sum() / spread if spread else np.inf
