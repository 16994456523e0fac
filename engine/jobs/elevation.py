"""Lets an elevation model have its say in an export."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from upright360.engine.errors import CancelCheck, UprightError
from upright360.engine.files.picture import Picture
from upright360.engine.files.read import AnyPath
from upright360.engine.sphere.tilt import Tilt

if TYPE_CHECKING:
    from upright360.engine.terrain.cue import Skyline
    from upright360.engine.terrain.orienter import Orienter


@dataclass(frozen=True)
class Match:
    cue: Skyline | None
    problem: str = ""
    """Why there is none."""


class Elevation:
    """A file or folder of tiles, for tasks to share. Making one refuses a path without any."""

    def __init__(self, path: AnyPath) -> None:
        from upright360.engine.terrain.tiles import find_tiles

        self.path = Path(path)
        find_tiles(self.path)

    @cached_property
    def _orienter(self) -> Orienter:
        from upright360.engine.terrain.orienter import Orienter

        return Orienter(self.path)

    def match(self, picture: Picture, near: Tilt, cancelled: CancelCheck | None) -> Match:
        """Nothing about the land can make this fail: it then only has nothing to say."""
        if picture.tags.position is None:
            return Match(None, "Its tags hold no position.")
        try:
            answer = self._orienter.orient(picture, near=near, cancelled=cancelled)
        except UprightError as error:
            return Match(None, str(error))
        return Match(answer.cue, "" if answer.cue else " ".join([*answer.doubts, *answer.notes]))
