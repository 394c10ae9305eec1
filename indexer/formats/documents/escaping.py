"""A converted document marks its blocks, web links, footnotes and struck text in Markdown. The rest is plain text."""

from __future__ import annotations

import re

from indexer.notes.lines import with_newlines
from indexer.notes.markdown import read_structure

_CODE = r"(?<!`)(?P<ticks>`{1,3}+)[^`\n]++(?P=ticks)(?!`)"
_EQUATION = r"^\$\$\n[^$]{1,4000}+\$\$$"
_WEB_LINK = r"(?<!!)\[(?=[^\[\]\n]{1,500}\]\((?:https?://|mailto:))"
_FOOTNOTE = r"\[\^\d{1,6}\]"
_STRIKE = r"(?<!~)~~(?!~)"
_READERS_ESCAPE = r"^\\[-#<=`~]|\\\|"
_BULLET = r"^ {0,20}\* "
_MARKUP = (_CODE, _EQUATION, _WEB_LINK, _FOOTNOTE, _STRIKE, _READERS_ESCAPE, _BULLET)
_SIGN = re.compile(rf"(?m){'|'.join(_MARKUP)}|(?P<sign>[\\*_~$<&\[])")


def with_prose_escaped(text: str) -> str:
    """Return Markdown with the same lines, in which `2*3*4`, `<name>` and `$5+$x` mean just that."""
    text = with_newlines(text)
    pieces = []
    done = 0
    for start, end in read_structure(text, 0).code_blocks:
        pieces += [_escaped(text[done:start]), text[start:end]]
        done = end
    return "".join([*pieces, _escaped(text[done:])])


def _escaped(prose: str) -> str:
    return _SIGN.sub(lambda found: f"\\{found[0]}" if found["sign"] else found[0], prose)
