"""A broken link as its note spells it, and a suggestion that works when it is put in that text's place."""

from __future__ import annotations

from typing import NamedTuple

from brain.base.errors import BrainError
from brain.edits.links import Linker
from brain.edits.relink import relative
from brain.edits.retitle import is_slug, linkable, slug_of
from indexer.links.broken import BrokenLink
from indexer.links.graph import LinkGraph
from indexer.links.outcome import Documents
from indexer.links.suggestions import Suggester, likeliest_heading
from indexer.notes.links import Link
from indexer.notes.names import is_note, name_of, without_suffix
from indexer.records import Entry, StoredLink

_MOST_CHARS = 1000


class Mend(NamedTuple):
    target: str
    """The link's target with its heading or block, as written."""
    suggestion: str | None = None


class Mender:
    """It keeps what it has worked out, so that readers of one view can share it."""

    def __init__(self, graph: LinkGraph) -> None:
        self._graph = graph
        self._dialect = graph.settings.dialect
        self._suggester = Suggester(graph.files)
        self._mends: dict[StoredLink, Mend] = {}
        self._last_read: tuple[Linker, dict[int, Link]] | None = None

    def mend(self, broken: BrokenLink, documents: Documents) -> Mend:
        """Ask for the links of one note in a row, so that it is parsed once."""
        if broken.link not in self._mends:
            target, suggestion = self._mend(broken, documents)
            fits = len(target) <= _MOST_CHARS and len(suggestion or "") <= _MOST_CHARS
            self._mends[broken.link] = Mend(target[:_MOST_CHARS], suggestion if fits else None)
        return self._mends[broken.link]

    def _mend(self, broken: BrokenLink, documents: Documents) -> Mend:
        stored = broken.link
        source = broken.source
        decoded = _address(stored.target, stored.part)
        file = self._suggester.likeliest(stored, source) if broken.reason == "note" else None
        heading = likeliest_heading(stored.part, broken.headings) if broken.reason == "heading" else None
        if not source.is_note:
            if not (file or heading):
                return Mend(decoded, None)
            target = file.path if file else stored.target
            return Mend(decoded, _address(target, heading or stored.part))
        if not (file or heading) and stored.style in ("wiki", "block"):
            return Mend(decoded)  # Such a link is not encoded, so its note need not be parsed.
        found = self._find(source, stored, documents)
        if found is None:
            return Mend(decoded)
        linker, link = found
        try:
            written = linker.text[slice(*linker.address_span(link))]
            if file:
                return Mend(written, self._respelled(linker, link, self._target_for(file, link, source), link.part))
            if heading:
                part = slug_of(heading) if is_slug(link, heading, self._dialect) else linkable(heading)
                return Mend(written, self._respelled(linker, link, link.target, part) if part else None)
        except BrainError:
            return Mend(decoded)
        return Mend(written)

    def _find(self, source: Entry, stored: StoredLink, documents: Documents) -> tuple[Linker, Link] | None:
        """Find a stored link in its note's text, unless the note has been saved again meanwhile."""
        read = self._last_read
        if read is None or read[0].path != source.path:
            texts = [document.text for entry, document in documents([source.path]) if entry.revision == source.revision]
            if not texts:
                return None
            linker = Linker.read(source.path, texts[0], self._dialect)
            read = self._last_read = linker, {link.span[0]: link for link in linker.links}
        linker, by_start = read
        return (linker, by_start[stored.start]) if stored.start in by_start else None

    def _target_for(self, file: Entry, link: Link, source: Entry) -> str:
        """Name a file in the way that the vault's app follows in a link of this style."""
        if link.style != "wiki":
            path = file.path if is_note(link.target) else without_suffix(file.path)
            return f"/{path}" if link.target.startswith("/") else relative(path, source.path, dotted=False)
        if file.is_note and self._dialect.links_by_title:
            name = file.title
        elif file.is_note and self._dialect.page_level:
            name = name_of(file.path)
        else:
            return file.path
        return name if self._graph.resolve(name, source.path) is file else file.path

    def _respelled(self, linker: Linker, link: Link, target: str, part: str) -> str | None:
        """Write a link's address with another target or part. Return None if the link would not then have them."""
        edits = [linker.with_target(link, target) if target != link.target else linker.with_part(link, part)]
        reread = Linker.read(linker.path, linker.excerpt(link.span, edits), self._dialect).links
        works = [(each.target, each.part) for each in reread] == [(target, part)]
        return linker.excerpt(linker.address_span(link), edits) if works else None


def _address(target: str, part: str) -> str:
    return f"{target}#{part}" if part else target
