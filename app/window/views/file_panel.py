"""The foot of the side panel: what the file is, and how it is being viewed."""

from __future__ import annotations

from PySide6.QtCore import QLocale, QSignalBlocker, Qt
from PySide6.QtWidgets import QFormLayout, QLabel, QSlider, QWidget

from upright360.app.window.model.preview import Preview
from upright360.app.window.views.controls import describe, label, row

_STEPS_PER_STOP = 3
_REACH_STOPS = 8


class FilePanel(QWidget):
    def __init__(self, preview: Preview) -> None:
        super().__init__()
        self._preview = preview
        self.picture, self.camera, self.zoom, self.stops = label(), label(), label(), QLabel()
        self.exposure = QSlider(Qt.Orientation.Horizontal)
        self.exposure.setPageStep(_STEPS_PER_STOP)
        self.exposure.setRange(-_REACH_STOPS * _STEPS_PER_STOP, _REACH_STOPS * _STEPS_PER_STOP)
        describe(self.exposure, "Viewing exposure", "Only for viewing: exports keep their light")
        self.exposure.valueChanged.connect(lambda steps: preview.expose(steps / _STEPS_PER_STOP))
        self.stops.setMinimumWidth(self.fontMetrics().horizontalAdvance("+8.8 EV"))
        self._exposure_row = row(self.exposure, self.stops)
        self._form = form = QFormLayout(self)
        form.setContentsMargins(0, 0, 0, 0)
        form.setVerticalSpacing(1)
        for name, part in (
            ("Size", self.picture),
            ("Camera", self.camera),
            ("Zoom", self.zoom),
            ("Exposure", self._exposure_row),
        ):
            form.addRow(label(name, faint=True), part)
        preview.changed.connect(self._show)

    def show_zoom(self, scale: float | None) -> None:
        """`scale` is the screen's pixels for each of the original's."""
        self.zoom.setText(f"{scale:.0%}" if scale else "")
        self._form.setRowVisible(self.zoom, bool(scale))

    def _show(self) -> None:
        entry = self._preview.document.current
        if entry is None or (facts := entry.facts) is None:
            self.picture.clear()
            return self.camera.clear()
        self.picture.setText(f"{facts.width} × {facts.height}, {facts.depth}")
        self.camera.setText(facts.camera or "Not in the tags")
        self._form.setRowVisible(self._exposure_row, facts.is_hdr)
        stops = self._preview.stops
        self.stops.setText(f"{'+' * (stops > 0)}{QLocale().toString(stops, 'f', 1)} EV")
        with QSignalBlocker(self.exposure):
            self.exposure.setValue(round(stops * _STEPS_PER_STOP))
