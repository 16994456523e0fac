import errno
import os
import shutil
import threading
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.cameras import CORRECTION, TILT, FixedLeveller, exif, save, scene
from tests.scenes import photograph
from upright360.engine.errors import Cancelled, UprightError
from upright360.engine.files.scan import scan
from upright360.engine.jobs.batch import DestinationError, Failed, level_many
from upright360.engine.jobs.brackets import find_brackets
from upright360.engine.jobs.exporting import ExportJob
from upright360.engine.jobs.job import ExportOptions, level
from upright360.engine.jobs.plan import plan_tasks
from upright360.engine.jobs.task import Task
from upright360.engine.sphere.tilt import LEVEL, Correction, Tilt


def given_tasks(tmp_path, count):
    sources = [save(tmp_path / f"{number:02}.jpg") for number in range(count)]
    return [replace(task, correction=CORRECTION) for task in plan_tasks(sources, tmp_path / "out")]


def frame(path, stops, second, pixels=None):
    light = ((photograph() if pixels is None else pixels)[::2, ::2] / 255) ** 2.2 * 2.0**stops
    pixels = np.rint(light.clip(0, 1) ** (1 / 2.2) * 255).astype(np.uint8)
    return save(path, pixels, exif=exif(seconds=0.064 * 2**stops, second=second))


def test_a_scan_ignores_what_is_hidden_and_counts_raw_and_video(tmp_path):
    files = "a.JPG b.tif ._a.JPG .upright360-1.tmp a.xmp a.DNG c.mp4 notes.txt @eaDir/t.jpg"
    for name in [*files.split(), ".git/x.png", "out/a.JPG", "day/2/c.jpg"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "day" / "loop").symlink_to(tmp_path)
    found = scan([tmp_path, tmp_path / "b.tif"], recursive=True, ignore=tmp_path / "out")
    assert [one.relative.as_posix() for one in found.found] == ["a.JPG", "b.tif", "day/2/c.jpg"]
    assert (found.raw, found.video, len(scan([tmp_path]).found)) == (1, 1, 2)


@given(st.lists(st.sampled_from(["a.jpg", "A.JPG", "a.png", "a-2.jpg", "é.jpg", "e\u0301.jpg"])))
def test_two_inputs_never_collide(names):
    sources = [Path(f"card{number}") / name for number, name in enumerate(names)]
    tasks = plan_tasks(sources, Path("out"), format="jpeg")
    spellings = {task.destination.name.lower().replace("e\u0301", "é") for task in tasks}
    assert len(spellings) == len(names)
    if "a-2.jpg" in names:
        assert tasks[names.index("a-2.jpg")].destination == Path("out/a-2.jpg")


@pytest.mark.parametrize("order", [1, -1])
def test_neither_of_two_files_takes_the_others_rotation(tmp_path, order):
    sources = [save(tmp_path / "tilted.jpg"), save(tmp_path / "level.jpg", scene())][::order]
    results = level_many(plan_tasks(sources, tmp_path / "out"), leveller=FixedLeveller())
    assert {one.source.stem: one.correction.tilt for one in results} == {
        "tilted": TILT,
        "level": LEVEL,
    }


def test_no_output_replaces_another_input_of_the_job(tmp_path):
    sources = [save(tmp_path / "a.jpg"), save(tmp_path / "out" / "a.jpg", scene())]
    before = sources[1].read_bytes()
    tasks, options = plan_tasks(sources, tmp_path / "out"), ExportOptions(overwrite=True)
    results = list(level_many(tasks, options=options, leveller=FixedLeveller()))
    assert sources[1].read_bytes() == before
    assert [one.source for one in results if isinstance(one, Failed)] == sources[:1]


def test_running_again_finishes_an_interrupted_job(tmp_path):
    tasks, first = given_tasks(tmp_path, 40), []
    with pytest.raises(Cancelled):
        for result in level_many(tasks, cancelled=lambda: len(first) > 2):
            first.append(result.destination)
    assert sorted((tmp_path / "out").iterdir()) == sorted(first) and len(first) < 40
    shares = []
    second = list(level_many(tasks, progress=shares.append))
    assert {one.destination for one in second if one.already_done} == set(first)
    assert len(list((tmp_path / "out").iterdir())) == 40 and shares[-1] == 1


def test_brackets_are_the_same_view_close_in_time_with_different_exposures(tmp_path):
    bracket = [
        frame(tmp_path / f"a{n}.jpg", stops, 4 * n) for n, stops in enumerate((0, -3, 3, -5))
    ]
    frame(tmp_path / "b_turned.jpg", 1, 20, np.roll(photograph(), 40, axis=1))
    frame(tmp_path / "c_tilted.jpg", 0, 25, photograph(Tilt.from_angles(3, 0)))
    frame(tmp_path / "d_later.jpg", 2, 600)
    frame(tmp_path / "e_time_lapse.jpg", 2, 605)
    (tmp_path / "f_broken.jpg").touch()
    assert find_brackets(sorted(tmp_path.iterdir(), reverse=True)) == [tuple(bracket)]


def test_a_bracket_gets_one_rotation_from_its_best_exposed_frames(tmp_path):
    bracket = [frame(tmp_path / f"{stops}.jpg", stops, n) for n, stops in enumerate((-6, 0, 6))]
    stand_in = FixedLeveller()
    results = list(level_many(plan_tasks(bracket, tmp_path / "out"), leveller=stand_in))
    assert stand_in.seen == ["0.jpg"] and len({one.correction for one in results}) == 1


def test_same_rotation_forces_one(tmp_path):
    sources = [save(tmp_path / "a.jpg"), save(tmp_path / "b.jpg", scene())]
    results = level_many(
        plan_tasks(sources, tmp_path / "out"), leveller=FixedLeveller(), same_rotation=True
    )
    assert len({one.correction for one in results}) == 1


def test_an_export_is_never_the_reference_of_a_set(tmp_path):
    sources = [tmp_path / "export.jpg", save(tmp_path / "a.jpg", scene(tilt=TILT) // 3)]
    level(save(tmp_path / "b.jpg"), sources[0], correction=CORRECTION)
    tasks = plan_tasks(sources, tmp_path / "out")
    stand_in = FixedLeveller()
    results = {one.source: one for one in level_many(tasks, leveller=stand_in, same_rotation=True)}
    assert sorted(stand_in.seen) == ["a.jpg", "export.jpg"]
    assert [results[path].correction.tilt for path in sources] == [LEVEL, TILT]
    assert "earlier export" in results[sources[0]].notices[0]


def test_an_export_is_in_no_bracket(tmp_path):
    bracket = [frame(tmp_path / f"{n}.jpg", stops, n) for n, stops in enumerate((-2, 0, 2))]
    export = level(bracket[1], tmp_path / "export.jpg", correction=Correction()).destination
    assert find_brackets([bracket[0], export, bracket[2]]) == [(bracket[0], bracket[2])]


def test_a_path_may_be_text_and_need_not_be_in_a_list(tmp_path):
    source = save(tmp_path / "a.jpg")
    wanted = [Task(str(source), "out/a.jpg")]
    assert (wanted[0].source, wanted[0].destination) == (source, Path("out/a.jpg"))
    for sources in (scan(str(tmp_path)).found, scan(tmp_path).found, [str(source)], str(source)):
        assert [replace(task, named=True) for task in plan_tasks(sources, "out")] == wanted


@pytest.mark.parametrize(("megabytes", "overlaps"), [(40, False), (4000, True)])
def test_the_memory_budget_decides_how_many_are_in_flight(
    tmp_path, monkeypatch, megabytes, overlaps
):
    in_flight, counts, run = set(), [], ExportJob.run

    def counted(job, progress):
        in_flight.add(job)
        time.sleep(0.05)
        counts.append(len(in_flight))
        in_flight.remove(job)
        return run(job, progress)

    monkeypatch.setattr(ExportJob, "run", counted)
    assert len(list(level_many(given_tasks(tmp_path, 5), memory_bytes=megabytes * 10**6))) == 5
    assert (max(counts) > 1) == overlaps


def test_what_cannot_fit_is_refused_with_the_amount(tmp_path):
    (result,) = level_many(given_tasks(tmp_path, 1), memory_bytes=10**7)
    assert result.message.endswith("it needs 34 MB of memory, and only 10 MB is free.")


def test_an_unwritable_destination_is_refused_before_the_work(tmp_path):
    (tmp_path / "out").touch()
    with pytest.raises(DestinationError, match="out: this folder cannot be written"):
        next(
            level_many(
                plan_tasks([save(tmp_path / "a.jpg")], tmp_path / "out"), leveller=pytest.fail
            )
        )


@pytest.mark.parametrize("cause", ["No space left", "it is gone"])
def test_a_full_or_vanished_destination_stops_the_batch_once(tmp_path, monkeypatch, cause):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    threads, results = threading.active_count(), []
    with pytest.raises(DestinationError, match=cause):
        for result in level_many(given_tasks(tmp_path, 40)):
            results.append(result)
            if cause == "No space left":
                monkeypatch.setattr(os, "fsync", full)
            elif len(results) == 1:
                shutil.move(tmp_path / "out", tmp_path / "unplugged")
    assert len(results) < 20 and not any(isinstance(one, Failed) for one in results)
    assert not list(tmp_path.glob("out/.*")) and threading.active_count() == threads


def test_weights_that_do_not_load_stop_the_batch_once(tmp_path):
    def load():
        raise UprightError("w: not a weights file.")

    with pytest.raises(UprightError, match="not a weights file"):
        list(level_many(plan_tasks([save(tmp_path / "a.jpg")], tmp_path / "out"), leveller=load))
