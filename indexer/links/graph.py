"""The links between the files that one reader may see. All code that follows a link asks `LinkGraph`."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache, cached_property

from indexer.apps.settings import AppSettings
from indexer.base.collector import collector_paused
from indexer.links.files import Files
from indexer.links.outcome import FileChange, Outcome
from indexer.links.resolver import link_name, names_leading_to
from indexer.links.table import CopiedLinks, LinkTable
from indexer.notes.links import OPTIONAL_STYLES, Style
from indexer.notes.names import folder_of
from indexer.records import Entry, StoredLink, by_path


class LinkGraph:
    """A view's own graph reads links from the catalogue, so it serves only while the view is open.

    For long work, take a `copy`, or the part `around` or `leaving` some files. Close the view, and ask that.
    """

    def __init__(
        self, files: Files, table: Callable[[], LinkTable], settings: AppSettings, readable: Callable[[str], bool]
    ) -> None:
        self.files = files
        self.settings = settings
        self._table = table
        self._readable = readable
        self._cited: dict[tuple[int, int | None], list[Entry]] = {}

    def copy(self) -> LinkGraph:
        """Return a graph of all the links, which outlasts the view."""
        return self._of(self._table().links())

    @collector_paused()
    def doubtful(self) -> LinkGraph:
        """Return a graph that outlasts the view, and has the links that may be broken. Most others are left out."""
        return self._of(self._table().links_other_than(self.files.resolver.sole_names()))

    def around(self, targets: Collection[str]) -> LinkGraph:
        """Return a graph that outlasts the view, and has only the links from and to those paths or names."""
        table = self._table()
        own = {entry.id for entry in map(self.files.get, targets) if entry}
        links = [link for link in table.links_named(self._names(targets)) if link.source not in own]
        for doc_id in own:
            links += table.links_from(doc_id)
        return self._of(links)

    def leaving(self, entries: Iterable[Entry]) -> LinkGraph:
        """Return a graph that outlasts the view, and has only the links from those files."""
        table = self._table()
        return self._of([link for entry in entries for link in table.links_from(entry.id)])

    def after(self, steps: Sequence[FileChange], heirs: Mapping[str, str] | None = None) -> Outcome:
        """Return what becomes of the links if those steps are taken. Close the view before asking the outcome.

        `heirs` maps a deleted note to the one that its links are to lead to.
        """
        paths = {path for step in steps for path in (step.source, step.target) if path}
        return Outcome(self.files, self.around(paths).links, self.settings.dialect, steps, heirs or {})

    def _of(self, links: list[StoredLink]) -> LinkGraph:
        table = CopiedLinks(links)
        return LinkGraph(self.files, lambda: table, self.settings, self._readable)

    def named(self, target: str) -> dict[str, str]:
        """Return the paths of the files that share the target's name, each with its folded form."""
        return self.files.resolver.named(target)

    def resolve(self, target: str, source: str, style: Style = "wiki") -> Entry | None:
        """Return the file that a link in the file `source` leads to."""
        return self.files.resolve(target, source, style)

    def links(self) -> list[StoredLink]:
        """Return every link, in no set order. One without a target names a part that its own note lacks."""
        return self._visible(self._table().links())

    def links_named(self, targets: Iterable[str]) -> list[StoredLink]:
        """Return the links that might mean one of those paths or names, wherever they lead, in no set order."""
        return self._visible(self._table().links_named(self._names(targets)))

    def _names(self, targets: Iterable[str]) -> set[str]:
        names = set()
        for target in targets:
            names |= names_leading_to(target)
            if entry := self.files.get(target):
                names.update(map(link_name, entry.link_names))
        return names

    def _visible(self, links: list[StoredLink]) -> list[StoredLink]:
        """A reader sees every link in a note's text, but a card only through the index, which must hide its path."""
        has = cache(self.files.has)
        return [link for link in links if has(link.source) and (link.style != "card" or self._readable(link.target))]

    def follow(self, links: Iterable[StoredLink]) -> list[tuple[StoredLink, Entry | None]]:
        """Pair each link with the file that it leads to."""
        from_anywhere = cache(self.files.resolve_anywhere)
        from_folder: dict[tuple[str, str, Style], Entry | None] = {}

        def end_of(link: StoredLink) -> Entry | None:
            source = self.files[link.source]
            if not link.target:
                return source
            key = (link.target, folder_of(source.path), link.style)
            if key not in from_folder:
                from_folder[key] = self.resolve(link.target, source.path, link.style)
            return from_folder[key]

        return [(link, from_anywhere(link.target) or end_of(link)) for link in links]

    def outgoing(self, entry: Entry) -> list[tuple[StoredLink, Entry | None]]:
        """Return a file's links in order, each with where it leads. A tag that has no page is no link."""
        links = self._visible(self._table().links_from(self.files[entry.id].id))
        followed = self.follow(sorted(links, key=by_place))
        return [(link, end) for link, end in followed if end or link.style not in OPTIONAL_STYLES]

    def cited(self, entry: Entry, most: int | None = None) -> Sequence[Entry]:
        """Return where a file links to, for ranking. Implied links do not count, nor any of more than `most`."""
        key = (self.files[entry.id].id, most)
        if key not in self._cited:
            self._cited[key] = self._read_cited(*key)
        return self._cited[key]

    def _read_cited(self, doc_id: int, most: int | None) -> list[Entry]:
        links = self._table().links_from(doc_id, -1 if most is None else most + 1, implied=False)
        if not links or (most is not None and len(links) > most):
            return []
        return [end for _, end in self.follow(sorted(self._visible(links), key=by_place)) if end]

    def backlinks(self, entry: Entry) -> list[tuple[StoredLink, Entry]]:
        """Return each link from another file to this one, with that file, in the order of path and line."""
        by_source: dict[int, list[StoredLink]] = {}
        for link, end in self.follow(self.links_named([entry.path])):
            if end is entry and link.source != entry.id:
                by_source.setdefault(link.source, []).append(link)
        sources = sorted((self.files[doc_id] for doc_id in by_source), key=by_path)
        return [(link, source) for source in sources for link in sorted(by_source[source.id], key=by_place)]

    def sources(self, entry: Entry) -> list[Entry]:
        """Return the other files that link to this one, in the order of their paths."""
        return sorted((self.files[doc_id] for doc_id in self._sources.get(entry.id, ())), key=by_path)

    def is_orphan(self, entry: Entry) -> bool:
        return entry.id not in self._sources

    @cached_property
    def _sources(self) -> dict[int, set[int]]:
        """For each file, this holds the other files that link to it. It costs a pass over every link."""
        sources: dict[int, set[int]] = {}
        for link, end in self.follow(self.links()):
            if end and end.id != link.source:
                sources.setdefault(end.id, set()).add(link.source)
        return sources

    def nearby(self, start: Entry, depth: int) -> list[tuple[Entry, int]]:
        """Return the notes and canvases within `depth` links in either direction, nearest first, with distances."""
        found: list[tuple[Entry, int]] = []
        seen = {start.id}
        frontier = [start]
        for distance in range(1, depth + 1):
            reached = {other.id: other for entry in frontier for other in self._neighbours(entry)}
            frontier = sorted((reached[doc_id] for doc_id in reached.keys() - seen), key=by_path)
            seen.update(reached)
            found += [(entry, distance) for entry in frontier]
        return found

    def _neighbours(self, entry: Entry) -> list[Entry]:
        ends = [*self.sources(entry), *(end for _, end in self.outgoing(entry) if end)]
        return [end for end in ends if end.format.has_links]


def by_place(link: StoredLink) -> tuple[int, int]:
    return link.line, link.start
