"""What `upright360 level` tells the user, as it goes and at the end."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TextIO

from upright360.app.terminal import say
from upright360.app.wording import skipped
from upright360.engine.errors import UprightError
from upright360.engine.files.scan import Scan
from upright360.engine.jobs.loader import LevellerFactory
from upright360.engine.jobs.task import Failed, Levelled
from upright360.engine.upright.decide import Outcome, doubt_text

_OUTCOMES = {
    Outcome.LEVELLED: "levelled",
    Outcome.LEVEL: "measured level",
    Outcome.LEFT: "left as shot",
    Outcome.CHECK: "to check",
}


def none_found(inputs: list[str], recursive: bool) -> UprightError:
    hint = "" if recursive else " (--recursive looks in subfolders)"
    return UprightError(f"{', '.join(inputs)}: no panorama was found{hint}.")


class Narrator:
    """Results go to `results`; faults, notices and progress to standard error."""

    def __init__(self, found: Scan, total: int, factory: LevellerFactory, results: TextIO) -> None:
        self.panoramas = 0
        self.failures = len(found.unreadable)
        self._found, self._total, self._results = found, total, results
        self._already_done = self._flat = 0
        self._said: set[str] = set()
        self._failed: list[Path] = []
        self._to_review: list[str] = []
        self._outcomes: dict[Path, Outcome | None] = {}
        self._faulty: set[str] = set()
        self._factory = factory
        self._device = ""
        self._bar = None
        if total > 1 and sys.stderr.isatty():
            from tqdm import tqdm

            self._bar = tqdm(total=total, unit="file", leave=False)

    def __enter__(self) -> Narrator:
        for message in self._found.unreadable:
            self._say(message)
        if remark := skipped(self._found):
            self._say(remark, self._results)
        return self

    def add(self, result: Levelled | Failed, /) -> None:
        if (leveller := self._factory.made) and leveller.device_name != self._device:
            self._device = leveller.device_name
            self._say(f"Estimating on the {self._device}.")
        if isinstance(result, Levelled):
            self._add_export(result)
        elif result.skipped:
            self._flat += 1
            self._say_once(f"Skipped {result.message}")
        else:
            self.failures += 1
            self._failed.append(result.source)
            self._say_once(result.message)
        if self._bar:
            self._bar.update()

    def _add_export(self, result: Levelled) -> None:
        self.panoramas += 1
        self._already_done += result.already_done
        if result.needs_review:
            self._to_review.append(f"{result.destination}: {result.reason}")
        self._outcomes[result.source] = result.outcome
        if result.stitch_faults:
            self._faulty.add(str(result.source))
        tilt, total = result.correction.tilt, self._total
        line = f"{result.source} -> {result.destination}: "
        line += f"pitch {tilt.pitch_deg:z.2f}°, roll {tilt.roll_deg:z.2f}°"
        if result.uncertainty_deg is not None:
            line += f" (within {doubt_text(result.uncertainty_deg)})"
        line += f", yaw {result.correction.yaw_deg:z.2f}°" if result.correction.yaw_deg else ""
        line += ", already done" * result.already_done + "; check this one" * result.needs_review
        line += f". {result.reason}" if result.reason else ""
        place = f"[{self.panoramas + len(self._failed) + self._flat}/{total}] "
        self._say(place * (total > 1) + line, self._results)
        for notice in result.notices:
            self._say_once(f"{result.source}: {notice}")

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.close()
            self._bar = None
        if self._total > 1 and (self.panoramas or self._failed):
            counts = {
                "exported": self.panoramas - self._already_done,
                "already done": self._already_done,
                "skipped": self._flat,
                "failed": len(self._failed),
            }
            summary = ", ".join(f"{number} {state}" for state, number in counts.items() if number)
            self._say(f"{summary}.", self._results)
            photos = Counter(self._outcomes.values())
            found = [f"{photos[one]} {words}" for one, words in _OUTCOMES.items() if photos[one]]
            if found:
                self._say(f"Outcomes: {', '.join(found)}.", self._results)
            self._list("Failed:", self._failed)
        self._list("Exported, but to review (the estimate is unsure):", self._to_review)
        self._list("Exported, but with what may be a stitching fault:", list(self._faulty))

    def _list(self, heading: str, lines: Sequence[Path | str]) -> None:
        if lines:
            self._say(heading, self._results)
            for line in sorted(set(map(str, lines))):
                self._say(f"  {line}", self._results)

    def _say_once(self, line: str) -> None:
        """The faces and presets of one source share its faults and notices."""
        if line not in self._said:
            self._said.add(line)
            self._say(line)

    def _say(self, line: str, stream: TextIO | None = None) -> None:
        with self._bar.external_write_mode() if self._bar else nullcontext():
            say(line, stream)
