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

    @property
    def tag_level(self) -> str:
        """What stands between the levels of a nested tag."""
        return "." if self.app == "dendron" else "/"

    @property
    def page_level(self) -> str:
        """What stands between the levels of a page's file name, where the app does not nest pages by folders."""
        return {"dendron": ".", "logseq": "___"}.get(self.app, "")


PLAIN = Dialect()
