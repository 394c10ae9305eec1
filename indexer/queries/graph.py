"""The links between the files of a view, copied out of it, so that following them all holds up no save."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from rapidfuzz import fuzz, process

from indexer.notes.anchors import Anchors
from indexer.notes.links import Resolver, Style, link_name
from indexer.notes.names import fold, folder_of, name_of
from indexer.records import Entry, StoredLink
from indexer.view.lease import Lease
from indexer.view.view import View, by_path

_DOCUMENTS_AT_ONCE, _LIKENESS, _NAME_CHARS = 200, 75, 200


class Files:
    """Resolves links as the view does."""

    def __init__(self, view: View) -> None:
        self.entries, self.settings = view.entries, view.settings

    @staticmethod
    def of(view: View) -> Files:
        return view.remember("files", lambda: Files(view))

    @cached_property
    def by_path(self) -> dict[str, Entry]:
        return {entry.path: entry for entry in self.entries}

    @cached_property
    def by_id(self) -> dict[int, Entry]:
        return {entry.id: entry for entry in self.entries}

    @cached_property
    def _resolver(self) -> Resolver:
        return Resolver(self.by_path)

    @cached_property
    def _titled(self) -> dict[str, Entry]:
        last_first = sorted(self.entries, key=by_path, reverse=True)
        return {fold(name): entry for entry in last_first for name in (entry.title, *entry.aliases)}

    @cached_property
    def _names(self) -> dict[str, str]:
        return {entry.path: fold(name_of(entry.path)) for entry in sorted(self.entries, key=by_path)}

    def resolve(self, target: str, source: str, style: Style = "wiki") -> Entry | None:
        if (path := self._resolver.resolve(target, source, style)) is not None:
            return self.by_path[path]
        return self._titled.get(fold(target)) if self.settings.app == "logseq" else None

    def likeliest(self, target: str, source: str) -> str | None:
        """The other file that a broken link may have meant: one of that name, of that alias, or spelled alike."""
        name = name_of(target.rstrip("/"))
        for entry in (self.resolve(name, source), self._titled.get(fold(name))):
            if entry and entry.path != source:
                return entry.path
        typed = fold(name)[:_NAME_CHARS]
        close = process.extract(typed, self._names, scorer=fuzz.ratio, score_cutoff=_LIKENESS, limit=None)
        return next((path for other, _, path in close if path != source and not _count_apart(typed, other)), None)


def _count_apart(name: str, other: str) -> bool:
    """Another day, year or chapter is no slip of the hand."""
    ours, theirs = ([digits.lstrip("0") for digits in re.findall(r"\d+", each)] for each in (name, other))
    return bool(ours and theirs) and ours != theirs


class Broken(NamedTuple):
    source: Entry
    link: StoredLink
    reason: str
    """`note`, `heading` or `block`."""
    headings: list[str]
    """Those that the target has instead."""


class Graph:
    """A link is resolved when it is first followed."""

    def __init__(self, view: View) -> None:
        self.files, self._links, self._folders = Files.of(view), view.links(), view.folders
        self._outgoing: dict[int, list[tuple[StoredLink, Entry | None]]] = {}
        self._broken: list[Broken] | None = None

    @staticmethod
    def of(view: View) -> Graph:
        return view.remember("graph", lambda: Graph(view))

    @cached_property
    def _from(self) -> dict[int, list[StoredLink]]:
        links = defaultdict(list)
        for link in self._links:
            links[link.source].append(link)
        return dict(links)

    @cached_property
    def _naming(self) -> dict[str, set[int]]:
        """The files with a link that ends in each name."""
        by_target, by_name = defaultdict(set), defaultdict[str, set[int]](set)
        for link in self._links:
            by_target[link.target].add(link.source)
        for target, sources in by_target.items():
            by_name[link_name(target)] |= sources
        return dict(by_name)

    def outgoing(self, entry: Entry) -> list[tuple[StoredLink, Entry | None]]:
        if (found := self._outgoing.get(entry.id)) is None:
            links = sorted((link for link in self._from.get(entry.id, ()) if link.target), key=_place)
            found = [(link, self.files.resolve(link.target, entry.path, link.style)) for link in links]
            self._outgoing[entry.id] = found
        return found

    def incoming(self, entry: Entry) -> list[Entry]:
        """The other files that link to it, in the order of their paths."""
        names = [entry.path, *entry.link_names]
        numbers = {number for name in names for number in self._naming.get(link_name(name), ())} - {entry.id}
        sources = (self.files.by_id[number] for number in numbers)
        return sorted((each for each in sources if any(end is entry for _, end in self.outgoing(each))), key=by_path)

    @cached_property
    def linked_to(self) -> set[int]:
        """The files that another one links to. Costs a pass over every link."""
        ends = ((source, end) for source in self._from for _, end in self.outgoing(self.files.by_id[source]))
        return {end.id for source, end in ends if end and end.id != source}

    def nearby(self, start: Entry, depth: int) -> list[tuple[Entry, int]]:
        """The notes and canvases within so many links, in either direction, nearest first."""
        found: list[tuple[Entry, int]] = []
        seen, edge = {start.id}, [start]
        for distance in range(1, depth + 1):
            ends = (end for entry in edge for end in (*self.incoming(entry), *(to for _, to in self.outgoing(entry))))
            fresh = {
                end.id: end for end in ends if end and end.id not in seen and (end.is_note or end.kind == "canvas")
            }
            seen.update(fresh)
            edge = sorted(fresh.values(), key=by_path)
            found += [(entry, distance) for entry in edge]
        return found

    def broken(self, lease: Lease) -> list[Broken]:
        """In the order of path and line. The lease is taken briefly, to look into the notes that parts are asked of."""
        if self._broken is None:
            found, into = [], defaultdict(list)
            for source in map(self.files.by_id.__getitem__, self._from):
                own = [(link, source) for link in self._from[source.id] if not link.target]
                for link, end in (*self.outgoing(source), *own):
                    if end is None and not self._is_meant(link, source):
                        found.append(Broken(source, link, "note", []))
                    elif end and end.is_note and link.part:
                        into[end.path].append((source, link))
            for path, anchors in _anchors(lease, list(into)):
                lacking = ((source, link, anchors.lacks(link.part)) for source, link in into[path])
                found += [Broken(source, link, why, anchors.headings) for source, link, why in lacking if why]
            self._broken = sorted(found, key=lambda each: (by_path(each.source), _place(each.link)))
        return self._broken

    @cached_property
    def _folded_folders(self) -> set[str]:
        return {".", *map(fold, self._folders)}

    def _is_meant(self, link: StoredLink, source: Entry) -> bool:
        """A link to a folder, a template's placeholder and Dendron's wildcard lead to no file by design."""
        if link.embed and link.target.endswith(".*") and self.files.settings.app == "dendron":
            return True
        if "{{" in link.target or "<%" in link.target:
            return self.files.settings.is_template(source.path)
        place = posixpath.normpath(posixpath.join(folder_of(source.path), link.target)).lstrip("/")
        return link.style in ("markdown", "definition") and fold(place or ".") in self._folded_folders


def _place(link: StoredLink) -> tuple[int, int]:
    return link.line, link.start


def _anchors(lease: Lease, paths: list[str]) -> Iterator[tuple[str, Anchors]]:
    for first in range(0, len(paths), _DOCUMENTS_AT_ONCE):
        view = lease.view
        entries: Iterable[Entry] = filter(None, map(view.get, paths[first : first + _DOCUMENTS_AT_ONCE]))
        documents = [(entry, view.document(entry)) for entry in entries]
        lease.release()
        for entry, document in documents:
            if document.text or not entry.problem:
                yield entry.path, Anchors(document.text, (text for _, _, text in document.headings))


def likeliest_heading(part: str, headings: list[str]) -> str | None:
    close = process.extractOne(part[:_NAME_CHARS], headings, scorer=fuzz.WRatio, processor=fold, score_cutoff=_LIKENESS)
    return close[0] if close else None
