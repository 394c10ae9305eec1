"""Finding a note's sections by their headings, at a cost that does not grow with the number of headings."""

from __future__ import annotations

import re
from collections import defaultdict
from functools import lru_cache

from indexer.notes.lines import Span
from indexer.notes.names import fold
from indexer.notes.parse import Note, plain

_HTML_TAG = re.compile(r"</?[a-z][^<>]*>")
_NOT_A_LETTER = re.compile(r"[\W_]+")
_STEP_SEPARATOR = re.compile(r"#| > ")
_BRACES_AT_THE_END = re.compile(r"(?<=\S) ?\\?\{[^{}]*+\}\Z")
_LEVEL_MARKER = re.compile(r"\s*(#+)\s")


def spelling(heading: str) -> str:
    """Return what a heading and the links to it have in common. Obsidian drops some signs from a link, a slug all."""
    return _NOT_A_LETTER.sub("", fold(heading))


@lru_cache(maxsize=1024)
def spellings(heading: str) -> frozenset[str]:
    """Return a heading's spellings with and without its markup."""
    return frozenset(map(spelling, {heading, plain(heading), plain(_HTML_TAG.sub("", heading))}))


def without_braces(part: str) -> str:
    """Obsidian takes a heading's attributes for its text, so its links have them too, but for their signs."""
    return _BRACES_AT_THE_END.sub("", part)


class Sections:
    """An index of one note's headings. A heading is known by its position in `Note.headings`."""

    def __init__(self, note: Note) -> None:
        self.headings = note.headings
        self._ends = [len(note.text)] * len(note.headings)
        self._parents: list[tuple[int, ...]] = []
        self._by_name: dict[str, list[int]] = defaultdict(list)
        self._by_parent_and_name: dict[tuple[str, str], list[int]] = defaultdict(list)
        self._texts_by_spelling: dict[str, dict[str, None]] = defaultdict(dict)
        self._by_anchor = {heading.anchor: [at] for at, heading in enumerate(note.headings) if heading.anchor}
        self._found: dict[str, list[int]] = {}
        trail: list[int] = []
        for position, heading in enumerate(note.headings):
            while trail and self.headings[trail[-1]].level >= heading.level:
                self._ends[trail.pop()] = heading.start
            self._parents.append(tuple(reversed(trail)))
            trail.append(position)
            self._index(position, heading.text)

    def _index(self, position: int, text: str) -> None:
        for name in {fold(text), fold(plain(text))}:
            self._by_name[name].append(position)
            for parent in self._parent_names(position):
                self._by_parent_and_name[parent, name].append(position)
        for spelled in spellings(text):
            self._texts_by_spelling[spelled][text] = None

    def parents(self, position: int) -> tuple[int, ...]:
        """Return the headings above one, the nearest first."""
        return self._parents[position]

    def _parent_names(self, position: int) -> set[str]:
        return {fold(self.headings[parent].text) for parent in self._parents[position]}

    def span(self, position: int) -> Span:
        """Return where a section lies, with its subsections."""
        return self.headings[position].start, self._ends[position]

    def find(self, name: str) -> list[int]:
        """Return the headings that a name means, in order. It may be spelled as in a link, such as `open-risks`.

        `Parent#Name` or `## Name` picks among headings with the same text.
        """
        if name not in self._found:
            self._found[name] = self._named(name) or self.anchored(name) or self._spelled(name)
        if not self._found[name] and without_braces(name) != name:
            self._found[name] = self._named(without_braces(name)) or self._spelled(without_braces(name))
        return self._found[name]

    def anchored(self, name: str) -> list[int]:
        """Return the heading that has been given this id, if one has."""
        return self._by_anchor.get(name.strip().removeprefix("#"), [])

    def _named(self, name: str) -> list[int]:
        found = set(self._by_name.get(fold(name.strip().lstrip("#").strip()), ()))
        steps = [fold(step.strip()) for step in _STEP_SEPARATOR.split(name) if step.strip()]
        if len(steps) > 1:
            *parents, last = steps
            candidates = min((self._by_parent_and_name.get((parent, last), []) for parent in parents), key=len)
            found.update(position for position in candidates if self._parent_names(position).issuperset(parents))
        marker = _LEVEL_MARKER.match(name)
        at_level = [position for position in found if marker and self.headings[position].level == len(marker[1])]
        return sorted(at_level or found)

    def _spelled(self, name: str) -> list[int]:
        steps = [self._texts_by_spelling.get(step, {}) for step in map(spelling, name.split("#")) if step]
        if not (steps and all(steps)):
            return []
        parents = [next(iter(texts)) for texts in steps[:-1]]
        return sorted({position for text in steps[-1] for position in self._named("#".join([*parents, text]))})
