"""The sphere with its controls and legend. OpenGL is loaded when it first shows."""

from __future__ import annotations

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QOpenGLContext, QShowEvent
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QLabel, QSizePolicy, QVBoxLayout, QWidget

from upright360.app.window.guard import guard_overrides
from upright360.app.window.model.estimator import Estimator
from upright360.app.window.model.preview import Preview
from upright360.app.window.sphere import geometry
from upright360.app.window.sphere.geometry import Colouring, cell_colours
from upright360.app.window.sphere.legend import legend
from upright360.app.window.sphere.target import Target
from upright360.app.window.views import colours
from upright360.app.window.views.controls import describe, label
from upright360.app.workers import Latest
from upright360.engine.sphere.projection import Equirect
from upright360.engine.sphere.resample import resample
from upright360.engine.upright.estimate import Estimate

if TYPE_CHECKING:
    from upright360.app.window.sphere.globe import Globe

_TEXTURE = Equirect(1536, 768)


def has_opengl() -> bool:
    context = QOpenGLContext()
    return context.create() and context.format().majorVersion() >= 2


class SpherePanel(QWidget):
    def __init__(self, preview: Preview, estimator: Estimator) -> None:
        super().__init__()
        self._preview, self._estimator = preview, estimator
        self.globe: Globe | None = None
        self._started = False
        self._texture: Latest[np.ndarray] = Latest(preview.lane, self._show_texture)
        self._matrix: object = None
        self.level, self.colouring = QComboBox(), QComboBox()
        self.level.addItems(
            ["16 × 32, as voted", *(f"{16 << n} × {32 << n}, decoded" for n in range(1, 5))]
        )
        self.colouring.addItems([colouring.value for colouring in Colouring])
        describe(
            self.level,
            "Matrix size",
            "Each cell by its own vote, or the joined votes as the decoder enlarges them",
        )
        describe(self.colouring, "Cell colours", "What the colour of each cell shows")
        self.message = label("Loading the 3D view…")
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.target, self.legend = Target(preview.document), QLabel(wordWrap=True)
        self.legend.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        row, foot = QHBoxLayout(), QHBoxLayout()
        foot.setContentsMargins(4, 0, 4, 4)
        foot.setSpacing(8)
        foot.addWidget(self.target)
        foot.addWidget(self.legend, 1)
        row.setContentsMargins(4, 4, 4, 4)
        row.setSpacing(4)
        row.addWidget(self.colouring, 1)
        row.addWidget(self.level)
        self._stage = QVBoxLayout(self)
        self._stage.setContentsMargins(0, 0, 0, 0)
        self._stage.setSpacing(0)
        self._stage.addLayout(row)
        self._stage.addWidget(self.message, 1)
        self._stage.addLayout(foot)
        for signal in (
            preview.changed,
            estimator.mappings_arrived,
            self.level.currentIndexChanged,
            self.colouring.currentIndexChanged,
        ):
            signal.connect(self._show)

    def showEvent(self, event: QShowEvent) -> None:
        if not self._started:
            self._started, name = True, f"{__package__}.globe"
            self._preview.lane.submit(
                name, lambda job: import_module(name), self._build, self._refuse
            )
        self._show()

    def hideEvent(self, event: QEvent) -> None:
        self._preview.document.point_at(None)

    def _refuse(self, error: Exception | None = None) -> None:
        self.message.setText(
            "The sphere needs OpenGL 2, which this computer does not offer.\nEverything else works."
        )
        self.level.setEnabled(False)
        self.colouring.setEnabled(False)

    def _build(self, module: ModuleType) -> None:
        if not has_opengl():
            return self._refuse()
        guard_overrides()
        # In a native window of its own, or Qt would rebuild the main window and draw all of it
        # through OpenGL from then on.
        holder = QWidget(self)
        holder.setAttribute(Qt.WidgetAttribute.WA_DontCreateNativeAncestors)
        holder.setAttribute(Qt.WidgetAttribute.WA_NativeWindow)
        self.globe = globe = module.Globe()
        globe.setBackgroundColor(self.palette().window().color())
        globe.hovered.connect(self._preview.document.point_at)
        layout = QVBoxLayout(holder)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(globe)
        self._stage.replaceWidget(self.message, holder)
        self.message.hide()
        self._show()

    def _show(self) -> None:
        source = self._preview.source
        if source is None or not self.isVisible():
            return
        entry, colouring = source.entry, Colouring(self.colouring.currentText())
        self.legend.setText(legend(entry.estimate, colouring))
        self.level.setVisible(colouring is not Colouring.VOTES)
        if (globe := self.globe) is None:
            return
        globe.show_applied(entry.correction.matrix)
        self._show_predicted(globe, entry.estimate)
        level, crop = source.level(_TEXTURE.width * entry.crop.width), entry.crop
        self._texture.want(
            (source, crop),
            lambda: resample(level, np.eye(3), _TEXTURE, crop=crop, interpolation="linear"),
        )

    def _show_texture(self) -> None:
        if self.globe and self._texture.value is not None:
            self.globe.show_picture(self._texture.value)

    def _show_predicted(self, globe: Globe, estimate: Estimate | None) -> None:
        level, colouring = self.level.currentIndex(), Colouring(self.colouring.currentText())
        mappings = (
            self._estimator.mappings() if level and colouring is not Colouring.VOTES else None
        )
        if (wanted := (estimate, mappings, level, colouring)) == self._matrix:
            return
        self._matrix = wanted
        globe.show_doubt(geometry.doubt_outline(estimate) if estimate else None)
        if estimate is None:
            return globe.show_predicted(None, None)
        if colouring is Colouring.VOTES:
            inks = np.array([ink.getRgbF() for ink in colours.GRADES], np.float32)
            grades, sizes = geometry.vote_grades(estimate), geometry.vote_sizes(estimate)
            return globe.show_votes(
                geometry.vote_places(estimate), inks[grades.ravel()], sizes.ravel()
            )
        cells = np.moveaxis(mappings.levels[level] if mappings else estimate.cmmatrix, 0, -1)
        plain = colouring is Colouring.PLAIN
        globe.show_predicted(
            cells, None if plain else cell_colours(cells, estimate.vote_weights, colouring)
        )
