"""What can be undone: setting fields of adjustments, and taking pictures off the list."""

from collections.abc import Callable
from typing import Any

from PySide6.QtGui import QUndoCommand

Changes = dict[str, dict[str, Any]]
"""For each picture's key, new values for fields of its `Adjustment`."""


class Edit(QUndoCommand):
    """Edits with the same gesture, such as one drag of a slider, merge into one step."""

    def __init__(
        self,
        text: str,
        apply: Callable[[Changes], None],
        before: Changes,
        after: Changes,
        gesture: object | None,
    ) -> None:
        super().__init__(text)
        self._apply, self._before, self._after, self._gesture = apply, before, after, gesture

    def redo(self) -> None:
        self._apply(self._after)

    def undo(self) -> None:
        self._apply(self._before)

    def id(self) -> int:
        return -1 if self._gesture is None else 1

    def mergeWith(self, other: QUndoCommand) -> bool:
        if not isinstance(other, Edit) or other._gesture != self._gesture:
            return False
        if other._after.keys() != self._after.keys():
            return False
        for key in self._after:
            self._before[key] = other._before[key] | self._before[key]
            self._after[key] |= other._after[key]
        return True


class Removal(QUndoCommand):
    """Without this step, an undo after Delete would change a picture that is no longer shown."""

    def __init__(self, remove: Callable[[], None], restore: Callable[[], None]) -> None:
        super().__init__("Remove from List")
        self._remove, self._restore = remove, restore

    def redo(self) -> None:
        self._remove()

    def undo(self) -> None:
        self._restore()
