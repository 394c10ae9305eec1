"""The rows of a view: filtered, sorted, grouped and limited."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from datetime import datetime
from operator import itemgetter
from typing import NamedTuple

from indexer.queries.bases.definition import Definition, Expression, Junction, Order
from indexer.queries.bases.evaluate import Evaluator, Locals
from indexer.queries.bases.syntax import BaseError
from indexer.queries.bases.values import Link, Mismatch, Value, is_empty, sort_key, text_of, to_json
from indexer.queries.bases.vault import Vault
from indexer.records import Entry, by_path

_COLUMN_BYTES = 32_000_000
_BYTES_FOR_A_ROW = 2000


class Failure(NamedTuple):
    reason: str
    paths: dict[str, None]


class Table:
    """An expression that does not fit a file's values is empty for that file, and is listed in `failures`."""

    def __init__(self, view: Definition, vault: Vault, this: Entry, now: datetime) -> None:
        self._view = view
        self._this = this
        self._evaluator = Evaluator(vault, view.formulas, this, now)
        self.failures: dict[str, Failure] = {}

    def rows(self, files: Iterable[Entry]) -> list[Entry]:
        view = self._view
        rows = sorted((entry for entry in files if self._passes(view.filter, entry)), key=by_path)
        for order in reversed(view.sort):
            rows = self._sorted(rows, order)
        rows = rows[: view.limit]
        if not view.group:
            return rows
        if view.shown_groups is None:
            return self._sorted(rows, view.group)
        places = {text_of(_as_value(name)): place for place, name in enumerate(view.shown_groups)}
        place_of = {entry.id: places.get(text_of(self._value(view.group.by, entry)), -1) for entry in rows}
        shown = [entry for entry in rows if place_of[entry.id] >= 0]
        return sorted(shown, key=lambda entry: place_of[entry.id])

    def cells(self, entry: Entry) -> dict[str, object]:
        return {column.text: to_json(self._value(column, entry)) for column in self._view.columns}

    def group(self, entry: Entry) -> object:
        return to_json(self._value(self._view.group.by, entry)) if self._view.group else None

    def summaries(self, rows: list[Entry]) -> dict[str, object]:
        found = {}
        for column, summary in self._view.summaries:
            values = self._column(column, rows, lambda value: value)
            found[column.text] = to_json(self._value(summary, self._this, {"values": values}))
        return found

    def _value(self, expression: Expression, entry: Entry, names: Locals | None = None) -> Value:
        try:
            return self._evaluator.value(expression.node, entry, names)
        except Mismatch as mismatch:
            self.failures.setdefault(expression.text, Failure(str(mismatch), {})).paths[entry.path] = None
            return None

    def _passes(self, test: Expression | Junction, entry: Entry) -> bool:
        if isinstance(test, Expression):
            return bool(self._value(test, entry))
        outcomes = (self._passes(part, entry) for part in test.parts)
        # Obsidian saves a group of filters that is still empty, and ignores it.
        return all(outcomes) if test.kind == "and" or not test.parts else any(outcomes) == (test.kind == "or")

    def _column(self, expression: Expression, rows: list[Entry], keep: Callable[[Value], Value]) -> list[Value]:
        """Return what `keep` makes of each row's value. All of it is in memory at once, so its size is limited."""
        room = _COLUMN_BYTES + _BYTES_FOR_A_ROW * len(rows)
        column = []
        for entry in rows:
            column.append(keep(self._value(expression, entry)))
            room -= _memory_of(column[-1])
            if room < 0:
                message = "The values to sort, group or sum up are too long. Shorten them, or narrow it with `scope`."
                raise BaseError(message, expression=expression.text[:100])
        return column

    def _sorted(self, rows: list[Entry], order: Order) -> list[Entry]:
        """Rows without a value come last, in either direction."""
        keys = self._column(order.by, rows, lambda value: None if is_empty(value) else sort_key(value))
        keyed = list(zip(rows, keys, strict=True))
        filled = sorted((pair for pair in keyed if pair[1]), key=itemgetter(1), reverse=order.descending)
        return [*(entry for entry, _ in filled), *(entry for entry, key in keyed if not key)]


def _memory_of(value: Value) -> int:
    """Estimate the bytes that a value takes."""
    if isinstance(value, Link):
        return _memory_of([value.target, value.label])
    if isinstance(value, dict):
        return _memory_of(list(value.values()))
    return sys.getsizeof(value) + (sum(map(_memory_of, value)) if isinstance(value, list | tuple) else 0)


def _as_value(written: object) -> Value:
    return written if isinstance(written, str | bool | float | None) else str(written)
