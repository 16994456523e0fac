from dataclasses import replace

import pytest
from PIL import Image

from tests.terrains import HOME
from upright360.engine.errors import Cancelled
from upright360.engine.files.read import read_picture
from upright360.engine.sphere.position import Position
from upright360.engine.terrain.orienter import Orienter, position_of


@pytest.fixture
def picture(tmp_path):
    """Blank, and tagged as taken 2,500 m above the sea."""
    exif = Image.Exif()
    exif[0x8825] = {1: "N", 2: (46.0, 0.0, 0.0), 3: "E", 4: (8.0, 0.0, 0.0), 6: 2500.0}
    Image.new("RGB", (40, 30)).save(tmp_path / "a.jpg", exif=exif)
    return read_picture(tmp_path / "a.jpg")


def test_what_is_not_given_comes_from_the_tags(picture):
    assert position_of(picture, None) == Position(46, 8, 2500)
    assert position_of(picture, Position(47, 9)) == Position(47, 9, 2500)
    assert position_of(picture, Position(47, 9, 0)) == Position(47, 9, 0)


def test_reading_the_model_can_be_cancelled(mountains, picture):
    with pytest.raises(Cancelled):
        Orienter(mountains).orient(picture, HOME, cancelled=lambda: True)


def test_the_ground_is_read_once_for_a_place(mountains):
    orienter = Orienter(mountains)
    ground = orienter.scene(HOME).ground
    assert orienter.scene(HOME.moved(500, 0)).ground is not ground
    assert orienter.scene(Position(HOME.latitude, HOME.longitude, 900)).ground is ground


@pytest.mark.real_files
@pytest.mark.parametrize(("name", "heading_deg"), [("bc_173f92", 28), ("dana_e4269f", 303)])
def test_a_phones_tags_help_and_a_bad_compass_does_no_harm(shared, name, heading_deg):
    folder = shared / "terrain" / "other_ranges"
    picture = read_picture(folder / f"{name}.jpg")
    tags = replace(picture.tags, compass_deg=picture.tags.compass_deg + 30)
    answer = Orienter(folder / "dem").orient(
        replace(picture, header=replace(picture.header, tags=tags))
    )
    assert answer.orientation.heading_deg == pytest.approx(heading_deg, abs=1)
    assert not answer.needs_review
