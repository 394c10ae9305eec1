"""The queries that are timed. Real questions name times and people, and so take paths that phrases of a note do not."""

from __future__ import annotations

import random
import re
from dataclasses import replace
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


class Workload(NamedTuple):
    name: str
    notes: Notes
    queries: list[str]
    """They all differ, so that no cache answers for the search."""


def workload(path: Path, count: int) -> Workload:
    """Return a set's notes with at most so many of its own questions. A vault has none, and gives phrases."""
    if is_question_set(path):
        asked = read_questions(path, None)
        notes = asked.notes
        texts = [question.query.text for kind in asked.kinds.values() for question in kind]
    elif is_beir(path):
        judged = read_beir(path)
        notes = judged.notes
        texts = [query.text for query in judged.queries]
    else:
        notes = read_vault(path)
        texts = phrases(notes, count)
    return Workload(set_name(path), notes, sample(list(dict.fromkeys(texts)), count))


def timed_queries(run: Run, notes: Notes, count: int) -> list[str]:
    """Return different queries for any vault: the standard sets' questions in turns, or without those, its phrases."""
    if not run.data:
        return phrases(notes, count)
    each = [workload(path, count).queries for path in replace(run, paths=()).inputs(*TIMED_SETS)]
    return [text for turn in zip_longest(*each) for text in turn if text][:count]


def about_queries(run: Run) -> str:
    """Tell the reader of a result what `timed_queries` were."""
    if not run.data:
        return "The queries are phrases of the notes."
    return f"The queries are the questions of {', '.join(TIMED_SETS)}, which were asked about other notes."


def phrases(notes: Notes, count: int) -> list[str]:
    """Runs of four to twelve words from the notes. They all differ, so that no cache answers for the search."""
    chance, made = random.Random(SEED), dict[str, None]()
    texts = [words for text in sample(list(notes.values()), 1000) if (words := re.findall(r"[^\W\d_]+", text))]
    for _ in range(20 * count if texts else 0):
        words = chance.choice(texts)
        start = chance.randrange(max(len(words) - 12, 1))
        made[" ".join(words[start : start + chance.randint(4, 12)])] = None
        if len(made) == count:
            return list(made)
    raise BenchmarkError(f"The notes hold too few words for {count} different queries. Give a larger vault.")
