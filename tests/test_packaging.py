import plistlib
import shutil
import subprocess
import sys
import zipfile
from importlib import import_module
from importlib.metadata import distribution
from pathlib import Path

import pytest
from PIL import Image

from upright360.engine.files.formats import IMAGE_SUFFIXES

ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "packaging")
    return import_module


def test_the_wheel_holds_the_code_the_weights_the_icons_and_the_manual(tmp_path):
    source, folders = tmp_path / "source", ("app", "engine", "resources", "docs")
    for name in folders:
        shutil.copytree(
            ROOT / name,
            source / name,
            ignore=shutil.ignore_patterns("__pycache__", ".*"),
            copy_function=lambda _, to: Path(to).touch(),
        )
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    wanted = {
        f"upright360/{path.relative_to(source).as_posix()}"
        for name in folders
        for path in (source / name).rglob("*")
        if path.is_file()
    }
    build = "from setuptools.build_meta import build_wheel; build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert wanted - set(wheel.namelist()) == set()


def test_the_notices_hold_the_texts_from_inside_and_outside_the_wheels(script, tmp_path):
    held = [distribution(name).files[-1].locate() for name in ("imagecodecs", "rasterio")]
    script("notices").write_notices(tmp_path, held, [])
    listing = (tmp_path / "LICENCES.txt").read_text("utf-8")
    assert "\nrasterio " in listing and "\nnumpy " not in listing
    names = {path.name for path in tmp_path.rglob("*")}
    assert {"LICENSE-libwebp", "LICENSE.TXT", "LGPL-3.0.txt", "curl.txt", "CREDITS.md"} <= names


def test_every_format_is_offered_to_windows_and_macos_with_an_icon(script, tmp_path):
    desktop = script("desktop")
    plist = plistlib.loads(plistlib.dumps(desktop.INFO_PLIST))
    assert {"jpg", "exr", "heic"} <= set(
        plist["CFBundleDocumentTypes"][0]["CFBundleTypeExtensions"]
    )
    desktop.add_for_windows(tmp_path)
    command = (tmp_path / "add-to-desktop.cmd").read_bytes()
    assert f"\r\nfor %%s in ({' '.join(IMAGE_SUFFIXES)}) do".encode() in command
    with Image.open(desktop.draw_icon(tmp_path)) as icon:
        assert icon.size == (1024, 1024)
        assert len(icon.getcolors(1 << 20)) > 100
