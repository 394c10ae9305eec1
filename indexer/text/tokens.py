"""Cut text into words and stems, with the analysers that the word index uses."""

from __future__ import annotations

import re

from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

from indexer.text.language import Language, language_of
from indexer.text.words import STOP_WORDS, UNSPACED, roots, simplify, simplify_in_place, spaced

_TOKEN = r"[a-z](?:\+\+|#(?-u:\B))|[\p{L}\p{N}][\p{L}\p{N}\p{M}]*|\p{Emoji_Presentation}"
AS_WRITTEN = TextAnalyzerBuilder(Tokenizer.regex(_TOKEN)).filter(Filter.remove_long(130)).build()
STEMMED = (
    TextAnalyzerBuilder(Tokenizer.regex(_TOKEN))
    .filter(Filter.remove_long(130))
    .filter(Filter.stemmer("english"))
    .build()
)


def tokens(simple: str) -> list[tuple[str, str]]:
    """Return each word of simplified text with its stem, just as they are indexed."""
    text = spaced(simple)
    return list(zip(AS_WRITTEN.analyze(text), STEMMED.analyze(text), strict=True))


def highlights(query: str, text: str) -> list[tuple[int, int]]:
    """Return the start and end of each word of `text` that is a form of a word of the query, in order."""
    asked = simplify(query)
    simple = simplify_in_place(text)
    wanted = [token for token in tokens(UNSPACED.sub(" ", asked)) if token[0] not in STOP_WORDS]
    stems = {stem for _, stem in wanted}
    # The stemmer knows English alone. Elsewhere a word's first letters stand in, as they do in the index.
    foreign = language_of(simple) is Language.OTHER
    wanted_roots = {root for word, _ in wanted for root in roots(word)} if foreign else set()
    spans = []
    end = 0
    for word in AS_WRITTEN.analyze(UNSPACED.sub(" ", simple)):
        start = simple.index(word, end)
        end = start + len(word)
        indexed = simplify(word)
        if stems.intersection(STEMMED.analyze(indexed)) or wanted_roots.intersection(roots(indexed)):
            spans.append((start, end))
    if unspaced := sorted(UNSPACED.findall(asked), key=len, reverse=True):
        spans += [found.span() for found in re.finditer("|".join(unspaced), simple)]
    return sorted(spans)
