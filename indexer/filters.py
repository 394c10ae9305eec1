"""Which files a search or a list is about."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date, datetime
from functools import lru_cache

from indexer.notes.dialect import PLAIN, Dialect
from indexer.notes.names import fold, fold_loosely
from indexer.notes.periods import Period
from indexer.notes.values import Condition
from indexer.records import Entry


@dataclass(frozen=True, slots=True)
class Filters:
    """A file must pass all of these. Letter case never matters."""

    scope: tuple[str, ...] = ()
    """A file must be in one of these folders."""
    exclude: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    """`a` covers `a/b`."""
    since: date | None = None
    until: date | None = None
    conditions: tuple[Condition, ...] = ()
    without: tuple[str, ...] = ()
    """A file must hold none of these phrases, and none of these words in any form."""
    in_path: tuple[str, ...] = ()
    in_name: tuple[str, ...] = ()
    """A file's path, or its name, must hold these texts."""
    modified_since: datetime | None = None
    """A file must have been saved since then, whatever date it states."""

    def place_test(self) -> Callable[[str], bool]:
        """Return a test of whether a file or a folder is within `scope` and outside `exclude`."""
        scope = _prefixes(self.scope) or ("",)
        excluded = _prefixes(self.exclude)

        def is_placed(path: str) -> bool:
            folded = f"{fold(path)}/"
            return folded.startswith(scope) and not folded.startswith(excluded)

        return is_placed

    def path_test(self) -> Callable[[str], bool]:
        """Return a test of whether a file passes the filters that its path alone decides."""
        placed = self.place_test()
        in_path = [fold(part) for part in self.in_path]
        in_name = [fold(part) for part in self.in_name]

        def passes(path: str) -> bool:
            folded = fold(path)
            name = folded.rpartition("/")[2]
            return placed(path) and all(part in folded for part in in_path) and all(part in name for part in in_name)

        return passes if in_path or in_name else placed

    def tag_test(self) -> Callable[..., bool]:
        """Return a test of whether folded tags, as the app of a dialect nests them, hold all of `tags`."""
        return lambda tags, dialect=PLAIN: all(has_tag(tags, wanted, dialect) for wanted in self.tags)

    def tests(self) -> list[Callable[[Entry], bool]]:
        """Return a test for each filter that an entry alone decides. The view applies those on properties and words."""
        tests: list[Callable[[Entry], bool]] = []
        if self.scope or self.exclude or self.in_path or self.in_name:
            placed = self.path_test()
            tests.append(lambda entry: placed(entry.path))
        if self.tags:
            tagged = self.tag_test()
            tests.append(lambda entry: tagged(entry.tags, entry.dialect))
        if self.since or self.until:
            wanted = Period(self.since or date.min, self.until or date.max)
            tests.append(lambda entry: entry.period.overlaps(wanted))
        if self.modified_since:
            earliest = self.modified_since.timestamp() * 1000
            tests.append(lambda entry: entry.mtime >= earliest)
        return tests


def has_tag(tags: Iterable[str], wanted: str, dialect: Dialect = PLAIN) -> bool:
    """Whether folded tags hold that one, however it was typed, or one that is nested under it."""
    level = dialect.tag_level
    prefix = _tag_prefix(wanted.replace(level, "/"))
    return any(f"{own}/".replace("ı", "i").replace(level, "/").startswith(prefix) for own in tags)


@lru_cache(64)
def _tag_prefix(tag: str) -> str:
    return as_prefix(fold_loosely(tag).strip().lstrip("#"))


def _prefixes(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(as_prefix, names))


def as_prefix(name: str) -> str:
    """Return how the folded paths in a folder begin, however its name was typed."""
    bare = fold(name).replace("\\", "/").removeprefix("./").strip("/")
    return "" if bare in ("", ".") else f"{bare}/"
