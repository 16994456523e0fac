import os
import sys

import pytest

from tests.app.window.driver import pause, until
from tests.app.window.evidence import Knowing, post, solved
from upright360.app.window.model import cache
from upright360.app.window.model.cache import EstimateCache
from upright360.engine.sphere.tilt import Tilt

TILT = Tilt.from_angles(5, -3)
ESTIMATE = solved(TILT, [post(TILT, at) for at in (0, 80, 200)])


@pytest.fixture
def restart(start, tmp_path):
    (tmp_path / "weights").write_bytes(b"first")

    def restart(leveller):
        user = start(lambda: leveller, cache=EstimateCache(tmp_path / "kept", tmp_path / "weights"))
        user.window.last_list.restore()
        until(lambda: not user.window.workers.preview.is_busy(user.window.last_list))
        user.settle()
        return user

    return restart


def test_the_list_the_picture_and_the_estimates_come_back(restart, shoot, tmp_path):
    leveller = Knowing(a=ESTIMATE, b=ESTIMATE, c=ESTIMATE)
    first = restart(leveller)
    first.open(shoot("c.png"), shoot("a.png"), shoot("b.png"))
    first.press("PgDown", "Ctrl+Q")
    second = restart(leveller)
    assert [entry.path for entry in second.document.entries] == [
        entry.path for entry in first.document.entries
    ]
    assert (second.entry.path, second.angles) == (first.entry.path, first.angles)
    assert len(second.entry.estimate.traces) == 3
    assert len(leveller.asked) == 3 and second.devices == []
    second.press("Ctrl+Q")
    shoot("b.png", pitch=1)
    restart(leveller).press("Ctrl+Q")
    assert leveller.asked[3:] == ["b"]
    (tmp_path / "weights").write_bytes(b"other")
    last = restart(leveller)
    assert sorted(leveller.asked[4:]) == ["a", "b", "c"]
    last.press("Ctrl+Shift+W", "Ctrl+Q")
    assert restart(leveller).entry is None


@pytest.mark.skipif(sys.platform != "linux", reason="other systems' names are always Unicode")
def test_the_list_waits_for_a_card_that_is_out_whatever_its_names(restart, shoot, photos):
    name = os.fsdecode(b"caf\xe9, 1")
    leveller, away = Knowing(**{name: ESTIMATE}), photos.with_name("away")
    first = restart(leveller)
    first.open(shoot(f"{name}.png").parent)
    first.press("Ctrl+Q")
    photos.rename(away)
    second = restart(leveller)
    assert second.entry is None
    second.press("Ctrl+Q")
    away.rename(photos)
    assert restart(leveller).states == ["Levelled"]


def test_the_cache_keeps_to_its_size_and_keeps_what_is_in_use(tmp_path):
    EstimateCache(tmp_path).save(0, ESTIMATE)
    limit = int(4.5 * next(tmp_path.iterdir()).stat().st_size)
    kept = EstimateCache(tmp_path, limit_bytes=limit)
    for subject in range(1, 8):
        assert kept.load(0)
        pause(0.01)  # a file's time is coarse
        kept.save(subject, ESTIMATE)
        assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= limit
    assert kept.load(7) and not kept.load(1)


def test_what_is_damaged_unwritable_or_of_another_version_is_only_a_miss(tmp_path, monkeypatch):
    EstimateCache(tmp_path).save("a", ESTIMATE)
    (path,) = tmp_path.iterdir()
    with monkeypatch.context() as later:
        later.setattr(cache, "FORMAT_VERSION", 2)
        assert EstimateCache(tmp_path).load("a") is None
    assert EstimateCache(tmp_path).load("a").tilt == ESTIMATE.tilt
    path.write_bytes(path.read_bytes()[:-20])
    assert EstimateCache(tmp_path).load("a") is None
    EstimateCache(path / "inside a file").save("a", ESTIMATE)
