"""Parts of one file, quoted in their order under one citation. No table loses its header, and no code its fences."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property

from indexer.notes.citations import on_one_line, with_citations_escaped
from indexer.notes.layout import Fence, Table
from indexer.notes.lines import Lines, Span, with_newlines
from indexer.notes.periods import Period
from indexer.records import Document, Entry
from indexer.text.language import Language

_SMALL_BLOCK = 600
"""Code or a table of up to so many characters is quoted whole."""
_HEADING_CHARS = 60

Block = Fence | Table


class Quotation:
    def __init__(self, entry: Entry, document: Document) -> None:
        self.entry = entry
        self.document = document
        self.spans: list[Span] = []
        self.copies: list[str] = []
        """These notes have the same name and text, and are not quoted."""
        self.also_in: list[str] = []
        """These files also have a line that is quoted here, which was left out of their quotations."""
        self.via = ""
        """A passage of the note at this path led to the best passage here."""
        self.shares_its_day = False
        """Another cited note is of the same day, so the citation has any time of day."""

    @cached_property
    def flat(self) -> str:
        return with_newlines(self.document.text)

    @cached_property
    def _lines(self) -> Lines:
        return Lines(self.flat)

    @property
    def may_be_english(self) -> bool:
        return self.entry.language != Language.OTHER

    def block_at(self, offset: int) -> Block | None:
        layout = self.document.layout
        return _block_at(layout.fences, offset) or _block_at(layout.tables, offset)

    def touches_block(self, span: Span) -> bool:
        """Whether the span starts or ends in code or a table, or holds code."""
        start, end = span
        if self.block_at(start) or self.block_at(end - 1):
            return True
        fences = self.document.layout.fences
        return bisect_right(fences, start, key=_start) < bisect_right(fences, end - 1, key=_start)

    def completed(self, span: Span) -> list[Span]:
        """Return the span, with what the code or the table that it starts or ends in needs."""
        spans = [span]
        for offset in (span[0], span[1] - 1):
            if block := self.block_at(offset):
                spans += self._needed_of(block, offset)
        return spans

    def _needed_of(self, block: Block, offset: int) -> list[Span]:
        if block.end - block.start <= _SMALL_BLOCK:
            return [(block.start, block.end)]
        number = self._lines.at(offset)
        start, end = self._lines.span(number, number)
        return [*block.frame, (start, end)] if end - start <= _SMALL_BLOCK else block.frame

    def parts(self, more: Iterable[Span] = ()) -> list[Span]:
        """Return what is quoted, with neighbours of one page and date joined, and no blank space at either end."""
        joined: list[Span] = []
        text = self.flat
        for start, end in sorted([*self.spans, *more]):
            if joined and _is_blank(text, joined[-1][1], start) and self._belong_together(joined[-1][0], start):
                joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
            else:
                joined.append((start, end))
        return [part for part in (self._trimmed(span) for span in joined) if part[0] < part[1]]

    def _belong_together(self, one: int, other: int) -> bool:
        page_at = self.document.page_at
        return page_at(one) == page_at(other) and self.entry.period_at(one) == self.entry.period_at(other)

    def _trimmed(self, span: Span) -> Span:
        part = self.flat[slice(*span)]
        blank = len(part) - len(part.lstrip())
        # The first line keeps its indentation, which tells an item's depth.
        starts_a_line = self.flat[span[0] - 1 : span[0]] in ("", "\n")
        skipped = part.rfind("\n", 0, blank) + 1 if starts_a_line else blank
        return span[0] + skipped, span[0] + len(part.rstrip())

    def lines(self, span: Span) -> tuple[int, int]:
        return self._lines.around(span)

    @property
    def period(self) -> Period | None:
        """The stated days of the first part."""
        start, end = next(iter(self.parts()), (0, 0))
        return self.entry.period_at(start, end)

    def _path_shows(self, period: Period) -> bool:
        return period == self.entry.period and str(period) in self.entry.path

    def text(self, number: int) -> str:
        """Return the citation, then each part. A part after the first is led by its own lines, and any other date."""
        entry = self.entry
        document = self.document
        heading = self.entry.title
        before = -1
        pieces: list[str] = []
        cited = self.period
        dated = f", {cited}" if cited and not self._path_shows(cited) else ""
        if self.shares_its_day and entry.time_of_day and cited == entry.period:
            dated = f"{dated or ','} {entry.time_of_day}"
        for start, end in self.parts():
            first, last = self.lines((start, end))
            page = document.page_at(start)
            block = self.block_at(start)
            place = f"page {page}" if page else f"lines {first}-{last}"
            if within := entry.format.place_at(document.text, start, end):
                place += f", {within}"
            period = entry.period_at(start, end)
            if period != cited:
                place += f", {period or 'undated'}"
            # A part that starts with its heading shows it.
            under = document.heading_at(start)
            if under not in ("", heading) and under != document.heading_at(start - 1):
                heading = under
            if under not in ("", heading):
                place += f", under {under[:_HEADING_CHARS]}"
            if not pieces:
                pieces.append(on_one_line(f"[{number}] {entry.path}{dated}, {place}"))
            elif not (isinstance(block, Table) and before > block.start):
                pieces.append(on_one_line(f"[{place}]"))
            pieces.append(with_citations_escaped(document.text[start:end]))
            heading = document.heading_at(end - 1)
            before = end
            cited = period
        return "\n".join(pieces) or on_one_line(f"[{number}] {entry.path}{dated}, empty")


def find_shared_days(quotations: Sequence[Quotation]) -> None:
    """Tell each quotation whether another of them is cited with the same day."""
    periods = [quotation.period for quotation in quotations]
    counts = Counter(periods)
    for quotation, period in zip(quotations, periods, strict=True):
        quotation.shares_its_day = counts[period] > 1


def _is_blank(text: str, start: int, end: int) -> bool:
    return end <= start or (end - start < 20 and text[start:end].isspace())


def _start(block: Block) -> int:
    return block.start


def _block_at(blocks: Sequence[Block], offset: int) -> Block | None:
    place = bisect_right(blocks, offset, key=_start) - 1
    return blocks[place] if place >= 0 and offset < blocks[place].end else None
