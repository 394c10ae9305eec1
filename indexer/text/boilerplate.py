"""The text in a note that nobody wrote for it: a template's lines, empty headings, query blocks and the like.

Boilerplate is found by its words, and gives a note no meaning.
"""

from __future__ import annotations

import json
import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from operator import itemgetter
from typing import NamedTuple

from indexer.notes.layout import QUERY_LANGUAGES
from indexer.notes.lines import Span, blank, line_start, next_line, with_newlines
from indexer.notes.parse import HIDDEN, Heading, Note, plain
from indexer.notes.prompts import is_prompt
from indexer.text.recurring import MARKERS, Piece, Pieces, Spread, is_only_a_date

_QUERY_LINE = re.compile(
    rf"(?m)^{MARKERS}(?:!\[\[[^\[\]\n]*?\.base(?:[#|][^\[\]\n]*+)?\]\]|\{{\{{query .*\}}\}}) *$"
    r"|^[ \t-]*+#\+BEGIN_QUERY *+(?:\n(?![ \t-]*+#\+(?:BEGIN|END)_QUERY).*+)*+\n[ \t]*+#\+END_QUERY"
    r"|^%% (?:Begin|End) \w+ %% *$"  # These enclose a list that a plugin keeps.
)
_QUERY_SIGNS = (".base", "{{query", "#+BEGIN_QUERY", "%% Begin ")
_SIGN = r"[ \t\x00!-/:-@\\-_{-}«»←→·]"
_LINK_TO_A_DAY = r"\[\[(?:[^\[\]\n]*/)?\d{4}-[\dWQ-]++(?:\|[^\[\]\n]*+)?\]\]"
_FILLER_LINES = re.compile(rf"(?:{MARKERS}(?:{_SIGN}|{_LINK_TO_A_DAY})*+(?:\n|\Z))*+")
"""These lines say nothing: a rule, an empty checkbox, or the links to the days before and after."""
_NAVIGATION = re.compile(rf"(?m)^(?:\w++:)?{_SIGN}*+{_LINK_TO_A_DAY}(?:{_SIGN}|{_LINK_TO_A_DAY})*+$")
_TAGS_AND_LINKS = re.compile(rf"{MARKERS}(?:#\S++|\[\[[^\[\]]*+\]\]|[\s,])*+")
_SET_OFF = re.compile(r"[_>]|\*\S|%%|<!--")
_FEW_LINES = 2
_MANY_LINES = 10
_LEAST_SHARE_OF_LINES = 0.2
_LEAST_SHARE_OF_TEXT = 0.1
_PROSE_CHARS = 60
_MOST_PROSE_CHARS = 600


class Boilerplate(NamedTuple):
    """Where a note's boilerplate lies. Each list is in the order of the text."""

    runs: Sequence[Span] = ()
    """These run over whole lines, with the blank ones below them."""
    prompts: Sequence[Span] = ()
    """These are a template's headings, labels and questions that were answered. They are still worth quoting."""
    fills_body: bool = False
    """Whether nothing else was written in the note's body."""

    @property
    def spans(self) -> list[Span]:
        return sorted([*self.runs, *self.prompts])

    def written_around(self, offset: int, within: Span) -> Span:
        """Return as much of `within` as lies between the runs around an offset. Inside a run, that is all of it."""
        after = bisect_right(self.runs, offset, key=itemgetter(0))
        start = self.runs[after - 1][1] if after else 0
        if offset < start:
            return within
        end = self.runs[after][0] if after < len(self.runs) else within[1]
        return max(start, within[0]), min(end, within[1])

    def skipped(self, offset: int) -> int:
        """Return the offset, or the end of the run that holds it."""
        after = bisect_right(self.runs, offset, key=itemgetter(0))
        return max(offset, self.runs[after - 1][1]) if after else offset

    def packed(self) -> str:
        return json.dumps(self) if any(self) else ""

    @classmethod
    def unpacked(cls, packed: str) -> Boilerplate:
        if not packed:
            return cls()
        runs, prompts, fills_body = json.loads(packed)
        return cls(list(map(tuple, runs)), list(map(tuple, prompts)), fills_body)


def find_boilerplate(note: Note, pieces: Pieces, spread: Mapping[int, Spread]) -> Boilerplate:
    """Find a note's boilerplate. `spread` has the keys that recur in its folder."""
    flat = with_newlines(note.text)
    title = _title_heading(note)
    title_start = line_start(flat, title.start) if title else -1
    recurring = _of_a_template(note, flat, [piece for piece in pieces.body if piece.span[0] != title_start], spread)
    heading_starts = {line_start(flat, heading.start) for heading in note.headings}
    lines = [piece.span for piece in recurring if not piece.is_label and piece.span[0] not in heading_starts]
    generated = _queries(note, flat)
    if is_a_day(note):
        generated += [found.span() for found in _NAVIGATION.finditer(flat, note.frontmatter.body_start)]
    not_written = {len(flat), *heading_starts, *(piece.span[0] for piece in recurring)}
    not_written |= {line_start(flat, start) for start, _ in generated}
    lines = [span for span in lines if not _is_answered(flat, span, not_written)] + generated
    empty = [span for span in _empty_headings(note, blank(flat, lines, HIDDEN)) if span[0] != title_start]
    if note.dialect.is_outline:  # There a heading is a block like any other, and may be all that it has to say.
        recurring_starts = {piece.span[0] for piece in recurring}
        empty = [span for span in empty if span[0] in recurring_starts]
    lines += empty
    runs = _runs(flat, lines)
    # A title says nothing without what follows it.
    if title and runs and _past_filler(flat, _lines_of(flat, title)[1]) == runs[0][0]:
        runs[0] = (title_start, runs[0][1])
    in_runs = Boilerplate(runs)
    prompts = sorted({piece.span for piece in recurring if in_runs.skipped(piece.span[0]) == piece.span[0]})
    return Boilerplate(runs, prompts, fills_body=bool(runs) and not _has_body(note, blank(flat, runs, HIDDEN)))


def _is_answered(flat: str, line: Span, not_written: Set[int]) -> bool:
    """Whether a line is a prompt, and the next that says anything starts at none of the offsets `not_written`."""
    # A line that is filler itself asks nothing, and each of many would look past all the others.
    if not (is_prompt(flat[slice(*line)]) and _is_written(flat, line)):
        return False
    return _past_filler(flat, next_line(flat, line[1] - 1)) not in not_written


def only_queries(note: Note) -> Boilerplate:
    """Return the boilerplate of an outline, whose headings are all that it has to say."""
    flat = with_newlines(note.text)
    return Boilerplate(_runs(flat, _queries(note, flat)))


def is_unfilled(note: Note, boilerplate: Boilerplate, pieces: Pieces, spread: Mapping[int, Spread]) -> bool:
    """Whether a note is nothing but its template, or is a day on which nothing was written."""
    if any(key not in spread for key in pieces.properties):
        return False
    return boilerplate.fills_body or (is_a_day(note) and not _has_body(note, with_newlines(note.text)))


def _has_body(note: Note, flat: str) -> bool:
    title = _title_heading(note)
    return _is_written(flat, (title.end if title else note.frontmatter.body_start, len(flat)))


def without_boilerplate(note: Note, boilerplate: Boilerplate) -> Note:
    """Return the note as a model is to read it, at the same offsets."""
    hidden = boilerplate.spans
    if not hidden:
        return note
    title = note.title
    if is_a_day(note):  # The template gave it that name, which would make all such notes alike.
        title = ""
        hidden += [(heading.start, heading.end) for heading in note.headings[:1] if plain(heading.text) == note.title]
    prose = blank(note.prose, hidden, HIDDEN)
    headings = [replace(heading, text="") if prose[heading.start] == HIDDEN else heading for heading in note.headings]
    return replace(note, prose=prose, headings=headings, title=title)


def is_a_day(note: Note) -> bool:
    return note.period is not None and is_only_a_date(note.title)


def _of_a_template(note: Note, flat: str, pieces: list[Piece], spread: Mapping[int, Spread]) -> list[Piece]:
    """Return the recurring pieces, unless they look more like a coincidence or like versions of one text."""
    with_loose = [piece for piece in pieces if piece.key in spread]
    recurring = [piece for piece in with_loose if not piece.is_loose]
    prose = {piece for piece in recurring if spread[piece.key] == Spread.MANY and _is_prose(flat, piece)}
    if sum(map(_size, prose)) > _MOST_PROSE_CHARS and not is_a_day(note):
        return []
    lines = len({piece.span[0] for piece in recurring})
    all_lines = len({piece.span[0] for piece in pieces})
    if lines >= _MANY_LINES or (lines > _FEW_LINES and lines >= _LEAST_SHARE_OF_LINES * all_lines):
        return with_loose
    text = sum(_size(piece) for piece in pieces if not (piece.is_label or piece.is_loose))
    is_much = sum(map(_size, recurring)) >= _LEAST_SHARE_OF_TEXT * text
    names_a_subject = all(_TAGS_AND_LINKS.fullmatch(flat, *piece.span) for piece in recurring)
    return recurring if is_much and all_lines > 1 and not names_a_subject else []


def _is_prose(flat: str, piece: Piece) -> bool:
    """A template's long lines are mostly questions, or are set off as quotations, comments or in italics."""
    line = flat[slice(*piece.span)].strip()
    return len(line) > _PROSE_CHARS and not _SET_OFF.match(line) and not line.endswith("?")


def _size(piece: Piece) -> int:
    return piece.span[1] - piece.span[0]


def _title_heading(note: Note) -> Heading | None:
    first = note.headings[0] if note.headings else None
    return first if first and (first.level == 1 or plain(first.text) == note.title) and _opens(note, first) else None


def _opens(note: Note, heading: Heading) -> bool:
    return not note.prose[: heading.start].strip(HIDDEN + " \t\n")


def _queries(note: Note, flat: str) -> list[Span]:
    """Return the blocks and lines in whose place an app shows other notes."""
    spans = [(fence.start, fence.end) for fence in note.layout.fenced(*QUERY_LANGUAGES)]
    if any(sign in flat for sign in _QUERY_SIGNS):
        outside_code = blank(flat, [(fence.start, fence.end) for fence in note.layout.fences])
        spans += [found.span() for found in _QUERY_LINE.finditer(outside_code, note.frontmatter.body_start)]
    return spans


def _empty_headings(note: Note, flat: str) -> list[Span]:
    """Return the lines of the headings with nothing written below them, nor below any of their subheadings."""
    empty = []
    end = len(flat)
    highest = 0  # This is the highest level among the headings from here down to the next written text.
    for heading in reversed(note.headings):
        start, below = _lines_of(flat, heading)
        if _is_written(flat, (below, end)) or highest > heading.level:
            highest = heading.level
        else:
            empty.append((start, below))
        end = start
    return empty


def _lines_of(flat: str, heading: Heading) -> Span:
    return line_start(flat, heading.start), next_line(flat, max(heading.start, heading.end - 1))


def _is_written(flat: str, span: Span) -> bool:
    return _past_filler(flat, *span) < span[1]


def _past_filler(flat: str, start: int, end: int | None = None) -> int:
    found = _FILLER_LINES.match(flat, start, len(flat) if end is None else end)
    return found.end() if found else start


def _runs(flat: str, lines: list[Span]) -> list[Span]:
    """Extend each span over the lines below it that say nothing, and join those that then touch."""
    runs: list[Span] = []
    for start, end in sorted(lines):
        if runs and start <= runs[-1][1]:
            start, known_end = runs.pop()
            end = max(end, known_end)
        runs.append((start, _past_filler(flat, next_line(flat, end - 1))))
    return runs
