"""What a context costs in time and memory, and what it says of a question that the notes cannot answer."""

from __future__ import annotations

import time
from dataclasses import replace
from statistics import fmean, median

from benchmarks.embedders import tokens_per_second
from benchmarks.findings import Cell, Findings
from benchmarks.metrics import p95, seconds
from benchmarks.product import Brain, megabytes, reply_text
from benchmarks.questions import QUESTION_SETS, read_questions
from benchmarks.rpc import Client, Json
from benchmarks.run import Run
from benchmarks.sets import BenchmarkError, Query, is_question_set, sample

QUESTIONS_OF_A_KIND = 200
_TIMED_OF_A_KIND = 20
_UNANSWERABLE_OF_A_SET = 60
_SHORT_BYTES = 1200
_DOWNLOAD_SECONDS = 600


def context(client: Client, query: Query, **arguments: object) -> Json:
    return dict(client.call("context_for_query", **query.arguments, **arguments)["data"])


def wait_for_reranker(client: Client, query: Query) -> None:
    """Ask until the reply is no longer partial, as the first context starts the reranker's download."""
    deadline = time.monotonic() + _DOWNLOAD_SECONDS
    while (coverage := client.call("context_for_query", query=query.text)["coverage"])["state"] == "partial":
        if time.monotonic() > deadline:
            raise BenchmarkError(f"A context stays partial ({coverage['reason']}), so a score would mislead.")
        time.sleep(0.5)


def contexts(run: Run) -> Findings:
    """A context's time and memory"""
    findings = Findings()
    times: dict[str, list[float]] = {}
    memory = 0.0
    for path in filter(is_question_set, run.inputs(*QUESTION_SETS)):
        asked = read_questions(path, run.queries or _TIMED_OF_A_KIND)
        with run.indexed(asked.name, asked.notes) as brain, brain.connect() as client:
            queries = {kind: [question.query for question in questions] for kind, questions in asked.kinds.items()}
            run.wait_for_rest(brain.status()["pid"])
            before = _memory_without_reranker(brain, client, [query for each in queries.values() for query in each])
            wait_for_reranker(client, Query("what is this about", {}))
            for kind, each in queries.items():
                times[f"{asked.name}-{kind}"] = [seconds(context, client, query) for query in each]
            memory = max(memory, megabytes(brain.status()["pid"]) - before)
    if not times or run.model == "none":
        return findings
    rate = tokens_per_second(run, "mini")
    times["all"] = [taken for each in times.values() for taken in each]
    unit = " tokens"
    findings.judge("The median context, in embedding by `mini`", rate * median(times["all"]), "at most", 5000, unit)
    findings.judge("Its 95th percentile", rate * p95(times["all"]), "at most", 12_000, unit)
    findings.judge("The memory that the reranker adds, at its most", memory, "at most", 80, " MB")
    rows: list[dict[str, Cell]] = [
        {"Questions": kind, "median ms": 1000 * median(each), "p95 ms": 1000 * p95(each)}
        for kind, each in times.items()
    ]
    findings.table(f"Over stdio, where `mini` embeds {rate:,.0f} tokens a second on all cores", rows)
    return findings


def _memory_without_reranker(brain: Brain, client: Client, queries: list[Query]) -> float:
    """A context in the order of dates gets no second look, and warms up all the rest."""
    for query in queries:
        context(client, query, sort="newest")
    return megabytes(brain.status()["pid"])


def unanswerable(run: Run) -> Findings:
    """Questions that are asked of someone else's notes"""
    findings = Findings()
    shares: dict[str, float] = {}
    for path in filter(is_question_set, run.inputs("diary", "meetings", "assistant")):
        asked = read_questions(path, None)
        queries = [question.query for questions in asked.kinds.values() for question in questions]
        scopes = sorted({query.scope for query in queries})
        if len(scopes) < 2:
            continue
        # Neighbouring folders are often about the same thing.
        elsewhere = dict(zip(scopes, scopes[len(scopes) // 2 :] + scopes[: len(scopes) // 2], strict=True))
        astray = [
            replace(one, scope=elsewhere[one.scope]) for one in sample(queries, run.queries or _UNANSWERABLE_OF_A_SET)
        ]
        with (
            run.indexed(asked.name, asked.notes) as brain,
            brain.connect() as client,
            brain.connect("--replies", "text") as text_client,
        ):
            wait_for_reranker(client, queries[0])
            shares[asked.name] = fmean(1.0 if _is_short_and_weak(client, text_client, one) else 0.0 for one in astray)
    if shares:
        findings.judge("Short, and says that nothing fits", fmean(shares.values()), "at least", 0.75)
        findings.table(f"The share that costs under {_SHORT_BYTES:,} bytes and says that nothing fits", [dict(shares)])
    return findings


def _is_short_and_weak(client: Client, text_client: Client, query: Query) -> bool:
    data = context(client, query)
    says_so = bool(data.get("weak")) or not data["sources"]
    return says_so and len(reply_text(text_client, "context_for_query", query).encode()) < _SHORT_BYTES
