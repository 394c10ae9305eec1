"""Finds the tables that an author has typed in Markdown, Org, reST, TeX or HTML, to leave out those with passwords.

Each of these formats can hold another's tables, so all kinds are looked for in any text.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from itertools import pairwise, takewhile

from indexer.formats.documents.grids import Row, holds_passwords, speaks_of_passwords

_BORDER = r"[ \t>]*+\+[-=:][-=+:]*+[ \t]*+"
_RULER = r"[ \t]*+[-=]{2,}+(?: ++[-=]{2,}+)++[ \t]*+"
_INDENTED_LINES = r"(?:\n(?:[ \t]*+$|(?P=indent)[ \t].*+))*+"
_TEX_TABLE = r"(?:[a-z]*tabular[*a-z]?|longtable\*?|[a-z]*tblr|(?:long)?tabu|array)"

_WITH_BARS = re.compile(rf"(?m)(?:^(?:{_BORDER}$|[^|\n]*+\|.*+)\n?){{2,}}+")
_RST_SIMPLE = re.compile(rf"(?m)^(?=[ \t]*+=){_RULER}$(?:\n(?!{_RULER}(?:\n[ \t]*+$|\Z)).*+)*+")
_PANDOC_SIMPLE = re.compile(rf"(?m)^.++\n(?=[ \t]*+-){_RULER}$(?:\n(?![ \t]*+$).++)*+")
_PANDOC_MULTILINE = re.compile(
    rf"(?m)^[ \t]*+-{{5,}}+[ \t]*+\n(?:(?![ \t]*+(?:-|$)).++\n){{1,5}}+{_RULER}$(?:\n(?![ \t]*+-{{5,}}+[ \t]*+$).*+)*+"
)
_RST_LIST = re.compile(rf"(?m)^(?P<indent>[ \t]*+)\.\. list-table::.*+{_INDENTED_LINES}")
_RST_CSV = re.compile(rf"(?m)^(?P<indent>[ \t]*+)\.\. csv-table::.*+{_INDENTED_LINES}")
_IN_TEX = re.compile(rf"(?s)\\begin\{{({_TEX_TABLE})\}}(?:(?!\\end\{{\1\}}).)*+")
_IN_HTML = re.compile(r"(?is)<table\b(?:(?!</table\b).)*+")

_RULE = re.compile(r"[+:| \t]*+[-=][-=+:| \t]*+")
_RULER_LINE = re.compile(rf"(?m)^{_RULER}$")
_OPTION = re.compile(r"(?m)^[ \t]*+(?:\.\. .*+|:header:|:[\w-]++:.*+)")
_TEX_MARKUP = re.compile(
    r"\\begin\{[^{}]*+\}(?:\[\w*+\]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+|\\multi(?:column|row)(?:\{[^{}]*+\}){2}|\\[a-zA-Z]++"
)
_HTML_TAG = re.compile(r"<[^<>]*+>")


def without_passwords(text: str) -> str:
    """Empty the lines of each table that has a column for passwords. The other lines keep their numbers."""
    if speaks_of_passwords(text):
        for pattern, rows_of in _KINDS:
            text = _emptied(text, pattern, rows_of)
    return text


def _emptied(text: str, pattern: re.Pattern[str], rows_of: Callable[[str], Iterable[Row]]) -> str:
    def checked(found: re.Match[str]) -> str:
        table = found[0]
        return "\n" * table.count("\n") if speaks_of_passwords(table) and holds_passwords(rows_of(table)) else table

    return pattern.sub(checked, text)


def _between_bars(table: str) -> list[Row]:
    """Lines of prose or code may have bars too. Those of a table have a rule among them, or bars at both ends."""
    lines = [line.strip("> \t") for line in table.splitlines()]
    if not any(map(_RULE.fullmatch, lines)):
        lines = [line for line in lines if line.startswith("|") and line.count("|") > 1]
    return [line.removeprefix("|").split("|") for line in lines if not _RULE.fullmatch(line)]


def _under_ruler(table: str) -> list[Row]:
    ruler = _RULER_LINE.findall(table)[0]
    starts = [column.start() for column in re.finditer(r"\S+", ruler)]
    lines = (line for line in table.splitlines() if not _RULE.fullmatch(line))
    return [_cut(line, [0, *starts[1:]]) for line in lines]


def _cut(line: str, starts: list[int]) -> Row:
    within = takewhile(lambda start: start < len(line), starts)
    return [line[start:end] for start, end in pairwise([*within, len(line)])]


def _as_list(table: str) -> list[Row]:
    rows = re.split(r"(?m)^[ \t]*+[-*+](?=\s++[-*+]\s)", _OPTION.sub("", table))
    return [re.split(r"(?m)^[ \t]*+[-*+](?=\s)", row)[1:] for row in rows]


def _as_csv(table: str) -> list[Row]:
    return [re.split("[,;\t]", line.strip()) for line in _OPTION.sub("", table).splitlines() if line.strip()]


def _in_tex(table: str) -> list[Row]:
    return [row.split("&") for row in _TEX_MARKUP.sub("", table.replace("\\\\", "\0")).split("\0")]


def _in_html(table: str) -> list[Row]:
    rows = (re.split(r"(?i)(?=<t[dh]\b)", row)[1:] for row in re.split(r"(?i)<tr\b", table))
    return [[_HTML_TAG.sub("", cell) for cell in row] for row in rows]


_KINDS = (
    (_WITH_BARS, _between_bars),
    (_PANDOC_MULTILINE, _under_ruler),
    (_RST_SIMPLE, _under_ruler),
    (_PANDOC_SIMPLE, _under_ruler),
    (_RST_LIST, _as_list),
    (_RST_CSV, _as_csv),
    (_IN_TEX, _in_tex),
    (_IN_HTML, _in_html),
)
