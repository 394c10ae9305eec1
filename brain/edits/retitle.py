"""Rewrite a file's links so that, after a heading is renamed, each leads to the heading that it did."""

from __future__ import annotations

import re
from collections.abc import Iterator

from brain.base.errors import BrainError, Code
from brain.edits.links import Linker
from indexer.links.resolver import Resolver
from indexer.notes.anchors import parts_named, spelling, spellings
from indexer.notes.dialect import Dialect
from indexer.notes.links import Link
from indexer.notes.names import fold
from indexer.notes.parse import Note, plain

_NUMBERED = re.compile(r"(.+)-([1-9]\d{0,3})")
_MARKUP = re.compile(r"</?[a-z][^<>]*>| \{#[^{}]*\}$| \^[\w-]+$")
_NOT_IN_LINKS = re.compile(r'[#|^:\\\[\]`"]|%%')


class Retitler:
    def __init__(
        self, before: Note, after: Note, resolver: Resolver, dialect: Dialect, *, only_broken: bool = False
    ) -> None:
        """The two versions have the same headings but for their texts.

        With `only_broken`, a link that still leads to its heading keeps its spelling.
        """
        self._only_broken = only_broken
        self._before, self._after, self._dialect = before, after, dialect
        self._resolver = resolver
        self._parts: dict[tuple[str, bool], str] = {}

    def rewrite(self, path: str, text: str) -> str:
        linker = Linker.read(path, text, self._dialect)
        pairs = [(link, self._part(link) if self._leads_here(link, path) else link.part) for link in linker.links]
        edits = [linker.with_part(link, part) for link, part in pairs if part != link.part]
        return linker.changed(edits, [(link.target, part) for link, part in pairs])

    def _leads_here(self, link: Link, source: str) -> bool:
        if not link.part or link.part.startswith("^"):
            return False
        if link.style == "card":
            return fold(link.target) == fold(self._before.path)
        return (self._resolver.resolve(link.target, source, link.style) if link.target else source) == self._before.path

    def _part(self, link: Link) -> str:
        in_address = link.style in ("markdown", "definition") or self._dialect.links_headings_by_slug
        if (key := (link.part, in_address)) not in self._parts:
            self._parts[key] = self._respelled(*key)
        return self._parts[key]

    def _respelled(self, part: str, in_address: bool) -> str:
        if (number := _meant(self._before, part)) is None:
            return part
        if self._only_broken and _meant(self._after, part) == number:
            return part
        old = self._before.headings[number].text
        is_slug = part == part.lower() and not re.search(r"[\s#]", part) and part != old
        as_slug = is_slug and (in_address or " " in old)
        candidates = self._slugs(part, number) if as_slug else self._paths(part, number)
        if (found := next((one for one in candidates if _meant(self._after, one) == number), None)) is None:
            message = "Links could not tell the renamed heading from another of that name. Choose a different text."
            raise BrainError(Code.CONFLICT, message, path=self._before.path)
        return found

    def _slugs(self, part: str, number: int) -> Iterator[str]:
        """As GitHub and site generators write them, numbered if they come again."""
        headings = self._after.headings
        if self._before.headings[number].text == headings[number].text:
            yield part
        slug = _slug(headings[number].text)
        earlier = sum(_slug(heading.text) == slug for heading in headings[:number])
        yield f"{slug}-{earlier}" if earlier else slug

    def _paths(self, part: str, number: int) -> Iterator[str]:
        """As Obsidian writes them, with as many parents in front as it takes."""
        steps, trail = part.split("#"), [number]
        headings = self._after.headings
        for above in reversed(range(number)):
            if headings[above].level < headings[trail[-1]].level:
                trail.append(above)
        for old, new in ((self._before.headings[one].text, headings[one].text) for one in trail):
            if old != new:
                steps = [_linkable(new) if spelling(step) in spellings(old) else step for step in steps]
        yield "#".join(steps)
        for count in range(1, len(trail) + 1):
            yield "#".join(_linkable(headings[one].text) for one in reversed(trail[:count]))


def _meant(note: Note, part: str) -> int | None:
    """The number of the heading that a link's part leads to: the first that fits."""
    spans, skipped = parts_named(note, part), 0
    if not spans and (numbered := _NUMBERED.fullmatch(part)):
        spans, skipped = parts_named(note, numbered[1]), int(numbered[2])
    starts = [start for start, _ in spans[skipped : skipped + 1]]
    return next((number for number, heading in enumerate(note.headings) if heading.start in starts), None)


def _linkable(heading: str) -> str:
    return " ".join(_NOT_IN_LINKS.sub(" ", _MARKUP.sub("", heading)).split())


def _slug(heading: str) -> str:
    return re.sub(r"[^\w -]", "", plain(_MARKUP.sub("", heading)).lower()).replace(" ", "-")
