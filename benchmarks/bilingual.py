"""How often the right note comes first in a vault of two languages."""

from __future__ import annotations

from collections import defaultdict
from statistics import fmean

from benchmarks.findings import Cell, Findings
from benchmarks.product import hits
from benchmarks.rpc import Json
from benchmarks.run import Run
from benchmarks.sets import JudgedSet, Query, read_beir, sample

_ACROSS = "across languages"
_WITHIN = "within one"
_QUESTIONS = 400
# The other language's set, one note in how many is taken from it, and the target across languages.
_VAULTS = (("xquad-de", 2, 0.72), ("xquad-zh", 12, 0.5))


def bilingual(run: Run) -> Findings:
    """Two languages in one vault"""
    findings = Findings()
    if run.paths:
        return findings
    english = read_beir(run.inputs("xquad-en")[0])
    rows: list[dict[str, Cell]] = []
    for name, every, target in _VAULTS:
        other = read_beir(run.inputs(name)[0])
        foreign = set(list(english.notes)[::every])
        notes = {path: (other if path in foreign else english).notes[path] for path in english.notes}
        asked = _questions(english, other, foreign, only_foreign=every > 2, most=run.queries or _QUESTIONS)
        with run.indexed(f"bilingual-{name}", notes) as brain, brain.connect() as client:
            model = brain.status()["model"]
            first = {
                (kind, mode): fmean(_is_first(hits(client, query, mode, depth=1), query) for query in queries)
                for kind, queries in asked.items()
                for mode in ("hybrid", "semantic")
            }
        vault = f"1 note in {every} from {name}"
        for kind in (_ACROSS, _WITHIN):
            rows.append({"Vault": vault, "Asked": kind, "brain": first[kind, "hybrid"]})
            rows[-1]["vectors alone"] = first[kind, "semantic"]
        findings.judge(f"{vault}, {_ACROSS}", first[_ACROSS, "hybrid"], "at least", target)
        findings.judge(f"{vault}, {_WITHIN}", first[_WITHIN, "hybrid"], "at least", 0.94)
        findings.remarks.append(f"{vault}: {len(asked[_ACROSS])} questions in each language, model {model}.")
    findings.table("The right note comes first", rows)
    return findings


def _questions(
    english: JudgedSet, other: JudgedSet, foreign: set[str], *, only_foreign: bool, most: int
) -> dict[str, list[Query]]:
    """Sort each question's two wordings by whether they are in the language of its note."""
    pairs = list(zip(english.queries, other.queries, strict=True))
    if only_foreign:
        pairs = [pair for pair in pairs if foreign.issuperset(pair[0].relevant)]
    asked = defaultdict(list)
    for in_english, in_other in sample(pairs, most):
        is_foreign = foreign.issuperset(in_english.relevant)
        asked[_ACROSS].append(in_english if is_foreign else in_other)
        asked[_WITHIN].append(in_other if is_foreign else in_english)
    return asked


def _is_first(found: list[Json], query: Query) -> bool:
    return bool(found) and found[0]["path"] in query.relevant
