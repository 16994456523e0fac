"""The OpenGL view. The only module that imports pyqtgraph, which is slow to load."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from OpenGL import GL
from pyqtgraph import opengl
from pyqtgraph.opengl import shaders
from PySide6.QtCore import QEvent, QPointF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMatrix4x4, QMouseEvent, QVector3D, QWheelEvent

from upright360.app.window.sphere import geometry
from upright360.app.window.views import colours
from upright360.app.window.views.controls import describe
from upright360.app.window.views.pane import horizon

# A sphere seen from outside shows its picture mirrored, so everything is mirrored back.
_MIRROR = np.diag([-1.0, 1.0, 1.0])
_VERTEX = """
uniform mat4 u_mvp;
attribute vec4 a_position;
varying vec3 v_direction;
void main() {
    v_direction = a_position.xyz;
    gl_Position = u_mvp * a_position;
}
"""
_FRAGMENT = """
#ifdef GL_ES
precision highp float;
#endif
uniform sampler2D u_picture;
varying vec3 v_direction;
void main() {
    vec3 d = v_direction;
    vec2 at = vec2(atan(d.x, d.y) / 6.2831853 + 0.5, atan(length(d.xy), d.z) / 3.1415927);
    gl_FragColor = vec4(0.85 * texture2D(u_picture, at).rgb, 1.0);
}
"""
_PROGRAM = shaders.ShaderProgram(
    "panorama", [shaders.VertexShader(_VERTEX), shaders.FragmentShader(_FRAGMENT)]
)


def _turn(item: opengl.GLGraphicsItem.GLGraphicsItem, matrix: np.ndarray, radius: float) -> None:
    transform = np.eye(4)
    transform[:3, :3] = radius * _MIRROR @ matrix
    item.setTransform(QMatrix4x4(*transform.flat))


class _Ball(opengl.GLMeshItem):
    """The source picture on a sphere."""

    def __init__(self) -> None:
        mesh = opengl.MeshData.sphere(24, 48)
        super().__init__(meshdata=mesh, shader=_PROGRAM, computeNormals=False)
        self.pixels: Any = None
        self.texture: int | None = None

    def paint(self) -> None:
        flat = GL.GL_TEXTURE_2D
        self.texture = self.texture or GL.glGenTextures(1)
        GL.glBindTexture(flat, self.texture)
        if self.pixels is not None:
            height, width = self.pixels.shape[:2]
            GL.glTexParameteri(flat, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR)
            GL.glTexParameteri(flat, GL.GL_TEXTURE_WRAP_T, GL.GL_CLAMP_TO_EDGE)
            rgb = GL.GL_RGB
            GL.glTexImage2D(flat, 0, rgb, width, height, 0, rgb, GL.GL_UNSIGNED_BYTE, self.pixels)
            self.pixels = None
        super().paint()
        GL.glBindTexture(flat, 0)


class Globe(opengl.GLViewWidget):
    hovered = Signal(object)
    """The source direction under the pointer, or None."""

    def __init__(self) -> None:
        super().__init__()
        describe(self, "CMMatrix sphere", "")
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCameraParams(distance=4.6, elevation=18, azimuth=90, fov=32)
        ring, axis = horizon(np.eye(3))[::3], np.array([[0, 0, 0.9], [0, 0, 1.22]])
        self.ball, self.cells = _Ball(), opengl.GLScatterPlotItem(pxMode=False, glOptions="opaque")
        self.addItem(self.ball)
        self.addItem(self.cells)
        self.predicted = self._line(None, colours.PREDICTED, 1.5, "lines")
        self.applied = self._line(None, colours.GUIDE, 1.5, "lines")
        self.doubt = self._line(None, colours.HORIZON, 2)
        self.camera_parts = [self._line(part, colours.CAMERA, 3) for part in (ring, axis)]
        self.true_parts = [self._line(part, colours.HORIZON, 3) for part in (ring, axis)]
        for item, radius in (
            (self.ball, 0.99),
            (self.cells, 1.01),
            (self.predicted, 1.0),
            (self.doubt, 1.02),
        ):
            _turn(item, np.eye(3), radius)
        for item in self.camera_parts:
            _turn(item, np.eye(3), 1.012)

    def _line(
        self, points: np.ndarray | None, colour: QColor, width: float, mode: str = "line_strip"
    ) -> opengl.GLLinePlotItem:
        item = opengl.GLLinePlotItem(
            color=colour, width=width, mode=mode, antialias=True, glOptions="translucent"
        )
        if points is not None:
            item.setData(pos=points)
        self.addItem(item)
        return item

    def show_picture(self, pixels: np.ndarray) -> None:
        self.ball.pixels = pixels
        self.update()

    def show_doubt(self, outline: np.ndarray | None) -> None:
        self.doubt.setVisible(outline is not None)
        if outline is not None:
            self.doubt.setData(pos=outline)

    def show_votes(self, places: np.ndarray, rgba: np.ndarray, sizes: np.ndarray) -> None:
        self.predicted.setVisible(False)
        self.applied.setVisible(False)
        self.cells.setVisible(True)
        self.cells.setData(pos=places, color=rgba, size=0.085 * sizes * self.devicePixelRatioF())

    def show_predicted(self, cells: np.ndarray | None, cell_colours: np.ndarray | None) -> None:
        """The network's matrix (h, 2h, 3), beside an applied lattice of the same size."""
        self.applied.setVisible(True)
        self.predicted.setVisible(cells is not None)
        self.cells.setVisible(cells is not None)
        height = 16 if cells is None else len(cells)
        self.applied.setData(pos=geometry.lattice_segments(geometry.unrotated(height)))
        if cells is None:
            return
        self.predicted.setData(pos=geometry.lattice_segments(cells))
        rgba = np.tile(np.array(colours.PREDICTED.getRgbF(), np.float32), (cells.size // 3, 1))
        if cell_colours is not None:
            rgba[:, :3] = cell_colours.reshape(-1, 3)
        # Towards the poles the cells narrow, and so do their dots.
        widths = np.hypot(*geometry.unrotated(height).reshape(-1, 3).T[:2]).clip(0.4)
        size = widths * math.pi / height * (0.16 if cell_colours is None else 0.5)
        self.cells.setData(
            pos=cells.reshape(-1, 3), color=rgba, size=size * self.devicePixelRatioF()
        )

    def show_applied(self, matrix: np.ndarray) -> None:
        _turn(self.applied, matrix, 1.004)
        for item in self.true_parts:
            _turn(item, matrix, 1.016)

    def projectionMatrix(self, region: tuple[int, ...], viewport: tuple[int, ...]) -> QMatrix4x4:
        """The field of view spans the shorter side, so that the whole sphere always fits."""
        aspect, matrix = self.width() / max(1, self.height()), QMatrix4x4()
        half = 0.1 * math.tan(math.radians(self.opts["fov"]) / 2)
        x, y = half * max(aspect, 1), half / min(aspect, 1)
        matrix.frustum(-x, x, -y, y, 0.1, 20)
        return matrix

    def direction_at(self, position: QPointF) -> np.ndarray | None:
        viewport = self.getViewport()
        inverse, _ = (self.projectionMatrix(viewport, viewport) * self.viewMatrix()).inverted()
        x, y = 2 * position.x() / self.width() - 1, 1 - 2 * position.y() / self.height()
        near, far = (np.array(inverse.map(QVector3D(x, y, z)).toTuple()) for z in (-1, 1))
        point = geometry.hit(near, far - near)
        return None if point is None else _MIRROR @ point

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        moved = event.position() - getattr(self, "mousePos", event.position())
        self.mousePos = event.position()
        if event.buttons():
            self.orbit(-moved.x() / 2, moved.y() / 2)
        self.hovered.emit(self.direction_at(event.position()))

    def leaveEvent(self, event: QEvent) -> None:
        self.hovered.emit(None)

    def wheelEvent(self, event: QWheelEvent) -> None:
        fov = self.opts["fov"] * 0.999 ** event.angleDelta().y()
        self.setCameraParams(fov=min(max(fov, 3), 60))
        self.update()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        event.ignore()
        super().keyPressEvent(event)
