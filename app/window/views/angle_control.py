"""A name, a number box and a slider for one angle."""

from __future__ import annotations

from PySide6.QtCore import QEvent, QPointF, QSignalBlocker, Qt, QTimer, Signal
from PySide6.QtGui import (
    QColor,
    QFocusEvent,
    QKeyEvent,
    QKeySequence,
    QPainter,
    QPaintEvent,
    QPalette,
    QValidator,
)
from PySide6.QtWidgets import (
    QDoubleSpinBox,
    QGridLayout,
    QLabel,
    QSlider,
    QStyle,
    QStyleOptionSlider,
    QWidget,
)

from upright360.app.window.model.state import State
from upright360.app.window.views import colours
from upright360.app.window.views.controls import describe

STEPS_PER_DEG = 100
_MARK_PX = 5


class AngleBox(QDoubleSpinBox):
    """Takes a decimal comma or point in any locale, and leaves letters to the shortcuts.

    Shortcuts and toolbar buttons do not take the focus, so each digit applies as it is typed.
    """

    def __init__(self, limit_deg: float) -> None:
        super().__init__()
        self.setRange(-limit_deg, limit_deg)
        self.setSingleStep(1 / STEPS_PER_DEG)
        self.setSuffix("°")
        self.setWrapping(limit_deg == 180)
        self.setAccelerated(True)
        self.setAlignment(Qt.AlignmentFlag.AlignRight)

    def validate(self, text: str, position: int) -> tuple[QValidator.State, str, int]:
        mark = self.locale().decimalPoint()
        return super().validate(text.replace(",", mark).replace(".", mark), position)

    def focusInEvent(self, event: QFocusEvent) -> None:
        """One click, then type: the old number goes."""
        super().focusInEvent(event)
        if event.reason() == Qt.FocusReason.MouseFocusReason:
            QTimer.singleShot(0, self, self.selectAll)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Enter gives the digits back to the views."""
        super().keyPressEvent(event)
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.clearFocus()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            history = (QKeySequence.StandardKey.Undo, QKeySequence.StandardKey.Redo)
            is_letter = Qt.Key.Key_A <= event.key() <= Qt.Key.Key_Z
            is_command = event.modifiers() & Qt.KeyboardModifier.ControlModifier
            if (is_letter and not is_command) or any(map(event.matches, history)):
                event.ignore()
                return False
        return super().event(event)


class MarkedSlider(QSlider):
    """Shows where zero is, and the estimate. A mark beyond an end waits there, as an arrow."""

    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.estimate_steps: int | None = None
        self.setMinimumHeight(self.sizeHint().height() + 2 * _MARK_PX)

    def place_of(self, steps: int) -> float:
        grip = self.style().pixelMetric(QStyle.PixelMetric.PM_SliderLength, None, self)
        share = (steps - self.minimum()) / (self.maximum() - self.minimum())
        return grip / 2 + share * (self.width() - grip)

    def paintEvent(self, event: QPaintEvent) -> None:
        option = QStyleOptionSlider()
        self.initStyleOption(option)
        # A groove that is filled from the left would suggest an amount, and this is an angle.
        option.palette.setColor(QPalette.ColorRole.Highlight, self.palette().mid().color())
        option.palette.setColor(QPalette.ColorRole.Accent, self.palette().mid().color())
        option.subControls = QStyle.SubControl.SC_SliderGroove
        with QPainter(self) as painter:
            slider, style = QStyle.ComplexControl.CC_Slider, self.style()
            style.drawComplexControl(slider, option, painter, self)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._paint_mark(painter, 0, self.palette().windowText().color(), below=False)
            if self.estimate_steps is not None:
                colour = colours.of_state(State.LEVELLED, self.palette())
                self._paint_mark(painter, self.estimate_steps, colour, below=True)
            option.palette, option.subControls = self.palette(), QStyle.SubControl.SC_SliderHandle
            style.drawComplexControl(slider, option, painter, self)

    def _paint_mark(self, painter: QPainter, steps: int, colour: QColor, below: bool) -> None:
        beyond = (steps > self.maximum()) - (steps < self.minimum())
        x = self.place_of(min(max(steps, self.minimum()), self.maximum()))
        edge, inwards = (self.height(), -_MARK_PX) if below else (0, _MARK_PX)
        if beyond:
            corners = [(x, edge), (x, edge + inwards), (x + beyond * _MARK_PX, edge + inwards / 2)]
        elif below:
            corners = [(x - 4, edge), (x + 4, edge), (x, edge + inwards)]
        else:
            middle = self.height() / 2 + 3
            corners = [(x - 0.75, 1), (x + 0.75, 1), (x + 0.75, middle), (x - 0.75, middle)]
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour)
        painter.drawPolygon([QPointF(*corner) for corner in corners])


class AngleControl(QWidget):
    """The slider spans `reach_deg` each way, and moves along when the angle nears an end."""

    edited = Signal(float, object)
    """The angle, and a token that stays the same for one drag or one run of key presses."""

    def __init__(self, name: str, tip: str, limit_deg: int, reach_deg: int) -> None:
        super().__init__()
        self._limit, self._reach = limit_deg * STEPS_PER_DEG, reach_deg * STEPS_PER_DEG
        self._gesture = object()
        self.box = AngleBox(limit_deg)
        self.slider = MarkedSlider()
        self.slider.setPageStep(10)
        self._centre_on(0)
        plain = name.replace("&", "")
        describe(self.box, f"{plain} in degrees", tip)
        describe(self.slider, plain, f"{tip}. The line is zero, and the triangle the estimate.")
        title = QLabel(name)
        title.setBuddy(self.box)
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setVerticalSpacing(0)
        layout.addWidget(title, 0, 0)
        layout.addWidget(self.box, 0, 1, Qt.AlignmentFlag.AlignRight)
        layout.addWidget(self.slider, 1, 0, 1, 2)
        self.box.setMinimumWidth(self.fontMetrics().horizontalAdvance("-180.00°") + 36)
        self.box.valueChanged.connect(self._edit)
        self.box.editingFinished.connect(self._end_gesture)
        self.slider.valueChanged.connect(lambda steps: self._edit(steps / STEPS_PER_DEG))
        self.slider.sliderPressed.connect(self._end_gesture)
        self.slider.sliderReleased.connect(self._release)

    def show_angle(self, angle_deg: float, *, afresh: bool = False) -> None:
        """`afresh` centres the slider, for another picture or a new estimate."""
        steps, slider = round(angle_deg * STEPS_PER_DEG), self.slider
        with QSignalBlocker(self.box), QSignalBlocker(slider):
            if steps != round(self.box.value() * STEPS_PER_DEG):  # else leave what is being typed
                self.box.setValue(steps / STEPS_PER_DEG)
            inside = slider.minimum() < steps < slider.maximum()
            if not slider.isSliderDown() and (afresh or not inside):
                self._centre_on(steps)
            slider.setValue(steps)

    def mark_estimate(self, angle_deg: float | None) -> None:
        self.slider.estimate_steps = None if angle_deg is None else round(angle_deg * STEPS_PER_DEG)
        self.slider.update()

    def _centre_on(self, steps: int) -> None:
        middle = min(max(steps, self._reach - self._limit), self._limit - self._reach)
        self.slider.setRange(middle - self._reach, middle + self._reach)

    def _edit(self, angle_deg: float) -> None:
        self.edited.emit(angle_deg, self._gesture)

    def _end_gesture(self) -> None:
        self._gesture = object()

    def _release(self) -> None:
        self._end_gesture()
        self.show_angle(self.slider.value() / STEPS_PER_DEG)
