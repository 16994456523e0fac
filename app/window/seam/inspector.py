"""The seam inspector: the faults found, its controls, and the measuring behind its plot."""

from __future__ import annotations

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QKeySequence, QShowEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QGridLayout,
    QHBoxLayout,
    QPushButton,
    QSlider,
    QTabWidget,
    QWidget,
)

from upright360.app.window.model.estimator import Estimator
from upright360.app.window.model.preview import Preview
from upright360.app.window.seam import measure
from upright360.app.window.seam.fault_list import FaultList
from upright360.app.window.seam.mappings import MappingsView
from upright360.app.window.seam.plot import SeamPlot
from upright360.app.window.seam.views import Detail, Focus, Overview, Site
from upright360.app.window.views.controls import describe, label

_SCALES = (1, 2, 4, 8)
_STEPS = 2 * measure.PLACES  # so that both poles, and the middle of each place, are a step


class SeamInspector(QTabWidget):
    def __init__(self, preview: Preview, estimator: Estimator) -> None:
        super().__init__()
        self._preview, self.focus = preview, Focus()
        self._measured: object = None
        self.overview, self.detail = Overview(preview, self.focus), Detail(preview, self.focus)
        self.plot, self.verdict = SeamPlot(), label()
        self.found = FaultList(preview)
        self.found.changed.connect(self._look)
        self.mappings = MappingsView(preview, estimator)
        self._make_controls()
        self.setDocumentMode(True)
        self.setAccessibleName("Seam inspector")
        self.addTab(self._seams_tab(), "Seams")
        self.addTab(self.mappings, "Compare &Mappings")
        self.setFocusProxy(self.along)
        self._rest = QTimer(self, singleShot=True, interval=100)
        self._rest.timeout.connect(self._measure)
        preview.changed.connect(self._outdate)

    def zoom(self, factor: float) -> None:
        index = self.scale.currentIndex() + (1 if factor > 1 else -1)
        self.scale.setCurrentIndex(min(max(index, 0), len(_SCALES) - 1))

    def zoom_to_pixels(self) -> None:
        self.scale.setCurrentIndex(0)

    zoom_to_fit = zoom_to_pixels

    def showEvent(self, event: QShowEvent) -> None:
        self._outdate()

    def _make_controls(self) -> None:
        self.site, self.scale = QComboBox(), QComboBox()
        self.site.addItems([site.value for site in Site])
        self.scale.addItems([f"{scale:.0%}" for scale in _SCALES])
        self.scale.setCurrentIndex(_SCALES.index(self.focus.scale))
        self.along = QSlider(Qt.Orientation.Horizontal)
        self.along.setRange(0, _STEPS)
        self.along.setValue(_STEPS // 2)
        self.along.setSingleStep(2)
        self.amplify, self.worst = QCheckBox("Amplify differences"), QPushButton("Worst Place")
        self.amplify.setShortcut(QKeySequence("A"))
        self.worst.setShortcut(QKeySequence("W"))
        describe(self.site, "Place to inspect", "Which seam or pole to look at")
        describe(self.scale, "Magnification", "Magnification (+ and -)")
        describe(self.along, "Place along the seam", "Step from pole to pole with the arrow keys")
        describe(self.amplify, "Amplify differences", "Show small differences eight times over (A)")
        describe(
            self.worst,
            "Worst place",
            "Go to the worst fault, or else to the largest step on this edge (W)",
        )
        for signal in (self.site.activated, self.site.currentIndexChanged, self.along.valueChanged):
            signal.connect(lambda: self.found.list.setCurrentRow(-1))
        for signal in (
            self.site.currentIndexChanged,
            self.scale.currentIndexChanged,
            self.along.valueChanged,
            self.amplify.toggled,
        ):
            signal.connect(self._look)
        self.plot.picked.connect(lambda place: self.along.setValue(round(place * _STEPS)))
        self.worst.clicked.connect(self._go_to_worst)

    def _seams_tab(self) -> QWidget:
        tab, top, bottom = QWidget(), QHBoxLayout(), QHBoxLayout()
        for control in (self.site, self.scale, self.amplify):
            top.addWidget(control)
        top.addStretch()
        bottom.addWidget(self.verdict, 1)
        bottom.addWidget(self.worst)
        self.verdict.setMinimumHeight(2 * self.fontMetrics().lineSpacing() + 2)
        grid = QGridLayout(tab)
        grid.setContentsMargins(6, 6, 0, 6)
        grid.addLayout(top, 0, 0, 1, 2)
        grid.addWidget(self.overview, 1, 0)
        grid.addWidget(self.found, 2, 0)
        grid.addWidget(self.plot, 3, 0)
        grid.addWidget(self.along, 4, 0)
        grid.addLayout(bottom, 5, 0)
        grid.addWidget(self.detail, 1, 1, 5, 1)
        grid.setRowStretch(1, 1)
        for column in (0, 1):
            grid.setColumnStretch(column, 1)
        return tab

    def _look(self) -> None:
        focus = self.focus
        focus.site, focus.scale = Site(self.site.currentText()), _SCALES[self.scale.currentIndex()]
        focus.along = self.plot.place = self.along.value() / _STEPS
        focus.fault, self.overview.faults = self.found.chosen, self.found.faults
        self.worst.setEnabled(bool(self.found.faults or self.plot.profile))
        self.detail.amplify = self.amplify.isChecked()
        self.along.setEnabled(not focus.site.pole)
        self.detail.refresh()
        self.overview.update()
        self._outdate()

    def _go_to_worst(self) -> None:
        if self.found.faults:
            self.found.list.setCurrentRow(0)
        elif self.plot.profile:
            self.along.setValue(2 * self.plot.profile.worst + 1)

    def _outdate(self) -> None:
        source = self._preview.source if self.isVisible() else None
        subject = source and (source, source.entry.correction, source.entry.crop, self.focus.site)
        if subject != self._measured:
            self._measured = subject
            self._show_profile(None, "Measuring…")
            self._rest.start()
        self.plot.update()

    def _show_profile(self, profile: measure.Profile | None, verdict: str) -> None:
        self.plot.profile = profile
        self.worst.setEnabled(bool(self.found.faults or profile))
        self.verdict.setText(verdict)
        self.plot.update()

    def _measure(self) -> None:
        source, subject = self._preview.source, self._measured
        if not (subject and source and (facts := source.entry.facts)):
            return
        crop, seam = source.entry.crop, self.focus.seam(source.entry)
        if self.focus.site.pole:
            return self._show_profile(None, "Look for a dot, or a pinch, in the middle.")
        if crop.width < 1 and self.focus.site is Site.SOURCE_EDGE:
            return self._show_profile(None, "The source's edges do not meet, so it has no seam.")
        if source.width < facts.width:
            return self._preview.require(facts.width)
        pixels, grids = source.levels[0], (source.entry.correction.matrix, np.eye(3))

        def done(profiles: list[measure.Profile]) -> None:
            if subject == self._measured:
                self._show_profile(profiles[0], measure.verdict(*profiles))

        self._preview.lane.submit(
            id(self), lambda job: [measure.profile(pixels, crop, seam, g) for g in grids], done
        )
