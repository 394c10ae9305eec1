"""Comments: text that the app does not show, and in which no Markdown is live."""

from __future__ import annotations

import re
from typing import NamedTuple

from indexer.notes.lines import Span

_OPENING = re.compile(r"(?<!\\)(?:<!--|%%)")
_HTML_OPENING = re.compile(r"(?<!\\)<!--")
_BLANK_LINE = re.compile(r"\n[ \t]*\n")
_LINE_END = re.compile(r"[ \t]*(?:\n|\Z)")


class Comments(NamedTuple):
    html: list[Span]
    percent: list[Span]
    """Obsidian's. Links in them still count."""


def find_comments(outside_code: str, *, percent: bool = True) -> Comments:
    """In text from which code has been blanked. One that opens a line and is never closed runs to the end."""
    found, at, text = Comments([], []), 0, outside_code
    unclosed: set[str] = set()
    while opening := (_OPENING if percent else _HTML_OPENING).search(text, at):
        start, at = opening.span()
        is_html = opening[0] == "<!--"
        closing = "-->" if is_html else "%%"
        close = -1 if closing in unclosed else text.find(closing, start + 2)
        end = close + len(closing)
        if close < 0:
            unclosed.add(closing)
            if not _opens_line(text, start):
                continue
            end = len(text)
        elif not is_html and _is_stray(text, start, end):
            continue
        (found.html if is_html else found.percent).append((start, end))
        at = end
    return found


def _is_stray(text: str, start: int, end: int) -> bool:
    """Whether the two marks stand within lines of different paragraphs, as in "50%% of" and "70%% of"."""
    return not (_opens_line(text, start) or _LINE_END.match(text, end)) and bool(_BLANK_LINE.search(text, start, end))


def _opens_line(text: str, start: int) -> bool:
    before = text[max(0, start - 4) : start]
    return before.rstrip(" ").endswith("\n") or (start < 4 and not before.strip(" "))
