"""Which files a search or a list is about."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

from indexer.notes.names import fold
from indexer.records import Entry, facet


@dataclass(frozen=True, slots=True)
class Filters:
    """All must hold. Letter case never matters."""

    scope: tuple[str, ...] = ()
    """Folders, of which a file must be in one."""
    exclude: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    """`a` covers `a/b`."""
    properties: tuple[tuple[str, str], ...] = ()
    """Names with a value that the property must equal, or hold in its list."""
    since: date | None = None
    until: date | None = None

    def place_test(self) -> Callable[[str], bool]:
        """Whether a file or a folder is within `scope` and outside `exclude`."""
        scope, excluded = _prefixes(self.scope) or ("",), _prefixes(self.exclude)
        return lambda path: (folded := f"{fold(path)}/").startswith(scope) and not folded.startswith(excluded)

    def tests(self) -> list[Callable[[Entry], bool]]:
        """One for each filter that is set."""
        tests: list[Callable[[Entry], bool]] = []
        if self.scope or self.exclude:
            placed = self.place_test()
            tests.append(lambda entry: placed(entry.path))
        if tags := _prefixes(tuple(tag.strip().lstrip("#") for tag in self.tags)):
            tests.append(lambda entry: all(any(f"{own}/".startswith(tag) for own in entry.tags) for tag in tags))
        if facets := [facet(name, value) for name, value in self.properties]:
            tests.append(lambda entry: all(wanted in entry.facets for wanted in facets))
        if self.since or self.until:
            first, last = self.since or date.min, self.until or date.max
            tests.append(lambda entry: first <= entry.date <= last)
        return tests


def _prefixes(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(as_prefix, names))


def as_prefix(name: str) -> str:
    """How the folded paths in a folder begin, however its name was typed."""
    bare = fold(name).replace("\\", "/").removeprefix("./").strip("/")
    return "" if bare in ("", ".") else f"{bare}/"
