"""Links that mean a file which the caller may not read. The caller's change may redirect them, and cannot be told."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable

from brain.history.plan import Plan
from indexer.index import Index
from indexer.notes.links import link_name
from indexer.view.view import View

_NAMED = 5


class HiddenLinks:
    """Make it before a change, and ask it afterwards."""

    def __init__(self, index: Index, can_read: Callable[[str], bool], plan: Plan) -> None:
        self._index, self._can_read = index, can_read
        steps = [step for step in plan.steps if step.source != step.target]
        self._fates = {step.source: step.target for step in steps if step.source}
        ends = {link_name(end): end for step in steps for end in (step.source, step.target) if end}
        with index.view() as whole:
            shared = (end for end in ends.values() if not all(map(can_read, whole.named(end))))
            sources = {whole[link.source].path for end in shared for link in whole.links_named(end)}
            self._before = self._count(whole, {*sources, *self._fates})

    def _count(self, whole: View, sources: Iterable[str]) -> Counter[tuple[str, str]]:
        notes = filter(None, map(whole.get, sources))
        pairs = ((note.path, target.path) for note in notes for _, target in whole.outgoing(note) if target)
        return Counter(pair for pair in pairs if not self._can_read(pair[1]))

    def notice(self, change_id: str) -> str:
        """For the owner, if any such link now leads elsewhere."""
        moved = ((self._fates.get(source, source), target, n) for (source, target), n in self._before.items())
        meant = Counter({(source, target): n for source, target, n in moved if source})
        if not meant:
            return ""
        with self._index.view() as whole:
            lost = sorted(meant - self._count(whole, {source for source, _ in meant}))
        if not lost:
            return ""
        links = "; ".join(f"in {source}, to {target}" for source, target in lost[:_NAMED])
        more = f"; and {len(lost) - _NAMED} more" * (len(lost) > _NAMED)
        return (
            f"An agent's change redirected links that meant files which it may not read: {links}{more}. "
            f"Correct them, or run `brain undo {change_id}`."
        )
