"""How much of a question's evidence one call brings, and in how many bytes, beside BM25 over the same chunks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from statistics import fmean

from benchmarks.baselines import bm25_search, word_index
from benchmarks.contexts import QUESTIONS_OF_A_KIND, context, context_as_text, wait_for_reranker
from benchmarks.findings import Cell, Comparison, Findings
from benchmarks.metrics import interval
from benchmarks.product import hits
from benchmarks.questions import BUDGETS, BYTES_PER_TOKEN, QUESTION_SETS, Question, read_questions
from benchmarks.rpc import Client
from benchmarks.run import Run, say
from benchmarks.sets import Notes, Query, is_question_set
from indexer.notes.chunk import chunk
from indexer.notes.names import is_within
from indexer.notes.parse import parse

_DEPTH = 5
_NOTES = "right notes in the first five"
_CURRENT = "the newer note is ahead"
_BRIEF = "with no budget"
_BYTES = "bytes"
_WEAK = "called weak"
_BY_BUDGET = [f"{system} at {budget:,}" for budget in BUDGETS for system in ("brain", "chunk BM25")]
_GROUPS = {
    "conversations": ("diary-", "meetings-", "assistant-"),
    "scattered facts": ("asides-",),
    "second hops": ("hops-",),
    "all kinds": ("",),
}
"""Each is the mean of the kinds whose names start so."""
_TARGETS: tuple[tuple[str, str, Comparison, float], ...] = (
    ("conversations", "brain at 500", "at least", 0.68),
    ("conversations", "brain at 2,000", "at least", 0.84),
    ("scattered facts", "brain at 500", "at least", 0.33),
    ("scattered facts", "brain at 2,000", "at least", 0.53),
    ("second hops", "brain at 500", "at least", 0.95),
    ("second hops", "brain at 2,000", "at least", 0.99),
    ("people-linked", _NOTES, "at least", 0.88),
    ("assistant-update", _CURRENT, "at least", 0.6),
    ("all kinds", _BYTES, "at most", 4400),
    ("all kinds", _WEAK, "at most", 0.05),
)
_MOST_LOST_BY_BREVITY = 0.07
Quoting = Callable[[Query, int], str]
Marks = dict[str, float]
Judged = dict[str, list[tuple[Question, Marks]]]
"""Each kind has its questions, with their marks."""


def evidence(run: Run) -> Findings:
    """The evidence in one call"""
    findings = Findings()
    judged: Judged = {}
    for path in filter(is_question_set, run.inputs(*QUESTION_SETS)):
        asked = read_questions(path, run.queries or QUESTIONS_OF_A_KIND)
        baseline = chunk_bm25(asked.notes)
        with (
            run.indexed(asked.name, asked.notes) as brain,
            brain.connect() as client,
            brain.connect("--replies", "text") as text_client,
        ):
            for kind, questions in asked.kinds.items():
                say(f"  {asked.name}-{kind}: {len(questions):,} questions")
                wait_for_reranker(client, questions[0].query)
                marked = [(question, _marks(client, text_client, baseline, question)) for question in questions]
                judged[f"{asked.name}-{kind}"] = marked
        counts = ", ".join(f"{len(questions):,} {kind}" for kind, questions in asked.kinds.items())
        findings.remarks.append(f"{asked.name}: {len(asked.notes):,} notes; questions: {counts}.")
    rows = {kind: _means([marks for _, marks in marked]) for kind, marked in judged.items()}
    quoting = {kind: row for kind, row in rows.items() if _BRIEF in row}
    for group in _GROUPS:
        if members := [quoting[kind] for kind in quoting if kind.startswith(_GROUPS[group])]:
            rows[group] = {column: mean for column, mean in _means(members).items() if column not in (_NOTES, _CURRENT)}
    if not run.paths:
        for name, column, comparison, target in _TARGETS:
            findings.judge(f"{name}: {column}", rows[name][column], comparison, target)
        lost = rows["all kinds"]["brain at 2,000"] - rows["all kinds"][_BRIEF]
        findings.judge("Evidence lost with no budget, against 2,000 tokens", lost, "at most", _MOST_LOST_BY_BREVITY)
    findings.table("The share of the evidence that is quoted within so many tokens", _table(rows, _BY_BUDGET), "bars")
    findings.table("brain's lead over chunk BM25, with 95% intervals", _leads(judged))
    findings.table("The whole reply as text, with no budget", _table(rows, [_BRIEF, _BYTES, _WEAK]))
    findings.table("search_notes", _table(rows, [_NOTES, _CURRENT]))
    return findings


def _marks(client: Client, text_client: Client, baseline: Quoting, question: Question) -> Marks:
    query = question.query
    marks: Marks = {}
    if question.evidence:
        for budget in BUDGETS:
            data = context(client, query, budget_tokens=budget)
            marks[f"brain at {budget:,}"] = question.evidence_in(data["text"], budget)
            marks[f"chunk BM25 at {budget:,}"] = question.evidence_in(baseline(query, budget), budget)
        marks[_WEAK] = 1.0 if data.get("weak") else 0.0
        text = context_as_text(text_client, query)
        marks[_BRIEF] = question.evidence_in(text, BUDGETS[-1])
        marks[_BYTES] = len(text.encode())
    if query.group != "passage":
        first = [hit["path"] for hit in hits(client, query, depth=_DEPTH)]
        marks[_NOTES] = len(query.relevant.keys() & first) / min(len(query.relevant), _DEPTH)
        if question.outdated:
            either = [path for path in first if path in query.relevant or path in question.outdated]
            marks[_CURRENT] = 1.0 if either and either[0] in query.relevant else 0.0
    return marks


def _means(rows: list[Marks]) -> Marks:
    columns = defaultdict(list)
    for row in rows:
        for column, mark in row.items():
            columns[column].append(mark)
    return {column: fmean(marks) for column, marks in columns.items()}


def _table(rows: dict[str, Marks], columns: list[str]) -> list[dict[str, Cell]]:
    return [
        {"Questions": name, **{column: row[column] for column in columns if column in row}}
        for name, row in rows.items()
        if columns[0] in row
    ]


def _leads(judged: Judged) -> list[dict[str, Cell]]:
    rows: list[dict[str, Cell]] = []
    for group, starts in _GROUPS.items():
        for part, is_held_out in (("tuned on", False), ("held out", True)):
            kinds = [
                [marks for question, marks in marked if question.evidence and question.query.is_held_out == is_held_out]
                for kind, marked in judged.items()
                if kind.startswith(starts)
            ]
            if kinds := list(filter(None, kinds)):
                row: dict[str, Cell] = {"Questions": f"{group}, {part}", "count": sum(map(len, kinds))}
                rows.append(row | {f"at {budget:,}": _lead(kinds, budget) for budget in BUDGETS})
    return rows


def _lead(kinds: list[list[Marks]], budget: int) -> str:
    ours = f"brain at {budget:,}"
    theirs = f"chunk BM25 at {budget:,}"
    return str(interval([marks[ours] - marks[theirs] for marks in kind] for kind in kinds))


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
