"""What a base's filters and formulas name. They are code, so a change tells of them and leaves them alone."""

from __future__ import annotations

import re
from collections.abc import Iterator

from indexer.notes.dialect import Dialect
from indexer.notes.names import fold
from indexer.notes.parse import parse

_LINK = re.compile(r"""\[\[([^\[\]|#]+)|\b(?:link|hasLink|file)\(\s*["']([^"'\n]+)""")
_QUOTED = re.compile(r""""([^"'\n]+)"|'([^"'\n]+)'""")


def base_blocks(path: str, text: str, dialect: Dialect) -> list[str]:
    """Return the bases that a note holds in fenced blocks."""
    return [fence.code(text) for fence in parse(path, text, dialect).layout.fenced("base")]


def links_in_base(text: str) -> Iterator[str]:
    return (wiki or called for wiki, called in _LINK.findall(text))


def names_property(text: str, names: list[str]) -> bool:
    """Whether a base has one of those folded names as a word, but for the keys of its own YAML."""
    wanted = "|".join(map(re.escape, names))
    return re.search(rf"(?<![\w-])(?<!file\.)(?:{wanted})(?![\w(:-])", fold(text)) is not None


def quoted_beside(text: str, *words: str) -> Iterator[str]:
    """Yield the folded strings on lines with one of the words, such as `folder` for `file.inFolder("Books")`."""
    lines = (line for line in fold(text).splitlines() if any(word in line for word in words))
    return (double or single for line in lines for double, single in _QUOTED.findall(line))
