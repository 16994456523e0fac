"""Says in words what the sphere and its enlarged top show."""

from __future__ import annotations

from html import escape

from PySide6.QtGui import QColor

from upright360.app.window.sphere import geometry
from upright360.app.window.sphere.geometry import Colouring
from upright360.app.window.views import colours
from upright360.app.window.views.controls import degrees
from upright360.engine.upright.estimate import Estimate


def _key(mark: str, ink: QColor, text: str) -> str:
    return f"<font color='{ink.name()}'><b>{mark}</b></font>&nbsp;{escape(text)}"


def _share(share: float) -> str:
    return f"{share:.0%} of the say" if share >= 0.01 else "only a rough start"


def legend(estimate: Estimate | None, colouring: Colouring) -> str:
    if estimate is None:
        return ""
    near, far = (degrees(limit) for limit in geometry.VOTE_GRADES_DEG)
    if colouring is Colouring.VOTES:
        grades = zip(colours.GRADES, (f"within {near}", far, "further off"), strict=True)
        keys = " ".join(_key("●", ink, text) for ink, text in grades)
        sphere = f"Each cell votes on where up is. Surer ones are larger.<br>{keys}"
    else:
        sphere = "Where each cell of the level picture comes from:<br>"
        sphere += _key("■", colours.PREDICTED, "by the network") + " "
        sphere += _key("■", colours.GUIDE, "on export")
    shares = estimate.posterior.shares
    total = sum(shares.values()) or 1
    lines = [
        _key("○", colours.of_cue(cue.name), f"{cue.words}: {_share(shares[cue.name] / total)}")
        for cue in geometry.telling_cues(estimate)
    ]
    lines.append(_key("●", colours.HORIZON, "together: true up, and its doubt"))
    marks = [(colours.CAMERA, "as shot"), (colours.GUIDE, "applied")]
    marks += [(colours.SEAM, "other answer")] * bool(estimate.rival)
    lines.append(" ".join(_key("+", ink, text) for ink, text in marks))
    return (
        f"<p>{sphere}</p><p>The circle is the sphere's top, enlarged.<br>{'<br>'.join(lines)}</p>"
    )
