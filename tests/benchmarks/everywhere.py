"""Each feature through each interface, small and large. It needs Linux and a display.

python -m tests.benchmarks.everywhere [sizes] [thousand] [thousand_estimated]
"""

import sys
import tempfile
from pathlib import Path
from time import perf_counter

import cv2
from PIL import Image

from tests import scenes, terrains
from tests.app.window.driver import User, until
from tests.benchmarks.export import ANGLES, PITCH, ROLL, measure, ours, table
from tests.benchmarks.window import links
from upright360 import engine
from upright360.app.window.application import load_leveller, start_qt

PROGRAM = Path(sys.executable).with_name("upright360")
TILT = engine.Tilt.from_angles(PITCH, ROLL)
OVERWRITE = engine.ExportOptions(overwrite=True)


def timed(work):
    start = perf_counter()
    work()
    return perf_counter() - start


def saved(path, pixels, width):
    """Enlarged, with a sensor's grain and a position."""
    pixels = cv2.resize(pixels, (width, width // 2))
    cv2.add(pixels, cv2.randu(pixels.copy(), (0,) * 3, (8,) * 3), dst=pixels)
    exif = Image.Exif()
    exif[0x8825] = {1: "N", 2: (46.0, 30.0, 0.0), 3: "E", 4: (8.0, 30.0, 0.0)}
    Image.fromarray(pixels).save(path, quality=93, exif=exif)
    return path


def warm_window(home):
    user = User(home, load_leveller)
    user.open(saved(home / "first.jpg", scenes.photograph(), 1024))
    return user


def in_window(home, path):
    """Seconds from the drop to the picture and to the estimate, and for the export."""
    home.mkdir()
    user, start = warm_window(home), perf_counter()
    user.drop(path)
    until(lambda: (frame := user.view.frames.get(0)) and frame.shot.source.entry.path == path)
    shown = perf_counter() - start
    user.settle(120)
    estimated = perf_counter() - start
    exported = timed(lambda: user.export(home / "out", seconds=120))
    user.leave()
    return shown, estimated, exported


def sizes(home):
    dem, out, given = terrains.write_mountains(home), home / "out.jpg", engine.Correction(TILT)
    mountains = terrains.shoot(dem, engine.Orientation(77, TILT, None), (2048, 1024))
    engine.estimate(saved(home / "warm.jpg", scenes.photograph(), 1024))

    def column(width):
        room = saved(home / f"room{width}.jpg", scenes.room(1024, TILT, seed=11), width)
        peaks = saved(home / f"peaks{width}.jpg", mountains, width)
        shown, estimated, exported = in_window(home / str(width), room)

        def orient():
            engine.Orienter(dem).orient(engine.read_picture(peaks, min_width=2048))

        return {
            "Command: `estimate`": measure([PROGRAM, "estimate", room]).seconds,
            "Command: `level`": ours(room, out).seconds,
            "Command: `level`, angles given": ours(room, out, *ANGLES).seconds,
            "Command: `orient`": measure([PROGRAM, "orient", peaks, "--dem", dem], 2).seconds,
            "API: `estimate`": timed(lambda: engine.estimate(room)),
            "API: `level`": timed(lambda: engine.level(room, out, options=OVERWRITE)),
            "API: `level`, angles given": timed(
                lambda: engine.level(room, out, correction=given, options=OVERWRITE)
            ),
            "API: `orient`": min(timed(orient), timed(orient)),
            "Window: picture shown": shown,
            "Window: estimate shown": estimated,
            "Window: export, with its dialog": exported,
        }

    small, large = column(1024), column(16_384)
    rows = [(name, f"{small[name]:.2f} s", f"{large[name]:.2f} s") for name in small]
    table(("One file", "1,024 px", "16,384 px"), rows)
    print(f"\n`upright360 --help` takes {measure([PROGRAM, '--help'], 5).seconds:.2f} s.")


def frames(home):
    rooms = [saved(home / f"{n}.jpg", scenes.room(1024, TILT, seed=20 + n), 1024) for n in range(5)]
    return links(rooms, home / "frames", 1000)


def thousand(home):
    folder, user = frames(home), warm_window(home)
    given = engine.Correction(TILT)
    tasks = [engine.Task(path, home / "api" / path.name, given) for path in folder.iterdir()]
    seconds = {
        "Command: `level`, angles given": ours(folder, home / "out", *ANGLES).seconds,
        "API: `level_many`, angles given": timed(lambda: list(engine.level_many(tasks))),
    }
    start, entries = perf_counter(), lambda: user.document.entries
    user.drop(folder)
    until(lambda: len(entries()) > 1000)
    seconds["Window: listed"] = perf_counter() - start
    until(lambda: all(entry.facts for entry in entries()), 300)
    seconds["Window: every thumbnail"] = perf_counter() - start
    user.leave()
    table(("1,000 files of 1,024 px", "Time"), [(k, f"{v:.1f} s") for k, v in seconds.items()])


def thousand_estimated(home):
    cost = ours(frames(home), home / "out")
    table(("1,000 files of 1,024 px", "Time"), [("Command: `level`", f"{cost.seconds:.0f} s")])


if __name__ == "__main__":
    application = start_qt()
    for part in (sizes, thousand, thousand_estimated):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as folder:
                part(Path(folder))
