"""Find the text that an edit replaces, as it is or by a pattern."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING

from brain.base.errors import BrainError, Code
from brain.edits.text import Edit, with_lf
from indexer.base.patterns import BadPattern, compile_pattern
from indexer.notes.lines import Span

if TYPE_CHECKING:
    import regex

SECONDS = 5
"""A pattern may take this much processor time on one note."""
_MOST_CHARS = 1000
_ESCAPE = re.compile(r"\\.", re.DOTALL)
_WORD_EDGES = {r"\<": r"\m", r"\>": r"\M", r"\z": r"\Z"}
_GROUP = re.compile(r"\\(?:[1-9]|g<)")
_DOLLAR_GROUP = re.compile(r"\$\{?([1-9])")


class TooSlow(BrainError):
    def __init__(self) -> None:
        message = f"The pattern took more than {SECONDS} seconds on one note. Simplify it: avoid repeats of repeats."
        super().__init__(Code.TOO_LARGE, message)


def text_test(old: str, *, is_regex: bool) -> Callable[[str], bool]:
    """Return a test of whether a note's text has a match."""
    if not is_regex:
        wanted = with_lf(old)
        return lambda text: wanted in with_lf(text)
    pattern = _compiled(old)

    def matches(text: str) -> bool:
        with _within_time():
            return pattern.search(with_lf(text), concurrent=True, timeout=SECONDS) is not None

    return matches


def replacements(flat: str, old: str, new: str, within: Span, *, is_regex: bool) -> Iterator[Edit]:
    """Yield the edit for each match in a span of text whose lines end in LF."""
    new = with_lf(new)
    if not is_regex:
        yield from ((found.span(), new) for found in re.compile(re.escape(with_lf(old))).finditer(flat, *within))
        return
    pattern = _compiled(old)
    _check_template(old, new)
    with _within_time():
        # The time limit counts from the first match on, so it also covers what the caller does with each.
        for found in pattern.finditer(flat, *within, concurrent=True, timeout=SECONDS):
            is_past_last_line = found.start() == within[1] and flat.endswith("\n", 0, within[1])
            if not is_past_last_line:
                yield found.span(), found.expand(new)


@contextmanager
def _within_time() -> Iterator[None]:
    try:
        yield
    except (TimeoutError, MemoryError):
        raise TooSlow from None


@lru_cache(4)
def _compiled(pattern: str) -> regex.Pattern[str]:
    """Compile a pattern that a search would take too.

    The search's matcher tells no places and no groups, and RE2's `\\w` and `\\b` know only ASCII. This library
    backtracks, but it has a time limit, and lets other threads run.
    """
    import regex

    try:
        if len(pattern) > _MOST_CHARS:
            raise BadPattern(f"it is longer than {_MOST_CHARS:,} characters")
        compile_pattern(pattern)  # It also refuses one that is huge with its repeats written out.
        source = _ESCAPE.sub(lambda escape: _WORD_EDGES.get(escape[0], escape[0]), pattern)
        return regex.compile(source, regex.MULTILINE | regex.VERSION1)
    except (BadPattern, regex.error, RecursionError) as error:
        message = (
            f"The pattern is not valid: {error}. The syntax is ripgrep's; without `regex`, text is taken as it is."
        )
        raise BrainError(Code.INVALID_REQUEST, message) from None


@lru_cache(4)
def _check_template(old: str, new: str) -> None:
    """Refuse a `new_text` that names a group which the pattern lacks, whether or not anything matches."""
    import regex

    pattern = _compiled(old)
    dollar = _DOLLAR_GROUP.search(new)
    if dollar and int(dollar[1]) <= pattern.groups and not _GROUP.search(new):
        message = "In new_text, write a group as \\1, not $1. For a dollar sign before a digit, write \\x24."
        raise BrainError(Code.INVALID_REQUEST, message)
    names = {number: f"?P<{name}>" for name, number in pattern.groupindex.items()}
    same_groups = "".join(f"({names.get(number, '')})" for number in range(1, pattern.groups + 1))
    found = regex.match(same_groups, "")
    assert found
    try:
        found.expand(new)
    except (regex.error, IndexError):
        message = "new_text names a group that the pattern lacks, or has a lone backslash. Write \\1, or \\\\ for one."
        raise BrainError(Code.INVALID_REQUEST, message) from None
