"""The bytes of a search's reply in each form, and how much of the evidence its hits still show."""

from __future__ import annotations

from statistics import fmean

from benchmarks.findings import Cell, Findings
from benchmarks.product import reply_text
from benchmarks.questions import BUDGETS, QUESTION_SETS, Question, read_questions
from benchmarks.run import Run
from benchmarks.sets import is_question_set

_TEN_HITS_BYTES = 2500
_QUESTIONS_OF_A_KIND = 30


def replies(run: Run) -> Findings:
    """The bytes of ten hits"""
    findings = Findings()
    rows: list[dict[str, Cell]] = []
    largest = 0
    for path in filter(is_question_set, run.inputs(*QUESTION_SETS)):
        asked = read_questions(path, run.queries or _QUESTIONS_OF_A_KIND)
        questions = [question for kind in asked.kinds.values() for question in kind]
        with (
            run.indexed(asked.name, asked.notes) as brain,
            brain.connect() as json_client,
            brain.connect("--replies", "text") as text_client,
        ):
            as_json = [reply_text(json_client, "search_notes", question.query) for question in questions]
            as_text = [reply_text(text_client, "search_notes", question.query) for question in questions]
            as_paths = [
                reply_text(text_client, "search_notes", question.query, detail="paths") for question in questions
            ]
        largest = max(largest, *map(_size, as_text))
        rows.append(
            {
                "Questions": asked.name,
                "bytes as JSON": round(fmean(map(_size, as_json))),
                "bytes as text": round(fmean(map(_size, as_text))),
                "bytes of the paths alone": round(fmean(map(_size, as_paths))),
                "evidence in the JSON": _evidence(questions, [reply.replace("\\n", " ") for reply in as_json]),
                "evidence in the text": _evidence(questions, as_text),
            }
        )
    if rows:
        findings.judge("Ten hits as text, at their largest", largest, "at most", _TEN_HITS_BYTES, " bytes")
        findings.table("search_notes with each question: the mean reply, and the share of the evidence in it", rows)
    return findings


def _size(text: str) -> int:
    return len(text.encode())


def _evidence(questions: list[Question], texts: list[str]) -> float | None:
    pairs = zip(questions, texts, strict=True)
    shares = [question.evidence_in(text, BUDGETS[-1]) for question, text in pairs if question.evidence]
    return fmean(shares) if shares else None
