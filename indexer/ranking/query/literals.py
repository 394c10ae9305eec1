"""The parts of a query that are code, in which signs and letter case count: a flag, an operator, a call."""

from __future__ import annotations

import re
from typing import NamedTuple

_MOST_CHARS = 300
_MOST_PARTS = 6
_ENCLOSED = re.compile(r"""(`+|["'])(.+)\1""", re.DOTALL)
_IN_BACKTICKS = re.compile(r"`+([^`]+)`+")
_SENTENCE_END = re.compile(r"(?<=[\w)\]}])[,.;:?!]$")
# These look like code and are words: C++, C#, R&D, CD4+, 5%, $20, -3, (aside), and dashes and dots as punctuation.
_PROSE = re.compile(r"""[("'\[]*(?:\w+(?:\+\+?|#|&\w+)|[-+~<>$#]?\d[\d.,]*\w*%?|\w[\w.,/:@'-]*)[)"'\],.;:?!]*|\.{3}""")
_CODE = re.compile(r"[!-/:-@\[-`{-~]")
_STRONG_CODE = re.compile(r"^[-.:/!]{1,2}[^\W\d]|[#$%&*+<=>@\\^{|}~]|\w[(\[]|^[!-/:-@\[-`{-~]+$")


class Literals(NamedTuple):
    whole: str = ""
    """This is the query itself, if it has signs that no sentence has."""
    parts: tuple[str, ...] = ()
    """These are what stands in backticks, and each piece of code alone and with the word before it."""

    @property
    def all(self) -> list[str]:
        return list(dict.fromkeys(filter(None, (self.whole, *self.parts))))


def literals_of(text: str) -> Literals:
    text = text.strip()
    if len(text) > _MOST_CHARS:
        return Literals()
    parts = [part.strip() for part in _IN_BACKTICKS.findall(text) if part.strip()]
    enclosed = _ENCLOSED.fullmatch(text)
    words = (enclosed[2] if enclosed else text).replace("`", "").split()
    signed = [place for place, word in enumerate(words) if _CODE.search(word) and not _PROSE.fullmatch(word)]
    if not (signed or parts):
        return Literals()
    for place in signed:
        code = _SENTENCE_END.sub("", words[place])
        if len(code) > 1 and code != "--" and _STRONG_CODE.search(code):
            parts += [" ".join([*words[place - 1 : place], code]), code]
    return Literals(" ".join(words), tuple(dict.fromkeys(parts))[:_MOST_PARTS])
