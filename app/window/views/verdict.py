"""The head of the side panel: the outcome, why, and the other answer if there is one."""

from __future__ import annotations

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QVBoxLayout, QWidget

from upright360.app.window.model.entry import Entry
from upright360.app.window.views.controls import (
    StateLabel,
    cause_of,
    degrees,
    label,
    row,
    tilt_text,
)
from upright360.app.wording import count
from upright360.engine.sphere.tilt import LEVEL
from upright360.engine.upright.decide import doubt_text


def _reason(entry: Entry) -> str:
    lines, estimate, adjustment = [cause_of(entry)], entry.estimate, entry.adjustment
    if estimate is None:
        lines.append("Estimating the tilt…" * (not entry.problem))
    elif adjustment.accepted:
        lines.append("You said that it looks right.")
    elif entry.correction.tilt == estimate.rival:
        lines.append("This is the other answer. Y keeps it, and R goes back.")
    elif entry.correction.tilt != estimate.tilt:
        apart = degrees(entry.correction.tilt.angle_to(estimate.tilt), 2)
        lines.append(f"Your tilt is {apart} from the estimate.")
    else:
        turned_over = estimate.tilt.angle_to(LEVEL) > 100
        lines += ["It was turned upside down." * turned_over, estimate.reason]
    if adjustment.dropped:
        lines.append(f"You dropped {count(len(adjustment.dropped), 'line')}.")
    if entry.bracket:
        lines.append(f"All {len(entry.bracket)} exposures share one tilt.")
    if entry.facts:
        lines += [f"{doubt}; Adjust ▸ Treat As changes that." for doubt in entry.facts.doubts]
    return " ".join(filter(None, lines))


def _figures(entry: Entry) -> str:
    if (estimate := entry.estimate) is None:
        return ""
    doubt = doubt_text(estimate.uncertainty_deg)
    return f"Estimate: {tilt_text(estimate.tilt)}\nLikely within {doubt}"


class Verdict(QWidget):
    def __init__(self, take_rival: QAction) -> None:
        super().__init__()
        self.state, self.reason, self.figures = StateLabel(), label(), label(faint=True)
        self.rival = label()
        self.reason.setAlignment(Qt.AlignmentFlag.AlignTop)
        # So that the sliders below stay where they are from one picture to the next.
        self.reason.setMinimumHeight(2 * self.fontMetrics().lineSpacing() + 2)
        self.figures.setMinimumHeight(2 * self.fontMetrics().lineSpacing() + 2)
        self.rival.setWordWrap(False)
        self._rival_row = row(self.rival, take_rival)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        for part in (self.state, self.reason, self.figures, self._rival_row):
            layout.addWidget(part)

    def text(self) -> str:
        return "\n".join(filter(None, (self.reason.text(), self.figures.text(), self.rival.text())))

    def show_entry(self, entry: Entry) -> None:
        self.state.show_state(entry.state)
        self.reason.setText(_reason(entry))
        self.figures.setText(_figures(entry))
        rival = entry.estimate.rival if entry.estimate else None
        self.rival.setText(f"Other answer:\n{tilt_text(rival)}" if rival else "")
        self._rival_row.setVisible(rival is not None)
