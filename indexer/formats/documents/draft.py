"""What every converter of a document keeps track of, besides its text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from indexer.formats.documents.grids import HoldsPasswords, as_markdown
from indexer.formats.limits import Limits
from indexer.formats.reading import Text
from indexer.formats.text import tidy

_PASSWORDS = "A table in it has a column for passwords, and is not read. To search it, save a copy without that column."


class Draft:
    """One conversion under way. It remembers what was left out, and why."""

    def __init__(self, limits: Limits) -> None:
        self._most = limits.characters
        self._withheld = ""
        self.shortfall = ""

    def table(self, rows: Iterable[Sequence[str]]) -> str:
        """Return the rows as Markdown, or "" if they hold passwords."""
        try:
            return as_markdown(self._first(rows))
        except HoldsPasswords:
            self._withheld = _PASSWORDS
            return ""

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
        # Nobody types a no-break space into a search.
        text = tidy(markdown).replace("\xa0", " ").strip()
        return Text([f"{text}\n" if text else ""], self.shortfall, withheld=self._withheld)
