"""What every converter of a document keeps track of, besides its text."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from indexer.formats.documents.grids import HoldsPasswords, as_markdown
from indexer.formats.documents.written_tables import without_passwords
from indexer.formats.limits import Limits
from indexer.formats.reading import Text
from indexer.formats.text import tidy

_PASSWORDS = "A table in it has a column for passwords, and is not read. To search it, save a copy without that column."
_AS_TYPED = {
    **dict.fromkeys("\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\N{FIGURE SPACE}", " "),
    **dict.fromkeys("\N{HYPHEN}\N{NON-BREAKING HYPHEN}", "-"),
    **dict.fromkeys("\N{SOFT HYPHEN}\N{ZERO WIDTH SPACE}\N{WORD JOINER}", ""),
    **{ligature: unicodedata.normalize("NFKC", ligature) for ligature in "ﬀﬁﬂﬃﬄ"},
}
"""Nobody types these characters into a search."""


class Draft:
    """One conversion under way. It remembers what was left out, and why."""

    def __init__(self, limits: Limits) -> None:
        self._most = limits.characters
        self.tables_withheld = 0
        self.shortfall = ""

    @property
    def withheld(self) -> str:
        return _PASSWORDS if self.tables_withheld else ""

    def table(self, rows: Iterable[Sequence[str]]) -> str:
        """Return the rows as Markdown, or "" if they hold passwords."""
        try:
            return as_markdown(self._first(rows))
        except HoldsPasswords:
            self.tables_withheld += 1
            return ""

    def written(self, text: str) -> str:
        """Return a text as its author typed it, tidied, and less the tables that hold passwords."""
        text = tidy(text)
        kept = without_passwords(text)
        if kept != text:
            self.tables_withheld += 1
        return kept

    def _first(self, rows: Iterable[Sequence[str]]) -> Iterator[Sequence[str]]:
        """Yield rows until their text alone is past the limit, so that the rest of a huge table costs nothing."""
        room = self._most
        for row in rows:
            if room < 0:
                self._note_cut()
                return
            yield row
            room -= sum(len(cell) + len(" | ") for cell in row if cell)

    def _note_cut(self) -> None:
        self.shortfall = f"Only its first {self._most:,} characters are searchable; split it."

    def finish(self, markdown: str) -> Text:
        """Return the text, cut to the limit."""
        if len(markdown) > self._most:
            markdown = markdown[: markdown.rfind("\n", self._most // 2, self._most) + 1 or self._most]
            self._note_cut()
        for typeset, typed in _AS_TYPED.items():
            markdown = markdown.replace(typeset, typed)
        text = tidy(markdown).strip()
        return Text([f"{text}\n" if text else ""], self.shortfall, withheld=self.withheld)
