import errno
import os
import subprocess
import sys
import time

import cv2
import numpy as np
import pytest

from tests import cameras
from tests.cameras import CORRECTION, TILT, FixedLeveller, error, load, save, scene, theta, xmp
from tests.scenes import photograph, room
from upright360.engine.errors import Cancelled, UprightError
from upright360.engine.files import output
from upright360.engine.files.metadata.xmp import parse_xmp
from upright360.engine.jobs.job import ExportOptions, estimate, level
from upright360.engine.jobs.loader import LevellerFactory
from upright360.engine.sphere.tilt import LEVEL, Correction, Tilt

OVERWRITE = ExportOptions(overwrite=True)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize("angles", [(0, -121), (0, 180), (90, 0), (-90, 0)])
def test_extreme_angles_are_like_any_other(tmp_path, angles):
    tilt = Tilt.from_angles(*angles)
    source = save(tmp_path / "a.png", scene(256, tilt))
    result = level(source, tmp_path / "b.png", correction=Correction(tilt))
    assert error(load(result.destination), scene(256)) < 1


@pytest.mark.parametrize(("true_deg", "tagged_deg"), [(0, 8), (1.5, 0)])
def test_pixels_win_over_pose_tags(tmp_path, leveller, true_deg, tagged_deg):
    tilt = Tilt.from_angles(true_deg, 0)
    tags = xmp(PosePitchDegrees=tagged_deg, PoseRollDegrees=0)
    source = save(tmp_path / "a.jpg", room(1024, tilt), xmp=tags)
    assert level(source, tmp_path / "b.jpg", leveller=leveller).correction.tilt.angle_to(tilt) < 0.6


def test_level_removes_the_tilt_that_estimate_gives(tmp_path, leveller):
    source = save(tmp_path / "a.jpg", cv2.resize(photograph(TILT), (2304, 1152)))
    result = level(source, tmp_path / "b.jpg", leveller=leveller)
    # `estimate` may decode reduced, whereas `level` decodes once, at full size.
    assert result.correction.tilt.angle_to(estimate(source, leveller=leveller).tilt) < 0.1


def test_a_black_frame_is_flagged_and_not_made_worse(tmp_path, leveller):
    source = save(tmp_path / "a.jpg", np.zeros((64, 128, 3), np.uint8))
    result = level(source, tmp_path / "b.jpg", leveller=leveller)
    assert result.needs_review and result.correction.is_identity


def test_an_export_gets_no_second_rotation(tmp_path):
    stand_in = FixedLeveller()
    first = level(theta(tmp_path / "a.jpg"), tmp_path / "b.jpg", leveller=stand_in)
    second = level(first.destination, tmp_path / "c.jpg", leveller=stand_in)
    assert (first.correction.tilt, second.correction.tilt, stand_in.seen) == (
        TILT,
        LEVEL,
        ["a.jpg", "b.jpg"],
    )
    assert (load(second.destination) == load(first.destination)).all()
    assert "earlier export" in second.notices[0] and not second.needs_review


def test_one_protected_name_is_not_read_as_letters(tmp_path):
    source, other = save(tmp_path / "a.jpg"), str(save(tmp_path / "b.jpg"))
    with pytest.raises(UprightError, match="inputs are never replaced"):
        level(source, other, correction=CORRECTION, options=OVERWRITE, protected=other)


def test_twenty_adjustments_cost_one_resampling(tmp_path):
    source = save(tmp_path / "a.png")
    for pitch in range(-9, 11):
        correction = Correction(Tilt.from_angles(pitch, -6))
        level(source, tmp_path / "b.png", correction=correction, options=OVERWRITE)
    level(source, tmp_path / "c.png", correction=CORRECTION)
    assert (tmp_path / "b.png").read_bytes() == (tmp_path / "c.png").read_bytes()


@pytest.mark.parametrize("suffix", [".JPG", ".tif", ".exr"])
def test_any_name_works(tmp_path, suffix):
    source = save(tmp_path / "Ö 图" / "Öl 图.JPG")
    first = level(str(source), str(tmp_path / "图" / f"ü x{suffix}"), correction=CORRECTION)
    second = level(first.destination, tmp_path / f"é{suffix}", leveller=FixedLeveller())
    assert second.destination.is_file()


@pytest.mark.parametrize("spelling", ["same", "dots", "symlink", "hardlink", "folder link"])
def test_an_input_is_never_replaced(tmp_path, spelling):
    source, destination = save(tmp_path / "in" / "a.jpg"), tmp_path / "b.jpg"
    before = source.read_bytes()
    if spelling == "symlink":
        destination.symlink_to(source)
    elif spelling == "hardlink":
        destination.hardlink_to(source)
    elif spelling == "folder link":
        (tmp_path / "link").symlink_to(source.parent)
        destination = tmp_path / "link" / "a.jpg"
    elif spelling == "dots":
        destination = tmp_path / "in" / ".." / "in" / "a.jpg"
    else:
        destination = source
    with pytest.raises(UprightError, match="inputs are never replaced"):
        level(source, destination, correction=CORRECTION, options=OVERWRITE)
    assert source.read_bytes() == before


def test_an_input_is_not_reached_through_a_folder_that_is_yet_to_be_made(tmp_path):
    source = save(tmp_path / "a.jpg")
    before = source.read_bytes()
    with pytest.raises(UprightError, match="inputs are never replaced"):
        level(source, tmp_path / "new" / ".." / "a.jpg", correction=CORRECTION, options=OVERWRITE)
    assert source.read_bytes() == before


def test_an_existing_file_is_done_only_for_the_same_source_and_settings(tmp_path):
    source, out = save(tmp_path / "a.jpg"), tmp_path / "b.jpg"
    first = level(source, out, leveller=FixedLeveller(needs_review=True))
    again = level(source, out, leveller=pytest.fail)
    assert again.already_done and again.needs_review and again.correction == first.correction
    for change in (
        {"correction": CORRECTION},
        {"yaw_deg": 1},
        {"options": ExportOptions(quality=50)},
    ):
        with pytest.raises(UprightError, match="already exists, and was made with other settings"):
            level(source, out, **change)
    with pytest.raises(UprightError, match="other settings"):
        level(source, out, leveller=LevellerFactory(weights=source))
    with pytest.raises(UprightError, match="made from another picture"):
        level(save(source, scene()), out)
    out.write_bytes(b"someone's file")
    with pytest.raises(UprightError, match=r"b\.jpg: this file already exists, and is damaged or"):
        level(source, out)
    assert not level(source, out, correction=CORRECTION, options=OVERWRITE).already_done


@pytest.mark.parametrize("has_links", [True, False])
def test_a_name_that_is_taken_during_the_work_is_not_replaced(tmp_path, monkeypatch, has_links):
    def no_links(*_):
        raise OSError(errno.EPERM, "no links on this card")

    if not has_links:
        monkeypatch.setattr(os, "link", no_links)
    source, out = save(tmp_path / "a.jpg"), tmp_path / "b.jpg"
    with pytest.raises(UprightError, match="already exists"):
        level(source, out, correction=CORRECTION, progress=lambda _: out.write_text("theirs"))
    assert out.read_text() == "theirs" and names(tmp_path) == ["a.jpg", "b.jpg"]
    assert level(source, tmp_path / "c.jpg", correction=CORRECTION).destination.is_file()


def test_progress_rises_and_a_cancel_leaves_nothing(tmp_path):
    source, shares = save(tmp_path / "a.jpg", scene(512)), []
    level(source, tmp_path / "b.jpg", correction=CORRECTION, progress=shares.append)
    assert shares == pytest.approx(sorted(shares)) and shares[-1] == 1 and len(shares) > 4
    shares.clear()
    with pytest.raises(Cancelled):
        level(
            source,
            tmp_path / "new" / "c.jpg",
            correction=CORRECTION,
            progress=shares.append,
            cancelled=lambda: len(shares) > 2,
        )
    assert names(tmp_path / "new") == []  # the folder stays, as other processes may be using it


def test_a_kill_leaves_nothing_under_the_final_name_and_the_next_run_tidies_up(tmp_path):
    script = (
        "import sys, pathlib\nfrom upright360.engine.files.output import atomic_output\n"
        "with atomic_output(pathlib.Path(sys.argv[1]), overwrite=False) as file:\n"
        "    file.write(b'half'); file.flush(); sys.stdin.read()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script, tmp_path / "b.jpg"], stdin=subprocess.PIPE
    ) as child:
        while not names(tmp_path) and child.poll() is None:
            time.sleep(0.01)
        output.sweep(tmp_path)
        child.kill()
    assert [name[:12] for name in names(tmp_path)] == [".upright360-"]
    output.sweep(tmp_path)
    assert not names(tmp_path)


@pytest.mark.parametrize(
    ("sidecar", "destination", "carried"),
    [
        ("a.xmp", "out/b.jpg", "out/b.xmp"),
        ("a.jpg.xmp", "b.jpg", "b.jpg.xmp"),
        ("a.xmp", "a.png", "a.png.xmp"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_sidecar_is_carried_with_its_tilt_zeroed(
    tmp_path, sidecar, destination, carried, encoding
):
    packet = cameras.THETA_XMP.decode().encode(encoding)
    (tmp_path / sidecar).write_bytes(packet)
    source = save(tmp_path / "a.jpg")
    for _ in range(2):  # the second is as if a run had been killed after writing the sidecar
        level(
            source, tmp_path / destination, correction=CORRECTION, yaw_deg=20
        ).destination.unlink()
    tags = parse_xmp((tmp_path / carried).read_bytes())
    wanted = {"GPano:PosePitchDegrees": 0, "GPano:PoseHeadingDegrees": 10, "xmp:Rating": 4}
    assert {name: tags.number(name) for name in wanted} == wanted
    assert (tmp_path / sidecar).read_bytes() == packet


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("b.txt", {}, "suffix of an image format"),
        ("b.heic", {}, "HEIC cannot be written"),
        ("b.jpg", {"options": ExportOptions(format="png")}, "does not fit the format PNG"),
        ("b.png", {"options": ExportOptions(metadata_only=True)}, "cannot change the format"),
        (
            "b.jpg",
            {"options": ExportOptions(metadata_only=True), "yaw_deg": 5},
            "a yaw moves pixels",
        ),
        ("b.jpg", {"yaw_deg": float("nan")}, "finite"),
        ("a.jpg/b.jpg", {}, "folder cannot be written"),
        ("b" * 300 + ".jpg", {}, "cannot be written"),
    ],
    ids=range(8),
)
def test_requests_that_cannot_work(tmp_path, name, settings, cause):
    with pytest.raises(UprightError, match=cause):
        level(save(tmp_path / "a.jpg"), tmp_path / name, correction=CORRECTION, **settings)
    assert names(tmp_path) == ["a.jpg"]
