"""How much memory there is, and the refusal of what cannot fit."""

from contextlib import suppress
from pathlib import Path

from upright360.engine.errors import UprightError

_ALWAYS_THERE = 256 * 2**20
_CONTROL_GROUP = Path("/sys/fs/cgroup")


def free_memory() -> int:
    """In bytes; within a container, what its limit leaves."""
    import psutil

    free = psutil.virtual_memory().available
    with suppress(OSError, ValueError, KeyError):
        limit = int((_CONTROL_GROUP / "memory.max").read_text())
        use = dict(
            line.split() for line in (_CONTROL_GROUP / "memory.stat").read_text().splitlines()
        )
        free = min(free, limit - int(use["anon"]))
    return free


def require_memory(path: Path, needed: int, budget: int | None = None) -> None:
    if budget is None:
        budget = needed if needed <= _ALWAYS_THERE else free_memory()
    if needed > budget:
        raise UprightError(
            f"{path}: it needs {_amount(needed)} of memory, and only {_amount(budget)} is free."
        )


def _amount(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
