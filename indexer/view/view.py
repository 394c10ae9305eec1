"""The part of an index that one reader may see. Nothing outside it is found, counted or linked to."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from indexer.filters import Filters
from indexer.notes.links import Style, choose
from indexer.notes.names import fold
from indexer.records import Document, Entry, StoredLink, StoredTask
from indexer.stores.stores import Stores, VectorIndex
from indexer.stores.words import Allowed

Value = TypeVar("Value")
_REMEMBERED = 24


class View:
    """Valid only within the `Index.view` block that it came from. It lives until a file changes."""

    def __init__(self, stores: Stores, flags: NDArray[np.bool_], readable: Callable[[str], bool]) -> None:
        self.stores, self.flags, self.readable = stores, flags, readable
        self._remembered: dict[Hashable, tuple[int, Any]] = {}

    @classmethod
    def of(cls, stores: Stores, readable: Callable[[str], bool]) -> View:
        entries = stores.entries.by_id
        flags = np.fromiter((entry is not None and readable(entry.path) for entry in entries), np.bool_, len(entries))
        return cls(stores, flags, readable)

    def remember(self, key: Hashable, make: Callable[[], Value], *, vectors: bool = False) -> Value:
        """Work something out once for this view; with `vectors`, again whenever they have changed."""
        version = self.stores.vector_version if vectors else 0
        found = self._remembered.pop(key, None)
        if found is None or found[0] != version:
            found = (version, make())
        self._remembered[key] = found
        for old in list(self._remembered)[:-_REMEMBERED]:
            self._remembered.pop(old, None)
        value: Value = found[1]
        return value

    def where(self, filters: Filters) -> View:
        tests = filters.tests()
        return self.remember(filters, lambda: self._passing(tests)) if tests else self

    def _passing(self, tests: list[Callable[[Entry], bool]]) -> View:
        entries = self.entries
        for test in tests:
            entries = list(filter(test, entries))
        return self.only([entry.id for entry in entries])

    def only(self, numbers: list[int]) -> View:
        flags = np.zeros_like(self.flags)
        flags[numbers] = True
        return View(self.stores, flags & self.flags, self.readable)

    @cached_property
    def allowed(self) -> Allowed:
        return Allowed(self.flags, int(self.flags.sum()) == len(self.stores.entries.by_path))

    @property
    def space(self) -> VectorIndex | None:
        """The model and its vectors, once they are loaded."""
        return self.stores.space

    @cached_property
    def entries(self) -> list[Entry]:
        """Notes and attachments, in no set order."""
        return [self.stores.entries[number] for number in np.flatnonzero(self.flags).tolist()]

    @cached_property
    def notes(self) -> list[Entry]:
        """In the order of their paths."""
        return sorted((entry for entry in self.entries if entry.is_note), key=by_path)

    @cached_property
    def folders(self) -> list[str]:
        """Empty ones too, whatever the filters; not the root."""
        return sorted((folder for folder in self.stores.folders if folder and self.readable(f"{folder}/")), key=fold)

    def __getitem__(self, number: int) -> Entry:
        if not self.flags[number]:
            raise KeyError(number)
        return self.stores.entries[number]

    def get(self, path: str) -> Entry | None:
        entry = self.stores.entries.by_path.get(path)
        return entry if entry and self.flags[entry.id] else None

    def labelled(self, text: str) -> list[Entry]:
        """The files with this name, title or alias."""
        return sorted((entry for entry in self.stores.entries.labelled(text) if self.flags[entry.id]), key=by_path)

    def named(self, target: str) -> dict[str, str]:
        """The files that a link's target might mean, each with its folded path."""
        return {path: folded for path, folded in self.stores.entries.links.named(target).items() if self.get(path)}

    def document(self, entry: Entry) -> Document:
        return self.stores.catalogue.document(self[entry.id].id)

    def resolve(self, target: str, source: str, style: Style = "wiki") -> Entry | None:
        path = choose(target, source, style, self.named(target))
        return None if path is None else self.get(path)

    def outgoing(self, entry: Entry, most: int | None = None) -> list[tuple[StoredLink, Entry | None]]:
        """Each link of a note, with where it leads; or none, if it has more than `most`."""
        links = self.stores.catalogue.links_from(self[entry.id].id, -1 if most is None else most + 1)
        if most is not None and len(links) > most:
            return []
        return [(link, self.resolve(link.target, entry.path, link.style)) for link in links]

    def backlinks(self, entry: Entry) -> list[tuple[StoredLink, Entry]]:
        """Each link from another note to this file, with that note, in the order of path and line."""
        candidates, found = self.named(entry.path), []
        for link in self.links_named(entry.path):
            source = self[link.source]
            if source.id != entry.id and choose(link.target, source.path, link.style, candidates) == entry.path:
                found.append((link, source))
        return sorted(found, key=lambda pair: (by_path(pair[1]), pair[0].start))

    def links_named(self, target: str) -> list[StoredLink]:
        """The links that end in this name, wherever they lead, and even if that is nowhere."""
        return [link for link in self.stores.catalogue.links_named(target) if self.flags[link.source]]

    @cached_property
    def linked_to(self) -> set[int]:
        """The files that another note links to. Costs a pass over every link."""
        links = (link for link in self.stores.catalogue.links() if self.flags[link.source])
        ends = ((link.source, self.resolve(link.target, self[link.source].path, link.style)) for link in links)
        return {target.id for source, target in ends if target and target.id != source}

    @cached_property
    def tasks(self) -> list[StoredTask]:
        """In the order of path and line."""
        tasks = (task for task in self.stores.catalogue.tasks() if self.flags[task.source])
        return sorted(tasks, key=lambda task: (by_path(self[task.source]), task.number))


def by_path(entry: Entry) -> tuple[str, str]:
    return fold(entry.path), entry.path
