"""Gives each file of a batch a name of its own in the output folder."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from upright360.engine.errors import UprightError
from upright360.engine.files.formats import Format
from upright360.engine.files.inputs import name_key
from upright360.engine.files.scan import Found, Paths
from upright360.engine.jobs.task import Task


def plan_tasks(
    sources: Paths | Iterable[Found],
    folder: str | PathLike[str],
    *,
    format: Format | None = None,
    suffix: str = "",
    metadata_only: bool = False,
) -> list[Task]:
    """Names stay, with `suffix` before the dot. Where two would collide, the later is numbered."""
    check_suffix(suffix)
    files = [
        one if isinstance(one, Found) else Found(Path(one), Path(Path(one).name), True)
        for one in ([sources] if isinstance(sources, str | PathLike) else sources)
    ]
    wishes = [_name(one.relative, format, suffix, metadata_only) for one in files]
    wished, taken = set(map(name_key, wishes)), set()
    counters: dict[str, Iterable[int]] = {}
    tasks = []
    for file, name in zip(files, wishes, strict=True):
        if (key := name_key(name)) in taken:
            numbers = counters.setdefault(key, itertools.count(2))
            numbered = (name.with_stem(f"{name.stem}-{number}") for number in numbers)
            name = next(one for one in numbered if name_key(one) not in wished)
            wished.add(name_key(name))
        taken.add(key)
        tasks.append(Task(file.path, Path(folder, name), named=file.named))
    return tasks


def check_suffix(suffix: str) -> None:
    if set(suffix) & set('/\\:*?"<>|\0'):
        raise UprightError(f"{suffix!r} cannot be part of a file name.")


def _name(relative: Path, format: Format | None, suffix: str, metadata_only: bool) -> Path:
    own = Format.of_name(relative)
    if own is Format.HEIC and not metadata_only:
        format = format or Format.JPEG
    ending = relative.suffix if format in (None, own) else Format(format).suffixes[0]
    return relative.parent / f"{relative.stem}{suffix}{ending}"
