"""What a vault's app and its settings change in how a note is read."""

from __future__ import annotations

from typing import Literal, NamedTuple

App = Literal["obsidian", "logseq", "dendron"]


class Dialect(NamedTuple):
    """A note is read again when this changes."""

    app: App = "obsidian"
    daily_format: str = ""
    """In Moment's tokens. Empty unless the vault has set one."""
    journal_title: str = ""
    """The format in which Logseq's links name a day."""


PLAIN = Dialect()
