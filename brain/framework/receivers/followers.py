"""The files that follow a change, such as the notes that link to one that moves."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from enum import StrEnum
from functools import partial
from typing import ParamSpec, TypeVar

from brain.base.errors import BrainError, Code
from brain.history.plan import Step

Given = ParamSpec("Given")
Made = TypeVar("Made")
Rewrite = Callable[[str, str], str]
"""It takes a file's path and text, and returns its new text."""


class Obstacle(StrEnum):
    """Why a file cannot follow. The words complete the warning that counts such files."""

    LOCKED = "locked"
    CLOSED = "not open to reading or writing"
    TOO_LARGE = "too large"
    TEXT = "with text that brain cannot rewrite"
    BASE = "with a base, which needs an edit of its own"
    UNSURE = "with a query, a property or an address that could not be rewritten surely"
    PROPERTIES = "with properties that cannot be read, or that have the new name already"
    BUSY = "in use by another program"

    @classmethod
    def of(cls, error: BrainError | OSError) -> Obstacle:
        by_code = {Code.LOCKED: cls.LOCKED, Code.TOO_LARGE: cls.TOO_LARGE, Code.INVALID_REQUEST: cls.TEXT}
        return by_code.get(error.code, cls.CLOSED) if isinstance(error, BrainError) else cls.CLOSED


class Unwritable(Exception):
    """A file needs an edit, or may need one, and cannot have it."""

    def __init__(self, obstacle: Obstacle) -> None:
        self.obstacle = obstacle


class Followers:
    """The files that follow one change. None stops it: one that cannot be edited is named in `skipped`."""

    def __init__(self, follow: Callable[[str], Step | None], paths: Iterable[str]) -> None:
        """`follow` plans one file's edit, if it needs one."""
        self._follow = follow
        self.steps: dict[str, Step] = {}
        self.skipped: dict[str, Obstacle] = {}
        for path in sorted(paths):
            self._plan(path, self._follow)

    def _plan(self, path: str, follow: Callable[[str], Step | None]) -> Step | None:
        self.steps.pop(path, None)
        try:
            step = follow(path)
        except Unwritable as refusal:
            self.skipped[path] = refusal.obstacle
            return None
        if step:
            again = partial(self._plan, path, skipping(self._follow))
            self.steps[path] = replace(step, keeps_date=True, again=again)
        return self.steps.get(path)

    def leave(self, obstacles: Mapping[str, Obstacle]) -> None:
        """List files that keep an old name in some place, whether or not they are edited in another."""
        for path, obstacle in obstacles.items():
            self.skipped.setdefault(path, obstacle)

    def give_up(self, paths: list[str]) -> None:
        """Drop the edits of files that other programs kept saving."""
        self.skipped |= dict.fromkeys(paths, Obstacle.BUSY)
        for path in paths:
            del self.steps[path]


def why_skipped(skipped: Mapping[str, Obstacle]) -> str:
    return "; ".join(f"{count} {obstacle}" for obstacle, count in Counter(skipped.values()).most_common())


def skipping(edit: Callable[Given, Made], kind: type[BrainError] = BrainError) -> Callable[Given, Made]:
    """Return `edit` wrapped so that a file which refuses it is skipped."""

    def attempt(*args: Given.args, **kwargs: Given.kwargs) -> Made:
        try:
            return edit(*args, **kwargs)
        except kind as error:
            raise Unwritable(Obstacle.of(error)) from None

    return attempt
