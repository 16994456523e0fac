import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QModelIndex, QPoint, Qt
from PySide6.QtGui import QKeySequence

from tests import scenes
from tests.app.window.driver import pause, pixels_of, until
from upright360.app.window.model.entry import Entry
from upright360.app.window.model.state import State
from upright360.engine.sphere.tilt import Tilt

CTRL, SHIFT = Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.ShiftModifier


def card(user, row):
    strip = user.window.filmstrip
    return pixels_of(strip.viewport().grab(strip.visualRect(strip.model().index(row))).toImage())


def test_a_dropped_folder_shows_every_state(user, shoot, photos, script, tmp_path):
    for name, pitch, doubt in (("a", 6, 0.4), ("b", 6, 5), ("c", 6, 0.4), ("d", 6, 0.4)):
        shoot(f"{name}.png", pitch, doubt=doubt)
    shoot("e.png", 0, 0)
    (photos / "f.jpg").write_bytes(b"")
    script.gate.clear()
    assert user.drop(photos) == Qt.DropAction.CopyAction
    until(lambda: user.states == ["Waiting"] * 5 + ["Failed"])
    script.gate.set()
    user.settle()
    user.click_file(2)
    user.press("Ctrl+Up", "Right")
    user.export(tmp_path / "out", "Ctrl+E")
    assert user.states == [
        "Levelled",
        "Check this",
        "Adjusted",
        "Exported",
        "Measured level",
        "Failed",
    ]
    assert user.window.status.summary.text().startswith("6 pictures  ·  1 to check")
    tip = user.window.filmstrip.model().index(0).data(Qt.ItemDataRole.ToolTipRole)
    assert "pitch 6.00°, roll -4.00°" in tip


def test_the_filmstrip_keeps_qts_rules_for_models(user, qtmodeltester):
    qtmodeltester.check(user.window.filmstrip.model(), force_py=True)
    assert user.window.filmstrip.model().data(QModelIndex()) is None


def test_the_thumbnail_is_levelled_and_follows_adjustments(one):
    level = card(one, 0)[8:68, 8:134].astype(float)
    one.press("O")
    assert np.abs(card(one, 0)[8:68, 8:134] - level).mean() > 3


def test_the_selected_file_is_estimated_first(user, shoot, script):
    script.gate.clear()
    user.drop(*(shoot(f"{number}.png") for number in range(5)))
    until(lambda: script.asked)
    user.click_file(3)
    script.gate.set()
    user.settle()
    assert script.asked == ["0.png", "3.png", "1.png", "2.png", "4.png"]


def test_next_to_check_goes_worst_first_and_looks_right_clears_it(user, shoot):
    user.open(*(shoot(f"{n}.png", doubt=doubt) for n, doubt in enumerate((0.3, 3, 9, 0.5, 5))))
    seen = []
    for _ in range(4):
        user.press("N")
        seen.append(user.entry.path.stem)
    assert seen == ["2", "4", "1", "2"]
    user.press("N", "Y")
    assert user.entry.path.stem == "1"  # not back to the worst, which was skipped
    user.press("Y")
    assert user.entry.path.stem == "2"
    user.click_tool(user.window.menus.looks_right)
    assert set(user.states) == {"Levelled"}
    assert not user.window.menus.next_to_check.isEnabled()


def test_next_to_check_starts_at_the_worst_from_a_picture_that_is_doubtful_too(user, shoot):
    user.open(*(shoot(f"{n}.png", doubt=doubt) for n, doubt in enumerate((4, 3, 9))))
    user.press("N")
    assert user.entry.path.stem == "2"
    assert "within 9.0°" in user.panel.verdict.text()
    user.press("Y")
    assert user.entry.path.stem == "0"
    user.click_file(2)
    assert user.panel.verdict.text().startswith("You said that it looks right.")


def test_undo_after_delete_brings_the_pictures_back_as_they_were(user, shoot):
    user.open(*(shoot(f"{name}.png") for name in "abcd"))
    user.click_file(3)
    user.click_file(1, CTRL)
    user.press("]", "Del", "Ctrl+Z")
    user.settle()
    entries = [(e.path.stem, e.correction.yaw_deg) for e in user.document.entries]
    assert entries == [("a", 0), ("b", 5), ("c", 0), ("d", 0)]
    user.press("Ctrl+Shift+Z")
    assert [entry.path.stem for entry in user.document.entries] == ["a", "c"]


def test_a_tilt_is_copied_to_a_selection_and_undone_in_one_step(user, shoot):
    user.open(shoot("a.png", 10, 0), *(shoot(f"{name}.png") for name in "bcd"))
    user.press("Ctrl+C")
    user.click_file(1)
    user.click_file(3, CTRL)
    user.press("Ctrl+V")

    def pitches():
        return [round(entry.correction.tilt.pitch_deg) for entry in user.document.entries]

    assert pitches() == [10, 10, 6, 10]
    user.press("Ctrl+Z")
    assert pitches() == [10, 6, 6, 6]
    strip = user.window.filmstrip
    user.click(strip.viewport(), strip.viewport().rect().topRight() + QPoint(-9, 9))
    assert len(strip.selectedIndexes()) == 2


def test_a_pasted_tilt_reaches_files_that_were_still_unread(user, shoot, script):
    user.open(shoot("a.png", 10, 0))
    user.press("Ctrl+C")
    script.gate.clear()
    user.drop(shoot("b.png"))
    until(lambda: "b.png" in script.asked)
    user.drop(shoot("c.png"), shoot("d.png"))
    until(lambda: len(user.states) == 4)
    user.press("Ctrl+A", "Ctrl+V")
    assert user.document.entries[3].survey is None
    script.gate.set()
    until(lambda: user.states == ["Adjusted"] * 4)


def test_brackets_are_grouped_and_move_as_one(user, shoot, photos):
    for number, stops in enumerate((-1, 0, 1)):
        exif = Image.Exif()
        exif.get_ifd(0x8769).update(
            {
                0x829A: 2.0**stops / 100,
                0x829D: 2.0,
                0x8827: 100,
                0x9003: f"2024:05:01 10:00:0{number}",
            }
        )
        pixels = np.clip(scenes.photograph() * 2 ** (stops / 2.2), 0, 255).astype("u1")
        shoot(f"{number}.jpg", 5 + number / 10, pixels=pixels, exif=exif, doubt=3)
    shoot("other.png", 10, 0)
    user.open(photos)
    *bracket, other = user.document.entries
    assert [len(entry.bracket) for entry in (*bracket, other)] == [3, 3, 3, 0]
    assert len({entry.correction for entry in bracket}) == 1
    assert len(user.window.review.queue()) == 1
    user.click_file(1)
    user.fill(user.panel.roll.box, "2")
    assert [entry.correction.tilt.roll_deg for entry in bracket] == pytest.approx([2] * 3)
    assert other.correction.tilt == Tilt.from_angles(10, 0)
    user.press("Ctrl+G")
    until(lambda: not bracket[0].bracket)


def test_a_failure_shows_beside_its_file_and_opens_no_dialog(user, shoot, photos, qapp):
    whole = shoot("good.jpg").read_bytes()
    (photos / "<b>cut.jpg").write_bytes(whole[: len(whole) // 2])
    shoot("holiday.png", pixels=scenes.photograph()[:, :700])
    user.open(photos)
    assert user.states == ["Failed", "Levelled", "No position"]
    assert qapp.activeModalWidget() is None
    assert user.window.page is user.window.problem
    assert user.window.problem.title.text() == "<b>cut.jpg"
    assert user.window.problem.title.textFormat() == Qt.TextFormat.PlainText
    assert "&lt;b&gt;cut" in user.window.filmstrip.model().index(0).data(
        Qt.ItemDataRole.ToolTipRole
    )
    user.press("End")
    assert "not a 360° panorama" in user.window.terrain.panel.note.text()


def test_removing_keeps_the_file_and_returns_to_the_welcome(user, shoot):
    paths = [shoot(f"{name}.png") for name in "abc"]
    user.open(*paths)
    user.drop(paths[1])
    until(lambda: user.entry.path == paths[1])
    user.press("Del")
    assert [entry.path for entry in user.document.entries] == [paths[0], paths[2]]
    user.click_file(0, SHIFT)
    user.press("Del")
    pause(0.02)
    assert user.window.page is user.window.welcome
    assert all(path.exists() for path in paths)


def test_folders_without_pictures_say_so_and_a_card_is_searched(user, shoot, photos, tmp_path):
    (photos / "clip.mp4").write_bytes(b"x")
    user.drop(photos)
    until(user.window.banner.isVisible)
    assert "No pictures" in user.window.banner.text
    assert "1 video" in user.window.banner.text
    shoot("Ö 图.JPG")
    user.open(tmp_path)
    assert user.states == ["Levelled"]


def test_a_picture_that_was_turned_over_says_so(user, shoot):
    user.open(shoot("over.png", roll=178, doubt=4))
    assert "turned upside down" in user.panel.verdict.text()
    assert "Press Y" in user.panel.hint.text()


def test_y_moves_on_from_a_picture_that_was_fixed_by_hand(user, shoot):
    user.open(shoot("a.png", doubt=9), shoot("b.png"), shoot("c.png", doubt=4))
    user.press("Ctrl+Up", "Y")
    assert (user.entry.path.stem, user.states) == ("c", ["Adjusted", "Levelled", "Check this"])


def test_the_work_of_opening_files_grows_as_their_number_does(start, shoot, tmp_path, monkeypatch):
    """Counted in looks at an entry, which any walk of the list would multiply."""
    looks, picture = [], shoot("tiny.png", width=32).read_bytes()

    def look(entry, name):
        looks[-1] += 1
        return object.__getattribute__(entry, name)

    monkeypatch.setattr(Entry, "__getattribute__", look)
    for number in (40, 160):
        (folder := tmp_path / str(number)).mkdir()
        for index in range(number):
            (folder / f"{index}.png").write_bytes(picture)
        looks.append(0)
        user = start()
        user.window.watcher.timer.stop()
        user.drop(folder)
        until(lambda user=user: user.entry and not user.document.tally.states[State.WAITING])
    assert looks[1] < 5 * looks[0]


def test_only_the_document_changes_an_entry(one):
    with pytest.raises(AttributeError):
        one.entry.missing = True


def test_the_next_picture_is_read_before_it_is_asked_for(user, shoot):
    user.open(shoot("a.png"), shoot("b.png"), shoot("c.png"), shoot("d.png", doubt=5))
    for key in ("PgDown", "N"):
        user.sharp()
        until(lambda: not user.window.workers.preview.is_busy((user.window.preview, "ahead")))
        user.hold(QKeySequence(key)[0].key())
        assert user.window.preview.source.width == 512 and not user.window.preview.is_loading
    assert user.window.preview.source.entry.path.stem == "d"
