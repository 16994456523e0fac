import os
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
from PIL import Image

from upright360.app.cli import main

PLOT = """
from pathlib import Path
from upright360.app.error_curve import plot_error_curves

for name in ("a.png", "a.svg", "a.PDF"):
    plot_error_curves(Path(name), {"theirs": [3], "<b>ours</b>": [1, 1, 1, 4]}, 5)
"""


def test_each_format_is_drawn_without_a_display(tmp_path):
    screens = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    environment = {name: value for name, value in os.environ.items() if name not in screens}
    subprocess.run([sys.executable, "-c", PLOT], cwd=tmp_path, env=environment, check=True)

    words = {text.strip() for text in ElementTree.parse(tmp_path / "a.svg").getroot().itertext()}
    assert {"<b>ours</b>", "theirs", "Error (degrees)", "100"} <= words
    assert (tmp_path / "a.PDF").read_bytes().startswith(b"%PDF")
    with Image.open(tmp_path / "a.png") as picture:
        ours = np.abs(np.array(picture.convert("RGB"), int) - (0xD5, 0x5E, 0)).max(2) < 30
    bottom, middle, top = (ours[:, column].nonzero()[0][0] for column in (100, 300, 600))
    assert abs((bottom - middle) / (bottom - top) - 0.75) < 0.02


def test_a_system_without_qts_libraries_is_told_so(monkeypatch, capsys):
    def run(_):
        raise ImportError("libEGL.so.1: no such file", path="site/PySide6/QtGui.abi3.so")

    monkeypatch.setattr("upright360.app.commands.window.run", run)
    assert main([]) == 1
    assert "Qt needs a system library (libEGL.so.1" in capsys.readouterr().err
