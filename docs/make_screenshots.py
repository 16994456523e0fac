"""Makes the pictures in docs/images by working the real window. From the checkout:

    xvfb-run -a -s "-screen 0 1280x720x24" python -m docs.make_screenshots FOLDER

FOLDER holds Greg Zaal's CC0 panoramas, as Debian's blender-data has them in
/usr/share/blender/datafiles/studiolights/world.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from PySide6.QtCore import QPointF

from tests import terrains
from tests.app.window.driver import User, pause, pixels_of, until
from tests.stitching import slipped
from upright360.app.window.application import load_leveller, start_qt
from upright360.engine.files.read import read_picture
from upright360.engine.sphere.resample import resample
from upright360.engine.sphere.tilt import LEVEL, Tilt, heading_matrix
from upright360.engine.terrain.orientation import Orientation
from upright360.resources import SAMPLE

IMAGES = Path(__file__).parent / "images"
SCENES = ("interior", "courtyard", "city", "forest", "sunset", "studio", "sunrise", "night")


def hand_held_card(world: Path, folder: Path) -> list[Path]:
    """Every scene there is, each at a random tilt. The window makes of them what it does."""
    tilts = np.random.default_rng(0).normal(0, 4, (len(SCENES), 2))
    for name, angles in zip(SCENES, tilts, strict=True):
        level = read_picture(world / f"{name}.exr").display()
        tilted = resample(level, Tilt.from_angles(*angles).matrix)
        Image.fromarray(tilted).save(folder / f"{name}.jpg", quality=95)
    return [folder / f"{name}.jpg" for name in SCENES]


def save(user: User, name: str, height: int | None = None) -> None:
    pause(1)
    shot = user.window.screen().grabWindow(user.window.winId())
    image = Image.fromarray(pixels_of(shot.toImage())[:height])
    image.save(IMAGES / name, optimize=True, quality=80, subsampling=0)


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


def show_seams(user: User, scene: Path) -> None:
    """On a copy of the scene in which the sea's horizon has been given a step."""
    level = read_picture(scene).display()
    broken = slipped(level, heading_matrix(35)[:, 1], LEVEL.vector, 0.6)
    Image.fromarray(broken).save(path := user.entry.path.with_name("stepped.jpg"), quality=95)
    user.open(path)
    user.press("5")
    until(lambda: user.page.seams.found.faults)
    save(user, "seams.jpg")


def main(world: Path, home: Path) -> None:
    user = User(home, load_leveller)
    user.open(*hand_held_card(world, home), seconds=120)
    user.press("1")
    save(user, "window.jpg")
    user.press("8")
    save(user, "sheet.jpg", 440)
    user.press("7")
    save(user, "check.jpg")
    user.press("9", "PgDown")
    user.pick(user.page.finish_panel.fill, "Copy the floor")
    until(lambda: user.page.finished.is_settled, 120)
    save(user, "finish.jpg")
    user.press("2", "S", "PgDown")
    until(lambda: user.page.sphere.globe)
    save(user, "sphere.jpg")
    user.press("S")
    show_seams(user, world / "sunset.exr")
    user.open(SAMPLE)
    user.press("Alt+M")
    until(lambda: user.page.seams.mappings.columns)
    save(user, "mappings.jpg")
    user.leave()
    show_terrain(home)


if __name__ == "__main__":
    application = start_qt()
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
