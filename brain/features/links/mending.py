"""A broken link as its note spells it, and a suggestion that works when it is put in that text's place."""

from __future__ import annotations

from bisect import bisect_left
from functools import cached_property
from typing import NamedTuple

from brain.base.errors import BrainError
from brain.base.replies.links import Fix
from brain.edits.links import Linker
from brain.edits.new_links import fitted_link
from brain.edits.relink import relative
from brain.edits.retitle import is_slug, linkable, slug_of
from brain.features.links.fixes import Fixer
from indexer.links.broken import BrokenLink
from indexer.links.graph import LinkGraph
from indexer.links.outcome import Documents, stored_anchors
from indexer.links.suggestions import Suggester, likeliest_heading, may_be_another_name
from indexer.notes.dialect import Dialect
from indexer.notes.lines import Span
from indexer.notes.links import Link
from indexer.notes.names import fold, is_note, name_of, without_suffix
from indexer.notes.parse import Note, parse
from indexer.records import Entry, StoredLink

_MOST_CHARS = 1000
_NEAR_LINKS = 100


class Mend(NamedTuple):
    target: str
    """The link's target with its heading or block, as written."""
    suggestion: str | None = None
    fix: Fix | None = None


class _ReadNote:
    """A note's text, which is parsed only if that is needed."""

    def __init__(self, path: str, text: str, dialect: Dialect) -> None:
        self.path = path
        self._text = text
        self._dialect = dialect

    @cached_property
    def linker(self) -> Linker:
        return Linker.read(self.path, self._text, self._dialect)

    @cached_property
    def by_start(self) -> dict[int, Link]:
        return {link.span[0]: link for link in self.linker.links}

    def spells(self, stored: StoredLink, address: str) -> bool:
        """Whether a Markdown link surely has that address as it is, with nothing encoded."""
        return stored.style == "markdown" and self._text.startswith(
            f"]({address})", self._text.find("](", stored.start)
        )

    @cached_property
    def _fixer(self) -> Fixer:
        return Fixer(self.path, self._text)

    @cached_property
    def _note(self) -> Note:
        return parse(self.path, self._text, self._dialect)

    def fix(self, link: Link, suggestion: str | None, *, keeps_words: bool = False) -> Fix | None:
        """With `keeps_words`, a wikilink that has no label gets its old target as one, and reads as before."""
        if not suggestion:
            return None
        links = self.linker.links
        at = bisect_left(links, link.target_span, key=lambda other: other.target_span)
        near = links[max(at - _NEAR_LINKS, 0) : at + _NEAR_LINKS]
        quoted = self._quoted(link)
        mended = self.linker.excerpt(quoted, [(self.linker.address_span(link), suggestion)])
        dialect = self.linker.dialect
        if keeps_words and link.style == "wiki" and not (link.label or link.embed or dialect.links_by_title):
            labelled = dialect.wikilink(suggestion, self.linker.text[slice(*link.target_span)])
            mended = fitted_link(self._note, link.span[0], labelled)
        return self._fixer.fix((quoted, mended), list(map(self._quoted, near)))

    def _quoted(self, link: Link) -> Span:
        """Return what a fix quotes of a link. A Markdown link's label may hold another link, or a line end."""
        if link.style == "markdown":
            return max(link.target_span[0] - len("]("), link.span[0]), link.span[1]
        return link.span


class Mender:
    """It keeps what it has worked out, so that readers of one view can share it."""

    def __init__(self, graph: LinkGraph) -> None:
        self._graph = graph
        self._dialect = graph.settings.dialect
        self._suggester = Suggester(graph.files)
        self._mends: dict[StoredLink, Mend] = {}
        self._last_read: _ReadNote | None = None

    def mend(self, broken: BrokenLink, documents: Documents) -> Mend:
        """Ask for the links of one note in a row, so that it is parsed once."""
        if broken.link not in self._mends:
            mend = self._mend(broken, documents)
            fits = len(mend.target) <= _MOST_CHARS and len(mend.suggestion or "") <= _MOST_CHARS
            self._mends[broken.link] = mend if fits else Mend(mend.target[:_MOST_CHARS])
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
        read = self._read(source, documents)
        if read is None or (not (file or heading) and read.spells(stored, decoded)):
            return Mend(decoded)
        if (link := read.by_start.get(stored.start)) is None:
            return Mend(decoded)
        linker = read.linker
        try:
            written = linker.text[slice(*linker.address_span(link))]
            if file:
                target = self._target_for(file, link, source)
                suggestion = self._respelled(linker, link, target, link.part)
                is_alias = fold(link.target) in map(fold, (file.title, *file.aliases))
                is_sure = is_alias or not may_be_another_name(link.target, file)
                if not (suggestion and is_sure and _has_part(file, link.part, documents)):
                    return Mend(written, suggestion)
                shorter = self._as_people_write(target, link, file, source)
                address = suggestion if shorter == target else self._respelled(linker, link, shorter, link.part)
                return Mend(written, suggestion, read.fix(link, address, keeps_words=is_alias))
            if heading:
                part = slug_of(heading) if is_slug(link, heading, self._dialect) else linkable(heading)
                suggestion = self._respelled(linker, link, link.target, part) if part else None
                return Mend(written, suggestion, read.fix(link, suggestion))
        except BrainError:
            return Mend(decoded)
        return Mend(written)

    def _read(self, source: Entry, documents: Documents) -> _ReadNote | None:
        """Return a link's note, unless it has been saved again meanwhile."""
        read = self._last_read
        if read is None or read.path != source.path:
            texts = [document.text for entry, document in documents([source.path]) if entry.revision == source.revision]
            if not texts:
                return None
            read = self._last_read = _ReadNote(source.path, texts[0], self._dialect)
        return read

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

    def _as_people_write(self, target: str, link: Link, file: Entry, source: Entry) -> str:
        """A wikilink has no suffix, and no folder unless it had one or needs one."""
        if link.style != "wiki" or target != file.path:
            return target
        is_bare = "/" not in link.target and len(self._graph.named(target)) == 1
        shorter = without_suffix(target.rpartition("/")[2] if is_bare else target)
        return shorter if self._graph.resolve(shorter, source.path) is file else target

    def _respelled(self, linker: Linker, link: Link, target: str, part: str) -> str | None:
        """Write a link's address with another target or part. Return None if the link would not then have them."""
        edits = [linker.with_target(link, target) if target != link.target else linker.with_part(link, part)]
        reread = Linker.read(linker.path, linker.excerpt(link.span, edits), self._dialect).links
        works = [(each.target, each.part) for each in reread] == [(target, part)]
        return linker.excerpt(linker.address_span(link), edits) if works else None


def _has_part(file: Entry, part: str, documents: Documents) -> bool:
    """A link to a heading that the right file lacks would stay broken."""
    return not part or not any(anchors.lacks(part) for _, anchors in stored_anchors([file.path], documents))


def _address(target: str, part: str) -> str:
    return f"{target}#{part}" if part else target
