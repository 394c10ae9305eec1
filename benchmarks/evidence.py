"""How much of a question's evidence one call brings, and in how many bytes, beside plain rankings of chunks."""

from __future__ import annotations

from collections import defaultdict
from statistics import fmean

from benchmarks.chunk_baselines import CHUNK_BM25, CHUNK_RRF, Quoting, chunk_baselines
from benchmarks.contexts import QUESTIONS_OF_A_KIND, context, wait_for_reranker
from benchmarks.findings import Cell, Comparison, Findings
from benchmarks.metrics import interval
from benchmarks.product import hits, reply_text
from benchmarks.questions import BUDGETS, QUESTION_SETS, Question, read_questions
from benchmarks.rpc import Client
from benchmarks.run import Run, say
from benchmarks.sets import is_question_set

_DEPTH = 5
_NOTES = "right notes in the first five"
_CURRENT = "the newer note is ahead"
_BRIEF = "with no budget"
_BYTES = "bytes"
_WEAK = "called weak"
_BY_BUDGET = [f"{system} at {budget:,}" for budget in BUDGETS for system in ("brain", CHUNK_BM25, CHUNK_RRF)]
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
Marks = dict[str, float]
Judged = dict[str, list[tuple[Question, Marks]]]
"""Each kind has its questions, with their marks."""


def evidence(run: Run) -> Findings:
    """The evidence in one call"""
    findings = Findings()
    judged: Judged = {}
    for path in filter(is_question_set, run.inputs(*QUESTION_SETS)):
        asked = read_questions(path, run.queries or QUESTIONS_OF_A_KIND)
        queries = [question.query for questions in asked.kinds.values() for question in questions]
        with (
            run.indexed(asked.name, asked.notes) as brain,
            brain.connect() as client,
            brain.connect("--replies", "text") as text_client,
        ):
            baselines = chunk_baselines(run, asked.notes, queries, brain.status())
            for kind, questions in asked.kinds.items():
                say(f"  {asked.name}-{kind}: {len(questions):,} questions")
                wait_for_reranker(client, questions[0].query)
                marked = [(question, _marks(client, text_client, baselines, question)) for question in questions]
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
    findings.table("brain's lead over the better baseline of each kind, with 95% intervals", _leads(judged))
    findings.table("The whole reply as text, with no budget", _table(rows, [_BRIEF, _BYTES, _WEAK]))
    findings.table("search_notes", _table(rows, [_NOTES, _CURRENT]))
    return findings


def _marks(client: Client, text_client: Client, baselines: dict[str, Quoting], question: Question) -> Marks:
    query = question.query
    marks: Marks = {}
    if question.evidence:
        for budget in BUDGETS:
            data = context(client, query, budget_tokens=budget)
            marks[f"brain at {budget:,}"] = question.evidence_in(data["text"], budget)
            for system, quote in baselines.items():
                marks[f"{system} at {budget:,}"] = question.evidence_in(quote(query, budget), budget)
        marks[_WEAK] = 1.0 if data.get("weak") else 0.0
        text = reply_text(text_client, "context_for_query", query)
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
        kinds = [
            [(question, marks) for question, marks in marked if question.evidence]
            for kind, marked in judged.items()
            if kind.startswith(starts)
        ]
        for part, is_held_out in (("tuned on", False), ("held out", True)):
            count = sum(question.query.is_held_out == is_held_out for kind in kinds for question, _ in kind)
            if count:
                row: dict[str, Cell] = {"Questions": f"{group}, {part}", "count": count}
                for budget in BUDGETS:
                    leads = [_lead(kind, budget, is_held_out=is_held_out) for kind in kinds if kind]
                    row[f"at {budget:,}"] = str(interval(filter(None, leads)))
                rows.append(row)
    return rows


def _lead(kind: list[tuple[Question, Marks]], budget: int, *, is_held_out: bool) -> list[float]:
    """Return each question's lead over the baseline that does better on the whole kind."""
    means = _means([marks for _, marks in kind])
    columns = [column for system in (CHUNK_BM25, CHUNK_RRF) if (column := f"{system} at {budget:,}") in means]
    theirs = max(columns, key=means.__getitem__)
    ours = f"brain at {budget:,}"
    return [marks[ours] - marks[theirs] for question, marks in kind if question.query.is_held_out == is_held_out]
