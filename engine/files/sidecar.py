"""The .xmp file that photo managers keep beside a picture."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from weakref import WeakKeyDictionary

from upright360.engine.files.inputs import Inputs
from upright360.engine.files.metadata.blocks import Metadata, Notices
from upright360.engine.files.metadata.xmp import Xmp, parse_xmp
from upright360.engine.files.output import already_exists, atomic_output, exists

Edit = Callable[[Metadata], Metadata]

_LARGEST = 64 * 2**20
_OWNER = "upright360:SidecarOf"
_WRITING = threading.Lock()  # a.jpg and a.png of one batch both want a.xmp
_Listing = defaultdict[str, set[str]]
"""A folder's names, by their stems."""
_LISTINGS: WeakKeyDictionary[Inputs, dict[Path, _Listing]] = WeakKeyDictionary()


def sidecars(picture: Path) -> list[Path]:
    """Adobe replaces the picture's suffix; darktable and digiKam add to it."""
    found = []
    for start in dict.fromkeys((picture.stem, picture.name)):
        spellings = (picture.parent / f"{start}{suffix}" for suffix in (".xmp", ".XMP"))
        found += [path for path in spellings if exists(path)][:1]
    return found


class Sidecars:
    """Gives an output its source's sidecars, and never touches those of another file."""

    def __init__(self, source: Path, destination: Path, inputs: Inputs, overwrite: bool) -> None:
        self._source, self._destination = source, destination
        self._inputs, self._overwrite = inputs, overwrite
        self._mark = Xmp().updated({_OWNER: destination.name})
        self._originals = {path: _read(path) for path in sidecars(source)}

    def missing(self) -> list[Path]:
        """Those of the source that the output has no copy of."""
        lacking = (s for s in self._originals if not any(map(exists, self._names(s))))
        return [path for path in lacking if self._originals[path] is not None]

    def restore(self, edit: Edit, notices: Notices) -> None:
        with _WRITING:
            for name in self._copy(self.missing(), edit, notices):
                notices.append(f"The sidecar {name.name} was missing, so it was written again.")

    def carry(self, edit: Edit, notices: Notices) -> None:
        """Comes before the picture takes its name."""
        with _WRITING:
            written = self._copy([*self._originals], edit, notices)
            if (
                listing := _LISTINGS.get(self._inputs, {}).get(self._destination.parent)
            ) is not None:
                _enter(listing, self._destination)
            for old in sidecars(self._destination):
                if old in written or old in self._inputs:
                    continue
                if self._overwrite and self._is_ours(old):
                    with suppress(OSError):
                        old.unlink()
                if exists(old) and not self._has_namesake(old):
                    notices.append(f"{old} was there before, and may describe another picture.")

    def _copy(self, paths: list[Path], edit: Edit, notices: Notices) -> list[Path]:
        written: list[Path] = []
        for path in reversed(paths):  # the long name first, as it has no other to fall back on
            if (xmp := self._originals[path]) is None:
                notices.append(f"The sidecar {path.name} could not be read, so it was left out.")
                continue
            xmp = edit(Metadata(xmp=xmp)).xmp.updated(self._mark.properties)
            names = [name for name in self._names(path) if name not in written]
            if free := next((name for name in names if self._is_free(name, xmp)), None):
                with atomic_output(free, overwrite=exists(free)) as file:
                    file.write(xmp.to_bytes())
                written.append(free)
            elif names:
                raise already_exists(names[-1], ", and may belong to another picture")
            else:
                notices.append(f"The sidecar {path.name} was left out, as its name is taken.")
        return written

    def _names(self, sidecar: Path) -> list[Path]:
        """The short name is out if another file, such as a RAW, would take it for its own."""
        picture = self._destination
        short, long = (picture.parent / f"{start}.xmp" for start in (picture.stem, picture.name))
        is_short = sidecar.stem == self._source.stem
        fits = is_short and (self._is_ours(short) or not self._has_namesake(short))
        return [name for name in [short] * fits + [long] if name not in self._inputs]

    def _is_free(self, name: Path, new: Xmp) -> bool:
        if not exists(name):
            return True
        if not self._overwrite:
            # A run that was stopped between the sidecar and the picture left this very one.
            return (old := _read(name)) is not None and old.to_bytes() == new.to_bytes()
        is_attached = name.stem == self._destination.name or exists(self._destination)
        return self._is_ours(name) or (is_attached and not self._has_namesake(name))

    def _is_ours(self, name: Path) -> bool:
        return (xmp := _read(name)) is not None and xmp.text(_OWNER) == self._mark.text(_OWNER)

    def _has_namesake(self, sidecar: Path) -> bool:
        try:
            names = _listing(sidecar.parent, self._inputs)[sidecar.stem.casefold()]
        except OSError:
            return True
        return bool(names - {sidecar.name.casefold(), self._destination.name.casefold()})


def _listing(folder: Path, job: Inputs) -> _Listing:
    """Read once a job, as a folder can hold 100,000 pictures. `carry` adds the job's own."""
    listings = _LISTINGS.setdefault(job, {})
    if folder not in listings:
        listing: _Listing = defaultdict(set)
        for path in folder.iterdir():
            _enter(listing, path)
        listings[folder] = listing
    return listings[folder]


def _enter(listing: _Listing, path: Path) -> None:
    listing[path.stem.casefold()].add(path.name.casefold())


def _read(path: Path) -> Xmp | None:
    try:
        is_fit = path.is_file() and path.stat().st_size <= _LARGEST
        return parse_xmp(path.read_bytes()) if is_fit else None
    except (OSError, ValueError):
        return None
