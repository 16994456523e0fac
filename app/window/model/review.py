"""The round of the pictures that need a person: which comes next, and accepting them."""

from __future__ import annotations

from pathlib import Path

from upright360.app.window.model.document import Document, Fields
from upright360.app.window.model.entry import Entry


class Review:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._offered: Path | None = None

    def queue(self) -> list[Entry]:
        """Worst first, with one entry for each exposure set."""
        tally = self._document.tally
        return sorted(
            tally.doubtful,
            key=lambda e: (-e.estimate.uncertainty_deg if e.estimate else 0, tally.rows[e]),
        )

    def following(self) -> Entry | None:
        """The worst. From there, or from where the last step led, the next worst."""
        if not (queue := self.queue()) or (current := self._document.current) is None:
            return None
        leads, shown = [entry.lead for entry in queue], current.lead
        goes_on = shown is leads[0] or (shown in leads and current.path == self._offered)
        return queue[(leads.index(shown) + 1) % len(queue) if goes_on else 0]

    def likely_next(self) -> list[Entry]:
        """The next to check, and the current picture's neighbours."""
        if (current := self._document.current) is None:
            return []
        entries, row = self._document.entries, self._document.tally.rows[current]
        likely = self.following(), *entries[row + 1 : row + 2], *entries[max(0, row - 1) : row]
        return [entry for entry in likely if entry and entry is not current]

    def show_following(self) -> None:
        self._show(self.following())

    def accept(self) -> None:
        """Keep the selection as it is now, even if later weights would differ, and move on."""
        selection, following = self._document.selection, self.following()
        wishes: dict[Entry, Fields] = {
            entry: {"tilt": entry.correction.tilt, "accepted": True}
            for entry in selection
            if entry.estimate and not entry.adjustment.settles_tilt
        }
        facing = {entry: entry.direction.orientation for entry in selection if entry.is_photo}
        wishes |= {entry: {"orientation": found} for entry, found in facing.items() if found}
        self._document.edit("Looks Right", wishes)
        self._show(following if following in self._document.tally.doubtful else self.following())

    def _show(self, entry: Entry | None) -> None:
        if entry:
            self._offered = entry.path
            self._document.select(entry)
