"""Ways in: the file dialogs, recent files, and turning folders into their pictures."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import cast

from PySide6.QtCore import QObject, QSettings, Qt, Signal
from PySide6.QtWidgets import QFileDialog, QMenu, QWidget

from upright360.app.window.model.document import Document
from upright360.app.wording import count
from upright360.app.workers import Lane, explain
from upright360.engine.files.formats import IMAGE_SUFFIXES
from upright360.engine.files.scan import Scan, scan
from upright360.resources import SAMPLE

_RECENT = 10


def _find(paths: Sequence[Path]) -> Scan:
    """Subfolders often hold earlier exports, so they count only if there is nothing else."""
    found = scan(paths)
    return found if found.found else scan(paths, recursive=True)


class Opener(QObject):
    left_out = Signal(str, list)
    """A headline and details about what could not be opened."""

    def __init__(
        self, window: QWidget, document: Document, lane: Lane, settings: QSettings
    ) -> None:
        super().__init__(window)
        self._window, self._document, self._lane, self._settings = window, document, lane, settings
        self.recent_menu = QMenu("Open &Recent", window)
        self.recent_menu.aboutToShow.connect(self._fill_recent_menu)

    def open(self, given: Sequence[Path]) -> None:
        paths = [Path(os.path.abspath(path)) for path in given]  # noqa: PTH100 (reads no disk)
        if paths:
            recent = dict.fromkeys([*map(str, paths[:_RECENT]), *self._recent])
            self._settings.setValue("recent", [n for n in recent if n != str(SAMPLE)][:_RECENT])
            self._lane.submit(
                tuple(paths),
                lambda job: _find(paths),
                self._take,
                lambda error: self.left_out.emit(explain(error), []),
            )

    def choose_files(self) -> None:
        dialog = self._dialog("Open Pictures", QFileDialog.FileMode.ExistingFiles)
        endings = sorted({*IMAGE_SUFFIXES, *map(str.upper, IMAGE_SUFFIXES)})
        dialog.setNameFilters([f"Pictures (*{' *'.join(endings)})", "All files (*)"])
        dialog.setOption(QFileDialog.Option.HideNameFilterDetails)
        dialog.open()

    def choose_folder(self) -> None:
        self._dialog("Open Folder", QFileDialog.FileMode.Directory).open()

    @property
    def _recent(self) -> list[str]:
        return cast(list[str], self._settings.value("recent", [], list))

    def _dialog(self, title: str, mode: QFileDialog.FileMode) -> QFileDialog:
        start = Path(self._recent[0]).parent if self._recent else Path.home()
        dialog = QFileDialog(self._window, title, str(start))
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setFileMode(mode)
        dialog.filesSelected.connect(lambda names: self.open([Path(name) for name in names]))
        return dialog

    def _fill_recent_menu(self) -> None:
        self.recent_menu.clear()
        for name in self._recent:
            self.recent_menu.addAction(name.replace("&", "&&"), partial(self.open, [Path(name)]))
        self.recent_menu.addSeparator()
        clear = self.recent_menu.addAction("&Clear List", partial(self._settings.remove, "recent"))
        clear.setEnabled(bool(self._recent))

    def _take(self, found: Scan) -> None:
        paths = [item.path for item in found.found]
        if paths and SAMPLE not in paths:  # or Export All would put it among the user's own
            self._document.remove([e for e in self._document.entries if e.path == SAMPLE])
        self._document.add(paths)
        lines = list(found.unreadable)
        if found.raw:
            lines.append(f"{count(found.raw, 'raw file')} left out: develop and stitch first.")
        if found.unstitched:
            shots = count(found.unstitched, "unstitched shot")
            lines.append(f"{shots} left out: stitch in the camera's app first.")
        if found.video:
            lines.append(f"{count(found.video, 'video')} left out.")
        if lines or not found.found:
            self.left_out.emit(
                "Not everything was opened." if found.found else "No pictures were found there.",
                lines,
            )
