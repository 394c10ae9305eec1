"""What one would build in an afternoon: BM25, nearest vectors, and reciprocal rank fusion."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import tantivy

from benchmarks.sets import JudgedSet, Query, sample
from indexer.embedding.base import Vectors
from indexer.notes.names import is_within
from indexer.notes.parse import parse
from indexer.text.words import UNSPACED

Ranking = list[str]

CANDIDATES = 50
"""The length of each list that is fused. It is the most that one call of `search_notes` gives."""
_RRF_K = 60
_QUERY_CHARS = 10_000
_LANGUAGES = (
    *("english", "danish", "dutch", "finnish", "french", "german", "hungarian"),
    *("italian", "norwegian", "portuguese", "russian", "spanish", "swedish"),
)
"""Tantivy has a stemmer and stop words for each of these."""


def word_index(
    documents: Iterable[tuple[str, str]], folder: Path | None = None, language: str = "english"
) -> tantivy.Index:
    """Tantivy over whole (path, text) pairs, with the language's stemmer and stop words."""
    schema = tantivy.SchemaBuilder()
    schema.add_text_field("path", stored=True, tokenizer_name="raw")
    schema.add_text_field("text", tokenizer_name="words")
    index = tantivy.Index(schema.build(), path=str(folder) if folder else None)
    index.register_tokenizer("words", _analyzer(language))
    writer = index.writer()
    for path, text in documents:
        writer.add_document(tantivy.Document(path=path, text=_spaced(text, language)))
    writer.commit()
    writer.wait_merging_threads()
    index.reload()
    return index


def bm25_search(index: tantivy.Index, text: str, limit: int, language: str = "english") -> Iterator[str]:
    """The paths of a `word_index`, best first."""
    words = _analyzer(language).analyze(_spaced(text, language))
    searcher = index.searcher()
    terms = [(tantivy.Occur.Should, tantivy.Query.term_query(index.schema, "text", word)) for word in words]
    for _, address in searcher.search(tantivy.Query.boolean_query(terms), limit).hits:
        yield searcher.doc(address)["path"][0]


def _analyzer(language: str) -> tantivy.TextAnalyzer:
    if language == "unspaced":
        # The simple tokenizer would cut Thai at its tone marks.
        builder = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.regex(r"[\p{L}\p{N}\p{M}]+"))
        return builder.filter(tantivy.Filter.lowercase()).build()
    builder = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple()).filter(tantivy.Filter.lowercase())
    return builder.filter(tantivy.Filter.stopword(language)).filter(tantivy.Filter.stemmer(language)).build()


def _spaced(text: str, language: str) -> str:
    return UNSPACED.sub(_ngrams, text) if language == "unspaced" else text


def _ngrams(found: re.Match[str]) -> str:
    """Chinese and Japanese become characters and their pairs. An alphabet such as Thai needs longer runs."""
    run = found[0]
    sizes = (3,) if ord(run[0]) < 0x2E80 else (1, 2)
    grams = (run[start : start + size] for size in sizes for start in range(max(len(run) - size + 1, 1)))
    return f" {' '.join(grams)} "


def language_of(texts: Sequence[str]) -> str:
    """Return "unspaced" for a script without spaces, else the language whose stop words are the most common."""
    text = " ".join(each[:2000] for each in sample(texts, 100))
    if sum(map(len, UNSPACED.findall(text))) > len(text) / 4:
        return "unspaced"
    return min(_LANGUAGES, key=lambda language: len(_analyzer(language).analyze(text)))


def bm25_rankings(judged: JudgedSet) -> list[Ranking]:
    """Rank whole notes, with a tokenizer that suits their language."""
    texts = {path: _titled(path, text) for path, text in judged.notes.items()}
    language = language_of(list(texts.values()))
    index = word_index(texts.items(), language=language)
    rankings = []
    for query in judged.queries:
        text = query.text or texts[query.source][:_QUERY_CHARS]
        limit = len(judged.notes) if query.scope else CANDIDATES + 1
        rankings.append(_best(bm25_search(index, text, limit, language), query))
    return rankings


def _titled(path: str, text: str) -> str:
    """A note's title and the rest of its body."""
    note = parse(path, text)
    body = text[note.frontmatter.body_start :].lstrip().removeprefix(f"# {note.title}\n")
    return f"{note.title} {body}"


def vector_ranking(paths: Sequence[str], chunks: Vectors, query: Query, vector: Vectors) -> Ranking:
    """Rank notes by the cosine of their best chunk. `paths` has the note of each row of `chunks`."""
    return _best((paths[row] for row in np.argsort(-(chunks @ vector), kind="stable")), query)


def fused(*rankings: Ranking) -> Ranking:
    """Reciprocal rank fusion, with the usual constant."""
    scores: dict[str, float] = defaultdict(float)
    for ranking in rankings:
        for rank, path in enumerate(ranking, 1):
            scores[path] += 1 / (_RRF_K + rank)
    return sorted(scores, key=lambda path: -scores[path])


def _best(paths: Iterable[str], query: Query) -> Ranking:
    """Return the first notes that the query may have, each once."""
    best: dict[str, None] = {}
    allowed = (path for path in paths if path != query.source and is_within(path, query.scope) and path not in best)
    for path in islice(allowed, CANDIDATES):
        best[path] = None
    return list(best)
