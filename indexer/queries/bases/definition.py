"""One view of a base, read from its YAML and checked before any file is looked at."""

from __future__ import annotations

import graphlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from indexer.notes.frontmatter import Refused, load_yaml
from indexer.queries.bases.evaluate import FUNCTION_NAMES, METHOD_NAMES, regex_of
from indexer.queries.bases.syntax import BaseError, Node, parse_expression, walk
from indexer.queries.bases.values import as_list
from indexer.queries.bases.vault import EVERY_PROPERTY

_MOST_EXPRESSIONS = 200
_MOST_NAMES = 200
_SUMMARIES = {
    "Average": "values.mean()",
    "Min": "values.min()",
    "Max": "values.max()",
    "Sum": "values.sum()",
    "Median": "values.median()",
    "Stddev": "values.stddev()",
    "Earliest": 'values.filter(value.isType("date")).sort()[0]',
    "Latest": 'values.filter(value.isType("date")).sort()[-1]',
    "Range": '[values.filter(value.isType("date") || value.isType("number")).sort()].map(value[-1] - value[0])[0]',
    "Checked": "values.filter(value == true).length",
    "Unchecked": "values.filter(value == false).length",
    "Empty": "values.filter(value.isEmpty()).length",
    "Filled": "values.filter(!value.isEmpty()).length",
    "Unique": "values.filter(!value.isEmpty()).unique().length",
}


class Expression(NamedTuple):
    text: str
    node: Node


class Junction(NamedTuple):
    kind: str
    """It is `and`, `or`, or `not`, which holds if none of its parts does."""
    parts: list[Expression | Junction]


class Order(NamedTuple):
    by: Expression
    descending: bool


@dataclass
class Definition:
    filter: Junction = field(default_factory=lambda: Junction("and", []))
    columns: list[Expression] = field(default_factory=list)
    labels: dict[str, str] = field(default_factory=dict)
    sort: list[Order] = field(default_factory=list)
    group: Order | None = None
    shown_groups: list[object] | None = None
    limit: int | None = None
    summaries: list[tuple[Expression, Expression]] = field(default_factory=list)
    """Each column comes with the formula that sums it up."""
    summary_names: dict[str, str] = field(default_factory=dict)
    """The name of each such column's formula, such as Average."""
    formulas: dict[str, Node] = field(default_factory=dict)
    """These are only the formulas that the view uses, so that a fault in another does not stop it."""
    names: set[str] = field(default_factory=set)
    """This has every word that may name a property or a field."""


class Base:
    """A base's YAML, with its views. It raises BaseError, as do its methods."""

    def __init__(self, source: str) -> None:
        try:
            self._settings = _mapping(load_yaml(source, first_line=1), "base")
        except Refused as refusal:
            raise BaseError(f"The base cannot be read: {refusal}.") from refusal
        self._views = [_mapping(view, "views") for view in as_list(self._settings.get("views"))] or [{}]
        self.view_names = [str(view.get("name") or view.get("type") or "table") for view in self._views]

    def view(self, number: int) -> Definition:
        return _Reader(self._settings).read(self._views[number])


class _Reader:
    def __init__(self, settings: dict[str, Any]) -> None:
        self._settings = settings
        self._read = Definition()
        self._expressions = 0
        self._written = _mapping(settings.get("formulas"), "formulas")

    def read(self, view: dict[str, Any]) -> Definition:
        read = self._read
        settings = self._settings
        read.filter = Junction(
            "and", [self._filter(part["filters"]) for part in (settings, view) if part.get("filters")]
        )
        read.columns = [self._column(name) for name in as_list(view.get("order")) or ["file.name"]]
        read.sort = [self._order(each) for each in as_list(view.get("sort"))]
        read.group = self._order(view["groupBy"]) if view.get("groupBy") else None
        read.shown_groups = as_list(view["groupOrder"]) if read.group and view.get("groupOrder") is not None else None
        limit = view.get("limit")
        if limit and not re.fullmatch(r"[0-9]{1,9}", str(limit)):
            raise BaseError("A view's limit is not a whole number.", part="limit")
        read.limit = int(limit) if limit else None
        known = _SUMMARIES | _mapping(settings.get("summaries"), "summaries")
        for name, summary in _mapping(view.get("summaries"), "summaries").items():
            if str(summary) not in known:
                raise BaseError("A view names a summary that does not exist.", summary=str(summary)[:200])
            column = self._column(name)
            read.summaries.append((column, self._expression(known[str(summary)])))
            read.summary_names[column.text] = str(summary)[:200]
        described = {
            _column_name(name): about for name, about in _mapping(settings.get("properties"), "properties").items()
        }
        for column in read.columns:
            if isinstance(about := described.get(column.text), dict) and about.get("displayName"):
                read.labels[column.text] = str(about["displayName"])[:200]
        self._check_circles()
        if len(read.names) > _MOST_NAMES:
            read.names.add(EVERY_PROPERTY)
        return read

    def _filter(self, written: object) -> Expression | Junction:
        if not isinstance(written, dict | list):
            return self._expression(written)
        if isinstance(written, list):
            return Junction("and", list(map(self._filter, written)))
        if unknown := written.keys() - {"and", "or", "not"}:
            message = "A filter is neither an expression nor one of and, or, not. Quote one that holds a colon."
            raise BaseError(message, expression=min(unknown)[:200])
        return Junction(
            "and", [Junction(key, list(map(self._filter, as_list(parts)))) for key, parts in written.items()]
        )

    def _order(self, written: object) -> Order:
        order = written if isinstance(written, dict) else {"property": written}
        name = order.get("property") or order.get("column")
        return Order(self._column(name), str(order.get("direction")).upper() == "DESC")

    def _column(self, written: object) -> Expression:
        if not isinstance(written, str | int):
            raise BaseError("A column, a sort or a grouping names no property.", part=str(written)[:200])
        name = _column_name(str(written))
        owner, dot, rest = name.partition(".")
        if not dot or owner not in ("file", "formula"):
            owner = "note"
            rest = name
        if owner == "formula" and rest not in self._written:
            return Expression(name, Node("constant"))  # Obsidian leaves the column of a deleted formula in the file.
        return self._checked(Expression(name, Node("field", rest, (Node("name", owner),))))

    def _expression(self, written: object) -> Expression:
        if isinstance(written, dict | list) or written is None:
            message = "An expression is empty, or YAML took it for something else. Put it in quotes."
            raise BaseError(message, expression=str(written or "")[:200])
        text = str(written).lower() if isinstance(written, bool) else str(written)
        return self._checked(Expression(text[:200], parse_expression(text)))

    def _checked(self, expression: Expression) -> Expression:
        self._expressions += 1
        if self._expressions > _MOST_EXPRESSIONS:
            raise BaseError(f"A view has more than {_MOST_EXPRESSIONS} expressions and columns.")
        nodes = list(walk(expression.node))
        names = self._read.names
        for kind, word, _ in nodes:
            if kind in ("call", "method") and word not in (FUNCTION_NAMES if kind == "call" else METHOD_NAMES):
                raise BaseError("An expression uses an unknown function.", function=word, expression=expression.text)
            if kind == "regex":
                _check_regex(word, expression)
            if kind in ("name", "field", "method") and word != "note":
                names.add(word)
        if _asks_by_value(nodes):
            names.add(EVERY_PROPERTY)
        for name in _formulas_in(expression.node):
            if name not in self._written:
                raise BaseError("An expression uses a formula that does not exist.", formula=name[:200])
            if name not in self._read.formulas:
                self._read.formulas[name] = Node("constant")  # So that a circle ends here.
                written = self._written[name]
                self._read.formulas[name] = self._expression("null" if written in (None, "") else written).node
        return expression

    def _check_circles(self) -> None:
        try:
            graphlib.TopologicalSorter(
                {name: _formulas_in(node) for name, node in self._read.formulas.items()}
            ).prepare()
        except graphlib.CycleError as circle:
            raise BaseError("Formulas refer to each other in a circle.", formulas=circle.args[1][:20]) from circle


def _check_regex(written: str, expression: Expression) -> None:
    try:
        regex_of(written)
    except ValueError as error:
        message = "A regular expression is not valid, or looks around or back, which is not supported."
        raise BaseError(message, expression=expression.text) from error


def _asks_by_value(nodes: list[Node]) -> bool:
    """Whether the name of a property is known only when the expression runs."""
    notes = [node for node in nodes if node.kind in ("name", "field") and node.value == "note"]
    named = [node for node in nodes if node.kind == "field" and node.parts[0] == Node("name", "note")]
    computed = any(node.kind == "index" and node.parts[1].kind != "constant" for node in nodes)
    return len(notes) > len(named) or computed or any(node.value == "hasProperty" for node in nodes)


def _formulas_in(tree: Node) -> Iterator[str]:
    return (node.value for node in walk(tree) if node.kind == "field" and node.parts[0] == Node("name", "formula"))


def _column_name(written: str) -> str:
    return written.removeprefix("note.").removeprefix("property.")


def _mapping(value: object, part: str) -> dict[str, Any]:
    if not isinstance(value, dict | None):
        raise BaseError(f"The base's `{part}` must be YAML of names and values.", part=part)
    return value or {}
