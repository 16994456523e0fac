"""The commands of finishing, for its panel, its menu and the buttons over Look Around."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QGridLayout, QMenu, QWidget

from upright360.app.window.finish import edits
from upright360.app.window.finish.files import Files
from upright360.app.window.finish.view import FinishView, view_on_show
from upright360.app.window.model.entry import Entry
from upright360.app.window.model.preview import Preview
from upright360.app.window.views.controls import action, row
from upright360.app.window.views.look_around import LookAroundView
from upright360.app.wording import count
from upright360.engine.finish.view import View


class FinishActions(QObject):
    def __init__(
        self, owner: QWidget, preview: Preview, view: FinishView, look_around: LookAroundView
    ) -> None:
        super().__init__(owner)
        self._owner, self._views, self._document = owner, (view, look_around), preview.document
        self.files = files = Files(owner, preview.document, preview.lane)
        make, finish = self._make, partial(edits.finish, preview.document)
        self.outlines = action(
            owner, "Outlines", "", "Hide them to judge the patch", checkable=True
        )
        self.outlines.setChecked(True)
        self.outlines.toggled.connect(view.show_outlines)
        self.look_down = action(owner, "Look Down", "", "Show the nadir", view.zoom_to_fit)
        self.reset_patch = make(
            "Reset",
            "Put the patch under the camera, and search for its source again",
            lambda _: finish("Reset Patch", nadir_at=None, nadir_from=None),
        )
        self.lend_nadir = make(
            "Save &Nadir for Retouching…",
            "Save the nadir as a flat lossless picture",
            lambda entry: files.lend(entry, None),
            short="Nadir…",
        )
        self.lend_view = make(
            "Save &View for Retouching…",
            "Save the view on show as a flat lossless picture",
            lambda entry: files.lend(entry, self._shown),
            short="View…",
        )
        self.take_back = make(
            "&Take Back an Edited View…",
            "Put what you changed in its place",
            files.take_back,
            short="Take Back…",
        )
        self.drop_retouch = make(
            "&Remove Last Retouch", "Remove the latest retouch", self._drop_retouch, short="Remove"
        )
        self.open_here = make(
            "&Open Here", "Viewers open on the view on show", self._open_here, keys="I"
        )
        self.show_opening = make("Show", "Go to the opening view", self._show_opening)
        self.clear_opening = make(
            "Clear", "Write no opening view", lambda _: finish("Clear Opening View", view=None)
        )
        self.square = make(
            "&Square to Wall",
            "Turn each selected picture square to its nearest wall",
            lambda _: files.square(preview.document.selection),
        )
        self.save_photo = make(
            "Save View as &Photo…",
            "Export the view on show as an ordinary photo",
            lambda entry: files.save_photo(entry, self._shown),
        )
        self.copy = make(
            "&Copy Finishing to Others", "Give them this patch, seam and privacy", self._copy
        )
        companions = [
            make(text, tip, partial(files.rotate_companions, inverse=inverse))
            for inverse, text, tip in (
                (False, "&Level Companion Files…", "Give depth maps or masks this rotation"),
                (True, "Turn Results &Back…", "From the level frame to the camera's"),
            )
        ]
        self.menu = QMenu("&Finish", owner)
        for group in (
            (self.open_here, self.square, self.copy),
            (self.lend_nadir, self.lend_view, self.take_back, self.drop_retouch),
            (self.save_photo, *companions),
        ):
            self.menu.addActions(group)
            self.menu.addSeparator()
        buttons = row(self.open_here, self.save_photo)
        corner = Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignRight
        QGridLayout(look_around).addWidget(buttons, 0, 0, corner)
        for signal in (
            preview.changed,
            self._document.selection_changed,
            *(one.laid_out for one in self._views),
        ):
            signal.connect(self._enable)
        self._enable()

    def _make(
        self, text: str, tip: str, run: Callable[[Entry], object], keys: str = "", short: str = ""
    ) -> QAction:
        def with_entry() -> None:
            if (entry := self._document.current) and entry.is_panorama:
                run(entry)

        return action(self._owner, text, keys, tip, with_entry, short=short)

    @property
    def _shown(self) -> View:
        return view_on_show(next(filter(QWidget.isVisible, self._views), self._views[0]))

    def _enable(self) -> None:
        entry, selected = self._document.current, len(self._document.selection)
        if entry is None:
            return
        finishing = entry.adjustment.finishing
        for needs_view in (self.lend_view, self.open_here, self.save_photo):
            needs_view.setEnabled(any(view.isVisible() for view in self._views))
        self.lend_nadir.setEnabled(edits.has_nadir(entry, finishing))
        self.reset_patch.setEnabled(bool(finishing.nadir_at or finishing.nadir_from))
        self.take_back.setEnabled(bool(entry.adjustment.loans))
        self.drop_retouch.setEnabled(bool(finishing.retouches))
        for needs_opening in (self.show_opening, self.clear_opening):
            needs_opening.setEnabled(finishing.view is not None)
        self.copy.setEnabled(len(self._document.entries) > 1)
        self.copy.setIconText(f"Copy to the {selected} Selected" if selected > 1 else "Copy to All")

    def _open_here(self, entry: Entry) -> None:
        view = self._shown.in_original(entry.correction)
        edits.finish(self._document, "Open Here", view=view)

    def _show_opening(self, entry: Entry) -> None:
        if view := entry.adjustment.finishing.view:
            self._views[0].look_along(view.in_export(entry.correction))

    def _drop_retouch(self, entry: Entry) -> None:
        retouches = (entry.adjustment.finishing.retouches or ())[:-1]
        edits.finish(self._document, "Remove Retouch", retouches=retouches or None)

    def _copy(self, entry: Entry) -> None:
        document = self._document
        entries = document.selection if len(document.selection) > 1 else document.entries
        left_out = {
            "without a nadir got no patch": edits.copy_to(document, entries),
            "not read yet got nothing": sum(one.needs_survey for one in entries),
        }
        details = [f"{count(n, 'picture')} {why}." for why, n in left_out.items() if n]
        given = count(sum(one.is_panorama for one in entries), "picture")
        self.files.told.emit(f"{given} now have this finishing.", details, None)
