"""Cut text into words and stems, with the analysers that the word index uses."""

from __future__ import annotations

from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

from indexer.text.words import spaced

_TOKEN = r"[a-z](?:\+\+|#(?-u:\B))|[\p{L}\p{N}][\p{L}\p{N}\p{M}]*|\p{Emoji_Presentation}"
AS_WRITTEN = TextAnalyzerBuilder(Tokenizer.regex(_TOKEN)).filter(Filter.remove_long(130)).build()
STEMMED = (
    TextAnalyzerBuilder(Tokenizer.regex(_TOKEN))
    .filter(Filter.remove_long(130))
    .filter(Filter.stemmer("english"))
    .build()
)


def tokens(simple: str) -> list[tuple[str, str]]:
    """Each word of simplified text with its stem, just as they are indexed."""
    text = spaced(simple)
    return list(zip(AS_WRITTEN.analyze(text), STEMMED.analyze(text), strict=True))
