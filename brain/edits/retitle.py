"""Rewrite a file's links so that, after a heading is renamed, each leads to the heading that it did."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from brain.base.errors import BrainError, Code
from brain.edits.links import Linker
from brain.edits.text import Edit
from indexer.links.resolver import Resolver
from indexer.notes.dialect import Dialect
from indexer.notes.links import Link
from indexer.notes.names import fold
from indexer.notes.parse import Note, plain
from indexer.notes.sections import Sections, spelling, spellings

_NUMBERED_SLUG = re.compile(r"(.+)-([1-9]\d{0,3})")
_MARKUP = re.compile(r"</?[a-z][^<>]*>| \^[\w-]+$")
_NOT_IN_LINKS = re.compile(r'[#|^:\\\[\]`"]|%%')


class Retitler:
    def __init__(
        self, before: Note, after: Note, resolver: Resolver, dialect: Dialect, *, only_broken: bool = False
    ) -> None:
        """The two versions of the note have the same headings but for their texts.

        With `only_broken`, a link that still leads to its heading keeps its spelling.
        """
        self._path = before.path
        self._before = Sections(before)
        self._after = Sections(after)
        self._resolver = resolver
        self._dialect = dialect
        self._only_broken = only_broken

    def rewrite(self, path: str, text: str) -> str:
        """Return the text that the file at `path` must have after the rename."""
        linker = Linker.read(path, text, self._dialect)
        parts = [(link, self._new_part(link, path)) for link in linker.links]
        edits = [linker.with_part(link, part) for link, part in parts if part != link.part]
        edits += self._range_ends(linker)
        return linker.changed(edits, [(link.target, part) for link, part in parts])

    def _range_ends(self, linker: Linker) -> Iterator[Edit]:
        """An embed may run up to a second heading, which must follow as the first does."""
        pattern = self._dialect.wikilink_range_end
        for link in linker.links:
            if (
                pattern
                and link.style == "wiki"
                and (end := pattern.search(linker.text, link.target_span[1], link.span[1]))
            ):
                part = self._new_part(replace(link, part=end[1]), linker.path)
                if part != end[1]:
                    yield end.span(1), part

    def _names_a_heading_here(self, link: Link, source: str) -> bool:
        if not link.part or link.part.startswith("^"):
            return False
        if link.style == "card":
            return fold(link.target) == fold(self._path)
        end = self._resolver.resolve(link.target, source, link.style) if link.target else source
        return end == self._path

    def _new_part(self, link: Link, source: str) -> str:
        position = _meant(self._before, link.part) if self._names_a_heading_here(link, source) else None
        if position is None or (self._only_broken and _meant(self._after, link.part) == position):
            return link.part
        if self._before.anchored(link.part) == [position] and (anchor := self._after.headings[position].anchor):
            return anchor
        if is_slug(link, self._before.headings[position].text, self._dialect):
            candidates = self._as_slugs(link.part, position)
        else:
            candidates = self._as_paths(link.part, position)
        for candidate in candidates:
            if _meant(self._after, candidate) == position:
                return candidate
        message = "Links could not tell the renamed heading from another of that name. Choose a different text."
        raise BrainError(Code.CONFLICT, message, path=self._path)

    def _as_slugs(self, part: str, position: int) -> Iterator[str]:
        if self._before.headings[position].text == self._after.headings[position].text:
            yield part
        yield self._new_slugs[position]

    @cached_property
    def _new_slugs(self) -> list[str]:
        """GitHub and site generators number a slug that comes again."""
        slugs = []
        seen = Counter[str]()
        for heading in self._after.headings:
            slug = heading.anchor or slug_of(heading.text)
            slugs.append(f"{slug}-{seen[slug]}" if seen[slug] else slug)
            seen[slug] += 1
        return slugs

    def _as_paths(self, part: str, position: int) -> Iterator[str]:
        """Yield the link's own spelling with the new text, then the heading with ever more parents in front."""
        trail = [position, *self._after.parents(position)]
        steps = part.split("#")
        for each in trail:
            old = self._before.headings[each].text
            new = self._after.headings[each].text
            if old != new:
                steps = [linkable(new) if spelling(step) in spellings(old) else step for step in steps]
        yield "#".join(steps)
        for count in range(1, len(trail) + 1):
            yield "#".join(linkable(self._after.headings[each].text) for each in reversed(trail[:count]))


def _meant(sections: Sections, part: str) -> int | None:
    """Return the position of the heading that a link's part leads to: the first that fits, or the one it numbers."""
    if positions := sections.find(part):
        return positions[0]
    if numbered := _NUMBERED_SLUG.fullmatch(part):
        positions = sections.find(numbered[1])
        skipped = int(numbered[2])
        return positions[skipped] if skipped < len(positions) else None
    return None


def is_slug(link: Link, heading: str, dialect: Dialect) -> bool:
    """Tell whether a link spells a heading as a web address does, such as `open-risks`."""
    part = link.part
    if part != part.lower() or re.search(r"[\s#]", part) or part == heading:
        return False
    return link.style in ("markdown", "definition") or dialect.links_headings_by_slug or " " in heading


def linkable(heading: str) -> str:
    """Return a heading's text without the signs that Obsidian leaves out of a link."""
    return " ".join(_NOT_IN_LINKS.sub(" ", _MARKUP.sub("", heading)).split())


def slug_of(heading: str) -> str:
    return re.sub(r"[^\w -]", "", plain(_MARKUP.sub("", heading)).lower()).replace(" ", "-")
