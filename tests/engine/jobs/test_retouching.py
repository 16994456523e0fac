import sqlite3
from contextlib import closing

import numpy as np
import pytest
import tifffile

from tests.cameras import load, save
from tests.floors import (
    DOWN,
    LEVELLING,
    TILT,
    degrees_from,
    floor,
    logo,
    tripod_pixels,
    with_tripod,
)
from upright360.engine import (
    Correction,
    Finishing,
    Tilt,
    UprightError,
    View,
    level,
    read_picture,
    save_view,
    take_back,
)
from upright360.engine.files.read import pixel_key
from upright360.engine.jobs import pixel_table
from upright360.engine.jobs.store import Store

pytestmark = pytest.mark.usefixtures("store_path")


@pytest.fixture
def source(tmp_path):
    return save(tmp_path / "a.png", with_tripod(floor(256)))


def paint_out(path, colour=(120, 120, 120)):
    pixels = read_picture(path).pixels.copy()
    side = len(pixels)
    pixels[side // 3 : -side // 3, side // 3 : -side // 3] = colour
    return pixels


def exported(source, name, correction=LEVELLING, **how):
    destination = source.with_name(name)
    return read_picture(level(source, destination, correction=correction, **how).destination).pixels


def stored(store_path, source, **fields):
    with closing(Store(store_path)) as store:
        store.save({pixel_key(source): fields})
        return store.load(pixel_key(source))


def test_an_edit_survives_a_new_tilt_a_moved_file_and_the_loss_of_the_flat_one(tmp_path, source):
    save_view(source, flat := tmp_path / "flat.png")
    assert tripod_pixels(load(flat)) > 100
    take_back(source, save(flat, paint_out(flat)))
    flat.unlink()
    source = source.rename(tmp_path / "moved.png")
    correction = Correction(Tilt.from_angles(-30, 50), 10)
    plain = exported(source, "plain.png", correction)
    edited = exported(source, "edited.png", correction, adjusted=True)
    away = degrees_from(DOWN, plain, correction)
    assert tripod_pixels(edited) == 0
    assert (edited[away < 14] == 120).all()
    assert (edited == plain)[away > 30].all()  # though the view reached further


def test_any_view_goes_back_to_its_own_place(tmp_path, source, store_path):
    stored(store_path, source, tilt=TILT, yaw_deg=30.0)
    save_view(source, tmp_path / "wall.png", View(90, 20, 60, 1))
    save_view(source, tmp_path / "later.png")
    take_back(
        source, save(tmp_path / "wall copy.png", paint_out(tmp_path / "wall.png", (9, 250, 9)))
    )
    result = exported(source, "b.png", None, adjusted=True)
    y, x = np.argwhere(result[..., 1] > 240).mean(axis=0)
    assert (x, y) == pytest.approx((191.5, 63.5 - 20 / 180 * 128), abs=0.7)


def test_a_second_round_on_one_file_replaces_the_first(tmp_path, source, store_path):
    save_view(source, flat := tmp_path / "flat.png")
    for grey in (60, 200):
        take_back(source, save(tmp_path / "flat2.png", paint_out(flat, grey)))
    assert len(stored(store_path, source).finishing.retouches) == 1
    assert exported(source, "b.png", Correction(), adjusted=True)[-1, 0].tolist() == [200] * 3


@pytest.mark.parametrize(("dtype", "scale", "value"), [("u2", 257, 30_001), ("f4", 9.5, 7e4)])
def test_depth_and_hdr_range_go_there_and_back(tmp_path, dtype, scale, value):
    source, flat = tmp_path / "a.tif", tmp_path / "flat.tif"
    tifffile.imwrite(source, floor(256).astype(dtype) * np.array(scale, dtype), photometric="rgb")
    save_view(source, flat)
    tifffile.imwrite(flat, paint_out(flat, value), photometric="rgb")
    take_back(source, flat)
    assert exported(source, "b.tif", Correction(), adjusted=True)[-1] == pytest.approx(value)


def test_another_exposure_takes_the_edit_in_its_own_light(tmp_path, source, store_path):
    save_view(source, flat := tmp_path / "flat.png")
    take_back(source, save(flat, paint_out(flat, (160, 130, 90))))
    darker = save(tmp_path / "dark.png", load(source) // 2)
    result = exported(darker, "b.png", Correction(), finishing=stored(store_path, source).finishing)
    assert result[-1, 0] == pytest.approx((80, 65, 45), abs=3)


def test_each_wrong_file_gets_its_sentence(tmp_path, source):
    flat = tmp_path / "flat.png"
    with pytest.raises(UprightError, match="no view of this picture has been saved"):
        take_back(source, source)
    with pytest.raises(UprightError, match=r"must end in \.png or \.tif"):
        save_view(source, tmp_path / "flat.jpg")
    with pytest.raises(UprightError):
        save_view(source, source, overwrite=True)
    save_view(source, flat)
    with pytest.raises(UprightError, match="already exists"):
        save_view(source, flat)
    with pytest.raises(UprightError, match="nothing in it was changed"):
        take_back(source, flat)
    with pytest.raises(UprightError, match="it is 81×80, but the view was saved at 81×81"):
        take_back(source, save(tmp_path / "cut.png", load(flat)[1:]))
    assert load(source).shape == (128, 256, 3)


def test_the_store_holds_a_logo_once_and_lets_it_go_long_after_its_last_use(
    tmp_path, source, store_path, monkeypatch
):
    def rows():
        with closing(sqlite3.connect(store_path)) as database:
            return database.execute("SELECT count(*) FROM pixels").fetchone()[0]

    view = View(1, 2, 30, of_original=True)
    finishing = Finishing(nadir=logo(tmp_path / "logo.png"), nadir_at=(3.0, -80.0), view=view)
    (tmp_path / "logo.png").unlink()
    other = save(tmp_path / "other.png", floor(256))
    assert stored(store_path, source, finishing=finishing).finishing == finishing
    stored(store_path, other, finishing=finishing)
    assert rows() == 1
    assert exported(source, "b.png", adjusted=True).tolist() == (
        exported(source, "c.png", finishing=finishing).tolist()
    )
    for path in (source, other):
        stored(store_path, path, finishing=Finishing())
    monkeypatch.setattr(pixel_table, "_KEPT_UNUSED_S", -1)
    save_view(source, tmp_path / "one.png")
    assert rows() == 2  # only marked, so that an undo can still find it
    save_view(other, tmp_path / "two.png")
    assert rows() == 2
