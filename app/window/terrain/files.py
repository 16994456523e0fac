"""The terrain view's file dialogs: the elevation model, the tagged copy and the overlay."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from upright360.app.window.model.entry import Entry
from upright360.app.window.terrain.finder import Finder, ReadAs
from upright360.app.workers import Job, Lane, explain
from upright360.engine.files import output
from upright360.engine.files.direction import Facing
from upright360.engine.files.inputs import Inputs
from upright360.engine.files.options import ExportOptions
from upright360.engine.files.source import require_unchanged
from upright360.engine.jobs.job import run_task
from upright360.engine.jobs.task import Task

Write = Callable[[Path, bool], Sequence[str]]
"""Takes the destination and whether it may be replaced, and returns notices."""


class Files(QObject):
    told = Signal(str, list, object)
    """A headline, details, and the folder that was written to, if any."""

    def __init__(self, owner: QWidget, finder: Finder, lane: Lane) -> None:
        super().__init__(owner)
        self._owner, self._finder, self._lane = owner, finder, lane

    def choose_model_folder(self) -> None:
        self._choose_model("Choose a Folder of Elevation Tiles", QFileDialog.FileMode.Directory)

    def choose_model_file(self) -> None:
        self._choose_model("Choose an Elevation File", QFileDialog.FileMode.ExistingFile)

    def save_copy(self) -> None:
        if (entry := self._finder.entry) and (found := entry.direction.orientation):
            source, kind, protected = entry.path, entry.adjustment.kind, self._open_paths
            facing = Facing(found.heading_deg, found.tilt, entry.direction.position)
            stamp = entry.survey.stamp if entry.survey else None

            def write(path: Path, overwrite: bool) -> Sequence[str]:
                task = Task(source, path, kind=kind, facing=facing, stamp=stamp)
                if sweep := found.sweep:
                    task = replace(task, span_deg=sweep.span_deg, horizon=sweep.horizon)
                options = ExportOptions(overwrite=overwrite)
                return run_task(task, options=options, protected=protected).notices

            self._save("Save Tagged Copy", entry, f"_oriented{source.suffix}", write)

    def save_overlay(self) -> None:
        entry, land = self._finder.entry, self._finder.land.value
        if entry and land and (found := entry.direction.orientation):
            source, crop = ReadAs.of(entry), entry.crop
            protected = self._open_paths

            def write(path: Path, overwrite: bool) -> Sequence[str]:
                Inputs(protected).refuse(path)
                land.save_overlay(source, found, crop, path, overwrite)
                return ()

            self._save("Save Overlay", entry, "_overlay.jpg", write)

    @property
    def _open_paths(self) -> list[Path]:
        return [entry.path for entry in self._finder.document.entries]

    def _dialog(self, title: str, folder: Path) -> QFileDialog:
        dialog = QFileDialog(self._owner, title, str(folder))
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        return dialog

    def _choose_model(self, title: str, mode: QFileDialog.FileMode) -> None:
        before = self._finder.model_path
        dialog = self._dialog(title, before.parent if before else Path.home())
        dialog.setFileMode(mode)
        if mode is QFileDialog.FileMode.ExistingFile:
            dialog.setNameFilters(["Elevation (*.hgt *.zip *.tif *.tiff)", "All files (*)"])
        dialog.fileSelected.connect(lambda name: self._finder.choose_model(Path(name)))
        dialog.open()

    def _save(self, title: str, entry: Entry, ending: str, write: Write) -> None:
        source, stamp = entry.path, entry.survey.stamp if entry.survey else None

        def start(name: str) -> None:
            path = Path(name if Path(name).suffix else name + Path(ending).suffix)

            def work(job: Job) -> list[str]:
                require_unchanged(source, stamp)
                # The dialog has asked about replacing only the very name that it returned.
                return list(write(path, path == Path(name) and output.exists(path)))

            self._lane.submit(
                path,
                work,
                lambda notices: self.told.emit(f"Saved {path}.", notices, path.parent),
                lambda error: self.told.emit("Nothing was saved.", [explain(error)], None),
            )

        dialog = self._dialog(title, source.parent)
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.selectFile(source.stem + ending)
        dialog.fileSelected.connect(start)
        dialog.open()
