"""Reads CSV and TSV, whatever their separator. Runs in the child process."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, pairwise

from indexer.formats.documents.draft import Draft
from indexer.formats.reading import Source, Text
from indexer.formats.text import decoded

# Of two that fit equally well, the first is less likely to be part of a value.
_SEPARATORS = "\t;,|"
_STATED_SEPARATOR = re.compile(r'(?i)"?sep=([^\r\n"])"?[,;\t]*(?:\r\n|\r|\n)')
_SAMPLED_ROWS = 200
_SAMPLED_CHARS = 100_000


def read(source: Source) -> Text:
    text = decoded(source.file.read()).lstrip("\r\n")
    csv.field_size_limit(len(text) + 1)
    if stated := _STATED_SEPARATOR.match(text):
        separator = stated[1]
        text = text[stated.end() :]
    else:
        separator = max(_SEPARATORS, key=lambda each: _agreeing_rows(text[:_SAMPLED_CHARS], each))
    draft = Draft(source.limits)
    try:
        table = draft.table(_rows(text, separator, strict=True))
    except csv.Error:
        # A quote that is never closed would take all later rows into one cell.
        table = draft.table(row for line in _lines(text) for row in _rows(line, separator))
    return draft.finish(table)


def _lines(text: str) -> Iterator[str]:
    return io.StringIO(text, newline="")


def _rows(text: str, separator: str, *, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(_lines(text), delimiter=separator, skipinitialspace=separator != " ", strict=strict)


def _agreeing_rows(sample: str, separator: str) -> int:
    """Count the rows that this separator cuts into the commonest number of cells, if that is more than one."""
    widths = [len(row) for row in islice(_rows(sample, separator), _SAMPLED_ROWS) if row]
    # In a list of one column, a value here and there may have a comma.
    if len(widths) > 2 and all(min(neighbours) == 1 for neighbours in pairwise(widths)):
        return 0
    return max(Counter(width for width in widths if width > 1).values(), default=0)
