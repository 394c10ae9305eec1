"""What becomes of the links if a plan is carried out."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple, Protocol

from indexer.attachments.mentioned import mentioned_attachments
from indexer.formats.table import CANVAS, format_of
from indexer.links.files import Files
from indexer.links.resolver import Resolver
from indexer.notes.anchors import Anchors
from indexer.notes.canvas import canvas_links
from indexer.notes.decode import decode
from indexer.notes.dialect import Dialect
from indexer.notes.links import OPTIONAL_STYLES, Link, Style
from indexer.notes.names import is_note
from indexer.notes.parse import parse
from indexer.notes.reuse import reusable
from indexer.records import Document, Entry, StoredLink, link_names_of

Documents = Callable[[list[str]], Iterable[tuple[Entry, Document]]]
"""Fetches the files at those paths from the index, as `Lease.documents` does."""


class FileChange(Protocol):
    """One step of a plan. A new file has no `source`, and a deleted one no `target`."""

    @property
    def source(self) -> str | None: ...
    @property
    def target(self) -> str | None: ...
    @property
    def before(self) -> bytes: ...
    @property
    def after(self) -> bytes: ...
    @property
    def carried(self) -> bool:
        """The file only moves, and `before` and `after` are not its content."""


class Casualty(NamedTuple):
    """A file with a link that the plan takes from where it led."""

    source: str
    """The file's path after the plan."""
    meant: str
    """The path, before the plan, that the link led to."""


class NewLink(NamedTuple):
    """A link that leads where its file had none before. Its paths are those after the plan."""

    source: str
    target: str
    end: str | None
    is_written: bool
    """Whether the plan writes it. If not, it stands as it was, and files that come or go redirect it."""


class _Address(NamedTuple):
    """All of a link that decides where it leads."""

    target: str
    part: str
    style: Style


_Ends = dict[_Address, str | None]
"""Maps each link to the path that it leads to."""


class _Source(NamedTuple):
    """A file that holds links, before and after the plan."""

    old_path: str
    new_path: str
    old_links: Counter[_Address]
    new_links: Counter[_Address]


class _Content(NamedTuple):
    """What one version of a file means to the graph."""

    links: Counter[_Address]
    link_names: tuple[str, ...] = ()
    anchors: Anchors | None = None


class Outcome:
    """`LinkGraph.after` makes it. It holds copies, and does its work when it is first asked."""

    def __init__(
        self,
        files: Files,
        links: Callable[[], list[StoredLink]],
        dialect: Dialect,
        steps: Sequence[FileChange],
        heirs: Mapping[str, str],
    ) -> None:
        """`links` gives at least those from and to the files that the steps touch."""
        self._files = files
        self._links = links
        self._dialect = dialect
        self._heirs = heirs
        self._step_from = {step.source: step for step in steps if step.source}
        self._step_to = {step.target: step for step in steps if step.target}
        self._contents: dict[tuple[str, bytes], _Content] = {}

    def broken(self, documents: Documents) -> list[Casualty]:
        """Return the links that work now, and afterwards lead nowhere, elsewhere or to a missing heading or block.

        A link that an edit removes, or turns to another file that exists, is not broken.
        """
        found = set()
        parts: dict[str, list[tuple[str, Casualty]]] = defaultdict(list)
        for casualty, end, part in chain.from_iterable(map(self._suspects, self._sources())):
            if end is None:
                found.add(casualty)
            elif part:
                parts[end].append((part, casualty))
        for path, anchors in self._anchors_after(list(parts), documents):
            found.update(casualty for part, casualty in parts[path] if anchors.lacks(part))
        return sorted(found)

    def lost(self) -> list[Casualty]:
        """Return each file that afterwards has fewer links to some file, whether they were broken or rewritten."""
        found: list[Casualty] = []
        for source in self._sources():
            old_ends = _ends(source.old_links, self._files.resolver, source.old_path)
            new_ends = _ends(source.new_links, self.resolver, source.new_path)
            found += [Casualty(source.new_path, meant) for meant in self._lost(source, old_ends, new_ends)]
        return sorted(found)

    def gained(self) -> Iterator[NewLink]:
        """Yield the links that the plan writes or redirects. One that only follows its file is not among them."""
        created = [
            _Source(path, path, Counter(), self._content(path, step.after).links)
            for path, step in self._step_to.items()
            if not step.source
        ]
        for source in (*self._sources(), *created):
            old_ends = _ends(source.old_links, self._files.resolver, source.old_path)
            kept = {self._goal(end) for end in old_ends.values() if end}
            for link, end in _ends(source.new_links, self.resolver, source.new_path).items():
                is_new = end not in kept if end else link not in old_ends
                if is_new:
                    yield NewLink(source.new_path, link.target, end, is_written=link not in old_ends)

    def dropped(self) -> Iterator[Casualty]:
        """Yield each pair of files, by their old paths, of which the first links to the second only before the plan."""
        deleted = [
            _Source(path, path, self._content(path, step.before).links, Counter())
            for path, step in self._step_from.items()
            if not step.target
        ]
        for source in (*self._sources(), *deleted):
            old_ends = _ends(source.old_links, self._files.resolver, source.old_path)
            kept = set(_ends(source.new_links, self.resolver, source.new_path).values())
            for end in set(old_ends.values()):
                if end and self._goal(end) not in kept:
                    yield Casualty(source.old_path, end)

    @cached_property
    def resolver(self) -> Resolver:
        """This resolves links among the files as they will be."""
        resolver = self._files.resolver.copy()
        for path in self._step_from:
            entry = self._files.get(path)
            resolver.remove(path, entry.link_names if entry else ())
        for path, step in self._step_to.items():
            resolver.add(path, self._link_names_after(path, step))
        return resolver

    def _link_names_after(self, path: str, step: FileChange) -> tuple[str, ...]:
        if self._dialect.links_by_title and not step.carried:
            return self._content(path, step.after).link_names
        entry = self._files.get(step.source) if step.source else None
        return entry.link_names if entry else ()

    def _goal(self, path: str) -> str | None:
        """Return where the links to a file ought to lead afterwards. They cannot follow one that is deleted."""
        step = self._step_from.get(path)
        return (step.target or self._heirs.get(path)) if step else path

    def _sources(self) -> Iterator[_Source]:
        """Yield each file that stays, and whose links the plan may affect."""
        stored: dict[str, Counter[_Address]] = defaultdict(Counter)
        rows = Counter((link.source, link.target, link.part, link.style) for link in self._links())
        for (doc_id, target, part, style), count in rows.items():
            stored[self._files[doc_id].path][_Address(target, part, style)] = count
        for path in stored.keys() - self._step_from.keys():
            yield _Source(path, path, stored[path], stored[path])
        for path, step in self._step_from.items():
            if step.target and _is_edit(step):
                old_links = self._content(path, step.before).links
                yield _Source(path, step.target, old_links, self._content(step.target, step.after).links)
            elif step.target:
                yield _Source(path, step.target, stored[path], stored[path])

    def _suspects(self, source: _Source) -> Iterator[tuple[Casualty, str | None, str]]:
        """Yield each link that may break, with the right file if it will lead there, and the part that it needs."""
        old_ends = _ends(source.old_links, self._files.resolver, source.old_path)
        new_ends = _ends(source.new_links, self.resolver, source.new_path)
        # A relinked file may spell one link as it spelled another before, so a new end alone proves nothing.
        lost = self._lost(source, old_ends, new_ends)
        followed = {(self._goal(end), link.part): end for link, end in old_ends.items() if end}
        removed = [end for link, end in old_ends.items() if end and source.new_links[link] < source.old_links[link]]
        for link, end in new_ends.items():
            if end and link.style == "block":
                continue  # It works in whichever page the block stands.
            # If it leads where it should, as it is or rewritten, only its heading or block can go missing.
            former = followed.get((end, link.part)) if end else None
            if former and link.part and self._may_lose(former, link.part):
                yield Casualty(source.new_path, former), end, link.part
            if meant := old_ends.get(link):
                if meant in lost and (end is None or end != self._goal(meant)):
                    yield Casualty(source.new_path, meant), None, ""
            elif source.new_links[link] <= source.old_links[link] or link.style in OPTIONAL_STYLES:
                continue  # It was dead before, or needs no page.
            elif end is None and lost:
                # The edit has put this link in place of one that worked.
                yield Casualty(source.new_path, min(lost)), None, ""
            elif end and removed and not former:
                yield Casualty(source.new_path, removed[0]), end, link.part

    def _lost(self, source: _Source, old_ends: _Ends, new_ends: _Ends) -> set[str]:
        """Return the files, by their old paths, to which the source will have fewer links."""
        shortage = Counter[str | None]()
        for link, end in old_ends.items():
            if end:
                shortage[self._goal(end)] += source.old_links[link]
        for link, end in new_ends.items():
            if end:
                shortage[end] -= source.new_links[link]
        return {end for end in old_ends.values() if end and shortage[self._goal(end)] > 0}

    def _may_lose(self, path: str, part: str) -> bool:
        """Tell whether a file has that heading or block now, and will be edited or replaced by its heir."""
        step = self._step_from.get(path)
        if step is None or not (_is_edit(step) or path in self._heirs):
            return False
        anchors = self._content(path, step.before).anchors
        return anchors is not None and not anchors.lacks(part)

    def _anchors_after(self, paths: list[str], documents: Documents) -> Iterator[tuple[str, Anchors]]:
        untouched = [path for path in paths if path not in self._step_to]
        yield from stored_anchors(untouched, documents)
        for path in paths:
            step = self._step_to.get(path)
            if step and not step.carried and (anchors := self._content(path, step.after).anchors):
                yield path, anchors

    def _content(self, path: str, data: bytes) -> _Content:
        if (path, data) not in self._contents:
            self._contents[path, data] = _read(path, data, self._dialect)
        return self._contents[path, data]


def stored_anchors(paths: list[str], documents: Documents) -> Iterator[tuple[str, Anchors]]:
    """Yield the anchors of each note, except of one whose text could not be read."""
    for entry, document in documents(paths):
        if entry.is_note and (document.text or not entry.problem):
            yield entry.path, Anchors(document.text, (text for _, _, text in document.headings), document.layout)


def _is_edit(step: FileChange) -> bool:
    return bool(step.target) and not step.carried and step.before != step.after


def with_effect(steps: Sequence[FileChange], dialect: Dialect) -> Sequence[FileChange]:
    """Leave out the edits that change no link and nothing that a link may name. Call it with no view open.

    Where files come or go, every step counts, as the same link may then lead elsewhere.
    """
    if any(step.source != step.target or step.carried for step in steps):
        return steps

    def has_effect(step: FileChange) -> bool:
        path = step.target or ""
        return _read(path, step.before, dialect) != _read(path, step.after, dialect)

    return list(filter(has_effect, steps))


@reusable
def _read(path: str, data: bytes, dialect: Dialect) -> _Content:
    text = decode(data)[0]
    if not is_note(path):
        cards = canvas_links(text) if format_of(path) is CANVAS else []
        return _Content(_addresses(cards))
    note = parse(path, text, dialect)
    links = _addresses([*note.links, *note.own_links, *note.implied_links, *mentioned_attachments(note)])
    return _Content(links, link_names_of(note, dialect), Anchors.of(note))


def _addresses(links: list[Link]) -> Counter[_Address]:
    return Counter(_Address(link.target, link.part, link.style) for link in links)


def _ends(links: Iterable[_Address], resolver: Resolver, source: str) -> _Ends:
    return {link: resolver.resolve(link.target, source, link.style) if link.target else source for link in links}
