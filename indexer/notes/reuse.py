"""Parse each version of a note once during a change, though the edit, the checks of links and the index all ask."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from indexer.base.collector import collector_paused

Given = ParamSpec("Given")
Read = TypeVar("Read")

_MOST_CHARS = 20_000_000


@dataclass
class _Kept:
    most_chars: int
    results: dict[object, Any] = field(default_factory=dict)
    chars: int = 0


_kept: ContextVar[_Kept | None] = ContextVar("kept", default=None)


@contextmanager
def reusing(most_chars: int = _MOST_CHARS) -> Iterator[None]:
    """Within this block, and on this thread, a `reusable` function is run once for the same arguments."""
    token = _kept.set(_Kept(most_chars))
    try:
        with collector_paused():
            yield
    finally:
        _kept.reset(token)


def reusable(read: Callable[Given, Read]) -> Callable[Given, Read]:
    """Mark a pure function of a note's text, whose result no caller changes."""
    defaults = tuple(parameter.default for parameter in inspect.signature(read).parameters.values())

    @wraps(read)
    def reused(*args: Given.args, **kwargs: Given.kwargs) -> Read:
        kept = _kept.get()
        if kept is None or kwargs:
            return read(*args, **kwargs)
        key = (read, args + defaults[len(args) :])
        if key in kept.results:
            earlier: Read = kept.results[key]
            return earlier
        result = read(*args, **kwargs)
        # The notes are gone through in the same order each time, so dropping the oldest would lose them all.
        kept.chars += sum(len(given) for given in args if isinstance(given, str | bytes))
        if kept.chars <= kept.most_chars:
            kept.results[key] = result
        return result

    return reused
