"""Queries whose right answer is known without judges: titles, aliases, typos and gibberish."""

from __future__ import annotations

import random
import re
import string
from collections import defaultdict
from collections.abc import Mapping
from statistics import fmean

from benchmarks.findings import Cell, Findings
from benchmarks.product import hits
from benchmarks.quality import LINKED_VAULTS
from benchmarks.run import Run, say
from benchmarks.sets import SEED, Notes, Query, is_beir, sample
from indexer.notes.names import fold, name_of
from indexer.notes.parse import parse
from indexer.text.tokens import tokens

_TITLE, _ALIAS, _GIBBERISH = "An exact title comes first", "An exact alias comes first", "Gibberish gives no_results"
_TITLE_TYPO = "A title with a typo finds its note in the top five"
_WORD_TYPO = "A word of one note, with a typo, finds it in the top five"
RARE_WORD = "A word of one note finds it in the top five"
_TARGETS = {_TITLE: 100, _ALIAS: 100, _TITLE_TYPO: 95, RARE_WORD: 95, _WORD_TYPO: 95, _GIBBERISH: 100}
_LONG_WORD = re.compile(r"\b[a-z]{6,20}\b")


def lookups(run: Run) -> Findings:
    """Titles, typos and gibberish"""
    outcomes: dict[str, dict[str, list[bool]]] = defaultdict(dict)
    count = run.queries or 50
    for path in run.inputs(*LINKED_VAULTS):
        if is_beir(path) or not (sets := run.sets(path)):
            continue
        name, notes = sets[0].corpus, sets[0].notes
        with run.indexed(name, sets[0].files) as brain, brain.connect() as client:
            for kind, queries in known_queries(notes, count).items():
                depth = 1 if kind in (_TITLE, _ALIAS) else 5
                right = [any(hit["path"] in q.relevant for hit in hits(client, q)[:depth]) for q in queries]
                outcomes[kind][name] = _told(kind, [query.text for query in queries], right)
            texts = gibberish(count)
            states = [client.call("search_notes", query=text).get("coverage", {}).get("state") for text in texts]
            outcomes[_GIBBERISH][name] = _told(_GIBBERISH, texts, [state == "no_results" for state in states])

    findings = Findings()
    rows: list[dict[str, Cell]] = []
    for kind, vaults in outcomes.items():
        if pooled := [outcome for each in vaults.values() for outcome in each]:
            findings.judge(kind, 100 * fmean(pooled), "at least", _TARGETS[kind], "%")
            rows.append({"": kind, **{name: f"{sum(each)} of {len(each)}" for name, each in vaults.items()}})
    findings.table("By vault", rows)
    return findings


def _told(kind: str, texts: list[str], right: list[bool]) -> list[bool]:
    if wrong := [text for text, good in zip(texts, right, strict=True) if not good]:
        say(f"  {kind}: not for {wrong[:8]}")
    return right


def known_queries(notes: Notes, count: int) -> dict[str, list[Query]]:
    """Names that belong to a single note, and words that do in all their forms: each has one right answer."""
    parsed = [parse(path, text) for path, text in notes.items()]
    owners, holders = defaultdict(set), defaultdict(set)
    for note in parsed:
        for name in (note.title, name_of(note.path), *note.aliases):
            owners[fold(name)].add(note.path)
        for word, stem in tokens(fold(f"{note.path} {note.text}")):
            holders[word].add(note.path)
            holders[f"{stem}*"].add(note.path)
    titles = [Query(note.title, {note.path: 1}) for note in parsed if len(owners[fold(note.title)]) == 1]
    aliases = [
        Query(alias, {note.path: 1}) for note in parsed for alias in note.aliases if len(owners[fold(alias)]) == 1
    ]
    words = [
        Query(word, {note.path: 1})
        for note in parsed
        # Whole words between spaces, which leaves out parts of addresses and identifiers.
        for word in sorted(set(note.prose.split()))
        if _LONG_WORD.fullmatch(word) and len(holders.get(f"{tokens(word)[0][1]}*", ())) == 1
    ]
    long_titles = [query for query in titles if _LONG_WORD.search(query.text.lower())]
    chance = random.Random(SEED)
    return {
        _TITLE: sample(titles, count),
        _ALIAS: sample(aliases, count),
        _TITLE_TYPO: [Query(misspelt(q.text, holders, chance), q.relevant) for q in sample(long_titles, count)],
        RARE_WORD: sample(words, count),
        _WORD_TYPO: [Query(misspelt(q.text, holders, chance), q.relevant) for q in sample(words, count)],
    }


def misspelt(text: str, vocabulary: Mapping[str, object], chance: random.Random) -> str:
    """Drop, double, change or swap one letter of the longest word, so that it is no word of the vault."""
    word = max(_LONG_WORD.findall(text.lower()), key=len)
    typo = word
    while typo == word or typo in vocabulary:
        at, letter = chance.randrange(1, len(word) - 1), chance.choice(string.ascii_lowercase)
        this, following = word[at : at + 2]
        middle = chance.choice([following, this + this + following, letter + following, following + this])
        typo = word[:at] + middle + word[at + 2 :]
    return text.lower().replace(word, typo, 1)


def gibberish(count: int) -> list[str]:
    """One to three strings of random letters each."""
    chance = random.Random(SEED)
    return [
        " ".join("".join(chance.choices(string.ascii_lowercase, k=chance.randint(6, 10))) for _ in range(1 + n % 3))
        for n in range(count)
    ]
