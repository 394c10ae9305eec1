"""Where a graph gets its links from: the catalogue, or rows that were copied out of it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from functools import cache, cached_property
from typing import Protocol

from indexer.links.resolver import link_name
from indexer.notes.links import IMPLIED_STYLES
from indexer.records import StoredLink


class LinkTable(Protocol):
    """Links as they are written, in no set order."""

    def links(self) -> list[StoredLink]:
        """Return every link. One without a target names a heading or block that its own note lacks."""

    def links_from(self, doc_id: int, limit: int = -1, *, implied: bool = True) -> list[StoredLink]:
        """Return one file's links that have a target, with or without the implied ones. A negative `limit` is none."""

    def links_named(self, names: Collection[str]) -> list[StoredLink]:
        """Return the links whose target has one of those keys of `link_name`."""

    def links_other_than(self, names: Collection[str]) -> list[StoredLink]:
        """Return every link, but perhaps not one that has no part, and whose whole target is one of those names."""


class CopiedLinks:
    """A `LinkTable` in memory. It is indexed at its first use, which is after the view has been closed."""

    def __init__(self, links: list[StoredLink]) -> None:
        self._links = links

    def links(self) -> list[StoredLink]:
        return self._links

    def links_from(self, doc_id: int, limit: int = -1, *, implied: bool = True) -> list[StoredLink]:
        links = [link for link in self._by_source.get(doc_id, ()) if implied or link.style not in IMPLIED_STYLES]
        return links if limit < 0 else links[:limit]

    def links_named(self, names: Collection[str]) -> list[StoredLink]:
        return [link for name in names for link in self._by_name.get(name, ())]

    def links_other_than(self, names: Collection[str]) -> list[StoredLink]:
        return self._links

    @cached_property
    def _by_source(self) -> dict[int, list[StoredLink]]:
        by_source = defaultdict(list)
        for link in self._links:
            if link.target:
                by_source[link.source].append(link)
        return dict(by_source)

    @cached_property
    def _by_name(self) -> dict[str, list[StoredLink]]:
        by_name = defaultdict(list)
        name_of_target = cache(link_name)
        for link in self._links:
            if link.target:
                by_name[name_of_target(link.target)].append(link)
        return dict(by_name)
