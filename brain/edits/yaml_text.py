"""Where the values of a frontmatter block are written, and how to write a new one."""

from __future__ import annotations

import json
import re
from bisect import bisect_left
from dataclasses import dataclass, field
from typing import Any

import yaml

from indexer.notes.frontmatter import INDENTING_TABS, read_frontmatter, with_plain_spaces

_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:T\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)?)?")
_PLAIN = re.compile(r"[^\s\-?:,\[\]{}#&*!|>'\"%@`](?:(?!: | #).)*(?<![\s:])")
_NUMBER_IN_YAML_1_2 = re.compile(r"[-+]?(?:0o[0-7]+|[\d.]+(?:[eE][-+]?\d+)?)")


@dataclass(slots=True)
class Node:
    """A value as it is written. In a mapping's `items`, keys and values alternate."""

    start: int
    end: int
    style: str
    """A quote, `|` or `>`, `[` or `{`, `-` or `:` for a block list or mapping, `*` for an alias, else ""."""
    text: str = ""
    items: list[Node] = field(default_factory=list)

    @property
    def entries(self) -> list[tuple[Node, Node]]:
        """Pair each of a mapping's keys with its value."""
        return list(zip(self.items[::2], self.items[1::2], strict=True))

    def leaves(self) -> list[Node]:
        if not self.items:
            return [self]
        return [leaf for item in self.items for leaf in item.leaves()]

    def quote_at(self, offset: int) -> str:
        """Return the style of the innermost value around that offset."""
        return next((item.quote_at(offset) for item in self.items if item.start <= offset < item.end), self.style)


def outline(source: str) -> Node:
    """Return the block's top value. Raises yaml.YAMLError."""
    stack = [Node(0, 0, "")]
    # Only the Python parser counts characters. It refuses tabs: one that indents is read as two spaces, others as one.
    source = with_plain_spaces(source)
    tabs = (at for found in INDENTING_TABS.finditer(source) for at in range(*found.span()))
    added = [at + earlier for earlier, at in enumerate(tabs)]
    spaced = INDENTING_TABS.sub(lambda found: "  " * len(found[0]), source).replace("\t", " ")
    events: Any = yaml.parse(spaced, Loader=yaml.SafeLoader)
    for event in events:
        start, end = (at - bisect_left(added, at) for at in (event.start_mark.index, event.end_mark.index))
        if isinstance(event, yaml.CollectionStartEvent):
            block, flow = "-[" if isinstance(event, yaml.SequenceStartEvent) else ":{"
            stack.append(Node(start, end, flow if event.flow_style else block))
        elif isinstance(event, yaml.CollectionEndEvent):
            node = stack.pop()
            node.end = end if node.style in "[{" else node.items[-1].end  # not the comments that follow a block
            stack[-1].items.append(node)
        elif isinstance(event, yaml.ScalarEvent):
            end = start + len(source[start:end].rstrip())
            stack[-1].items.append(Node(start, end, event.style or "", event.value))
        elif isinstance(event, yaml.AliasEvent):
            stack[-1].items.append(Node(start, end, "*"))
    return next(iter(stack[0].items), Node(0, 0, ":"))


def inline(value: object, quote: str = "", *, nested: bool = False) -> str:
    """Write the value on one line. Text is quoted with `quote`, or else only where a reader would mistake it."""
    if isinstance(value, list):
        return "[" + ", ".join(inline(item, quote, nested=True) for item in value) + "]"
    if isinstance(value, dict):
        pairs = (f"{inline(key, nested=True)}: {inline(item, nested=True)}" for key, item in value.items())
        return "{" + ", ".join(pairs) + "}"
    if not isinstance(value, str):
        return json.dumps(value)
    if not _UNPRINTABLE.search(value):
        if quote == "'":
            return "'" + value.replace("'", "''") + "'"
        if quote != '"' and _is_plain(value) and not (nested and re.search(r"[,:?\[\]{}]", value)):
            return value
    return as_json(value)


def as_json(value: object) -> str:
    """Write the value as JSON that YAML reads too."""
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))


def as_read(value: object) -> object:
    """Return what the value becomes once it is written and read again."""
    return read_frontmatter(f"---\nvalue: {inline(value)}\n---\n").properties.get("value")


def _is_plain(text: str) -> bool:
    if _DATE.fullmatch(text):
        return True  # Obsidian writes its dates unquoted
    if not _PLAIN.fullmatch(text) or _NUMBER_IN_YAML_1_2.fullmatch(text) or text.lower() in ("null", "true", "false"):
        return False
    resolver: Any = yaml.resolver.Resolver()
    return bool(resolver.resolve(yaml.ScalarNode, text, (True, False)) == resolver.DEFAULT_SCALAR_TAG)
