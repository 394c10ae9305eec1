"""What documents cost to index, and what they do to the ranking of the notes beside them."""

from __future__ import annotations

import html
import random
import re
from itertools import cycle, islice
from pathlib import Path
from statistics import fmean

import anydoc
from markdownify import markdownify

from benchmarks import office_files
from benchmarks.findings import Cell, Findings
from benchmarks.metrics import differences, interval, ndcg, seconds
from benchmarks.product import Brain, hits
from benchmarks.run import Run
from benchmarks.sets import SEED, BenchmarkError, JudgedSet, Notes

Files = dict[str, bytes]

_SOURCE = "til"
"""The documents have the words of this vault, which has nothing to do with the judged sets."""
_SETS = ("cranfield", "nfcorpus")
_NOTES_IN_A_DOCUMENT = 5
_LARGE_TABLES = 5
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f]")


def documents(run: Run) -> Findings:
    """Indexing documents"""
    name, seed = run.vault(_SOURCE)
    texts = _texts(seed, run.count(1000, 30))
    files = _as_documents(texts)
    with run.fresh({"Start.md": "start"}, "none") as brain:
        converter = seconds(_convert, files)
        as_notes = _indexing_seconds(brain, {f"{number}.md": text.encode() for number, text in enumerate(texts)})
        as_documents = _indexing_seconds(brain, files)
        rows = run.count(10_000, 200)
        small, large = (_indexing_seconds(brain, {"Table.csv": _table(texts, count)}) for count in (rows, 10 * rows))
    findings = Findings()
    allowed = 2 * converter + as_notes
    findings.judge("Against twice the converter plus as many notes", as_documents / allowed, "at most", 1, "×")
    findings.judge("A table of ten times the rows", large / small, "at most", 12, "×")
    findings.remarks.append(
        f"{len(files):,} docx, pptx, xlsx, odt and html files, each of {_NOTES_IN_A_DOCUMENT} notes from {name}: "
        f"{as_documents:.1f} s for `brain reindex` with the model `none`, {converter:.1f} s for the converters alone, "
        f"and {as_notes:.1f} s for the same texts as notes. "
        f"Tables of {rows:,} and {10 * rows:,} rows: {small:.1f} and {large:.1f} s."
    )
    return findings


def beside(run: Run) -> Findings:
    """Ranking notes beside documents"""
    texts = _texts(run.vault(_SOURCE)[1], run.count(1000, 30))
    tables = {f"Table {n}.csv": _table(texts[n:], run.count(50_000, 200)) for n in range(_LARGE_TABLES)}
    files = _as_documents(texts) | tables
    findings = Findings()
    rows: list[dict[str, Cell]] = []
    changes = []
    for judged in (each for path in run.inputs(*_SETS) for each in run.sets(path)[:1]):
        with run.indexed(judged.corpus, judged.notes) as brain:
            alone = _scores(brain, judged)
        with run.brain(f"{judged.corpus}-beside", judged.notes) as brain:
            _write(brain.vault / "Documents", files)
            brain.reindex(show_progress=True)
            among = _scores(brain, judged)
        rows.append({"Set": judged.name, "alone": fmean(alone), "beside documents": fmean(among)})
        changes.append(differences(among, alone))
    findings.judge("Change of nDCG@10 beside documents", interval(changes).mean, "at least", -0.005)
    findings.table("nDCG@10", rows)
    findings.remarks.append(f"{len(texts):,} unrelated documents and {_LARGE_TABLES} large tables lie beside them.")
    return findings


def _scores(brain: Brain, judged: JudgedSet) -> list[float]:
    with brain.connect("--documents") as client:
        return [ndcg([hit["path"] for hit in hits(client, query)], query.relevant) for query in judged.queries]


def _texts(seed: Notes, count: int) -> list[str]:
    chance = random.Random(SEED)
    notes = [_CONTROLS.sub(" ", text) for text in seed.values()]
    return ["\n\n".join(chance.choices(notes, k=_NOTES_IN_A_DOCUMENT)) for _ in range(count)]


def _as_documents(texts: list[str]) -> Files:
    files = {}
    for number, (text, suffix) in enumerate(zip(texts, cycle(("docx", "pptx", "docx", "xlsx", "odt", "html")))):
        paragraphs = [" ".join(part.split()) for part in text.split("\n\n") if part.strip()]
        files[f"Document {number}.{suffix}"] = _document(suffix, paragraphs)
    return files


def _document(suffix: str, paragraphs: list[str]) -> bytes:
    if suffix == "docx":
        return office_files.docx(*(re.sub(r"^#+ ", "! ", each) for each in paragraphs))
    if suffix == "pptx":
        slides = [paragraphs[start : start + 5] for start in range(0, len(paragraphs), 5)]
        return office_files.pptx(*((slide[0], " ".join(slide[1:])) for slide in slides))
    if suffix == "xlsx":
        return office_files.xlsx({"Sheet": [["row", "text"], *([str(n), each] for n, each in enumerate(paragraphs))]})
    escaped = list(map(html.escape, paragraphs))
    if suffix == "odt":
        return office_files.odt(escaped[0], "</text:p><text:p>".join(escaped[1:]))
    return "".join(f"<p>{each}</p>" for each in escaped).encode()


def _table(texts: list[str], rows: int) -> bytes:
    """Make a bank statement whose payees and purposes are words of the texts."""
    chance = random.Random(SEED)
    words = cycle(re.findall(r"[A-Za-z]+", " ".join(texts)))
    lines = (
        f"2025-{1 + n % 12:02}-{1 + n % 28:02},{next(words)},{' '.join(islice(words, 4))},{chance.random() * 900:.2f}\n"
        for n in range(rows)
    )
    return f"day,payee,purpose,amount\n{''.join(lines)}".encode()


def _convert(files: Files) -> None:
    for name, data in files.items():
        if name.endswith(".html"):
            markdownify(data.decode())
        else:
            anydoc.to_markdown_bytes(data, anydoc.format_from_path(name))


def _write(folder: Path, files: Files) -> None:
    """A file that is there already stays as it is, so that its index does too."""
    folder.mkdir(exist_ok=True)
    for name, data in files.items():
        if not (folder / name).exists() or (folder / name).read_bytes() != data:
            (folder / name).write_bytes(data)


def _indexing_seconds(brain: Brain, files: Files) -> float:
    """Time a first index of those files, with the engine's start."""
    brain.forget()
    for file in brain.vault.glob("Files/*"):
        file.unlink()
    _write(brain.vault / "Files", files)
    taken = seconds(brain.reindex)
    state = brain.status()
    if state["files_pending"] or state["chunks"] < len(files):
        raise BenchmarkError("brain did not read every file, so its time would mislead. See brain status.")
    return taken
