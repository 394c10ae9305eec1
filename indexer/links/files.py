"""The files that links may lead to, copied from the index, so that they can be used after a view is closed."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from indexer.links.resolver import Resolver
from indexer.notes.links import Style
from indexer.records import Entry


class Snapshot(NamedTuple):
    """Every file of one version of the index. Nothing in it changes."""

    by_id: Sequence[Entry | None]
    by_path: Mapping[str, Entry]
    resolver: Resolver


class Files:
    """The files of a snapshot that one reader may see."""

    def __init__(self, snapshot: Snapshot, has: Callable[[int], bool]) -> None:
        """`has` tells by a file's id whether the reader may see it."""
        self._snapshot = snapshot
        self.has = has
        self.resolver = snapshot.resolver.hiding(self._is_hidden)

    def _is_hidden(self, path: str) -> bool:
        entry = self._snapshot.by_path.get(path)
        return entry is not None and not self.has(entry.id)

    def __getitem__(self, doc_id: int) -> Entry:
        entry = self._snapshot.by_id[doc_id]
        if entry is None or not self.has(doc_id):
            raise KeyError(doc_id)
        return entry

    def get(self, path: str) -> Entry | None:
        entry = self._snapshot.by_path.get(path)
        return entry if entry and self.has(entry.id) else None

    @cached_property
    def entries(self) -> list[Entry]:
        return [entry for entry in self._snapshot.by_id if entry and self.has(entry.id)]

    def resolve_anywhere(self, target: str) -> Entry | None:
        path = self.resolver.resolve_anywhere(target)
        return self._snapshot.by_path[path] if path else None

    def resolve(self, target: str, source: str, style: Style = "wiki") -> Entry | None:
        path = self.resolver.resolve(target, source, style)
        return self._snapshot.by_path[path] if path else None
