"""The few colours that do not come from the system's theme."""

from PySide6.QtGui import QColor, QPalette

from upright360.app.window.model.state import State

HORIZON = QColor("#ffd23f")
GUIDE = QColor("#3fe0ff")
SEAM = QColor("#ff5ca8")
PREDICTED = QColor("#ff6ad5")
CAMERA = QColor("#ffffff")
PLUMB = QColor(255, 255, 255, 110)
SHADOW = QColor(0, 0, 0, 110)
GRADES = QColor("#3ddc84"), QColor("#ff9f1c"), QColor("#ff3b5c")
"""For evidence that agrees, that is a little off, and that disagrees."""
_CUES = {"network": "#c9a7ff", "verticals": "#7db4ff", "horizon": "#f5deb3", "sensor": "#b0b0b0"}

# On a light theme, and on a dark one.
_STATES = {
    State.WAITING: ("#666666", "#a8a8a8"),
    State.LEVELLED: ("#1b7332", "#6fd48a"),
    State.ALREADY_LEVEL: ("#1b7332", "#6fd48a"),
    State.LEFT: ("#3d6f78", "#9cc9d1"),
    State.ORIENTED: ("#1b7332", "#6fd48a"),
    State.NO_POSITION: ("#666666", "#a8a8a8"),
    State.NO_DIRECTION: ("#666666", "#a8a8a8"),
    State.CHECK: ("#a85400", "#ffb347"),
    State.ADJUSTED: ("#1559c0", "#7db4ff"),
    State.EXPORTED: ("#6b3fb5", "#c3a6ff"),
    State.FAILED: ("#c01c28", "#ff8585"),
    State.MISSING: ("#c01c28", "#ff8585"),
}


def is_dark(palette: QPalette) -> bool:
    return palette.window().color().lightness() < 128


def of_state(state: State, palette: QPalette) -> QColor:
    return QColor(_STATES[state][is_dark(palette)])


def of_cue(name: str) -> QColor:
    return QColor(_CUES.get(name, "#7fe0d0"))


def backdrop(palette: QPalette) -> QColor:
    """What lies around a picture."""
    return palette.window().color().darker(150 if is_dark(palette) else 112)
