"""How much of a question's evidence a context brings, against the time since a vault's first start."""

from __future__ import annotations

from functools import partial
from statistics import fmean

from benchmarks.findings import Cell, Findings
from benchmarks.first_index import Replay
from benchmarks.indexing import finished_vectors
from benchmarks.questions import BUDGETS, QUESTION_SETS, Question, QuestionSet, read_questions
from benchmarks.run import Run, say
from benchmarks.sets import BenchmarkError, is_question_set
from benchmarks.stored import passage_vectors
from brain import Engine
from indexer.embedding.base import Embedder

_BUDGET = BUDGETS[0]
_QUESTIONS = 20
_MOMENTS = {"words are in": 0.0, "a quarter of the time": 0.25, "all vectors": 1.0}
"""Each moment, with the share of the chunks' embedding time that has passed."""


def first_minute(run: Run) -> Findings:
    """A context while the first index runs"""
    findings = Findings()
    shares: dict[str, dict[str, float]] = {}
    clocks: list[dict[str, Cell]] = []
    with run.embedder() as embedder:
        for path in filter(is_question_set, run.inputs(*QUESTION_SETS)):
            asked = read_questions(path, run.queries or _QUESTIONS)
            say(f"  replaying the first index of {asked.name}")
            clocks.append({"": asked.name, "notes": len(asked.notes), **_replay(run, embedder, asked, shares)})
    if not shares:
        return findings
    means = {moment: fmean(row[moment] for row in shares.values()) for moment in _MOMENTS}
    early = means["words are in"] / means["all vectors"]
    findings.judge("Evidence once the words are in, against that with all vectors", early, "at least", 0.95, "×")
    rows: list[dict[str, Cell]] = [{"Questions": name, **row} for name, row in (shares | {"mean": means}).items()]
    findings.table(f"The share of the evidence that is quoted within {_BUDGET} tokens", rows, "bars")
    findings.table("Seconds since the first start, by the replay's clock", clocks)
    return findings


def _replay(run: Run, embedder: Embedder, asked: QuestionSet, shares: dict[str, dict[str, float]]) -> dict[str, float]:
    """Add each kind's share at each moment to `shares`, and return when those moments came."""
    finished = finished_vectors(run, asked.name, asked.notes)
    replay = Replay(run, embedder, asked.notes, partial(passage_vectors, run.work, embedder, finished))
    seconds: dict[str, float] = {}

    def look(engine: Engine) -> bool:
        is_done = engine.index.wait(1e-9)
        for moment, share in _MOMENTS.items():
            is_due = is_done or (share < 1 and replay.clock >= share * replay.chunk_seconds)
            if is_due and moment not in seconds:
                seconds[moment] = replay.clock
                engine.index.reranking.wait()
                for kind, questions in asked.kinds.items():
                    if known := [question for question in questions if question.evidence]:
                        row = shares.setdefault(f"{asked.name}-{kind}", {})
                        row[moment] = fmean(_evidence(engine, question) for question in known)
        return True

    replay.play(look)
    return seconds


def _evidence(engine: Engine, question: Question) -> float:
    reply = engine.call("context_for_query", {**question.query.arguments, "budget_tokens": _BUDGET})
    if not reply["ok"]:
        raise BenchmarkError(f"A context failed: {reply['error']['message']}")
    return question.evidence_in(reply["data"]["text"], _BUDGET)
