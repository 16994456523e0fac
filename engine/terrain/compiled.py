"""The decorator for inner loops."""

from collections.abc import Callable
from typing import Any

import numba

# Not full fastmath: NaN and infinity mark missing ground and sky.
_OPTIONS: dict[str, Any] = {
    "forceinline": True,
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "nsz"},
}


def compiled(function: Callable[..., Any]) -> Any:
    """Compile on first call and keep the result beside the source, or else in the user's cache.

    numba's cache watches one file only, so a compiled function calls no other module's.
    """
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # neither place can be written
        return numba.njit(**_OPTIONS)(function)
