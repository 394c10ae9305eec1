"""The queries that are timed. Real questions name times and people, and so take paths that phrases of a note do not."""

from __future__ import annotations

import random
import re
from functools import cache
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from benchmarks.questions import read_questions
from benchmarks.run import Run
from benchmarks.sets import (
    SEED,
    BenchmarkError,
    Notes,
    is_beir,
    is_question_set,
    read_beir,
    read_vault,
    sample,
    set_name,
)

TIMED_SETS = ("cranfield", "diary", "people", "hops")
_OF_EACH_SET = 100
_ANSWERED = 150


class Workload(NamedTuple):
    name: str
    notes: Notes
    queries: list[str]
    """They all differ, so that no cache answers for the search."""
    answers: dict[str, str]
    """This has the text of a right note for each query that has one."""


def workload(path: Path, count: int) -> Workload:
    """Return a set's notes with at most so many of its own questions. A vault has none, and gives phrases."""
    if is_question_set(path):
        asked = read_questions(path, None)
        notes = asked.notes
        queries = [question.query for kind in asked.kinds.values() for question in kind]
    elif is_beir(path):
        judged = read_beir(path)
        notes = judged.notes
        queries = judged.queries
    else:
        notes = read_vault(path)
        return Workload(set_name(path), notes, phrases(notes, count), {})
    answers = {query.text: notes.get(next(iter(query.relevant)), "") for query in queries}
    return Workload(set_name(path), notes, sample(list(answers), count), answers)


def timed_queries(run: Run, notes: Notes, count: int) -> list[str]:
    """Return different queries for any vault: the standard sets' questions, or without those, the vault's phrases."""
    return list(_standard(run.data))[:count] if run.data else phrases(notes, count)


def answering_notes(run: Run) -> list[str]:
    """Return the texts that answer the first of the `timed_queries`.

    A vault needs them, as a search whose words settle nothing takes a slower path to its first snippet.
    """
    return list(dict.fromkeys(list(_standard(run.data).values())[:_ANSWERED])) if run.data else []


@cache
def _standard(data: Path) -> dict[str, str]:
    """Return the standard sets' questions in turns, each with its answer."""
    sets = [workload(path, _OF_EACH_SET) for path in Run(Path(), data).inputs(*TIMED_SETS)]
    turns = zip_longest(*([(text, one.answers[text]) for text in one.queries] for one in sets))
    return dict(pair for turn in turns for pair in turn if pair)


def about_queries(run: Run) -> str:
    """Tell the reader of a result what `timed_queries` were."""
    if not run.data:
        return "The queries are phrases of the notes."
    return f"The queries are the questions of {', '.join(TIMED_SETS)}."


def phrases(notes: Notes, count: int) -> list[str]:
    """Runs of four to twelve words from the notes. They all differ, so that no cache answers for the search."""
    chance = random.Random(SEED)
    made: dict[str, None] = {}
    texts = [words for text in sample(list(notes.values()), 1000) if (words := re.findall(r"[^\W\d_]+", text))]
    for _ in range(20 * count if texts else 0):
        words = chance.choice(texts)
        start = chance.randrange(max(len(words) - 12, 1))
        made[" ".join(words[start : start + chance.randint(4, 12)])] = None
        if len(made) == count:
            return list(made)
    raise BenchmarkError(f"The notes hold too few words for {count} different queries. Give a larger vault.")
