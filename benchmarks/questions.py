"""Vaults with judged questions, whose evidence is known by the line."""

from __future__ import annotations

import gzip
import json
import re
from dataclasses import dataclass
from pathlib import Path

from benchmarks.sets import JudgedSet, Notes, Query, sample, set_name

QUESTION_SETS = ("diary", "meetings", "assistant", "people", "asides", "hops")
BUDGETS = (500, 2000)
BYTES_PER_TOKEN = 4
_SHINGLE_WORDS = 4


@dataclass(frozen=True)
class Question:
    query: Query
    """Its group is the kind of question."""
    evidence: list[str]
    """The lines that answer it, if they are known."""
    outdated: tuple[str, ...] = ()
    """These notes state the fact as it was before it changed."""

    def evidence_in(self, text: str, budget: int) -> float:
        """The share of the evidence that `text` quotes, out of as much as the budget in tokens could hold."""
        wanted = {shingle for line in self.evidence for shingle in _shingles(line)}
        room = min(BYTES_PER_TOKEN * budget / len("\n\n".join(self.evidence).encode()), 1)
        return min(len(wanted & _shingles(text)) / (room * len(wanted)), 1) if wanted else 0.0


@dataclass(frozen=True)
class QuestionSet:
    name: str
    notes: Notes
    kinds: dict[str, list[Question]]

    def judged(self) -> list[JudgedSet]:
        """For ranking notes. A kind whose scope is a single note has nothing to rank."""
        queries = {kind: [question.query for question in asked] for kind, asked in self.kinds.items()}
        return [
            JudgedSet(f"{self.name}-{kind}", self.name, self.notes, asked)
            for kind, asked in queries.items()
            if kind != "passage"
        ]


def read_questions(folder: Path, most: int | None) -> QuestionSet:
    """With at most so many questions of each kind."""
    with gzip.open(folder / "notes.jsonl.gz") as rows:
        notes = {row["path"]: row["text"] for row in map(json.loads, rows)}
    kinds: dict[str, list[Question]] = {}
    for row in map(json.loads, (folder / "questions.jsonl").read_bytes().splitlines()):
        query = Query(row["text"], dict.fromkeys(row["notes"], 1), row.get("scope", ""), group=row["kind"])
        lines = [notes[path].split("\n")[number - 1] for path, number in row.get("evidence", ())]
        kinds.setdefault(query.group, []).append(Question(query, lines, tuple(row.get("outdated", ()))))
    return QuestionSet(set_name(folder), notes, {kind: sample(kinds[kind], most) for kind in sorted(kinds)})


def _shingles(text: str) -> set[str]:
    words = re.findall(r"\w+", text.lower())
    return set(map(" ".join, zip(*(words[skip:] for skip in range(_SHINGLE_WORDS)), strict=False)))
