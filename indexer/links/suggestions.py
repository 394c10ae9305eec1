"""What a broken link may have meant. No suggestion is better than a wrong one, which an agent would apply."""

from __future__ import annotations

import re
from collections import defaultdict
from functools import cached_property

from rapidfuzz import process
from rapidfuzz.distance import OSA

from indexer.formats.table import format_of
from indexer.links.files import Files
from indexer.notes.names import fold, name_of
from indexer.records import Entry, StoredLink

_LEAST_CHARS = {0: 0, 1: 5, 2: 12}
"""For each edit distance, how long the words that differ must be for it to be a typo and not another word."""
_MOST_EDITS = max(_LEAST_CHARS)
_SHORTEST_START = 5
_LONGEST_FIRST_NAME = 7
_WORD = re.compile(r"[^\W_]+")
_NUMBER = re.compile(r"\d+")
_LEADING_ZEROS = re.compile(r"(?<!\d)0+(?=\d)")


class Suggester:
    def __init__(self, files: Files) -> None:
        self._files = files

    @cached_property
    def _by_name(self) -> dict[str, list[Entry]]:
        by_name = defaultdict(list)
        for entry in self._files.entries:
            by_name[fold(name_of(entry.path))].append(entry)
        return dict(by_name)

    @cached_property
    def _by_title(self) -> dict[str, list[Entry]]:
        by_title = defaultdict(list)
        for entry in self._files.entries:
            for title in set(map(fold, (entry.title, *entry.aliases))):
                by_title[title].append(entry)
        return dict(by_title)

    @cached_property
    def _by_shape(self) -> dict[tuple[object, ...], dict[str, str]]:
        """Each name with its plain form, by the length and the numbers of that."""
        by_shape: dict[tuple[object, ...], dict[str, str]] = defaultdict(dict)
        for name in self._by_name:
            plain = _plain(name)
            by_shape[len(plain), *_digits(plain)][name] = plain
        return dict(by_shape)

    def _names_near(self, name: str) -> list[str]:
        """Return the names that `name` may be a typo of, the nearest first."""
        plain = _plain(name)
        lengths = range(len(plain) - _MOST_EDITS, len(plain) + _MOST_EDITS + 1)
        groups = (self._by_shape.get((length, *_digits(plain)), {}) for length in lengths)
        return [other for _, other in sorted(typo for group in groups for typo in _typos_away(name, group))]

    def likeliest(self, link: StoredLink, source: Entry) -> Entry | None:
        """Return the one other file that has the link's target as its name or alias, or whose name is a typo away."""
        target = link.target.rstrip("/")
        name = fold(source.dialect.linked_name(target) if link.style == "wiki" else name_of(target))

        def fitting(entries: list[Entry]) -> list[Entry]:
            return [entry for entry in entries if entry.id != source.id and _is_of_kind(entry, target)]

        found = fitting(self._by_name.get(name, [])) or fitting(self._by_title.get(fold(target), []))
        if not found:
            close = (fitting(self._by_name[other]) for other in self._names_near(name))
            found = next(filter(None, close), [])
        return found[0] if len(found) == 1 else None


def likeliest_heading(part: str, headings: list[str]) -> str | None:
    """Return the heading that is a typo away from a link's part, or the only one that starts with it."""
    typed = _without_signs(part)
    by_heading = {heading: _without_signs(heading) for heading in headings}
    if close := _typos_away(typed, by_heading):
        return close[0][1]
    longer = [heading for heading, words in by_heading.items() if words.startswith(typed)]
    fits = len(longer) == 1 and len(typed) >= _SHORTEST_START and _digits(typed) == _digits(by_heading[longer[0]])
    return longer[0] if fits else None


def may_be_another_name(target: str, file: Entry) -> bool:
    """Whether a link differs from a file's name at a word's edge, as Maria does from Mario, or Julia from Julian.

    People link to notes that they have yet to write, so such a file is worth a suggestion, but is no sure mend.
    """
    ours, theirs = (_plain(fold(name_of(path))).split() for path in (target, file.path))
    differing = [sorted(pair, key=len) for pair in zip(ours, theirs, strict=False) if pair[0] != pair[1]]
    if len(ours) != len(theirs) or len(differing) != 1:
        return False
    shorter, longer = differing[0]
    if len(shorter) == len(longer):
        return shorter[1:] == longer[1:] or shorter[:-1] == longer[:-1]
    is_plural_or_doubled = longer[-1] in ("s", shorter[-1])
    return longer[:-1] == shorter and len(longer) <= _LONGEST_FIRST_NAME and not is_plural_or_doubled


def _is_of_kind(entry: Entry, target: str) -> bool:
    """A missing picture is no note, and a missing note is no picture."""
    if entry.is_note:
        return format_of(target).kind in ("note", "other")
    if entry.kind == "other":
        return fold(target).rpartition(".")[2] == fold(entry.path).rpartition(".")[2]
    return format_of(target).kind == entry.kind


def _plain(name: str) -> str:
    """Return a name with spaces between its words, and its numbers without leading zeros."""
    spaced = " ".join(name.replace("-", " ").replace("_", " ").replace(".", " ").replace("/", " ").split())
    return _LEADING_ZEROS.sub("", spaced) if "0" in spaced else spaced


def _without_signs(heading: str) -> str:
    return _plain(" ".join(_WORD.findall(fold(heading))))


def _digits(name: str) -> list[str]:
    return _NUMBER.findall(name)


def _typos_away(name: str, plain_names: dict[str, str]) -> list[tuple[int, str]]:
    """Return the distances and keys of the plain names that `name` may be a typo of, the nearest first."""
    typed = _plain(name)
    near = process.extract(typed, plain_names, scorer=OSA.distance, score_cutoff=_MOST_EDITS, limit=None)
    return [(int(distance), key) for other, distance, key in near if _is_typo(typed, other)]


def _is_typo(typed: str, other: str) -> bool:
    if _digits(typed) != _digits(other):
        return False  # It is another day, year or chapter.
    shared = set(typed.split()) & set(other.split())
    ours, theirs = ("".join(word for word in name.split() if word not in shared) for name in (typed, other))
    edits = OSA.distance(ours, theirs)
    return edits in _LEAST_CHARS and max(len(ours), len(theirs)) >= _LEAST_CHARS[edits]
