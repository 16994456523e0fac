"""How guides look in the picture, and what the panel says of them."""

from __future__ import annotations

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from upright360.app.window.model.entry import Entry
from upright360.app.window.views import colours
from upright360.app.window.views.canvas import draw_caption
from upright360.app.window.views.controls import degrees
from upright360.app.window.views.pane import Pane
from upright360.app.wording import count
from upright360.engine.sphere.guides import Guide, hold_of
from upright360.engine.sphere.tilt import Tilt
from upright360.engine.upright.estimate import Estimate


def paint(painter: QPainter, pane: Pane, guide: Guide, tilt: Tilt) -> None:
    """The guide, with its own error beside it."""
    points = np.array(guide.points)
    if len(points) == 2:
        pane.draw_curve(painter, np.linspace(points[0], points[1], 24), colours.GUIDE, 2)
    for point in points:
        pane.draw_ring(painter, point, colours.GUIDE if len(points) == 2 else colours.HORIZON, 4)
    corner = pane.point(points.mean(0)) + QPointF(-2, -18)
    words = f"{degrees(guide.miss_deg(tilt), 2)} off"
    draw_caption(painter, QRectF(corner, corner), words, right=True)


def holder(entry: Entry) -> Estimate | None:
    """The estimate, unless the user has put it aside for a tilt of their own, or for its rival."""
    estimate, tilt = entry.estimate, entry.correction.tilt
    if estimate is None or entry.adjustment.settles_tilt:
        return None
    has_rival = estimate.rival and tilt.angle_to(estimate.rival) < tilt.angle_to(estimate.tilt)
    return None if has_rival else estimate


def advice(entry: Entry) -> str:
    guides, hold = entry.adjustment.guides, hold_of(entry.adjustment.guides)
    if hold.fixed_axes == 2:
        worst = max(guide.miss_deg(entry.correction.tilt) for guide in guides)
        fit = f", agreeing within {degrees(worst, 2)}" if len(guides) > 2 else ""
        return f"{count(len(guides), 'guide')}{fit}. Right-click one to remove it."
    held = "the estimate holds it" if holder(entry) else "it stays as it was"
    if hold.weak_gain:
        swing = f"1° between them would tilt it by {degrees(hold.weak_gain)}"
        cause = f"These guides fix one axis weakly ({swing})"
    else:
        cause = "That leaves one axis open"
    return f"{cause}, so {held}. Add a guide about a quarter turn away."
