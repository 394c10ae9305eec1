"""What each ranking rule is worth: the same queries, with one rule switched off at a time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from functools import partial
from itertools import islice
from statistics import fmean

from benchmarks.findings import Cell, Findings
from benchmarks.lookups import RARE_WORD, known_queries
from benchmarks.metrics import DEPTH, interval, ndcg
from benchmarks.quality import LINKED_VAULTS, RETRIEVAL_SETS
from benchmarks.questions import BUDGETS, BYTES_PER_TOKEN, QUESTION_SETS, Question, read_questions
from benchmarks.run import Run, say
from benchmarks.sets import Notes, Query, is_question_set, read_vault, set_name
from brain.base.places import Places
from indexer import Filters, Index
from indexer.ranking.notes.pipeline import rank
from indexer.ranking.notes.search import Search, search_text
from indexer.ranking.passages.context import gather, shortlist
from indexer.ranking.passages.filling import choose
from indexer.ranking.query.analyse import analyse
from indexer.ranking.weights import WEIGHTS, Weights
from indexer.view.lease import Lease
from indexer.view.view import View


def _off(stage: str, **changes: float) -> Weights:
    """Return the weights with some of one stage's changed."""
    return replace(WEIGHTS, **{stage: getattr(WEIGHTS, stage)._replace(**changes)})


RANKING_RULES = {
    "names as a field": _off("fields", names=0),
    "headings as a field": _off("fields", headings=0),
    "words as written": _off("fields", written=0),
    "neighbouring words": _off("analysis", pair=0),
    "words weigh more for one word": _off("fusion", semantic_for_one_word=WEIGHTS.fusion.semantic),
    "feedback": _off("feedback", likeness=0),
    "the nearest note stays high": _off("order", nearest_place=0),
    "names come first": _off("order", names_first=False),
    "identifiers come first": _off("order", identifiers_first=False),
    "the query's period": _off("time", period=0),
    "the days after it": _off("time", afterwards=0),
    "latest and first": _off("time", recency=0),
    "links": _off("links", rise=0),
    "names count as links": _off("links", name=0),
    "the newer of two comes first": _off("newer", leaders=0),
    "the text of links": _off("links", text=0),
}
PASSAGE_RULES = {
    "the line's words": _off("passages", line_words=0),
    "the next passage's words": _off("passages", next_words=0),
    "earlier passages' words": _off("passages", earlier_words=0),
    "the chunk's meaning": _off("passages", chunk_similarity=0),
    "the meaning around": _off("passages", near_similarity=0),
    "the note's rank": _off("passages", note_rank=0),
    "the note's date": _off("passages", note_period=0),
    "a note's opening": _off("passages", opening=0),
    "scraps come late": _off("passages", fullness=0),
    "the first notes are quoted": _off("context", owed_notes=1),
    "a name leads to its note": _off("context", hop_leaders=0),
    "the second look": _off("second_look", first=0, while_unsure=0),
    "it reads on while answers come": _off("second_look", most=0),
    "it reads on while new notes fit": _off("second_look", while_new=0),
    "an aside comes before the rest of its passage": _off("context", rest_gap=0),
    "the asker's own words come first": _off("context", first_person=0),
    "it counts for the passages near": _off("second_look", same_line=0, nearby=0),
    "a proper name leads to the notes that hold it": _off("bridges", notes=0),
    "searching again for the next step": _off("again", passages=0),
    "later passages on the same matter": _off("again", later_passages=0),
}
_QUERIES = 200
Losses = dict[str, dict[str, list[float]]]
"""By rule and set, what each query loses without the rule."""


def ablation(run: Run) -> Findings:
    """Each rule, switched off in turn"""
    ranking: Losses = defaultdict(dict)
    passages: Losses = defaultdict(dict)
    for path in run.inputs(*RETRIEVAL_SETS, "xquad-de", *LINKED_VAULTS, *QUESTION_SETS):
        asked = read_questions(path, run.queries or _QUERIES) if is_question_set(path) else None
        sets = asked.judged() if asked else [one.sampled(_QUERIES) for one in run.sets(path) if one.queries[0].text]
        if not (asked or sets):
            continue
        with _opened(run, *((asked.name, asked.notes) if asked else (sets[0].corpus, sets[0].files))) as index:
            for judged in sets:
                scored = ((query, partial(_ndcg, query)) for query in judged.queries)
                _add(ranking, judged.name, index, scored, RANKING_RULES)
            if sets and sets[0].queries[0].source and (rare := known_queries(sets[0].notes, _QUERIES // 2)[RARE_WORD]):
                scored = ((query, partial(_ndcg, query)) for query in rare)
                _add(ranking, f"{set_name(path)}-rare-words", index, scored, RANKING_RULES)
            if asked:
                index.reranking.wait()
            for kind, questions in asked.kinds.items() if asked else ():
                quoted = ((one.query, partial(_evidence, one, index)) for one in questions if one.evidence)
                _add(passages, f"{path.name}-{kind}", index, quoted, PASSAGE_RULES)
        if sets and sets[0].queries[0].source:
            # The same queries with the links left in. No model, as that would embed each vault a second time.
            with _opened(replace(run, model="none"), set_name(path), read_vault(path)) as index:
                scored = ((query, partial(_ndcg, query)) for query in sets[0].queries)
                _add(ranking, f"{set_name(path)}-with-links", index, scored, RANKING_RULES)
    findings = Findings()
    findings.table("What nDCG@10 loses without a rule, with 95% intervals", _rows(ranking))
    findings.table("What the evidence loses, as the mean of both budgets", _rows(passages))
    return findings


@contextmanager
def _opened(run: Run, name: str, notes: Notes) -> Iterator[Index]:
    """The kept index, in this process, as no setting changes a weight."""
    with run.indexed(name, notes) as brain:
        status = brain.status()
    with Index(brain.vault, Places.under(brain.home).index_of(brain.vault), str(status["model"])) as index:
        index.sync()
        index.wait(600)
        yield index


def _add(
    losses: Losses,
    name: str,
    index: Index,
    queries: Iterable[tuple[Query, Callable[[Search, Lease], float]]],
    rules: dict[str, Weights],
) -> None:
    say(f"  {name}")
    for query, score in queries:
        if query.is_held_out:  # This is the table that rules are tuned by.
            continue
        with Lease(index.views) as lease:
            search = search_text(lease, query.text, _filters(query))
            whole = score(search, lease)
            for rule, weights in rules.items():
                without = _reweighted(search, lease.view.where(_filters(query)), weights)
                losses[rule].setdefault(name, []).append(whole - score(without, lease))


def _filters(query: Query) -> Filters:
    return Filters((query.scope,) if query.scope else (), (query.source,) if query.source else ())


def _reweighted(search: Search, view: View, weights: Weights) -> Search:
    query = analyse(view, search.query.text, date.today(), weights, strict=False)
    plan = search.plan._replace(query=query, weights=weights)
    return Search(view, plan, partial(rank, plan=plan), search.model)


def _ndcg(query: Query, search: Search, _: Lease) -> float:
    return ndcg([ranked.entry.path for ranked in islice(search.ranking(), DEPTH)], query.relevant)


def _evidence(question: Question, index: Index, search: Search, lease: Lease) -> float:
    gathered = gather(search, BYTES_PER_TOKEN * max(BUDGETS))
    # The reranker is asked for each time, as one that seems idle is freed.
    listed = shortlist(gathered, lease, _filters(question.query), index.reranking.get())
    shares = []
    for budget in BUDGETS:
        quotations = choose(listed, BYTES_PER_TOKEN * budget).quotations
        text = "\n\n".join(quotation.text(number) for number, quotation in enumerate(quotations, 1))
        shares.append(question.evidence_in(text, budget))
    return fmean(shares)


def _rows(losses: Losses) -> list[dict[str, Cell]]:
    rows: list[dict[str, Cell]] = []
    for rule, sets in losses.items():
        each = {name: interval([values]) for name, values in sets.items()}
        surest = max(each, key=lambda name: (each[name][0] > each[name][1], each[name][0]))
        worst = min(each, key=lambda name: each[name][0])
        rows.append({"Rule": rule, f"mean of {len(sets)} sets": "{:.4f} ± {:.4f}".format(*interval(sets.values()))})
        for column, name in (("where it helps most", surest), ("where it helps least", worst)):
            rows[-1][column] = "{}: {:.3f} ± {:.3f}".format(name, *each[name])
    return rows
