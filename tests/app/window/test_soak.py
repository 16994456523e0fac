import os
import random
import threading

from PySide6.QtWidgets import QDialog

from tests.app.window.soak import act, come_to_rest


def test_random_use_raises_nothing_and_leaves_nothing(
    user, shoot, photos, tmp_path, caplog, qtlog, script, leveller
):
    script.mappings = leveller.mappings
    files = [shoot(f"{n}.{ending}", doubt=n) for n in range(3) for ending in ("jpg", "png")]
    (photos / "empty.jpg").touch()
    originals = {path: path.read_bytes() for path in photos.iterdir()}
    rng, threads = random.Random(1), threading.active_count()
    for _ in range(70):
        act(user, rng, [*files, photos / "empty.jpg"], tmp_path / "out")
    come_to_rest(user)
    assert caplog.messages == []
    assert [record.message for record in qtlog.records if "thread" in record.message.lower()] == []
    assert threading.active_count() <= threads + 5 + os.cpu_count()
    assert not user.window.findChildren(QDialog)
    assert {path.name for path in tmp_path.glob("out/*")} <= {path.name for path in files}
    assert {path: path.read_bytes() for path in photos.iterdir()} == originals
