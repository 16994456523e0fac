import json

import cv2
import numpy as np
import pytest

from upright360.engine import Correction, Finishing, Tilt, View, read_picture
from upright360.engine.finish.finisher import Finisher
from upright360.engine.sphere.projection import Perspective

pytestmark = pytest.mark.real_files


@pytest.mark.parametrize("name", ["haven_130", "haven_134", "haven_136", "plumb_129"])
def test_the_joints_of_a_real_floor_come_where_they_really_are(shared, name):
    """These have no tripod, so what the patch hides is the right answer."""
    rows = map(json.loads, (shared / "sharp/manifest.jsonl").read_text().splitlines())
    row = next(row for row in rows if name in row["file"])
    picture = read_picture(shared / "sharp" / row["file"])
    correction = Correction(Tilt.from_angles(row["pitch"], row["roll"]))
    details = []
    for fill in (None, "floor"):
        look = Finisher(picture, correction, Finishing(nadir=fill)).look()
        view = cv2.resize(
            look(View(0, -90).matrix, Perspective(256, 256, 26)),
            (64, 64),
            interpolation=cv2.INTER_AREA,
        )
        grey = view.mean(axis=2)
        details.append((grey - cv2.GaussianBlur(grey, (0, 0), 4)).ravel())
    assert 0.3 < np.corrcoef(details)[0, 1] < 0.99
