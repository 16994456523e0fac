"""Stored work outside the window. `version1/` holds what release 0.1.0 wrote."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.cameras import CORRECTION, TILT, FixedLeveller, save, scene
from tests.engine.jobs.test_batch import frame
from upright360.app.cli import main
from upright360.engine.errors import UprightError
from upright360.engine.files.picture import Kind
from upright360.engine.files.read import pixel_key, read_picture
from upright360.engine.jobs import adjusted
from upright360.engine.jobs.batch import level_many
from upright360.engine.jobs.current import recipe_of
from upright360.engine.jobs.job import ExportOptions, level
from upright360.engine.jobs.plan import plan_tasks
from upright360.engine.jobs.store import Store
from upright360.engine.jobs.task import Task
from upright360.engine.sphere.projection import WHOLE
from upright360.engine.sphere.tilt import LEVEL, Correction, Tilt

OLD = Path(__file__).parent / "version1"
BY_HAND = Tilt.from_angles(3, 4)


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(adjusted, "default_path", lambda: tmp_path / "adjustments.sqlite")
    with closing(Store(tmp_path / "adjustments.sqlite")) as store:
        yield store


def adjust(store, path, **fields):
    store.save({pixel_key(path): fields})
    return path


def test_the_first_releases_store_opens_whole_under_the_same_keys(store):
    with closing(sqlite3.connect(store.path)) as database:
        database.executescript((OLD / "adjustments.sql").read_text())
    assert [store.load(pixel_key(path)).yaw_deg for path in OLD.glob("b.*")] == [10] * 6
    old = store.load(pixel_key(OLD / "a.jpg"))
    assert (old.kind, old.accepted, old.yaw_deg, old.strip_top) == (Kind.SPHERE, True, 40, 0.25)
    assert old.tilt.angle_to(TILT) < 1e-5 and old.guides[0].points[1] == (0, 0.6, 0.8)
    assert (old.position.latitude, old.orientation.heading_deg, len(old.pins)) == (27.99, 178, 1)
    task = old.applied_to(Task("a.jpg", "given.jpg", stamp=(3, 4, 5)))
    assert old.exports[0].recipe == recipe_of(task, WHOLE)


def test_the_first_releases_exports_count_as_done(tmp_path):
    for name in ("estimated.jpg", "given.jpg"):
        (tmp_path / name).write_bytes((OLD / name).read_bytes())
    result = level(OLD / "a.jpg", tmp_path / "estimated.jpg", leveller=pytest.fail)
    assert (result.already_done, result.needs_review, result.uncertainty_deg) == (True, True, 2.5)
    assert result.outcome == "check"
    given = {"correction": CORRECTION, "yaw_deg": 40, "options": ExportOptions(quality=80)}
    assert level(OLD / "a.jpg", tmp_path / "given.jpg", **given).already_done


@pytest.mark.parametrize(
    ("stored", "given", "wanted"),
    [
        ({"tilt": BY_HAND, "yaw_deg": 30}, {}, Correction(BY_HAND, 30)),
        ({"yaw_deg": 30}, {}, Correction(TILT, 30)),
        ({"tilt": LEVEL}, {}, Correction()),
        ({"tilt": BY_HAND, "yaw_deg": 30}, {"yaw_deg": 0}, Correction(BY_HAND)),
        ({"tilt": BY_HAND, "yaw_deg": 30}, {"correction": CORRECTION}, Correction(TILT, 30)),
        ({"kind": Kind.FLAT}, {"kind": Kind.SPHERE}, CORRECTION),
    ],
)
def test_what_is_given_wins_then_what_is_stored_then_the_estimate(store, stored, given, wanted):
    source = adjust(store, save(Path("a.jpg")), **stored)
    result = level(source, "b.jpg", adjusted=True, leveller=FixedLeveller(), **given)
    assert result.correction == wanted


def test_a_stored_kind_and_height_place_a_strip(store):
    source = save(Path("a.png"), scene(256)[24:84, :250])
    adjust(store, source, kind=Kind.STRIP, strip_top=0.2, tilt=LEVEL)
    result = level(source, "b.png", adjusted=True, leveller=pytest.fail)
    assert read_picture("b.png").crop.top == pytest.approx(0.2) and not result.notices


def test_a_tilt_that_settles_one_axis_keeps_the_estimates_doubt(store):
    source = adjust(store, save(Path("a.jpg")), tilt=BY_HAND, provisional_tilt=BY_HAND)
    result = level(source, "b.jpg", adjusted=True, leveller=FixedLeveller(needs_review=True))
    assert result.correction.tilt == BY_HAND and result.needs_review


def test_one_adjusted_frame_turns_its_whole_bracket(store):
    frames = [frame(Path(f"{n}.jpg"), stops, n) for n, stops in enumerate((-2, 0, 2))]
    adjust(store, frames[1], tilt=BY_HAND, yaw_deg=30)
    results = level_many(plan_tasks(frames, "out"), adjusted=True, leveller=FixedLeveller())
    assert [one.correction for one in results] == [Correction(BY_HAND, 30)] * 3


def test_the_command_names_an_adjustment_that_it_is_not_asked_to_use(store, capsys):
    adjust(store, save(Path("in/a.jpg")), yaw_deg=30)
    save(Path("in/b.jpg"), scene())
    words = ["level", "in", "--pitch", "1", "--roll", "2", "-o"]
    assert main([*words, "plain"]) == 0
    said = capsys.readouterr()
    assert said.err.count("add --adjusted") == 1 and "a.jpg" in said.err and "yaw" not in said.out
    assert main([*words, "adjusted", "--adjusted"]) == 0
    said = capsys.readouterr()
    assert not said.err and said.out.count("yaw 30.00°") == 1


def test_a_damaged_store_stops_only_a_job_that_needs_it_and_none_is_made(store):
    words = ["level", str(save(Path("a.jpg"))), "--pitch", "1", "--roll", "2", "-o"]
    assert main([*words, "b.jpg", "--adjusted"]) == 0 and not store.path.exists()
    store.path.write_text("not a database " * 20)
    assert main([*words, "c.jpg"]) == 0
    with pytest.raises(UprightError, match="Adjustments cannot be read"):
        level("a.jpg", "d.jpg", adjusted=True)
