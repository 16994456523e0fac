"""Searches for each photo's direction, and renders the land around the one on show."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QSettings, QTimer, Signal

from upright360.app.window.model.direction import Sighting
from upright360.app.window.model.document import Document
from upright360.app.window.model.entry import Entry
from upright360.app.workers import Job, Latest, Workers, explain
from upright360.engine.errors import Cancelled
from upright360.engine.files.picture import Kind, Picture
from upright360.engine.files.read import read_picture
from upright360.engine.sphere.position import Position
from upright360.engine.sphere.projection import Cylinder
from upright360.engine.terrain.orientation import AS_STATED, Orientation, Sweep

if TYPE_CHECKING:
    from upright360.app.window.terrain.land import Attention, Elevation, Land

NO_MODEL = "No elevation model has been chosen."
_SETTING = "terrain/elevation"
_USUAL_FOV_DEG = 60.0


@dataclass(frozen=True)
class ReadAs:
    """How to read an entry's picture, for a lane."""

    path: Path
    kind: Kind | None
    span_deg: float | None

    @classmethod
    def of(cls, entry: Entry) -> ReadAs:
        return cls(entry.path, entry.adjustment.kind, entry.adjustment.span_deg)

    def __call__(self, width: int) -> Picture:
        return read_picture(self.path, kind=self.kind, span_deg=self.span_deg, min_width=width)


class _Model:
    """A chosen file or folder. It is opened on a lane, when first needed."""

    def __init__(self, path: Path, device: str) -> None:
        self.path, self._device = path, device

    @cached_property
    def opened(self) -> Elevation:
        from upright360.app.window.terrain.land import Elevation

        return Elevation(self.path, self._device)


class Finder(QObject):
    changed = Signal()
    """Anything that the terrain view shows."""

    def __init__(
        self, document: Document, workers: Workers, settings: QSettings, device: str
    ) -> None:
        super().__init__(document)
        self.document, self._lane, self._settings = document, workers.estimate, settings
        self._device = device
        remembered = str(settings.value(_SETTING, ""))
        self._model = _Model(Path(remembered), device) if remembered else None
        self.land: Latest[Land] = Latest(workers.preview, self.changed.emit)
        self.attention: Latest[Attention] = Latest(workers.estimate, self.changed.emit)
        self.share = 0.0
        """How far the search for the picture on show has got."""
        self._searching: tuple[Entry, Position] | None = None
        self._shows_panoramas = self._wants_attention = False
        self._soon = QTimer(self, singleShot=True, interval=0)
        self._soon.timeout.connect(self._advance)
        document.entries_changed.connect(self._wake)
        document.current_changed.connect(self._follow)

    @property
    def model_path(self) -> Path | None:
        return self._model.path if self._model else None

    @property
    def entry(self) -> Entry | None:
        """The current entry, if the terrain view shows it."""
        entry = self.document.current
        if entry is None or entry.missing or entry.facts is None:
            return None
        return entry if entry.is_photo or self._shows_panoramas else None

    @property
    def orientation(self) -> Orientation | None:
        """What is drawn. Where the search found nothing, that is a start to pin or drag from."""
        entry = self.entry
        if entry is None or entry.facts is None:
            return None
        if entry.direction.orientation or entry.direction.sighting is None:
            return entry.direction.orientation
        tags = entry.facts.tags
        hfov_deg = (tags.hfov_deg or _USUAL_FOV_DEG) if entry.is_photo else None
        sweep = None
        if entry.facts.kind is Kind.CYLINDER:
            grid = Cylinder(entry.facts.width, entry.facts.height, entry.crop)
            sweep = Sweep(entry.crop.width * 360, grid.horizon)
        return Orientation(tags.compass_deg or 0.0, entry.correction.tilt, hfov_deg, sweep=sweep)

    def choose_model(self, path: Path) -> None:
        """Choosing the same one again finds the tiles that have been added to it."""
        self._model = _Model(path, self._device)
        self._settings.setValue(_SETTING, str(path))
        self._lane.cancel(self)
        self.document.forget_sightings()

    def use_device(self, device: str) -> None:
        self._device = device
        self._model = self._model and _Model(self._model.path, device)

    def show_panoramas(self, shown: bool) -> None:
        self._shows_panoramas = shown
        self.document.current_changed.emit()

    def want_attention(self, wanted: bool) -> None:
        self._wants_attention = wanted
        self._follow()

    def _wake(self) -> None:
        self._soon.start()

    def _follow(self) -> None:
        entry, model = self.entry, self._model
        if entry and model and (position := entry.direction.position):
            eye = entry.direction.orientation.eye if entry.direction.orientation else AS_STATED
            self.land.want((model, position, eye), lambda: model.opened.land(position, eye))
            if self._wants_attention and entry.is_photo:
                source = ReadAs.of(entry)
                self.attention.want(
                    (model, position, entry, entry.revision),
                    lambda: model.opened.attention(source, position),
                )
            else:
                self.attention.drop()
            if entry.direction.sighting is None and self._searching != (entry, position):
                self.share = 0.0
                self._lane.cancel(self)  # the picture on show comes first
        else:
            self.land.drop()
            self.attention.drop()
        self._wake()
        self.changed.emit()

    def _advance(self) -> None:
        entries = chain([self.entry] if self.entry else [], self.document.tally.unsighted)
        wanted = (
            (e, at)
            for e in entries
            if (at := e.direction.position) and e.direction.sighting is None
        )
        if self._model is None:
            for entry, position in list(wanted):
                self.document.take_sighting(entry, position, entry.crop, Sighting(None, NO_MODEL))
        elif not self._lane.is_busy(self) and (first := next(wanted, None)):
            self._search(self._model, *first)

    def _search(self, model: _Model, entry: Entry, position: Position) -> None:
        source, revision = ReadAs.of(entry), entry.revision
        self._searching, crop = (entry, position), entry.crop

        def progressed(share: float) -> None:
            if entry is self.entry and position == entry.direction.position:
                self.share = share
                self.changed.emit()

        def work(job: Job) -> Sighting:
            def report(share: float) -> None:
                job.post(partial(progressed, share))

            return Sighting(model.opened.search(source, position, crop, job, report))

        def done(sighting: Sighting | None) -> None:
            self._searching = None
            if sighting and entry.revision == revision and model is self._model:
                self.document.take_sighting(entry, position, crop, sighting)
            self._wake()

        def failed(error: Exception) -> None:
            done(None if isinstance(error, Cancelled) else Sighting(None, explain(error)))

        self._lane.submit(self, work, done, failed)
