"""Short ways to make the actions, buttons and labels that every view needs."""

from collections.abc import Callable
from html import escape

from PySide6.QtCore import QEvent, QLocale, Qt
from PySide6.QtGui import QAction, QKeySequence, QPalette
from PySide6.QtWidgets import (
    QFrame,
    QHBoxLayout,
    QLabel,
    QScrollArea,
    QSizePolicy,
    QStyleOptionToolButton,
    QToolButton,
    QWidget,
)

from upright360.app.window.model.entry import Entry
from upright360.app.window.model.state import State
from upright360.app.window.views import colours, theme
from upright360.engine.sphere.tilt import Tilt


def action(
    owner: QWidget,
    text: str,
    keys: str | QKeySequence.StandardKey,
    tip: str,
    run: Callable[[], object] | None = None,
    *,
    short: str = "",
    icon: str = "",
    checkable: bool = False,
) -> QAction:
    """`keys` may hold several shortcuts, parted by "; ". `short` is the name on a button."""
    made = QAction(text, owner)
    made.setCheckable(checkable)
    if isinstance(keys, str):
        made.setShortcuts(QKeySequence.listFromString(keys) if keys else [])
    else:
        made.setShortcuts(keys)
    key = made.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
    made.setToolTip(f"{tip} ({key})" if key else tip)
    made.setIconText(short or text.replace("&", ""))
    if icon:
        theme.set_icon(made, icon)
    if run is not None:
        made.triggered.connect(lambda: run())
    return made


def icon_only(*actions: QAction) -> None:
    """On buttons and in the toolbar."""
    for made in actions:
        made.setPriority(QAction.Priority.LowPriority)
        made.setToolTip(f"{made.iconText()}: {made.toolTip()[:1].lower()}{made.toolTip()[1:]}")


def zoom_actions(
    owner: QWidget, zoom: Callable[[float], None], fit: Callable[[], None]
) -> list[QAction]:
    return [
        action(owner, "Zoom &In", "Ctrl++; Ctrl+=; +", "Zoom in", lambda: zoom(2), icon="zoom-in"),
        action(owner, "Zoom &Out", "Ctrl+-; -", "Zoom out", lambda: zoom(0.5), icon="zoom-out"),
        action(owner, "&Fit", "Ctrl+0; F", "Show it all", fit, icon="maximize"),
    ]


class _Button(QToolButton):
    def initStyleOption(self, option: QStyleOptionToolButton) -> None:
        """A pressed button alone is too hard to tell from the others on a dark theme."""
        super().initStyleOption(option)
        if self.isChecked():
            palette, roles = option.palette, QPalette.ColorRole
            palette.setColor(roles.Button, palette.highlight().color())
            palette.setColor(roles.ButtonText, palette.highlightedText().color())
            option.palette = palette


def button(shown: QAction) -> QToolButton:
    made = _Button()
    made.setDefaultAction(shown)
    made.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    made.setAccessibleName(shown.text().replace("&", ""))
    made.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
    made.setMinimumHeight(round(1.8 * made.fontMetrics().height()))
    return made


def label(text: str = "", *, bold: bool = False, faint: bool = False, scale: float = 1.0) -> QLabel:
    """Never reads its text as markup, since that may hold a file's name."""
    made = QLabel(text)
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setWordWrap(True)
    if faint:
        made.setForegroundRole(QPalette.ColorRole.PlaceholderText)
    font = made.font()
    font.setBold(bold)
    font.setPointSizeF(font.pointSizeF() * scale)
    made.setFont(font)
    return made


class StateLabel(QLabel):
    """A picture's state as a heading, in that state's colour on the present theme."""

    def __init__(self) -> None:
        self._state = State.WAITING
        super().__init__()
        self.setFont(label(bold=True, scale=1.35).font())

    def show_state(self, state: State) -> None:
        self._state = state
        self.setText(state.value)
        palette = QPalette()
        palette.setColor(QPalette.ColorRole.WindowText, colours.of_state(state, palette))
        self.setPalette(palette)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        wanted = colours.of_state(self._state, QPalette())
        if (
            event.type() == QEvent.Type.PaletteChange
            and self.palette().windowText().color() != wanted
        ):
            self.show_state(self._state)


def row(*parts: QAction | QWidget) -> QWidget:
    made = QWidget()
    layout = QHBoxLayout(made)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for part in parts:
        layout.addWidget(button(part) if isinstance(part, QAction) else part)
    return made


def side_panel(panel: QWidget) -> QScrollArea:
    """Of one width on every page."""
    side = QScrollArea()
    side.setWidget(panel)
    side.setWidgetResizable(True)
    side.setFrameShape(QFrame.Shape.NoFrame)
    side.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    side.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    widest = "Estimate: pitch -88.88°, roll -188.88°"
    side.setFixedWidth(side.fontMetrics().horizontalAdvance(widest) + 44)
    return side


def describe(widget: QWidget, name: str, tip: str) -> None:
    widget.setAccessibleName(name)
    widget.setToolTip(tip)


def plain_tip(*lines: str) -> str:
    """A tooltip in which the lines stay text."""
    return f"<qt>{'<br>'.join(map(escape, lines))}</qt>"


def degrees(value: float, decimals: int = 1) -> str:
    return QLocale().toString(round(value, decimals) + 0.0, "f", decimals) + "°"


def tilt_text(tilt: Tilt) -> str:
    return f"pitch {degrees(tilt.pitch_deg, 2)}, roll {degrees(tilt.roll_deg, 2)}"


def cause_of(entry: Entry) -> str:
    """Its problem without its path, for places that already name the file."""
    cause = (entry.problem or "").removeprefix(f"{entry.path}: ")
    return cause[:1].upper() + cause[1:]
