"""Where a pattern matches in a line, so that the matches can be marked."""

from __future__ import annotations

from collections.abc import Callable
from itertools import accumulate

from tantivy import TextAnalyzerBuilder, Tokenizer

from indexer.notes.lines import Span


def match_finder(pattern: str) -> Callable[[str], list[Span]]:
    """Return a function that gives the spans of a pattern's matches, up to the first that is empty.

    Tantivy's tokenizer has the same `regex` crate as the search. It gives each match's text and not its place, so a
    second one gives the text up to each match's end. Both take what follows a match for a new text.
    """
    try:
        matches = TextAnalyzerBuilder(Tokenizer.regex(pattern)).build()
        stretches = TextAnalyzerBuilder(Tokenizer.regex(rf"\A(?s:.*?)(?:{pattern})")).build()
    except ValueError:  # A pattern may end in a comment, which takes in the closing bracket.
        return lambda line: []

    def spans(line: str) -> list[Span]:
        ends = accumulate(map(len, stretches.analyze(line)))
        return [(end - len(match), end) for match, end in zip(matches.analyze(line), ends, strict=False)]

    return spans
