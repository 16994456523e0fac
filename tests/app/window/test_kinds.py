import numpy as np

from tests.cameras import TILT, error, load, scene
from upright360.engine.files.picture import Kind
from upright360.engine.files.read import read_picture


def test_a_guessed_kind_is_told_and_can_be_overruled(user, shoot, tmp_path):
    eyes = np.tile(scene(256, TILT)[:, 64:192], (1, 2, 1))
    user.open(shoot("a.png", 10, -6, pixels=eyes))
    assert "taken for VR180; Adjust ▸ Treat As" in user.panel.verdict.text()
    user.export(tmp_path / "vr")
    (written,) = (tmp_path / "vr").iterdir()
    assert error(load(written)[32:96, 160:224], scene(256)[32:96, 96:160]) < 1
    user.window.menus.kind_menu.kinds[Kind.CYLINDER].trigger()
    user.settle()
    assert "sweep's width" in user.panel.verdict.text()
    user.export(tmp_path / "round")
    assert read_picture(next((tmp_path / "round").iterdir())).kind is Kind.CYLINDER
