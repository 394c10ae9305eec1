"""How fast notes become searchable, by meaning and by words."""

from __future__ import annotations

import os
import time
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.baselines import sentence_transformer, word_index
from benchmarks.findings import Cell, Findings
from benchmarks.latency import VAULT, phrases
from benchmarks.metrics import seconds
from benchmarks.product import found
from benchmarks.rpc import wait_until
from benchmarks.run import Run
from benchmarks.sets import BenchmarkError, Notes
from indexer.embedding.base import Embedder, Vectors
from indexer.embedding.long_texts import MAX_TOKENS
from indexer.notes.chunk import chunk
from indexer.notes.decode import decode
from indexer.notes.parse import parse
from indexer.stores.vectors import connect

_THEIR_BATCH = 32


def chunk_texts(notes: Notes) -> list[str]:
    """The distinct texts that brain embeds for these notes."""
    return list(dict.fromkeys(piece.text for path, text in notes.items() for piece in chunk(parse(path, text))))


def embed_all(embedder: Embedder, texts: list[str]) -> Vectors:
    """In batches of the size that the engine hands over."""
    starts = range(0, len(texts), embedder.batch)
    return np.concatenate([embedder.embed_passages(texts[start : start + embedder.batch]) for start in starts])


def finished_vectors(run: Run, name: str, notes: Notes) -> dict[int, Vectors]:
    """By key, from the notes' kept index, which is brought up to date first."""
    with run.indexed(name, notes) as brain:
        folder = max(Path(brain.status()["index_folder"], "vectors").iterdir(), key=os.path.getmtime)
    table = connect(folder).open_table(next(folder.glob("*.lance")).stem).to_arrow()
    rows = table["vector"].combine_chunks().flatten().to_numpy().reshape(len(table), -1)
    return dict(zip(table["key"].to_pylist(), rows, strict=True))


def embedding(run: Run) -> Findings:
    """Embedding, and a whole reindex"""
    import torch

    name, notes = run.vault(VAULT)
    theirs = sentence_transformer(run.fixed_model)
    texts = sorted(chunk_texts(notes), key=len)
    tokens = {text: min(len(theirs.tokenizer.encode(text)), theirs.max_seq_length) for text in texts}
    # Whole batches of like length, as sentence-transformers would form from all the texts, so it pads no more here.
    batches = [texts[start : start + _THEIR_BATCH] for start in range(0, len(texts), _THEIR_BATCH)]
    stride = max(len(batches) // run.count(5, 1), 1)
    some = [text for batch in batches[stride // 2 :: stride] for text in batch]
    some_tokens = sum(map(tokens.__getitem__, some))

    with run.embedder() as embedder:
        theirs.encode(some[:4])
        embed_all(embedder, some[:4])
        their_seconds = seconds(theirs.encode, some)
        begun = time.perf_counter()
        vectors = embed_all(embedder, some)
        our_seconds, runtime = time.perf_counter() - begun, embedder.runtime
    # Past the limit brain averages windows, where sentence-transformers does not.
    whole = [row for row, text in enumerate(some) if tokens[text] < min(MAX_TOKENS, theirs.max_seq_length)]
    exact = sentence_transformer(run.fixed_model, model_kwargs={"dtype": torch.float32})
    exact.encode(some[:4])
    begun = time.perf_counter()
    reference = exact.encode_document(some, normalize_embeddings=True)[whole]
    exact_seconds = time.perf_counter() - begun

    with run.brain(name, notes) as brain:
        brain.forget()
        reindex_seconds = seconds(brain.reindex)
    their_whole = their_seconds * sum(tokens.values()) / some_tokens

    findings, theirs_named = Findings(), f"sentence-transformers ({next(theirs.parameters()).dtype})"
    findings.judge("Embedding against sentence-transformers' defaults", their_seconds / our_seconds, "at least", 3, "×")
    findings.judge("Worst cosine to float32", float((vectors[whole] * reference).sum(axis=1).min()), "at least", 0.995)
    findings.judge(
        f"A whole reindex of {name} against their embedding", their_whole / reindex_seconds, "at least", 2, "×"
    )
    rows: list[dict[str, Cell]] = [
        {"": theirs_named, "tokens/s": some_tokens / their_seconds, f"all of {name}, s": their_whole},
        {
            "": "the same, told to use float32",
            "tokens/s": some_tokens / exact_seconds,
            f"all of {name}, s": their_whole * exact_seconds / their_seconds,
        },
        {"": f"brain ({runtime})", "tokens/s": some_tokens / our_seconds, f"all of {name}, s": reindex_seconds},
    ]
    findings.table(f"Model {run.fixed_model}", rows)
    findings.remarks.append(
        f"The rates are of {len(some):,} of the {len(texts):,} chunks. sentence-transformers' time for all is scaled "
        "from its rate by tokens; brain's is one whole `brain reindex`, with the engine's start."
    )
    return findings


def words(run: Run) -> Findings:
    """From nothing to a search by words"""
    name, notes = run.vault("ms-cpp-docs")
    query, floors, times = phrases(notes, 1)[0], [], []
    with run.fresh(notes) as brain:
        for _ in range(run.count(3, 1)):
            with run.scratch() as folder:
                floors.append(seconds(_feed_tantivy, brain.vault, list(notes), folder))
            begun = time.perf_counter()
            with brain.connect() as client:
                wait_until(
                    lambda: client.call("vault_status")["data"]["notes"] >= len(notes),
                    "every note is indexed",
                    limit=900,
                    pause=0.1,
                )
                if not found(client, query, "keyword"):
                    raise BenchmarkError(f"Every note is counted, yet the words {query!r} find nothing.")
                times.append(time.perf_counter() - begun)
            brain.forget()
    findings = Findings()
    findings.judge(f"{name} searchable by words, against the floor", median(times) / median(floors), "at most", 4, "×")
    findings.remarks.append(
        f"{len(notes):,} notes: {median(times):.1f} s from starting `brain mcp`, and {median(floors):.1f} s "
        f"to read and parse them and feed Tantivy directly. Medians of {len(times)}."
    )
    return findings


def _feed_tantivy(vault: Path, paths: list[str], folder: Path) -> None:
    word_index(((path, parse(path, decode((vault / path).read_bytes())[0]).text) for path in paths), folder)


def unchanged(run: Run) -> Findings:
    """A reindex with no change"""
    name, notes = run.vault(VAULT)
    with run.indexed(name, notes) as brain:
        brain.run("stop")
        restarted, running = seconds(brain.reindex), seconds(brain.reindex)
        read = brain.status()["notes_read"]
    findings = Findings()
    findings.judge("Notes read by a new engine and two reindexes", read, "at most", 0)
    findings.remarks.append(f"{name}: {restarted:.2f} s with the engine's start, {running:.2f} s with the engine up.")
    return findings
