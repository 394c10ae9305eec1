"""Find a note's block of YAML or TOML, and turn it into plain JSON values."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field
from datetime import date, time
from typing import Any

import yaml

from indexer.base import limits
from indexer.notes.lines import Span
from indexer.notes.names import fold, printable

Properties = dict[str, Any]

_OPENING = re.compile(r"---[ \t]*(?:\r\n|\n|\r)")
_CLOSING = re.compile(r"(?<=[\r\n])(?:---|\.\.\.)[ \t]*(?:\r\n|\n|\r|\Z)")
_TOML_OPENING = re.compile(r"\s{0,200}+\+\+\+[ \t]*(?:\r\n|\n|\r)")
_TOML_CLOSING = re.compile(r"(?<=[\r\n])\+\+\+[ \t]*(?:\r\n|\n|\r|\Z)")
_TOML_PROPERTY = re.compile(r"""(?<![^\r\n])[ \t]*+[\w"'.-]++[ \t\u00a0]*+=""")
_TOML_DEEP_KEY = re.compile(rf"""\.(?:[ \t]*+(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+\.){{{limits.YAML_DEPTH}}}""")
_TOML_LEAD = re.compile(r"(?m)^[ \u00a0]*+(?:[\w.-]++[ \u00a0]*+=[ \u00a0]*+)?")
INDENTING_TABS = re.compile(r"(?<![^\r\n])\t+")
# Up to a line's value. Text pasted from a web page, or typed with Option held, has no-break spaces there.
_LEAD = re.compile(r"(?<![^\r\n])[ \u00a0]*(?:-[ \u00a0]+)?(?:[\w -]{1,100}:[ \u00a0]+)?")
_PROPERTY = re.compile(r"\s*+[\w-]++(?: [\w-]++){0,2}:(?:\s|\Z)")
_UNCLOSED = "Its properties were skipped: they are not closed; put a line of {} after them."
_TOO_DEEP = f"they nest deeper than {limits.YAML_DEPTH} levels; flatten them"
_CONSTANTS = {"": None, "~": None, "null": None, "true": True, "false": False}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,17})(\.[0-9]{1,17})?")


class Numeral(str):
    """A number without quotes that is kept as it is written, such as 4.50."""

    __slots__ = ()


class Refused(Exception):
    """A block cannot be read. The message says why, and holds none of its text."""


@dataclass(frozen=True, slots=True)
class Frontmatter:
    span: Span = (0, 0)
    """The text between the two fences."""
    body_start: int = 0
    properties: Properties = field(default_factory=dict)
    problem: str = ""
    is_toml: bool = False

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
    """A broken block costs a note its properties and nothing else."""
    if opening := _TOML_OPENING.match(text):
        return _read_toml(text, opening.end())
    opening = _OPENING.match(text)
    closing = opening and _CLOSING.search(text, opening.end())
    if not opening or not closing:
        is_unclosed = opening and _PROPERTY.match(text, opening.end())
        return Frontmatter(problem=_UNCLOSED.format("---") if is_unclosed else "")
    span = (opening.end(), closing.start())
    try:
        properties = load_yaml(text[span[0] : span[1]])
    except Refused as refusal:
        return Frontmatter(span, closing.end(), problem=f"Its properties were skipped: {refusal}.")
    if not isinstance(properties, dict | None):
        return Frontmatter()  # prose between two rules
    return Frontmatter(span, closing.end(), properties or {})


def _read_toml(text: str, start: int) -> Frontmatter:
    """Hugo and Zola put TOML between two lines of +++."""
    closing = _TOML_CLOSING.search(text, start)
    if not closing:
        is_unclosed = _TOML_PROPERTY.match(text[start : start + 200].lstrip())
        return Frontmatter(problem=_UNCLOSED.format("+++") if is_unclosed else "")
    span = (start, closing.start())
    try:
        return Frontmatter(span, closing.end(), load_toml(text[slice(*span)]), is_toml=True)
    except Refused as refusal:
        if not (_TOML_PROPERTY.search(text, *span) or _PROPERTY.match(text, start)):
            return Frontmatter()  # prose between two rules
        return Frontmatter(span, closing.end(), problem=f"Its properties were skipped: {refusal}.", is_toml=True)


def with_plain_toml_spaces(source: str) -> str:
    """Return a block's TOML with LF for line ends, and with spaces where no-break spaces stand for them."""
    source = source.replace("\r\n", "\n").replace("\r", "\n")
    return _TOML_LEAD.sub(lambda lead: lead[0].replace("\u00a0", " "), source) if "\u00a0" in source else source


def load_toml(source: str) -> Properties:
    """Read TOML as plain JSON values, or raise Refused. Dates become text, as they are in YAML."""
    import tomllib  # Few vaults need it.

    _check_length(source)
    # The parser takes the square of a dotted key's length.
    if _TOML_DEEP_KEY.search(source):
        raise Refused(_TOO_DEEP)
    try:
        table = tomllib.loads(with_plain_toml_spaces(source), parse_float=lambda text: scalar(text, quoted=False))
    except RecursionError as error:
        raise Refused(_TOO_DEEP) from error
    except ValueError as error:
        line = re.search(r"\(at line (\d+), column \d+\)$", str(error))
        where = f" near line {int(line[1]) + 1}" if line else ""
        fix = "write name = value, give each name once, put text in straight quotes, and close brackets"
        raise Refused(f"the TOML is broken{where}; {fix}") from error
    properties = {name: _from_toml(value, depth=2) for name, value in table.items()}
    _check(1, len(texts(properties)))
    return properties


def _from_toml(value: object, depth: int) -> object:
    _check(depth, 0)
    if isinstance(value, dict):
        return {name: _from_toml(item, depth + 1) for name, item in value.items()}
    if isinstance(value, list):
        return [_from_toml(item, depth + 1) for item in value]
    if isinstance(value, date | time):
        return value.isoformat().replace("+00:00", "Z")
    if isinstance(value, int) and value.bit_length() > 64:
        raise Refused("a number has more than 64 bits; put it in quotes")
    return value


def with_plain_spaces(source: str) -> str:
    """Return a block's YAML at the same length, with spaces where no-break spaces stand for them."""
    return _LEAD.sub(lambda lead: lead[0].replace("\u00a0", " "), source) if "\u00a0" in source else source


def load_yaml(source: str, first_line: int = 2) -> object:
    """Read YAML as plain JSON values, or raise Refused."""
    _check_length(source)
    source = with_plain_spaces(source)
    if "\t" in source:
        source = INDENTING_TABS.sub(lambda tabs: "  " * len(tabs[0]), source)
    try:
        return _build(source)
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


def _check_length(source: str) -> None:
    if len(source) > limits.FRONTMATTER_CHARS:
        raise Refused(f"they are longer than {limits.FRONTMATTER_CHARS:,} characters; move long text into the body")


def _check(depth: int, count: int) -> None:
    if depth > limits.YAML_DEPTH + 1:
        raise Refused(_TOO_DEEP)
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
        if math.isfinite(value) and str(value) == text:
            return value
        return Numeral(text) if number[1] else text
    return text


def _mapping(items: list[object]) -> Properties:
    mapping: Properties = {}
    for key, value in zip(items[::2], items[1::2], strict=True):
        if key == "<<" and isinstance(value, dict):
            mapping |= {name: merged for name, merged in value.items() if name not in mapping}
        else:
            mapping[key if isinstance(key, str) else " ".join(texts(key))] = value
    return mapping
