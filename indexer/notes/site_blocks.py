"""The blocks of MkDocs and kramdown that hold Markdown, where CommonMark sees only code or HTML."""

from __future__ import annotations

import re

# An admonition, a folded one, a tab, or a definition. Its body is indented by four spaces.
_OPENER = re.compile(r"""(?m)^([ \t>]*+)(?:(?:!!!|\?\?\?\+?) ?[\w"]|===[+!]{0,2} ["']|:   (?=\S))""")
_MARKDOWN_WITHIN = re.compile(r"(?m)(^[ \t]*+<[a-z]++(?=[^<>\n]* markdown\b)[^<>\n]*+)>(?= *$)")


def with_site_blocks_open(source: str) -> str:
    """Return the text at the same length, so that the parser reads the content of those blocks as Markdown."""
    if any(sign in source for sign in ("!!!", "???", "===", ":   ")):
        source = _OPENER.sub(_as_item, source)
    if " markdown" in source:
        # A blank line ends a block of HTML.
        source = _MARKDOWN_WITHIN.sub("\\1\n", source)
    return source


def _as_item(opener: re.Match[str]) -> str:
    """A list item's content is indented just as such a block's is."""
    return f"{opener[1]}-   ".ljust(len(opener[0]), "x")
