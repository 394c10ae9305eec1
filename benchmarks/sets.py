"""Notes, queries and judgements, from a BEIR-layout folder or from a vault's own links."""

from __future__ import annotations

import gzip
import hashlib
import json
import random
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from benchmarks import vaults
from benchmarks.held_out import is_held_out
from indexer.apps.known import SETTINGS_FILES
from indexer.base.files import private_folder
from indexer.links.resolver import Resolver
from indexer.notes.links import Link
from indexer.notes.names import fold, is_note, is_within, name_of
from indexer.notes.parse import Note, parse, plain

Notes = dict[str, str]
Item = TypeVar("Item")

SEED = 7
NAMED, DESCRIBED = "named", "described"
_MIN_PROSE_WORDS = 40
_FILLER = frozenset(
    {"and", "article", "click", "doc", "docs", "example", "for", "from", "here", "learn", "link", "more", "note"}
    | {"notes", "one", "page", "post", "read", "see", "source", "that", "the", "there", "these", "this", "with"}
)


class BenchmarkError(Exception):
    """A measure cannot be taken. The message names the cause and the fix."""


@dataclass(frozen=True)
class Query:
    text: str
    """Empty if the `source` note itself is the query."""
    relevant: Mapping[str, int]
    """Path to grade; higher is better."""
    scope: str = ""
    answer: str = ""
    source: str = ""
    """The note that the query came from. It is left out of the ranking."""
    group: str = ""

    @property
    def arguments(self) -> dict[str, object]:
        """A tool is asked the query with these."""
        return {"query": self.text, "scope": [self.scope]} if self.scope else {"query": self.text}

    @property
    def is_held_out(self) -> bool:
        return is_held_out(self.text or self.source)


@dataclass(frozen=True)
class JudgedSet:
    name: str
    corpus: str
    """Sets with the same corpus have the same notes, and so share an index."""
    notes: Notes
    queries: list[Query]
    settings: Notes = field(default_factory=dict)
    """The files of the vault's app, which a copy of the notes needs beside it."""

    @property
    def files(self) -> Notes:
        return self.notes | self.settings

    def sampled(self, count: int | None) -> JudgedSet:
        return replace(self, queries=sample(self.queries, count))


def sample(items: Sequence[Item], count: int | None) -> list[Item]:
    """The same items on every run, in their first order. A larger sample holds every smaller one."""
    order = list(range(len(items)))
    random.Random(SEED).shuffle(order)
    return [items[number] for number in sorted(order[:count])]


def load(path: Path, split: str = "", within: str = "") -> list[JudgedSet]:
    """The one set of a BEIR-layout folder, or the two link sets of a vault, or of the folder `within` it."""
    if is_question_set(path):
        return []
    if is_beir(path):
        return [read_beir(path, split)]
    notes, settings = _read_vault(path)
    notes = {name: text for name, text in notes.items() if is_within(name, within)}
    name = f"{set_name(path)}-{within}" if within else set_name(path)
    return [replace(judged, settings=settings) for judged in link_sets(name, notes)]


def set_name(path: Path) -> str:
    return path.resolve().name.removesuffix(".tar.xz")


def is_beir(path: Path) -> bool:
    return (path / "corpus.jsonl").is_file() or (path / "corpus.jsonl.gz").is_file()


def is_question_set(path: Path) -> bool:
    return (path / "questions.jsonl").is_file()


def read_beir(folder: Path, split: str = "") -> JudgedSet:
    """Each document becomes a note, in its `folder` if it has one, with its title as a top-level heading."""
    notes, paths = {}, {}
    for row in _rows(_first(folder, "corpus.jsonl.gz", "corpus.jsonl")):
        parts = [_safe(part) for part in (row.get("folder"), str(row["_id"])) if part]
        paths[str(row["_id"])] = path = "/".join(parts) + ".md"
        title = " ".join((row.get("title") or "").split())
        notes[path] = (f"# {title}\n\n" if title else "") + row["text"] + "\n"

    suffix = "" if split in ("", "test") else f"-{split}"
    grades: dict[str, dict[str, int]] = {}
    qrels = _first(folder, f"qrels{suffix}.tsv", f"qrels/{split or 'test'}.tsv")
    for line in qrels.read_text(encoding="utf-8").splitlines():
        query, document, grade = [*line.split("\t"), "", ""][:3]
        if grade.strip().isdigit() and int(grade) > 0:
            grades.setdefault(query, {})[paths.get(document, document)] = int(grade)
    queries = [
        Query(row["text"], grades[str(row["_id"])], _safe(row.get("folder", "")), row.get("answer", ""))
        for row in _rows(_first(folder, f"queries{suffix}.jsonl", "queries.jsonl"))
        if str(row["_id"]) in grades
    ]
    if not queries:
        raise BenchmarkError(f"{qrels} judges none of the queries. Its columns are query id, document id and grade.")
    return JudgedSet(set_name(folder) + suffix, set_name(folder), notes, queries)


def read_vault(path: Path) -> Notes:
    """The notes that brain sees in a folder, or in a .tar.xz archive of one folder, by path."""
    return _read_vault(path)[0]


def _read_vault(path: Path) -> tuple[Notes, Notes]:
    """The notes, and the settings of their app."""
    if not vaults.is_vault(path):
        raise BenchmarkError(f"{path} is neither a folder nor a .tar.xz archive. Give the path of a vault.")
    with vaults.opened(path) as root:
        notes = vaults.visible_notes(root)
        settings = vaults.app_settings(root)
    if not notes:
        raise BenchmarkError(f"{path} holds no note that brain sees. Give a vault, or a folder with a corpus.jsonl.")
    return notes, settings


def write_notes(notes: Notes, folder: Path) -> Path:
    """Make `folder` hold just these notes, owner-only. Unchanged ones are left, so a kept index stays current."""
    private_folder(folder)
    for file in list(folder.rglob("*")):
        path = file.relative_to(folder).as_posix()
        if (is_note(path) or path in SETTINGS_FILES) and path not in notes and file.is_file():
            file.unlink()
    for path, text in notes.items():
        file, data = folder / path, text.encode()
        if not file.exists() or file.read_bytes() != data:
            private_folder(file.parent)
            file.touch(mode=0o600)
            file.write_bytes(data)
    return folder


def link_sets(name: str, notes: Notes, *, texts: int = 300, sources: int = 150) -> tuple[JudgedSet, JudgedSet]:
    """Link text -> its target, and note -> the notes it links to. Both search one copy with every link cut out.

    Link texts are grouped as `NAMED` (the target's name, title or an alias) or `DESCRIBED` (anything else).
    """
    parsed = {path: parse(path, text) for path, text in notes.items()}
    resolver = Resolver(notes)
    stripped = {path: _without_links(note) for path, note in parsed.items()}
    by_text: dict[tuple[str, str], Query] = {}
    by_note = []
    for path, note in parsed.items():
        targets = {}
        for link in note.links:
            target, text = _follow(link, path, resolver)
            if target is None or target == path:
                continue
            targets[target] = 1
            if link.style != "definition" and not link.embed and _says_something(text):
                names = {_bare(known) for known in (name_of(target), parsed[target].title, *parsed[target].aliases)}
                group = NAMED if _bare(text) in names else DESCRIBED
                by_text.setdefault((_bare(text), target), Query(text, {target: 1}, source=path, group=group))
        if targets and len(stripped[path][note.frontmatter.body_start :].split()) >= _MIN_PROSE_WORDS:
            by_note.append(Query("", targets, source=path))
    corpus = f"{name}-unlinked"
    return (
        JudgedSet(f"{name}-link-text", corpus, stripped, sample(list(by_text.values()), texts)),
        JudgedSet(f"{name}-linked-notes", corpus, stripped, sample(by_note, sources)),
    )


def _follow(link: Link, source: str, resolver: Resolver) -> tuple[str | None, str]:
    """The note that a link leads to, and the text that a reader sees."""
    if (target := resolver.resolve(link.target, source, link.style)) or link.style != "wiki":
        return target, plain(link.label or name_of(link.target))
    # Dendron writes the label first, and may name the vault: [[label|dendron://vault/note#heading]].
    address = name_of((link.label or link.target).partition("#")[0])
    return resolver.resolve(address, source), plain(link.target if link.label else address)


def _without_links(note: Note) -> str:
    kept, position = [], 0
    for start, end in sorted(link.span for link in note.links):
        kept.append(note.text[position:start])
        position = max(position, end)
    return "".join([*kept, note.text[position:]])


def _says_something(text: str) -> bool:
    return any(word not in _FILLER for word in re.findall(r"[^\W\d_]{3,}", fold(text)))


def _bare(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", fold(text)))


def _safe(name: str) -> str:
    safe = re.sub(r"[^\w-]", "_", name)[:80]
    return safe if safe == name else f"{safe}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def _first(folder: Path, *names: str) -> Path:
    for name in names:
        if (folder / name).is_file():
            return folder / name
    raise BenchmarkError(f"{folder} has no {' or '.join(names)}. Check the folder and the split.")


def _rows(file: Path) -> Iterator[dict[str, Any]]:
    with gzip.open(file, "rb") if file.suffix == ".gz" else file.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            try:
                row = json.loads(line)
            except ValueError:
                row = None
            if not isinstance(row, dict) or "_id" not in row or not isinstance(row.get("text"), str):
                raise BenchmarkError(f"Line {number} of {file} is not a JSON object with `_id` and `text`; correct it.")
            yield row
