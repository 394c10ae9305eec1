"""How well brain ranks, beside plain reciprocal rank fusion on the same model."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import fmean

from benchmarks.findings import Cell, Findings
from benchmarks.metrics import interval
from benchmarks.questions import QUESTION_SETS
from benchmarks.ranked import BM25, BRAIN, OWN_RRF, RRF, VECTORS, WORDS, Ranked, rank
from benchmarks.run import Run
from benchmarks.sets import DESCRIBED, JudgedSet, is_beir

RETRIEVAL_SETS = ("cranfield", "scifact", "nfcorpus", "locomo")
LANGUAGE_SETS = ("xquad-en", "xquad-de", "xquad-zh", "xquad-th")
LINKED_VAULTS = ("jackyzha0-garden", "dendron-site", "foam-docs", "logseq-docs")
_TUNED_ON = (*RETRIEVAL_SETS, *LANGUAGE_SETS, *LINKED_VAULTS, *QUESTION_SETS)
_LANGUAGE_QUERIES = 400
_SYSTEMS = (BRAIN, OWN_RRF, RRF, WORDS, BM25, VECTORS)
# From embeddings-benchmark/results: BM25, then granite-embedding-small-english-r2.
_PUBLISHED = {"scifact": (0.687, 0.755), "nfcorpus": (0.321, 0.371)}


def untuned_sets(run: Run) -> list[JudgedSet]:
    """Return the link sets of the C++ language reference. Never choose a weight or a rule by them."""
    return run.sets(run.inputs("ms-cpp-docs")[0], within="cpp")


def tuned_on(judged: JudgedSet) -> str:
    return "yes" if judged.corpus.removesuffix("-unlinked") in _TUNED_ON else "no"


def retrieval(run: Run) -> Findings:
    """Ranking on judged sets"""
    findings = Findings()
    ranked = [one for path in filter(is_beir, run.inputs(*RETRIEVAL_SETS)) for one in rank(run, run.sets(path))]
    _tabulate(findings, {"": ranked})
    checks: list[dict[str, Cell]] = []
    for one in ranked:
        if one.judged.name in _PUBLISHED and one.model == "english" and not run.queries:
            words, vectors = _PUBLISHED[one.judged.name]
            checks.append({"Set": one.judged.name, BM25: one.score(BM25), "published BM25": words})
            checks[-1] |= {VECTORS: one.score(VECTORS), "published for the model": vectors}
    findings.table("The baselines against published nDCG@10", checks)
    return findings


def languages(run: Run) -> Findings:
    """Other languages, and snippets"""
    findings = Findings()
    # Sets that are given by path are scored once, under `retrieval`.
    if not run.paths:
        sets = [judged for path in run.inputs(*LANGUAGE_SETS) for judged in run.sets(path)]
        ranked = [one for judged in sets for one in rank(run, [judged.sampled(_LANGUAGE_QUERIES)])]
        # These are the same questions in each language, so a mean's interval would be too narrow.
        _tabulate(findings, {one.judged.name: [one] for one in ranked})
    return findings


def links(run: Run) -> Findings:
    """Ranking on real vaults' own links"""
    findings = Findings()
    vaults = [run.sets(path) for path in run.inputs(*LINKED_VAULTS) if not is_beir(path)]
    if not run.paths:
        vaults.append(untuned_sets(run))
    ranked = [one for sets in vaults if sets for one in rank(run, sets)]
    by_text = [one for one in ranked if one.judged.queries[0].text]
    kinds = {
        "A link's text to its target": by_text,
        "Only texts that are not the target's name": [
            one.only([query.group == DESCRIBED for query in one.judged.queries]) for one in by_text
        ],
        "A note to those that it links to": [one for one in ranked if not one.judged.queries[0].text],
    }
    groups: dict[str, list[Ranked]] = {}
    for kind, members in kinds.items():
        for one in members:
            if one.hits:
                is_untuned = not run.paths and tuned_on(one.judged) == "no"
                groups.setdefault(f"{kind}, C++" if is_untuned else kind, []).append(one)
    _tabulate(findings, groups, ranked)
    return findings


def _tabulate(findings: Findings, groups: dict[str, list[Ranked]], ranked: Sequence[Ranked] = ()) -> None:
    """Add a row of leads for each group of sets, and the scores of each set. A group without a name lists its sets."""
    ranked = ranked or [one for members in groups.values() for one in members]
    if not ranked:
        return
    leads = []
    for name, members in groups.items():
        if not name:
            leads += [_lead_row(one.judged.name, [one]) for one in members]
        if name or len(members) > 1:
            leads.append(_lead_row(name or "mean", members))
    findings.table("nDCG@10, and brain's lead with its 95% interval", leads)
    scores: list[dict[str, Cell]] = [
        {"Set": one.judged.name, **{system: one.score(system) for system in _SYSTEMS if system in one.rankings}}
        for one in ranked
    ]
    findings.table("nDCG@10 of every system", scores, "bars")
    sizes = (
        f"{one.judged.name} {len(one.judged.notes):,} notes, {len(one.hits):,} queries "
        f"({len(one.held_out.hits):,} held out), model {one.model}"
        for one in ranked
    )
    findings.remarks.append("Sets: " + "; ".join(sizes) + ".")
    _judge(findings, ranked)


def _lead_row(name: str, members: Sequence[Ranked]) -> dict[str, Cell]:
    """Set brain against each set's baseline. Each set weighs the same."""
    pairs = [(one, one.baseline) for one in members]
    held_out = [leads for one, baseline in pairs if len(leads := one.held_out.leads(baseline)) > 1]
    return {
        "Set": name,
        "Tuned on": tuned_on(members[0].judged),
        BRAIN: fmean(one.score(BRAIN) for one in members),
        BM25 if members[0].baseline == BM25 else "Same model, RRF": fmean(one.score(base) for one, base in pairs),
        "Lead": str(interval(one.leads(baseline) for one, baseline in pairs)),
        "On the held-out third": str(interval(held_out)) if held_out else None,
        "Over the best baseline": str(interval(one.leads(one.best_baseline) for one in members)),
    }


def _judge(findings: Findings, ranked: Sequence[Ranked]) -> None:
    for one in ranked:
        queries = one.judged.queries
        if one.model != "multilingual" and all(query.answer for query in queries):
            pairs = zip(queries, one.hits, strict=True)
            held = fmean(bool(row) and _squeezed(q.answer) in _squeezed(row[0]["snippet"]) for q, row in pairs)
            findings.judge(f"The top snippet holds the answer, {one.judged.name}", 100 * held, "at least", 88, "%")
    lead, baseline, name = min(
        (one.score(BRAIN) - one.score(system), system, one.judged.name)
        for one in ranked
        for system in one.rankings
        if system != BRAIN
    )
    findings.judge(f"The smallest lead over any other system ({baseline}, on {name})", lead, "at least", 0)


def _squeezed(text: str) -> str:
    return " ".join(text.split())
