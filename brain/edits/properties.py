"""Set and unset properties by changing their own characters, so that comments, order and quoting stay."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress

import yaml

from brain.base.errors import BrainError, Code, Json
from brain.edits.nested_names import with_nested_names
from brain.edits.text import Edit, line_end, splice, with_lf
from brain.edits.toml_text import as_read_from_toml, with_toml_values
from brain.edits.yaml_text import Node, as_json, as_read, inline, outline
from indexer.notes.frontmatter import Frontmatter, Refused, read_frontmatter, with_plain_toml_spaces
from indexer.notes.lines import line_start, next_line, with_newlines
from indexer.notes.names import fold


def with_properties(text: str, values: Json, unset: Sequence[str] = ()) -> str:
    """Return the note with those properties set and unset. A name matches in any case, unless one matches exactly."""
    front = read_frontmatter(text)
    ending = line_end(text)
    if front.problem:
        raise BrainError(Code.INVALID_REQUEST, f"{front.problem} Mend them with edit_note first.")
    present = front.properties
    folded = {fold(name): name for name in present}

    def spelled(name: str) -> str:
        return name if name in present else folded.get(fold(name.strip()), name.strip())

    values = {spelled(name): value for name, value in values.items()}
    dropped = set(map(spelled, unset))
    if "" in values or dropped & values.keys():
        raise BrainError(Code.INVALID_REQUEST, "A property has no name, or is in both set and unset. Correct that.")
    values, dropped = with_nested_names(present, values, dropped)
    if front.is_toml:
        return _with_toml(text, front, values, dropped)
    read = {name: as_read(value) for name, value in values.items()}
    expected = {name: value for name, value in (present | read).items() if name not in dropped}
    if _canonical(expected) == _canonical(present):
        return text
    changed = {name: values[name] for name in read if name not in present or not _same(present[name], read[name])}
    for source in _forms(text[slice(*front.span)], present, ending):
        with suppress(yaml.YAMLError):
            planned = _edits(source, outline(source), present, changed, dropped)
            edits = [(span, new.replace("\n", ending)) for span, new in planned]
            result = _with_block(text, front, splice(source, edits))
            after = read_frontmatter(result)
            if not after.problem and _canonical(after.properties) == _canonical(expected):
                return result
    raise _not_alone()


def _not_alone() -> BrainError:
    message = "Those properties cannot be changed alone: the values are too large, or the frontmatter too unusual."
    return BrainError(Code.INVALID_REQUEST, f"{message} Use edit_note.")


def _with_toml(text: str, front: Frontmatter, values: Json, dropped: set[str]) -> str:
    """The fences stay even around nothing, as Zola needs them."""
    source = with_plain_toml_spaces(text[slice(*front.span)])
    block = with_toml_values(source, values, dropped)
    if block == source:
        return text
    result = splice(text, [(front.span, block.replace("\n", line_end(text)))])
    after = read_frontmatter(result)
    expected = {name: value for name, value in (front.properties | values).items() if name not in dropped}
    with suppress(Refused):
        if after.is_toml and _same(as_read_from_toml(after.properties), as_read_from_toml(expected)):
            return result
    raise _not_alone()


def _with_block(text: str, front: Frontmatter, block: str) -> str:
    body = text[front.body_start :]
    if not front.body_start:
        ending = line_end(text)
        return f"---{ending}{block}---{ending}{body}"
    if block or read_frontmatter(body).body_start:
        return text[: front.span[0]] + block + text[front.span[1] :]
    return body


def _forms(source: str, present: Json, ending: str) -> Iterator[str]:
    """Yield the block as it is, and then with its aliases spelled out, so that a value can change alone."""
    yield source
    try:
        top = outline(source)
    except yaml.YAMLError:
        return
    entries = _named(source, top, present)
    edits = []
    stated = {name for name, _, _ in entries}
    inherited = [name for name in present if name not in stated]
    separator = ", " if top.style == "{" else ending + _indent(source, top)
    for name, key, node in entries:
        if name == "<<" or any(leaf.style == "*" for leaf in (*key.leaves(), *node.leaves())):
            names = [name] if name in present else inherited
            pairs = (f"{inline(one, nested=True)}: {inline(present[one], nested=True)}" for one in names)
            edits.append(((key.start, node.end), separator.join(pairs)))
    yield splice(source, edits)


def _named(source: str, top: Node, present: Json) -> list[tuple[str, Node, Node]]:
    """Give each entry the name under which it is read. For a key such as `True`, that is not how it is written."""

    def name(key: Node) -> str:
        if key.text in present and not key.items:
            return key.text
        return next(iter(read_frontmatter(f"---\n? {source[key.start : key.end]}\n: 0\n---\n").properties), key.text)

    return [(name(key), key, node) for key, node in top.entries]


def _indent(source: str, top: Node) -> str:
    line = source[line_start(with_newlines(source), top.items[0].start) :] if top.items else ""
    return line[: len(line) - len(line.lstrip(" \t\u00a0"))]


def _canonical(value: object) -> str:
    """Unlike ==, this tells true from 1."""
    return json.dumps(value, sort_keys=True)


def _same(one: object, other: object) -> bool:
    return _canonical(one) == _canonical(other)


def _edits(source: str, top: Node, present: Json, changed: Json, dropped: set[str], end: int = 0) -> Iterator[Edit]:
    """Change the mapping `top`. New names go at `end`, or else at the block's."""
    flat = with_newlines(source)
    entries = _named(source, top, present)
    if top.style == "{":
        yield _in_braces(source, top, entries, changed, dropped)
        return
    if top.style != ":":  # a block that holds only `null`
        yield (line_start(flat, top.start), next_line(flat, top.end)), ""
    for name, key, node in entries:
        if name in dropped:
            yield (line_start(flat, key.start), next_line(flat, node.end)), ""
    last = {name: (key, node) for name, key, node in entries}  # of a repeated name, the last counts
    for name, value in changed.items():
        if name in last:
            yield from _replace(source, flat, *last[name], present.get(name), value)
    added = (_entry(_indent(source, top), name, value) for name, value in changed.items() if name not in last)
    end = end or len(source)
    yield (end, end), "".join(added)


def _in_braces(source: str, top: Node, entries: list[tuple[str, Node, Node]], changed: Json, dropped: set[str]) -> Edit:
    """Frontmatter in JSON stays JSON, laid out as it was."""
    is_json = all(key.style == '"' for _, key, _ in entries)

    def written(value: object) -> str:
        return as_json(value) if is_json else inline(value, nested=True)

    start, end = (top.items[0].start, top.items[-1].end) if entries else (top.end - 1, top.end - 1)
    lead = with_lf(source[top.start : start])
    usual = ",\n" + lead.rpartition("\n")[2] if "\n" in lead else ", "
    pieces = []
    done = start
    for name, key, node in entries:
        separator = source[done : key.start] or usual
        entry = source[key.start : node.end]
        done = node.end
        if name in changed:
            colon = source[key.end : node.start] if node.start < node.end else ": "
            entry = source[key.start : key.end] + colon + written(changed[name])
        if name not in dropped:
            pieces += [separator, entry]
    stated = {name for name, _, _ in entries}
    for name in (name for name in changed if name not in stated):
        pieces += [usual, f"{written(name)}: {written(changed[name])}"]
    if not pieces:
        return (top.start, top.end), "{}"
    return (start, end), with_lf("".join(pieces[1:]))


def _entry(indent: str, name: str, value: object) -> str:
    if isinstance(value, list) and value:
        return f"{indent}{inline(name)}:\n" + "".join(f"{indent}  - {inline(item)}\n" for item in value)
    return f"{indent}{inline(name)}:{_after_colon(value)}\n"


def _after_colon(value: object, quote: str = "") -> str:
    return "" if value is None else " " + inline(value, quote)


def _replace(source: str, flat: str, key: Node, node: Node, old: object, value: object) -> Iterator[Edit]:
    colon = flat.find(":", key.end) + 1
    quote = node.items[0].style if node.items and node.style in "-[" else node.style
    below = "\n" in flat[colon : node.start]
    if below and node.style == "-" and isinstance(old, list) and isinstance(value, list) and value:
        yield _relist(source, flat, node, old, value, quote)
    elif node.style == ":" and isinstance(old, dict) and isinstance(value, dict) and old.keys() & value.keys():
        changed = {name: item for name, item in value.items() if name not in old or not _same(old[name], item)}
        yield from _edits(source, node, old, changed, old.keys() - value.keys(), next_line(flat, node.end))
    elif below:
        # The value lies below the key, whose line may end in a comment.
        yield (colon, colon), _after_colon(value, quote)
        yield (next_line(flat, colon), next_line(flat, node.end)), ""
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
    start = end = line_start(flat, node.start)
    bullet = source[start : flat.index("-", start)] + "- "
    kept: dict[str, list[str]] = {}
    for was, item in zip(old, node.items, strict=True):
        above = end
        end = next_line(flat, item.end)
        kept.setdefault(_canonical(was), []).append(source[above:end].replace("\r\n", "\n"))
    lines = []
    for value in new:
        written = kept.get(_canonical(value))
        lines.append(written.pop(0) if written else f"{bullet}{inline(value, quote)}\n")
    return (start, end), "".join(lines)
