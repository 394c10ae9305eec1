"""Links that mean a file which the caller may not read. The caller's change may redirect them, and cannot be told."""

from __future__ import annotations

from collections.abc import Callable

from brain.history.plan import Plan
from indexer.index import Index

_NAMED = 5


class HiddenLinks:
    """Make it before a change, and ask it afterwards."""

    def __init__(self, index: Index, can_read: Callable[[str], bool], plan: Plan) -> None:
        self._can_read = can_read
        self._outcome = None
        if any(step.source != step.target for step in plan.steps):
            with index.view() as whole:
                self._outcome = whole.graph.after(plan.steps)

    def notice(self, change_id: str) -> str:
        """Return a message for the owner if any such link leads elsewhere after the change, else ""."""
        casualties = self._outcome.lost() if self._outcome else []
        lost = [casualty for casualty in casualties if not self._can_read(casualty.meant)]
        if not lost:
            return ""
        links = "; ".join(f"in {source}, to {target}" for source, target in lost[:_NAMED])
        more = f"; and {len(lost) - _NAMED} more" * (len(lost) > _NAMED)
        return (
            f"An agent's change redirected links that meant files which it may not read: {links}{more}. "
            f"Correct them, or run `brain undo {change_id}`."
        )
