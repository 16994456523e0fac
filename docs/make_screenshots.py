"""Makes the pictures in docs/images by working the real window. From the checkout:

    xvfb-run -a -s "-screen 0 1280x720x24" python -m docs.make_screenshots FOLDER

FOLDER holds Greg Zaal's CC0 panoramas, as Debian's blender-data has them in
/usr/share/blender/datafiles/studiolights/world.
"""

import sys
import tempfile
from pathlib import Path

from PIL import Image
from PySide6.QtCore import QPointF
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

from tests import terrains
from tests.app.window.driver import User, pause, pixels_of, until
from upright360.app.window.application import load_leveller, start_qt
from upright360.engine.files.read import read_picture
from upright360.engine.sphere.resample import resample
from upright360.engine.sphere.tilt import Tilt
from upright360.engine.terrain.orientation import Orientation
from upright360.resources import SAMPLE

IMAGES = Path(__file__).parent / "images"
TILTS = {
    "city": (9, 14),
    "forest": (-7, 4),
    "interior": (5, -11),
    "night": (-3, 6),
    "studio": (14, 3),
    "sunrise": (-4, -8),
    "sunset": (2, 21),
}


def tilted_copies(world: Path, folder: Path) -> list[Path]:
    for name, angles in TILTS.items():
        level = read_picture(world / f"{name}.exr").display()
        tilted = resample(level, Tilt.from_angles(*angles).matrix)
        Image.fromarray(tilted).save(folder / f"{name}.jpg", quality=95)
    return sorted(folder.glob("*.jpg"))


def save(user: User, name: str) -> None:
    pause(1)
    shot = user.window.screen().grabWindow(user.window.winId())
    image = Image.fromarray(pixels_of(shot.toImage()))
    if name.endswith(".png"):
        image = image.quantize(256, Image.Quantize.MEDIANCUT, kmeans=2)
    image.save(IMAGES / name, optimize=True, quality=82)


def go_dark(application: QApplication) -> None:
    """As a dark desktop would ask."""
    palette = QPalette(QColor("#3a3c40"), QColor("#2c2e32"))
    for role, colour in (
        ("Base", "#222428"),
        ("Highlight", "#3d8bf0"),
        ("PlaceholderText", "#999"),
    ):
        palette.setColor(QPalette.ColorRole[role], QColor(colour))
    application.setPalette(palette)


def show_terrain(home: Path) -> None:
    """On generated mountains, with a photo rendered from them."""
    dem, photo = terrains.write_mountains(home), home / "mountains.jpg"
    facing = Orientation(178, Tilt.from_angles(19, 3), 50)
    Image.fromarray(terrains.shoot(dem, facing, (720, 405), seed=6)).save(photo, quality=92)
    user = User(home / "terrain", load_leveller)
    user.window.finder.choose_model(dem)
    user.open(photo)
    page = user.window.terrain
    user.fill(page.panel.position, "46.5, 8.5")
    until(lambda: page.picture.pane, 120)
    user.move(page.picture, QPointF(page.picture.rect().center()) + QPointF(60, 60))
    save(user, "terrain.jpg")
    user.leave()


def main(world: Path, home: Path) -> None:
    application = start_qt()
    user = User(home, load_leveller)
    user.open(SAMPLE, *tilted_copies(world, home), seconds=120)
    user.press("3", "G")
    save(user, "wipe.jpg")
    user.press("G", "5")
    until(lambda: user.page.seams.plot.profile)
    save(user, "seams.jpg")
    go_dark(application)
    user.press("Alt+M")
    until(lambda: user.page.seams.mappings.columns)
    save(user, "mappings.jpg")
    user.press("2", "S")
    globe = until(lambda: user.page.sphere.globe)
    pause(0.3)
    user.move(globe, QPointF(globe.rect().center()) + QPointF(30, -20))
    save(user, "window.png")
    user.move(user.panel, None)
    user.press("S", "4", "PgDown")
    save(user, "look-around.jpg")
    user.leave()
    show_terrain(home)


if __name__ == "__main__":
    IMAGES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
