"""What a format's reader is given, and what it gives back.

A reader is a module with one function for each ability that its row in the table claims:

- `origin`: `read(source) -> Text`, the file's own text.
- `has_preview`: `preview(source, page) -> (image, number of pages)`, with a Pillow image.
- `recogniser`: `recognise(source) -> Recognised`, what a model sees or hears in it.

Each raises `Unreadable` with the cause and the fix. The last two always run in the child process.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import BinaryIO, NamedTuple

from indexer.formats.limits import Limits
from indexer.notes.links import Link


@dataclass(frozen=True, slots=True)
class Source:
    """An open file that is within its format's limit."""

    file: BinaryIO
    limits: Limits
    report: Callable[[int, int, float], None] = lambda done, total, seconds: None
    speech_model: str = ""
    suffix: str = ""

    def step(self, done: int, total: int, seconds: float = 0) -> None:
        """Report progress, which restarts the parent's clock. `seconds` replaces the usual allowance once."""
        self.report(done, total, seconds)


class PlacedLink(NamedTuple):
    link: Link
    line: int
    """The line of the file, which need not be that of its text."""


@dataclass(frozen=True, slots=True)
class Text:
    pages: list[str] = field(default_factory=list)
    """A format without pages gives all of its text as one."""
    shortfall: str = ""
    """Why some of the text was left out, with the fix."""
    links: list[PlacedLink] = field(default_factory=list)
    """Only a reader that is not `isolated` can give links."""
    withheld: str = ""
    """Why some of the text was left out on purpose. That makes no answer partial."""


@dataclass(frozen=True, slots=True)
class Recognised:
    pages: dict[int, str]
    """The text of each page that has any, by its number from 1."""
    shortfall: str = ""
