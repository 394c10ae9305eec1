"""Set and unset properties by changing their own characters, so that comments, order and quoting stay."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence

import yaml

from brain.base.errors import BrainError, Code, Json
from brain.edits.text import line_end, splice
from brain.edits.yaml_text import Node, as_read, inline, outline
from indexer.notes.frontmatter import read_frontmatter
from indexer.notes.lines import Span, with_newlines
from indexer.notes.names import fold

Edit = tuple[Span, str]


def with_properties(text: str, values: Json, unset: Sequence[str] = ()) -> str:
    """The note with those properties set and unset. A name matches in any case, unless one matches exactly."""
    front, ending = read_frontmatter(text), line_end(text)
    if front.problem:
        raise BrainError(Code.INVALID_REQUEST, f"{front.problem} Mend them with edit_note first.")
    present = front.properties
    folded = {fold(name): name for name in present}

    def spelled(name: str) -> str:
        return name if name in present else folded.get(fold(name.strip()), name.strip())

    values, dropped = {spelled(name): value for name, value in values.items()}, set(map(spelled, unset))
    if "" in values or dropped & values.keys():
        raise BrainError(Code.INVALID_REQUEST, "A property has no name, or is in both set and unset. Correct that.")
    read = {name: as_read(value) for name, value in values.items()}
    expected = {name: value for name, value in (present | read).items() if name not in dropped}
    if _canonical(expected) == _canonical(present):
        return text
    changed = {name: values[name] for name in read if name not in present or not _same(present[name], read[name])}
    start, end = front.span
    source = text[start:end]
    try:
        edits = [(span, new.replace("\n", ending)) for span, new in _edits(source, present, changed, dropped)]
    except yaml.YAMLError:
        raise _tangled() from None
    block, body = splice(source, edits), text[front.body_start :]
    if not front.body_start:
        result = f"---{ending}{block}---{ending}{body}"
    elif block or read_frontmatter(body).body_start:
        result = text[:start] + block + text[end:]
    else:
        result = body
    after = read_frontmatter(result)
    if after.problem or _canonical(after.properties) != _canonical(expected):
        raise _tangled()
    return result


def _tangled() -> BrainError:
    return BrainError(
        Code.INVALID_REQUEST,
        "Those properties cannot be changed alone: the note's YAML uses anchors or braces, or the values are too "
        "large. Use edit_note.",
    )


def _canonical(value: object) -> str:
    """Unlike ==, this tells true from 1."""
    return json.dumps(value, sort_keys=True)


def _same(one: object, other: object) -> bool:
    return _canonical(one) == _canonical(other)


def _edits(source: str, present: Json, changed: Json, dropped: set[str]) -> Iterator[Edit]:
    top, flat = outline(source), with_newlines(source)
    if top.style != ":":
        raise _tangled()
    entries = list(zip(top.items[::2], top.items[1::2], strict=True))
    indent = source[_line_start(flat, entries[0][0].start) : entries[0][0].start] if entries else ""
    for key, node in entries:
        if key.text in dropped:
            yield (_line_start(flat, key.start), _next_line(flat, node.end)), ""
    last = {key.text: (key, node) for key, node in entries}  # of a repeated name, the last counts
    for name, value in changed.items():
        if name in last:
            yield from _replace(source, flat, *last[name], present.get(name), value)
    added = (_entry(indent, name, value) for name, value in changed.items() if name not in last)
    yield (len(source), len(source)), "".join(added)


def _entry(indent: str, name: str, value: object) -> str:
    if isinstance(value, list) and value:
        return f"{indent}{inline(name)}:\n" + "".join(f"{indent}  - {inline(item)}\n" for item in value)
    return f"{indent}{inline(name)}:{_after_colon(value)}\n"


def _after_colon(value: object, quote: str = "") -> str:
    return "" if value is None else " " + inline(value, quote)


def _replace(source: str, flat: str, key: Node, node: Node, old: object, value: object) -> Iterator[Edit]:
    colon = flat.find(":", key.end) + 1
    quote = node.items[0].style if node.items and node.style in "-[" else node.style
    if node.style == "-" and isinstance(old, list) and isinstance(value, list) and value:
        yield _relist(source, flat, node, old, value, quote)
    elif "\n" in flat[colon : node.start]:
        # The value lies below the key, whose line may end in a comment.
        yield (colon, colon), _after_colon(value, quote)
        yield (_next_line(flat, colon), _next_line(flat, node.end)), ""
    elif node.start == node.end or value is None:
        yield (colon, node.end), _after_colon(value, quote)
    elif node.style == "[" and isinstance(old, list) and isinstance(value, list):
        kept = {_canonical(was): source[item.start : item.end] for was, item in zip(old, node.items, strict=True)}
        items = (kept.get(_canonical(item)) or inline(item, quote, nested=True) for item in value)
        yield (node.start, node.end), "[" + ", ".join(items).replace("\r\n", "\n") + "]"
    else:
        yield (node.start, node.end), inline(value, quote)


def _relist(source: str, flat: str, node: Node, old: list[object], new: list[object], quote: str) -> Edit:
    """An item that stays keeps its own lines, with their quoting and the comments on and above them."""
    start = end = _line_start(flat, node.start)
    marker = source[start : flat.index("-", start)] + "- "
    kept: dict[str, list[str]] = {}
    for was, item in zip(old, node.items, strict=True):
        above, end = end, _next_line(flat, item.end)
        kept.setdefault(_canonical(was), []).append(source[above:end].replace("\r\n", "\n"))
    lines = ((kept.get(_canonical(item)) or [f"{marker}{inline(item, quote)}\n"]).pop(0) for item in new)
    return (start, end), "".join(lines)


def _line_start(flat: str, offset: int) -> int:
    return flat.rfind("\n", 0, offset) + 1


def _next_line(flat: str, offset: int) -> int:
    return flat.find("\n", offset) + 1 or len(flat)
