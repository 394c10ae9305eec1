"""Other forms under which a word is found: its camelCase parts, two letters for an umlaut, no joined article."""

from __future__ import annotations

import re
import unicodedata
from itertools import filterfalse
from string import ascii_lowercase, ascii_uppercase, digits

from indexer.text.words import simplify

_CAMEL_WORD = re.compile(r"(?<![^\W_])[^\W_]{0,60}?(?:[a-z][A-Z]|[A-Z]{2}[a-z]{2})[^\W_]{0,60}+(?![^\W_])")
_SHAPE_OF = dict.fromkeys(ascii_uppercase, "A") | dict.fromkeys(ascii_lowercase + digits + "?", "a")
"""A capital becomes A, and whatever else may be in a word becomes a. The ? stands for all that is not ASCII."""
_SHAPES = "".join(_SHAPE_OF.get(chr(code), " ") for code in range(256)).encode()
_FROM_A_HUMP = re.compile(rb"A(?:(?<=aA)|Aaa)[^ ]*+")
_PART = re.compile(r"[A-Z]+(?![^\W\d_A-Z]{2})[a-z]?|[A-Z]?[^\W\d_A-Z]+")
_TWO_LETTERS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "å": "aa", "ø": "oe"})
_WITH_UMLAUT = re.compile(r"(?<![^\W_])[^\W_]{0,60}?[äöüåø][^\W_]*")
_AS_ONE_LETTER = re.compile(r"(?<=[aou])e|(?<=a)a")
# Arabic and Hebrew write "and", "the" and the short prepositions as the start of the next word.
_JOINED = re.compile(r"(?<!\w)(?:[وف]?(?:[بك]?ال|لل)|و|ו?ש?[בכלמה]|ו)(\w{3,})")
_KOREAN_NOUN = re.compile(r"([가-힣])(?:에서|에게|으로|부터|까지|[이가은는을를의에도만와과로])")
_SOFT_HYPHEN = re.compile(r"(?<!\w)(\w{4,60}+)\xad(\w{4,60})")
_SEMITIC = re.compile(r"[\u05d0-\u064a]")


def camel_parts(word: str) -> list[str]:
    """Return the simplified parts of a word such as `parseHTTPQuery`. An ordinary word has none."""
    return [simplify(part) for part in _PART.findall(word) if len(part) > 1] if _CAMEL_WORD.fullmatch(word) else []


def _camel_words(text: str) -> set[str]:
    """The pattern for such words is slow, so it is shown only those that have the right shape."""
    shape = text.encode("ascii", "replace").translate(_SHAPES)
    likely = {text[shape.rfind(b" ", 0, hump.start()) + 1 : hump.end()] for hump in _FROM_A_HUMP.finditer(shape)}
    return set(_CAMEL_WORD.findall(" ".join(likely)))


def two_letters(word: str) -> str:
    """Spell a word as it is typed without umlauts: `München` becomes `muenchen`."""
    return simplify(unicodedata.normalize("NFC", word).lower().translate(_TWO_LETTERS))


def one_letter(simple: str) -> str:
    """Spell a word as its form with umlauts is simplified: `muenchen` becomes `munchen`."""
    return _AS_ONE_LETTER.sub("", simple)


def unjoined(simple: str) -> list[str]:
    """Return the Arabic and Hebrew words of a text without the articles and prepositions joined to them."""
    return _JOINED.findall(simple) if not simple.isascii() and _SEMITIC.search(simple) else []


def without_particle(word: str) -> str:
    """Return a Korean noun of one syllable without its particle. Longer ones are found by their pairs of syllables."""
    return found[1] if (found := _KOREAN_NOUN.fullmatch(word)) else ""


def other_forms(text: str, simple: str) -> str:
    """Return the other forms of all the words of a text, simplified. `simple` is the text simplified."""
    forms = [part for word in _camel_words(text) for part in camel_parts(word)]
    if not text.isascii():
        accented = unicodedata.normalize("NFC", " ".join(filterfalse(str.isascii, text.split()))).lower()
        forms += [*map(two_letters, _WITH_UMLAUT.findall(accented)), *unjoined(simple)]
        forms += [simplify(part) for parts in _SOFT_HYPHEN.findall(accented) for part in parts]
    return " ".join(forms)
