"""The files that follow a change, such as the notes that link to one that moves."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from brain.base.errors import BrainError
from brain.history.plan import Step

Rewrite = Callable[[str, str], str]
"""From a file's path and text to its new text."""


class Unwritable(Exception):
    """A file needs an edit, or may need one, and cannot have it."""


class Followers:
    """Each is edited if it can be. None of them stops the change: the others are named in `skipped`."""

    def __init__(self, follow: Callable[[str], Step | None], paths: Iterable[str]) -> None:
        """`follow` plans one file's edit, if it needs one."""
        self._follow = follow
        self.steps: dict[str, Step] = {}
        self.skipped: set[str] = set()
        for path in sorted(paths):
            self._plan(path, (Unwritable,))

    def _plan(self, path: str, obstacles: tuple[type[Exception], ...]) -> Step | None:
        self.steps.pop(path, None)
        try:
            step = self._follow(path)
        except obstacles:
            self.skipped.add(path)
            return None
        if step:
            again = partial(self._plan, path, (Unwritable, BrainError))
            self.steps[path] = replace(step, keeps_date=True, again=again)
        return self.steps.get(path)

    def give_up(self, paths: list[str]) -> None:
        """On files that other programs kept saving."""
        self.skipped.update(paths)
        for path in paths:
            del self.steps[path]


def skipping(rewrite: Rewrite, kind: type[BrainError] = BrainError) -> Rewrite:
    """The same, but a file whose text refuses the edit is skipped."""

    def attempt(path: str, text: str) -> str:
        try:
            return rewrite(path, text)
        except kind:
            raise Unwritable from None

    return attempt
