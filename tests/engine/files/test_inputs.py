import os
import shutil
from pathlib import Path

import pytest

from tests.cameras import CORRECTION, THETA_XMP, FixedLeveller, load, save, scene, theta
from upright360.engine.errors import UprightError
from upright360.engine.files import inputs
from upright360.engine.files.options import ExportOptions
from upright360.engine.files.read import read_header
from upright360.engine.files.scan import scan
from upright360.engine.files.source import SourceFile, stamp_of
from upright360.engine.jobs.job import level

OVERWRITE = ExportOptions(overwrite=True)


@pytest.fixture
def card(tmp_path):
    """A folder under two spellings that share no file numbers, as exFAT shows it through FUSE."""
    save(tmp_path / "DCIM" / "a.jpg")
    if (tmp_path / "dcim").exists():
        pytest.skip("this disk ignores case by itself")
    shutil.copytree(tmp_path / "DCIM", tmp_path / "dcim")
    return tmp_path


@pytest.mark.parametrize("sign", ["name", "content"])
def test_a_file_with_an_inputs_folded_name_or_content_is_not_replaced(card, sign):
    if sign == "name":
        alias = save(card / "dcim" / "A.JPG", scene())
    else:
        alias = Path(shutil.copy(card / "DCIM" / "a.jpg", card / "mounted again.jpg"))
    before = alias.read_bytes()
    with pytest.raises(UprightError, match="inputs are never replaced"):
        level(card / "DCIM" / "a.jpg", alias, correction=CORRECTION, options=OVERWRITE)
    assert alias.read_bytes() == before


def test_another_file_of_an_inputs_size_is_no_input(card):
    source = card / "DCIM" / "a.jpg"
    (card / "b.jpg").write_bytes(source.read_bytes()[::-1])
    assert card / "b.jpg" not in inputs.Inputs([source])


def test_two_spellings_are_one_folder_only_while_they_list_the_same(card):
    assert inputs.same_folder(card / "DCIM", card / "dcim")
    assert not scan(card, recursive=True, ignore=card / "dcim").found
    os.utime(card / "dcim" / "a.jpg", (1, 1))
    assert not inputs.same_folder(card / "DCIM", card / "dcim")


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_a_source_that_is_replaced_during_its_estimate_is_not_mixed_with_the_new(tmp_path, name):
    class Swapping(FixedLeveller):
        def estimate(self, picture, cancelled=None):
            save(source, scene()[::-1])
            (tmp_path / "a.xmp").write_bytes(THETA_XMP.replace(b"two", b"new"))
            return super().estimate(picture, cancelled)

    source = theta(tmp_path / name, scene())
    (tmp_path / "a.xmp").write_bytes(THETA_XMP)
    before = load(source)
    export = level(source, tmp_path / "out" / name, leveller=Swapping()).destination
    assert (load(export) == before).all() and read_header(export).tags.latitude == -47.5
    assert b"two" in export.with_suffix(".xmp").read_bytes()


def test_a_file_that_has_changed_since_its_stamp_is_refused(tmp_path):
    stamp = stamp_of(save(tmp_path / "a.jpg"))
    with pytest.raises(UprightError, match="has changed"):
        SourceFile.read(save(tmp_path / "a.jpg", scene(256)), stamp)
