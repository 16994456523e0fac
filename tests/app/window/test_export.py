import time

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QDoubleSpinBox

from tests import scenes
from tests.app.window.driver import pause, until
from tests.app.window.test_many_files import CTRL
from upright360.app.window.model import exporter
from upright360.app.window.views import export_dialog
from upright360.engine.errors import stop_if
from upright360.engine.files.metadata.record import read_record
from upright360.engine.files.read import read_header, read_picture
from upright360.engine.jobs.job import level
from upright360.resources import SAMPLE


def read(path):
    with Image.open(path) as image:
        return np.asarray(image.convert("RGB")).astype(int)


def names(folder):
    return sorted(path.name for path in folder.glob("*")) if folder.exists() else []


@pytest.fixture
def stalls(monkeypatch):
    """Makes an export stand still after its first file, until it is cancelled."""
    real = exporter.level_many

    def level_many(tasks, *, cancelled, **options):
        yield from real(tasks[:1], cancelled=cancelled, **options)
        while True:
            stop_if(cancelled)
            time.sleep(0.002)

    monkeypatch.setattr(exporter, "level_many", level_many)


def test_twenty_adjustments_export_exactly_the_pixels_of_the_preview(user, shoot, tmp_path):
    path = shoot(
        "room.png", pixels=np.repeat(np.repeat(scenes.photograph(), 4, 0), 4, 1), compress_level=0
    )
    original = path.read_bytes()
    user.open(path)
    user.press("1", *["Ctrl+Shift+Up", "Ctrl+Left", "]", "Ctrl+Shift+Right"] * 5, "Z")
    shown, crop = user.sharp(), user.view.panes[0].projection.crop
    user.export(tmp_path / "out")
    left, top = round(crop.left * 4096), round(crop.top * 2048)
    exported = read(tmp_path / "out" / "room.png")
    assert exported.shape == (2048, 4096, 3)
    difference = np.abs(exported[top:, left:][: shown.shape[0], : shown.shape[1]] - shown)
    assert difference.mean() < 0.05
    assert difference.max() <= 4
    assert path.read_bytes() == original


def test_one_a_selection_or_all(user, shoot, tmp_path):
    user.open(*(shoot(f"{name}.png") for name in "abc"))
    user.export(tmp_path / "1", "Ctrl+E")
    user.click_file(2, CTRL)
    user.export(tmp_path / "2", "Ctrl+E")
    user.export(tmp_path / "3")
    assert names(tmp_path / "1") == ["a.png"]
    assert names(tmp_path / "2") == ["a.png", "c.png"]
    assert names(tmp_path / "3") == ["a.png", "b.png", "c.png"]
    user.press("Ctrl+Up")
    assert user.states == ["Exported", "Exported", "Adjusted"]


def test_format_quality_size_and_naming(user, shoot, tmp_path):
    user.open(
        shoot(
            "a.png", pixels=np.repeat(np.repeat(scenes.photograph(), 3, 0), 3, 1), compress_level=0
        )
    )
    for quality in ("30", "95"):

        def choose(dialog, quality=quality):
            user.pick(dialog.file_format, "JPEG")
            user.pick(dialog.picture_width, "At most 2048 pixels wide")
            user.fill(dialog.quality, quality, "Tab")
            user.fill(dialog.suffix, f"-/{quality}", "Tab")
            assert f"a-{quality}.jpg" in dialog.summary.text()

        user.export(tmp_path / "out", choose=choose)
    low, high = tmp_path / "out" / "a-30.jpg", tmp_path / "out" / "a-95.jpg"
    assert read(low).shape == (1024, 2048, 3)
    assert 2 * low.stat().st_size < high.stat().st_size


def test_an_export_waits_for_its_estimate(user, shoot, script, tmp_path):
    script.gate.clear()
    user.drop(shoot("a.png"))
    until(lambda: script.asked)
    user.order_export(tmp_path / "out")
    pause(0.1)
    assert "waiting" in user.window.status.activity.text()
    assert names(tmp_path / "out") == []
    script.gate.set()
    until(lambda: user.states == ["Exported"])
    assert np.abs(read(tmp_path / "out" / "a.png") - scenes.room(512)).mean() < 3


def test_the_end_names_what_failed_and_what_needs_a_look(user, shoot, photos, tmp_path):
    shoot("fine.png"), shoot("foggy.png", doubt=6)
    (photos / "torn.jpg").write_bytes(b"\xff\xd8\xff")
    user.open(photos)
    said = user.export(tmp_path / "out")
    assert "Exported 2 of 3" in said
    assert "still to check: foggy.png" in said
    assert "torn.jpg" in said
    assert names(tmp_path / "out") == ["fine.png", "foggy.png"]


def test_a_doubtful_export_has_the_mark_that_level_gives_it(user, shoot, script, tmp_path):
    user.open(source := shoot("foggy.png", doubt=6))
    user.export(tmp_path / "out")
    again = level(source, tmp_path / "out" / "foggy.png", leveller=pytest.fail)
    assert again.already_done and again.needs_review
    own = level(source, tmp_path / "own.png", leveller=script).destination
    assert own.read_bytes() == again.destination.read_bytes()
    user.press("Y")
    user.export(tmp_path / "out")
    assert not read_record(read_header(again.destination).metadata.xmp).needs_review


def test_a_sweep_is_exported_at_the_width_that_is_typed(user, shoot, tmp_path):
    user.open(shoot("sweep.png", 0, 0, pixels=scenes.room(512)[80:176, :200]))
    user.press("Alt+A", "T", "W")
    user.fill(user.dialog().findChild(QDoubleSpinBox), "140")
    until(lambda: user.entry.crop.width == pytest.approx(140 / 360))
    user.activate()
    user.export(tmp_path / "out")
    export = read_picture(tmp_path / "out" / "sweep.png")
    assert (export.kind, export.crop.width) == ("cylinder", pytest.approx(140 / 360, abs=0.003))


def test_a_loss_is_told_once_with_the_pictures_that_it_is_about(user, shoot, photos, tmp_path):
    for path in (shoot("a.jpg"), shoot("b.jpg")):
        path.write_bytes(path.read_bytes() + b"a motion clip" * 20)
    shoot("c.jpg")
    user.open(photos)
    said = user.export(tmp_path / "out")
    assert said.count("was removed") == 1
    assert "was removed. (a.jpg, b.jpg)" in said


def test_the_sample_is_exported_among_pictures_and_makes_way(user, shoot, tmp_path, monkeypatch):
    monkeypatch.setattr(export_dialog, "user_pictures_path", lambda: tmp_path / "Pictures")
    user.open(SAMPLE)
    user.export("levelled")
    assert names(tmp_path / "Pictures" / "levelled") == ["sample.jpg"]
    user.drop(own := shoot("room.png"))
    until(lambda: [entry.path for entry in user.document.entries] == [own])
    assert user.settings.value("recent", [], list) == [str(own)]


def test_a_failed_export_stops_showing_once_the_picture_is_adjusted(one, tmp_path):
    one.export(tmp_path / "out")
    (tmp_path / "out" / "room.png").write_text("mine")
    one.press("]")
    one.export(tmp_path / "out")
    assert one.states == ["Failed"]
    one.press("Ctrl+Z")
    assert one.states == ["Exported"]


def test_other_files_are_replaced_only_when_asked(one, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "room.png").write_text("mine")
    said = one.export(tmp_path / "out")
    assert "1 failed" in said
    assert "--" not in said.replace(str(tmp_path), "")
    assert (tmp_path / "out" / "room.png").read_text() == "mine"
    one.export(tmp_path / "out", choose=lambda dialog: one.click(dialog.overwrite, QPoint(8, 8)))
    assert one.states == ["Exported"]


def test_exports_are_known_after_a_restart_and_only_the_outdated_is_written_again(
    start, shoot, tmp_path
):
    paths, out, first = (shoot("a.png"), shoot("b.png")), tmp_path / "out", start()
    first.open(*paths)
    first.export(out)
    first.export(tmp_path / "web")
    first.press("Ctrl+Q")
    user, untouched = start(), (out / "b.png").stat()
    user.open(*paths)
    assert user.states == ["Exported"] * 2
    user.press("O")
    assert user.states == ["Adjusted", "Exported"]
    assert "Exported 2 of 2" in user.export(out)
    assert np.array_equal(read(out / "a.png"), read(paths[0]))
    assert (out / "b.png").stat().st_mtime_ns == untouched.st_mtime_ns
    (out / "b.png").unlink()
    until(lambda: user.states == ["Exported", "Levelled"])


def retouch(path):
    """As an editor does, it keeps the export's mark."""
    with Image.open(path) as image:
        image.transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(path, xmp=image.info["xmp"])


def develop(path):
    path.with_suffix(".jpg.xmp").write_text("an editor's history")


@pytest.mark.parametrize("edit", [retouch, develop])
def test_an_export_that_was_worked_on_is_not_replaced(user, shoot, tmp_path, edit):
    user.open(shoot("a.jpg"))
    user.export(out := tmp_path / "out")
    edit(out / "a.jpg")
    edited = (out / "a.jpg").read_bytes()
    assert "Exported 1 of 1" in user.export(out)
    user.press("]")
    assert "already exists" in user.export(out)
    assert (out / "a.jpg").read_bytes() == edited


def test_the_export_of_a_namesake_or_of_a_copy_is_not_replaced(one, shoot, photos, tmp_path):
    one.export(out := tmp_path / "out")
    before = (out / "room.png").read_bytes()
    (tmp_path / "room.png").write_bytes(one.entry.path.read_bytes())
    shoot("room.png", 10, 0, pixels=scenes.room(256))
    for path in (photos / "room.png", tmp_path / "room.png"):
        one.press("Del")
        one.open(path)
        assert one.states == ["Levelled"]
        one.press("]")
        assert "already exists" in one.export(out)
    assert (out / "room.png").read_bytes() == before


def test_tags_only_leaves_the_pixels_alone(one, tmp_path):
    def choose(dialog):
        one.pick(dialog.picture_width, "At most 2048 pixels wide")
        one.pick(dialog.file_format, "Tags only, pixels untouched")
        assert not dialog.quality.isEnabled() and not dialog.picture_width.isEnabled()

    one.export(tmp_path / "out", choose=choose)
    assert np.array_equal(read(tmp_path / "out" / "room.png"), read(one.entry.path))
    tilt = read_header(tmp_path / "out" / "room.png").tags.sensor_tilt
    assert (tilt.pitch_deg, tilt.roll_deg) == pytest.approx((6, -4), abs=0.01)


def test_the_dialog_gives_the_name_that_is_written(user, shoot, tmp_path):
    user.open(shoot("a.jpeg"))

    def choose(dialog):
        user.pick(dialog.file_format, "JPEG")
        assert dialog.summary.text().endswith(str(tmp_path / "out" / "a.jpeg"))

    user.export(tmp_path / "out", choose=choose)
    assert names(tmp_path / "out") == ["a.jpeg"]


def test_an_open_picture_is_never_replaced(user, shoot, photos):
    paths = shoot("a.png"), shoot("a2.png")
    before = [path.read_bytes() for path in paths]
    user.open(*paths)

    def choose(dialog):
        assert not dialog.start.isEnabled()
        user.fill(dialog.suffix, "2", "Tab")
        user.click(dialog.overwrite, QPoint(8, 8))

    assert "Exported 0 of 1" in user.export(photos, "Ctrl+E", choose)
    assert [path.read_bytes() for path in paths] == before


def test_a_folder_that_cannot_be_written_is_one_message(one, tmp_path):
    (tmp_path / "file").touch()
    assert "Exported 0 of 1" in one.export(tmp_path / "file" / "out")
    assert len(one.window.banner.details.toPlainText().splitlines()) == 1


def test_a_file_swapped_at_the_last_moment_does_not_get_the_old_tilt(one, shoot, tmp_path):
    one.window.watcher.timer.stop()
    shoot("room.png", 10, 0)
    assert "has changed" in one.export(tmp_path / "out")
    assert names(tmp_path / "out") == []


def test_progress_and_cancel(user, shoot, stalls, tmp_path):
    user.open(shoot("a.png"), shoot("b.png"))
    user.order_export(tmp_path / "out")
    until(lambda: user.window.status.activity.text() == "Exported 1 of 2…")
    until(lambda: user.window.status.progress.value() > 0)
    user.click(user.window.status.cancel)
    until(user.window.banner.isVisible)
    assert "Cancelled" in user.window.banner.text
    assert user.states == ["Exported", "Levelled"]
    assert names(tmp_path / "out") == ["a.png"]


def test_cancel_while_waiting_for_estimates(user, shoot, script, tmp_path):
    script.gate.clear()
    user.drop(shoot("a.png"))
    until(lambda: script.asked)
    user.order_export(tmp_path / "out")
    user.press("Ctrl+.")
    script.gate.set()
    user.settle()
    assert user.window.exporter.report is None
    assert names(tmp_path / "out") == []


def test_closing_during_work_asks_then_stops_cleanly(user, shoot, stalls, tmp_path):
    user.open(shoot("a.png"), shoot("b.png"))
    user.order_export(tmp_path / "out")
    until(lambda: user.states[0] == "Exported")
    for answer in ("&Keep Working", "&Stop and Quit"):
        assert user.window.isVisible()
        user.activate()
        user.press("Ctrl+Q")
        user.click(next(b for b in user.dialog().buttons() if b.text() == answer))
    assert not user.window.isVisible()
    assert names(tmp_path / "out") == ["a.png"]
