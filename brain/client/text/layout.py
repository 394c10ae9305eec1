"""Write a reply's data as lines: for each record its place and its facts on one, and then its text and its rows."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby

from brain.base.errors import Json
from brain.client.text.escaping import fenced, name, quoted, value
from brain.client.text.tidying import is_rows
from indexer.notes.citations import CITATION, is_citation, on_one_line

_QUOTED = ("snippet", "context", "text", "summary", "representative")
_WHOLE = ("content", "diff")
"""An agent may copy from these, so they stay as they are."""
_NOT_IN_A_CITATION = ("also_in", "also_in_total")
"""A source's `via` is left out, as it would read like a link between two notes where there often is none."""
_LABELS = {"heading": "under", "date": ""}
_OF_THE_NOTE = ("vault", "path", "title", "date", "saved")
"""The rows for several lines of one note share these."""


def record(data: Json) -> list[str]:
    """Write a whole reply. Its lists and objects get a line each."""
    long = {key: item for key, item in data.items() if isinstance(item, list | dict) and not is_rows(item)}
    rest = {key: item for key, item in data.items() if key not in long}
    long_lines = [f"{key} {value(item)}" for key, item in long.items()]
    return [*filter(None, [_head(rest)]), *long_lines, *_body(rest)]


def _head(data: Json) -> str:
    facts = {key: item for key, item in data.items() if not _is_body(key, item)}
    place = _place(facts)
    told = [_fact(key, item) for key, item in facts.items()]
    return ", ".join([place, *told] if place else told)


def _is_body(key: str, item: object) -> bool:
    return is_rows(item) or (key in (*_QUOTED, *_WHOLE) and isinstance(item, str))


def _place(facts: Json) -> str:
    """Take the path and the lines out of the facts, and write them as `path:3-7`."""
    lines = ""
    if "line_start" in facts and "line_end" in facts:
        first = facts.pop("line_start")
        last = facts.pop("line_end")
        lines = str(first) if first == last else f"{first}-{last}"
    if "path" not in facts:
        return f"lines {lines}" if lines else ""
    place = name(facts.pop("path"))
    if "count" in facts:
        return f"{place} ×{facts.pop('count')}"
    return f"{place}:{lines}" if lines else place


def _fact(key: str, item: object) -> str:
    if item is True:
        return key
    return f"{_LABELS.get(key, key)} {value(item)}".lstrip()


def _body(data: Json) -> Iterator[str]:
    for key, item in data.items():
        if key in _WHOLE and isinstance(item, str):
            yield from fenced(item)
        elif key in _QUOTED and isinstance(item, str):
            yield from quoted(item)
    for key, item in data.items():
        if is_rows(item):
            if key != "lines":  # Those of an exact hit need no label.
                yield f"{key}:"
            yield from _rows(item)


def _rows(rows: list[Json]) -> Iterator[str]:
    """A row that is about one line starts with its number. The note is named once, above all its lines."""
    for note, group in groupby(rows, _note_of_line):
        if note:
            yield _head(note)
        for row in group:
            if "line" in row:
                yield from _line({key: item for key, item in row.items() if key not in note})
            else:
                yield from filter(None, [_head(row)])
                yield from _body(row)


def _note_of_line(row: Json) -> Json:
    return {key: row[key] for key in _OF_THE_NOTE if key in row} if "line" in row and "path" in row else {}


def _line(row: Json) -> list[str]:
    number = str(row.pop("line"))
    head = ", ".join(filter(None, [number, _head(row)]))
    body = list(_body(row))
    if body and body[0].startswith(">"):
        return [head + body[0], *body[1:]]
    return [head, *body]


def context(data: Json) -> list[str]:
    """Write a context. Its text has the citations, so of its `sources` only a few keys are new."""
    rest = dict(data)
    text = rest.pop("text", "")
    sources = iter(rest.pop("sources", ()))
    lines = record(rest)
    for line in text.split("\n") if text else ():
        if not is_citation(line):
            lines += quoted(line) or [">"]
            continue
        if lines and lines[-1] == ">":
            lines.pop()
        if CITATION.match(line):
            lines.append(_citation(line, next(sources, {})))
        else:
            lines.append(f"[{_with_heading_escaped(line[1:-1])}]")
    return lines


def _citation(line: str, source: Json) -> str:
    """Write a file's citation so that neither its path nor its heading reads as a further fact."""
    path = source.get("path", "")
    number, found, place = line.partition(f" {on_one_line(path)}, ")
    if found:
        line = f"{number} {name(path)}, {_with_heading_escaped(place)}"
    return ", ".join([line, *(_fact(key, source[key]) for key in _NOT_IN_A_CITATION if key in source)])


def _with_heading_escaped(place: str) -> str:
    lines, under, heading = place.partition(", under ")
    return f"{lines}{under}{name(heading)}" if under else place
