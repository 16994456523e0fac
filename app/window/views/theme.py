"""The themes, and icons in their ink. All greys are neutral, so that they tint no photograph."""

from __future__ import annotations

from enum import StrEnum
from functools import cache

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtGui import QAction, QColor, QIcon, QPainter, QPalette, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication, QWidget

from upright360.resources import ICONS

ICON_PX = 18
_Role = QPalette.ColorRole


class Theme(StrEnum):
    DARK = "dark"
    LIGHT = "light"
    SYSTEM = "system"


def _palette(window: int, button: int, base: int, ink: int, accent: str) -> QPalette:
    def grey(level: int) -> QColor:
        return QColor(level, level, level)

    palette = QPalette(grey(button), grey(window))
    for roles, colour in (
        ((_Role.WindowText, _Role.Text, _Role.ButtonText, _Role.ToolTipText), grey(ink)),
        ((_Role.Base, _Role.ToolTipBase), grey(base)),
        ((_Role.AlternateBase,), grey((base + window) // 2)),
        ((_Role.PlaceholderText,), grey((2 * ink + window) // 3)),
        ((_Role.Highlight, _Role.Accent), QColor(accent)),
        ((_Role.Link,), QColor(accent).lighter(150 if ink > window else 100)),
        ((_Role.HighlightedText,), grey(255)),
    ):
        for role in roles:
            palette.setColor(role, colour)
    for role in (_Role.WindowText, _Role.Text, _Role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, role, grey((ink + 2 * window) // 3))
    return palette


def _dark() -> QPalette:
    return _palette(46, 64, 26, 226, "#2f74d0")


def apply(theme: Theme) -> None:
    schemes = {Theme.DARK: Qt.ColorScheme.Dark, Theme.LIGHT: Qt.ColorScheme.Light}
    QApplication.styleHints().setColorScheme(schemes.get(theme, Qt.ColorScheme.Unknown))
    palettes = {Theme.DARK: _dark(), Theme.LIGHT: _palette(239, 244, 255, 24, "#2468c4")}
    QApplication.setPalette(palettes.get(theme, QPalette()))


def surround(widget: QWidget) -> None:
    """What holds photographs is dark in every theme."""
    widget.setPalette(_dark())
    widget.setAutoFillBackground(True)


def pixmap(name: str, ink: QColor, size_px: int) -> QPixmap:
    drawing = (ICONS / f"{name}.svg").read_bytes().replace(b"currentColor", ink.name().encode())
    made = QPixmap(size_px, size_px)
    made.fill(Qt.GlobalColor.transparent)
    with QPainter(made) as painter:
        QSvgRenderer(QByteArray(drawing)).render(painter)
    return made


@cache
def _icon(name: str, ink: str, faint: str) -> QIcon:
    icon = QIcon()
    for size_px in (ICON_PX, 2 * ICON_PX):
        icon.addPixmap(pixmap(name, QColor(ink), size_px))
        icon.addPixmap(pixmap(name, QColor(faint), size_px), QIcon.Mode.Disabled)
    return icon


def set_icon(action: QAction, name: str) -> None:
    """`name` is that of a file in resources/icons."""
    palette = QPalette()
    faint = palette.color(QPalette.ColorGroup.Disabled, _Role.ButtonText)
    action.setProperty("drawing", name)
    action.setIcon(_icon(name, palette.buttonText().color().name(), faint.name()))
    action.setIconVisibleInMenu(not action.isCheckable())  # it would hide the tick


def recolour_icons(window: QWidget) -> None:
    for action in window.findChildren(QAction):
        if name := action.property("drawing"):
            set_icon(action, name)
