"""Put the times of a query that is in another language into English, so that one grammar reads them all."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

from indexer.notes.calendar_words import (
    ENGLISH_MONTHS,
    MONTHS,
    WORD,
    month_of,
)
from indexer.notes.locales import COMMON_LANGUAGES, LANGUAGES
from indexer.text.east_asian_times import east_asian_times
from indexer.text.translation import MOST_OF_A_FORM, Piece, Translation
from indexer.text.words import STOP_WORDS, UNSPACED

_PHRASES = {
    "today": "heute|hoy|aujourd['’]hui|oggi|hoje|vandaag|сегодня",
    "the day before yesterday": "vorgestern|anteayer|antes de ayer|avant-hier|anteontem|eergisteren|позавчера",
    "yesterday": "gestern|ayer|ieri|ontem|gisteren|вчера",
    "last week": "(?:letzte|vorige)n? woche|la semaine derniere|la semana pasada",
    "last month": "(?:letzte|vorige)n monat|le mois dernier|el mes pasado",
    "last year": "(?:letzte|vorige)[sn] jahr|l['’]annee derniere|el ano pasado",
    "since": "seit|depuis|desde",
}
_PHRASE = re.compile(rf"\b(?:{'|'.join(f'({words})' for words in _PHRASES.values())})\b")
_FOREIGN_LEAD = r"im|en|em|nel|seit|depuis|desde|bis"
_MAYBE_A_MONTH = re.compile(
    rf"(?:\b(?:(?P<lead>{_FOREIGN_LEAD})|(?P<english_lead>in|since)|(?P<day>\d\d?)(?:\.|er)?(?: de)?)[ -])?"
    rf"(?P<word>{WORD})(?=(?:\.?,?[ -](?:de )?(?:(?P<year>(?:19|20)\d\d)|(?P<day_after>\d\d?))\b)?)"
)
_HAS_COMPANY = re.compile(rf"\d|\b(?:{_FOREIGN_LEAD}|in|since) ")
_ALSO_NAMES = ("mars", "mayo", "julio", "mart", "marc", "ago")
"""These months of other languages are as often names or English words."""


def translate(simple: str, *, multilingual: bool) -> Translation:
    """Translate the times in a simplified query. With `multilingual`, any language's month may follow "in"."""
    pieces: list[Piece] = []
    found = [*_phrases(simple), *_months(simple, multilingual)]
    if not simple.isascii() and UNSPACED.search(simple):
        found += east_asian_times(simple)
    for piece in found:
        if not any(piece.span[0] < other.span[1] and other.span[0] < piece.span[1] for other in pieces):
            pieces.append(piece)
    return Translation(simple, pieces)


def _phrases(simple: str) -> Iterator[Piece]:
    for found in islice(_PHRASE.finditer(simple), MOST_OF_A_FORM):
        assert found.lastindex
        yield Piece(found.span(), list(_PHRASES)[found.lastindex - 1], is_sure=False)


def _months(simple: str, multilingual: bool) -> Iterator[Piece]:
    """Only a word in the company of a number or a preposition is looked up, as the names take time to load."""
    if not _HAS_COMPANY.search(simple):
        return
    months = (_month(found, multilingual) for found in _MAYBE_A_MONTH.finditer(simple))
    yield from islice(filter(None, months), MOST_OF_A_FORM)


def _month(found: re.Match[str], multilingual: bool) -> Piece | None:
    word = found["word"]
    is_whole_date = bool(found["day"] and found["year"])
    is_foreign = bool(found["lead"]) or not word.isascii()
    has_number = found["day"] or found["year"] or (found["day_after"] and (multilingual or is_foreign))
    if word in MONTHS:
        return Piece(found.span("word"), word) if found["lead"] and word != "mar" else None
    if word in STOP_WORDS or not (has_number or found["lead"] or (found["english_lead"] and multilingual)):
        return None
    is_dated = found["year"] and word != "ago"
    is_doubtful = word in _ALSO_NAMES and not (is_whole_date or found["lead"] or is_dated)
    if is_doubtful and not (found["day"] and word != "ago"):
        return None
    full_in = LANGUAGES if multilingual or is_foreign or is_whole_date else COMMON_LANGUAGES
    month = month_of(word, short_in=COMMON_LANGUAGES if has_number else (), full_in=full_in)
    is_sure = not is_doubtful and (is_foreign or bool(found["day"]))
    return Piece(found.span("word"), ENGLISH_MONTHS[month - 1], is_sure) if month else None
