"""What a broken link may have meant."""

from __future__ import annotations

import re
from functools import cached_property

from rapidfuzz import fuzz, process

from indexer.links.files import Files
from indexer.notes.names import fold, name_of
from indexer.records import Entry, by_path

_LEAST_LIKENESS = 75
_NAME_CHARS = 200


class Suggester:
    def __init__(self, files: Files) -> None:
        self._files = files

    @cached_property
    def _titled(self) -> dict[str, Entry]:
        last_first = sorted(self._files.entries, key=by_path, reverse=True)
        return {fold(name): entry for entry in last_first for name in (entry.title, *entry.aliases)}

    @cached_property
    def _names(self) -> dict[str, str]:
        return {entry.path: fold(name_of(entry.path)) for entry in sorted(self._files.entries, key=by_path)}

    def likeliest(self, target: str, source: str) -> str | None:
        """Return another file that has the target as its name or alias, or whose name is spelled alike."""
        name = name_of(target.rstrip("/"))
        for entry in (self._files.resolve(name, source), self._titled.get(fold(name))):
            if entry and entry.path != source:
                return entry.path
        typed = fold(name)[:_NAME_CHARS]
        close = process.extract(typed, self._names, scorer=fuzz.ratio, score_cutoff=_LEAST_LIKENESS, limit=None)
        return next((path for other, _, path in close if path != source and not _digits_differ(typed, other)), None)


def _digits_differ(name: str, other: str) -> bool:
    """Another day, year or chapter is no typo."""
    ours, theirs = ([digits.lstrip("0") for digits in re.findall(r"\d+", each)] for each in (name, other))
    return bool(ours and theirs) and ours != theirs


def likeliest_heading(part: str, headings: list[str]) -> str | None:
    typed = part[:_NAME_CHARS]
    close = process.extractOne(typed, headings, scorer=fuzz.WRatio, processor=fold, score_cutoff=_LEAST_LIKENESS)
    return close[0] if close else None
