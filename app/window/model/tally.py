"""Which entries are in which condition, kept up to date so that nobody has to walk the list."""

from __future__ import annotations

from collections import Counter, OrderedDict, defaultdict
from collections.abc import Iterable, Sequence

from upright360.app.window.model.entry import Entry
from upright360.app.window.model.state import State

Group = OrderedDict[Entry, None]
"""In the order of joining. Unlike a dict's, its first member is found at once after removals."""


class Tally:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self.rows = {entry: row for row, entry in enumerate(entries)}
        self.states: Counter[State] = Counter()
        self.unread, self.unestimated, self.unsighted = Group(), Group(), Group()
        self.doubtful = Group()
        """One entry for each exposure set."""
        self.by_key: defaultdict[str | None, Group] = defaultdict(Group)
        self._counted: dict[Entry, tuple[State, str | None]] = {}
        self.update(entries)

    def update(self, entries: Iterable[Entry]) -> None:
        for entry in filter(self.rows.__contains__, entries):
            if entry in self._counted:
                state, key = self._counted[entry]
                self.states[state] -= 1
                del self.by_key[key][entry]
            state, key = self._counted[entry] = entry.state, entry.key
            self.states[state] += 1
            self.by_key[key][entry] = None
            stands_for_set = entry is next(
                (mate for mate in entry.bracket if mate in self.rows and not mate.obstacle), entry
            )
            for group, belongs in (
                (self.unread, entry.needs_survey),
                (self.unestimated, entry.needs_estimate),
                (self.unsighted, entry.needs_sighting),
                (self.doubtful, entry.needs_check and not entry.obstacle and stands_for_set),
            ):
                if belongs:
                    group[entry] = None
                else:
                    group.pop(entry, None)
