import errno
import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Barrier

import pytest

from tests.cameras import CORRECTION, THETA_XMP, TILT, FixedLeveller, save, scene, ultra_hdr
from upright360.engine.errors import UprightError
from upright360.engine.files import kinds, output
from upright360.engine.files.codecs import jpeg
from upright360.engine.files.direction import Facing
from upright360.engine.files.read import read_header, read_picture
from upright360.engine.files.scan import scan
from upright360.engine.files.source import SourceFile
from upright360.engine.jobs.batch import Failed, level_many
from upright360.engine.jobs.job import ExportOptions, estimate, level, run_task, write_direction
from upright360.engine.jobs.plan import plan_tasks
from upright360.engine.jobs.task import Task
from upright360.engine.sphere.tilt import Correction, Tilt

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs modes and links")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def names(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def with_sidecar(path, pixels=None, label=b"two"):
    save(path, pixels).with_suffix(".xmp").write_bytes(THETA_XMP.replace(b"two", label))
    return path


def test_a_carried_estimate_gives_the_very_file_that_level_writes():
    source, doubtful = save(Path("a.jpg")), FixedLeveller(needs_review=True)
    task = Task(source, "carried.jpg", estimate=estimate(source, leveller=doubtful))
    assert run_task(task, leveller=pytest.fail).needs_review
    level(source, "own.jpg", leveller=doubtful)
    assert Path("carried.jpg").read_bytes() == Path("own.jpg").read_bytes()
    assert level(source, "carried.jpg", leveller=pytest.fail).already_done


@pytest.mark.parametrize(
    "wish",
    [
        lambda n: {"correction": Correction(TILT, n)},
        lambda n: {"facing": Facing(n, TILT)},
        lambda n: {
            "estimate": replace(
                estimate("a.jpg", leveller=FixedLeveller()), tilt=Tilt.from_angles(n, 0)
            )
        },
    ],
    ids=["given", "facing", "estimate"],
)
def test_a_task_replaces_its_own_export_only_while_that_is_untouched(wish):
    source = with_sidecar(Path("a.jpg"))
    first = run_task(Task(source, "out/a.jpg", **wish(1)))
    assert run_task(Task(source, "out/a.jpg", replaces=first.stamp, **wish(1))).already_done
    with pytest.raises(UprightError, match="other settings"):
        run_task(Task(source, "out/a.jpg", **wish(2)))
    second = run_task(Task(source, "out/a.jpg", replaces=first.stamp, **wish(2)))
    task = Task(source, "out/a.jpg", replaces=second.stamp, **wish(3))
    if task.facing:  # there is no work to report while tags are written
        os.utime("out/a.jpg", (1, 1))
    with pytest.raises(UprightError, match="already exists"):
        run_task(task, progress=lambda _: os.utime("out/a.jpg", (1, 1)))
    assert not second.already_done and names("out") == ["a.jpg", "a.xmp"]


def test_a_tolerance_is_checked_before_the_work_and_given_angles_have_no_outcome():
    source = save(Path("a.jpg"))
    for bad in (0, -1, float("nan")):
        with pytest.raises(UprightError, match="tolerance"):
            level(source, "b.jpg", tolerance_deg=bad, leveller=pytest.fail)
    strict = level(source, "b.jpg", tolerance_deg=0.3, leveller=FixedLeveller())
    carried = estimate(source, tolerance_deg=0.3, leveller=FixedLeveller())
    assert (strict.outcome, strict.reason, strict.needs_review) == ("check", carried.reason, True)
    assert run_task(Task(source, "b.jpg", estimate=carried)).already_done
    assert level(source, "c.jpg", correction=CORRECTION).outcome is None


def test_a_tagged_copy_of_a_level_export_is_still_level():
    level(save(Path("a.jpg")), "b.jpg", correction=CORRECTION)
    write_direction("b.jpg", "c.jpg", 10, TILT)
    write_direction("a.jpg", "d.jpg", 10, TILT)
    assert [read_header(name).tags.levelled_here for name in ("c.jpg", "d.jpg")] == [True, False]


def test_a_source_is_read_decoded_and_estimated_once_for_all_its_exports(monkeypatch):
    calls, stand_in = [], FixedLeveller()
    for owner, name in ((jpeg, "decode"), (SourceFile, "read")):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, n=name, f=real: calls.append(n) or f(*a))
    source = save(Path("a.jpg"), scene(256, TILT))
    wishes = [ExportOptions(), ExportOptions(width=64), ExportOptions(metadata_only=True)]
    tasks = [Task(source, f"{n}/a.jpg", options=options) for n, options in enumerate(wishes)]
    results = list(level_many(tasks, leveller=stand_in))
    assert (calls, stand_in.seen) == (["read", "decode"], ["a.jpg"])
    assert [read_header(one.destination).width for one in results] == [256, 64, 256]


@pytest.mark.parametrize("kept", [0.6, 0.95])
@pytest.mark.parametrize("suffix", ["jpg", "gain.jpg", "png", "tif", "webp", "avif", "hdr", "exr"])
def test_an_export_that_is_cut_short_is_not_done(suffix, kept):
    source, out = save(Path("a.jpg")), Path(f"b.{suffix}")
    if suffix == "gain.jpg":
        source.write_bytes(ultra_hdr())
    data = level(source, out, correction=CORRECTION).destination.read_bytes()
    assert level(source, out, correction=CORRECTION).already_done
    out.write_bytes(data[: int(kept * len(data))])
    with pytest.raises(UprightError, match=r"already exists.* damaged"):
        level(source, out, correction=CORRECTION)


def test_a_copy_whose_clip_is_cut_short_is_not_done():
    source = save(Path("a.jpg"))
    source.write_bytes(source.read_bytes() + bytes(range(1, 200)))
    run = partial(run_task, Task(source, "b.jpg", facing=Facing(10, TILT)))
    assert not run().already_done and run().already_done
    os.truncate("b.jpg", Path("b.jpg").stat().st_size - 50)
    with pytest.raises(UprightError, match="cut short"):
        run()


def at_once(tasks, **settings):
    """Each is past its look at the destination before either writes."""
    barrier = Barrier(len(tasks), timeout=20)

    class Meeting(FixedLeveller):
        def estimate(self, picture, cancelled=None):
            barrier.wait()
            return super().estimate(picture, cancelled)

    with ThreadPoolExecutor(len(tasks)) as pool:
        runs = [level_many([task], leveller=Meeting(), **settings) for task in tasks]
        return [outcome for outcomes in pool.map(list, runs) for outcome in outcomes]


def test_the_same_batch_twice_at_once_is_done_once():
    task = Task(with_sidecar(Path("a.jpg")), "out/a.jpg")
    assert sorted(one.already_done for one in at_once([task, task])) == [False, True]


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("other_has_one", [False, True])
def test_two_batches_at_once_leave_a_picture_with_its_own_sidecar(overwrite, other_has_one):
    first = with_sidecar(Path("1/a.jpg"), label=b"first")
    second = (with_sidecar if other_has_one else save)(Path("2/a.jpg"), scene(64))
    for out in map(Path, "abcdef"):
        tasks = [Task(source, out / "a.jpg") for source in (first, second)]
        results = at_once(tasks, options=ExportOptions(overwrite=overwrite))
        assert sum(isinstance(one, Failed) for one in results) == (not overwrite)
        sidecar = b"".join(path.read_bytes() for path in out.glob("*.xmp"))
        is_first = read_header(out / "a.jpg").width == 128
        assert (b"first" in sidecar, bool(sidecar)) == (is_first, is_first or other_has_one)


@posix_only
def test_another_process_waits_for_the_folder():
    script = "import fcntl, os; fcntl.flock(os.open('.', 0), fcntl.LOCK_EX | fcntl.LOCK_NB)"
    with output.folder_lock(Path()):
        assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode
    assert not subprocess.run([sys.executable, "-c", script]).returncode


@posix_only
@pytest.mark.parametrize(("mode", "wanted"), [(0o600, 0o600), (0o640, 0o640), (0o555, 0o644)])
@pytest.mark.parametrize("wish", [{"correction": CORRECTION}, {"facing": Facing(10, TILT)}])
def test_an_export_is_no_more_readable_than_its_source(mode, wanted, wish):
    source, umask = with_sidecar(Path("a.jpg")), os.umask(0o022)
    for path in (source, Path("a.xmp")):
        path.chmod(mode)
    try:
        run_task(Task(source, "out/a.jpg", **wish))
    finally:
        os.umask(umask)
    assert [stat.S_IMODE(path.stat().st_mode) for path in Path("out").iterdir()] == [wanted] * 2


@pytest.mark.parametrize("code", [errno.ENOENT, errno.EINVAL])
def test_a_name_that_the_disk_forbids_costs_only_its_file(monkeypatch, code):
    def forbidding(real):
        def call(*names, **settings):
            if any("12h30" in str(name) for name in names):
                raise OSError(code, os.strerror(code))
            return real(*names, **settings)

        return call

    for name in ("a.jpg", "b 12h30.jpg", "c 12h30/c.jpg", "d/d.jpg"):
        save(Path("in", name))
    Path("in/b 12h30.xmp").write_bytes(THETA_XMP)
    tasks = [replace(t, correction=CORRECTION) for t in plan_tasks(scan("in", True).found, "out")]
    for owner, name in ((os, "link"), (Path, "replace"), (Path, "mkdir")):
        monkeypatch.setattr(owner, name, forbidding(getattr(owner, name)))
    failed = [one.message for one in level_many(tasks) if isinstance(one, Failed)]
    assert len(failed) == 2 and all("does not allow this name" in one for one in failed)
    assert sorted(path.name for path in Path("out").rglob("*")) == ["a.jpg", "d", "d.jpg"]


def test_a_picture_that_cannot_take_its_name_leaves_the_old_sidecar(monkeypatch):
    def held_open(path, to):
        if to.suffix == ".jpg":
            raise OSError(errno.EACCES, "another program has it open")
        return real(path, to)

    level(with_sidecar(Path("a.jpg")), "out/a.jpg", correction=CORRECTION)
    before, real = Path("out/a.xmp").read_bytes(), Path.replace
    monkeypatch.setattr(Path, "replace", held_open)
    with pytest.raises(UprightError, match="has it open"):
        level("a.jpg", "out/a.jpg", correction=Correction(), options=ExportOptions(overwrite=True))
    assert Path("out/a.xmp").read_bytes() == before and names("out") == ["a.jpg", "a.xmp"]


@pytest.mark.parametrize("place", [(kinds, "placed_picture"), (jpeg, "_quality")])
def test_a_bug_of_ours_is_not_called_damage_and_costs_a_batch_one_file(monkeypatch, place):
    source = save(Path("a.jpg"))
    monkeypatch.setattr(*place, None)
    with pytest.raises(TypeError):
        read_picture(source)
    (result,) = level_many([Task(source, "b.jpg", CORRECTION)])
    assert "a bug in upright360" in result.message and "damaged" not in result.message


def test_a_library_call_leaves_the_process_as_it_found_it():
    script = """
import atexit, gc, os, signal, sys, types
from upright360.engine.jobs.loader import LevellerFactory

def state():
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    return dict(os.environ), gc.isenabled(), atexit._ncallbacks(), handlers

stand_in = types.SimpleNamespace(Leveller=lambda *_: state())
sys.modules["upright360.engine.upright.leveller"] = stand_in
assert state() == LevellerFactory()() == state()
"""
    environment = {name: v for name, v in os.environ.items() if not name.startswith("OMP_")}
    subprocess.run([sys.executable, "-c", script], check=True, env=environment)
