"""Where the strings of a TOML block are written. Only they can hold a link or a path: `[[name]]` opens a table."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from indexer.notes.lines import Span, blank

_STRING = r'''"""(?:[^"\\]|\\.|"(?!""))*+"{3,5}|"(?:[^"\\\n]|\\.)*+"|\'\'\'(?:[^']|'(?!''))*+'{3,5}|'[^'\n]*+\''''
_TOKEN = re.compile(rf"#[^\n]*+|(?:(?P<string>{_STRING})|[\w-]++)(?P<equals>[ \t]*+=)?", re.DOTALL)


class TomlString(NamedTuple):
    key: str
    """The name before the nearest equals sign."""
    span: Span
    """The string lies here, with its quotes."""


def toml_strings(text: str, block: Span) -> Iterator[TomlString]:
    """Yield the strings that are values in a block of valid TOML."""
    key = ""
    for token in _TOKEN.finditer(text, *block):
        if token["equals"]:
            key = token[0].strip("\"' \t=")
        elif token["string"]:
            yield TomlString(key, token.span())


def only_strings(text: str, block: Span) -> str:
    """Return the text up to the block's end, with all but its strings blanked."""
    edges = [0, *(edge for string in toml_strings(text, block) for edge in string.span), block[1]]
    return blank(text[: block[1]], list(zip(edges[::2], edges[1::2], strict=True)))
