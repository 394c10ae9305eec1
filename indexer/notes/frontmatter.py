"""Find a note's YAML block and turn it into plain JSON values."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from indexer.base import limits
from indexer.notes.lines import Span
from indexer.notes.names import fold, printable

Properties = dict[str, Any]

_OPENING = re.compile(r"---[ \t]*(?:\r\n|\n|\r)")
_CLOSING = re.compile(r"(?<=[\r\n])(?:---|\.\.\.)[ \t]*(?:\r\n|\n|\r|\Z)")
INDENTING_TABS = re.compile(r"(?<![^\r\n])\t+")
# Up to a line's value. Text pasted from a web page, or typed with Option held, has no-break spaces there.
_LEAD = re.compile(r"(?<![^\r\n])[ \u00a0]*(?:-[ \u00a0]+)?(?:[\w -]{1,100}:[ \u00a0]+)?")
_PROPERTY = re.compile(r"\s*+[\w-]++(?: [\w-]++){0,2}:(?:\s|\Z)")
_UNCLOSED = "Its properties were skipped: they are not closed; put a line of --- after them."
_CONSTANTS = {"": None, "~": None, "null": None, "true": True, "false": False}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,17})(\.[0-9]{1,17})?")


class Refused(Exception):
    """The YAML cannot be read. The message says why, and holds none of the YAML."""


@dataclass(frozen=True, slots=True)
class Frontmatter:
    span: Span = (0, 0)
    """The YAML between the two fences."""
    body_start: int = 0
    properties: Properties = field(default_factory=dict)
    problem: str = ""

    def values(self, *names: str) -> list[str]:
        """Return the texts of the properties with those names, in any case. Lists are flattened, and blanks dropped."""
        return [text for key, value in self.properties.items() if fold(key).strip() in names for text in texts(value)]


def texts(value: object) -> list[str]:
    """Return every scalar within a property's value, as text."""
    if isinstance(value, str):
        return [value.strip()] if value.strip() else []
    if isinstance(value, dict | list):
        return [text for item in (value.values() if isinstance(value, dict) else value) for text in texts(item)]
    return [] if value is None else [str(value).lower()]


def read_frontmatter(text: str) -> Frontmatter:
    """Broken YAML costs a note its properties and nothing else."""
    opening = _OPENING.match(text)
    closing = opening and _CLOSING.search(text, opening.end())
    if not opening or not closing:
        return Frontmatter(problem=_UNCLOSED if opening and _PROPERTY.match(text, opening.end()) else "")
    span = (opening.end(), closing.start())
    try:
        properties = load_yaml(text[span[0] : span[1]])
    except Refused as refusal:
        return Frontmatter(span, closing.end(), problem=f"Its properties were skipped: {refusal}.")
    if not isinstance(properties, dict | None):
        return Frontmatter()  # prose between two rules
    return Frontmatter(span, closing.end(), properties or {})


def with_plain_spaces(source: str) -> str:
    """Return a block's YAML at the same length, with spaces where no-break spaces stand for them."""
    return _LEAD.sub(lambda lead: lead[0].replace("\u00a0", " "), source) if "\u00a0" in source else source


def load_yaml(source: str, first_line: int = 2) -> object:
    """Read YAML as plain JSON values, or raise Refused."""
    if len(source) > limits.FRONTMATTER_CHARS:
        raise Refused(f"they are longer than {limits.FRONTMATTER_CHARS:,} characters; move long text into the body")
    try:
        return _build(INDENTING_TABS.sub(lambda tabs: "  " * len(tabs[0]), with_plain_spaces(source)))
    except (yaml.YAMLError, UnicodeError) as error:
        place = getattr(error, "problem_mark", None)
        where = f" near line {place.line + first_line}" if place else ""
        raise Refused(f"the YAML is broken{where}; quote values that hold a colon, and close brackets") from error


def _build(source: str) -> object:
    """Assemble values from parser events.

    PyYAML's own loader follows YAML 1.1, where `no` is false and `12:30` a number, recurses without
    bound, and cannot stop an alias bomb. Obsidian follows YAML 1.2 and keeps dates as text.
    """
    # Each anchor has its value, the count of values in that, and the levels to which it nests.
    anchors: dict[str, tuple[object, int, int]] = {}
    # One frame for each open collection: its start event, its items, and the count of values before it.
    stack: list[tuple[Any, list[object], int]] = [(None, [], 0)]
    heights = [0]
    count = 0
    for event in yaml.parse(source, Loader=yaml.CSafeLoader):
        value: object
        if isinstance(event, yaml.ScalarEvent):
            value = scalar(event.value, quoted=bool(event.style))
            size = 1 + len(event.value) // 64  # A long text counts as several values.
            height = 0
            anchor = event.anchor
            count += size
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise Refused("a value starts with * but names no anchor; quote it")
            value, size, height = anchors[event.anchor]
            anchor = None
            count += size
        elif isinstance(event, yaml.CollectionStartEvent):
            stack.append((event, [], count))
            heights.append(0)
            count += 1
            _check(len(stack), count)
            continue
        elif isinstance(event, yaml.CollectionEndEvent):
            start, items, before = stack.pop()
            value = _mapping(items) if isinstance(event, yaml.MappingEndEvent) else items
            size = count - before
            height = heights.pop() + 1
            anchor = start.anchor
        else:
            continue
        _check(len(stack) + height, count)
        if anchor:
            anchors[anchor] = (value, size, height)
        stack[-1][1].append(value)
        heights[-1] = max(heights[-1], height)
    return next(iter(stack[0][1]), None)


def _check(depth: int, count: int) -> None:
    if depth > limits.YAML_DEPTH + 1:
        raise Refused(f"they nest deeper than {limits.YAML_DEPTH} levels; flatten them")
    if count > limits.YAML_VALUES:
        raise Refused(f"they expand to more than {limits.YAML_VALUES:,} values; use fewer values or aliases")


def scalar(text: str, *, quoted: bool) -> object:
    if quoted:
        return printable(text)
    if len(text) < 6 and text.lower() in _CONSTANTS:
        return _CONSTANTS[text.lower()]
    if number := _NUMBER.fullmatch(text):
        value = float(text) if number[1] else int(text)
        # A number that would not print as it was written, such as version 1.10, stays text.
        return value if math.isfinite(value) and str(value) == text else text
    return text


def _mapping(items: list[object]) -> Properties:
    mapping: Properties = {}
    for key, value in zip(items[::2], items[1::2], strict=True):
        if key == "<<" and isinstance(value, dict):
            mapping |= {name: merged for name, merged in value.items() if name not in mapping}
        else:
            mapping[key if isinstance(key, str) else " ".join(texts(key))] = value
    return mapping
