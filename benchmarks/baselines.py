"""What one would build in an afternoon: plain BM25, and the usual recipe for hybrid search."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import tantivy

from benchmarks.kept import digest, kept
from benchmarks.metrics import DEPTH
from benchmarks.sets import JudgedSet, Notes, Query
from indexer.embedding.base import Vectors
from indexer.embedding.models import named
from indexer.notes.names import folder_of, is_within
from indexer.notes.parse import parse

Ranking = list[str]

RECIPE_MODEL = "mini"
_PASSAGE_WORDS = 200
_CANDIDATES = 100
_QUERY_CHARS = 10_000


def word_index(documents: Iterable[tuple[str, str]], folder: Path | None = None) -> tantivy.Index:
    """Tantivy over whole (path, text) pairs, with English stemming and stop words."""
    schema = tantivy.SchemaBuilder()
    schema.add_text_field("path", stored=True, tokenizer_name="raw")
    schema.add_text_field("text", tokenizer_name="english")
    index = tantivy.Index(schema.build(), path=str(folder) if folder else None)
    index.register_tokenizer("english", _analyzer())
    writer = index.writer()
    for path, text in documents:
        writer.add_document(tantivy.Document(path=path, text=text))
    writer.commit()
    writer.wait_merging_threads()
    index.reload()
    return index


def _analyzer() -> tantivy.TextAnalyzer:
    builder = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple()).filter(tantivy.Filter.lowercase())
    return builder.filter(tantivy.Filter.stopword("english")).filter(tantivy.Filter.stemmer("english")).build()


def bm25_rankings(judged: JudgedSet) -> list[Ranking]:
    index = word_index((path, " ".join(_titled(path, text))) for path, text in judged.notes.items())
    rankings = []
    for query in judged.queries:
        text = query.text or judged.notes[query.source][:_QUERY_CHARS]
        rankings.append(_best(bm25_search(index, text, len(judged.notes) if query.scope else DEPTH + 1), query))
    return rankings


def bm25_search(index: tantivy.Index, text: str, limit: int) -> Iterator[str]:
    """The paths of a `word_index`, best first."""
    words, searcher = _analyzer().analyze(text), index.searcher()
    terms = [(tantivy.Occur.Should, tantivy.Query.term_query(index.schema, "text", word)) for word in words]
    for _, address in searcher.search(tantivy.Query.boolean_query(terms), limit).hits:
        yield searcher.doc(address)["path"][0]


def _best(paths: Iterable[str], query: Query) -> Ranking:
    return [path for path in dict.fromkeys(paths) if path != query.source and is_within(path, query.scope)][:DEPTH]


def _titled(path: str, text: str) -> tuple[str, str]:
    """A note's title and the rest of its body."""
    note = parse(path, text)
    return note.title, text[note.frontmatter.body_start :].lstrip().removeprefix(f"# {note.title}\n")


def passages(notes: Notes) -> list[tuple[str, str]]:
    """(path, text) for every 200 words of each note, with its title in front."""
    found = []
    for path, text in notes.items():
        title, body = _titled(path, text)
        words = body.split()
        for start in range(0, len(words) or 1, _PASSAGE_WORDS):
            found.append((path, " ".join([title, *words[start : start + _PASSAGE_WORDS]])))
    return found


def sentence_transformer(name: str, **options: object) -> Any:
    """A model as sentence-transformers loads it by default."""
    from sentence_transformers import SentenceTransformer

    spec = named(name)
    return SentenceTransformer(spec.folder or spec.hub_id, device="cpu", **options)


class Recipe:
    """all-MiniLM-L6-v2 by plain sentence-transformers, and LanceDB's own hybrid search with RRF."""

    def __init__(self, work: Path) -> None:
        self._work = work

    @cached_property
    def _model(self) -> Any:
        return sentence_transformer(RECIPE_MODEL)

    def embed(self, texts: Sequence[str]) -> Vectors:
        def encode(missing: list[str]) -> list[bytes]:
            return [row.tobytes() for row in self._model.encode(missing, show_progress_bar=False).astype(np.float32)]

        return np.stack([np.frombuffer(row, np.float32) for row in kept(self._work, RECIPE_MODEL, texts, encode)])

    def rankings(self, judged: JudgedSet) -> list[Ranking]:
        rows = passages(judged.notes)
        tables: list[Any] = []

        def search(missing: list[str]) -> list[bytes]:
            if not tables:
                tables.append(self._table(rows))
            queries = [Query(**json.loads(key)) for key in missing]
            vectors = self.embed([query.text for query in queries])
            pairs = zip(queries, vectors, strict=True)
            return [json.dumps(self._search(tables[0], rows, *pair)).encode() for pair in pairs]

        keys = [json.dumps(asdict(query)) for query in judged.queries]
        kind = digest("recipe", version("lancedb"), _CANDIDATES, rows)
        return [json.loads(ranking) for ranking in kept(self._work, kind, keys, search)]

    def first_passage_rankings(self, judged: JudgedSet) -> list[Ranking]:
        """Vectors alone, of as much of each note as the model reads: the set-up of its published figures."""
        first = dict(reversed(passages(judged.notes)))
        paths, matrix = list(first), self.embed(list(first.values()))
        vectors = self.embed([query.text for query in judged.queries])
        return [
            _best((paths[row] for row in np.argsort(-(matrix @ vector))), query)
            for query, vector in zip(judged.queries, vectors, strict=True)
        ]

    def _table(self, rows: list[tuple[str, str]]) -> Any:
        import lancedb

        vectors = self.embed([text for _, text in rows])
        data = [
            {"path": path, "folder": folder_of(path), "text": text, "vector": vector}
            for (path, text), vector in zip(rows, vectors, strict=True)
        ]
        table = lancedb.connect("memory://").create_table("passages", data, mode="overwrite")
        table.create_fts_index("text")
        return table

    def _search(self, table: Any, rows: list[tuple[str, str]], query: Query, vector: Vectors) -> Ranking:
        from lancedb.expr import col
        from lancedb.rerankers import RRFReranker

        text = query.text
        if not text:
            own = [passage for path, passage in rows if path == query.source]
            text, vector = " ".join(own)[:_QUERY_CHARS], self.embed(own).mean(axis=0)
        # Quotation marks would ask LanceDB for a phrase.
        search = table.search(query_type="hybrid").vector(vector).text(re.sub(r'"', " ", text))
        if query.scope or query.source:
            search = search.where(col("folder") == query.scope if query.scope else col("path") != query.source)
        hits = search.rerank(RRFReranker()).limit(_CANDIDATES).to_arrow()
        return _best(hits["path"].to_pylist(), query)
