"""What puts a bundle in each system's menu, with its icon, and under "Open with" for pictures."""

import shutil
from pathlib import Path

from PySide6.QtCore import QSize
from PySide6.QtGui import QImageReader

from upright360 import resources
from upright360.engine import __version__
from upright360.engine.files.formats import IMAGE_SUFFIXES

from bootstrap import OLDEST_MACOS  # isort: skip

_HERE = Path(__file__).parent

INFO_PLIST = {
    "CFBundleShortVersionString": __version__,
    "LSMinimumSystemVersion": f"{OLDEST_MACOS}.0",
    "LSApplicationCategoryType": "public.app-category.photography",
    "CFBundleDocumentTypes": [
        # "Alternate" offers it under Open With, and leaves the user's viewer the default.
        {"CFBundleTypeRole": "Viewer", "LSHandlerRank": "Alternate"} | kind
        for kind in (
            {
                "CFBundleTypeName": "Picture",
                "CFBundleTypeExtensions": [suffix[1:] for suffix in IMAGE_SUFFIXES],
            },
            {"CFBundleTypeName": "Folder", "LSItemContentTypes": ["public.folder"]},
        )
    ],
}


def draw_icon(folder: Path) -> str:
    """A PNG, from which PyInstaller makes the icons of Windows and macOS."""
    reader, path = QImageReader(str(resources.ICON)), str(folder / "upright360.png")
    reader.setScaledSize(QSize(1024, 1024))
    if not reader.read().save(path):
        raise SystemExit(f"The icon could not be drawn: {reader.errorString()}")
    return path


def add_for_linux(bundle: Path) -> None:
    shutil.copy(resources.ICON, bundle / "upright360.svg")
    for name in ("upright360.desktop", "add-to-desktop.sh"):
        shutil.copy(_HERE / name, bundle)


def add_for_windows(bundle: Path) -> None:
    script = (_HERE / "add-to-desktop.cmd").read_text("ascii")
    script = script.replace("SUFFIXES", " ".join(IMAGE_SUFFIXES))
    (bundle / "add-to-desktop.cmd").write_text(script, "ascii", newline="\r\n")
