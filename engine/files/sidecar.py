"""The .xmp file that photo managers keep beside a picture."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from upright360.engine.files.formats import IMAGE_SUFFIXES, RAW_SUFFIXES, VIDEO_SUFFIXES
from upright360.engine.files.inputs import Inputs
from upright360.engine.files.metadata.blocks import Metadata, Notices
from upright360.engine.files.metadata.xmp import Xmp, parse_xmp
from upright360.engine.files.output import AlreadyExists, atomic_output, exists, folder_lock

Retag = Callable[[Metadata], Metadata]

_LARGEST = 64 * 2**20
_OWNER = "upright360:SidecarOf"
# Whatever a photo manager would attach a sidecar to.
_OWNERS_SUFFIXES = {*IMAGE_SUFFIXES, *RAW_SUFFIXES, *VIDEO_SUFFIXES, ".insp", ".jxl", ".jp2"}
_OWNERS_SUFFIXES |= {".psd", ".psb", ".xcf", ".kra", ".afphoto", ".gif", ".bmp", ".pdf"}


@dataclass(frozen=True)
class Sidecar:
    """A source's, as it was when the source was read."""

    path: Path
    is_short: bool
    """Named `a.xmp`, rather than `a.jpg.xmp`."""
    xmp: Xmp | None
    """None if it could not be read."""
    status: os.stat_result | None
    is_damaged: bool = False


def sidecars(picture: Path) -> list[Path]:
    """Adobe replaces the picture's suffix; darktable and digiKam add to it."""
    found = []
    for start in dict.fromkeys((picture.stem, picture.name)):
        spellings = (picture.parent / f"{start}{suffix}" for suffix in (".xmp", ".XMP"))
        found += [path for path in spellings if exists(path)][:1]
    return found


def read_sidecars(picture: Path) -> list[Sidecar]:
    found = []
    for path in sidecars(picture):
        status = None
        with suppress(OSError):
            status = path.stat()
        damage: Notices = []
        xmp = _read(path, damage)
        found.append(Sidecar(path, path.stem == picture.stem, xmp, status, bool(damage)))
    return found


class Sidecars:
    """Gives an output its source's sidecars, and never touches those of another file."""

    def __init__(
        self, originals: Sequence[Sidecar], destination: Path, inputs: Inputs, overwrite: bool
    ) -> None:
        self._originals, self._destination = originals, destination
        self._inputs, self._overwrite = inputs, overwrite
        self._mark = Xmp().updated({_OWNER: destination.name})

    def missing(self) -> list[Sidecar]:
        """Those of the source that the output has no copy of."""
        readable = (one for one in self._originals if one.xmp is not None)
        return [one for one in readable if not any(map(exists, self._names(one)))]

    def restore(self, edit: Retag, notices: Notices) -> None:
        with folder_lock(self._destination.parent), ExitStack() as undo:
            for name in self._copy(self.missing(), edit, notices, undo):
                notices.append(f"The sidecar {name.name} was missing, so it was written again.")
            undo.pop_all()

    @contextmanager
    def carried(self, edit: Retag, notices: Notices) -> Iterator[None]:
        """The picture takes its name inside the `with`, under the folder's lock.

        Sidecars go first, so that a finished picture means a finished job. If it fails, they are
        put back as they were.
        """
        with ExitStack() as undo:
            written = self._copy(self._originals, edit, notices, undo)
            yield
            undo.pop_all()
        for old in sidecars(self._destination):
            if old in written or old in self._inputs:
                continue
            if self._overwrite and self._is_ours(old):
                with suppress(OSError):
                    old.unlink()
            if exists(old) and not self._is_shared(old):
                notices.append(f"{old} was there before, and may describe another picture.")

    def _copy(
        self, originals: Sequence[Sidecar], edit: Retag, notices: Notices, undo: ExitStack
    ) -> list[Path]:
        written: list[Path] = []
        for original in reversed(originals):  # the long name first, as it has no other to take
            shown = original.path.name
            if original.xmp is None:
                notices.append(f"The sidecar {shown} could not be read, so it was left out.")
                continue
            if original.is_damaged:
                notices.append(f"The sidecar {shown} is damaged; what could be read was kept.")
            xmp = edit(Metadata(xmp=original.xmp)).xmp.updated(self._mark.properties)
            names = [name for name in self._names(original) if name not in written]
            if free := next((name for name in names if self._is_free(name, xmp)), None):
                before = _content(free)
                with atomic_output(free, overwrite=exists(free), like=original.status) as file:
                    file.write(xmp.to_bytes())
                undo.callback(_put_back, free, before)
                written.append(free)
            elif names:
                raise AlreadyExists(names[-1], ", and may belong to another picture")
            else:
                notices.append(f"The sidecar {shown} was left out, as its name is taken.")
        return written

    def _names(self, original: Sidecar) -> list[Path]:
        """The short name is out if another file, such as a RAW, would take it for its own."""
        picture = self._destination
        short, long = (picture.parent / f"{start}.xmp" for start in (picture.stem, picture.name))
        fits = original.is_short and (self._is_ours(short) or not self._has_namesake)
        return [name for name in [short] * fits + [long] if name not in self._inputs]

    def _is_free(self, name: Path, new: Xmp) -> bool:
        if not exists(name):
            return True
        if not self._overwrite:
            # A run that was stopped between the sidecar and the picture left this very one.
            return (old := _read(name)) is not None and old.to_bytes() == new.to_bytes()
        is_attached = name.stem == self._destination.name or exists(self._destination)
        return self._is_ours(name) or (is_attached and not self._is_shared(name))

    def _is_ours(self, name: Path) -> bool:
        return (xmp := _read(name)) is not None and xmp.text(_OWNER) == self._mark.text(_OWNER)

    def _is_shared(self, sidecar: Path) -> bool:
        return sidecar.stem != self._destination.name and self._has_namesake

    @cached_property
    def _has_namesake(self) -> bool:
        """Names are tried, not listed: a folder can hold 100,000 pictures."""
        start = os.fspath(self._destination.with_suffix(""))
        others = _OWNERS_SUFFIXES - {self._destination.suffix.lower()}
        return any(
            os.path.lexists(start + spelling)
            for suffix in others
            for spelling in (suffix, suffix.upper())
        )


def _content(path: Path) -> bytes | None:
    with suppress(OSError):
        if path.is_file() and path.stat().st_size <= _LARGEST:
            return path.read_bytes()
    return None


def _read(path: Path, notices: Notices | None = None) -> Xmp | None:
    with suppress(ValueError):
        return None if (content := _content(path)) is None else parse_xmp(content, notices=notices)
    return None


def _put_back(path: Path, content: bytes | None) -> None:
    with suppress(OSError):
        if content is None:
            path.unlink()
        else:
            path.write_bytes(content)
