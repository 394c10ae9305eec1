"""What a base's filters and formulas name. They are code, so a change tells of them and leaves them alone."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator

from indexer.notes.names import fold
from indexer.notes.parse import parse

_BLOCK = re.compile(r"(?s)[ \t]*(?:`{3,}|~{3,})[ \t]*base[ \t\r]*\n(.*?)(?:\n[ \t>]*(?:`{3,}|~{3,})\s*)?\Z")
_LINK = re.compile(r"""\[\[([^\[\]|#]+)|\b(?:link|hasLink|file)\(\s*["']([^"'\n]+)""")
_QUOTED = re.compile(r""""([^"'\n]+)"|'([^"'\n]+)'""")


def base_blocks(path: str, text: str) -> list[tuple[int, str]]:
    """The bases that a note holds in code blocks, each with where it starts."""
    blocks = [(start, _BLOCK.match(text, start, end)) for start, end in parse(path, text).code_blocks]
    return [(start, textwrap.dedent(re.sub(r"(?m)^(?:> ?)+", "", block[1]))) for start, block in blocks if block]


def links_in_base(text: str) -> Iterator[str]:
    return (wiki or called for wiki, called in _LINK.findall(text))


def quoted_beside(text: str, *words: str) -> Iterator[str]:
    """The folded strings on the lines that hold one of the words, such as `folder` for `file.inFolder("Books")`."""
    lines = (line for line in fold(text).splitlines() if any(word in line for word in words))
    return (double or single for line in lines for double, single in _QUOTED.findall(line))
