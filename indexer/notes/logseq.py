"""Where Logseq's pages differ from other Markdown."""

from __future__ import annotations

import re
from datetime import datetime, time
from urllib.parse import unquote

from indexer.notes.dialect import Dialect
from indexer.notes.moment import format_moment, parse_day
from indexer.notes.names import name_of

LONG_TAG = re.compile(r"#(?<![^\s]#)\[\[([^\[\]\n\x00]{1,200})\]\]")
_INDENT = re.compile(r"(?m)^\t+")


def flattened(source: str) -> str:
    """The text at the same length, for the Markdown parser, to which a block under a heading would be indented code."""
    return _INDENT.sub(lambda tabs: "\n" * len(tabs[0]), source)


def page_name(path: str, dialect: Dialect) -> str:
    """The name by which links know a file: `a/b` for `a___b.md`, and for a journal its day in words."""
    name = name_of(path)
    if dialect.journal_title and (day := parse_day(name, dialect.daily_format or "YYYY-MM-DD")):
        return format_moment(datetime.combine(day, time(12)), dialect.journal_title)
    return unquote(name.replace("___", "/"))
