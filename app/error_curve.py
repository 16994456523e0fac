"""The plot that every evaluation draws: the share of answers within each error.

It is drawn with Qt's painter alone: pyqtgraph writes no PDF, and its SVG needs a browser.
"""

import sys
from collections.abc import Mapping, Sequence
from itertools import cycle, product
from pathlib import Path

import numpy as np
from PySide6.QtCore import QBuffer, QMarginsF, QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QGuiApplication, QImage, QPageSize, QPainter, QPdfWriter, QPen
from PySide6.QtSvg import QSvgGenerator

from upright360.engine.errors import UprightError
from upright360.engine.files import output

Errors = Mapping[str, Sequence[float]]

_PAGE, _AXES = QRect(0, 0, 640, 380), QRectF(62, 16, 556, 314)
_COLOURS = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"
_LINES = Qt.PenStyle.SolidLine, Qt.PenStyle.DashLine, Qt.PenStyle.DotLine
_ROW_PX = 18


def prepare_plot(path: Path) -> None:
    """Refuse, before a long evaluation, a plot that could not be written after it."""
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise UprightError(f"{path}: the name of a plot ends in .png, .svg or .pdf.")
    if output.exists(path):
        raise UprightError(f"{path}: this file already exists; choose another name for the plot.")
    output.prepare_folder(path.parent)


def plot_error_curves(path: Path, errors_deg: Errors, largest_deg: int) -> None:
    """Needs no display."""
    if not QGuiApplication.instance():
        # Only on Linux does Qt need a display, and only there does it find fonts without one.
        options = ["-platform", "offscreen"] if sys.platform == "linux" else []
        QGuiApplication(["upright360", *options])
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    page = _blank_page(path.suffix.lower(), buffer)
    with QPainter(page) as painter:
        _draw_axes(painter, largest_deg)
        _draw_curves(painter, errors_deg, largest_deg)
    if isinstance(page, QImage):
        page.save(buffer, "PNG")  # type: ignore[call-overload]
    with output.atomic_output(path, overwrite=False) as file:
        file.write(buffer.data().data())


def _blank_page(suffix: str, buffer: QBuffer) -> QImage | QSvgGenerator | QPdfWriter:
    if suffix == ".png":
        return QImage(_PAGE.size(), QImage.Format.Format_RGB32)
    if suffix == ".svg":
        drawing = QSvgGenerator()
        drawing.setOutputDevice(buffer)
        drawing.setSize(_PAGE.size())
        drawing.setViewBox(_PAGE)
        return drawing
    document = QPdfWriter(buffer)
    document.setResolution(72)
    document.setPageSize(QPageSize(_PAGE.size()))
    document.setPageMargins(QMarginsF())
    return document


def _at(across: float, up: float) -> QPointF:
    return _AXES.bottomLeft() + QPointF(across * _AXES.width(), -up * _AXES.height())


def _write(painter: QPainter, centre: QPointF, words: str) -> None:
    painter.drawText(
        QRectF(-200, -20, 400, 40).translated(centre), Qt.AlignmentFlag.AlignCenter, words
    )


def _draw_axes(painter: QPainter, largest_deg: int) -> None:
    font = painter.font()
    font.setPixelSize(13)
    painter.setFont(font)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.fillRect(_PAGE, Qt.GlobalColor.white)
    degrees = np.linspace(0, 1, 6 if largest_deg % 6 else 7)
    shares = np.linspace(0, 1, 6)
    painter.setPen(QColor("#e0e0e0"))
    for across in degrees:
        painter.drawLine(_at(across, 0), _at(across, 1))
    for up in shares:
        painter.drawLine(_at(0, up), _at(1, up))
    painter.setPen(QColor("black"))
    painter.drawRect(_AXES)
    for across in degrees:
        _write(painter, _at(across, 0) + QPointF(0, 13), f"{across * largest_deg:g}")
    for up in shares:
        _write(painter, _at(0, up) - QPointF(18, 0), f"{100 * up:g}")
    _write(painter, _at(0.5, 0) + QPointF(0, 34), "Error (degrees)")
    painter.rotate(-90)
    _write(painter, QPointF(-_AXES.center().y(), 16), "Answers within it (%)")
    painter.rotate(90)


def _draw_curves(painter: QPainter, errors_deg: Errors, largest_deg: int) -> None:
    pens = [
        QPen(QColor(colour), 2, line)
        for _, (line, colour) in zip(errors_deg, cycle(product(_LINES, _COLOURS)), strict=False)
    ]
    steps = np.linspace(0, 1, 400)
    for errors, pen in zip(errors_deg.values(), pens, strict=True):
        shares = np.mean(np.array(errors)[:, None] <= steps * largest_deg, axis=0)
        painter.setPen(pen)
        painter.drawPolyline(list(map(_at, steps, shares)))
    widest = max(map(painter.fontMetrics().horizontalAdvance, errors_deg))
    legend = QRectF(0, 0, widest + 48, _ROW_PX * len(pens) + 8)
    legend.moveBottomRight(_at(1, 0) - QPointF(8, 8))
    painter.fillRect(legend, Qt.GlobalColor.white)
    for row, (label, pen) in enumerate(zip(errors_deg, pens, strict=True)):
        left = legend.topLeft() + QPointF(8, 4 + _ROW_PX * (row + 0.5))
        painter.setPen(pen)
        painter.drawLine(left, left + QPointF(24, 0))
        painter.setPen(QColor("black"))
        painter.drawText(left + QPointF(32, 4), label)
