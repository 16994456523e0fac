"""Folders of whole panoramas, each with its tilt and how good that label is."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np

from upright360.engine.errors import UprightError
from upright360.engine.files.picture import Kind
from upright360.engine.files.read import read_picture
from upright360.engine.files.scan import scan
from upright360.engine.nets.manifest import read_manifest
from upright360.engine.sphere.projection import WHOLE
from upright360.engine.sphere.tilt import LEVEL, Tilt
from upright360.engine.upright.view import reduce_to

TRUSTED_DEG, UNTRUSTED_DEG = 0.5, 0.9
"""The label's error for a picture that is taken to be level, with no `label_deg`."""
_LARGEST_SOURCE = 30


@dataclass(frozen=True)
class Panorama:
    path: Path
    tilt: Tilt = LEVEL
    label_deg: float = TRUSTED_DEG
    """About how far `tilt` is from the truth."""
    share: float = 1.0
    """How often training draws it."""
    source: str | None = None
    same_as: str | None = None
    """The name of a poorer copy of the same scene, in another folder."""
    outdoor: bool = True

    @property
    def label_spread_deg(self) -> float:
        """Along each axis."""
        return self.label_deg / 1.2

    def load(self, widest: int | None = None) -> np.ndarray:
        picture = read_picture(self.path, min_width=widest)
        if picture.kind is Kind.FLAT or picture.crop != WHOLE:
            raise UprightError(
                f"{self.path}: it is not a whole sphere, so it cannot be tilted at will."
            )
        image = picture.display(widest)
        return reduce_to(image, image.shape[1] // 2 * 2)


def in_folder(
    folder: Path, patterns: Sequence[str] = ("*",), trusted: Sequence[str] = ("*",)
) -> list[Panorama]:
    """A `manifest.jsonl` in the folder or beside it may describe each; the rest are level."""
    if not folder.is_dir():
        raise UprightError(f"{folder}: there is no such folder.")
    found = scan([folder], recursive=True).found
    paths = [one.path for one in found if any(map(one.path.match, patterns))]
    if not paths:
        raise UprightError(f"{folder}: it holds no pictures named like {' or '.join(patterns)}.")
    described = _manifest(folder.resolve().parent) | _manifest(folder.resolve())
    panoramas = []
    for path in paths:
        label_deg = TRUSTED_DEG if any(map(path.match, trusted)) else UNTRUSTED_DEG
        panoramas.append(
            replace(Panorama(path, label_deg=label_deg), **described.get(path.resolve(), {}))
        )
    return panoramas


def _manifest(folder: Path) -> dict[Path, dict]:
    def described(row: dict[str, Any]) -> tuple[Path, dict]:
        tilt = Tilt.from_angles(float(row.get("pitch", 0)), float(row.get("roll", 0)))
        label = {"label_deg": float(row["label_deg"])} if "label_deg" in row else {}
        if not math.isfinite(sum(tilt.up)) or not 0 <= label.get("label_deg", 0) <= 180:
            raise ValueError(row)
        return (folder / row["file"]).resolve(), label | {
            "tilt": tilt,
            "source": row.get("repo"),
            "same_as": row.get("same_as") and Path(row["same_as"]).name,
            "outdoor": row.get("outdoor") is not False,
        }

    manifest = folder / "manifest.jsonl"
    needs = "a file, whose pitch, roll and label_deg are numbers of degrees"
    return dict(read_manifest(manifest, described, needs)) if manifest.is_file() else {}


def split(folders: list[list[Panorama]]) -> tuple[list[Panorama], list[Panorama]]:
    """Those to train on, and about an eighth held out, by source, for calibration.

    A source with many pictures is a collection of unrelated scenes, and is split by picture.
    A better copy of a scene takes the place of the other.
    """
    is_held = {}
    for folder in folders:
        sizes = Counter(one.source for one in folder)
        for one in folder:
            key = (
                one.source if one.source and sizes[one.source] <= _LARGEST_SOURCE else one.path.name
            )
            is_held[one] = crc32(str(key).encode()) % 8 == 0
    by_name = {one.path.name: held for one, held in is_held.items()}
    copies = {one.same_as for one in is_held}
    scenes = [one for one in is_held if one.path.name not in copies or one.same_as]
    held = [one for one in scenes if by_name.get(one.same_as or "", is_held[one])]
    if len(held) in (0, len(scenes)):  # a small folder, or few sources
        held = scenes[::8]
    if not (kept := sorted(set(scenes) - set(held), key=lambda one: one.path)):
        raise UprightError(f"{scenes[0].path.parent}: training needs at least two panoramas.")
    return kept, held


def mixed(*parts: tuple[list[Panorama], float]) -> list[Panorama]:
    """Several lists as one, of which each makes up its part of what is drawn."""
    totals = [sum(one.share for one in panoramas) for panoramas, _ in parts]
    return [
        replace(one, share=one.share * part / total)
        for (panoramas, part), total in zip(parts, totals, strict=True)
        for one in panoramas
    ]


def draw(rng: np.random.Generator, panoramas: list[Panorama], count: int) -> list[Panorama]:
    shares = np.array([one.share for one in panoramas])
    return [panoramas[index] for index in rng.choice(len(shares), count, p=shares / shares.sum())]
