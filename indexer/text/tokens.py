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
# The word index is given texts that `separated` has cut, which it splits at a fifth of the pattern's cost.
SEPARATED = TextAnalyzerBuilder(Tokenizer.whitespace()).filter(Filter.remove_long(130)).build()
SEPARATED_AND_STEMMED = (
    TextAnalyzerBuilder(Tokenizer.whitespace())
    .filter(Filter.remove_long(130))
    .filter(Filter.stemmer("english"))
    .build()
)
_NEEDS_THE_PATTERN = re.compile(r"[^\x00-\x22\x24-\x2a\x2c-\x7f](?<![^a-z][#+])")
"""It finds what is not ASCII, and a # or + after a letter."""
_PLAIN_AGAIN = re.compile(r"\n| [ -~]{30}")
"""The pattern is used up to here, as a call for each word of a line in Greek would cost more than it saves."""
_SIGNS_AS_SPACES = bytes(code if bytes([code]).isalnum() else ord(" ") for code in range(256))


def separated(text: str) -> str:
    """Return the words that `AS_WRITTEN` finds, with only spaces between them. Most need no pattern for that."""
    parts = []
    done = 0
    while found := _NEEDS_THE_PATTERN.search(text, done):
        start = max(text.rfind(" ", done, found.start()), done)
        parts.append(text[done:start].encode().translate(_SIGNS_AS_SPACES).decode())
        plain = _PLAIN_AGAIN.search(text, found.end())
        done = plain.start() if plain else len(text)
        parts += AS_WRITTEN.analyze(text[start:done])
    parts.append(text[done:].encode().translate(_SIGNS_AS_SPACES).decode())
    return " ".join(parts)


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


def telling_tokens(simple: str) -> list[tuple[str, str]]:
    """Return each word of a simplified text with its stem, without stop words and single letters."""
    return [(word, stem) for word, stem in tokens(simple) if word not in STOP_WORDS and len(word) > 1]


def telling_words(simple: str) -> dict[str, str]:
    """Return a spelling for each stem of a simplified text's telling tokens."""
    return {stem: word for word, stem in telling_tokens(simple)}
