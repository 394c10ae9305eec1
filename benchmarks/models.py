"""Which model suits a vault: the same questions on each, side by side, and what each one missed."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import fmean, median

from benchmarks import vaults
from benchmarks.findings import Cell, Findings
from benchmarks.metrics import DEPTH, sign_test
from benchmarks.own_questions import judged_queries
from benchmarks.product import Brain, hits
from benchmarks.questions import read_questions
from benchmarks.questions_file import read_rows
from benchmarks.report import verbatim
from benchmarks.rpc import wait_until
from benchmarks.run import Run, say
from benchmarks.sets import BenchmarkError, Query, is_question_set, sample, set_name, write_notes
from benchmarks.stopwatch import first_index_seconds
from indexer.embedding.base import EmbeddingError

USUAL_MODELS = ("none", "mini", "english", "multilingual")
_SIGNIFICANCE = 0.05
_SAMPLED_MISSES = 20
"""A person's own misses are all listed. A vault's links may give hundreds."""

Starter = Callable[[str], AbstractContextManager[Brain]]
"""From a model to brain on the vault with that model."""


@dataclass(frozen=True)
class Answer:
    query: Query
    paths: list[str]
    seconds: float

    @property
    def place(self) -> int:
        """The place of the best right note, from 1. Past the hits that were asked for, all places are the same."""
        return next((place for place, path in enumerate(self.paths, 1) if path in self.query.relevant), DEPTH + 1)


@dataclass(frozen=True)
class Trial:
    model: str
    answers: list[Answer]
    index_seconds: float | None
    problems: int

    def within(self, places: int) -> int:
        return sum(answer.place <= places for answer in self.answers)

    @property
    def merit(self) -> float:
        """The mean reciprocal rank."""
        return fmean(1 / answer.place if answer.place <= DEPTH else 0 for answer in self.answers)


def models(run: Run) -> Findings:
    """Models side by side"""
    findings = Findings()
    for path in run.inputs("xquad-en"):
        if run.questions:
            _own_questions(run, path, run.questions, findings)
            continue
        sets = read_questions(path, run.queries).judged() if is_question_set(path) else run.sets(path)
        queries = [query for judged in sets for query in judged.queries if query.text]
        if not queries:
            raise BenchmarkError(f"{path} has no links to judge by. Write some questions, and give --questions.")
        _compare(run, set_name(path), queries, partial(run.brain, sets[0].corpus, sets[0].files), findings)
    return findings


def _own_questions(run: Run, path: Path, file: Path, findings: Findings) -> None:
    rows = read_rows(file)
    if not vaults.is_vault(path):
        raise BenchmarkError(f"{path} is neither a folder nor a .tar.xz archive. Give the path of a vault.")
    if path.is_dir():
        vault = path
    else:
        with vaults.opened(path) as root:
            files = vaults.visible_notes(root) | vaults.app_settings(root)
        vault = write_notes(files, run.private("unpacked") / set_name(path))
    queries = sample(judged_queries(run, vault, rows), run.queries)
    _compare(run, set_name(path), queries, partial(run.in_place, vault), findings)


def _compare(run: Run, name: str, queries: list[Query], start: Starter, findings: Findings) -> None:
    trials = []
    wanted = run.models or (run.model,)
    for number, model in enumerate(wanted, 1):
        say(f"  {model}: model {number} of {len(wanted)}")
        try:
            with start(model) as brain:
                trials.append(_trial(run, brain, model, queries))
        except (BenchmarkError, EmbeddingError) as error:
            say(f"  {model} failed: {error}")
            findings.unmeasured.append(model)
    if not trials:
        return
    best = max(trials, key=lambda trial: trial.merit)
    rows = [_summary(trial) for trial in trials]
    if len(trials) > 1:
        for row, trial in zip(rows, trials, strict=True):
            row["Against the leader"] = _verdict(trial, best)
    findings.table(f"{len(queries):,} questions on {verbatim(name)}", rows)
    for trial in trials:
        _tabulate_misses(findings, trial, is_own=bool(run.questions))
    findings.remarks += _conclusions(trials, best)


def _trial(run: Run, brain: Brain, model: str, queries: list[Query]) -> Trial:
    if model != "none" and not brain.has_index:
        _prepare(run, brain, model)
    index_seconds = first_index_seconds(brain)
    status = brain.status()
    with brain.connect("--documents") as client:
        client.call("search_notes", query="a first search, which is not timed")
        answers = []
        for query in queries:
            paths = [hit["path"] for hit in hits(client, query)]
            answers.append(Answer(query, paths, client.seconds))
    label = f"auto ({status['model']})" if model == "auto" else model
    return Trial(label, answers, index_seconds, len(status["problems"]))


def _prepare(run: Run, brain: Brain, model: str) -> None:
    """Download and compile the model. That is done once for all vaults, so it is no part of the time to index."""
    if model == "auto":
        wait_until(lambda: brain.status()["model"] != "auto", "a model is chosen", limit=3600, pause=0.2)
        model = brain.status()["model"]
        brain.forget()
    with replace(run, model=model).embedder():
        pass


def _duel(trial: Trial, best: Trial) -> tuple[int, int]:
    """Return on how many questions `trial` puts a right note higher than `best` does, and on how many lower."""
    pairs = list(zip(trial.answers, best.answers, strict=True))
    higher = sum(own.place < other.place for own, other in pairs)
    lower = sum(own.place > other.place for own, other in pairs)
    return higher, lower


def _is_surely_worse(trial: Trial, best: Trial) -> bool:
    higher, lower = _duel(trial, best)
    return lower > higher and sign_test(higher, lower) < _SIGNIFICANCE


def _verdict(trial: Trial, best: Trial) -> str:
    if trial is best:
        return "leads"
    higher, lower = _duel(trial, best)
    verdict = "worse" if _is_surely_worse(trial, best) else "within the noise"
    return f"{verdict}: {higher} higher, {lower} lower"


def _summary(trial: Trial) -> dict[str, Cell]:
    count = len(trial.answers)
    return {
        "Model": verbatim(trial.model),
        "Right note first": f"{trial.within(1):,} of {count:,}",
        "In the first five": f"{trial.within(5):,} of {count:,}",
        "First index, s": trial.index_seconds,
        "A search, ms": 1000 * median(answer.seconds for answer in trial.answers),
    }


def _tabulate_misses(findings: Findings, trial: Trial, *, is_own: bool) -> None:
    missed = [answer for answer in trial.answers if answer.place > 1]
    shown = missed if is_own else sample(missed, _SAMPLED_MISSES)
    rows: list[dict[str, Cell]] = []
    for answer in shown:
        query = answer.query
        is_found = answer.place <= DEPTH
        right = answer.paths[answer.place - 1] if is_found else next(iter(query.relevant))
        row: dict[str, Cell] = {"Row": query.group} if is_own else {}
        row["Question"] = verbatim(query.text)
        row["Right note"] = verbatim(right)
        row["Its place"] = answer.place if is_found else f"not in the first {DEPTH}"
        row["What came first"] = verbatim(answer.paths[0]) if answer.paths else "nothing"
        rows.append(row)
    part = f", {len(shown)} of {len(missed):,}" if len(shown) < len(missed) else ""
    findings.table(f"Missed by {verbatim(trial.model)}{part}", rows)


def _conclusions(trials: list[Trial], best: Trial) -> list[str]:
    remarks = []
    leader = verbatim(best.model)
    close = [verbatim(trial.model) for trial in trials if trial is not best and not _is_surely_worse(trial, best)]
    if close:
        remarks.append(
            f"These questions cannot tell {leader} from {' or '.join(close)}: the difference is within the noise "
            "(sign test, 95%). More questions may, above all ones that avoid the notes' own words."
        )
    elif len(trials) > 1:
        remarks.append(f"{leader} is best here, by more than the noise (sign test, 95%).")
    if len(trials) > 1:
        remarks.append("To choose a model, set `model` in config.toml; see docs/models.md.")
    if untimed := [verbatim(trial.model) for trial in trials if trial.index_seconds is None]:
        remarks.append(f"The first index with {' and '.join(untimed)} was not timed. Another --work makes a new one.")
    if best.problems:
        remarks.append(f"Files with a problem: {best.problems:,}. `brain status` names each, with its fix.")
    return remarks
