"""The .xmp file that photo managers keep beside a picture."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from upright360.engine.files.metadata.blocks import Metadata, Notices
from upright360.engine.files.metadata.record import read_record
from upright360.engine.files.metadata.xmp import Xmp, parse_xmp
from upright360.engine.files.output import Inputs, already_exists, atomic_output, exists

_LARGEST = 64 * 2**20


def sidecars(picture: Path) -> list[Path]:
    """Adobe replaces the picture's suffix; darktable and digiKam add to it."""
    found = []
    for start in dict.fromkeys((picture.stem, picture.name)):
        spellings = (picture.parent / f"{start}{suffix}" for suffix in (".xmp", ".XMP"))
        found += [path for path in spellings if exists(path)][:1]
    return found


def carry_sidecars(
    source: Path,
    destination: Path,
    edit: Callable[[Metadata], Metadata],
    inputs: Inputs,
    overwrite: bool,
    notices: Notices,
) -> None:
    for path in sidecars(source):
        if (xmp := _read(path)) is None:
            notices.append(f"The sidecar {path.name} could not be read, so it was left out.")
            continue
        xmp = edit(Metadata(xmp=xmp)).xmp
        # The short name can be taken, by the source's own sidecar or that of a namesake.
        starts = [destination.stem] * (path.stem == source.stem) + [destination.name]
        names = [destination.parent / f"{start}.xmp" for start in starts]
        free = [name for name in names if name not in inputs and (overwrite or _is_free(name, xmp))]
        if not free:
            raise already_exists(names[-1])
        with atomic_output(free[0], overwrite=overwrite or exists(free[0])) as file:
            file.write(xmp.to_bytes())


def _is_free(path: Path, new: Xmp) -> bool:
    """A run that was stopped between the sidecar and the picture has left this very sidecar."""
    if not exists(path):
        return True
    old = _read(path)
    return old is not None and read_record(old) is not None and old.to_bytes() == new.to_bytes()


def _read(path: Path) -> Xmp | None:
    try:
        is_fit = path.is_file() and path.stat().st_size <= _LARGEST
        return parse_xmp(path.read_bytes()) if is_fit else None
    except (OSError, ValueError):
        return None
