"""Comments: text that the app does not show, and in which no Markdown is live."""

from __future__ import annotations

import re
from typing import NamedTuple

from indexer.notes.lines import Span, blank, without_line_ends
from indexer.notes.markdown import Structure

_OPENING = re.compile(r"(?<!\\)(?:<!--|%%)")
_HTML_OPENING = re.compile(r"(?<!\\)<!--")
_BLANK_LINE = re.compile(r"\n[ \t]*\n")
_LINE_END = re.compile(r"[ \t]*(?:\n|\Z)")


class Comments(NamedTuple):
    html: list[Span]
    percent: list[Span]
    """These are Obsidian's. Links in them still count."""

    def in_order(self) -> list[Span]:
        return sorted([*self.html, *self.percent])


def without_code(source: str, body_start: int, structure: Structure, filler: str) -> str:
    """Overwrite the frontmatter, code and display maths, in which nothing opens a comment, a link or a tag."""
    blocks = without_line_ends(source, [(0, body_start), *structure.code_blocks])
    return blank(source, [*blocks, *structure.literals], filler)


def find_comments(text: str, *, percent: bool) -> Comments:
    """Find them in what `without_code` returns. One that opens a line and is never closed runs to the end."""
    found = Comments([], [])
    if "<!--" not in text and "%%" not in text:
        return found
    at = 0
    unclosed: set[str] = set()
    pattern = _OPENING if percent else _HTML_OPENING
    while opening := pattern.search(text, at):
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
    """Whether the two markers stand within lines of different paragraphs, as in "50%% of" and "70%% of"."""
    return not (_opens_line(text, start) or _LINE_END.match(text, end)) and bool(_BLANK_LINE.search(text, start, end))


def _opens_line(text: str, start: int) -> bool:
    before = text[max(0, start - 4) : start]
    return before.rstrip(" ").endswith("\n") or (start < 4 and not before.strip(" "))
