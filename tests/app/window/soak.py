"""Random opens, adjustments, cancels and exports in one window."""

import shutil

from PySide6.QtCore import QPointF

from tests.app.window.driver import pause, until

KEYS = "Ctrl+Up Ctrl+Shift+Left ] O E R Shift+X Y N"
KEYS += " Ctrl+Z Ctrl+Shift+Z Ctrl+C Ctrl+V Ctrl+A PgUp PgDown"
VIEWS = "1 2 3 4 5 7 8 9 X G S Z F + -"


def act(user, rng, files, out):
    """One action. It does not wait for what it starts, so actions overlap."""
    window, roll = user.window, rng.random()
    if user.entry is None or roll < 0.25:
        user.drop(*rng.sample(files, rng.randint(1, 3)))
        until(lambda: user.entry)
    elif roll < 0.33:
        user.press("Del")
    elif roll < 0.55:
        user.press(rng.choice(KEYS.split()))
    elif roll < 0.68:
        user.press(rng.choice(VIEWS.split()))
    elif roll < 0.8 and window.page is user.page:
        key, view = rng.choice([("1", user.view), ("7", user.page.check)])
        user.press(key, rng.choice(["D", "V", "H", "C", "Esc"]))
        start, end = (QPointF(rng.uniform(60, 400), rng.uniform(150, 300)) for _ in range(2))
        user.drag(view, start, end, steps=2)
        user.drag_slider(user.panel.roll.slider, rng.randint(-40, 40))
    elif roll < 0.9:
        if window.exporter.report is None:
            shutil.rmtree(out, ignore_errors=True)
        user.order_export(out, rng.choice(["Ctrl+E", "Ctrl+Shift+E"]))
    else:
        user.press("Ctrl+.")
    window.filmstrip.setFocus()
    pause(rng.choice([0, 0, 0.005, 0.03]))


def come_to_rest(user):
    user.settle()
    until(lambda: user.window.exporter.report is None)
    pause(0.3)
