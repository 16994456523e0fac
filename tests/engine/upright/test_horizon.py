import pytest
from PIL import Image

from tests import scenes
from upright360.engine.files.read import read_picture
from upright360.engine.sphere.tilt import Tilt


@pytest.mark.parametrize(("top", "bottom"), [(110, 300), (200, 420)])
def test_an_untagged_strip_is_placed_by_its_horizon(leveller, tmp_path, top, bottom):
    tilt = Tilt.from_angles(1, -2)
    Image.fromarray(scenes.photograph(tilt)[top:bottom]).save(tmp_path / "strip.png")
    picture = read_picture(tmp_path / "strip.png")
    estimate = leveller.estimate(picture)
    assert abs(picture.crop.top - top / 512) * 180 > 17
    assert abs(estimate.crop.top - top / 512) * 180 < 6
    assert estimate.crop.height == picture.crop.height
    assert estimate.tilt.angle_to(tilt) < 1.5
