"""The form in which words are compared: no case, no accents, and scripts without spaces cut into pieces."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache
from itertools import pairwise

ROOT_LETTERS = 5
STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been before being between both but by can could
    d did do does doing during each for from had has have having he her here hers him his how i if in into is it its
    itself just ll m me my of on or other our ours re s she should so some such t than that the their theirs them then
    there these they this those through to too us ve very was we were what when where which while who whom whose why
    will with would you your yours""".split()  # noqa: SIM905
)
QUOTED = re.compile(r'["“„«]([^"“”„«»]+)["”“»]')

_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
# Latin, Greek and Cyrillic accents; Hebrew and Arabic vowel points; soft hyphens and variation selectors.
_DIACRITICS = re.compile(r"[\u0300-\u036f\u05b0-\u05bd\u05bf-\u05c2\u0640\u064b-\u065f\u00ad\ufe00-\ufe0f]")
_SIGNS = re.compile(r"[™℠]")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "ð": "d", "þ": "th"})
_CJK = r"\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7a3\U00020000-\U0003134f"
_SOUTHEAST_ASIAN = r"\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ecd\u1000-\u103f\u1780-\u17d3"
UNSPACED = re.compile(rf"[{_CJK}{_SOUTHEAST_ASIAN}]+")
# One character, or in Thai, Lao, Burmese and Khmer a consonant with the vowels and signs that cling to it.
_UNIT = re.compile(r"[\u0e40-\u0e44\u0ec0-\u0ec4]?.[\u0e30-\u0e3a\u0e47-\u0e4e\u0eb0-\u0ebc\u0ec8-\u0ecd\u102b-\u103e\u17b6-\u17d3]*")  # noqa: E501 # fmt: skip
_LONG_WORD = re.compile(rf"([a-z\u00df-\u06d3]{{{ROOT_LETTERS}}})[a-z\u00df-\u06d3]*")
_NOT_IN_LABEL = re.compile(r"[\s!-\"$-*,-/:-@\[-`{-~\u2010-\u2027\u3001-\u3003]+")


def simplify(text: str) -> str:
    """Return the text without case, accents or compatibility forms."""
    return text.lower() if text.isascii() else _NOT_ASCII.sub(lambda found: _simplified(found[0]), text).lower()


def _simplified(text: str) -> str:
    bare = _DIACRITICS.sub("", unicodedata.normalize("NFKD", _SIGNS.sub(" ", text)).casefold())
    return unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS)


def outside_quotes(text: str) -> str:
    """Return the text with each quoted phrase blotted out. No offset moves."""
    return QUOTED.sub(lambda quoted: "_" * len(quoted[0]), text)


def spaced(simple: str) -> str:
    """Write each stretch without spaces as its units and their pairs: 图书馆 becomes 图 图书 书 书馆 馆.

    In that order, any part of a stretch is a phrase of the whole.
    """
    return simple if simple.isascii() else UNSPACED.sub(_units_and_pairs, simple)


def _units_and_pairs(found: re.Match[str]) -> str:
    units = _UNIT.findall(found[0])
    return f" {' '.join(f'{unit} {unit}{after}' for unit, after in pairwise(units))} {units[-1]} "


def is_unspaced(word: str) -> bool:
    return not word.isascii() and UNSPACED.match(word) is not None


def lone_units(simple: str) -> set[str]:
    """Return the units that are only part of a longer stretch without spaces, and say little alone."""
    stretches = [_UNIT.findall(stretch) for stretch in UNSPACED.findall(simple)]
    standing_alone = {units[0] for units in stretches if len(units) == 1}
    return {unit for units in stretches for unit in units} - standing_alone


def roots(simple: str) -> list[str]:
    """Return the first letters of each long word, which serve as stems in most languages."""
    return _LONG_WORD.findall(simple)


def label(text: str) -> str:
    """Return the form in which a query equals a name, a title or an alias."""
    simple = simplify(text)
    return _NOT_IN_LABEL.sub(" ", simple).strip() or simple.strip()


def simplify_in_place(text: str) -> str:
    """Simplify a text so that no offset moves: a character that would change length is kept."""
    if text.isascii():
        return text.lower()
    return _NOT_ASCII.sub(lambda found: "".join(map(_one_for_one, found[0])), text).lower()


@lru_cache(maxsize=16384)
def _one_for_one(character: str) -> str:
    simple = _simplified(character).lower()
    if len(simple) == 1:
        return simple
    return character if len(character.lower()) == 1 else " "
