"""The trees of texts that are no notes: a document's Markdown, a spreadsheet's grids, and text as it was written."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import groupby

from brain.web.rendering.blocks import render
from brain.web.rendering.nodes import Element, Node
from indexer.formats.documents.escaping import with_prose_escaped
from indexer.notes.dialect import PLAIN, Dialect
from indexer.notes.frontmatter import read_frontmatter
from indexer.notes.lines import with_newlines

_RULE = re.compile(r"\|(?: --- \|)+")
_CELL_BORDER = re.compile(r"(?<!\\)\|")

_NumberedLine = tuple[int, str]


class _DocumentDialect(Dialect):
    """Nothing in a document is a tag."""

    tag_pattern = re.compile(r"(?!)")


def as_written(text: str, first_line: int = 1) -> list[Node]:
    rows = (["div", {"lines": [number, number]}, f"{line}\n"] for number, line in _numbered(text, first_line))
    return [["pre", {"class": "source"}, *rows]]


def as_markdown(text: str) -> list[Node]:
    body_start = read_frontmatter(text).body_start
    head = as_written(text[:body_start]) if body_start else []
    return [*head, *render(text, _DocumentDialect(), [(0, body_start)])]


def as_converted(text: str) -> list[Node]:
    """Show the headings, lists, tables and web links that a reader has marked, and all else as it stands."""
    return render(with_prose_escaped(text), PLAIN, extended=False)


def as_grids(text: str, first_line: int = 1, header: str = "") -> list[Node]:
    """Show sheets, whose cells are no Markdown. `header` is that of a table in whose rows the text starts."""
    blocks: list[Node] = []
    for is_table, lines in groupby(_numbered(text, first_line), key=lambda line: line[1].startswith("|")):
        if is_table:
            blocks.append(_table(list(lines), "" if blocks else header))
        else:
            blocks += [_title(*line) for line in lines if line[1]]
    return blocks


def _numbered(text: str, first_line: int) -> Iterator[_NumberedLine]:
    return enumerate(with_newlines(text).removesuffix("\n").split("\n"), first_line)


def _title(number: int, line: str) -> Element:
    placed = {"lines": [number, number]}
    return (
        ["h2", placed, line.removeprefix("## ")] if line.startswith("## ") else ["p", placed, line.removeprefix("\\")]
    )


def _table(lines: list[_NumberedLine], header: str) -> Element:
    rows: list[Node] = [["tr", {}, *_cells("th", header)]] if header else []
    for number, line in lines:
        if not _RULE.fullmatch(line):
            rows.append(["tr", {"lines": [number, number]}, *_cells("td" if rows else "th", line)])
    return ["table", {}, *rows]


def _cells(tag: str, line: str) -> list[Element]:
    return [[tag, {}, cell.strip().replace("\\|", "|")] for cell in _CELL_BORDER.split(line)[1:-1]]
