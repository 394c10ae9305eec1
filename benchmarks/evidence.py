"""How much of a question's evidence one call brings, beside BM25 over the same chunks."""

from __future__ import annotations

from collections.abc import Callable
from statistics import fmean, median

from benchmarks.baselines import bm25_search, word_index
from benchmarks.findings import Cell, Findings
from benchmarks.metrics import seconds
from benchmarks.product import hits
from benchmarks.questions import BUDGETS, BYTES_PER_TOKEN, QUESTION_SETS, Question, read_questions
from benchmarks.rpc import Client
from benchmarks.run import Run, say
from benchmarks.sets import Notes, Query, is_question_set
from indexer.notes.chunk import chunk
from indexer.notes.names import is_within
from indexer.notes.parse import parse

_NOTES, _DEPTH = "right notes in the first five", 5
_TARGETS = (
    ("mean", "brain at 2,000", 0.82),
    ("mean", "brain at 500", 0.59),
    ("meetings-passage", "brain at 2,000", 0.58),
    ("diary-dated", "brain at 2,000", 0.93),
    ("people-linked", _NOTES, 0.88),
    ("asides, mean", "brain at 2,000", 0.53),
    ("asides, mean", "brain at 500", 0.33),
    ("hops-hops", "brain at 2,000", 0.99),
    ("hops-hops", "brain at 500", 0.95),
)
_SETS_APART = ("asides-", "hops-")
"""These ask for scattered facts and second hops. They have targets of their own, and are in no other set's mean."""
Quoting = Callable[[Query, int], str]


def evidence(run: Run) -> Findings:
    """The evidence in one call"""
    findings, rows, ratios = Findings(), dict[str, dict[str, float]](), dict[str, float]()
    for path in filter(is_question_set, run.inputs(*QUESTION_SETS)):
        asked = read_questions(path, run.queries)
        baseline = chunk_bm25(asked.notes)
        with run.indexed(asked.name, asked.notes) as brain, brain.connect() as client:
            questions = [question for kind in asked.kinds.values() for question in kind]
            if len(questions) > 1:
                ratios[asked.name] = _context_over_search(client, [question.query for question in questions])
            for kind, questions in asked.kinds.items():
                rows[f"{asked.name}-{kind}"] = row = _scores(client, baseline, questions)
                say(f"  {asked.name}-{kind}: " + ", ".join(f"{name} {score:.3f}" for name, score in row.items()))
        counts = ", ".join(f"{len(questions):,} {kind}" for kind, questions in asked.kinds.items())
        findings.remarks.append(f"{asked.name}: {len(asked.notes):,} notes; questions: {counts}.")
    if not rows:
        return findings
    columns = dict.fromkeys(column for row in rows.values() for column in row if column != _NOTES)
    groups = {
        "mean": [row for name, row in rows.items() if not name.startswith(_SETS_APART)],
        "asides, mean": [row for name, row in rows.items() if name.startswith("asides-")],
    }
    rows |= {name: _means(group) for name, group in groups.items() if group}
    for name, column, target in _TARGETS if not run.paths else ():
        findings.judge(f"{name}: {column}", rows[name][column], "at least", target)
    slowest = max(ratios, key=ratios.__getitem__)
    findings.judge(f"A context against a search, at its slowest ({slowest})", ratios[slowest], "at most", 2, "×")
    quoted: list[dict[str, Cell]] = [
        {"Questions": name, **{column: row[column] for column in columns}}
        for name, row in rows.items()
        if columns and row.keys() >= columns.keys()
    ]
    findings.table("The share of the evidence that is quoted within so many tokens", quoted, "bars")
    ranked: list[dict[str, Cell]] = [{"Questions": name, _NOTES: r[_NOTES]} for name, r in rows.items() if _NOTES in r]
    findings.table("search_notes", ranked)
    findings.table("A context's time, in searches", [dict(ratios)])
    return findings


def _means(rows: list[dict[str, float]]) -> dict[str, float]:
    columns = dict.fromkeys(column for row in rows for column in row if column != _NOTES)
    return {column: fmean(row[column] for row in rows if column in row) for column in columns}


def _scores(client: Client, baseline: Quoting, questions: list[Question]) -> dict[str, float]:
    def brain(query: Query, budget: int) -> str:
        return _context(client, query, budget)

    row = {}
    for budget in BUDGETS if (known := [question for question in questions if question.evidence]) else ():
        for system, quote in (("brain", brain), ("chunk BM25", baseline)):
            row[f"{system} at {budget:,}"] = fmean(q.evidence_in(quote(q.query, budget), budget) for q in known)
    if questions[0].query.group != "passage":
        row[_NOTES] = fmean(_right_notes(client, question.query) for question in questions)
    return row


def _context(client: Client, query: Query, budget: int) -> str:
    scope = {"scope": [query.scope]} if query.scope else {}
    return str(client.call("context_for_query", query=query.text, budget_tokens=budget, **scope)["data"]["text"])


def _right_notes(client: Client, query: Query) -> float:
    right = sum(hit["path"] in query.relevant for hit in hits(client, query, depth=_DEPTH))
    return right / min(len(query.relevant), _DEPTH)


def _context_over_search(client: Client, queries: list[Query]) -> float:
    """The two take turns, each with queries that the engine has not seen."""
    pairs = [
        (seconds(_context, client, one, BUDGETS[-1]), seconds(hits, client, other))
        for one, other in zip(queries[:200:2], queries[1:200:2], strict=False)
    ]
    return median(context for context, _ in pairs) / median(search for _, search in pairs)


def chunk_bm25(notes: Notes) -> Quoting:
    """brain's own chunks, ranked by plain BM25 and given whole, each under its path, while they fit."""
    chunks = [(path, text[one.start : one.end]) for path, text in notes.items() for one in chunk(parse(path, text))]
    index = word_index((str(number), f"{path} {text}") for number, (path, text) in enumerate(chunks))

    def quote(query: Query, budget: int) -> str:
        room, given = BYTES_PER_TOKEN * budget, []
        for path, text in (chunks[int(number)] for number in bm25_search(index, query.text, len(chunks))):
            if is_within(path, query.scope) and room > 0:
                given.append(f"{path}\n{text}\n\n".encode()[:room])
                room -= len(given[-1])
            if room <= 0:
                break
        return b"".join(given).decode(errors="ignore")

    return quote
