"""How well brain ranks, beside BM25 alone, vectors alone and the usual recipe."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from benchmarks.baselines import Ranking, Recipe, bm25_rankings
from benchmarks.findings import Cell, Findings
from benchmarks.metrics import ndcg
from benchmarks.product import hits
from benchmarks.rpc import Json
from benchmarks.run import Run, say
from benchmarks.sets import DESCRIBED, JudgedSet, is_beir

RETRIEVAL_SETS = ("cranfield", "scifact", "nfcorpus", "locomo")
LINKED_VAULTS = ("jackyzha0-garden", "dendron-site", "foam-docs", "logseq-docs")
BRAIN, WORDS, MEANING, PLAIN, RECIPE = "brain", "BM25 alone", "vectors alone", "plain Tantivy", "usual recipe"

_MODES = {BRAIN: "hybrid", WORDS: "keyword", MEANING: "semantic"}
_LANGUAGE_TARGETS = {"xquad-de": 0.965, "xquad-zh": 0.965, "xquad-th": 0.93}
# From embeddings-benchmark/results: BM25, then all-MiniLM-L6-v2.
_PUBLISHED = {"scifact": (0.687, 0.645), "nfcorpus": (0.321, 0.316)}


@dataclass(frozen=True)
class Ranked:
    judged: JudgedSet
    model: str
    hits: list[list[Json]]
    """brain's default answer to each query."""
    rankings: dict[str, list[Ranking]]

    def scores(self, system: str, group: str = "") -> list[float]:
        pairs = zip(self.rankings[system], self.judged.queries, strict=True)
        return [ndcg(ranking, query.relevant) for ranking, query in pairs if group in ("", query.group)]

    def score(self, system: str) -> float:
        return fmean(self.scores(system))


def retrieval(run: Run) -> Findings:
    """Ranking on judged sets"""
    recipe, findings = Recipe(run.work), Findings()
    ranked = _rank(run, recipe, filter(is_beir, run.inputs(*RETRIEVAL_SETS)))
    if not ranked:
        return findings
    means = _tabulate(findings, "nDCG@10", ranked)
    if sorted(one.judged.name for one in ranked) == sorted(RETRIEVAL_SETS):
        findings.judge("Mean nDCG@10 of the four sets", means[BRAIN], "at least", 0.610)
    _judge_each(findings, ranked)
    checks: list[dict[str, Cell]] = []
    for one in ranked:
        if one.judged.name in _PUBLISHED and RECIPE in one.rankings and not run.queries:
            pairs = zip(recipe.first_passage_rankings(one.judged), one.judged.queries, strict=True)
            vectors = fmean(ndcg(ranking, query.relevant) for ranking, query in pairs)
            words_published, vectors_published = _PUBLISHED[one.judged.name]
            checks.append({"Set": one.judged.name, PLAIN: one.score(PLAIN), "published BM25": words_published})
            checks[-1] |= {"all-MiniLM-L6-v2": vectors, "published all-MiniLM-L6-v2": vectors_published}
    findings.table("The harness against published nDCG@10", checks)
    return findings


def languages(run: Run) -> Findings:
    """Other languages, and snippets"""
    findings = Findings()
    # Sets that are given by path are scored once, under `retrieval`.
    if not run.paths:
        ranked = _rank(run, Recipe(run.work), run.inputs("xquad-en", *_LANGUAGE_TARGETS))
        _tabulate(findings, "nDCG@10", ranked)
        _judge_each(findings, ranked)
    return findings


def links(run: Run) -> Findings:
    """Ranking on real vaults' own links"""
    findings = Findings()
    ranked = _rank(run, Recipe(run.work), [path for path in run.inputs(*LINKED_VAULTS) if not is_beir(path)])
    if by_text := [one for one in ranked if one.judged.queries[0].text]:
        means = _tabulate(findings, "Link text to its target, nDCG@10", by_text)
        _tabulate(findings, "Only link texts that are not the target's name, title or alias", by_text, DESCRIBED)
        if RECIPE in means:
            findings.judge("Link text: lead over the usual recipe", means[BRAIN] - means[RECIPE], "at least", 0.05)
        _judge_each(findings, by_text)
    if by_note := [one for one in ranked if not one.judged.queries[0].text]:
        means = _tabulate(findings, "Note to the notes it links to, by similar_notes, nDCG@10", by_note)
        if RECIPE in means:
            findings.judge("Linked notes: lead over the usual recipe", means[BRAIN] - means[RECIPE], "over", 0)
    return findings


def _rank(run: Run, recipe: Recipe, paths: Iterable[Path]) -> list[Ranked]:
    ranked = []
    for sets in filter(None, map(run.sets, paths)):
        with run.indexed(sets[0].corpus, sets[0].notes) as brain, brain.connect() as client:
            model = str(brain.status()["model"])
            for judged in sets:
                modes = _MODES if judged.queries[0].text else {BRAIN: "hybrid"}
                answers = {
                    name: [hits(client, query, mode) for query in judged.queries] for name, mode in modes.items()
                }
                rankings = {name: [[hit["path"] for hit in row] for row in rows] for name, rows in answers.items()}
                rankings[PLAIN] = bm25_rankings(judged)
                if not run.quick:
                    rankings[RECIPE] = recipe.rankings(judged)
                ranked.append(one := Ranked(judged, model, answers[BRAIN], rankings))
                say(f"  {judged.name}: " + ", ".join(f"{name} {one.score(name):.3f}" for name in rankings))
    return ranked


def _tabulate(findings: Findings, title: str, ranked: Sequence[Ranked], group: str = "") -> dict[str, float]:
    """Add a row for each set and one of means, in which each set weighs the same. Returns the means."""
    counted = [one for one in ranked if one.scores(BRAIN, group)]
    if not counted:
        return {}
    scores = [{system: fmean(one.scores(system, group)) for system in one.rankings} for one in counted]
    means = {system: fmean(row[system] for row in scores) for system in scores[0]}
    rows: list[dict[str, Cell]] = [{"Set": one.judged.name, **row} for one, row in zip(counted, scores, strict=True)]
    findings.table(title, [*rows, {"Set": "mean", **means}] if len(rows) > 1 else rows, "" if group else "bars")
    if not group:
        sizes = (
            f"{one.judged.name} {len(one.judged.notes):,} notes, {len(one.hits):,} queries, model {one.model}"
            for one in counted
        )
        findings.remarks.append("Sets: " + "; ".join(sizes) + ".")
    return means


def _judge_each(findings: Findings, ranked: Sequence[Ranked]) -> None:
    for one in ranked:
        name, queries = one.judged.name, one.judged.queries
        if name in _LANGUAGE_TARGETS:
            findings.judge(f"nDCG@10 on {name}", one.score(BRAIN), "at least", _LANGUAGE_TARGETS[name])
        if all(query.answer for query in queries) and name not in _LANGUAGE_TARGETS:
            pairs = zip(queries, one.hits, strict=True)
            held = fmean(bool(row) and _squeezed(q.answer) in _squeezed(row[0]["snippet"]) for q, row in pairs)
            findings.judge(f"The top snippet holds the answer, {name}", 100 * held, "at least", 88, "%")
    for baseline in (WORDS, PLAIN):
        lead, name = min((one.score(BRAIN) - one.score(baseline), one.judged.name) for one in ranked)
        findings.judge(f"Smallest lead over {baseline} ({name})", lead, "at least", 0)
    empty = fmean(not row for one in ranked for row in one.hits)
    findings.judge("Judged queries with no results", 100 * empty, "under", 1, "%")


def _squeezed(text: str) -> str:
    return " ".join(text.split())
