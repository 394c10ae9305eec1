"""Whether a note that was made from a template is like what was written in it."""

from __future__ import annotations

from datetime import date, timedelta
from statistics import fmean, median

from benchmarks.findings import Cell, Findings
from benchmarks.metrics import seconds
from benchmarks.product import hits
from benchmarks.rpc import Client
from benchmarks.run import Run
from benchmarks.sets import Notes, Query, read_beir

_DEPTH = 3
_ARTICLES = 40
_EMPTY_DAYS = 10
_LEAST_SENTENCES = 4
_FIRST_DAY = date(2026, 1, 5)
_TEMPLATES = {
    "journal": """---
type: journal
created: {day}T07:30
---
# {day}

[[{before}|Yesterday]] · [[{after}|Tomorrow]]

## Routine
- [{tick}] Stretch before breakfast
- [ ] Practise the piano for half an hour
- [ ] No screens after ten

Sleep: {number} hours

## On my mind
{written}

## One thing to improve tomorrow

## Due today
```tasks
not done
due on {day}
```
""",
    "form": """**Where:** office
**Energy:** {number}/10

> Keep it short. Write one thing that you learned, and one that you would like to know.

- **Learned:** {written}
- **Would like to know:**

| Block | Minutes |
|---|---|
| Deep work | {number}0 |
| Meetings | |
""",
}


def templates(run: Run) -> Findings:
    """Similar notes among templates"""
    findings = Findings()
    if run.paths:
        return findings
    paragraphs = read_beir(run.inputs("xquad-en")[0]).notes.values()
    # Five paragraphs in a row are from one article.
    texts = [text for text in list(paragraphs)[2::5] if len(text.split(". ")) >= _LEAST_SENTENCES]
    texts = texts[: run.count(_ARTICLES, 6)]
    rows: list[dict[str, Cell]] = []
    found = []
    ratios = []
    for name, template in _TEMPLATES.items():
        notes, pairs = _vault(template, texts)
        with run.indexed(f"templates-{name}", notes) as brain, brain.connect() as client:
            there = fmean(_finds(client, day, article) for day, article in pairs)
            back = fmean(_finds(client, article, day) for day, article in pairs)
            ratios.append(_similar_over_search(client, notes, [article for _, article in pairs]))
        rows.append({"Template": name, "A day finds its article": there, "An article finds its day": back})
        found += [there, back]
    findings.table(f"Among the first {_DEPTH} similar notes", rows)
    findings.judge("A templated day and its article find each other, at worst", min(found), "at least", 0.85)
    findings.judge("similar_notes by path against a search", max(ratios), "at most", 2, "×")
    findings.remarks.append(f"{len(texts)} articles, as many days, and {_EMPTY_DAYS} days that are only the template.")
    return findings


def _vault(template: str, texts: list[str]) -> tuple[Notes, list[tuple[str, str]]]:
    """Move each text's first sentence into a day. Returns the notes, and each such day's path with its article's."""
    notes = {}
    pairs = []
    for number, text in enumerate([*texts, *[""] * _EMPTY_DAYS]):
        day = _FIRST_DAY + timedelta(number)
        first, _, rest = text.partition(". ")
        path = f"Journal/{day}.md"
        notes[path] = template.format(
            day=day,
            before=day - timedelta(1),
            after=day + timedelta(1),
            tick="x" if number % 3 else " ",
            number=5 + number % 4,
            written=first,
        )
        if text:
            notes[f"Articles/{number}.md"] = rest
            pairs.append((path, f"Articles/{number}.md"))
    return notes, pairs


def _finds(client: Client, source: str, wanted: str) -> bool:
    return any(hit["path"] == wanted for hit in hits(client, Query("", {}, source=source), depth=_DEPTH))


def _similar_over_search(client: Client, notes: Notes, paths: list[str]) -> float:
    """The two take turns, each with its default limit. A search is for the first eight words of the note."""
    pairs = [
        (
            seconds(client.call, "similar_notes", path=path),
            seconds(client.call, "search_notes", query=" ".join(notes[path].split()[:8])),
        )
        for path in paths
    ]
    return median(similar for similar, _ in pairs) / median(search for _, search in pairs)
