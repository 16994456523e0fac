import os

import pytest

from tests.cameras import CORRECTION, THETA_XMP, TILT, save, scene
from upright360.engine.jobs.job import level, write_direction

THEIRS = THETA_XMP.replace(b"two", b"their")


@pytest.fixture
def source(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "a.xmp").write_bytes(THETA_XMP)
    return save(tmp_path / "a.jpg")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize("there", [["a.dng", "a.jpg"], ["a.DNG"], ["a.psb", "a.jpg"], []])
def test_a_sidecar_that_another_file_could_own_is_not_replaced(source, out, export, there):
    for name in [*there, "a.xmp"]:
        (out / name).write_bytes(THEIRS)
    export(source)
    assert (out / "a.xmp").read_bytes() == THEIRS and (out / "a.jpg.xmp").is_file()


def test_a_raw_file_is_not_given_our_sidecar(source, out, export):
    (out / "a.dng").touch()
    export(source)
    assert names(out) == ["a.dng", "a.jpg", "a.jpg.xmp"]


def test_the_replaced_outputs_own_sidecar_is_replaced(source, out, export):
    for name in ("a.jpg", "a.xmp"):
        (out / name).write_bytes(THEIRS)
    export(source)
    first = (out / "a.xmp").read_bytes()
    (out / "a.dng").touch()
    export(source, quality=50)
    assert len({THEIRS, first, (out / "a.xmp").read_bytes()}) == 3
    assert names(out) == ["a.dng", "a.jpg", "a.xmp"]


def test_two_sidecars_do_not_take_one_name(source, out, export, tmp_path):
    (tmp_path / "a.jpg.xmp").write_bytes(THEIRS)
    (out / "a.dng").touch()
    assert "a.xmp was left out" in export(source).notices[0]
    assert b"their" in (out / "a.jpg.xmp").read_bytes()


@pytest.mark.parametrize("command", ["level", "orient"])
def test_the_previous_photos_sidecar_goes_with_it(source, out, export, tmp_path, command):
    for photo in (source, save(tmp_path / "other" / "a.jpg", scene())):
        if command == "level":
            export(photo)
        else:
            write_direction(photo, out / "a.jpg", 10, TILT, overwrite=True)
        assert (out / "a.xmp").exists() == (photo == source)


def test_a_sidecar_that_we_did_not_write_is_named_and_never_deleted(out, export, tmp_path):
    save(out / "b.jpg", scene())
    (out / "b.xmp").write_bytes(THEIRS)
    assert "b.xmp was there before" in export(save(tmp_path / "b.jpg")).notices[0]
    assert (out / "b.xmp").read_bytes() == THEIRS


def test_running_again_restores_a_missing_sidecar_and_keeps_an_edited_one(source, out):
    def run():
        return level(source, out / "a.jpg", correction=CORRECTION, yaw_deg=20)

    sidecar, picture = out / "a.xmp", run().destination
    before = sidecar.read_bytes(), picture.stat().st_mtime_ns
    sidecar.unlink()
    again = run()
    assert again.already_done and "was missing" in again.notices[0]
    assert (sidecar.read_bytes(), picture.stat().st_mtime_ns) == before
    sidecar.write_bytes(THEIRS)
    assert not run().notices and sidecar.read_bytes() == THEIRS


def test_one_export_does_not_list_its_folder(source, out, monkeypatch):
    """Beside 50,000 exports, a listing costs seventy times as much as a small export."""
    (out / "a.png").touch()
    for name in ("listdir", "scandir"):
        monkeypatch.setattr(os, name, lambda *_: pytest.fail("it listed a folder"))
    level(source, out / "a.jpg", correction=CORRECTION)
    monkeypatch.undo()
    assert names(out) == ["a.jpg", "a.jpg.xmp", "a.png"]
