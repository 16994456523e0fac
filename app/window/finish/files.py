"""Finishing's files: logos, views for another editor, flat photos and companions."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from upright360.app.window.model.document import Document
from upright360.app.window.model.entry import Entry
from upright360.app.window.model.survey import survey
from upright360.app.wording import count
from upright360.app.workers import Job, Lane, explain
from upright360.engine.errors import stop_if
from upright360.engine.files import output
from upright360.engine.files.formats import IMAGE_SUFFIXES, Format
from upright360.engine.files.options import ExportOptions
from upright360.engine.finish.finishing import Finishing
from upright360.engine.finish.logo import Logo
from upright360.engine.finish.retouch import Loan
from upright360.engine.finish.view import View
from upright360.engine.jobs import retouching
from upright360.engine.jobs.adjustment import Adjustment
from upright360.engine.jobs.batch import level_many
from upright360.engine.jobs.companion import Like
from upright360.engine.jobs.finishing import WALLS_WIDTH, wall_yaw_deg
from upright360.engine.jobs.job import run_task
from upright360.engine.jobs.plan import plan_tasks
from upright360.engine.jobs.task import Failed, Levelled, Task

Result = TypeVar("Result")

_PATTERNS = " ".join(f"*{suffix}" for suffix in sorted(IMAGE_SUFFIXES))
_EXACT, _SMOOTH = "Depth maps and masks: no new values", "Other exposures: interpolated"


class Files(QObject):
    """Each step acts on the picture that was on show when it was asked for."""

    told = Signal(str, list, object)
    """A headline, details, and the folder that was written to, if any."""

    def __init__(self, owner: QWidget, document: Document, lane: Lane) -> None:
        super().__init__(owner)
        self._owner, self._document, self._lane = owner, document, lane
        self._folder: Path | None = None
        """Where the last view for an editor went."""

    def choose_logo(self, entry: Entry) -> None:
        def take(logo: Logo) -> None:
            self._finish(entry, "Nadir Logo", nadir=logo)

        self._open(
            "Choose a Logo",
            entry.path.parent,
            lambda path: self._run(lambda: Logo.read(path), take, "The logo was not taken."),
        )

    def lend(self, entry: Entry, view: View | None) -> None:
        def start(path: Path, overwrite: bool) -> None:
            task, protected = self._task(entry, path), self._open_paths

            def done(loan: Loan) -> None:
                self._folder = path.parent
                loans = retouching.with_loan(entry.adjustment, loan).loans
                self._document.edit("Save for Retouching", {entry: {"loans": loans}})
                hint = "Edit it without cropping or resizing, then choose Take Back."
                self.told.emit(f"Saved {path}.", [hint], path.parent)

            self._run(lambda: retouching.lend(task, view, overwrite, protected), done)

        is_deep = entry.facts and not entry.facts.depth.startswith("8")
        ending = f"_{'view' if view else 'nadir'}{'.tif' if is_deep else '.png'}"
        self._save("Save for Retouching", entry, ending, start)

    def take_back(self, entry: Entry) -> None:
        def done(adjustment: Adjustment) -> None:
            self._finish(entry, "Take Back", retouches=adjustment.finishing.retouches)

        def start(path: Path) -> None:
            adjustment = entry.adjustment
            self._run(lambda: retouching.with_edit(adjustment, path), done, "Nothing was taken.")

        self._open("Take Back an Edited View", self._folder or entry.path.parent, start)

    def save_photo(self, entry: Entry, view: View) -> None:
        def start(path: Path, overwrite: bool) -> None:
            task, protected = self._task(entry, path), self._open_paths
            task = replace(task, finishing=replace(task.finishing, perspective=view, view=None))
            options = ExportOptions(overwrite=overwrite)
            self._run(
                lambda: run_task(task, options=options, protected=protected),
                lambda done: self.told.emit(f"Saved {path}.", list(done.notices), path.parent),
            )

        is_heic = Format.of_name(entry.path) is Format.HEIC
        self._save(
            "Save View as Photo", entry, f"_view{'.jpg' if is_heic else entry.path.suffix}", start
        )

    def square(self, entries: Sequence[Entry]) -> None:
        """Each turns to the wall that is nearest to its centre as it now is."""
        leads = dict.fromkeys(entry.lead for entry in entries if entry.is_panorama)
        shown = {entry: (entry.adjustment, entry.crop, entry.correction) for entry in leads}

        def work(job: Job) -> dict[Entry, float | None]:
            found = {}
            for entry, (adjustment, crop, correction) in shown.items():
                stop_if(job.cancelled)
                _, picture = survey(entry.path, adjustment, WALLS_WIDTH)
                found[entry] = (
                    wall_yaw_deg(picture.with_crop(crop), correction) if picture else None
                )
            return found

        def done(found: dict[Entry, float | None]) -> None:
            wishes = {}
            for entry, yaw_deg in found.items():
                if yaw_deg is not None:
                    yaw_deg += 90 * round((entry.correction.yaw_deg - yaw_deg) / 90)
                    wishes[entry] = {"yaw_deg": round(math.remainder(yaw_deg, 360), 2)}
            self._document.edit("Square to Wall", wishes)
            if left := [entry.path.name for entry in found if entry not in wishes]:
                self.told.emit("No walls show clearly, so these were not turned:", left, None)

        self._lane.submit(object(), work, done, partial(self._tell_failed, "Nothing was turned."))

    def rotate_companions(self, entry: Entry, inverse: bool) -> None:
        """They go beside the picture's latest export, whose rotation they take."""
        panoramas = (one for one in reversed(entry.delivery.exports) if one.path.exists())
        if (export := next(panoramas, None)) is None:
            self.told.emit("Export this picture first: companions take its rotation.", [], None)
            return
        dialog = self._dialog("Choose Companion Files", entry.path.parent)
        dialog.setFileMode(QFileDialog.FileMode.ExistingFiles)
        dialog.setNameFilters([f"{kind} ({_PATTERNS})" for kind in (_EXACT, _SMOOTH)])
        folder, protected = export.path.parent, self._open_paths

        def start(names: list[str]) -> None:
            is_exact = dialog.selectedNameFilter().startswith(_EXACT)
            options = ExportOptions(interpolation="nearest" if is_exact else None)

            def work() -> list[Levelled | Failed]:
                like = Like.read(export.path, inverse=inverse)
                tasks = plan_tasks(names, folder, suffix="_camera" if inverse else "_level")
                tasks = [replace(task, like=like) for task in tasks]
                return list(level_many(tasks, options=options, protected=protected))

            self._run(work, lambda outcomes: self._tell_companions(outcomes, folder))

        dialog.filesSelected.connect(start)
        dialog.open()

    def _tell_companions(self, outcomes: Sequence[Levelled | Failed], folder: Path) -> None:
        failures = [one.message for one in outcomes if isinstance(one, Failed)]
        written = f"{len(outcomes) - len(failures)} of {count(len(outcomes), 'companion')}"
        self.told.emit(f"Rotated {written} to {folder}.", failures, folder)

    def _task(self, entry: Entry, destination: Path) -> Task:
        """The picture as it shows, even while its estimate is still to come."""
        task = entry.delivery.task(destination)
        return (
            task
            if task.estimate or task.correction
            else replace(task, correction=entry.correction, yaw_deg=None)
        )

    @property
    def _open_paths(self) -> list[Path]:
        return [entry.path for entry in self._document.entries]

    def _finish(self, entry: Entry, text: str, **fields: object) -> None:
        finishing = Finishing(**fields).over(entry.adjustment.finishing)  # type: ignore[arg-type]
        self._document.edit(text, {entry: {"finishing": finishing}})

    def _run(
        self,
        work: Callable[[], Result],
        done: Callable[[Result], None],
        failure: str = "Nothing was saved.",
    ) -> None:
        self._lane.submit(object(), lambda job: work(), done, partial(self._tell_failed, failure))

    def _tell_failed(self, headline: str, error: Exception) -> None:
        self.told.emit(headline, [explain(error)], None)

    def _dialog(self, title: str, folder: Path) -> QFileDialog:
        dialog = QFileDialog(self._owner, title, str(folder))
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        return dialog

    def _open(self, title: str, folder: Path, start: Callable[[Path], None]) -> None:
        dialog = self._dialog(title, folder)
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
        dialog.setNameFilters([f"Pictures ({_PATTERNS})", "All files (*)"])
        dialog.fileSelected.connect(lambda name: start(Path(name)))
        dialog.open()

    def _save(
        self, title: str, entry: Entry, ending: str, start: Callable[[Path, bool], None]
    ) -> None:
        def chosen(name: str) -> None:
            path = Path(name if Path(name).suffix else name + Path(ending).suffix)
            # The dialog has asked about replacing only the very name that it returned.
            start(path, path == Path(name) and output.exists(path))

        dialog = self._dialog(title, self._folder or entry.path.parent)
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.selectFile(entry.path.stem + ending)
        dialog.fileSelected.connect(chosen)
        dialog.open()
