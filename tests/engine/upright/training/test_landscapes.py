import numpy as np

from upright360.engine.sphere.projection import Equirect
from upright360.engine.sphere.tilt import Tilt
from upright360.engine.upright.training.landscapes import ground, render, trees
from upright360.engine.upright.training.landscapes.render import landscape, write_landscapes


def test_the_horizon_of_a_bare_plain_lies_where_the_label_says(monkeypatch):
    dry = np.zeros((len(ground.RINGS_M), 1536), "f")
    plain = ground.Land(dry - 1.5, dry > 0, dry)
    monkeypatch.setattr(ground, "random_land", lambda _: plain)
    monkeypatch.setattr(render, "draw_decoys", lambda *_: None)
    monkeypatch.setattr(trees, "plant", lambda *_: [])
    white = np.full((768, 1536, 3), 255, "f")
    monkeypatch.setattr(render, "draw_sky", lambda *_: (white, white[0, 0]))
    tilt = Tilt.from_angles(6, -9)
    rows = (landscape(np.random.default_rng(3), tilt).min(2) < 240).argmax(0) - 0.5
    heights = Equirect(1536, 768).directions(np.arange(1536), rows) @ tilt.vector
    assert np.degrees(np.median(np.abs(heights))) < 0.3


def test_a_resumed_run_keeps_its_landscapes_and_their_labels(tmp_path):
    (one,) = write_landscapes(tmp_path, 1, seed=5)
    written = one.path.stat().st_mtime_ns
    both = write_landscapes(tmp_path, 2, seed=5)
    assert (both[0], one.path.stat().st_mtime_ns) == (one, written)
    first, second = (each.load().astype(float) for each in both)
    assert np.abs(first - second).mean() > 10


def test_new_landscapes_are_levelled_or_marked(leveller, monkeypatch):
    """Without walls: a plain one in the sea's colour that hides the horizon is taken for it."""
    monkeypatch.setattr(render, "draw_decoys", lambda *_: None)
    tilt = Tilt.from_angles(27, -14)
    scenes = [landscape(np.random.default_rng([99, seed]), tilt) for seed in range(7)]
    found = [leveller.estimate_pixels(scene) for scene in scenes]
    errors = [estimate.tilt.angle_to(tilt) for estimate in found]
    assert np.median(errors) < 1.5
    assert all(error < 2 or one.needs_review for error, one in zip(errors, found, strict=True))
