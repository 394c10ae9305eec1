"""Which files link to which attachments. Access rules ask this after every save, so it is kept up to date by steps."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from indexer.links.graph import LinkGraph
from indexer.records import Entry, StoredLink

_MOST_STEPS = 200
"""When more files than this have changed, one query for all the links is quicker than one for each file."""


class Attached(NamedTuple):
    ends: Mapping[str, frozenset[str]]
    """This maps each file that links to attachments to the paths of those."""
    unread: frozenset[str]
    """The files, such as new canvases, whose links are not known yet."""


class AttachmentLinks:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._entries: dict[str, Entry] = {}
        self._attached = Attached({}, frozenset())

    def of(self, graph: LinkGraph) -> Attached:
        """Return the links in the graph of an open view of the whole index."""
        with self._lock:
            entries = {entry.path: entry for entry in graph.files.entries}
            changed = {path for path, entry in entries.items() if self._entries.get(path) is not entry}
            gone = self._entries.keys() - entries.keys()
            ends = dict(self._attached.ends)
            # A canvas that was saved has no links in the index until it is read again, so its old ones hold.
            waiting = {path for path in changed if entries[path].awaits_text and entries[path].format.has_links}
            if len(changed) + len(gone) > _MOST_STEPS:
                stale = (ends.keys() | changed) - waiting
                links = graph.links_named([path for path, entry in entries.items() if not entry.is_note])
            else:
                # A file that comes or goes may change where the links to its name lead.
                drawn = graph.links_named((changed - self._entries.keys()) | gone)
                stale = (changed | gone | {graph.files[link.source].path for link in drawn}) - waiting
                links = [link for path in stale - gone for link, _ in graph.outgoing(entries[path])]
            for path in stale:
                ends.pop(path, None)
            unread = (self._attached.unread - stale - gone) | (waiting - self._entries.keys())
            self._attached = Attached(ends | _ends(graph, links), unread)
            self._entries = entries
            return self._attached


def _ends(graph: LinkGraph, links: list[StoredLink]) -> dict[str, frozenset[str]]:
    found = defaultdict(set)
    for link, end in graph.follow(links):
        if end and not end.is_note and end.id != link.source:
            found[graph.files[link.source].path].add(end.path)
    return {source: frozenset(paths) for source, paths in found.items()}
