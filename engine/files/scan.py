"""Finds the pictures among files and folders."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from upright360.engine.files.formats import IMAGE_SUFFIXES, RAW_SUFFIXES, VIDEO_SUFFIXES
from upright360.engine.files.inputs import same_folder

Paths = str | PathLike[str] | Iterable[str | PathLike[str]]
"""One, or several."""

_SYSTEM_FOLDERS = {"@eadir", "#recycle", "#snapshot", "@recycle", "$recycle.bin", "__macosx"}
_SYSTEM_FOLDERS |= {"system volume information", "lost+found"}
_HIDDEN_OR_SYSTEM = 0x2 | 0x4  # Windows file attributes
_COUNTED = dict.fromkeys(RAW_SUFFIXES, "raw") | dict.fromkeys(VIDEO_SUFFIXES, "video")
_COUNTED[".insp"] = "unstitched"  # Insta360's


@dataclass(frozen=True, slots=True)
class Found:
    path: Path
    relative: Path
    """Its place below the folder that was scanned, or just its name."""
    named: bool
    """Asked for by name, rather than met in a folder."""


@dataclass(frozen=True)
class Scan:
    found: tuple[Found, ...]
    raw: int
    video: int
    unreadable: tuple[str, ...]
    """A sentence for each folder that could not be listed, or link that could not be followed."""
    unstitched: int = 0


def as_paths(paths: Paths) -> list[Path]:
    return [Path(path) for path in ([paths] if isinstance(paths, str | PathLike) else paths)]


def scan(paths: Paths, recursive: bool = False, *, ignore: Path | None = None) -> Scan:
    """Files are listed once each, in order of name. The folder `ignore` is not entered."""
    found: dict[str, Found] = {}
    skipped: Counter[str] = Counter()
    unreadable: list[str] = []
    entered: set[str] = set()

    def walk(folder: Path) -> Iterator[Path]:
        entered.add(os.path.realpath(folder))
        try:
            with os.scandir(folder) as listing:
                entries = sorted(filter(_shows, listing), key=lambda entry: entry.name)
        except OSError as error:
            unreadable.append(f"{folder}: this folder cannot be read ({error.strerror}).")
            return
        names = []
        for entry in entries:
            try:
                names.append((entry.name, entry.is_dir()))
            except OSError as error:
                unreadable.append(f"{folder / entry.name}: it cannot be read ({error.strerror}).")
        yield from (folder / name for name, is_folder in names if not is_folder)
        for name, is_folder in names:
            is_new = is_folder and recursive and os.path.realpath(folder / name) not in entered
            if is_new and not (ignore and same_folder(folder / name, ignore)):
                yield from walk(folder / name)

    given = as_paths(paths)
    for root in given:
        is_folder = os.path.isdir(root)  # noqa: PTH112 (Path.is_dir raises on some errors)
        for path in walk(root) if is_folder else [root]:
            suffix = path.suffix.lower()
            if suffix in _COUNTED and (is_folder or len(given) > 1):
                skipped[_COUNTED[suffix]] += 1
            elif suffix == ".xmp" and len(given) > 1:
                continue  # a shell's * matches sidecars too
            elif suffix in IMAGE_SUFFIXES or not is_folder:
                relative = path.relative_to(root) if is_folder else Path(path.name)
                found.setdefault(os.path.realpath(path), Found(path, relative, not is_folder))
    raw, video, unstitched = (skipped[what] for what in ("raw", "video", "unstitched"))
    return Scan(tuple(found.values()), raw, video, tuple(unreadable), unstitched)


def _shows(entry: os.DirEntry[str]) -> bool:
    if entry.name.startswith(".") or entry.name.lower() in _SYSTEM_FOLDERS:
        return False
    if os.name != "nt":
        return True
    return (
        not getattr(entry.stat(follow_symlinks=False), "st_file_attributes", 0) & _HIDDEN_OR_SYSTEM
    )
